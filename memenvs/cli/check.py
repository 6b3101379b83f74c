"""`memenvs check`."""

from __future__ import annotations

import contextlib
import functools
import os
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Any

import gymnasium as gym
import tyro

from memenvs import registry
from memenvs.cli.common import Settings, parse_settings, resolve_id
from memenvs.support.plugins import import_named

Names = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="CHECK")]
_OF_MAKE = ("render_mode", "max_episode_steps", "disable_env_checker")  # keywords, but no dials
_PROGRAMS = ("x = 1", "print(x)", "print(list_items())", "print(inspect(0))", "finish()")


def main(
    id: Annotated[tyro.conf.Positional[str | None], tyro.conf.arg(metavar="ID")] = None,
    settings: Settings = (),
    skip: Names = (),
    only: Names = (),
    steps: int | None = None,
    seed: int = 0,
    max_return: float | None = None,
    fingerprint: str | None = None,
    core: Annotated[str | None, tyro.conf.arg(metavar="NAME|FILE:CLASS")] = None,
    core_arg: Annotated[
        tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="NAME=VALUE")
    ] = (),
) -> int:
    """Property-test an environment or a memory core. It exits with 1 if a check fails or none runs.

    Args:
        id: Any registered Gymnasium id. "module:id" or "file.py:id" imports that first.
        skip: Leave a check out. May be repeated.
        only: Run this check alone. May be repeated.
        steps: About how many steps to explore; 5,000 unless given, and fewer for our slow ids.
        seed: Seed of the search.
        max_return: No episode's summed reward may be higher. Known for our own tasks.
        fingerprint: What that check reported for the released rules, which must still give it.
        core: Check this memory core instead of an environment.
        core_arg: An option of the core. May be repeated.
    """
    if (id is None) == (core is None):
        raise ValueError("give either an environment's ID or --core (see memenvs check --help)")
    limits = {"steps": steps, "max_return": max_return, "fingerprint": fingerprint}
    given = {name: value for name, value in limits.items() if value is not None}
    if core is not None:
        if settings or skip or only or given or seed:
            raise ValueError("--core takes no other option than --core-arg")
        from memenvs.baselines.cores import inspect_core

        return _report(inspect_core(core, **parse_settings(core_arg, "--core-arg")))
    if core_arg:
        raise ValueError("--core-arg needs --core")
    assert id is not None
    from memenvs.testing import inspect_env

    env_id, keywords = resolve_id(id), parse_settings(settings)
    make_env, preamble = _maker(id.rpartition(":")[0], env_id, keywords)
    options: dict[str, Any] = what_we_know(env_id, keywords) | given
    if "solver" in options:
        own = {key: value for key, value in keywords.items() if key not in _OF_MAKE}
        preamble += f"\nsolver = memenvs.solver({_arguments(env_id, own)})"
    # The solver only leads the search: no one wins every bandit, and `certify` measures the rest.
    chosen = _split(only) or None
    left_out = [*_split(skip), *["winnable"] * ("winnable" not in (chosen or ()))]
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):  # some print a lot
        findings = inspect_env(make_env, skip=left_out, only=chosen, seed=seed, **options)
    status = _report([f for f in findings if f.name != "winnable" or chosen])
    for finding in findings:
        if finding.code:
            code = finding.code.removeprefix("import gymnasium as gym\n")
            print(f"\n# To reproduce {finding.name}:\n{preamble}\n{code}")
    asks_for_value = [(f.name, f.status) for f in findings] == [("fingerprint", "skipped")]
    return 0 if asks_for_value and "these rules have" in findings[0].explanation else status


def what_we_know(env_id: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """Options of `check_env` for one of the suite's ids, or for a user's registered task."""
    try:
        entry = registry.entry(env_id)
    except ValueError:
        return {}
    if entry.task is None:
        return {"actions": _PROGRAMS, "steps": 300} if entry.family == "code" else {}
    from memenvs.engine.players import ReferenceAgent
    from memenvs.engine.setup import Setup
    from memenvs.engine.views import view_name

    if entry.family == "multiagent":
        return {"steps": 500}
    with gym.make(env_id, **keywords) as env:
        setup: Setup = env.get_wrapper_attr("setup")
    view = view_name(setup, keywords.get("view"))
    known: dict[str, Any] = {"max_return": setup.task.max_return(setup.dials)}
    if view != "pixels":
        known |= {"solver": ReferenceAgent(setup, "solver", view), "needs_memory": True}
    return known | ({"steps": 2000} if view in ("text", "pixels") else {})


def _maker(module: str, env_id: str, keywords: dict[str, Any]) -> tuple[Callable[..., Any], str]:
    """What makes the environment, in a new process too, and code that defines it as `make_env`."""
    imports = "import gymnasium as gym\nimport memenvs\n"
    parts = PurePath(module.removesuffix(".py")).parts
    if module.endswith(".py") and not all(map(str.isidentifier, parts)):
        imports += f"import runpy\nrunpy.run_path({module!r})\n"
    elif module not in ("", "memenvs"):
        imports += f"import {'.'.join(parts)}\n"
    if env_id in gym.registry:
        code = f"make_env = lambda: gym.make({_arguments(env_id, keywords)})"
        make: Callable[..., Any] = functools.partial(gym.make, env_id, **keywords)
    else:
        from memenvs.engine.pettingzoo_env import TeamEnv

        keywords = {"render_mode": "rgb_array"} | keywords
        code = (
            "import pettingzoo\nmemenvs.register_pettingzoo()\n"
            f"make_env = lambda: pettingzoo.make('parallel', {_arguments(env_id, keywords)})"
        )
        make = functools.partial(TeamEnv, env_id, **keywords)
    return _Maker(module, make), imports + code


@dataclass(frozen=True)
class _Maker:
    """Imports the user's module when it is unpickled in a process that does not know the id."""

    module: str
    make: Callable[..., Any]

    def __call__(self, **dials: Any) -> Any:
        return self.make(**dials)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.module:
            import_named(self.module)


def _arguments(env_id: str, keywords: dict[str, Any]) -> str:
    return ", ".join([repr(env_id), *(f"{key}={value!r}" for key, value in keywords.items())])


def _split(names: Sequence[str]) -> list[str]:
    return [part.strip().lower().replace("-", "_") for name in names for part in name.split(",")]


def _report(findings: Sequence[Any]) -> int:
    for finding in findings:
        line = f"{finding.status:<8} {finding.name}"
        if finding.explanation:
            line += f": {finding.explanation}"
        print(textwrap.fill(line, 100, subsequent_indent=" " * 9, break_on_hyphens=False))
    statuses = [finding.status for finding in findings]
    kinds = ("passed", "failed", "warning", "skipped")
    print(", ".join(f"{statuses.count(kind)} {kind}" for kind in kinds if kind in statuses))
    return int("failed" in statuses or set(statuses) <= {"skipped"})
