"""progress.csv, which has a row for each round of training, and what it says about a run."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memenvs.engine.state import Array
from memenvs.support.files import PathLike, read_text, write_atomically

PROGRESS = "progress.csv"
MAX_PROGRESS_BYTES = 2**28
# Every run has these. The algorithm's own figures follow them.
COLUMNS = (
    "steps",
    "cpu_seconds",
    "episodes",
    "score",
    "success_rate",
    "mean_return",
    "mean_length",
)
RECENT_EPISODES = 500
FALL = 0.15  # of a score from 0 to 1; seven standard errors of a mean over the recent episodes

Row = Mapping[str, float]


class Fall(NamedTuple):
    """Mean scores over the recent training episodes, around a run's deepest fall."""

    best: float
    lowest: float
    steps: int  # when it was lowest
    last: float


def episode_figures(episodes: Array) -> dict[str, float]:
    """The means of rows of score, success, return and length. The score may be the return."""
    score, success, total, length = episodes.mean(axis=0) if len(episodes) else np.full(4, np.nan)
    return {
        "episodes": len(episodes),
        "score": float(total if np.isnan(score) else score),
        "success_rate": float(success),
        "mean_return": float(total),
        "mean_length": float(length),
    }


def write_progress(folder: Path, rows: Sequence[Row]) -> None:
    """Replace progress.csv. A missing figure is an empty cell."""
    names = dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])
    lines = [",".join(_cell(row.get(name, math.nan)) for name in names) for row in rows]
    write_atomically(folder / PROGRESS, "\n".join([",".join(names), *lines]) + "\n")


def _cell(value: float) -> str:
    if not math.isfinite(value):
        return ""
    rounded = float(f"{value:.6g}")
    return str(int(value)) if value == int(value) else f"{rounded:.15g}"


def read_progress(folder: PathLike) -> list[dict[str, float]]:
    """The rows of progress.csv, with NaN for empty cells."""
    path = Path(folder) / PROGRESS
    lines = [line for line in io.StringIO(read_text(path, MAX_PROGRESS_BYTES)) if line.strip()]
    try:
        header, *rows = csv.reader(lines)
        names = [name.strip().lower() for name in header]
        if "steps" not in names:
            raise ValueError("it has no column 'steps'")
        return [
            {name: float(cell.strip() or "nan") for name, cell in zip(names, row, strict=True)}
            for row in rows
        ]
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path} is not a progress table: {error}") from None


def recent_scores(rows: Sequence[Row]) -> tuple[Array, Array]:
    """Steps, and the mean score of the last RECENT_EPISODES by then, once there are that many."""
    table = np.array([(r["steps"], r["episodes"], r["score"]) for r in rows if r["episodes"]])
    steps, counts, scores = table.reshape(-1, 3).T
    played, totals = np.r_[0, counts.cumsum()], np.r_[0, (counts * scores).cumsum()]
    means = (totals - np.interp(played - RECENT_EPISODES, played, totals)) / RECENT_EPISODES
    enough = played[1:] >= RECENT_EPISODES
    return steps[enough], means[1:][enough]


def deepest_fall(rows: Sequence[Row]) -> Fall | None:
    """The deepest fall of the recent score from its best so far, if it is more than noise."""
    steps, scores = recent_scores(rows)
    if not len(scores):
        return None
    best = np.maximum.accumulate(scores)
    worst = int((best - scores).argmax())
    if best[worst] - scores[worst] <= FALL * max(1.0, float(np.abs(scores).max())):
        return None
    return Fall(float(best[worst]), float(scores[worst]), int(steps[worst]), float(scores[-1]))
