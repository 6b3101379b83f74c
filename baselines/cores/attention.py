"""Attention over a bounded window that carries across rollouts, for the attention cores."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from memenvs.baselines.cores.base import (
    MAX_LAYERS,
    Core,
    State,
    checked_flag,
    checked_size,
    projection,
)

BLOCK = 64  # steps attended at once, so that time and memory grow linearly with the rollout


class Attention(nn.Module):
    """Multi-head attention. With `sink`, each head has a learned key whose value is zero."""

    def __init__(self, width: int, heads: int, sink: bool) -> None:
        super().__init__()
        self.heads = checked_size("heads", heads, 64)
        if width % heads:
            raise ValueError(f"heads ({heads}) must divide hidden_size ({width})")
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width)
        self.sink = (
            nn.Parameter(torch.zeros(heads, 1, width // heads))
            if checked_flag("sink", sink)
            else None
        )

    def split(self, x: Tensor) -> Tensor:
        """(batch, time, width) as (batch, heads, time, head width)."""
        return x.unflatten(-1, (self.heads, -1)).transpose(-2, -3)

    def forward(self, query: Tensor, context: Tensor, bias: Tensor) -> Tensor:
        """Read `context` (batch, keys, width) with split queries; `bias` adds to the scores."""
        if query.shape[2] == 1:
            return self._read_once(query[:, :, 0], context, bias[:, :, 0])
        key, value = self.split(self.key(context)), self.split(self.value(context))
        if self.sink is not None:
            key = torch.cat([key, self.sink.expand(len(key), -1, -1, -1)], 2)
            value, bias = functional.pad(value, (0, 0, 0, 1)), functional.pad(bias, (0, 1))
        read = functional.scaled_dot_product_attention(query, key, value, bias)
        output: Tensor = self.output(read.transpose(1, 2).flatten(2))
        return output

    def _read_once(self, query: Tensor, context: Tensor, bias: Tensor) -> Tensor:
        """The same for a single step: project the query and the mean, not the whole window."""
        query = query.transpose(0, 1) / math.sqrt(query.shape[-1])
        probe = query @ self.key.weight.unflatten(0, (self.heads, -1))
        scores = probe.transpose(0, 1) @ context.transpose(1, 2) + bias
        if self.sink is None:
            weights = scores.softmax(-1)
        else:
            sunk = (query * self.sink).sum(-1).T[..., None]
            weights = torch.cat([scores, sunk], -1).softmax(-1)[..., :-1]
        mean = (weights @ context).transpose(0, 1)
        read = mean @ self.value.weight.unflatten(0, (self.heads, -1)).transpose(1, 2)
        output: Tensor = self.output(read.transpose(0, 1).flatten(1)[:, None])
        return output


class View(NamedTuple):
    """What each step of a block may look at."""

    distance: Tensor  # (time, keys): how many steps back each key lies, clamped to the window
    mask: Tensor  # (batch, 1, time, keys): 0 where visible, else -inf


class WindowCore(Core):
    """Layers in which a step sees itself and the last `window` steps of its own episode.

    The state is the number of those steps, then each layer's normalised inputs. Keys and values
    are recomputed from them, so they get gradients even where the inputs are from the last
    rollout. A layer is called as `layer(x, context, view)`, batch first.
    """

    layers: nn.ModuleList

    def __init__(self, input_size: int, hidden_size: int, window: int, layers: int) -> None:
        super().__init__(input_size, hidden_size)
        self.window = checked_size("window", window)
        self.depth = checked_size("layers", layers, MAX_LAYERS)
        self.embed = projection(input_size, hidden_size)

    def initial_state(self, batch: int) -> State:
        memories = (self._zeros(batch, self.window, self.hidden_size) for _ in self.layers)
        return self._zeros(batch, dtype=torch.long), *memories

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        outputs = []
        for block, block_starts in zip(x.split(BLOCK), starts.split(BLOCK), strict=True):
            y, state = self._block(self.embed(block.transpose(0, 1)), state, block_starts)
            outputs.append(y.transpose(0, 1))
        return torch.cat(outputs), state

    def _block(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        time = len(starts)
        reach = episode_steps(starts, state[0]).clamp(max=self.window).T
        past = int(reach[:, 0].max())  # no row looks further back, so the rest is skipped
        keys = torch.arange(-past, time, device=x.device)
        distance = keys[past:, None] - keys
        hidden = (distance < 0) | (distance > reach[:, None, :, None])
        mask = x.new_zeros(hidden.shape).masked_fill_(hidden, -math.inf)
        view = View(distance.clamp(0, self.window), mask)

        memories = []
        x = x.contiguous()
        for layer, memory in zip(self.layers, state[1:], strict=True):
            context = torch.cat([memory, normalise(x)], 1)
            x = layer(x, context[:, self.window - past :], view)
            memories.append(context[:, time:])
        return x, ((reach[:, -1] + 1).clamp(max=self.window), *memories)


def episode_steps(starts: Tensor, before: Tensor) -> Tensor:
    """Each step's index in its episode, (time, batch), after `before` (batch,) earlier steps."""
    steps = torch.arange(len(starts), device=starts.device)[:, None]
    return steps - torch.where(starts, steps, -before).cummax(0).values


def normalise(x: Tensor) -> Tensor:
    """Layer norm with no parameters, so that what is carried does not depend on them."""
    return functional.layer_norm(x, x.shape[-1:])


def feed_forward(width: int, inner: int) -> nn.Module:
    """The position-wise network of a layer."""
    return nn.Sequential(nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width))
