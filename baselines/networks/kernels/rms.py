"""Mamba-2's gated RMS norm, over which PyTorch would make many passes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional

from memenvs.baselines.networks.kernels.fused import Arrays, Fused, floats
from memenvs.baselines.networks.kernels.lanes import (
    WIDTH,
    kernel,
    load,
    sigmoid,
    spread,
    store,
    total,
)
from memenvs.baselines.networks.kernels.matrices import empty, rows, zeros
from memenvs.engine.state import Array

EPSILON = 1e-5


def _plain_norm(x: Tensor, weight: Tensor, *gate: Tensor) -> tuple[Tensor]:
    """The RMS norm of x, or of x SiLU(gate)."""
    x = x * functional.silu(gate[0]) if gate else x
    return (functional.rms_norm(x, weight.shape, weight, EPSILON),)


def _norm_fits(x: Tensor, weight: Tensor, *gate: Tensor) -> bool:
    alike = all(part.shape == x.shape for part in gate)
    return floats(x, weight, *gate) and weight.shape == x.shape[-1:] and alike


def _norm(x: Array, weight: Array, *gate: Array) -> tuple[Arrays, Arrays]:
    out, scales = empty(*x.shape), empty(x.size // len(weight))
    _scale(rows(x), rows((x, *gate)[-1]), bool(gate), weight, rows(out), scales)
    return (out,), (scales,)


def _norm_backward(inputs: Arrays, kept: Arrays, d_out: Arrays, _: Sequence[bool]) -> Arrays:
    x, weight, *gate = inputs
    d_x, d_weight, d_gate = empty(*x.shape), zeros(len(weight)), [empty(*g.shape) for g in gate]
    arrays = map(rows, (x, (x, *gate)[-1], d_out[0], d_x, (d_x, *d_gate)[-1]))
    _scale_backward(*arrays, bool(gate), weight, kept[0], d_weight, empty(len(weight)))
    return d_x, d_weight, *d_gate


@kernel
def _scale(x: Array, gate: Array, gated: bool, weight: Array, out: Array, scales: Array) -> None:
    for row in range(len(x)):
        squares = spread(0)
        for j in range(0, len(weight), WIDTH):
            value = load(x, (row, j))
            if gated:
                value = value * load(gate, (row, j)) * sigmoid(load(gate, (row, j)))
            squares += value * value
            store(out, (row, j), value * load(weight, (j,)))
        mean = total(squares) / np.float32(len(weight))
        scales[row] = scale = np.float32(1) / np.sqrt(mean + np.float32(EPSILON))
        for j in range(0, len(weight), WIDTH):
            store(out, (row, j), scale * load(out, (row, j)))


@kernel
def _scale_backward(
    x: Array,
    gate: Array,
    d_out: Array,
    d_x: Array,
    d_gate: Array,
    gated: bool,
    weight: Array,
    scales: Array,
    d_weight: Array,
    openings: Array,
) -> None:
    for row in range(len(x)):
        scale, sums = scales[row], spread(0)
        for j in range(0, len(weight), WIDTH):
            value = scale * load(x, (row, j))
            if gated:
                opening = sigmoid(load(gate, (row, j)))
                store(openings, (j,), opening)
                value = value * load(gate, (row, j)) * opening
            product = load(d_out, (row, j)) * value
            store(d_weight, (j,), load(d_weight, (j,)) + product)
            sums += product * load(weight, (j,))
        along = total(sums) * scale / np.float32(len(weight))
        for j in range(0, len(weight), WIDTH):
            value, d_unit = load(x, (row, j)), load(d_out, (row, j)) * load(weight, (j,))
            if gated:
                opening = load(openings, (j,))
                silu = load(gate, (row, j)) * opening
                d_value = scale * (d_unit - along * value * silu)
                store(d_x, (row, j), d_value * silu)
                store(d_gate, (row, j), d_value * value * (opening + silu * (1 - opening)))
            else:
                store(d_x, (row, j), scale * (d_unit - along * value))


rms_norm = Fused(_plain_norm, _norm_fits, _norm, _norm_backward)
