"""Examine cores: check them, train them on every probe or ladder, and write what they reach."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.tuning import run_cells
from memenvs.baselines.benchmark.variants import Core, Entrant, agents, located
from memenvs.baselines.config.settings import IMITATION, MEMORY_PPO
from memenvs.baselines.exam.syllabus import TASKS, Sitting, probe_cells, task_cells
from memenvs.baselines.networks.cores.catalogue import CORES
from memenvs.baselines.networks.cores.checks import inspect_core
from memenvs.baselines.report import heights
from memenvs.baselines.report.markup import Table
from memenvs.baselines.report.profile import EXAM_VERSION, EXAMS, Profile, exam_version
from memenvs.baselines.report.profile_tables import printed_tables
from memenvs.baselines.report.writing import REPORT, compared, write_report
from memenvs.baselines.results.folders import PLAN_FILE, read_run
from memenvs.baselines.results.published import stored_on, with_names
from memenvs.baselines.results.records import task_of
from memenvs.registry import is_task
from memenvs.support.checks import checked_integer, suggestion
from memenvs.support.files import PathLike
from memenvs.support.guard import locked
from memenvs.support.records import read_stored, write_stored

EXAM_FILE = "exam.json"
LONGER = 4  # times the budget, in the check that a capacity is the core's and not the optimiser's
MAX_SEEDS = 100
SEEDS = {"probes": 5, "tasks": 3}  # of each part
# Whole episodes are answered in one call, so a core that fails these would see its answers, or
# another episode's. From reward, it also acts step by step, and one episode follows another.
_WHOLE_EPISODES = ("shapes", "repeatable", "future", "rows")
_ROLLOUTS = (*_WHOLE_EPISODES, "stepping", "episodes", "ratio")


@dataclass(frozen=True)
class Exam:
    """What `run_exam` found. The profile is None until some seed has finished a probe."""

    profile: Profile | None
    failures: dict[Path, str] = field(default_factory=dict)  # by run folder
    file: Path | None = None  # that holds its results
    heights: dict[str, dict[str, float]] = field(default_factory=dict)  # [agent][task]
    tables: list[Table] = field(default_factory=list)  # those of its part that a terminal shows

    @property
    def capacities(self) -> dict[str, dict[str, int]]:
        """{agent: {probe: rung}}, with the stored rivals."""
        return self.profile.capacities if self.profile else {}

    @property
    def moved(self) -> dict[str, dict[str, tuple[int, int]]]:
        """For each agent that also trained longer, the capacities that changed: (before, after)."""
        found = self.capacities
        return {
            agent: {p: (rung, longer[p]) for p, rung in own.items() if longer.get(p, rung) != rung}
            for agent, own in found.items()
            if (longer := found.get(longer_name(agent)))
        }


def run_exam(
    core: Core | Sequence[Core],
    out: PathLike,
    *,
    part: str = "probes",
    core_options: Mapping[str, Any] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    match_parameters: int | str | None = None,
    layers: int | None = None,
    probes: Sequence[str] | None = None,
    tasks: Sequence[str] | None = None,
    dials: Mapping[str, Any] | None = None,
    rivals: Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    algo: str | type[Any] | None = None,
    steps: int | None = None,
    longer: bool = False,
    device: str = "cpu",
    workers: int | None = None,
    cluster: str | None = None,
    estimate: bool = False,
    verbose: bool = False,
) -> Exam:
    """Train a core on one part of the exam, and write exam.json and a report. Call again to go on.

    Args:
        core: A built-in name, "my_file.py:MyCore", a class from a file, or a list of them.
        out: The folder for the runs and the results.
        part: "probes" asks what a core can store, and "tasks" how high it climbs from reward.
        core_options: Keywords of the core. `hidden_size` and the block's may be among them.
        variants: For each name, options with which the core is examined as well.
        match_parameters: A count or a built-in core, whose size each network is given.
        layers: Blocks of every core. The probes have two unless given, and the tasks one.
        probes: Only these probes, or ids of your own tasks that declare a ladder.
        tasks: Only these tasks, or any others that have a ladder to climb.
        dials: Turned on each task that has them. A probe's own dial gives its top rung.
        rivals: Built-in cores to show. Those that are not stored alike are trained here.
        seeds: A count, or a list. The probes have five unless given, and the tasks three.
        algo: On the probes, "ppo" asks what reward alone finds, in place of "imitation".
        steps: Another budget for each probe or task, and seed.
        longer: Also train four times as long, to see what moves.
        device: The torch device of every run.
        workers: Local processes; one for each CPU unless given.
        cluster: The address of a Dask scheduler to train on.
        estimate: Only print the time that it would take.
        verbose: Print progress.
    """
    if part not in SEEDS:
        raise ValueError(f"the exam's parts are probes and tasks, not {part!r:.80}")
    climbing = part == "tasks"
    if (probes if climbing else tasks) is not None:
        raise ValueError("probes and tasks are two parts of the exam; name only this part's")
    folder = Path(out)
    begun = [] if climbing else _ids_in(folder)
    version = exam_version(begun) or EXAM_VERSION
    names = _listed(tasks if climbing else probes, [*(TASKS if climbing else EXAMS[version])])
    if not (cores := _listed(core)) or not names:
        raise ValueError("an exam needs a core, and a probe or a task")
    sitting = Sitting(
        algo=located(algo or (MEMORY_PPO if climbing else IMITATION)),
        seeds=_seeds(SEEDS[part] if seeds is None else seeds),
        steps=None if steps is None else checked_integer("steps", steps, 1, 10**13),
        layers=layers,
        dials=dials or {},
        match_parameters=match_parameters,
        version=version,
        say=print if verbose or estimate else lambda text: None,
    )
    plan = task_cells if climbing else probe_cells
    chosen = agents(cores, core_options, variants)
    cells = plan(chosen, names, sitting)
    exam_version([*begun, *(cell.config.id for cell in cells)])
    if version != EXAM_VERSION:
        sitting.say(f"This folder goes on with version {version} of the exam. A new one would not.")
    for cell in cells[:: len(cells) // len(chosen)]:
        _check(cell)
    if rivals is not None:
        named = [Entrant(name) for name in _rival_names(_listed(rivals))]
        cells = _with_rivals(cells, plan(named, names, sitting) if named else [])
    elif not all(cell.beside for cell in cells):
        sitting.say("No stored rival was trained like this. Name some with --rivals to train them.")
    cells = [cell.on(device) for cell in cells]

    name = cells[0].config.algo_name
    file, held = _exam_file(folder, None if climbing else name)

    def train(due: Sequence[Cell]) -> dict[Path, str]:
        where: dict[str, Any] = {"workers": workers, "cluster": cluster}
        return run_cells(due, folder, **where, estimate=estimate, verbose=verbose)

    failures = train(cells)
    if estimate:
        if longer:
            sitting.say(f"Training longer then takes about {LONGER - 1} times that again.")
        return Exam(None)
    if longer and not failures:
        failures = train([lengthened(cell, _chosen_rate(cell, folder)) for cell in cells])
    with locked(folder):
        found = compared([folder])
        kept = held.get("algo") if climbing else name
        profile = next((one for one in found.profiles if one.algo == kept), None)
        own = found.runs if climbing else profile.runs if profile else []
        if all(run.stored for run in own):
            return Exam(None, failures)
        tables = printed_tables(profile) if profile and not climbing else []
        tables += heights.height_tables(found) if climbing else []
        exam = Exam(profile, failures, file, heights.heights(found), tables)
        probed = (
            profile.as_json()
            if profile
            else {"algo": None, "exam_version": None, "capacities": {}, "probes": []}
        )
        write_stored("exam", file, probed | {"moved": exam.moved, "heights": exam.heights})
        write_report(found, folder / REPORT)
    return exam


def longer_name(agent: str) -> str:
    """What an agent is called when it has trained LONGER times as long."""
    return f"{agent}-{LONGER}x"


def lengthened(cell: Cell, rate: float) -> Cell:
    """The same seeds with a larger budget, at the learning rate that the grid chose."""
    config = cell.config
    name, steps = longer_name(config.name or config.agent), LONGER * (config.steps or 0)
    longer = dataclasses.replace(config, name=name, steps=steps)
    return dataclasses.replace(cell, config=longer, learning_rates=(rate,), growth=None)


def _ids_in(folder: Path) -> list[str]:
    plans = (read_stored("ledger", path) for path in folder.glob(f"*/*/{PLAN_FILE}"))
    return [plan["config"]["id"] for plan in plans]


def _listed(given: Any, usual: Sequence[Any] = ()) -> list[Any]:
    return [*usual] if given is None else [given] if isinstance(given, str | type) else [*given]


def _rival_names(given: Sequence[str]) -> list[str]:
    names = [*dict.fromkeys(str(name).strip().lower() for name in given)]
    for name in (name for name in names if name not in CORES):
        hint = suggestion(name, CORES) or f"; choose from {', '.join(CORES)}"
        raise ValueError(f"a rival is a built-in core, not {name!r:.80}{hint}")
    return names


def _with_rivals(own: Sequence[Cell], rivals: Sequence[Cell]) -> list[Cell]:
    """These cells, and those of the rivals that are not stored with the same budget and width."""
    tasks = {cell.task for cell in rivals}
    finals = {
        (name, task_of(run), run.label, run.budget, run.settings["hidden_size"])
        for name in {cell.beside for cell in rivals}
        for run in stored_on(name, tasks).runs
        if not run.tuning
    }

    def is_stored(cell: Cell) -> bool:
        run = cell.config
        return (cell.beside, cell.task, run.agent, run.steps, run.settings["hidden_size"]) in finals

    stored = [cell for cell in rivals if is_stored(cell)]
    taken = {cell.folder for cell in (*own, *stored)}

    def beside(cell: Cell) -> Cell:
        names = [rival.config.agent for rival in stored if rival.task == cell.task]
        return dataclasses.replace(cell, beside=with_names(cell.beside, names))

    return [*map(beside, (*own, *(cell for cell in rivals if cell.folder not in taken)))]


def _exam_file(folder: Path, algo: str | None) -> tuple[Path, dict[str, Any]]:
    """With what it holds. exam.json stays with the algorithm of its probes, and loses no probe."""
    for path in (folder / EXAM_FILE, folder / f"exam-{algo}.json"):
        held: dict[str, Any] = read_stored("exam", path) if path.exists() else {}
        if algo is None or held.get("algo") in (algo, None):
            if lost := [one["id"] for one in held.get("probes", ()) if not is_task(one["id"])]:
                raise ValueError(
                    f"{path} has results on {lost[0]}, which is not registered, so they would be "
                    "lost; name it too, with --probe module:id, or choose another folder"
                )
            return path, held
    raise ValueError(f"{path} is the exam of another algorithm; choose another folder")


def _seeds(seeds: int | Sequence[int]) -> tuple[int, ...]:
    if not isinstance(seeds, Sequence):
        return tuple(range(checked_integer("the number of seeds", seeds, 1, MAX_SEEDS)))
    checked_integer("the number of seeds", len(seeds), 1, MAX_SEEDS)
    return tuple(dict.fromkeys(checked_integer("a seed", seed, 0, 2**32 - 1) for seed in seeds))


def _check(cell: Cell) -> None:
    """Refuse a core that fails a check on which its results depend, and warn of any other."""
    config, width = cell.config, cell.config.settings["hidden_size"]
    if config.core is None or config.core in CORES:
        return
    findings = inspect_core(config.core, input_size=width, hidden_size=width, **config.core_options)
    needed = _WHOLE_EPISODES if config.algo == IMITATION else _ROLLOUTS
    failed = {name: why for name, status, why in findings if status == "failed"}
    for name in (name for name in needed if name in failed):
        raise ValueError(
            f"{config.agent} fails the check '{name}', so its scores would mean nothing: "
            f"{failed[name]}"
        )
    for name, why in failed.items():
        fault = f"{config.agent} fails the check '{name}'"
        warnings.warn(f"{fault}, on which these scores do not depend: {why}", stacklevel=3)


def _chosen_rate(cell: Cell, out: Path) -> float:
    first = next(run for run in cell.all_runs() if run.parent == cell.folder)
    return float(read_run(out / first).settings["learning_rate"])
