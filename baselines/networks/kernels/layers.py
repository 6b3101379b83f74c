"""The layers on either side of the core: the encoder of numbers, and the head."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from memenvs.baselines.networks.kernels.fused import (
    Arrays,
    Forward,
    Fused,
    floats,
    suits_one_thread,
)
from memenvs.baselines.networks.kernels.lanes import (
    WIDTH,
    if_above,
    kernel,
    load,
    spread,
    store,
    total,
)
from memenvs.baselines.networks.kernels.matrices import (
    Product,
    bias_gradient,
    empty,
    input_gradient,
    multiply,
    pack,
    product,
    rows,
    weight_gradient,
    zeros,
)
from memenvs.engine.state import Array

EPSILON = 1e-5  # of the layer norm
TINY = float(np.finfo(np.float32).tiny)


def _plain_encode(*inputs: Tensor) -> tuple[Tensor]:
    """`told` is nothing, or a table and the rows of it to add for each step."""
    x, weight, bias, scale, shift, *told = inputs
    summed = functional.linear(x.to(weight.dtype), weight, bias)
    if told:
        summed = summed + functional.embedding(told[1], told[0]).sum(-2)
    return (torch.relu_(functional.layer_norm(summed, scale.shape, scale, shift, EPSILON)),)


def _encode_fits(*inputs: Tensor) -> bool:
    x, weight, bias, scale, shift, *told = inputs
    return (
        floats(*inputs[:6])
        and bias.shape == scale.shape == shift.shape == weight.shape[:1]
        and weight.shape[1:] == x.shape[-1:]
        and (not told or (told[0].shape[1:], told[1].shape[:-1]) == (bias.shape, x.shape[:-1]))
        and suits_one_thread(weight)
    )


def bind_encode(weight: Array, bias: Array, scale: Array, shift: Array, *table: Array) -> Forward:
    """The forward pass of `encode` with these weights, packed once."""
    from_numbers, ones = Product(weight.T, bias), np.ones_like(scale)

    def run(x: Array, *previous: Array) -> tuple[Arrays, Arrays]:
        normal = from_numbers(rows(x))
        if table:
            _exchange(normal, table[0], rows(previous[0]), False)
        features, factors = empty(*x.shape[:-1], len(bias)), empty(len(normal))
        _normalise(normal, ones, scale, shift, factors, rows(features))
        return (features,), (normal, factors)

    return run


def _encode(x: Array, *others: Array) -> tuple[Arrays, Arrays]:
    return bind_encode(*others[:5])(x, *others[5:])


def _encode_backward(
    inputs: Arrays, kept: Arrays, gradients: Arrays, wanted: Sequence[bool]
) -> list[Array | None]:
    x, weight, _, scale, shift, *told = inputs
    d_summed, d_scale, d_shift = empty(*kept[0].shape), zeros(len(scale)), zeros(len(scale))
    _normalise_backward(*kept, scale, shift, rows(gradients[0]), d_summed, d_scale, d_shift)
    d_x = input_gradient(d_summed, weight).reshape(x.shape) if wanted[0] else None
    found = [d_x, weight_gradient(d_summed, rows(x)), bias_gradient(d_summed), d_scale, d_shift]
    if told:
        _exchange(d_summed, d_table := zeros(*told[0].shape), rows(told[1]), True)
        found += [d_table, None]
    return found


@kernel
def _exchange(x: Array, table: Array, chosen: Array, backwards: bool) -> None:
    """Add each step's chosen rows of the table to x, or backwards, x to those rows."""
    for row in range(len(x)):
        for place in chosen[row]:
            if not 0 <= place < len(table):
                raise IndexError("the previous action is out of range")
            for j in range(0, x.shape[1], WIDTH):
                both = load(x, (row, j)) + load(table, (place, j))
                if backwards:
                    store(table, (place, j), both)
                else:
                    store(x, (row, j), both)


@kernel
def _normalise(
    x: Array, ones: Array, scale: Array, shift: Array, factors: Array, out: Array
) -> None:
    """Layer norm and ReLU. `x` is left normalised, and `factors` holds 1 / deviation."""
    count, width = x.shape
    share = np.float32(1 / width)
    for row in range(count):
        sums = spread(0)
        for j in range(0, width, WIDTH):
            sums += load(x, (row, j))
        mean, squares = total(sums) * share, spread(0)
        for j in range(0, width, WIDTH):
            centred = load(x, (row, j)) - mean * load(ones, (j,))  # 0 beyond the row's end
            store(x, (row, j), centred)
            squares += centred * centred
        factors[row] = np.float32(1) / np.sqrt(total(squares) * share + np.float32(EPSILON))
    for row in range(count):
        for j in range(0, width, WIDTH):
            normal = load(x, (row, j)) * factors[row]
            store(x, (row, j), normal)
            value = normal * load(scale, (j,)) + load(shift, (j,))
            store(out, (row, j), if_above(0, value, 0, value))


