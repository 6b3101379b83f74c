"""The agents of a benchmark or an exam: cores, their named variants, and matched sizes."""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import torch

from memenvs.baselines.algorithms.catalogue import settings_class
from memenvs.baselines.config.run import RunConfig, name_of, parse_steps
from memenvs.baselines.config.settings import STOCK, PPOSettings
from memenvs.baselines.networks.block import stacked
from memenvs.baselines.networks.cores.base import MAX_SIZE
from memenvs.baselines.networks.cores.catalogue import (
    CORES,
    as_named,
    resolve_core,
)
from memenvs.baselines.networks.structured import make_policy
from memenvs.baselines.results.records import TaskKey
from memenvs.baselines.runs.resolving import resolve
from memenvs.baselines.vector.environments import bare_view, make_vec_env
from memenvs.support.checks import suggestion

Core: TypeAlias = str | type[Any]
MAX_WIDTH = 4096
_NAME = re.compile(r"\w[\w.+=-]{0,59}(?<!\.)")


@dataclass(frozen=True)
class Entrant:
    """A core or a stock algorithm. `hidden_size` may be among its options."""

    core: Core
    options: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None  # of a variant

    def __post_init__(self) -> None:
        if self.name is not None and not _NAME.fullmatch(self.name):
            raise ValueError(
                "a variant's name must be 1 to 60 letters, digits or any of _ . + = -, "
                f"not {self.name!r:.80}"
            )

    @property
    def core_name(self) -> str:
        return name_of(located(self.core))

    def on(self, task: RunConfig, reach: int = 0) -> RunConfig:
        """The task's run with this agent, resolved. Attention sees back at least `reach` steps."""
        options, settings = dict(self.options), dict(task.settings)
        if "hidden_size" in options:
            settings["hidden_size"] = options.pop("hidden_size")
        agent: dict[str, Any] = {"core": self.core}
        if self.core in STOCK:
            agent = {"core": None, "algo": self.core}
            known = settings_class(self.core).names()
            if not issubclass(settings_class(task.algo), PPOSettings):
                raise ValueError(
                    f"{self.core} is an algorithm, so {task.algo_name} cannot train it"
                )
            settings = {name: value for name, value in settings.items() if name in known}
        options = covering_window(self.core, reach) | options
        own: dict[str, Any] = {"core_options": options, "settings": settings, "name": self.name}
        return resolve(dataclasses.replace(task, **agent, **own))


def agents(
    cores: Iterable[Core],
    core_options: Mapping[str, Any] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
) -> list[Entrant]:
    """Each core with `core_options`, and after it its variants."""
    plain = [Entrant(located(core), dict(core_options or {})) for core in cores]
    return with_variants(plain, variants or {})


def with_variants(
    plain: Sequence[Entrant], variants: Mapping[str, Mapping[str, Any]]
) -> list[Entrant]:
    """A variant's options go on top of its core's. Among several cores it is "<core>-<name>"."""
    cores = [agent for agent in plain if agent.core not in STOCK]
    if variants and not cores:
        raise ValueError("a variant needs a core to vary; name one with --core")
    found = []
    for agent in plain:
        found.append(agent)
        prefix = f"{agent.core_name}-" if len(cores) > 1 else ""
        for name, options in variants.items() if agent in cores else ():
            found.append(Entrant(agent.core, {**agent.options, **options}, prefix + name))
    return found


def configs_on(
    task: RunConfig,
    chosen: Sequence[Entrant],
    *,
    reach: int = 0,
    match_parameters: int | str | None = None,
    say: Callable[[str], object] = print,
) -> list[RunConfig]:
    """A resolved run for each agent on this task, checked so that it can be built.

    `match_parameters` is a count or a built-in core. Each agent that has no `hidden_size` of its
    own then gets the one whose whole network is nearest in size, and `say` hears which.
    """
    taken = [*CORES, *STOCK, *(agent.core_name.lower() for agent in chosen)]
    for name in filter(None, (agent.name for agent in chosen)):
        if name.lower() in taken:
            raise ValueError(f"{name} already names a core or a variant; give the variant another")
        taken.append(name.lower())
    configs = [agent.on(task, reach) for agent in chosen]
    if match_parameters is not None:
        count = _counter(configs[0])
        target = _target(match_parameters, lambda core: count(Entrant(core).on(task, reach)))
        sizes = []
        for place, agent in enumerate(chosen):
            if agent.core in STOCK:
                raise ValueError(f"{agent.core} has its own network, whose size cannot be matched")
            if "hidden_size" not in agent.options:
                configs[place] = _nearest(configs[place], target, count)
            width, size = configs[place].settings["hidden_size"], count(configs[place])
            sizes.append(f"{agent.name or agent.core_name} {width} ({size:,})")
        label = TaskKey.of(task.id, task.dials).label
        say(f"hidden_size for {target:,} parameters on {label}: {', '.join(sizes)}.")
    for config in configs:
        check_core(config)
    return configs


