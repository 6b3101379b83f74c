"""A whole layer of S5. Its parts are so small that calling them one by one would cost the most."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from memenvs.baselines.networks.kernels.fused import Arrays, Fused, floats, suits_one_thread
from memenvs.baselines.networks.kernels.lanes import (
    WIDTH,
    exp,
    if_above,
    kernel,
    load,
    sigmoid,
    store,
)
from memenvs.baselines.networks.kernels.matrices import (
    bias_gradient,
    empty,
    input_gradient,
    linear,
    multiply,
    pack,
    product,
    rows,
    weight_gradient,
    zeros,
)
from memenvs.baselines.networks.kernels.recurrence import recur
from memenvs.baselines.networks.kernels.scan import as_complex, as_real, scan
from memenvs.baselines.networks.tensors import widened
from memenvs.engine.state import Array


def _plain(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    y, memory = ungated(*inputs[:-2])
    return functional.glu(functional.linear(y, *inputs[-2:])), memory


def ungated(x: Tensor, starts: Tensor, memory: Tensor, *weights: Tensor) -> tuple[Tensor, Tensor]:
    """The layer up to its gated map, and its last state. A complex number is a pair of reals."""
    damping, frequency, log_step, write, read, skip = weights
    poles = torch.complex(-widened(damping), widened(frequency))
    decay = torch.exp(poles * log_step.exp())
    write = as_real(as_complex(write) * ((decay - 1) / poles)).to(write.dtype)
    states = as_real(scan(decay, as_complex(x @ write), as_complex(memory), starts)).to(read.dtype)
    return functional.gelu(torch.addcmul(states @ (2 * read), skip, x)), states[-1]


def _fits(x: Tensor, starts: Tensor, memory: Tensor, *weights: Tensor) -> bool:
    (time, batch, width), modes = x.shape, len(weights[0])
    shapes = [(width, 2 * modes), (2 * modes, width), (width,), (2 * width, width), (2 * width,)]
    return (
        floats(x, memory, *weights)
        and (starts.shape, starts.dtype) == ((time, batch), torch.bool)
        and memory.shape == (batch, 2 * modes)
        and [part.shape for part in weights] == [(modes,)] * 3 + shapes
        and suits_one_thread(weights[6])
    )


def _discretise(damping: Array, frequency: Array, log_step: Array) -> tuple[Array, Array, Array]:
    """The poles, the decay in one step, and the factor on each mode's input."""
    poles = 1j * frequency - damping
    decay = np.exp(poles * np.exp(log_step))
    return poles, decay[None, None], (decay - 1) / poles


def _forward(x: Array, starts: Array, memory: Array, *weights: Array) -> tuple[Arrays, Arrays]:
    write, read, skip, weight, bias = weights[3:]
    _, decay, gain = _discretise(*weights[:3])
    write = (write.view(np.complex64) * gain).view(np.float32)
    drive = product(rows(x), pack(write), zeros(len(read))).view(np.complex64)
    _, (history,) = recur.forward(
        decay, drive.reshape(*starts.shape, -1), memory.view(np.complex64), starts
    )
    states = history[1:].view(np.float32)
    y = product(rows(states), pack(2 * read), zeros(len(skip)))
    slope = empty(*y.shape)
    _bend(y, rows(x), skip, slope)
    halves = linear(y, weight, bias)
    _gate(halves.reshape(len(y), 2, -1), rows(out := empty(*x.shape)))
    return (out, states[-1].copy()), (write, history, y, slope, halves)


