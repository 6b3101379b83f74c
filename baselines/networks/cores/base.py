"""What a memory core is, and the small parts that ours share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from memenvs.baselines.config.settings import MAX_LAYERS
from memenvs.baselines.networks.kernels.dense import Linear, normalise
from memenvs.support.checks import checked_integer

State: TypeAlias = tuple[Tensor, ...]

MAX_SIZE = 4096


class Core(nn.Module):
    """The base of the built-in cores. A user's core needs only the same two methods."""

    stripped = False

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

    def strip(self) -> None:
        """Leave only the mixer of one layer, for a block that has its own norm and residual."""
        self.stripped = True
        for module in [*self.modules()]:
            if hasattr(module, "feed_forward"):
                module.feed_forward = None  # type: ignore[assignment]

    def _zeros(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        return next(self.parameters()).new_zeros(shape, dtype=dtype)


class Layered(Core):
    """Residual layers that each have one tensor of state, and give what they add to the stream."""

    pre_norm = True

    def __init__(
        self, input_size: int, hidden_size: int, layers: int, make: Callable[[], nn.Module]
    ) -> None:
        super().__init__(input_size, hidden_size)
        self.embed = projection(input_size, hidden_size)
        self.layers: Any = repeated(make, layers)

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        x, carried = self.embed(x), []
        for layer, memory in zip(self.layers, state, strict=True):
            raw = self.stripped or not self.pre_norm
            mixed, memory = layer(x if raw else normalise(x), memory, starts)
            x = mixed if self.stripped else fed(x + mixed, getattr(layer, "feed_forward", None))
            carried.append(memory)
        return x, tuple(carried)


def repeated(make: Callable[[], nn.Module], layers: int) -> nn.ModuleList:
    return nn.ModuleList(make() for _ in range(checked_size("layers", layers, MAX_LAYERS)))


def fed(x: Tensor, feed_forward: nn.Module | None) -> Tensor:
    """The second half of a block, if it has one."""
    return x if feed_forward is None else x + feed_forward(normalise(x))


def checked_size(name: str, value: object, high: int = MAX_SIZE) -> int:
    """The value as an int, or ValueError unless it is a whole number from 1 to `high`."""
    return checked_integer(name, value, 1, high)


def projection(input_size: int, hidden_size: int) -> nn.Module:
    """Bring the input to the width of a residual stream."""
    return nn.Identity() if input_size == hidden_size else Linear(input_size, hidden_size)


def bounded(weight: Tensor, low: float, high: float | None = None) -> Tensor:
    """The weight, clamped. One that an update carried further is put back, or it would stick."""
    if isinstance(weight, nn.Parameter) and torch.is_grad_enabled():
        weight.data.clamp_(low, high)
    return weight.clamp(low, high)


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
