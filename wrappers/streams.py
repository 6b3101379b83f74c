"""One random stream per slot, drawn for a whole batch at once."""

from __future__ import annotations

import hashlib

import numpy as np

from memenvs.engine.state import Array

_GAMMA = np.uint64(0x9E3779B97F4A7C15)


class Streams:
    """SplitMix64 counters. A slot's draws depend on its seed and `name`, not on its neighbours.

    The environment's own generator is left alone, so that a wrapper never changes the level.
    """

    def __init__(self, size: int, name: str) -> None:
        self._salt = np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little"))
        self._counters = np.random.default_rng().integers(2**64, size=size, dtype=np.uint64)

    def seed(self, slots: Array, seeds: Array) -> None:
        self._counters[slots] = _mix(seeds ^ self._salt)

    def uniform(self, slots: Array, count: int) -> Array:
        """Numbers in [0, 1), of shape (slots, count)."""
        offsets = np.arange(1, count + 1, dtype=np.uint64) * _GAMMA
        counters = self._counters[slots, None] + offsets
        self._counters[slots] = counters[:, -1]
        numbers: Array = (_mix(counters) >> np.uint64(11)) * 2.0**-53
        return numbers

    def normal(self, slots: Array, count: int) -> Array:
        """Standard normal numbers of shape (slots, count), by the Box-Muller transform."""
        half = (count + 1) // 2
        numbers = self.uniform(slots, 2 * half)
        radius = np.sqrt(-2 * np.log1p(-numbers[:, :half]))
        angle = 2 * np.pi * numbers[:, half:]
        pairs = np.concatenate([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
        return pairs[:, :count]


def _mix(bits: Array) -> Array:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