@kernel
def _normalise_backward(
    normals: Array,
    factors: Array,
    scale: Array,
    shift: Array,
    d_out: Array,
    d_x: Array,
    d_scale: Array,
    d_shift: Array,
) -> None:
    count, width = normals.shape
    share = np.float32(1 / width)
    for row in range(count):
        sums, products = spread(0), spread(0)
        for j in range(0, width, WIDTH):
            normal, gain = load(normals, (row, j)), load(scale, (j,))
            d_value = if_above(normal * gain + load(shift, (j,)), 0, load(d_out, (row, j)), 0)
            store(d_scale, (j,), load(d_scale, (j,)) + d_value * normal)
            store(d_shift, (j,), load(d_shift, (j,)) + d_value)
            d_normal = d_value * gain
            store(d_x, (row, j), d_normal)
            sums += d_normal
            products += d_normal * normal
        mean, slope = total(sums) * share, total(products) * share
        for j in range(0, width, WIDTH):
            rest = load(d_x, (row, j)) - mean - slope * load(normals, (row, j))
            store(d_x, (row, j), rest * factors[row])


encode = Fused(_plain_encode, _encode_fits, _encode, _encode_backward)


def _plain_head(leak: float, *inputs: Tensor) -> tuple[Tensor]:
    recalled, features, weight, bias, output_weight, output_bias = inputs
    hidden = functional.linear(torch.cat([recalled, features], -1), weight, bias)
    return (functional.linear(functional.leaky_relu_(hidden, leak), output_weight, output_bias),)


def _head_fits(*inputs: Tensor) -> bool:
    recalled, features, weight, bias, output_weight, output_bias = inputs
    return (
        floats(*inputs)
        and recalled.shape == features.shape
        and weight.shape == (*bias.shape, 2 * features.shape[-1])
        and output_weight.shape == (*output_bias.shape, *bias.shape)
        and suits_one_thread(weight)
    )


def bind_head(
    leak: float, weight: Array, bias: Array, output_weight: Array, output_bias: Array
) -> Forward:
    """The forward pass of `head` with these weights, packed once."""
    width = weight.shape[1] // 2
    from_core, from_encoder = pack(weight[:, :width], True), pack(weight[:, width:], True)
    from_hidden = pack(output_weight, True)

    def run(recalled: Array, features: Array) -> tuple[Arrays, Arrays]:
        hidden = product(rows(recalled), from_core, bias)
        multiply(rows(features), from_encoder, hidden, hidden, False)
        _rectify(hidden, hidden, np.float32(leak))
        outputs = product(hidden, from_hidden, output_bias)
        return (outputs.reshape(*features.shape[:-1], -1),), (hidden,)

    return run


def _head(leak: float, recalled: Array, features: Array, *weights: Array) -> tuple[Arrays, Arrays]:
    return bind_head(leak, *weights)(recalled, features)


def _head_backward(
    leak: float, inputs: Arrays, kept: Arrays, gradients: Arrays, wanted: Sequence[bool]
) -> list[Array | None]:
    recalled, features, weight, _, output_weight, _ = inputs
    (hidden,), d_out, width = kept, rows(gradients[0]), features.shape[-1]
    d_hidden = input_gradient(d_out, output_weight)
    _rectify(d_hidden, hidden, np.float32(leak))
    return [
        input_gradient(d_hidden, weight[:, :width]).reshape(recalled.shape),
        input_gradient(d_hidden, weight[:, width:]).reshape(features.shape),
        np.hstack([weight_gradient(d_hidden, rows(part)) for part in (recalled, features)]),
        bias_gradient(d_hidden),
        weight_gradient(d_out, hidden),
        bias_gradient(d_out),
    ]


@kernel
def _rectify(x: Array, signs: Array, leak: np.float32) -> None:
    """Scale `x` wherever `signs` is at most 0: a leaky ReLU or its gradient. NaN is passed on."""
    for row in range(len(x)):
        for j in range(0, x.shape[1], WIDTH):
            value = load(x, (row, j))
            store(x, (row, j), if_above(TINY, load(signs, (row, j)), leak * value, value))


@functools.cache
def head_with(leak: float) -> Fused:
    forward, backward = functools.partial(_head, leak), functools.partial(_head_backward, leak)
    return Fused(functools.partial(_plain_head, leak), _head_fits, forward, backward)


head = head_with(0.0)
