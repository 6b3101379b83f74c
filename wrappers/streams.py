"""One random stream per slot: SplitMix64 over a counter."""

from __future__ import annotations

import hashlib
import math
from typing import Any

import numpy as np

from memenvs.engine.rules import rule
from memenvs.engine.state import Array

_GAMMA = np.uint64(0x9E3779B97F4A7C15)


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
        angle = 2 * math.pi * _fraction(start + np.uint64(high + 1) * _GAMMA)
        cosine, sine = math.cos(angle), math.sin(angle)
        out[low] = means[low * mean] + scales[low * scale] * (radius * cosine)
        if high < count:
            out[high] = means[high * mean] + scales[high * scale] * (radius * sine)
    counters[slot] = start + np.uint64(2 * half) * _GAMMA


@rule
def _fraction(counter: Any) -> Any:
    return np.int64(_mix(counter) >> np.uint64(11)) * 2.0**-53


@rule
def _mix(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
