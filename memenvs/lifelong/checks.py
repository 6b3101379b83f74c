"""Checks of arguments that suites, environments and scenarios share."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

MAX_TASKS = 1000
MAX_BLOCKS = 10_000
MAX_STEPS = 10**12


def whole(name: str, value: Any, low: int, high: int) -> int:
    """The value as a Python int, or ValueError unless it is an integer from low to high."""
    integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not integer or not low <= value <= high:
        raise ValueError(f"{name} must be an integer from {low:,} to {high:,}, not {value!r:.80}")
    return int(value)


def task_indices(name: str, value: Any, tasks: int) -> tuple[int, ...]:
    """A non-empty list of indices into a suite of `tasks` tasks."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    listed = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    if not listed or not 1 <= len(value) <= MAX_BLOCKS:
        raise ValueError(
            f"{name} must be a list of 1 to {MAX_BLOCKS:,} task indices, not {value!r:.80}"
        )
    return tuple(whole(f"each task in {name}", index, 0, tasks - 1) for index in value)
