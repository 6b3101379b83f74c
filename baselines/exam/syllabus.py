"""What the exam trains: the same steps, settings and learning-rate grid for every core.

These were fixed on tuning seeds. Stored results hold only for them, so a change needs new runs.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memenvs import registry
from memenvs.baselines.algorithms.catalogue import settings_class
from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.variants import Entrant, configs_on, covering_window
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import (
    IMITATION,
    MEMORY_PPO,
    OWN_NETWORK,
    SHARED,
    STOCK,
    RolloutSettings,
)
from memenvs.baselines.networks.cores.catalogue import resolve_core
from memenvs.baselines.report.profile import EXAM_VERSION, EXAMS, exam_version
from memenvs.engine.dials import dial_specs
from memenvs.engine.setup import Setup
from memenvs.support.checks import checked_integer, suggestion

STEPS = 1_500_000
EPISODES = 200  # at each rung; an episode asks several questions
PROBES = tuple(EXAMS[EXAM_VERSION])
STORED = {1: "exam-1", 2: "exam"}  # the results that hold each version's rivals

_SHARED = {"hidden_size": 64, "lr_decay": 0.5, "batch_size": 1024, "n_epochs": 1, "muon_scale": 0.2}
_SHARED |= {"learning_rate": 3e-3}  # which the grid replaces
_LEAKY = {"block": SHARED, "leak": 0.1}  # on a plateau, a plain ReLU's units all die
_NETWORKS = {1: OWN_NETWORK, 2: _LEAKY | {"layers": 2, "previous_action": False}}
_WHOLE_EPISODES = {"n_envs": 128}
# An answer is paid at once and changes nothing later, so there is no reward to pass back.
_ROLLOUTS = {"n_envs": 32, "n_steps": 256, "gamma": 0.0, "gae_lambda": 0.0, "ent_coef": 0.1}
_ROLLOUTS |= {"ent_decay": 0.0}
# For each version, the grid of imitation and that of any other algorithm.
_WARY = {"tuning_seeds": (100, 101), "growth": 3}
_GRIDS: dict[int, list[dict[str, Any]]] = {
    1: [{"learning_rates": (3e-3, 1e-2, 3e-2)}, {"learning_rates": (1e-3, 3e-3, 1e-2)}],
    2: [_WARY | {"learning_rates": (5e-3, 1e-2)}, _WARY | {"learning_rates": (3e-3, 6e-3)}],
}

# The second part. Each ladder has its discount, and all have the rest.
TASKS = {"EndlessTMaze": 0.95, "ColorCubes": 0.95, "StaleFacts": 0.0, "TreasureHunt": 0.95}
TASKS |= {"Cooking": 0.95, "OpaqueKnapsack": 0.99}
TASK_STEPS = 3_000_000
TASK_EPISODES = 50  # at each rung
TASKS_STORED = "exam-tasks"
_CLIMBING: dict[str, Any] = _LEAKY | {"hidden_size": 64, "layers": 1, "convolution": 0}
_CLIMBING |= {"previous_action": True, "structure": False, "n_envs": 128, "n_steps": 32}
_CLIMBING |= {"batch_size": 1024, "n_epochs": 1, "muon_scale": 0.3, "lr_decay": 0.3}
_CLIMBING |= {"ent_coef": 0.15, "ent_decay": 0.6, "gae_lambda": 0.7}
_CLIMBING_GRID = {"learning_rates": (3e-3, 6e-3)}
_CLIMBING_WINDOW = 64


@dataclass(frozen=True, kw_only=True)
class Sitting:
    """What every agent of one exam shares. None, or nothing, is as the stored rivals had it."""

    algo: Any
    seeds: tuple[int, ...]
    steps: int | None = None
    layers: int | None = None
    dials: Mapping[str, Any] = field(default_factory=dict)
    match_parameters: int | str | None = None
    version: int = EXAM_VERSION  # of the probes that are named without one
    say: Callable[[str], object] = print

    @property
    def network(self) -> dict[str, Any]:
        return {} if self.layers is None else {"layers": self.layers, "block": SHARED}

    def stacks_as(self, usual: Mapping[str, Any]) -> bool:
        return self.layers in (None, usual.get("layers"))


def probe_id(name: str, version: int = EXAM_VERSION) -> str:
    """The id of one of PROBES, or of a task of the user's whose ladder has a `reach`."""
    try:
        own = {probe.lower(): f"{probe}-v{v}" for probe, v in EXAMS[version].items()}
        entry = registry.entry(registry.resolve(own.get(name.strip().lower(), name)))
        ladder = entry.load().ladder
    except ValueError:
        if ":" in name:
            raise
        ladder = None
    if ladder is None or ladder.reach is None:
        hint = suggestion(name, PROBES) or f"; choose from {', '.join(PROBES)}"
        raise ValueError(f"{name!r:.80} is no probe{hint}")
    if entry.preset and {*entry.load().presets[entry.preset]} <= {ladder.dial}:
        raise ValueError(
            f"{name} is one rung of the ladder of {entry.name}; for a longer ladder, name "
            f"{entry.name} and set {ladder.dial} to its top rung"
        )
    return entry.id


def ladder_id(name: str) -> str:
    """The id that climbs for a task's name, which may be any task that has one."""
    found = registry.resolve(name)
    if not registry.is_task(found) or (climbing := registry.ladder_id(found)) is None:
        raise ValueError(f"{name!r:.80} has no ladder to climb; choose from {', '.join(TASKS)}")
    return climbing


