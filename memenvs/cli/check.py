"""`memenvs check`."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Sequence
from typing import Annotated, Any

import gymnasium as gym
import tyro

from memenvs import registry
from memenvs.cli.common import Settings, parse_settings, resolve_id

Names = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="CHECK")]
_PROGRAMS = ("x = 1", "print(x)", "print(list_items())", "print(inspect(0))", "finish()")


def main(
    id: Annotated[tyro.conf.Positional[str | None], tyro.conf.arg(metavar="ID")] = None,
    settings: Settings = (),
    skip: Names = (),
    only: Names = (),
    steps: int = 5000,
    seed: int = 0,
    max_return: float | None = None,
    core: Annotated[str | None, tyro.conf.arg(metavar="NAME|FILE:CLASS")] = None,
    core_arg: Annotated[
        tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="NAME=VALUE")
    ] = (),
) -> int:
    """Property-test an environment or a memory core. The exit status is 1 if a check fails.

    Args:
        id: Any registered Gymnasium id. "module:id" imports the module first.
        skip: Leave a check out. May be repeated.
        only: Run this check alone. May be repeated.
        steps: About how many steps to explore.
        seed: Seed of the search.
        max_return: No episode's summed reward may be higher. Known for our own tasks.
        core: Check this memory core instead of an environment.
        core_arg: An option of the core. May be repeated.
    """
    if (id is None) == (core is None):
        raise ValueError("give either an environment's ID or --core (see memenvs check --help)")
    if core is not None:
        if settings or skip or only or max_return is not None:
            raise ValueError("--set, --skip, --only and --max-return are for environments")
        from memenvs.baselines.cores import inspect_core

        return _report(inspect_core(core, **parse_settings(core_arg, "--core-arg")))
    if core_arg:
        raise ValueError("--core-arg needs --core")
    assert id is not None
    from memenvs.testing import inspect_env

    env_id, keywords = resolve_id(id), parse_settings(settings)
    if env_id not in gym.registry:
        raise ValueError(f"{env_id} is a PettingZoo environment, and this checks Gymnasium's")
    module = id.rpartition(":")[0].removesuffix(".py")
    module = module or ("memenvs" if env_id.startswith("memenvs/") else "")
    name = f"{module}:{env_id}" if module else env_id  # so that a new process can make it too
    options = what_we_know(env_id, keywords)
    options["skip"] = [*_split(skip), *options.get("skip", ())]
    if max_return is not None:
        options["max_return"] = max_return
    make_env = functools.partial(gym.make, name, **keywords)
    findings = inspect_env(make_env, only=_split(only) or None, steps=steps, seed=seed, **options)
    status = _report([f for f in findings if f.name != "winnable"])
    arguments = ", ".join([repr(name), *(f"{key}={value!r}" for key, value in keywords.items())])
    for finding in findings:
        if finding.code:
            print(f"\n# To reproduce {finding.name}:\nimport gymnasium as gym")
            print(f"make_env = lambda: gym.make({arguments})")
            print(finding.code.removeprefix("import gymnasium as gym\n"))
    return status


def what_we_know(env_id: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """Options of `check_env` for one of the suite's ids, or for a user's registered task."""
    try:
        entry = registry.entry(env_id)
    except ValueError:
        return {}
    if entry.task is None:
        return {"actions": _PROGRAMS} if entry.family == "code" else {}
    from memenvs.engine.players import ReferenceAgent

    with gym.make(env_id, **keywords) as env:
        task_env: Any = env.unwrapped
        setup, view = task_env.setup, task_env.view.name
    # The solver only leads the search: no one wins every bandit, and `certify` measures the rest.
    solver = None if view == "pixels" else ReferenceAgent(setup, "solver", view)
    return {
        "solver": solver,
        "skip": ["winnable"],
        "max_return": setup.task.max_return(setup.dials),
    }


def _split(names: Sequence[str]) -> list[str]:
    return [part.strip().replace("-", "_") for name in names for part in name.split(",")]


def _report(findings: Sequence[Any]) -> int:
    for finding in findings:
        line = f"{finding.status:<8} {finding.name}"
        if finding.explanation:
            line += f": {finding.explanation}"
        print(textwrap.fill(line, 100, subsequent_indent=" " * 9, break_on_hyphens=False))
    statuses = [finding.status for finding in findings]
    kinds = ("passed", "failed", "warning", "skipped")
    print(", ".join(f"{statuses.count(kind)} {kind}" for kind in kinds if kind in statuses))
    return int("failed" in statuses)
