"""The residual block in which every core is stacked, so that only the mixer differs."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from memenvs.baselines.config.settings import NETWORK, OWN, Settings
from memenvs.baselines.networks.cores.base import Core, State, episode_steps, fed, feed_forward
from memenvs.baselines.networks.cores.catalogue import CORES, build_core
from memenvs.baselines.networks.kernels.dense import normalise

LAYERS = 1  # of the shared block, unless given


class Block(nn.Module):
    """x + mixer(norm(x)), and then x + feed_forward(norm(x)).

    With `taps`, the mixer's input gains a depthwise convolution of its last so many steps, after
    Allen-Zhu, "Physics of Language Models: Part 4.1" (2025).
    """

    def __init__(self, mixer: Any, width: int, taps: int) -> None:
        super().__init__()
        self.mixer = mixer
        self.feed_forward = feed_forward(width, width)
        # A vector for each step back, since Muon and `base_width` would take them for a matrix.
        self.taps = nn.ParameterList(
            torch.empty(width).uniform_(-(taps**-0.5), taps**-0.5) for _ in range(taps)
        )

    def initial_state(self, batch: int) -> State:
        state: State = tuple(self.mixer.initial_state(batch))
        if not self.taps:
            return state
        return *state, self.taps[0].new_zeros(batch, len(self.taps) - 1, len(self.taps[0]))

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        inputs = normalise(x)
        recent: list[Tensor] = []
        if self.taps:
            state, (inputs, *recent) = state[:-1], self._convolve(inputs, state[-1], starts)
        mixed, state = self.mixer(inputs, state, starts)
        x = x + mixed
        return fed(x, self.feed_forward), (*state, *recent)

    def _convolve(self, x: Tensor, recent: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """The result, and the inputs to keep. Those of an earlier episode count as zero."""
        kept = recent.shape[1]
        steps = episode_steps(starts, starts.new_full(starts.shape[1:], kept, dtype=torch.long))
        signal, seen = torch.cat([recent.transpose(0, 1), x]), []
        for back, tap in enumerate(self.taps):
            seen.append(signal[kept - back : len(signal) - back] * (steps >= back)[..., None])
            x = torch.addcmul(x, seen[-1], tap)
        return x, torch.stack([one[-1] for one in reversed(seen)], 1)[:, 1:]


class Stack(Core):
    """Blocks, one after another. The state is each one's in turn."""

    def __init__(self, mixers: Sequence[Any], width: int, taps: int) -> None:
        super().__init__(width, width)
        self.blocks: Any = nn.ModuleList(Block(mixer, width, taps) for mixer in mixers)
        self.parts = len(self.initial_state(1)) // len(mixers)  # of each block's state

    def initial_state(self, batch: int) -> State:
        return tuple(part for block in self.blocks for part in block.initial_state(batch))

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        after: State = ()
        for block, own in zip(self.blocks, self.divided(state), strict=False):
            x, own = block(x, own, starts)
            after += own
        return x, after

    def divided(self, state: State) -> Iterator[State]:
        """Each block's share of the state."""
        return (state[n * self.parts : (n + 1) * self.parts] for n in itertools.count())


def stacked(core: type[Any], width: int, options: Mapping[str, Any], settings: Settings) -> Any:
    """The part of a network that remembers: `layers` of this core, in the block."""
    layers = settings.layers or _usual_layers(core, settings.block)
    depth = {"layers": layers} if _own_layers(core) else {}
    if settings.block == OWN:
        if settings.convolution or (layers > 1 and not depth):
            raise ValueError(
                f"{core.__name__} has no such block of its own; for "
                f"{'a convolution' if settings.convolution else 'more layers'}, set block=shared"
            )
        return build_core(core, width, width, **options, **depth)
    return Stack([bare(core, width, options) for _ in range(layers)], width, settings.convolution)


def bare(core: type[Any], width: int, options: Mapping[str, Any]) -> Any:
    """One layer of the core, with no block around it."""
    mixer = build_core(core, width, width, **options, **{"layers": 1} if _own_layers(core) else {})
    if core in CORES.values():
        mixer.strip()
    return mixer


def mixers_in(core: Any) -> list[Any]:
    """The cores that `stacked` built."""
    return [block.mixer for block in core.blocks] if isinstance(core, Stack) else [core]


def settled(
    core: type[Any], options: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A core's options, and the settings with the number of layers filled in.

    A setting of the network may be given among the options, as a variant's must be, unless a core
    of the user's has an option of that name.
    """
    known = inspect.signature(core).parameters
    takes_any = any(one.kind is one.VAR_KEYWORD for one in known.values())
    ours = NETWORK if core in CORES.values() else () if takes_any else {*NETWORK} - {*known}
    settings = {**settings, **{name: options[name] for name in options if name in ours}}
    if settings.get("layers") is None:
        settings["layers"] = _usual_layers(core, settings.get("block"))
    return {name: options[name] for name in options if name not in ours}, settings


def _own_layers(core: type[Any]) -> int | None:
    """The usual depth of a built-in core that has a block of its own."""
    found = inspect.signature(core).parameters.get("layers") if core in CORES.values() else None
    return found.default if found else None


def _usual_layers(core: type[Any], block: str | None) -> int:
    return (_own_layers(core) or 1) if block == OWN else LAYERS
