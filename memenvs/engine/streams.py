"""Each environment's own random stream: SplitMix64 over a counter in its state."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from memenvs.engine.rules import rule
from memenvs.engine.state import Array, State

_STRIDE = 0x9E3779B97F4A7C15
_FIRST = 0xBF58476D1CE4E5B9
_SECOND = 0x94D049BB133111EB
_MASK = 2**64 - 1


def start_streams(seeds: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Counters for these seeds, scrambled so that related seeds give unrelated streams."""
    return _scramble(seeds + np.uint64(_STRIDE))  # type: ignore[no-any-return]


@rule
def _scramble(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(_FIRST)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(_SECOND)
    return bits ^ (bits >> np.uint64(31))


def _draw(state: State) -> int:
    """53 random bits. Python's integers do not wrap, so this differs in form from the compiled."""
    bits = state.stream = (state.stream + _STRIDE) & _MASK
    bits = ((bits ^ (bits >> 30)) * _FIRST) & _MASK
    bits = ((bits ^ (bits >> 27)) * _SECOND) & _MASK
    return (bits ^ (bits >> 31)) >> 11


@overload(_draw)
def _compiled_draw(state):  # type: ignore[no-untyped-def]
    def draw(state):  # type: ignore[no-untyped-def]
        state.stream += np.uint64(_STRIDE)
        return np.int64(_scramble(state.stream) >> np.uint64(11))

    return draw


@rule
def below(state: State, count: int) -> int:
    """A uniform integer from 0 to count - 1."""
    return _draw(state) % int(count)


@rule
def between(state: State, low: int, high: int) -> int:
    """A uniform integer from low to high, both included."""
    return int(low) + _draw(state) % (int(high) - int(low) + 1)


@rule
def uniform(state: State) -> float:
    """A uniform number in [0, 1)."""
    return _draw(state) / 9007199254740992.0  # 2 ** 53


@rule
def chance(state: State, probability: float) -> bool:
    """True with the given probability."""
    return uniform(state) < probability


@rule
def shuffle(state: State, values: Array) -> None:
    """Put a one-dimensional array in a uniformly random order."""
    for last in range(len(values) - 1, 0, -1):
        other = below(state, last + 1)
        values[last], values[other] = values[other], values[last]
