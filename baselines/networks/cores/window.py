"""The bounded window of the attention cores, which carries across rollouts."""

from __future__ import annotations

import math
import mmap
from typing import NamedTuple

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import (
    Core,
    State,
    checked_size,
    episode_steps,
    projection,
)
from memenvs.baselines.networks.kernels.dense import normalise
from memenvs.baselines.networks.kernels.fused import can_compile, floats, greatest
from memenvs.baselines.networks.kernels.matrices import empty

LAZY_BYTES = 2**22  # filling a window this large would cost as much as a short episode does


class View(NamedTuple):
    """Where the steps of a call stand. They are the last entries of the context."""

    steps: Tensor  # (batch, time): each one's index in its episode
    reach: Tensor  # (batch, time): how many earlier entries it may look at


class WindowCore(Core):
    """Layers in which a step sees itself and the last `window` steps of its own episode.

    The state is the episode's length so far, then each layer's normalised inputs. Keys and values
    are recomputed from those, so their weights get gradients from the last rollout's steps too.
    A layer is called as `layer(x, inputs, context, view)`, with the batch first: `inputs` is x
    normalised, and `context` is the earlier inputs and then those. It gives the next x, or once
    it is stripped, what it adds.
    """

    layers: nn.ModuleList
    longest_call = 1024  # steps. Longer sequences are cut up.

    def __init__(self, input_size: int, hidden_size: int, width: int, window: int) -> None:
        super().__init__(input_size, hidden_size)
        self.width = checked_size("width", width)
        self.window = checked_size("window", window)
        self.embed = projection(input_size, width)
        self.unembed = projection(width, hidden_size)

    def initial_state(self, batch: int) -> State:
        memories = (self._blank(batch) for _ in self.layers)
        return self._zeros(batch, dtype=torch.long), *memories

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        if len(x) <= (most := self.longest_call):
            return self._block(x, state, starts)
        outputs = []
        for block, block_starts in zip(x.split(most), starts.split(most), strict=True):
            y, state = self._block(block, state, block_starts)
            outputs.append(y)
        return torch.cat(outputs), state

    def _block(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        x = self.embed(x.transpose(0, 1).contiguous())
        steps = episode_steps(starts, state[0]).T
        view, memories = View(steps, steps.clamp(max=self.window)), []
        for layer, memory in zip(self.layers, state[1:], strict=True):
            inputs = x if self.stripped and self.width == self.input_size else normalise(x)
            context, memory = self._extend(memory, inputs, view)
            x = layer(x, inputs, context, view)
            memories.append(memory)
        return self.unembed(x).transpose(0, 1), (steps[:, -1] + 1, *memories)

    def _extend(self, memory: Tensor, new: Tensor, view: View) -> tuple[Tensor, Tensor]:
        """The context for the new entries, and the memory after them."""
        time = new.shape[1]
        if time == 1:
            out = None
            if not torch.is_grad_enabled() and can_compile(memory, new) and floats(memory, new):
                # PyTorch's aligned blocks do not fit the holes that they leave, so the heap grows.
                out = torch.from_numpy(empty(len(new), self.window + 1, self.width))
            context = torch.cat([memory, new], 1, out=out)
            return context, context[:, 1:]
        past = greatest(view.reach[:, 0], self.window)  # no row looks further back
        context = torch.cat([memory[:, -past:], new], 1) if past else new
        if past + time >= self.window:
            return context, context[:, -self.window :]
        memory = self._blank(len(new))
        memory[:, -past - time :] = context
        return context, memory

    def _blank(self, batch: int) -> Tensor:
        """An empty window. Fresh pages read as zeros, and cost nothing until they are touched."""
        shape, like = (batch, self.window, self.width), next(self.parameters())
        size = math.prod(shape) * like.element_size()
        if size < LAZY_BYTES or not can_compile(like):
            return like.new_zeros(shape)
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        return torch.frombuffer(pages, dtype=like.dtype).view(shape)


def narrow_width(hidden_size: int, share: float, heads: int) -> int:
    """About this share of `hidden_size`, as a multiple of `heads`."""
    heads = checked_size("heads", heads, 64)
    return heads * math.ceil(checked_size("hidden_size", hidden_size) * share / heads)