def probe_cells(agents: Sequence[Entrant], probes: Sequence[str], sitting: Sitting) -> list[Cell]:
    """A cell for each agent and probe. Agents come one after another, so each ends whole."""
    kind = _settings_class(agents, sitting)
    ids = [probe_id(name, sitting.version) for name in probes]
    version = exam_version(ids) or sitting.version
    wanted = _SHARED | _NETWORKS[version]
    wanted |= _ROLLOUTS if issubclass(kind, RolloutSettings) else _WHOLE_EPISODES
    settings = {k: v for k, v in (wanted | sitting.network).items() if k in kind.names()}
    columns = []
    for task in _tasks(ids, probes, sitting, settings):
        ladder, dials = Setup(task.id).task.ladder, dict(task.dials)
        assert ladder is not None and ladder.reach is not None
        rungs = _up_to(ladder.rungs, dials.pop(ladder.dial, ladder.rungs[-1]), ladder.dial)
        task = dataclasses.replace(
            task,
            dials=dials,
            steps=sitting.steps or STEPS,
            episodes=EPISODES,
            mix={ladder.dial: tuple(ladder.trained) or rungs},
            sweep={ladder.dial: (*rungs, *[2 * rungs[-1]] * ladder.extrapolates)},
        )
        reach = ladder.reach(Setup(task.id, dials | {ladder.dial: rungs[-1]}).dials)
        grid = _GRIDS[version][task.algo != IMITATION]
        usual = task.algo == IMITATION and rungs == tuple(ladder.rungs)
        beside = STORED[version] if usual and sitting.stacks_as(wanted) else None
        columns.append(_column(task, agents, reach, grid, beside, sitting))
    return [cell for row in zip(*columns, strict=True) for cell in row]


def task_cells(agents: Sequence[Entrant], tasks: Sequence[str], sitting: Sitting) -> list[Cell]:
    """A cell for each agent and ladder, which it climbs from reward."""
    kind = _settings_class(agents, sitting)
    if not issubclass(kind, RolloutSettings):
        raise ValueError("the exam's tasks are learnt from reward; leave the algorithm out")
    # With every setting given, nothing that was tuned for a task's reference agents gets in.
    wanted = _CLIMBING | sitting.network
    settings = {spec.name: wanted.get(spec.name, spec.default) for spec in kind.specs()}
    columns = []
    for task in _tasks(map(ladder_id, tasks), tasks, sitting, settings):
        gamma = TASKS.get(registry.entry(task.id).name, 0.95)
        task = dataclasses.replace(
            task,
            steps=sitting.steps or TASK_STEPS,
            episodes=TASK_EPISODES,
            settings=settings | {"gamma": gamma},
        )
        beside = TASKS_STORED if task.algo == MEMORY_PPO and sitting.stacks_as(_CLIMBING) else None
        columns.append(_column(task, agents, _CLIMBING_WINDOW, _CLIMBING_GRID, beside, sitting))
    return [cell for row in zip(*columns, strict=True) for cell in row]


def _settings_class(agents: Sequence[Entrant], sitting: Sitting) -> Any:
    if stock := [one for one in (sitting.algo, *(one.core for one in agents)) if one in STOCK]:
        raise ValueError(f"the exam trains cores, and {stock[0]} has a network of its own")
    return settings_class(sitting.algo)


def _tasks(
    ids: Iterable[str], names: Iterable[str], sitting: Sitting, settings: Mapping[str, Any]
) -> list[RunConfig]:
    """A run on each id, with those of the sitting's dials that it has."""
    modules = {one: name.rpartition(":")[0] for one, name in zip(ids, names, strict=True)}
    has = {one: {spec.name for spec in dial_specs(Setup(one).task.dials)} for one in modules}
    known = sorted(set().union(*has.values()))
    for name in (name for name in sitting.dials if name not in known):
        hint = suggestion(name, known) or f"; they have {', '.join(known):.600}"
        raise ValueError(f"none of the exam's tasks has the dial {name!r:.80}{hint}")
    return [
        RunConfig(
            id=one,
            module=module,
            algo=sitting.algo,
            settings=settings,
            dials={name: value for name, value in sitting.dials.items() if name in has[one]},
        )
        for one, module in modules.items()
    ]


def _up_to(rungs: Sequence[int], top: Any, dial: str) -> tuple[int, ...]:
    """The ladder cut at `top`, or doubled until it gets there."""
    top = checked_integer(f"{dial}, the top rung,", top, 1, 2**20)
    endless = (*rungs, *(rungs[-1] << doublings for doublings in range(1, 21)))
    return (*(rung for rung in endless if rung < top), top)


def _column(
    task: RunConfig,
    agents: Sequence[Entrant],
    reach: int,
    grid: Mapping[str, Any],
    beside: str | None,
    sitting: Sitting,
) -> list[Cell]:
    match = sitting.match_parameters
    stated = [_with_its_window(agent, reach) for agent in agents]
    configs = configs_on(task, stated, match_parameters=match, say=sitting.say)
    beside = None if task.dials else beside
    return [Cell(run, sitting.seeds, **grid, beside=beside) for run in configs]


def _with_its_window(agent: Entrant, reach: int) -> Entrant:
    """A window is part of the result, so even one that is left at its default is recorded."""
    window = inspect.signature(resolve_core(agent.core)).parameters.get("window")
    if window is None or type(window.default) is not int:
        return agent
    usual = {"window": window.default} | covering_window(agent.core, reach)
    return dataclasses.replace(agent, options={**usual, **agent.options})
