"""h[t] = decay[t] h[t - 1] + drive[t], for real or complex numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from memenvs.baselines.networks.kernels.fused import Arrays, Fused
from memenvs.baselines.networks.kernels.lanes import kernel
from memenvs.engine.state import Array


def _plain(decay: Tensor, drive: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor]:
    """`drive` is (time, batch, size), and `decay` is the same or (1, 1, size)."""
    states = []
    for factor, added in zip((decay * ~starts[..., None]).unbind(), drive.unbind(), strict=True):
        state = torch.addcmul(added, factor, state)
        states.append(state)
    return (torch.stack(states),)


def _fits(decay: Tensor, drive: Tensor, state: Tensor, starts: Tensor) -> bool:
    time, batch, size = drive.shape
    return (
        decay.dtype is drive.dtype is state.dtype in (torch.float32, torch.complex64)
        and decay.shape in (drive.shape, (1, 1, size))
        and (state.shape, starts.shape, starts.dtype) == ((batch, size), (time, batch), torch.bool)
    )


def _forward(decay: Array, drive: Array, initial: Array, starts: Array) -> tuple[Arrays, Arrays]:
    states = np.empty((len(drive) + 1, *initial.shape), drive.dtype)
    states[0] = initial
    _advance(decay, drive, starts, states)
    return (states[1:],), (states,)


def _backward(inputs: Arrays, kept: Arrays, d_states: Arrays, _: Sequence[bool]) -> Arrays:
    decay, drive, initial, starts = inputs
    found = np.zeros_like(decay), np.empty_like(drive), np.zeros_like(initial)
    _retreat(decay, starts, kept[0], d_states[0], *found)
    return *found, starts


@kernel
def _advance(decay: Array, drive: Array, starts: Array, states: Array) -> None:
    time, batch, size = drive.shape
    for t in range(time):
        for b in range(batch):
            own_t, own_b = np.uint64(min(t, len(decay) - 1)), np.uint64(min(b, decay.shape[1] - 1))
            if starts[t, b]:
                for j in range(size):
                    states[t + 1, b, j] = drive[t, b, j]
            else:
                for j in range(size):
                    states[t + 1, b, j] = decay[own_t, own_b, j] * states[t, b, j] + drive[t, b, j]


@kernel
def _retreat(
    decay: Array,
    starts: Array,
    states: Array,
    d_states: Array,
    d_decay: Array,
    d_drive: Array,
    carried: Array,
) -> None:
    time, batch, size = d_states.shape
    for t in range(time - 1, -1, -1):
        for b in range(batch):
            own_t, own_b = np.uint64(min(t, len(decay) - 1)), np.uint64(min(b, decay.shape[1] - 1))
            for j in range(size):
                d_drive[t, b, j] = d_states[t, b, j] + carried[b, j]
            if starts[t, b]:
                for j in range(size):
                    carried[b, j] = 0
            else:
                for j in range(size):
                    d_decay[own_t, own_b, j] += d_drive[t, b, j] * states[t, b, j].conjugate()
                for j in range(size):
                    carried[b, j] = d_drive[t, b, j] * decay[own_t, own_b, j].conjugate()


recur = Fused(_plain, _fits, _forward, _backward)
