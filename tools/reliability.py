"""Rerun the twenty seeds of docs/results.md: `python -m tools.reliability runs/reliability`.

Cells that are published are skipped, and a run that was stopped goes on. Without a folder, only the
page is rewritten.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

import numpy as np

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.tuning import run_cells
from memenvs.baselines.config.progress import RECENT_EPISODES, read_progress
from memenvs.baselines.results.folders import read_runs
from memenvs.baselines.runs.resolving import resolve
from memenvs.engine.setup import ascent
from tools.parts import filled, table, write
from tools.runs import publish_cells, runs_of, stored

NAME = "studies/reliability"
LEARNT = 0.95
FIRST_SEED = 2000  # the settings were chosen on seeds below this
MAZE = "memenvs/EndlessTMaze-v0"
SEEDS = {"lstm": 20, "transformer": 20, "mlp": 3}


def cells() -> list[Cell]:
    return [
        Cell(run, tuple(range(FIRST_SEED, FIRST_SEED + seeds)), (run.settings["learning_rate"],))
        for run, seeds in ((resolve({"id": MAZE, "core": core}), n) for core, n in SEEDS.items())
    ]


def lowest_after_learning(rows: Sequence[Mapping[str, float]]) -> float | None:
    """The lowest mean of the recent episodes, once it has passed LEARNT; None if it never did.

    `rows` are those of progress.csv, so an episode counts with the mean score of its rollout. It
    is put on the scale of the id, which is the top rung: one played lower counts as 0 or less.
    """
    top = ascent(MAZE, {}).top
    on_top = [row["score"] * (top + 1) - top for row in rows]
    scores = np.repeat(on_top, [int(row["episodes"]) for row in rows])
    totals = np.cumsum([0, *scores])
    means = (totals[RECENT_EPISODES:] - totals[:-RECENT_EPISODES]) / RECENT_EPISODES
    passed = np.flatnonzero(means > LEARNT)
    return round(float(means[passed[0] :].min()), 4) if len(passed) else None


def measure(out: Path) -> None:
    if due := [cell for cell in cells() if not runs_of(cell, stored(NAME))]:
        run_cells(due, out, verbose=True)
        runs = [
            dataclasses.replace(run, details={"lowest": lowest_after_learning(rows)})
            for run, rows in ((run, read_progress(run.source)) for run in read_runs(out))
        ]
        publish_cells(NAME, cells(), runs)


def parts() -> dict[str, str]:
    rows, published = [], stored(NAME)
    for runs in filter(None, (runs_of(cell, published) for cell in cells())):
        scores, seconds = [run.score for run in runs], [run.cpu_seconds or 0 for run in runs]
        lows = [low for run in runs if (low := run.details["lowest"]) is not None]
        figures = (min(scores), median(scores), min(lows, default=None))
        shown = (None if figure is None else f"{figure:.3f}" for figure in figures)
        name, cost = runs[0].id.partition("/")[2], f"{median(seconds):.0f} ({max(seconds):.0f})"
        rows.append((name, f"`{runs[0].label}`", len(runs), *shown, cost))
    header = ("Id", "Agent", "Seeds", "Worst", "Median", "Deepest fall", "CPU s (most)")
    return {"reliability": table(header, rows)}


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1]))
    write(filled(parts()))
