"""A policy that uses a task's `Structure`: like things share weights, and each has its own memory.

Sharing weights over a set is after Zaheer et al., "Deep Sets" (2017); a memory for each object is
after Henaff et al., "Tracking the World State with Recurrent Entity Networks" (2017); and scoring
an action from its object is after Vinyals et al., "Pointer Networks" (2015).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.nn import functional

from memenvs.baselines.config.settings import OWN
from memenvs.baselines.networks.block import bare, stacked
from memenvs.baselines.networks.kernels.dense import Linear, normalise
from memenvs.baselines.networks.policy import CoreState, MemoryPolicy
from memenvs.engine.structure import NO_COLUMN, Structure

MOST_COUNTED = 4  # earlier objects with a column raised. More look the same.


class StructuredPolicy(MemoryPolicy):
    """The objects are read kind by kind, and then the main core reads a summary of them all."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        core: type[Any],
        core_options: Mapping[str, Any],
        settings: Any,
        structure: Structure,
    ) -> None:
        flat = isinstance(observation_space, spaces.Box) and len(observation_space.shape) == 1
        if not flat or not isinstance(action_space, spaces.Discrete):
            raise ValueError("a structure needs one row of numbers as input, and Discrete actions")
        super().__init__(observation_space, action_space, core, core_options, settings)
        hidden_size, object_size = settings.hidden_size, settings.object_size
        structure.check(self.packer.size, self.distribution.size)
        self.structure = structure
        self.surroundings = _Surroundings(structure, hidden_size) if structure.planes else None
        actions = structure.actions or [(str(n), {}) for n in range(self.distribution.size)]
        verbs = {verb: [*about] for verb, about in actions}
        self.kinds = nn.ModuleList()
        for kind, columns in structure.objects.items():
            # An object's `blend` does the work of the shared block.
            given = core, object_size, core_options
            memory = stacked(*given, settings) if settings.block == OWN else bare(*given)
            own = sum(kinds == [kind] for kinds in verbs.values())
            paired = sum(len(kinds) == 2 and kind in kinds for kinds in verbs.values())
            self.kinds.append(_Kind(columns, memory, hidden_size, object_size, own, paired))
        self.choices = _Choices(actions, {k: len(rows) for k, rows in structure.objects.items()})
        self.output = nn.Linear(hidden_size, len(verbs) + 1)  # the value comes last
        self.output.weight.detach().mul_(0.1)
        self.output.bias.detach().zero_()
        self._state_parts = [len(one.initial_state(1)) for one in self.cores()]

    def cores(self) -> Iterator[Any]:
        yield self.core
        yield from (kind.core for kind in self.kinds)

    def empty_memory(self, batch: int) -> CoreState:
        own = (part for kind in self.kinds for part in kind.initial_state(batch))  # type: ignore[operator]
        return *super().empty_memory(batch), *own

    def recall(
        self, features: Tensor, observations: Tensor, state: CoreState, starts: Tensor
    ) -> tuple[Tensor, CoreState]:
        parts = iter(state)
        main, *states = [tuple(next(parts) for _ in range(n)) for n in self._state_parts]
        padded = functional.pad(observations.to(features.dtype), (0, 1))  # the last stands for none
        if self.surroundings is not None:
            features = features + self.surroundings(padded, features)
        read, after = [], []
        for kind, own in zip(self.kinds, states, strict=True):
            objects, summary, own = kind(padded, features, own, starts)
            features = features + summary
            read.append(objects)
            after += own
        recalled, main = self.core(features, main, starts)
        hidden = self.combined(recalled, features)
        scored = [kind.score(one, hidden) for kind, one in zip(self.kinds, read, strict=True)]  # type: ignore[operator]
        return self.choices(self.output(hidden), scored), (*main, *after)


