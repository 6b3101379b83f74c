"""Checks of what users give and have installed, with errors that name the remedy."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import numbers
from collections.abc import Iterable
from typing import Any

BASELINES = ("baselines", "torch", "stable_baselines3", "safetensors", "matplotlib")  # to `require`


def checked_integer(name: str, value: Any, low: int, high: int) -> int:
    """The value as a Python int, or ValueError that says what is allowed."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not low <= value <= high:
        raise ValueError(f"{name} must be an integer from {low:,} to {high:,}, not {value!r:.80}")
    return int(value)


def checked_number(name: str, value: Any, low: float, high: float) -> float:
    """The value as a Python float, or ValueError that says what is allowed."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not real or not low <= value <= high:
        raise ValueError(f"{name} must be a number from {low:,} to {high:,}, not {value!r:.80}")
    return float(value)


def checked_flag(name: str, value: Any) -> bool:
    """The value, or ValueError if it is not a boolean."""
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be True or False, not {value!r:.80}")
    return value


def require(extra: str, *modules: str) -> None:
    """Raise ImportError, naming the extra, unless every module can be imported."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ImportError(
                f"this needs {module}, which comes with the '{extra}' extra of memenvs: "
                f'run pip install ".[{extra}]" in a clone',
                name=module,
            )


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """'; did you mean ...?' for the nearest known name, or nothing if none is near."""
    by_lower = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(wrong[:200].lower(), by_lower, n=1, cutoff=0.55)
    return f"; did you mean {by_lower[nearest[0]]!r}?" if nearest else ""
