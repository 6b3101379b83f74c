"""Train a plan's cells: tune, choose a learning rate, train each seed, and skip what is done."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from memenvs.baselines.benchmark import ledger
from memenvs.baselines.benchmark.cells import Cell, merit
from memenvs.baselines.benchmark.jobs import Job, run_job, run_needs
from memenvs.baselines.benchmark.processes import Answer
from memenvs.baselines.benchmark.scheduler import Scheduler, Share, reason_in
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.networks.tensors import checked_device
from memenvs.baselines.results.folders import DIVERGED_FILE, read_run
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.files import PathLike, write_atomically
from memenvs.support.guard import locked
from memenvs.support.progress import Bar

SECONDS_PER_RUN = 0.5  # for building the network and for the evaluation


def run_cells(
    cells: Sequence[Cell],
    out: PathLike,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    estimate: bool = False,
    verbose: bool = False,
    note: str = "",
) -> dict[Path, str]:
    """Train what is left of these cells in `out`. Gives the reason for each run that failed.

    If `verbose`, it first prints a forecast and the note. With `estimate` that is all it does.
    """
    folder, verbose = Path(out), verbose or estimate
    say = functools.partial(print, flush=True) if verbose else str
    with contextlib.ExitStack() as stack:
        if not estimate:
            stack.enter_context(locked(folder))
        cells = ledger.checked(cells, folder)
        for device in {cell.config.device for cell in cells if cluster is None}:
            checked_device(device)
        needs, show = [run_needs(cell.config) for cell in cells], stack.enter_context(Bar()).show
        scheduler = Scheduler(folder, needs, workers, cluster, say, show if verbose else None)
        plan = _Plan(cells, stack.enter_context(scheduler))
        if verbose:
            plan.forecast(note)
        if not estimate:
            plan.train()
        return scheduler.failures


class _Plan:
    def __init__(self, cells: Sequence[Cell], scheduler: Scheduler) -> None:
        self.cells, self.scheduler, self.out = cells, scheduler, scheduler.out
        self.grids = {run: cell for cell in cells for run in cell.tuning_runs()}

    def forecast(self, note: str) -> None:
        """Time a few rollouts of each agent on each id with runs left, where they will train."""
        scheduler, say, slots = self.scheduler, self.scheduler.say, self.scheduler.pool.slots()
        total = sum(len(cell.all_runs()) for cell in self.cells)
        say(f"Runs in {self.out}: {total}, of which {len(self.grids)} choose learning rates.")
        if any(cell.growth for cell in self.cells):
            say("A grid gains a rate when one of its ends wins, which adds about a tenth.")
        if note:
            say(note)
        say("Timing a few rollouts." if slots else "Waiting for workers.")
        trials, left = {}, []
        for cell in self.cells:
            kind = repr(dataclasses.replace(cell.config, dials={}, name=None))
            for run, config in self._unfinished(cell.all_runs()).items():
                if kind not in trials:
                    trials[kind] = scheduler.submit(run_job(config, None))
                left.append(
                    (run, ledger.steps_done(self.out / run), config.steps or 0, trials[kind])
                )
        seconds = {
            run: SECONDS_PER_RUN + trial.result()["seconds_per_step"] * max(0, last - first)
            for run, first, last, trial in left
            if "seconds_per_step" in trial.result()
        }
        scheduler.shares = {run: Share(seconds.get(run, 1.0), a, b) for run, a, b, _ in left}
        say(_forecast([*seconds.values()], len(left), total, scheduler.pool.slots()))
        costs: dict[str, float] = {}
        for cell in self.cells:
            name = cell.config.name or cell.config.label
            costs[name] = costs.get(name, 0) + sum(seconds.get(run, 0) for run in cell.all_runs())
        if len(costs) > 1 and seconds:
            say(f"By agent: {', '.join(f'{k} {_duration(cost)}' for k, cost in costs.items())}.")

    def train(self) -> None:
        """Failures stop only what depends on them.

        A tuned cell's final runs go before other cells' tuning, so stopping early leaves results.
        """
        for cell in self.cells:
            ledger.record(cell, self.out)
        first = [self._jobs(cell.tuning_runs()) or self._finals(cell) for cell in self.cells]
        self.scheduler.run([job for jobs in first for job in jobs], self._outcome, self._following)

    def _outcome(self, run: Path, answer: Answer) -> str | None:
        if "error" not in answer:
            return f"score {merit(read_run(self.out / run)):.3f}"
        if run in self.grids and answer.get("diverged"):  # an answer to what the grid asks
            write_atomically(self.out / run / DIVERGED_FILE, reason_in(answer) + "\n")
            return "diverged"
        return None

    def _following(self, run: Path, left: list[Path]) -> list[Job]:
        cell = self.grids.get(run)
        tuned = cell is not None and not any(self.grids.get(other) is cell for other in left)
        return self._finals(cell) if cell and tuned else []

    def _finals(self, cell: Cell) -> list[Job]:
        grid, rate = cell.tuning_runs(), cell.learning_rates[0]
        try:
            if self._unfinished(grid):
                raise ValueError("a tuning run failed")
            finished = [
                read_run(self.out / r) for r in grid if (self.out / r / RESULT_FILE).exists()
            ]
            if wider := cell.grown(finished):
                return self._grow(wider)
            return self._jobs(cell.final_runs(cell.best_rate(finished) if grid else rate))
        except ValueError as error:
            for run in self._unfinished(cell.final_runs(rate)):
                self.scheduler.fail(run, f"not started: {error}")
            return []

    def _grow(self, wider: Cell) -> list[Job]:
        grid, shares = wider.tuning_runs(), self.scheduler.shares
        self.grids |= dict.fromkeys(grid, wider)
        like = next((shares[run] for run in wider.all_runs() if run in shares), None)
        if like is not None:
            steps = {run: config.steps or 0 for run, config in self._unfinished(grid).items()}
            added = {run: Share(like.weight, 0, last) for run, last in steps.items()}
            self.scheduler.shares = {**shares, **added}
        return self._jobs(grid) or self._finals(wider)

    def _jobs(self, runs: Mapping[Path, RunConfig]) -> list[Job]:
        return [run_job(config, run) for run, config in self._unfinished(runs).items()]

    def _unfinished(self, runs: Mapping[Path, RunConfig]) -> dict[Path, RunConfig]:
        return {
            run: config
            for run, config in runs.items()
            if not any((self.out / run / name).exists() for name in (RESULT_FILE, DIVERGED_FILE))
        }


def _forecast(seconds: Sequence[float], left: int, total: int, slots: int) -> str:
    if not left:
        return "Every run is finished."
    text = f"{total - left} finished, {left} to go"
    if seconds:
        wall = max(sum(seconds) / max(1, slots), *seconds)
        text += f": about {_duration(sum(seconds))} of CPU"
        text += f", or {_duration(wall)} with {slots} at once" if slots > 1 else ""
    if untimed := left - len(seconds):
        text += f"; {untimed} could not be timed, and will probably fail"
    return text + "."


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
