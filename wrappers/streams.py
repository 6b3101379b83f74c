"""One random stream per slot: SplitMix64 over a counter."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import register_jitable

from memenvs.engine.state import Array

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_TERMS = np.array([(-1) ** (k // 2) / math.factorial(k) for k in range(18)])  # cos, sin, cos...
Function = TypeVar("Function", bound=Callable[..., Any])


def rule(function: Function) -> Function:
    """As a task's `rule`, but always inlined: here a call would cost more than the work."""
    register_jitable(forceinline=True, error_model="numpy")(function)
    return function


class Streams:
    """A slot's draws depend on its seed and `name`, not on its neighbours.

    The environment's own generator is left alone, so that a wrapper never changes the level.
    """

    def __init__(self, size: int, name: str) -> None:
        self._salt = np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little"))
        self.counters = np.random.default_rng().integers(2**64, size=size, dtype=np.uint64)

    def seed(self, slots: Array, seeds: Array) -> None:
        self.counters[slots] = _mix(seeds ^ self._salt)


@rule
def uniform(counters: Array, slot: Any) -> Any:
    """A number in [0, 1); outside compiled code, also one for each of an array of slots."""
    counters[slot] += _GAMMA
    return _fraction(counters[slot])


@rule
def fill_normal(counters: Array, slot: int, out: Array, scales: Array, means: Array) -> None:
    """Gaussian numbers, by the Box-Muller transform. `scales` and `means` may hold only one."""
    count, start = len(out), counters[slot]
    half = (count + 1) // 2
    scale, mean = int(len(scales) > 1), int(len(means) > 1)
    for low in range(half):
        high = low + half
        radius = math.sqrt(-2 * math.log(1 - _fraction(start + np.uint64(low + 1) * _GAMMA)))
        cosine, sine = _direction(_fraction(start + np.uint64(high + 1) * _GAMMA))
        out[low] = means[low * mean] + scales[low * scale] * (radius * cosine)
        if high < count:
            out[high] = means[high * mean] + scales[high * scale] * (radius * sine)
    counters[slot] = start + np.uint64(2 * half) * _GAMMA


@rule
def _direction(turns: float) -> tuple[float, float]:
    """The cosine and sine of 0 to 1 turns, to 1e-15, in a third of the C library's time."""
    angle = (turns - 0.5) * (math.pi / 2)  # a quarter of the angle from the opposite direction
    square, cosine, sine = angle * angle, 0.0, 0.0
    for power in range(len(_TERMS) - 2, -1, -2):
        cosine, sine = cosine * square + _TERMS[power], sine * square + _TERMS[power + 1]
    sine *= angle
    cosine, sine = cosine * cosine - sine * sine, 2 * cosine * sine
    return sine * sine - cosine * cosine, -2 * cosine * sine


@rule
def _fraction(counter: Any) -> Any:
    return np.int64(_mix(counter) >> np.uint64(11)) * 2.0**-53


@rule
def _mix(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
