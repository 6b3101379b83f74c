"""Means with intervals over episodes, and the curve of a stream."""

from __future__ import annotations

import collections
import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

_Z = 1.96
PARTS = 5
Scores = Mapping[int, float]  # by episode number


class Mean(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:z.2f} ({self.low:z.2f} to {self.high:z.2f})"


def mean_of(scores: Sequence[float]) -> Mean:
    return Mean(fmean(scores), *interval(scores))


def by_level(scores: Mapping[int, float], trials: int) -> list[float]:
    """A score for each level, since the trials of one level are not independent."""
    levels = collections.defaultdict(list)
    for number, score in scores.items():
        levels[number // trials].append(score)
    return [fmean(of_level) for of_level in levels.values()]


def mean_gain(scores: Sequence[float], others: Sequence[float]) -> Mean:
    """Of the first over the second, episode by episode."""
    halves = [(ours - theirs + 1) / 2 for ours, theirs in zip(scores, others, strict=True)]
    return Mean(*(2 * figure - 1 for figure in mean_of(halves)))


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean of scores from 0 to 1: Agresti and Coull's, if all are 0 or 1.

    About two 0s and two 1s are added first. Runs are short, and a t or bootstrap interval
    would have no width whenever a handful of episodes agree.
    """
    added = _Z**2 / 2
    count = len(scores) + 2 * added
    centre = (sum(scores) + added) / count
    variance = (sum(score**2 for score in scores) + added) / count - centre**2
    half = _Z * math.sqrt(max(0.0, variance) / count)
    return max(0.0, centre - half), min(1.0, centre + half)


class CurvePoint(NamedTuple):
    """A part of a run, beside the same episodes of its control."""

    label: str
    score: Mean
    control: Mean | None


def curve_of(scores: Scores, control: Scores, trials: int) -> list[CurvePoint]:
    """By trial if levels are repeated, and otherwise in five parts."""
    numbers = sorted(scores)
    parts = {f"trial {t + 1}": [n for n in numbers if n % trials == t] for t in range(trials)}
    if trials == 1:
        split = (part.tolist() for part in np.array_split(numbers, PARTS) if len(part))
        parts = {_span(part): part for part in split}
    return [
        CurvePoint(
            label,
            mean_of([scores[number] for number in part]),
            mean_of([control[number] for number in part]) if control.keys() >= {*part} else None,
        )
        for label, part in parts.items()
        if part
    ]


def gain_of(scores: Scores, control: Scores, trials: int) -> Mean | None:
    """Over the control, on the episodes that both have finished."""
    both = sorted(scores.keys() & control.keys())
    sides = (by_level({n: side[n] for n in both}, trials) for side in (scores, control))
    return mean_gain(*sides) if both else None


def _span(numbers: Sequence[int]) -> str:
    first, last = numbers[0] + 1, numbers[-1] + 1
    return f"episode {first}" if first == last else f"episodes {first} to {last}"
