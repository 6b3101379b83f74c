"""Multi-head attention, arranged so that a single step is cheap."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import checked_size
from memenvs.baselines.networks.cores.operations.attend import attend
from memenvs.baselines.networks.cores.operations.dense import Linear
from memenvs.baselines.networks.cores.operations.glance import glance
from memenvs.baselines.networks.cores.operations.tiles import HIDDEN
from memenvs.support.checks import checked_flag


class Attention(nn.Module):
    """With `sink`, each head has a learned, always visible key whose value is zero.

    For a single query, the key and value projections are applied to the query and to the weighted
    mean, not to every entry of the context. The result is the same.
    """

    def __init__(self, width: int, heads: int, sink: bool = False) -> None:
        super().__init__()
        self.heads = checked_size("heads", heads, 64)
        if width % heads:
            raise ValueError(f"heads ({heads}) must divide the core's width ({width})")
        self.scale = 1 / math.sqrt(width // heads)
        self.query = Linear(width, width)
        self.key = Linear(width, width, bias=False)
        self.value = Linear(width, width, bias=False)
        self.output = Linear(width, width)
        self.sink = (
            nn.Parameter(torch.zeros(heads, 1, width // heads))
            if checked_flag("sink", sink)
            else None
        )

    def forward(
        self,
        inputs: Tensor,
        context: Tensor,
        reach: Tensor,
        slopes: Tensor,
        relative: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        """Each of `inputs`, which end `context`, reads itself and its `reach` of earlier entries.

        A score loses `slopes` (heads,) for each step of distance. `relative` is a bias for the
        queries, and a second key for each distance, which the biased queries score.
        """
        batch, time = reach.shape
        queries = self.split(self.query(inputs))
        if self.sink is None:
            sunk = queries.new_full((batch, self.heads, time), HIDDEN)
        else:
            sunk = (queries.transpose(1, 2) * self.sink).sum(-1) * self.scale
        extra = () if relative is None else (queries + relative[0], self.split(relative[1]))
        if time > 1:
            weights = self.key.weight, self.value.weight
            return self.merge(*attend(queries, context, *weights, reach, slopes, sunk, *extra))
        bias = slopes[:, None, None] * torch.arange(0, -context.shape[1], -1, device=reach.device)
        if extra:
            bias = bias + self.scale * extra[0][:, 0].transpose(0, 1) @ extra[1].permute(1, 2, 0)
        return self.from_means(*glance(self.probes(queries), context, reach, bias, sunk))

    def probes(self, queries: Tensor) -> Tensor:
        """What one step's queries look for in the context itself, (heads, batch, width)."""
        weight = self.key.weight.view(self.heads, -1, self.key.in_features)
        return torch.bmm(queries[:, 0].transpose(0, 1), self.scale * weight)

    def from_means(self, means: Tensor) -> Tensor:
        """One step's output, for each head's mean of the context, (heads, batch, width)."""
        weight = self.value.weight.view(self.heads, -1, self.value.in_features)
        return self.merge(torch.bmm(means, weight.mT).transpose(0, 1).unsqueeze(1))

    def split(self, x: Tensor) -> Tensor:
        """From (..., width) to (..., heads, head width)."""
        return x.view(*x.shape[:-1], self.heads, -1)

    def merge(self, reads: Tensor) -> Tensor:
        """The output for reads of shape (..., heads, head width)."""
        output: Tensor = self.output(reads.flatten(-2))
        return output


def recency_slopes(heads: int) -> Tensor:
    """ALiBi slopes, from a head that sees its window almost evenly to one that sees a few steps."""
    return torch.logspace(-7, -1, heads, base=2)


def sinusoids(length: int, width: int) -> Tensor:
    """The sine and cosine codes of 0, 1, ..., length - 1."""
    angles = torch.arange(length)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.cat([angles.sin(), angles.cos()], 1)[:, :width].contiguous()