class _Kind(nn.Module):
    """The objects of one kind, as a batch for one small core.

    An object is read from its own columns, those of the object before it, how many earlier objects
    have each column raised, and its place. So "the next one" and "the first that..." are easy.
    """

    columns: Tensor
    places: Tensor

    def __init__(
        self, columns: list[list[int]], core: Any, context: int, width: int, own: int, paired: int
    ) -> None:
        super().__init__()
        self.count, self.verbs = len(columns), own
        self.register_buffer("columns", torch.tensor(columns), persistent=False)
        self.register_buffer("places", torch.linspace(0, 1, self.count)[:, None], persistent=False)
        self.read = Linear(3 * len(columns[0]) + 1, width, bias=False)
        nn.init.normal_(self.read.weight, std=0.5)
        self.read.weight.detach()[:, : len(columns[0])] *= 2  # its own columns count most
        self.context = Linear(context, width)
        self.identity = nn.Parameter(torch.zeros(self.count, width))
        self.core = core
        self.blend = Linear(2 * width, width)
        self.summary = Linear(width, context)
        self.wish = self.weigh = self.scores = None
        if own or paired:
            self.wish, self.weigh = Linear(context, width), Linear(width, width, bias=False)
            self.scores = Linear(width, own + paired * width)
        # A pair's score is a product, which is not learnt unless both sides begin with a signal.
        for layer in filter(None, (self.blend, self.weigh)):
            nn.init.kaiming_normal_(layer.weight)

    def initial_state(self, batch: int) -> CoreState:
        parts = self.core.initial_state(batch * self.count)
        return tuple(part.unflatten(0, (batch, self.count)) for part in parts)

    def forward(
        self, padded: Tensor, features: Tensor, state: CoreState, starts: Tensor
    ) -> tuple[Tensor, Tensor, CoreState]:
        """Each object's vector (time, batch, object, width), their summary, and the next state."""
        own = padded[..., self.columns]
        previous = functional.pad(own[..., :-1, :], (0, 0, 1, 0))
        earlier = previous.cumsum(-2).clamp(-MOST_COUNTED, MOST_COUNTED)
        places = self.places.expand(*own.shape[:-1], 1)
        x = self.read(torch.cat([own, previous, earlier, places], -1))
        x = torch.relu_(x + self.identity + self.context(features).unsqueeze(-2)).flatten(1, 2)
        y, state = self.core(
            x, tuple(part.flatten(0, 1) for part in state), starts.repeat_interleave(self.count, 1)
        )
        objects = torch.relu_(self.blend(torch.cat([y, x], -1))).unflatten(1, (-1, self.count))
        state = tuple(part.unflatten(0, (-1, self.count)) for part in state)
        return objects, self.summary(objects.max(-2).values), state

    def score(self, objects: Tensor, hidden: Tensor) -> tuple[Tensor, ...]:
        """Each object's scores for this kind's own verbs, then its key for each verb of two."""
        if self.wish is None or self.weigh is None or self.scores is None:
            return (objects[..., :0],)
        scores = self.scores(torch.relu_(self.weigh(objects) + self.wish(hidden).unsqueeze(-2)))
        width = objects.shape[-1]
        sizes = [self.verbs, *[width] * ((scores.shape[-1] - self.verbs) // width)]
        return tuple(scores.split(sizes, -1)) if len(sizes) > 1 else (scores,)


class _Choices(nn.Module):
    """An action's logit is its verb's, plus what its object, or its pair of objects, adds."""

    verbs: Tensor
    cells: Tensor

    def __init__(self, actions: Any, counts: Mapping[str, int]) -> None:
        super().__init__()
        kinds_of = {verb: [*about] for verb, about in actions}
        first, size, strides = {}, 1, {}  # cell 0 holds a zero
        for kind, count in counts.items():
            own = [verb for verb, kinds in kinds_of.items() if kinds == [kind]]
            for place, verb in enumerate(own):
                first[verb], strides[verb] = size + place, [len(own)]
            size += count * len(own)
        self.pairs = [[[*counts].index(k) for k in two] for two in kinds_of.values() if two[1:]]
        for verb, kinds in kinds_of.items():
            if kinds[1:]:
                first[verb], strides[verb] = size, [counts[kinds[1]], 1]
                size += counts[kinds[0]] * counts[kinds[1]]
        cells = [
            first[verb] + int(np.dot(strides[verb], [*about.values()])) if about else 0
            for verb, about in actions
        ]
        order = {verb: place for place, verb in enumerate(kinds_of)}
        verbs = [order[verb] for verb, _ in actions]
        self.register_buffer("verbs", torch.tensor([*verbs, len(order)]), persistent=False)
        self.register_buffer("cells", torch.tensor([*cells, 0]), persistent=False)

    def forward(self, by_verb: Tensor, scored: list[tuple[Tensor, ...]]) -> Tensor:
        """The logits with the value appended."""
        table = [by_verb.new_zeros(*by_verb.shape[:-1], 1), *(one[0].flatten(-2) for one in scored)]
        keys = [iter(one[1:]) for one in scored]
        for one, other in self.pairs:
            table.append((next(keys[one]) @ next(keys[other]).mT).flatten(-2))
        shape = (*by_verb.shape[:-1], -1)
        cells = torch.cat(table, -1).gather(-1, self.cells.expand(shape))
        return by_verb.gather(-1, self.verbs.expand(shape)) + cells


class _Surroundings(nn.Module):
    """Reads the map shifted so that the player is in the middle. A last plane marks its inside."""

    centre: Tensor
    windows: Tensor
    inside: Tensor

    def __init__(self, structure: Structure, width: int) -> None:
        super().__init__()
        planes, radius = np.array(structure.planes), structure.radius
        margins = ((0, 0), (radius, radius), (radius, radius))

        def around_each_cell(grid: Any, outside: int) -> Tensor:
            views = sliding_window_view(
                np.pad(grid, margins, constant_values=outside), (2 * radius + 1,) * 2, (1, 2)
            )
            return torch.tensor(np.moveaxis(views, 0, 2).reshape(planes[0].size, -1))

        tables = {
            "centre": torch.tensor(structure.centre).flatten(),
            "windows": around_each_cell(planes, NO_COLUMN),
            "inside": around_each_cell(np.ones(planes[:1].shape, np.float32), 0),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)
        self.read = Linear(self.windows.shape[1] + self.inside.shape[1], width)
        self.blend = Linear(2 * width, width)

    def forward(self, padded: Tensor, features: Tensor) -> Tensor:
        cell = padded[..., self.centre].argmax(-1)
        around = padded.gather(-1, self.windows[cell] % padded.shape[-1])
        seen = torch.relu(normalise(self.read(torch.cat([around, self.inside[cell]], -1))))
        return torch.relu(self.blend(torch.cat([seen, features], -1)))


def make_policy(
    observation_space: spaces.Space[Any],
    action_space: spaces.Space[Any],
    core: type[Any],
    core_options: Mapping[str, Any],
    settings: Any,
    structure: Structure | None,
) -> MemoryPolicy:
    """The network that these settings ask for."""
    given = observation_space, action_space, core, core_options, settings
    return MemoryPolicy(*given) if structure is None else StructuredPolicy(*given, structure)
