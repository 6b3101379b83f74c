"""Acting one step at a time, with the checks and the packing of weights done once beforehand.

A step is so little arithmetic that going through the modules would double its cost.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from memenvs.baselines.networks.block import Block, Stack
from memenvs.baselines.networks.cores.base import State
from memenvs.baselines.networks.cores.gru import GRU, gru
from memenvs.baselines.networks.cores.lstm import LSTM, lstm
from memenvs.baselines.networks.kernels import dense, layers
from memenvs.baselines.networks.kernels import gru as gru_kernels
from memenvs.baselines.networks.kernels import lstm as lstm_kernels
from memenvs.baselines.networks.kernels.fused import (
    Forward,
    Fused,
    as_arrays,
    can_compile,
    floats,
    is_stock,
    stock_weights,
)
from memenvs.baselines.networks.kernels.matrices import empty, pack, product
from memenvs.engine.state import Array

# From packed observations, the state and the starts, to the outputs and the next state.
Actor: TypeAlias = Callable[[Array, State, Array], tuple[Array, State]]

# For one step, these kernels' outputs are the next state, and the first is also the core's output.
_CORES: dict[type[Any], tuple[Fused, Callable[..., Forward]]] = {
    LSTM: (lstm, lstm_kernels.bind),
    GRU: (gru, gru_kernels.bind),
}


def compiled_actor(
    encoder_weights: Sequence[Tensor],
    head_weights: Sequence[Tensor],
    leak: float,
    core: Any,
    state: State,
    batch: int,
    plain: Actor,
) -> Actor:
    """An actor for batches and states like these. What no kernel accepts goes to `plain`."""
    if not (encoder_weights and head_weights):
        return plain
    width, size = encoder_weights[0].shape
    rows, features = torch.empty(1, batch, size), torch.empty(1, batch, width)
    kept = len(state) - len(encoder_weights[4:])  # the rest is the previous action
    if not (
        layers.encode.accepts(rows, *encoder_weights, *(part[None] for part in state[kept:]))
        and layers.head.accepts(features, features, *head_weights)
    ):
        return plain
    encode = layers.bind_encode(*as_arrays(encoder_weights))
    recall = _core_actor(core, features, state[:kept])
    head = layers.bind_head(leak, *as_arrays(head_weights))
    expected = [(batch, size), np.float32, (batch,), bool, *(part.shape for part in state)]

    def act(rows: Array, state: State, starts: Array) -> tuple[Array, State]:
        given = [rows.shape, rows.dtype, starts.shape, starts.dtype, *(p.shape for p in state)]
        if given != expected:
            return plain(rows, state, starts)
        previous = [part.numpy() * ~starts[:, None] for part in state[kept:]]
        (features,), _ = encode(np.ascontiguousarray(rows)[None], *previous)
        recalled, after = recall(features, state[:kept], np.ascontiguousarray(starts)[None])
        if recalled.shape != features.shape or recalled.dtype != features.dtype:
            return plain(rows, state, starts)
        return head(recalled, features)[0][0][0], (*after, *state[kept:])

    return act


def _core_actor(core: Any, features: Tensor, state: State) -> Actor:
    if not is_stock(core, Stack):
        return _compiled_core(core, features, state) or _called_core(core)
    blocks = zip(core.blocks, core.divided(state), strict=False)
    actors = [_block_actor(block, features, own) for block, own in blocks]

    def recall(x: Array, state: State, starts: Array) -> tuple[Array, State]:
        after: State = ()
        for act, own in zip(actors, core.divided(state), strict=False):
            x, own = act(x, own, starts)
            after += own
        return x, after

    return recall


def _block_actor(block: Any, features: Tensor, state: State) -> Actor:
    stock = is_stock(block, Block) and is_stock(block.feed_forward, nn.Sequential)
    if not stock or block.taps or len(block.feed_forward) != 3:
        return _called_core(block)
    widen, bend, narrow = block.feed_forward
    weights = stock_weights((widen, dense.Linear), (narrow, dense.Linear))
    if not (weights and is_stock(bend, nn.ReLU) and can_compile(*weights) and floats(*weights)):
        return _called_core(block)
    mix, arrays = _core_actor(block.mixer, features, state), as_arrays(weights)
    up, down = pack(arrays[0], True), pack(arrays[2], True)

    def recall(x: Array, state: State, starts: Array) -> tuple[Array, State]:
        mixed, state = mix(dense.standardise(x)[0][0], state, starts)
        x = np.add(x, mixed, out=empty(*x.shape))
        inner = product(dense.standardise(x)[0][0][0], up, arrays[1])
        x += product(np.maximum(inner, 0, out=inner), down, arrays[3])
        return x, state

    return recall


def _compiled_core(core: Any, features: Tensor, state: State) -> Actor | None:
    kind = type(core)
    if kind not in _CORES or not is_stock(core, kind) or not (weights := core.kernel_weights()):
        return None
    fused, bind = _CORES[kind]
    starts = torch.empty(features.shape[:2], dtype=torch.bool)
    if not fused.accepts(features, starts, *state, *weights):
        return None
    run = bind(*as_arrays(weights))

    def recall(features: Array, state: State, starts: Array) -> tuple[Array, State]:
        (y, *rest), _ = run(features, starts, *as_arrays(state))
        return y, tuple(map(torch.from_numpy, (y[0], *rest)))

    return recall


def _called_core(core: Any) -> Actor:
    def recall(features: Array, state: State, starts: Array) -> tuple[Array, State]:
        y, state = core(torch.from_numpy(features), state, torch.from_numpy(starts))
        return as_arrays([y])[0], state

    return recall
