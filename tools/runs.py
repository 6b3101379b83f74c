"""Find, train and publish the runs that a tool has planned."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.jobs import run_job, run_needs
from memenvs.baselines.benchmark.scheduler import Scheduler, Share
from memenvs.baselines.config.folder import CONFIG, MODEL
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.results import published
from memenvs.baselines.results.records import Results, Run
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.files import write_atomically

SHIPPED_FILES = (CONFIG, MODEL, RESULT_FILE)


def run_of(config: RunConfig, runs: Iterable[Run]) -> Run | None:
    """The first of these runs that is what a resolved config makes."""
    how = config.id, config.agent, config.seed, config.tuning, config.episodes
    alike = (run for run in runs if (run.id, run.agent, run.seed, run.tuning, run.episodes) == how)
    return next((run for run in alike if run.configuration == config.configuration), None)


def runs_of(cell: Cell, runs: Sequence[Run]) -> list[Run]:
    """A cell's grid, and every seed at the rate that it chose; nothing if a seed is missing.

    A rate that diverged leaves no run. Final runs start only once the whole grid has been tried.
    """

    def found(configs: Mapping[Path, RunConfig]) -> list[Run]:
        return [run for config in configs.values() if (run := run_of(config, runs))]

    grid = found(cell.tuning_runs())
    if wider := cell.grown(grid):
        return runs_of(wider, runs)
    if cell.tuning_runs() and not grid:
        return []
    finals = found(cell.final_runs(cell.best_rate(grid) if grid else cell.learning_rates[0]))
    return grid + finals if len(finals) == len(cell.seeds) else []


def stored(name: str) -> list[Run]:
    """The runs that are published under a name, if any are."""
    return published.stored_runs(name) if (published.RESULTS / f"{name}.json").exists() else []


def publish_cells(name: str, cells: Iterable[Cell], new: Sequence[Run]) -> list[Run]:
    """Publish each cell that is whole in the new runs, or else in the published ones."""
    before, kept = stored(name), Results()
    for cell in cells:
        if found := runs_of(cell, new) or runs_of(cell, before):
            kept.runs += [dataclasses.replace(run, name=cell.config.name) for run in found]
            kept.planned.append(cell.planned())
        else:
            print(f"{name} lacks {cell.folder}: not all of its runs were made as planned")
    if kept.runs:
        published.publish(name, kept)
    print(f"{name}: {len(kept.planned)} cells")
    return kept.runs


def ship(run: Run, folder: Path) -> None:
    """Copy what `load_agent` needs of a run's folder."""
    for name in SHIPPED_FILES:
        write_atomically(folder / name, Path(run.source, name).read_bytes())


def train_runs(configs: Mapping[Path, RunConfig], out: Path) -> None:
    """Train each resolved run into its folder in `out`, or go on with it."""
    needs = [*map(run_needs, configs.values())]
    with Scheduler(out, needs, None, None, print) as scheduler:
        scheduler.shares = dict.fromkeys(configs, Share(1, 0, 1))
        scheduler.run(
            [run_job(config, folder) for folder, config in configs.items()],
            lambda folder, answer: None if "error" in answer else "trained",
            lambda folder, left: [],
        )
    if scheduler.failures:
        raise ValueError(f"{min(scheduler.failures)} failed")
