"""Hierarchical Chunk Attention Memory: choose chunks of the past by their means, then read them.

From Lampinen et al., "Towards mental time travel: a hierarchical memory for reinforcement learning
agents" (2021).

Unlike the authors' code, chunks keep their gradients within a rollout. Theirs are detached, and
their agent relies on a reconstruction loss to learn what to store.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.attention import Attention, recency_slopes, sinusoids
from memenvs.baselines.networks.cores.base import checked_size, fed, feed_forward, repeated
from memenvs.baselines.networks.cores.window import View, WindowCore, narrow_width
from memenvs.baselines.networks.kernels.dense import Linear, normalise
from memenvs.baselines.networks.kernels.fused import greatest


class HCAM(WindowCore):
    """Local attention over `chunk_size` steps, then the `top_k` most relevant finished chunks.

    Chunks are counted from the episode's start, and are forgotten as they leave the window.
    `width` is 3/4 of `hidden_size` unless given. `sink` applies to the local attention.
    """

    longest_call = 128  # within one, its cost is quadratic

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        *,
        window: int = 64,
        chunk_size: int = 8,
        top_k: int = 4,
        layers: int = 1,
        heads: int = 2,
        sink: bool = False,
        width: int | None = None,
    ) -> None:
        width = narrow_width(hidden_size, 3 / 4, heads) if width is None else width
        super().__init__(input_size, hidden_size, width, window)
        if checked_size("chunk_size", chunk_size) > window:
            raise ValueError(f"chunk_size ({chunk_size}) must not exceed window ({window})")
        checked_size("top_k", top_k)
        self.layers = repeated(lambda: _Layer(width, chunk_size, top_k, heads, sink), layers)


class _Layer(nn.Module):
    slopes: Tensor
    codes: Tensor

    def __init__(self, width: int, chunk_size: int, top_k: int, heads: int, sink: bool) -> None:
        super().__init__()
        self.chunk_size, self.top_k = chunk_size, top_k
        self.local = Attention(width, heads, sink)
        self.relevance_query = Linear(width, width, bias=False)
        self.relevance_key = Linear(width, width, bias=False)
        self.within = Attention(width, heads)
        self.feed_forward = feed_forward(width, width)
        self.register_buffer("slopes", recency_slopes(heads), persistent=False)
        self.register_buffer("codes", sinusoids(chunk_size, width), persistent=False)

    def forward(self, x: Tensor, inputs: Tensor, context: Tensor, view: View) -> Tensor:
        near = context[:, -x.shape[1] - self.chunk_size :]
        local: Tensor = self.local(inputs, near, view.reach.clamp(max=self.chunk_size), self.slopes)
        x = x + local
        far = self._recall(normalise(x), context, view)
        return local + far if self.feed_forward is None else fed(x + far, self.feed_forward)

    def _recall(self, x: Tensor, context: Tensor, view: View) -> Tensor:
        past = greatest(view.reach[:, 0], context.shape[1])
        chunks, usable = self._chunks(context[:, -x.shape[1] - past :], view)
        relevance = self.relevance_query(x) @ self.relevance_key(chunks.mean(2)).mT
        relevance = (relevance / math.sqrt(x.shape[-1])).masked_fill(~usable, -1e9)
        best = relevance.topk(min(self.top_k, relevance.shape[-1]))
        shares, entries, within = best.values.softmax(-1), chunks + self.codes, self.within
        queries, batch = within.split(within.query(x)), len(x)
        rows = torch.arange(batch, device=x.device)[:, None, None]
        if x.shape[1] == 1 and within.has_stock_maps():
            picked = entries[rows[:, 0], best.indices[:, 0]].flatten(1, 2)
            scores = within.probes(queries).transpose(0, 1) @ picked.mT
            weights = scores.unflatten(-1, (-1, self.chunk_size)).softmax(-1) * shares[..., None]
            read = within.from_means((weights.flatten(2) @ picked).transpose(0, 1))
        else:
            # Every chunk is read, and those that were not chosen get no share.
            keys, values = (
                within.split(project(entries)).flatten(1, 2).transpose(1, 2)
                for project in (within.key, within.value)
            )
            scores = (within.scale * queries).transpose(1, 2) @ keys.mT
            # Chunks are too short to fill a SIMD register, so the softmax runs across the rest.
            weights = scores.unflatten(-1, (-1, self.chunk_size)).movedim(-1, 0).softmax(0)
            shares = torch.zeros_like(relevance).scatter(-1, best.indices, shares.to(relevance))
            weights = (weights * shares[:, None]).movedim(0, -1).flatten(-2)
            read = within.merge((weights @ values).transpose(1, 2))
        return read * usable.any(-1, keepdim=True)

    def _chunks(self, context: Tensor, view: View) -> tuple[Tensor, Tensor]:
        """The chunks, (batch, chunks, chunk_size, width), and which ones each step may read."""
        size, (batch, keys, width) = self.chunk_size, context.shape
        time = view.steps.shape[1]
        index = torch.arange(keys, device=context.device)
        steps = torch.cat([view.steps[:, :1] + index[: keys - time] - (keys - time), view.steps], 1)
        closes = (steps > -1) & (steps % size == size - 1) & (index >= size - 1)
        # A row with fewer chunks is padded with the last key, which no step can read yet.
        ends = torch.where(closes, index, keys - 1).sort().values[:, : max(1, keys // size)]
        members = (ends[..., None] + torch.arange(1 - size, 1, device=ends.device)).clamp(min=0)
        rows = torch.arange(batch, device=ends.device)[:, None, None] * keys
        chunks = context.flatten(0, 1).index_select(0, (rows + members).flatten())
        now = index[-time:, None]
        in_sight = members[:, None, :, 0] >= now - view.reach[..., None]
        return chunks.view(batch, -1, size, width), in_sight & (ends[:, None] < now)
