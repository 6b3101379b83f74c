"""The gated delta rule: a chunk at a time in PyTorch, and a step at a time when compiled."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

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
    kernel,
    load,
    load_whole,
    spread,
    store,
    total,
)
from memenvs.baselines.networks.kernels.matrices import empty, zeros
from memenvs.baselines.networks.tensors import widened
from memenvs.engine.state import Array

SOLVED = 32  # steps that PyTorch solves at once
KEY_EPSILON, READ_EPSILON = 1e-6, 1e-5


def _plain(
    qkv: Tensor, strength: Tensor, log_decay: Tensor, starts: Tensor, memory: Tensor
) -> tuple[Tensor, Tensor]:
    """Each head's reads, scaled to a root mean square of 1, and its last matrix.

    `qkv` is (time, batch, 3, heads, size); β and log a are (time, batch, heads).
    """
    reads = []
    for chunk in zip(*(x.split(SOLVED) for x in (qkv, strength, log_decay, starts)), strict=True):
        read, memory = _solve(memory, *chunk)
        reads.append(read)
    return functional.rms_norm(torch.cat(reads), qkv.shape[-1:], eps=READ_EPSILON), memory


def _solve(
    memory: Tensor, qkv: Tensor, strength: Tensor, log_decay: Tensor, starts: Tensor
) -> tuple[Tensor, Tensor]:
    """Each u depends on the earlier ones linearly, so one triangular solve gives them all."""
    q, k, v = qkv.permute(2, 1, 3, 0, 4)
    q, k = (x * (x.square().sum(-1, keepdim=True) + KEY_EPSILON).rsqrt() for x in (q, k))
    strength, faded = strength.permute(1, 2, 0)[..., None], log_decay.permute(1, 2, 0).cumsum(-1)
    episode = starts.cumsum(0).T[:, None]
    visible = (episode[..., :, None] == episode[..., None, :]).tril()
    decay = ((faded[..., :, None] - faded[..., None, :]) * visible).exp() * visible
    left = (faded.exp() * (episode == 0))[..., None]  # of the incoming matrix
    system, errors = strength * decay * (k @ k.mT), strength * (v - left * (k @ memory))
    u = torch.linalg.solve_triangular(
        widened(system), widened(errors), upper=False, unitriangular=True
    ).to(errors.dtype)
    read = left * (q @ memory) + (decay * (q @ k.mT)) @ u
    memory = left[..., -1:, :] * memory + (k * decay[..., -1, :, None]).mT @ u
    return read.permute(2, 0, 1, 3), memory


def _fits(qkv: Tensor, strength: Tensor, log_decay: Tensor, starts: Tensor, memory: Tensor) -> bool:
    time, batch, _, heads, size = qkv.shape
    return (
        floats(qkv, strength, log_decay, memory)
        and qkv.shape[2] == 3
        and strength.shape == log_decay.shape == (time, batch, heads)
        and starts.shape == (time, batch)
        and memory.shape == (batch, heads, size, size)
    )


def _sequences(qkv: Array, strength: Array, log_decay: Array, starts: Array) -> Arrays:
    return qkv, strength, np.where(starts[..., None], np.float32(0), np.exp(log_decay))


def _scratch(size: int, slots: int) -> tuple[Array, Array]:
    """Matrices, and for each step its unit q, unit k, error, read, and three scale factors."""
    return zeros(slots, size, padded(size)), zeros(CHUNK, 5, padded(size))


def _forward(*inputs: Array) -> tuple[Arrays, Arrays]:
    memory = inputs[4]
    size, reads = memory.shape[-1], empty(*inputs[1].shape, memory.shape[-1])
    sequences = *_sequences(*inputs[:4]), reads
    last, kept = forwards(_read, sequences, memory.reshape(-1, size, size), *_scratch(size, 1))
    return (reads, last.reshape(memory.shape)), kept


def _backward(inputs: Arrays, kept: Arrays, gradients: Arrays, _: Sequence[bool]) -> Arrays:
    memory, (d_reads, d_last) = inputs[4], gradients
    size, found = memory.shape[-1], [empty(*x.shape) for x in inputs[:3]]
    d_memory = backwards(
        _read_backward,
        (*_sequences(*inputs[:4]), d_reads, *found),
        (memory.reshape(-1, size, size), *kept),
        d_last.reshape(-1, size, size),
        *_scratch(size, CHUNK + 2),
        zeros(5, padded(size)),
    )
    return *found, inputs[3], d_memory.reshape(memory.shape)


Q, K, ERROR, READ, SCALES = range(5)  # the notes on a step
D_Q, D_K, D_V, D_READ, UPDATE = range(5)  # and those of the backward pass


@kernel
def _unroll(
    qkv: Array, strength: Array, decay: Array, b: int, h: int, matrices: Array, notes: Array
) -> None:
    """From matrices[0], fill the later ones. If it is the only one, update it in place."""
    size = qkv.shape[4]
    for t in range(len(qkv)):
        old, new = min(t, len(matrices) - 1), min(t + 1, len(matrices) - 1)
        qq = kk = qk = spread(0)
        for j in range(0, size, WIDTH):
            q, k = load(qkv, (t, b, 0, h, j)), load(qkv, (t, b, 1, h, j))
            qq, kk, qk = qq + q * q, kk + k * k, qk + q * k
        q_scale = np.float32(1) / np.sqrt(total(qq) + np.float32(KEY_EPSILON))
        k_scale = np.float32(1) / np.sqrt(total(kk) + np.float32(KEY_EPSILON))
        overlap, a = total(qk) * q_scale * k_scale, decay[t, b, h]
        squares = spread(0)
        for j in range(0, size, WIDTH):
            held = found = spread(0)
            for i in range(size):
                row = load_whole(matrices, (old, i, j))
                held, found = held + qkv[t, b, 1, h, i] * row, found + qkv[t, b, 0, h, i] * row
            error = load(qkv, (t, b, 2, h, j)) - a * k_scale * held
            u = strength[t, b, h] * error
            read, u = a * q_scale * found + overlap * u, k_scale * u
            for i in range(size):
                row = a * load_whole(matrices, (old, i, j)) + qkv[t, b, 1, h, i] * u
                store(matrices, (new, i, j), row)
            squares += read * read
            store(notes, (t, Q, j), q_scale * load(qkv, (t, b, 0, h, j)))
            store(notes, (t, K, j), k_scale * load(qkv, (t, b, 1, h, j)))
            store(notes, (t, ERROR, j), error)
            store(notes, (t, READ, j), read)
        notes[t, SCALES, Q], notes[t, SCALES, K] = q_scale, k_scale
        notes[t, SCALES, ERROR] = overlap
        notes[t, SCALES, READ] = 1 / np.sqrt(total(squares) / size + READ_EPSILON)


@kernel
def _read(
    qkv: Array,
    strength: Array,
    decay: Array,
    reads: Array,
    before: Array,
    after: Array,
    matrices: Array,
    notes: Array,
) -> None:
    time, batch, heads, size = reads.shape
    for b in range(batch):
        for h in range(heads):
            copy_matrix(before, b * heads + h, matrices, np.intp(0))
            _unroll(qkv, strength, decay, b, h, matrices, notes)
            copy_matrix(matrices, np.intp(0), after, b * heads + h)
            for t in range(time):
                for j in range(0, size, WIDTH):
                    read = notes[t, SCALES, READ] * load_whole(notes, (t, READ, j))
                    store(reads, (t, b, h, j), read)


@kernel
def _read_backward(
    qkv: Array,
    strength: Array,
    decay: Array,
    d_reads: Array,
    d_qkv: Array,
    d_strength: Array,
    d_log_decay: Array,
    before: Array,
    d_state: Array,
    matrices: Array,
    notes: Array,
    work: Array,
) -> None:
    time, batch, heads, size = d_reads.shape
    carried = len(matrices) - 1  # the slot of the matrix's gradient
    for b in range(batch):
        for h in range(heads):
            copy_matrix(before, b * heads + h, matrices, np.intp(0))
            copy_matrix(d_state, b * heads + h, matrices, carried)
            _unroll(qkv, strength, decay, b, h, matrices, notes)
            for back in range(time):
                t = np.uint64(time - 1 - back)
                a, beta, scale = decay[t, b, h], strength[t, b, h], notes[t, SCALES, READ]
                sums = spread(0)
                for j in range(0, size, WIDTH):
                    sums += load(d_reads, (t, b, h, j)) * load_whole(notes, (t, READ, j))
                along = total(sums) * scale * scale / np.float32(size)

                d_beta = read_update = spread(0)
                for j in range(0, size, WIDTH):
                    read, error = load_whole(notes, (t, READ, j)), load_whole(notes, (t, ERROR, j))
                    d_read = scale * (load(d_reads, (t, b, h, j)) - along * read)
                    d_u = notes[t, SCALES, ERROR] * d_read
                    for i in range(size):
                        d_u += notes[t, K, i] * load_whole(matrices, (carried, i, j))
                    d_beta, read_update = d_beta + d_u * error, read_update + d_read * error
                    store(work, (D_READ, j), d_read)
                    store(work, (UPDATE, j), beta * error)
                    store(work, (D_V, j), beta * d_u)
                    store(d_qkv, (t, b, 2, h, j), beta * d_u)
                d_strength[t, b, h] = total(d_beta)

                d_decay, written = spread(0), beta * total(read_update)
                for i in range(size):
                    q, k = notes[t, Q, i], notes[t, K, i]
                    d_q = d_k = d_row = spread(0)
                    for j in range(0, size, WIDTH):
                        faded = a * load_whole(matrices, (t, i, j))
                        d_read, d_v = load_whole(work, (D_READ, j)), load_whole(work, (D_V, j))
                        d_new = load_whole(matrices, (carried, i, j)) + q * d_read
                        d_faded = d_new - k * d_v
                        d_q += faded * d_read
                        d_k += d_new * load_whole(work, (UPDATE, j)) - faded * d_v
                        d_row += d_faded * faded
                        store(matrices, (carried, i, j), a * d_faded)
                    work[D_Q, i], work[D_K, i] = total(d_q) + k * written, total(d_k)
                    d_decay += d_row
                d_log_decay[t, b, h] = total(d_decay)

                for part in range(2):  # back through the scaling of q and k to unit length
                    sums = spread(0)
                    for j in range(0, size, WIDTH):
                        sums += load_whole(work, (part, j)) * load_whole(notes, (t, part, j))
                    along = total(sums)
                    for j in range(0, size, WIDTH):
                        across = load_whole(work, (part, j)) - along * load(notes, (t, part, j))
                        store(d_qkv, (t, b, part, h, j), notes[t, SCALES, part] * across)
            copy_matrix(matrices, carried, d_state, b * heads + h)


delta_rule = Fused(_plain, _fits, _forward, _backward)
