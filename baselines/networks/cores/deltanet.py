"""Gated DeltaNet: a matrix for each head, in which a write replaces what its key held before.

    u[t] = β[t] (v[t] - a[t] S[t - 1]ᵀ k[t])
    S[t] = a[t] S[t - 1] + k[t] ⊗ u[t]        y[t] = S[t]ᵀ q[t]

From Yang et al., "Gated Delta Networks: Improving Mamba2 with Delta Rule" (2024). β reaches 2, as
in Grazzi et al., "Unlocking State-Tracking in Linear RNNs Through Negative Eigenvalues" (2024), so
that a step can swap two slots. Unlike the paper's, queries, keys and values are plain affine maps,
with no convolution or SiLU, and values are as wide as keys. Its initial decays would halve the
state in about ten steps; ours take hundreds.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from memenvs.baselines.networks.cores.base import Layered, State, checked_size, feed_forward
from memenvs.baselines.networks.kernels.delta import delta_rule
from memenvs.baselines.networks.kernels.dense import Linear
from memenvs.support.checks import checked_flag

HALF_LIVES = (100, 1000)  # of the first and last heads at the start, in steps


class DeltaNet(Layered):
    """Pre-norm residual layers: the gated delta rule, then a feed-forward network.

    The state is a square matrix for each head of each layer, `hidden_size / heads` on a side.
    Without `reflects`, β stays below 1, and no step has a negative eigenvalue.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        *,
        heads: int = 2,
        reflects: bool = True,
        layers: int = 1,
    ) -> None:
        if checked_size("hidden_size", hidden_size) % checked_size("heads", heads, 64):
            raise ValueError(f"heads ({heads}) must divide hidden_size ({hidden_size})")
        most = 2 if checked_flag("reflects", reflects) else 1
        super().__init__(input_size, hidden_size, layers, lambda: _Layer(hidden_size, heads, most))
        self.heads = heads

    def initial_state(self, batch: int) -> State:
        size = self.hidden_size // self.heads
        return tuple(self._zeros(batch, self.heads, size, size) for _ in self.layers)


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, strongest: int) -> None:
        super().__init__()
        self.heads, self.strongest = heads, strongest
        self.project = Linear(width, 3 * width)  # q, k and v
        self.rates = Linear(width, 2 * heads)  # of writing, then of forgetting
        half_lives = torch.logspace(math.log10(HALF_LIVES[0]), math.log10(HALF_LIVES[1]), heads)
        self.rates.bias.detach()[heads:] = (math.log(2) / half_lives).expm1().log()
        self.log_rate = nn.Parameter(torch.zeros(heads))
        self.gate = Linear(width, width)
        self.output = Linear(width, width)
        self.feed_forward = feed_forward(width, width)

    def forward(self, x: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        write, forget = self.rates(x).chunk(2, -1)
        read, memory = delta_rule(
            self.project(x).unflatten(-1, (3, self.heads, -1)),
            self.strongest * torch.sigmoid(write),
            -self.log_rate.exp() * functional.softplus(forget),
            starts,
            memory,
        )
        return self.output(read.flatten(2) * functional.silu(self.gate(x))), memory