def located(code: Core, folder: Path = Path()) -> Any:
    """A built-in name in small letters, or a user's class with its file's absolute path."""
    if not isinstance(code, str):
        return as_named(code)
    source, _, name = code.strip().rpartition(":")
    if not source:
        return name.lower()
    return f"{(folder / source).resolve()}:{name}" if source.endswith(".py") else code.strip()


def check_core(config: RunConfig) -> None:
    """Fail now if a resolved run's core cannot be built, or would pass for another."""
    if config.core is None:
        return
    kind, width = resolve_core(config.core), config.settings["hidden_size"]
    with torch.random.fork_rng(devices=[]):
        stacked(kind, width, config.core_options, settings_class(config.algo).make(config.settings))
    if kind not in CORES.values() and config.agent in (*CORES, *STOCK):
        raise ValueError(f"{config.agent} is the name of a built-in core; give your class another")


def covering_window(core: Core, reach: int) -> dict[str, Any]:
    """The option, if it needs one, with which a built-in attention core sees `reach` steps."""
    kind = CORES.get(core.lower()) if isinstance(core, str) else core
    ours = kind is not None and kind in CORES.values()
    window = inspect.signature(kind).parameters.get("window") if kind and ours else None
    reach = min(reach, MAX_SIZE)
    return {"window": reach} if window is not None and reach > window.default else {}


def _target(wanted: int | str, count_of: Callable[[str], int]) -> int:
    if (name := str(wanted).strip().lower()) in CORES:
        return count_of(name)
    with contextlib.suppress(ValueError):
        if count := parse_steps(wanted):
            return count
    raise ValueError(
        "the parameters to match must be a count such as 50k, or a built-in core, "
        f"not {wanted!r:.80}{suggestion(name, CORES)}"
    )


def _counter(task: RunConfig) -> Callable[[RunConfig], int]:
    """Counts the parameters of a run's whole network, on this task's spaces."""
    with contextlib.closing(make_vec_env(task.id, 1, view=task.view, **task.dials)) as env:
        spaces = env.observation_space, env.action_space
        view = bare_view(env)

    def count(config: RunConfig) -> int:
        kind, width = resolve_core(config.core or ""), config.settings["hidden_size"]
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            settings = settings_class(config.algo).make(config.settings)
            structure = view.setup.structure if view and config.settings.get("structure") else None
            policy = make_policy(*spaces, kind, config.core_options, settings, structure)
            if kind not in CORES.values():  # a user's core may refuse a width only when it runs
                starts = torch.ones(1, 1, dtype=torch.bool)
                policy.core(torch.zeros(1, 1, width), policy.core.initial_state(1), starts)
        return sum(parameter.numel() for parameter in policy.parameters())

    return count


def _nearest(config: RunConfig, target: int, count: Callable[[RunConfig], int]) -> RunConfig:
    def at(width: int) -> RunConfig:
        return dataclasses.replace(config, settings={**config.settings, "hidden_size": width})

    sizes = {config.settings["hidden_size"]: count(config)}  # so a broken core shows its error

    @functools.cache
    def reaches(width: int) -> bool:
        """Whether the first width from here on that the core takes is large enough."""
        for wider in range(width, min(2 * width + 64, MAX_WIDTH) + 1):
            with contextlib.suppress(ValueError, AssertionError, RuntimeError, ZeroDivisionError):
                sizes[wider] = count(at(wider))
                return sizes[wider] >= target
        return True

    # Doubling first, so that no network is built that is far larger than the target.
    high = next((2**power for power in range(3, 13) if reaches(2**power)), None)
    if high is None:
        raise ValueError(f"{config.agent} has under {target:,} parameters at any hidden_size")
    bisect.bisect_left(range(high), True, lo=1, key=reaches)  # it tries both neighbours
    return at(min(sizes, key=lambda width: (abs(sizes[width] - target), width)))
