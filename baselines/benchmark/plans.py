"""From a plan to its cells: which agents train on which tasks, with which seeds and budget."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from memenvs import registry
from memenvs.baselines.algorithms.catalogue import settings_class
from memenvs.baselines.benchmark.cells import Cell, task_folder
from memenvs.baselines.benchmark.ledger import defaults_in
from memenvs.baselines.benchmark.plan_files import PlanFile, listed, read_plan
from memenvs.baselines.benchmark.variants import Core, Entrant, configs_on, located, with_variants
from memenvs.baselines.config.run import (
    OPEN,
    RunConfig,
    checked_algorithm,
    default_keywords,
    name_of,
    overlaid,
)
from memenvs.baselines.config.settings import STOCK, PPOSettings, check_names
from memenvs.baselines.results.records import TaskKey
from memenvs.engine.setup import Setup
from memenvs.registry import is_task
from memenvs.support.checks import checked_integer

MAX_RUNS = 20_000
MAX_SEEDS = 100


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What to run of a plan, and what to change in it. The default is all of it, as written."""

    tasks: Sequence[str] = ()  # each is a piece of an id, dials as name=value, or both
    cores: Sequence[Core] = ()  # these replace the plan's, and get stored rivals
    core_options: Mapping[str, Any] = field(default_factory=dict)
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # options, by name
    match_parameters: int | str | None = None
    algo: str | type[Any] | None = None  # replaces the plan's, and gets stored rivals
    settings: Mapping[str, Any] = field(default_factory=dict)
    seeds: int | Sequence[int] | None = None  # a count or a list
    tune: bool = True  # else each task's default learning rate is used


WHOLE = Selection()


class _Task(NamedTuple):
    given: RunConfig  # with only the steps and settings that the plan names
    default_rate: float | None

    @property
    def key(self) -> TaskKey:
        return TaskKey.of(self.given.id, self.given.dials)


def load_plan(
    plan: str,
    part: Selection = WHOLE,
    out: Path | None = None,
    say: Callable[[str], object] = print,
) -> list[Cell]:
    """The cells of a named plan or TOML file, task by task.

    What the plan leaves to the defaults is taken from the runs that `out` already holds.
    Files and modules that the plan names are imported: it is the user's own instruction.
    """
    written, home = read_plan(plan)
    if part.core_options and not part.cores:
        raise ValueError("--core-arg needs --core; a plan's own cores take [core_options.NAME]")
    own_algo = located(written.algo, home)
    algo = located(part.algo or own_algo)
    if algo in STOCK:
        raise ValueError(f"{algo} has its own network, so name it among the cores")
    try:
        agents = _agents(written, home, part)
        tasks = list(_tasks(written, home))
        known = {*settings_class(own_algo).names(), *settings_class(algo).names()}
        for task in tasks:
            _check_settings(task.given.settings, known)
        rates = tuple(sorted(set(listed(written.learning_rates))))
        tuning_seeds = _seeds("tuning_seeds", listed(written.tuning_seeds))
    except ValueError as error:
        raise ValueError(f"in the plan {plan}: {error}") from None
    _check_settings(part.settings, {*settings_class(algo).names()})
    if not tasks or not agents:
        raise ValueError(f"the plan {plan} needs a list of tasks and a list of cores")

    tasks = _chosen(tasks, part.tasks)
    seeds = [_seeds_of(agent, written, part) for agent in agents]
    if len(tasks) * sum(len(own) + len(rates) * len(tuning_seeds) for own in seeds) > MAX_RUNS:
        raise ValueError(f"the plan {plan} has more than the limit of {MAX_RUNS:,} runs")
    match = written.match_parameters if part.match_parameters is None else part.match_parameters
    beside = written.stored if part.cores or part.algo or part.variants else None
    cells: dict[Path, Cell] = {}
    kept: dict[str, None] = {}
    for task in tasks:
        today = _defaults(task.given, algo)
        named = _named(task, algo, own_algo, written) | dict(part.settings)
        first = (
            {}
            if out is None
            else defaults_in(out / task_folder(task.given.id, task.given.dials), algo)
        )
        defaults = {key: first.get(key, value) for key, value in today.items() if key not in named}
        kept |= dict.fromkeys(key for key in defaults if defaults[key] != today[key])
        settings = defaults | named
        climb = first.get("climb") if task.given.climb is None else task.given.climb
        run = dataclasses.replace(
            task.given, algo=algo, steps=settings.pop("steps"), settings=settings, climb=climb
        )
        reach = getattr(settings_class(algo).make(settings), "span", None)
        reach = reach or settings.get("sequence_length") or _episode_length(run)
        configs = configs_on(run, agents, reach=reach, match_parameters=match, say=say)
        for config, own in zip(configs, seeds, strict=True):
            grid = rates if part.tune else (config.settings["learning_rate"],)
            left = defaults | {
                k: getattr(config, k) for k in OPEN if getattr(task.given, k) is None
            }
            cell = Cell(config, own, grid, tuning_seeds, written.tuning_share, beside, left)
            if cells.setdefault(cell.folder, cell) is not cell:
                raise ValueError(f"the plan {plan} has {config.agent} on {task.key.label} twice")
    if names := [name for name in kept if name != "learning_rate" or not part.tune]:
        say(f"{out} goes on with the defaults that it began with, for {', '.join(names)}.")
    return list(cells.values())


