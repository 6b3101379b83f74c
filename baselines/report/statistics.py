"""Estimates over tasks and seeds, and their differences, with stratified bootstrap intervals.

After Agarwal and others, "Deep Reinforcement Learning at the Edge of the Statistical Precipice".
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memenvs.engine.state import Array

RESAMPLES = 2000
Scores = Sequence[Sequence[float]]  # [task][seed]


class Aggregate(NamedTuple):
    """A figure, and its 95% interval if every task has two runs or more."""

    value: float
    interval: tuple[float, float] | None


class Bootstrap(NamedTuple):
    """A figure, and what it is in each resampling of the seeds."""

    value: float
    draws: Array
    replicated: bool  # every task has two runs or more

    @property
    def summary(self) -> Aggregate:
        return Aggregate(self.value, _interval(self.draws) if self.replicated else None)

    def minus(self, other: Bootstrap) -> Bootstrap:
        """Both were resampled alike, so a shift by one makes each pair of draws independent."""
        draws = self.draws - np.roll(other.draws, 1)
        return Bootstrap(self.value - other.value, draws, self.replicated and other.replicated)


def interquartile_mean(tasks: Scores) -> Bootstrap:
    """Every task weighs the same, however many seeds it has."""
    return _estimate(tasks, _middle_half)


def mean(tasks: Scores) -> Bootstrap:
    """The mean of the tasks' means."""
    return _estimate(tasks, lambda scores, weights: scores @ weights)


def of_seeds(seeds: Array, statistic: Callable[[Array], Array]) -> Bootstrap:
    """Any statistic of one task's table [seed, ...]. It is given a stack of such tables."""
    picks = np.random.default_rng(0).integers(len(seeds), size=(RESAMPLES, len(seeds)))
    return Bootstrap(float(statistic(seeds[None])[0]), statistic(seeds[picks]), len(seeds) > 1)


def improvement(first: Scores, second: Scores) -> Bootstrap:
    """The chance that a run of the first beats one of the second, on a task drawn at random.

    A tie counts half.
    """
    random, values, draws = np.random.default_rng(0), [], []
    for ours, theirs in zip(first, second, strict=True):
        wins = (np.sign(np.subtract.outer(sorted(ours), sorted(theirs))) + 1) / 2
        left, right = (random.multinomial(n, [1 / n] * n, RESAMPLES) / n for n in wins.shape)
        values.append(wins.mean())
        draws.append((left @ wins * right).sum(-1))
    replicated = min(map(len, [*first, *second])) > 1
    return Bootstrap(float(np.mean(values)), np.mean(draws, axis=0), replicated)


def leaders(estimates: Mapping[str, Bootstrap]) -> set[str]:
    """The best of several, and those whose difference from it has 0 in its 95% interval.

    One that is the same to two decimals is among them too, since a reader sees no difference.
    """
    if len(estimates) < 2:
        return set()
    best = max(estimates.values(), key=lambda one: (one.value, one.draws.mean()))
    return {
        name
        for name, own in estimates.items()
        if round(own.value, 2) == round(best.value, 2) or _interval(best.minus(own).draws)[0] <= 0
    }


def standard_error(values: Sequence[float]) -> float | None:
    """Of the mean; None for a single value."""
    return float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


def _estimate(tasks: Scores, statistic: Callable[[Array, Array], Array]) -> Bootstrap:
    weights = np.concatenate([np.full(len(task), 1 / len(task) / len(tasks)) for task in tasks])
    random = np.random.default_rng(0)
    resampled = np.hstack([random.choice(sorted(task), (RESAMPLES, len(task))) for task in tasks])
    value = float(statistic(np.concatenate(tasks), weights))
    return Bootstrap(value, statistic(resampled, weights), min(map(len, tasks)) > 1)


def _interval(draws: Array) -> tuple[float, float]:
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def _middle_half(scores: Array, weights: Array) -> Array:
    """The mean of the last axis between its quartiles. A score astride one counts in part."""
    order = scores.argsort(-1)
    above = weights[order].cumsum(-1)
    inside = above.clip(0.25, 0.75) - (above - weights[order]).clip(0.25, 0.75)
    return np.asarray(2 * (inside * np.take_along_axis(scores, order, -1)).sum(-1))
