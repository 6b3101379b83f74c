"""Multi-head attention, arranged so that a single step is cheap."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import checked_size
from memenvs.baselines.networks.kernels.dense import Linear
from memenvs.baselines.networks.kernels.fused import greatest, is_stock
from memenvs.support.checks import checked_flag

BLOCK = 64  # queries that are taken at once, which keeps the cost linear in time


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
        queries, time = self.split(self.query(inputs)), reach.shape[1]
        scaled = (self.scale * queries).transpose(1, 2)  # (batch, heads, time, head width)
        if single := time == 1 and self.has_stock_maps():
            lookers, keys = self.probes(queries).transpose(0, 1), context
        else:
            keys, values = (self.split(f(context)).transpose(1, 2) for f in (self.key, self.value))
        past = context.shape[1] - time
        furthest, reads = past if single else greatest(reach, context.shape[1]), []
        places = torch.arange(context.shape[1], device=reach.device)
        for first in range(0, time, BLOCK):
            own = slice(first, first + BLOCK)
            seen = slice(max(0, past + first - furthest), past + first + BLOCK)
            distance = places[past:][own, None] - places[seen]
            if single:
                scores = (lookers @ keys.mT).unsqueeze(2)
            else:
                scores = scaled[:, :, own] @ keys[:, :, seen].mT
            if relative is not None:
                biased = scaled[:, :, own] + self.scale * relative[0]
                by_distance = biased @ self.split(relative[1]).permute(1, 2, 0)
                picks = distance.clamp(0, len(relative[1]) - 1).expand(scores.shape)
                scores = scores + by_distance.gather(-1, picks)
            hidden = (distance < 0) | (distance > reach[:, None, own, None])
            scores = scores + (-slopes[:, None, None] * distance).masked_fill(hidden, -math.inf)
            if self.sink is None:
                weights = scores.softmax(-1)
            else:
                sunk = (scaled[:, :, own] * self.sink).sum(-1, keepdim=True)
                weights = torch.cat([scores, sunk], -1).softmax(-1)[..., :-1]
            if single:
                return self.from_means((weights[:, :, 0] @ context).transpose(0, 1))
            reads.append(weights @ values[:, :, seen])
        return self.merge(torch.cat(reads, 2).transpose(1, 2))

    def has_stock_maps(self) -> bool:
        """Whether the weights of `key` and `value` may be read without calling them."""
        return is_stock(self.key, Linear) and is_stock(self.value, Linear)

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
