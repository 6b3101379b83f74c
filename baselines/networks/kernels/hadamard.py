"""The recurrence of Stable Hadamard Memory. Its matrix is stored transposed, keys first."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from memenvs.baselines.networks.kernels.chunks import (
    CHUNK,
    backwards,
    copy_matrix,
    forwards,
    padded,
)
from memenvs.baselines.networks.kernels.fused import Arrays, Fused, floats
from memenvs.baselines.networks.kernels.lanes import (
    WIDTH,
    if_above,
    kernel,
    load,
    load_whole,
    sigmoid,
    spread,
    store,
    total,
)
from memenvs.baselines.networks.kernels.matrices import empty, zeros
from memenvs.engine.state import Array

CELL_LIMIT = 100.0  # a factor can be up to 2, so a cell could otherwise overflow
KEY, QUERY, CONTROL, VALUE, THETA = range(5)


def _plain(parts: Tensor, starts: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """The reads and the last matrix. `parts` is (time, batch, 5, size), in the order above."""
    reads = []
    for step, start in zip(parts.unbind(), starts.unbind(), strict=True):
        key, query, control, value, theta = step.unbind(1)
        factor = (1 + torch.tanh(control[:, :, None] * theta[:, None])) * ~start[:, None, None]
        memory = (factor * memory + key[:, :, None] * value[:, None]).clamp(-CELL_LIMIT, CELL_LIMIT)
        reads.append((query[:, :, None] * memory).sum(1))
    return torch.stack(reads), memory


def _fits(parts: Tensor, starts: Tensor, memory: Tensor) -> bool:
    time, batch, _, size = parts.shape
    return (
        floats(parts, memory)
        and (parts.shape[2], starts.shape, starts.dtype) == (5, (time, batch), torch.bool)
        and memory.shape == (batch, size, size)
    )


def _scratch(size: int, slots: int) -> tuple[Array, Array]:
    """Matrices, and half of the factors that lead from each to the next."""
    return zeros(slots, size, padded(size)), zeros(slots, size, padded(size))


def _forward(parts: Array, starts: Array, memory: Array) -> tuple[Arrays, Arrays]:
    reads = empty(*starts.shape, parts.shape[3])
    last, kept = forwards(_read, (parts, starts, reads), memory, *_scratch(parts.shape[3], 1))
    return (reads, last), kept


def _backward(inputs: Arrays, kept: Arrays, gradients: Arrays, _: Sequence[bool]) -> Arrays:
    (parts, starts, memory), (d_reads, d_last) = inputs, gradients
    d_parts, size = empty(*parts.shape), parts.shape[3]
    d_memory = backwards(
        _read_backward,
        (parts, starts, d_reads, empty(*d_reads.shape), d_parts),
        (memory, *kept),
        d_last,
        *_scratch(size, CHUNK + 2),
        zeros(3, size, WIDTH),
    )
    return d_parts, starts, d_memory


@kernel
def _unroll(
    parts: Array, starts: Array, reads: Array, b: int, matrices: Array, halves: Array
) -> None:
    """From matrices[0], fill the later ones. If it is the only one, update it in place."""
    size = parts.shape[3]
    for t in range(len(parts)):
        old, new = min(t, len(matrices) - 1), min(t + 1, len(matrices) - 1)
        keep = np.float32(0 if starts[t, b] else 2)
        for j in range(0, size, WIDTH):
            value, theta = load(parts, (t, b, VALUE, j)), 2 * load(parts, (t, b, THETA, j))
            for i in range(size):  # 1 + tanh(z) = 2 sigmoid(2 z)
                store(halves, (old, i, j), sigmoid(parts[t, b, CONTROL, i] * theta))
            read = spread(0)
            for i in range(size):
                cell = keep * load_whole(halves, (old, i, j)) * load_whole(matrices, (old, i, j))
                cell += parts[t, b, KEY, i] * value
                cell = if_above(cell, CELL_LIMIT, CELL_LIMIT, cell)
                cell = if_above(-CELL_LIMIT, cell, -CELL_LIMIT, cell)
                read += parts[t, b, QUERY, i] * cell
                store(matrices, (new, i, j), cell)
            store(reads, (t, b, j), read)


@kernel
def _read(
    parts: Array,
    starts: Array,
    reads: Array,
    before: Array,
    after: Array,
    matrices: Array,
    halves: Array,
) -> None:
    for b in range(len(before)):
        copy_matrix(before, b, matrices, np.intp(0))
        _unroll(parts, starts, reads, b, matrices, halves)
        copy_matrix(matrices, np.intp(0), after, b)


@kernel
def _read_backward(
    parts: Array,
    starts: Array,
    d_reads: Array,
    reads: Array,
    d_parts: Array,
    before: Array,
    d_state: Array,
    matrices: Array,
    halves: Array,
    sums: Array,
) -> None:
    time, batch, _, size = parts.shape
    carried = len(matrices) - 1  # the slot of the matrix's gradient
    for b in range(batch):
        copy_matrix(before, b, matrices, np.intp(0))
        copy_matrix(d_state, b, matrices, carried)
        _unroll(parts, starts, reads, b, matrices, halves)
        for back in range(time):
            t, later = np.uint64(time - 1 - back), time - back
            keep = np.float32(0 if starts[t, b] else 2)
            for j in range(0, size, WIDTH):
                value, theta = load(parts, (t, b, VALUE, j)), load(parts, (t, b, THETA, j))
                d_read = load(d_reads, (t, b, j))
                d_value = d_theta = spread(0)
                for i in range(size):
                    cell, half = load_whole(matrices, (later, i, j)), load_whole(halves, (t, i, j))
                    d_cell = load_whole(matrices, (carried, i, j)) + parts[t, b, QUERY, i] * d_read
                    d_cell = if_above(CELL_LIMIT**2, cell * cell, d_cell, 0)
                    d_old = keep * half * d_cell
                    d_product = d_old * load_whole(matrices, (t, i, j)) * (2 - 2 * half)
                    d_value += parts[t, b, KEY, i] * d_cell
                    d_theta += parts[t, b, CONTROL, i] * d_product
                    store(matrices, (carried, i, j), d_old)
                    d_key, d_query, d_control = d_cell * value, d_read * cell, d_product * theta
                    if j:
                        d_key += load_whole(sums, (KEY, i, 0))
                        d_query += load_whole(sums, (QUERY, i, 0))
                        d_control += load_whole(sums, (CONTROL, i, 0))
                    store(sums, (KEY, i, 0), d_key)
                    store(sums, (QUERY, i, 0), d_query)
                    store(sums, (CONTROL, i, 0), d_control)
                store(d_parts, (t, b, VALUE, j), d_value)
                store(d_parts, (t, b, THETA, j), d_theta)
            for part in range(len(sums)):
                for i in range(size):
                    d_parts[t, b, part, i] = total(load_whole(sums, (part, i, 0)))
        copy_matrix(matrices, carried, d_state, b)


calibrate = Fused(_plain, _fits, _forward, _backward)
