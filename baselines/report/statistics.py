"""The interquartile mean over tasks and seeds, with a stratified bootstrap interval.

After Agarwal and others, "Deep Reinforcement Learning at the Edge of the Statistical Precipice".
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memenvs.engine.state import Array

RESAMPLES = 2000


class Aggregate(NamedTuple):
    """An interquartile mean, and its 95% interval if every task has two runs or more."""

    value: float
    interval: tuple[float, float] | None


def aggregate(tasks: Sequence[Sequence[float]]) -> Aggregate:
    """Summarise each task's scores. Every task weighs the same, however many seeds it has."""
    weights = np.concatenate([np.full(len(task), 1 / len(task) / len(tasks)) for task in tasks])
    value = float(_middle_half(np.concatenate(tasks), weights))
    if min(map(len, tasks)) < 2:
        return Aggregate(value, None)
    random = np.random.default_rng(0)
    resampled = [random.choice(sorted(task), (RESAMPLES, len(task))) for task in tasks]
    low, high = np.percentile(_middle_half(np.hstack(resampled), weights), [2.5, 97.5])
    return Aggregate(value, (float(low), float(high)))


def standard_error(values: Sequence[float]) -> float | None:
    """Of the mean; None for a single value."""
    return float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


def _middle_half(scores: Array, weights: Array) -> Array:
    """The mean of the last axis between its quartiles. A score astride one counts in part."""
    order = scores.argsort(-1)
    above = weights[order].cumsum(-1)
    inside = above.clip(0.25, 0.75) - (above - weights[order]).clip(0.25, 0.75)
    return np.asarray(2 * (inside * np.take_along_axis(scores, order, -1)).sum(-1))
