"""The linear maps and layer norms of the cores. At their sizes, our kernels beat PyTorch's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from memenvs.baselines.networks.kernels import matrices
from memenvs.baselines.networks.kernels.fused import Arrays, Fused, floats
from memenvs.baselines.networks.kernels.lanes import WIDTH, kernel, load, spread, store, total
from memenvs.baselines.networks.kernels.matrices import empty, rows, zeros
from memenvs.engine.state import Array

FEWEST_NUMBERS = 2**15  # in an input. Below this, reaching a kernel costs more than it saves.
EPSILON = 1e-5


class Linear(nn.Linear):
    """`nn.Linear`, by way of `linear`."""

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        return linear(x, weight) if bias is None else linear(x, weight, bias)


def linear(x: Tensor, weight: Tensor, *bias: Tensor) -> Tensor:
    """x @ weight.T, plus the bias if there is one."""
    if x.numel() < FEWEST_NUMBERS:
        return functional.linear(x, weight, *bias)
    return _linear(x, weight, *bias)[0]


def normalise(x: Tensor) -> Tensor:
    """Layer norm with no parameters: the linear map that follows it can learn them."""
    return (_plain_norm if x.numel() < FEWEST_NUMBERS else _norm)(x)[0]


def _plain_linear(x: Tensor, weight: Tensor, *bias: Tensor) -> tuple[Tensor]:
    return (functional.linear(x, weight, *bias),)


def _linear_fits(x: Tensor, weight: Tensor, *bias: Tensor) -> bool:
    return (
        floats(x, weight, *bias)
        and weight.shape[1:] == x.shape[-1:]
        and all(part.shape == weight.shape[:1] for part in bias)
        and torch.get_num_threads() == 1
    )


def _map(x: Array, weight: Array, *bias: Array) -> tuple[Arrays, Arrays]:
    out = matrices.linear(rows(x), weight, bias[0] if bias else zeros(len(weight)))
    return (out.reshape(*x.shape[:-1], -1),), ()


def _map_backward(inputs: Arrays, _: Arrays, gradients: Arrays, wanted: Sequence[bool]) -> Arrays:
    (x, weight, *bias), d_out = inputs, rows(gradients[0])
    d_x = matrices.input_gradient(d_out, weight).reshape(x.shape) if wanted[0] else x
    d_bias = [matrices.bias_gradient(d_out)] if bias else []
    return d_x, matrices.weight_gradient(d_out, rows(x)), *d_bias


_linear = Fused(_plain_linear, _linear_fits, _map, _map_backward)


def _plain_norm(x: Tensor) -> tuple[Tensor]:
    return (functional.layer_norm(x, x.shape[-1:], eps=EPSILON),)


def standardise(x: Array) -> tuple[Arrays, Arrays]:
    out, scales = empty(*x.shape), empty(x.size // x.shape[-1])
    _centre(rows(x), np.ones(x.shape[-1], np.float32), rows(out), scales)
    return (out,), (out, scales)


def _standardise_backward(_: Arrays, kept: Arrays, d_out: Arrays, wanted: Sequence[bool]) -> Arrays:
    d_x = empty(*kept[0].shape)
    _centre_backward(rows(kept[0]), kept[1], rows(d_out[0]), rows(d_x))
    return (d_x,)


@kernel
def _centre(x: Array, ones: Array, out: Array, scales: Array) -> None:
    width, share = x.shape[1], np.float32(1 / x.shape[1])
    for row in range(len(x)):
        sums = squares = spread(0)
        for j in range(0, width, WIDTH):
            sums += load(x, (row, j))
        mean = total(sums) * share
        for j in range(0, width, WIDTH):
            centred = load(x, (row, j)) - mean * load(ones, (j,))  # 0 beyond the row's end
            squares += centred * centred
        scales[row] = scale = np.float32(1) / np.sqrt(total(squares) * share + np.float32(EPSILON))
        for j in range(0, width, WIDTH):
            store(out, (row, j), (load(x, (row, j)) - mean) * scale)


@kernel
def _centre_backward(out: Array, scales: Array, d_out: Array, d_x: Array) -> None:
    width, share = out.shape[1], np.float32(1 / out.shape[1])
    for row in range(len(out)):
        sums = products = spread(0)
        for j in range(0, width, WIDTH):
            sums += load(d_out, (row, j))
            products += load(d_out, (row, j)) * load(out, (row, j))
        mean, slope = total(sums) * share, total(products) * share
        for j in range(0, width, WIDTH):
            rest = load(d_out, (row, j)) - mean - slope * load(out, (row, j))
            store(d_x, (row, j), rest * scales[row])


_norm = Fused(_plain_norm, floats, standardise, _standardise_backward)
