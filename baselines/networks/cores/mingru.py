"""minGRU: a GRU whose gate and candidate read only the input, which makes it linear in its state.

    h[t] = (1 - z[t]) h[t - 1] + z[t] c[t]        z[t] = sigmoid(W x[t])        c[t] = U x[t]

From Feng et al., "Were RNNs All We Needed?" (2024). The authors scan in log space, and so pass c
through a function that keeps it positive; our scan needs neither. Their optional convolution and
feed-forward network are left out. The usual initial gate would halve the state at every step, so
the gates' biases start from a range of time scales.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import Layered, State, checked_size
from memenvs.baselines.networks.kernels.dense import Linear
from memenvs.baselines.networks.kernels.scan import scan

LONGEST_HOLD = 100  # steps for which the slowest unit holds its value at first


class MinGRU(Layered):
    """Pre-norm residual layers, each with `expansion` x `hidden_size` numbers of state."""

    def __init__(
        self, input_size: int, hidden_size: int, *, expansion: int = 1, layers: int = 2
    ) -> None:
        size = checked_size("expansion", expansion, 16) * checked_size("hidden_size", hidden_size)
        super().__init__(input_size, hidden_size, layers, lambda: _Layer(hidden_size, size))
        self.state_size = size

    def initial_state(self, batch: int) -> State:
        return tuple(self._zeros(batch, self.state_size) for _ in self.layers)


class _Layer(nn.Module):
    def __init__(self, width: int, state_size: int) -> None:
        super().__init__()
        self.gate = Linear(width, state_size)
        self.gate.bias.detach().copy_(-torch.linspace(0, math.log(LONGEST_HOLD), state_size))
        self.candidate = Linear(width, state_size)
        self.output = Linear(state_size, width)

    def forward(self, x: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        gate = torch.sigmoid(self.gate(x))
        states = scan(1 - gate, gate * self.candidate(x), memory, starts)
        return self.output(states), states[-1]
