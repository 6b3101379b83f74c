"""Mamba-2: a state space model in which each input chooses how much to write and to forget.

S[t] = exp(-Δ[t] A) S[t - 1] + Δ[t] B[t] ⊗ x[t]        y[t] = C[t] S[t] + D x[t]

From Dao and Gu, "Transformers are SSMs" (2024). The state is far smaller than theirs, and the
biases of B and C start higher to make up for it.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from memenvs.baselines.networks.cores.base import (
    Core,
    State,
    checked_size,
    episode_steps,
    projection,
    repeated,
)
from memenvs.baselines.networks.kernels.dense import Linear
from memenvs.baselines.networks.kernels.rms import EPSILON, rms_norm
from memenvs.baselines.networks.kernels.selective import TAPS, convolve, select

STEP_RANGE = (0.001, 0.1)  # of the initial Δ
READ_WRITE_BIAS = 1.5  # added to the initial biases of B and C


class Mamba2(Core):
    """Pre-norm residual blocks, twice as wide inside.

    The state is the episode's length so far, then for each block a `state_size` x inner width
    matrix and the last three inputs of its convolution.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        *,
        state_size: int = 8,
        heads: int = 8,
        layers: int = 1,
    ) -> None:
        super().__init__(input_size, hidden_size)
        self.state_size = checked_size("state_size", state_size, 256)
        if 2 * hidden_size % checked_size("heads", heads):
            raise ValueError(f"heads ({heads}) must divide twice hidden_size ({2 * hidden_size})")
        self.embed = projection(input_size, hidden_size)
        self.layers = repeated(lambda: _Layer(hidden_size, state_size, heads), layers)

    def initial_state(self, batch: int) -> State:
        inner = 2 * self.hidden_size
        shapes = [(self.state_size, inner), (TAPS - 1, inner + 2 * self.state_size)]
        carried = (self._zeros(batch, *shape) for _ in self.layers for shape in shapes)
        return self._zeros(batch, dtype=torch.long), *carried

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        x = self.embed(x)
        steps = episode_steps(starts, state[0])
        carried = [steps[-1] + 1]
        for layer, memory, recent in zip(self.layers, state[1::2], state[2::2], strict=True):
            mixed, *kept = layer(x, memory, recent, steps)
            x = mixed if self.stripped else x + mixed
            carried += kept
        return x, tuple(carried)


class _Norm(nn.RMSNorm):
    def forward(self, x: Tensor, *gate: Tensor) -> Tensor:
        return rms_norm(x, self.weight, *gate)[0]


class _Layer(nn.Module):
    def __init__(self, width: int, state_size: int, heads: int) -> None:
        super().__init__()
        inner = 2 * width
        channels = inner + 2 * state_size  # x, B and C
        self.input_norm = _Norm(width, eps=EPSILON)
        self.gate = Linear(width, inner, bias=False)
        self.signal = Linear(width, channels, bias=False)
        self.step = Linear(width, heads)
        steps = torch.empty(heads).uniform_(*map(math.log, STEP_RANGE)).exp()
        self.step.bias.detach().copy_(steps.expm1().log())  # the inverse of softplus
        self.taps = nn.Parameter(torch.empty(TAPS, channels).uniform_(-0.5, 0.5))  # newest first
        self.tap_bias = nn.Parameter(torch.empty(channels).uniform_(-0.5, 0.5))
        # With a small state, C · B starts near zero and the skip drowns out the memory.
        self.tap_bias.detach()[inner:] += READ_WRITE_BIAS
        self.log_rate = nn.Parameter(torch.empty(heads).uniform_(1, 16).log())  # log A
        self.skip = nn.Parameter(torch.ones(heads))  # D
        self.output_norm = _Norm(inner, eps=EPSILON)
        self.output = Linear(inner, width, bias=False)

    def forward(
        self, stream: Tensor, memory: Tensor, recent: Tensor, steps: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        inputs = self.input_norm(stream)
        signal = torch.cat([recent.transpose(0, 1), self.signal(inputs)])
        (mixed,) = convolve(signal, steps, self.taps, self.tap_bias)
        step = functional.softplus(self.step(inputs))
        decay = torch.exp(step * -self.log_rate.exp()) * (steps > 0).unsqueeze(2)
        by_head = memory.reshape(*memory.shape[:2], len(self.skip), -1)
        y, memory = select(mixed, step, decay, self.skip, by_head)
        y = self.output_norm(y.flatten(2), self.gate(inputs))
        return self.output(y), memory.flatten(2), signal[1 - TAPS :].transpose(0, 1)
