"""Stable Hadamard Memory: a matrix whose every cell is weakened or strengthened at each step.

    M[t] = M[t - 1] * (1 + tanh(θ[t] ⊗ c[t])) + η[t] v[t] ⊗ k[t]        read[t] = M[t] q[t]

From Le et al., "Stable Hadamard Memory: Revitalizing Memory-Augmented Agents for Reinforcement
Learning" (2024). The paper draws θ[t] at random from a learned table. Here the row is a hash of
the step's index in its episode, so that an update replays the rows that the rollout used.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import (
    Core,
    State,
    checked_size,
    episode_steps,
    fed,
    feed_forward,
)
from memenvs.baselines.networks.kernels.dense import Linear, normalise
from memenvs.baselines.networks.kernels.hadamard import calibrate

TABLE_ROWS = 128


class SHM(Core):
    """The state is a `memory_size` x `memory_size` matrix and the episode's length so far."""

    def __init__(self, input_size: int, hidden_size: int, *, memory_size: int = 24) -> None:
        super().__init__(input_size, hidden_size)
        self.memory_size = checked_size("memory_size", memory_size, 256)
        self.project = Linear(input_size, 4 * memory_size + 1, bias=False)
        self.table = nn.Parameter(nn.init.xavier_uniform_(torch.empty(TABLE_ROWS, memory_size)))
        self.skip = Linear(input_size, memory_size)
        self.output = Linear(memory_size, hidden_size)
        self.feed_forward = feed_forward(hidden_size, 2 * hidden_size)

    def initial_state(self, batch: int) -> State:
        size = self.memory_size
        return self._zeros(batch, size, size), self._zeros(batch, dtype=torch.long)

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        x = x if self.stripped else normalise(x)
        key, query, value, control, rate = self.project(x).split(self.memory_size, -1)
        steps = episode_steps(starts, state[1])
        theta = nn.functional.embedding(_scramble(steps) % TABLE_ROWS, self.table)
        parts = _shares(key), _shares(query), control, torch.sigmoid(rate) * value, theta
        reads, memory = calibrate(torch.stack(parts, 2), starts, state[0])
        y = self.output(reads + self.skip(x))
        return fed(y, self.feed_forward), (memory, steps[-1] + 1)


def _shares(x: Tensor) -> Tensor:
    x = x.relu()
    return x / (x.sum(-1, keepdim=True) + 1e-5)


def _scramble(counter: Tensor) -> Tensor:
    """A 32-bit integer hash. No product overflows 64 bits."""
    for _ in range(2):
        counter = ((counter ^ (counter >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return counter ^ (counter >> 16)
