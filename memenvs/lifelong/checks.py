"""Checks of arguments that suites, environments and scenarios share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from memenvs.support.checks import checked_flag, checked_integer

MAX_TASKS = 1000
MAX_BLOCKS = 10_000
MAX_STEPS = 10**12


def flag(name: str, value: Any) -> bool:
    """Python's or NumPy's boolean, as Python's."""
    return checked_flag(name, bool(value) if isinstance(value, np.bool_) else value)


def task_indices(name: str, value: Any, tasks: int) -> tuple[int, ...]:
    """A non-empty list of indices into a suite of `tasks` tasks."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    listed = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    if not listed or not 1 <= len(value) <= MAX_BLOCKS:
        raise ValueError(
            f"{name} must be a list of 1 to {MAX_BLOCKS:,} task indices, not {value!r:.80}"
        )
    return tuple(checked_integer(f"each task in {name}", index, 0, tasks - 1) for index in value)
