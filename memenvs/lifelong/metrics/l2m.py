"""The metrics of the Lifelong Learning Machines programme, as l2metrics 3.1.0 computes them.

Each takes a life as regimes, in order. Pass them through `l2m_preprocess` for l2metrics' defaults.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations
from statistics import median
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from memenvs.lifelong.metrics.success import mean_or_none

Values: TypeAlias = Sequence[float] | NDArray[Any]
# Task -> its single-task runs, each the per-episode values of its training.
Experts: TypeAlias = Mapping[Any, Sequence[Values]]


class Regime(NamedTuple):
    """Consecutive episodes of one task, all of training or all of evaluation."""

    task: Hashable
    training: bool
    values: Values


def l2m_preprocess(
    regimes: Sequence[Regime], experts: Experts | None = None, *, normalise: bool = True
) -> tuple[list[Regime], dict[Any, list[Values]]]:
    """Smooth the training values, then scale each task's, its experts' too, to 1..101."""
    smoothed = [
        Regime(task, training, smooth(values) if training else _finite(values))
        for task, training, values in regimes
        if len(_finite(values))
    ]
    runs: dict[Any, list[Values]] = {
        task: [smooth(run) for run in own] for task, own in (experts or {}).items()
    }
    if not normalise:
        return smoothed, runs
    ranges = {}
    for task in {regime.task for regime in smoothed}:
        own = [regime.values for regime in smoothed if regime.task == task]
        seen = np.concatenate([*own, *runs.get(task, [])])
        ranges[task] = seen.min(), seen.max()

    def scaled(task: Hashable, values: Values) -> Values:
        low, high = ranges[task]
        result: Values = (np.asarray(values) - low) / ((high - low) or 1) * 100 + 1
        return result

    return (
        [Regime(task, training, scaled(task, values)) for task, training, values in smoothed],
        {task: [scaled(task, run) for run in runs[task]] for task in runs if task in ranges},
    )


def smooth(values: Values) -> NDArray[Any]:
    """A moving average over a fifth of the values, at most 100, with mirrored ends."""
    kept = _finite(values)
    width = min(int(len(kept) * 0.2), 100)
    if width < 3:
        return kept
    padded = np.pad(kept, ((width + 1) // 2, width // 2 - 1), "reflect")
    return np.convolve(padded, np.full(width, 1 / width), "valid")


def l2m_performance_maintenance(
    regimes: Sequence[Regime], *, reference: Literal["evaluation", "training"] = "evaluation"
) -> float | None:
    """The mean change of a task's later evaluations since it last trained. Negative is forgetting.

    The reference is the evaluation that followed that training, or the end of the training itself.
    """
    if reference not in ("evaluation", "training"):
        raise ValueError(f"reference must be 'evaluation' or 'training', not {reference!r}")
    by_task = []
    for own in _by_task(regimes).values():
        changes, base, just_trained = [], None, False
        for regime in own:
            if regime.training or (just_trained and reference == "evaluation"):
                base = _terminal(regime)
            elif not just_trained and base is not None:
                changes.append(_terminal(regime) - base)
            just_trained = regime.training
        by_task.append(mean_or_none(changes))
    return _mean_of_defined(by_task)


def l2m_forward_transfer(regimes: Sequence[Regime], *, contrast: bool = False) -> float | None:
    """How training one task changes another that has not yet been trained.

    With evaluations p before and q after, it is q / p, or as a contrast (q - p) / (q + p). Each
    ordered pair of tasks counts once, the first time.
    """
    return _transfer(regimes, False, contrast)


def l2m_backward_transfer(regimes: Sequence[Regime], *, contrast: bool = False) -> float | None:
    """As `l2m_forward_transfer`, on tasks that have been trained."""
    return _transfer(regimes, True, contrast)


def l2m_relative_performance(regimes: Sequence[Regime], experts: Experts) -> float | None:
    """The area under a task's training curve over an expert's, on the episodes that both have."""
    by_task = []
    for task, curve, _ in _training_curves(regimes):
        ratios = []
        for run in experts.get(task, ()):
            count = min(len(curve), len(run))
            if area := float(np.sum(run[:count])):
                ratios.append(float(curve[:count].sum()) / area)
        by_task.append(mean_or_none(ratios))
    return _mean_of_defined(by_task)


def l2m_sample_efficiency(regimes: Sequence[Regime], experts: Experts) -> float | None:
    """A task's peak over an expert's, times the expert's episodes to its peak over the task's.

    It is 0 for a task whose curve falls, or peaks under a fifth of the expert's.
    """
    by_task = []
    for task, curve, episodes in _training_curves(regimes):
        peak, reached = _saturation(curve)
        values = []
        for expert_peak, expert_reached in map(_saturation, experts.get(task, ())):
            if reached and expert_reached and expert_peak:
                failed = peak < 0.2 * expert_peak or np.polyfit(episodes, curve, 1)[0] < 0
                values.append(0.0 if failed else peak / expert_peak * expert_reached / reached)
        by_task.append(mean_or_none(values))
    return _mean_of_defined(by_task)


def l2m_performance_recovery(regimes: Sequence[Regime]) -> float | None:
    """How many episodes sooner a task regains its last level on each return. Needs three visits."""
    by_task = []
    for own in _by_task(regimes).values():
        visits = [regime for regime in own if regime.training]
        times = []
        for place, visit in enumerate(visits[1:]):
            regained = np.nonzero(np.asarray(visit.values) >= _terminal(visits[place]))[0]
            times.append(int(regained[0]) if len(regained) else len(visit.values) + 1)
        pairs = combinations(enumerate(times), 2)
        slopes = [(early - late) / (j - i) for (i, early), (j, late) in pairs]
        by_task.append(median(slopes) if slopes else None)
    return _mean_of_defined(by_task)


def _transfer(regimes: Sequence[Regime], backward: bool, contrast: bool) -> float | None:
    appearance = {task: place for place, task in enumerate(_by_task(regimes))}
    firsts: dict[tuple[Hashable, Hashable], float] = {}
    for target in appearance:
        before, trained = None, False
        between: list[Hashable] = []  # other tasks trained since the target's last evaluation
        for regime in regimes:
            if regime.training and regime.task == target:
                trained = True
            elif regime.training and trained == backward:
                between.append(regime.task)
            elif not regime.training and regime.task == target:
                after = _terminal(regime)
                if before is not None and between and (divisor := before + after * contrast):
                    source = max(between, key=appearance.__getitem__)
                    firsts.setdefault((source, target), (after - before * contrast) / divisor)
                before, between = after, []
    return mean_or_none(firsts.values())


def _training_curves(regimes: Sequence[Regime]) -> Iterator[tuple[Any, NDArray[Any], NDArray[Any]]]:
    """Each trained task's values joined, and their episode numbers in the whole life."""
    starts = np.cumsum([0, *(len(regime.values) for regime in regimes)])
    for task in _by_task(regimes):
        own = [n for n, regime in enumerate(regimes) if regime.training and regime.task == task]
        if own:
            yield (
                task,
                np.concatenate([regimes[n].values for n in own]),
                np.concatenate([np.arange(starts[n], starts[n + 1]) for n in own]),
            )


def _saturation(values: Values) -> tuple[float, int]:
    curve = smooth(values)
    return (float(curve.max()), int(curve.argmax())) if len(curve) else (0.0, 0)


def _terminal(regime: Regime) -> float:
    first = int(0.9 * len(regime.values)) if regime.training else 0
    return float(np.mean(regime.values[first:]))


def _by_task(regimes: Sequence[Regime]) -> dict[Hashable, list[Regime]]:
    found: dict[Hashable, list[Regime]] = {}
    for regime in regimes:
        if len(regime.values):
            found.setdefault(regime.task, []).append(regime)
    return found


def _finite(values: Values) -> NDArray[Any]:
    array = np.asarray(values, float)
    kept: NDArray[Any] = array[np.isfinite(array)]
    return kept


def _mean_of_defined(values: Sequence[float | None]) -> float | None:
    return mean_or_none(value for value in values if value is not None)
