"""Examine cores: check them, train them on every probe, and write their profile."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.tuning import run_cells
from memenvs.baselines.benchmark.variants import Core, agents, located
from memenvs.baselines.config.settings import IMITATION
from memenvs.baselines.exam.syllabus import PROBES, SEEDS, STEPS, exam_cells
from memenvs.baselines.networks.cores.catalogue import CORES
from memenvs.baselines.networks.cores.checks import inspect_core
from memenvs.baselines.report.profile import Profile
from memenvs.baselines.report.writing import REPORT, compared, write_report
from memenvs.baselines.results.folders import read_run
from memenvs.registry import is_task
from memenvs.support.checks import checked_integer
from memenvs.support.files import PathLike
from memenvs.support.guard import locked
from memenvs.support.records import read_stored, write_stored

EXAM_FILE = "exam.json"
LONGER = 4  # times the budget, in the check that a capacity is the core's and not the optimiser's
MAX_SEEDS = 100
# Whole episodes are answered in one call, so a core that fails these would see its answers.
_FAIRNESS_CHECKS = ("shapes", "repeatable", "future")


@dataclass(frozen=True)
class Exam:
    """What `run_exam` found. The profile is None until some seed has finished."""

    profile: Profile | None
    failures: dict[Path, str] = field(default_factory=dict)  # by run folder
    file: Path | None = None  # that holds its capacities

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
    core_options: Mapping[str, Any] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    match_parameters: int | str | None = None,
    probes: Sequence[str] = PROBES,
    seeds: int | Sequence[int] = SEEDS,
    algo: str | type[Any] = IMITATION,
    steps: int = STEPS,
    longer: bool = False,
    device: str = "cpu",
    workers: int | None = None,
    cluster: str | None = None,
    estimate: bool = False,
    verbose: bool = False,
) -> Exam:
    """Train a core on each probe, and write exam.json and a report. Call it again to go on.

    Args:
        core: A built-in name, "my_file.py:MyCore", a class from a file, or a list of them.
        out: The folder for the runs and the results.
        core_options: Keywords of the core. `hidden_size` and the block's may be among them.
        variants: For each name, options with which the core is examined as well.
        match_parameters: A count or a built-in core, whose size each network is given.
        probes: Names of probes, or ids of your own tasks that declare a ladder.
        seeds: A count, or a list.
        algo: "imitation" asks what a core can store, and "ppo" what reward alone finds.
        steps: The budget of each probe and seed. Stored rivals have the default.
        longer: Also train four times as long, to see which capacities move.
        device: The torch device of every run.
        workers: Local processes; one for each CPU unless given.
        cluster: The address of a Dask scheduler to train on.
        estimate: Only print the time that it would take.
        verbose: Print progress.
    """
    cores = [core] if isinstance(core, str | type) else [*core]
    probes = [probes] if isinstance(probes, str) else probes
    if not cores or not probes:
        raise ValueError("an exam needs a core and a probe")
    say = print if verbose or estimate else lambda text: None
    chosen, folder = agents(cores, core_options, variants), Path(out)
    cells = exam_cells(chosen, probes, located(algo), _seeds(seeds), steps, match_parameters, say)
    for cell in cells[:: len(cells) // len(chosen)]:
        _refuse_unfair(cell)
    cells = [cell.on(device) for cell in cells]

    name = cells[0].config.algo_name
    file = _exam_file(folder, name)

    def train(part: Sequence[Cell]) -> dict[Path, str]:
        where: dict[str, Any] = {"workers": workers, "cluster": cluster}
        return run_cells(part, folder, **where, estimate=estimate, verbose=verbose)

    failures = train(cells)
    if estimate:
        if longer:
            say(f"Training longer then takes about {LONGER - 1} times that again.")
        return Exam(None)
    if longer and not failures:
        failures = train([lengthened(cell, _chosen_rate(cell, folder)) for cell in cells])
    with locked(folder):
        found = compared([folder])
        exam = Exam(next((one for one in found.profiles if one.algo == name), None), failures, file)
        if exam.profile is None or {*exam.capacities} <= {*exam.profile.stored}:
            return Exam(None, failures)
        write_stored("exam", file, exam.profile.as_json() | {"moved": exam.moved})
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
    return dataclasses.replace(cell, config=longer, learning_rates=(rate,))


def _exam_file(folder: Path, algo: str) -> Path:
    """exam.json stays with the algorithm that it began with, and never loses a probe."""
    for path in (folder / EXAM_FILE, folder / f"exam-{algo}.json"):
        held: dict[str, Any] = read_stored("exam", path) if path.exists() else {"algo": algo}
        if held.get("algo") == algo:
            if lost := [one["id"] for one in held.get("probes", ()) if not is_task(one["id"])]:
                raise ValueError(
                    f"{path} has results on {lost[0]}, which is not registered, so they would be "
                    "lost; name it too, with --probe module:id"
                )
            return path
    raise ValueError(f"{path} is the exam of another algorithm; choose another folder")


def _seeds(seeds: int | Sequence[int]) -> tuple[int, ...]:
    if not isinstance(seeds, Sequence):
        return tuple(range(checked_integer("the number of seeds", seeds, 1, MAX_SEEDS)))
    checked_integer("the number of seeds", len(seeds), 1, MAX_SEEDS)
    return tuple(dict.fromkeys(checked_integer("a seed", seed, 0, 2**32 - 1) for seed in seeds))


def _refuse_unfair(cell: Cell) -> None:
    config, width = cell.config, cell.config.settings["hidden_size"]
    if config.core is None or config.core in CORES:
        return
    findings = inspect_core(config.core, input_size=width, hidden_size=width, **config.core_options)
    for name, status, explanation in findings:
        if status == "failed" and name in _FAIRNESS_CHECKS:
            raise ValueError(
                f"{config.agent} fails the check '{name}', so its scores would mean nothing: "
                f"{explanation}"
            )


def _chosen_rate(cell: Cell, out: Path) -> float:
    first = next(run for run in cell.all_runs() if run.parent == cell.folder)
    return float(read_run(out / first).settings["learning_rate"])