def _backward(inputs: Arrays, kept: Arrays, gradients: Arrays, wanted: Sequence[bool]) -> Arrays:
    x, starts, _, damping, frequency, log_step, unscaled, read, skip, weight, _ = inputs
    (write, history, y, slope, halves), (d_out, d_last) = kept, gradients
    poles, decay, gain = _discretise(damping, frequency, log_step)

    d_halves, paired = empty(*halves.shape), (len(y), 2, -1)
    _gate_backward(halves.reshape(paired), rows(d_out), d_halves.reshape(paired))
    d_y, d_x, d_skip = input_gradient(d_halves, weight), empty(*y.shape), zeros(len(skip))
    _bend_backward(rows(x), slope, d_y, d_x, skip, d_skip)
    d_states = linear(d_y, 2 * read, zeros(len(read))).reshape(*starts.shape, -1)
    d_states[-1] += d_last
    d_decay, d_drive, d_memory, _ = recur.backward(
        (decay, history[1:], history[0], starts), [history], [d_states.view(np.complex64)], wanted
    )
    assert d_decay is not None and d_drive is not None and d_memory is not None
    d_drive = rows(d_drive.view(np.float32))
    multiply(d_drive, pack(write, True), d_x, d_x, False)

    d_write = weight_gradient(rows(x), d_drive).view(np.complex64)
    d_gain = (d_write * unscaled.view(np.complex64).conj()).sum(0) / poles.conj()
    d_exponent = ((d_decay + d_gain) * decay.conj() * np.exp(log_step))[0, 0]
    d_poles = d_exponent - d_gain * gain.conj()
    return (
        d_x.reshape(x.shape),
        starts,
        d_memory.view(np.float32),
        -d_poles.real,
        d_poles.imag.copy(),
        (d_exponent * poles.conj()).real.copy(),
        (d_write * gain.conj()).view(np.float32),
        2 * weight_gradient(rows(history[1:].view(np.float32)), d_y),
        d_skip,
        weight_gradient(d_halves, y),
        bias_gradient(d_halves),
    )


@kernel
def _bend(y: Array, x: Array, skip: Array, slope: Array) -> None:
    """y = GELU(y + skip x), by formula 26.2.17 of Abramowitz and Stegun for the normal tail."""
    for row in range(len(y)):
        for j in range(0, len(skip), WIDTH):
            z = load(y, (row, j)) + load(skip, (j,)) * load(x, (row, j))
            # Far out the density is set to zero, since denormal numbers are slow.
            density = if_above(z * z, 80, 0, exp(-0.5 * z * z - math.log(2 * math.pi) / 2))
            t = 1 / (1 + 0.2316419 * if_above(z, 0, z, 0 - z))
            series = 1.781477937 + t * (-1.821255978 + t * 1.330274429)
            tail = density * t * (0.319381530 + t * (-0.356563782 + t * series))
            below = if_above(z, 0, 1 - tail, tail)
            store(y, (row, j), z * below)
            store(slope, (row, j), below + z * density)


@kernel
def _bend_backward(
    x: Array, slope: Array, d_y: Array, d_x: Array, skip: Array, d_skip: Array
) -> None:
    """Take `d_y` back through the GELU, and start `d_x` with the skip's share."""
    for row in range(len(x)):
        for j in range(0, len(skip), WIDTH):
            d_z = load(d_y, (row, j)) * load(slope, (row, j))
            store(d_y, (row, j), d_z)
            store(d_x, (row, j), d_z * load(skip, (j,)))
            store(d_skip, (j,), load(d_skip, (j,)) + d_z * load(x, (row, j)))


@kernel
def _gate(x: Array, out: Array) -> None:
    for row in range(len(x)):
        for j in range(0, x.shape[2], WIDTH):
            store(out, (row, j), load(x, (row, 0, j)) * sigmoid(load(x, (row, 1, j))))


@kernel
def _gate_backward(x: Array, d_out: Array, d_x: Array) -> None:
    for row in range(len(x)):
        for j in range(0, x.shape[2], WIDTH):
            opening = sigmoid(load(x, (row, 1, j)))
            d_value = load(d_out, (row, j)) * opening
            store(d_x, (row, 0, j), d_value)
            store(d_x, (row, 1, j), d_value * load(x, (row, 0, j)) * (1 - opening))


diagonal_layer = Fused(_plain, _fits, _forward, _backward)
