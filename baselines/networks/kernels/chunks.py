"""Run a kernel whose state is a matrix, without keeping a matrix for every step.

The forward pass keeps the state at the start of each chunk. The backward pass works out a chunk's
states again, one row of the batch at a time, so that they never leave the cache.
"""

from __future__ import annotations

from collections.abc import Callable

from memenvs.baselines.networks.kernels.fused import Arrays
from memenvs.baselines.networks.kernels.lanes import WIDTH, kernel, load, store
from memenvs.baselines.networks.kernels.matrices import empty
from memenvs.engine.state import Array

CHUNK = 16  # steps


def forwards(
    run: Callable[..., None], sequences: Arrays, state: Array, *others: Array
) -> tuple[Array, Arrays]:
    """Call `run(*chunks, before, after, *others)`. Give the last state and the others kept."""
    states = [state]
    for first in range(0, len(sequences[0]), CHUNK):
        states.append(empty(*state.shape))
        run(*(x[first : first + CHUNK] for x in sequences), *states[-2:], *others)
    return states[-1], states[1:-1]


def backwards(
    run: Callable[..., None], sequences: Arrays, states: Arrays, d_last: Array, *others: Array
) -> Array:
    """Call `run(*chunks, before, d_state, *others)`, latest first. It updates `d_state`."""
    d_state = empty(*d_last.shape)
    d_state[:] = d_last
    for index in reversed(range(len(states))):
        span = slice(index * CHUNK, (index + 1) * CHUNK)
        run(*(x[span] for x in sequences), states[index], d_state, *others)
    return d_state


def padded(size: int) -> int:
    """The least whole number of registers that holds this many numbers."""
    return -(-size // WIDTH) * WIDTH


@kernel
def copy_matrix(source: Array, index: int, target: Array, place: int) -> None:
    """target[place] = source[index], where one may have its rows padded."""
    for i in range(source.shape[1]):
        for j in range(0, source.shape[2], WIDTH):
            store(target, (place, i, j), load(source, (index, i, j)))