def _agents(written: PlanFile, home: Path, part: Selection) -> list[Entrant]:
    def agent(core: Core, options: Mapping[str, Any], name: str | None = None) -> Entrant:
        shared = written.core_options.get(Entrant(core).core_name, {})
        return Entrant(core, {**shared, **options}, name)

    own = [agent(located(core, home), {}) for core in listed(written.cores)]
    named = [
        agent(located(table.core, home), table.core_options, name)
        for name, table in written.variant_tables().items()
    ]
    given = [agent(located(core), part.core_options) for core in part.cores]
    cores = [one.core_name for one in (*own, *named, *given)]
    for key, known in (("core_options", cores), ("core_seeds", [*cores, *written.variants])):
        for name in getattr(written, key):
            if name not in known:
                raise ValueError(f"{key} names {name!r}, which is not among the cores")
    if given:
        return with_variants(given, part.variants)
    own = [one for one in own if not (part.algo and one.core in STOCK)]
    return with_variants(own, part.variants) + named


def _tasks(written: PlanFile, home: Path) -> Iterator[_Task]:
    for keywords, rate in written.points():
        module, _, name = (word.strip() for word in keywords["id"].rpartition(":"))
        module = str((home / module).resolve()) if module.endswith(".py") else module
        env_id = registry.resolve(f"{module}:{name}")
        if keywords["dials"]:  # or one point of a sweep might climb, and the others not
            keywords.setdefault("climb", False)
        if is_task(env_id):
            keywords["dials"] = Setup(env_id, keywords["dials"]).dial_values
        yield _Task(RunConfig(**overlaid(keywords, {"id": env_id, "module": module})), rate)


def _check_settings(settings: Mapping[str, Any], known: set[str]) -> None:
    if "learning_rate" in settings:
        raise ValueError("the learning rate is no setting here; write learning_rates = [...]")
    check_names(settings, sorted(known))


def _defaults(run: RunConfig, algo: Any) -> dict[str, Any]:
    """The steps, which are alike for all algorithms, and each setting. None is tuned to a core."""
    settings = default_keywords(run.id, "", settings_class(algo), run.view)["settings"]
    return {**settings, "steps": default_keywords(run.id, "", PPOSettings)["steps"]}


def _named(task: _Task, algo: Any, own_algo: Any, written: PlanFile) -> dict[str, Any]:
    """The steps and settings that the plan fixes. An algorithm takes the ones that it has."""
    kind = settings_class(algo)
    tables = {name_of(checked_algorithm(name)): own for name, own in written.algo_settings.items()}
    named = dict(tables.get(name_of(checked_algorithm(algo)), {}))
    named |= {name: value for name, value in task.given.settings.items() if name in kind.names()}
    if task.default_rate and kind is settings_class(own_algo):
        named["learning_rate"] = task.default_rate
    return named | ({"steps": task.given.steps} if task.given.steps else {})


def _episode_length(run: RunConfig) -> int:
    """How far back gradients go for an algorithm that learns from whole episodes."""
    variants = run.variants(run.mix) if is_task(run.id) else []
    return max((Setup(run.id, dials).time_limit for dials in variants), default=0)


def _chosen(tasks: list[_Task], patterns: Sequence[str]) -> list[_Task]:
    """The tasks that match any pattern. A pattern that matches none is a mistake."""

    def matches(task: _Task, pattern: str) -> bool:
        dials = {f"{name}={value}".lower() for name, value in task.given.dials.items()}
        words = re.split(r"[\s,]+", pattern.lower())
        return all(word in (dials if "=" in word else task.given.id.lower()) for word in words)

    for pattern in patterns:
        if not any(matches(task, pattern) for task in tasks):
            labels = "; ".join(task.key.label for task in tasks)
            raise ValueError(f"no task of the plan matches {pattern!r}; it has {labels:.600}")
    return [task for task in tasks if not patterns or any(matches(task, p) for p in patterns)]


def _seeds_of(agent: Entrant, written: PlanFile, part: Selection) -> tuple[int, ...]:
    planned = written.core_seeds.get(agent.core_name, written.seeds)
    planned = written.core_seeds.get(agent.name or "", planned)
    return _seeds("seeds", planned if part.seeds is None else part.seeds)


def _seeds(key: str, value: int | Sequence[int]) -> tuple[int, ...]:
    if not isinstance(value, Sequence):
        return tuple(range(checked_integer(f"{key}, a count or a list,", value, 1, MAX_SEEDS)))
    seeds = tuple(checked_integer(f"each of {key}", seed, 0, 2**32 - 1) for seed in value)
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError(f"{key} must list different integers")
    return seeds
