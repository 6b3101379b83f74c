"""The metrics of Continual World and LIBERO, over scores of tasks in the order of learning."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate
from statistics import fmean

Scores = Sequence[float]


def mean_or_none(values: Iterable[float]) -> float | None:
    """The mean, or None if there are no values or one is not finite."""
    listed = list(values)
    return fmean(listed) if listed and all(map(math.isfinite, listed)) else None


def average_performance(final: Scores) -> float | None:
    """The mean of the tasks' scores at the end of the life."""
    return mean_or_none(final)


def continual_world_forgetting(own: Scores, final: Scores) -> float | None:
    """The mean drop from each task's score when its training ended to its final one, unclipped."""
    _check_lengths(own=own, final=final)
    return mean_or_none(before - after for before, after in zip(own, final, strict=True))


def continual_world_forward_transfer(areas: Scores, expert_areas: Scores) -> float | None:
    """The mean of (a - b) / (1 - b): a is a task's mean score while it trains, b an expert's.

    Undefined if an expert leaves no room (b = 1), or if the scores are not from 0 to 1.
    """
    _check_lengths(areas=areas, expert_areas=expert_areas)
    pairs = list(zip(areas, expert_areas, strict=True))
    if not all(0 <= a <= 1 and 0 <= b < 1 for a, b in pairs):
        return None
    return mean_or_none((a - b) / (1 - b) for a, b in pairs)


def libero_fwt(curves: Sequence[Scores]) -> float | None:
    """The mean of the tasks' learning curves, each held flat from its earliest best point."""
    return mean_or_none(map(_held_mean, curves))


def libero_nbt(curves: Sequence[Scores], after: Sequence[Scores]) -> float | None:
    """The mean drop from a task's best score to its later ones; the last task counts as 0.

    `after[t][k]` is task k's score once task t is learnt. Lower is better.
    """
    later = _later_scores(curves, after)
    return mean_or_none(
        max(curve, default=math.nan) - fmean(scores) if scores else 0.0
        for curve, scores in zip(curves, later, strict=True)
    )


def libero_auc(curves: Sequence[Scores], after: Sequence[Scores]) -> float | None:
    """For each task the mean of its FWT and its later scores, then the mean over tasks."""
    later = _later_scores(curves, after)
    return mean_or_none(
        fmean([_held_mean(curve), *scores]) for curve, scores in zip(curves, later, strict=True)
    )


def _held_mean(curve: Scores) -> float:
    if not len(curve) or not all(map(math.isfinite, curve)):
        return math.nan
    best = max(curve)
    reached = accumulate((score == best for score in curve), max)
    return fmean(best if held else score for score, held in zip(curve, reached, strict=True))


def _later_scores(curves: Sequence[Scores], after: Sequence[Scores]) -> list[list[float]]:
    count = len(curves)
    if len(after) != count or any(len(row) != count for row in after):
        raise ValueError(f"after must be {count} rows of {count} scores, one for each curve")
    return [[after[t][k] for t in range(k + 1, count)] for k in range(count)]


def _check_lengths(**lists: Scores) -> None:
    if len({len(values) for values in lists.values()}) > 1:
        raise ValueError(f"{' and '.join(lists)} need one score for each task")
