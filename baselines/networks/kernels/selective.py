"""Mamba-2's recurrence, with the convolution that feeds it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from memenvs.baselines.networks.kernels.chunks import CHUNK, backwards, forwards, padded
from memenvs.baselines.networks.kernels.fused import Arrays, Fused, floats
from memenvs.baselines.networks.kernels.lanes import (
    WIDTH,
    kernel,
    load,
    load_whole,
    sigmoid,
    spread,
    store,
    total,
)
from memenvs.baselines.networks.kernels.matrices import empty, zeros
from memenvs.baselines.networks.kernels.scan import scan
from memenvs.engine.state import Array

TAPS = 4


def _plain_convolve(signal: Tensor, steps: Tensor, taps: Tensor, bias: Tensor) -> tuple[Tensor]:
    """SiLU of a depthwise causal convolution. `signal` begins `TAPS - 1` steps before `steps`.

    The newest tap comes first, and one that would reach into an earlier episode reads zero.
    """
    mixed = torch.addcmul(bias, signal[TAPS - 1 :], taps[0])
    for back in range(1, TAPS):
        seen = signal[TAPS - 1 - back : -back] * (steps >= back).unsqueeze(2)
        mixed = torch.addcmul(mixed, seen, taps[back])
    return (functional.silu(mixed),)


def _convolve_fits(signal: Tensor, steps: Tensor, taps: Tensor, bias: Tensor) -> bool:
    return (
        floats(signal, taps, bias)
        and signal.shape == (len(steps) + TAPS - 1, *steps.shape[1:], *bias.shape)
        and taps.shape == (TAPS, *bias.shape)
    )


def _convolve(signal: Array, steps: Array, taps: Array, bias: Array) -> tuple[Arrays, Arrays]:
    out, slope = empty(*steps.shape, len(bias)), empty(*steps.shape, len(bias))
    _mix(signal, steps, taps, bias, out, slope)
    return (out,), (slope,)


def _convolve_backward(inputs: Arrays, kept: Arrays, d_out: Arrays, _: Sequence[bool]) -> Arrays:
    signal, steps, taps, bias = inputs
    d_signal, d_taps, d_bias = (zeros(*x.shape) for x in (signal, taps, bias))
    _mix_backward(signal, steps, taps, kept[0], d_out[0], d_signal, d_taps, d_bias)
    return d_signal, steps, d_taps, d_bias


@kernel
def _mix(signal: Array, steps: Array, taps: Array, bias: Array, out: Array, slope: Array) -> None:
    for t in range(len(steps)):
        for b in range(steps.shape[1]):
            for j in range(0, len(bias), WIDTH):
                x = load(bias, (j,))
                for back in range(TAPS):
                    if back <= steps[t, b]:
                        x += load(taps, (back, j)) * load(signal, (t + TAPS - 1 - back, b, j))
                gate = sigmoid(x)
                store(out, (t, b, j), x * gate)
                store(slope, (t, b, j), gate + x * gate * (1 - gate))


@kernel
def _mix_backward(
    signal: Array,
    steps: Array,
    taps: Array,
    slope: Array,
    d_out: Array,
    d_signal: Array,
    d_taps: Array,
    d_bias: Array,
) -> None:
    for t in range(len(steps)):
        for b in range(steps.shape[1]):
            for j in range(0, len(d_bias), WIDTH):
                d_x = load(d_out, (t, b, j)) * load(slope, (t, b, j))
                store(d_bias, (j,), load(d_bias, (j,)) + d_x)
                for back in range(TAPS):
                    if back <= steps[t, b]:
                        tap, seen = (back, j), (t + TAPS - 1 - back, b, j)
                        store(d_taps, tap, load(d_taps, tap) + d_x * load(signal, seen))
                        store(d_signal, seen, load(d_signal, seen) + d_x * load(taps, tap))


convolve = Fused(_plain_convolve, _convolve_fits, _convolve, _convolve_backward)


def _plain_select(
    mixed: Tensor, step: Tensor, decay: Tensor, skip: Tensor, memory: Tensor
) -> tuple[Tensor, Tensor]:
    """y and the last S. `mixed` holds x, B and C, and S is (batch, state size, heads, head size).

    Δ and the decay, which is zero at a start, are (time, batch, heads).
    """
    _, size, heads, width = memory.shape
    x, write, read = mixed.split([heads * width, size, size], -1)
    x = torch.unflatten(x, -1, (heads, width))
    drive = write[..., None, None] * (step[..., None] * x)[:, :, None]
    never = mixed.new_zeros(mixed.shape[:2], dtype=torch.bool)
    memories = scan(decay[:, :, None, :, None], drive, memory, never)
    return (read[..., None, None] * memories).sum(2) + skip[:, None] * x, memories[-1]


def _select_fits(mixed: Tensor, step: Tensor, decay: Tensor, skip: Tensor, memory: Tensor) -> bool:
    batch, size, heads, width = memory.shape
    return (
        floats(mixed, step, decay, skip, memory)
        and mixed.shape[1:] == (batch, heads * width + 2 * size)
        and step.shape == decay.shape == (len(mixed), batch, heads)
        and skip.shape == (heads,)
    )


def _select(*inputs: Array) -> tuple[Arrays, Arrays]:
    mixed, step, decay, skip, memory = inputs
    y = empty(*step.shape, memory.shape[3])
    last, kept = forwards(_read, (mixed, step, decay, y), memory, skip)
    return (y, last), kept


def _select_backward(inputs: Arrays, kept: Arrays, gradients: Arrays, _: Sequence[bool]) -> Arrays:
    (mixed, step, decay, skip, memory), (d_y, d_last) = inputs, gradients
    found, d_skip = [empty(*x.shape) for x in inputs[:3]], zeros(len(skip), WIDTH)
    size, heads, width = memory.shape[1:]
    d_memory = backwards(
        _read_backward,
        (mixed, step, decay, d_y, *found),
        (memory, *kept),
        d_last,
        skip,
        d_skip,
        empty(CHUNK + 1, heads, size, padded(width)),
        zeros(2 * size, WIDTH),
    )
    return *found, d_skip.sum(1), d_memory


# A register of x may run on into the next head's numbers. Those lanes are never stored in y or S,
# and their gradients are zero.
@kernel
def _read(
    mixed: Array, step: Array, decay: Array, y: Array, before: Array, after: Array, skip: Array
) -> None:
    batch, size, heads, width = before.shape
    writes, reads = heads * width, heads * width + size
    for b in range(batch):
        for t in range(len(y)):
            for h in range(heads):
                a = decay[t, b, h]
                for j in range(0, width, WIDTH):
                    x = load(mixed, (t, b, h * width + j))
                    out, x = skip[h] * x, step[t, b, h] * x
                    for n in range(size):
                        old = load(after, (b, n, h, j)) if t else load(before, (b, n, h, j))
                        new = a * old + mixed[t, b, np.uint64(writes + n)] * x
                        out += mixed[t, b, np.uint64(reads + n)] * new
                        store(after, (b, n, h, j), new)
                    store(y, (t, b, h, j), out)


@kernel
def _read_backward(
    mixed: Array,
    step: Array,
    decay: Array,
    d_y: Array,
    d_mixed: Array,
    d_step: Array,
    d_decay: Array,
    before: Array,
    d_state: Array,
    skip: Array,
    d_skip: Array,
    states: Array,
    sums: Array,
) -> None:
    batch, size, heads, width = before.shape
    writes, reads = heads * width, heads * width + size
    for b in range(batch):
        for t in range(len(d_y)):  # states[t] is the one before step t
            for h in range(heads):
                for j in range(0, width, WIDTH):
                    x, a = step[t, b, h] * load(mixed, (t, b, h * width + j)), decay[t, b, h]
                    for n in range(size):
                        if not t:
                            store(states, (0, h, n, j), load(before, (b, n, h, j)))
                        old = load_whole(states, (t, h, n, j))
                        new = a * old + mixed[t, b, np.uint64(writes + n)] * x
                        store(states, (t + 1, h, n, j), new)
        for back in range(len(d_y)):
            t = len(d_y) - 1 - back
            for h in range(heads):
                a, delta = decay[t, b, h], step[t, b, h]
                d_a = d_delta = spread(0)
                for j in range(0, width, WIDTH):
                    x, d_out = load(mixed, (t, b, h * width + j)), load(d_y, (t, b, h, j))
                    written, d_written = delta * x, spread(0)
                    for n in range(size):
                        write = mixed[t, b, np.uint64(writes + n)]
                        read = mixed[t, b, np.uint64(reads + n)]
                        old = load_whole(states, (t, h, n, j))
                        d_new = load(d_state, (b, n, h, j)) + read * d_out
                        d_a, d_written = d_a + d_new * old, d_written + write * d_new
                        store(d_state, (b, n, h, j), a * d_new)
                        store(sums, (n, 0), load_whole(sums, (n, 0)) + d_new * written)
                        d_read = d_out * (a * old + write * written)
                        store(sums, (size + n, 0), load_whole(sums, (size + n, 0)) + d_read)
                    d_delta += d_written * x
                    store(d_skip, (h, 0), load_whole(d_skip, (h, 0)) + d_out * x)
                    store(d_mixed, (t, b, h * width + j), delta * d_written + skip[h] * d_out)
                d_step[t, b, h], d_decay[t, b, h] = total(d_delta), total(d_a)
            for n in range(2 * size):
                d_mixed[t, b, np.uint64(writes + n)] = total(load_whole(sums, (n, 0)))
                store(sums, (n, 0), spread(0))


select = Fused(_plain_select, _select_fits, _select, _select_backward)
