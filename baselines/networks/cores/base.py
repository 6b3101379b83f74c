"""What a memory core is, and the small parts that ours share."""

from __future__ import annotations

from typing import TypeAlias

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.operations.dense import Linear
from memenvs.support.checks import checked_integer

State: TypeAlias = tuple[Tensor, ...]

MAX_SIZE = 4096
MAX_LAYERS = 32


class Core(nn.Module):
    """The base of the built-in cores. A user's core needs only the same two methods."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.input_size = checked_size("input_size", input_size, 2**20)
        self.hidden_size = checked_size("hidden_size", hidden_size)

    def initial_state(self, batch: int) -> State:
        """The state before any input: a tuple of tensors with the batch first."""
        raise NotImplementedError

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        """Map (time, batch, input_size) to (time, batch, hidden_size), and give the next state.

        Where `starts` (time, batch) is true, that input opens an episode and all before it is
        forgotten.
        """
        raise NotImplementedError

    def _zeros(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        return next(self.parameters()).new_zeros(shape, dtype=dtype)


def checked_size(name: str, value: object, high: int = MAX_SIZE) -> int:
    """The value as an int, or ValueError unless it is a whole number from 1 to `high`."""
    return checked_integer(name, value, 1, high)


def projection(input_size: int, hidden_size: int) -> nn.Module:
    """Bring the input to the width of a residual stream."""
    return nn.Identity() if input_size == hidden_size else Linear(input_size, hidden_size)


def tanh(x: Tensor) -> Tensor:
    """tanh by way of the sigmoid, which PyTorch computes several times as fast on some CPUs."""
    return 2 * torch.sigmoid(2 * x) - 1


def feed_forward(width: int, inner: int) -> nn.Module:
    """The position-wise network of a layer."""
    return nn.Sequential(Linear(width, inner), nn.ReLU(inplace=True), Linear(inner, width))


def episode_steps(starts: Tensor, before: Tensor) -> Tensor:
    """Each step's index in its episode, (time, batch), after `before` (batch,) earlier steps."""
    steps = torch.arange(len(starts), device=starts.device)[:, None]
    return steps - torch.where(starts, steps, -before).cummax(0).values
