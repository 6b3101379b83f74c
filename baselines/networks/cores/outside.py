"""Anyone's causal layer as a core: it is run on whole episodes, so it needs no state of its own."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import Core, State, episode_steps, projection

LONGEST_EPISODE = 2**14
MOST_PADDING = 2  # episodes share a call while padding makes it at most this many times as large

Call = Callable[[Any, Any], Any]


def from_layer(
    make: Callable[..., nn.Module],
    call: Call | None = None,
    *,
    name: str | None = None,
    state_size: Callable[[int], int] | None = None,
) -> type[nn.Module]:
    """A core that runs any causal PyTorch module on (batch, time, width).

    Args:
        make: Builds the module from the width. Its other keywords become the core's options.
        call: `call(layer, x)` runs it, if `layer(x)` does not. Of a tuple, the first part counts.
        name: The agent's name in results. By default, that of the variable that holds the core.
        state_size: From the width to the numbers that the layer would carry from step to step.
    """
    return core_class(LayerCore, make, call, name, state_size)


class _Named(type):
    """`MyCore = from_layer(...)` is called MyCore, as if a class statement had made it."""

    home: dict[str, Any]

    @property
    def __name__(cls) -> str:  # type: ignore[override]
        held = (name for name, value in cls.home.items() if value is cls and name[0] != "_")
        return str(vars(cls).get("_name") or next(held, "Layer"))


def core_class(
    base: type[LayerCore], make: Any, call: Call | None, name: str | None, state_size: Any
) -> type[nn.Module]:
    """A class that belongs to the module which called our caller, so workers can import it."""
    if isinstance(make, nn.Module) or not callable(make):
        raise ValueError(
            "pass a function that builds the layer, such as `lambda width: nn.GRU(width, width, "
            f"batch_first=True)`, not {type(make).__name__}: each seed needs weights of its own"
        )
    if name is not None and not name.isidentifier():
        raise ValueError(f"name must be a word of letters, digits and underscores, not {name!r}")
    home, parameter = sys._getframe(2).f_globals, inspect.Parameter
    sizes = [parameter(size, parameter.POSITIONAL_ONLY) for size in ("input_size", "hidden_size")]
    options = [*inspect.signature(make).parameters.values()][1:]
    functions = {"make": make, "call": call or _call, "declared": state_size}
    members = {key: staticmethod(function) for key, function in functions.items() if function}
    known = inspect.Signature(sizes + [one for one in options if one.name not in base.supplied])
    about = {"__module__": home.get("__name__", "__main__"), "__signature__": known}
    made = _Named("Layer", (base,), members | about | {"_name": name})
    made.home = home
    return cast("type[nn.Module]", made)


def _call(layer: Any, x: Any) -> Any:
    return layer(x)


class LayerCore(Core):
    """The state is each episode's length so far, and its inputs, which end with the latest.

    So the state grows, and each call runs the layer again from the episode's first step.
    """

    make: ClassVar[Callable[..., Any]]
    call: ClassVar[Call]
    declared: ClassVar[Callable[[int], int] | None] = None
    supplied: ClassVar[tuple[str, ...]] = ()  # keywords of `make` that are no options

    def __init__(self, input_size: int, hidden_size: int, /, **options: Any) -> None:
        super().__init__(input_size, hidden_size)
        self.register_buffer("blank", torch.zeros(0), persistent=False)
        self.embed = projection(input_size, hidden_size)
        self.layer = self.build(options).train()
        self.unembed = projection(self._checked_width(), hidden_size)

    def build(self, options: dict[str, Any]) -> nn.Module:
        layer = type(self).make(self.hidden_size, **options)
        if not isinstance(layer, nn.Module):
            raise ValueError(
                f"{type(self).__name__} builds a {type(layer).__name__}, not a torch.nn.Module; "
                "for Flax or Equinox use from_jax"
            )
        for part in layer.modules():  # PPO must replay exactly what it played
            if isinstance(part, nn.modules.dropout._DropoutNd):
                part.p = 0.0
            elif isinstance(part, nn.MultiheadAttention | nn.RNNBase):
                part.dropout = 0.0
        return layer

    def run(self, x: Tensor) -> Any:
        """The layer's outputs for whole episodes, (batch, time, width)."""
        return first_of(type(self).call(self.layer, x))

    def train(self, mode: bool = True) -> Any:
        """The layer stays as it is, since some change their kernels or weights with the mode."""
        self.training = mode
        return self

    @property
    def state_size(self) -> int | None:
        declared = type(self).declared
        return None if declared is None else int(declared(self.hidden_size))

    def initial_state(self, batch: int) -> State:
        blank = self.get_buffer("blank")
        return blank.new_zeros(batch, dtype=torch.long), blank.new_zeros(batch, 0, self.input_size)

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            raise ValueError(f"{type(self).__name__}'s state grows, so it cannot be traced")
        steps = episode_steps(starts, state[0]).T
        past, longest = int(steps[:, 0].max()), int(steps.max()) + 1
        if longest > LONGEST_EPISODE:
            raise ValueError(
                f"{type(self).__name__} reads whole episodes of up to {LONGEST_EPISODE:,} steps, "
                "and this one is longer; write a core with a state of its own"
            )
        x = x.transpose(0, 1)
        stream = torch.cat([state[1][:, -past:], x], 1) if past else x.contiguous()
        if not past and not starts[1:].any():
            y = self.run(self.embed(stream))
        else:
            y = self._episodes(self.embed(stream), steps)
        lengths = steps[:, -1] + 1
        return self.unembed(y).transpose(0, 1), (lengths, stream[:, -int(lengths.max()) :])

    def _episodes(self, stream: Tensor, steps: Tensor) -> Tensor:
        """Cut the rows into episodes, and give the outputs of the last entries, as `steps` are."""
        (batch, time), span, device = steps.shape, stream.shape[1], steps.device
        closes = torch.cat([steps[:, 1:] == 0, steps.new_ones(batch, 1, dtype=torch.bool)], 1)
        rows, times = closes.nonzero().T
        lengths, ends = steps[rows, times] + 1, rows * span + span - time + times
        begins, outputs, filled = torch.empty_like(lengths), [], 0
        for group, length in _groups(lengths):
            ahead = torch.arange(length, device=device) + 1 - lengths[group, None]
            inputs = stream.flatten(0, 1)[ends[group, None] + ahead.clamp(max=0)]
            outputs.append(self.run(inputs).flatten(0, 1))
            begins[group] = filled + length * torch.arange(len(group), device=device)
            filled += len(outputs[-1])
        episodes = closes.flatten().cumsum(0) - closes.flatten().long()
        joined = outputs[0] if len(outputs) == 1 else torch.cat(outputs)
        return torch.unflatten(joined[begins[episodes] + steps.flatten()], 0, (batch, time))

    @torch.no_grad()
    def _checked_width(self) -> int:
        """The width of the outputs. Refuses a layer whose scores would mean nothing."""
        random, name = torch.Generator().manual_seed(0), type(self).__name__
        x, other = torch.randn(2, 3, 16, self.hidden_size, generator=random)
        weights = [(weight, weight.clone()) for weight in self.layer.parameters()]
        for weight, _ in weights:  # one that starts at zero could hide a fault
            weight.add_(0.01 * torch.randn(weight.shape, generator=random).to(weight))
        y = self.run(x)
        if not isinstance(y, Tensor) or y.ndim != 3 or y.shape[:2] != x.shape[:2]:
            found = tuple(y.shape) if isinstance(y, Tensor) else type(y).__name__
            raise ValueError(
                f"{name} must map (batch, time, width) to (batch, time, any width), but for "
                f"{tuple(x.shape)} it gave {found}"
            )

        def differs(found: Tensor, expected: Tensor) -> bool:
            return not (found - expected).abs().max() <= 1e-4 * y.abs().max() + 1e-7

        if differs(self.run(x), y):
            raise ValueError(f"{name} gives other outputs each time; turn its sampling off")
        if differs(self.run(torch.cat([other[:1], x[1:]]))[1:], y[1:]):
            raise ValueError(
                f"{name} mixes the rows of a batch. It is given (batch, time, width): look for a "
                "missing batch_first=True, or batch norm"
            )
        for step in (1, 6, 15):
            changed = torch.cat([x[:, :step], other[:, step:]], 1)
            if any(differs(self.run(z)[:, :step], y[:, :step]) for z in (changed, x[:, :step])):
                raise ValueError(
                    f"{name} sees the future: later steps change its earlier outputs. Give it a "
                    "causal mask, pad a convolution on the left, and normalise over features"
                )
        for weight, start in weights:
            weight.copy_(start)
        return y.shape[2]


def first_of(output: Any) -> Any:
    """Layers give their outputs alone, or first in a tuple or a table."""
    if isinstance(output, dict):
        return next(iter(output.values()), None)
    return output[0] if isinstance(output, tuple | list) else output


def _groups(lengths: Tensor) -> Iterator[tuple[Tensor, int]]:
    """Episodes of like length, with the longest of each group."""
    lengths, order = lengths.sort(descending=True, stable=True)
    while len(order):
        longest = int(lengths[0])
        padding = longest * torch.arange(1, len(order) + 1, device=order.device)
        count = int((padding <= MOST_PADDING * lengths.cumsum(0)).sum())
        yield order[:count], longest
        lengths, order = lengths[count:], order[count:]
