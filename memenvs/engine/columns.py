"""Names for the numbers in a task's observation and hidden state."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from memenvs.engine.state import Array


@dataclass(frozen=True)
class Part:
    """A run of numbers that mean one thing. A part with no numbers is left out.

    Where it holds one-hot groups, make each group the last axis of `shape`.
    """

    name: str
    shape: int | tuple[int, ...]
    meaning: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name, re.ASCII):
            raise ValueError(f"a part's name must be one word, not {self.name!r}")
        if any(not isinstance(side, int | np.integer) or side < 0 for side in self.sides):
            raise ValueError(f"the shape of {self.name} must be whole numbers, not {self.shape!r}")

    @property
    def sides(self) -> tuple[int, ...]:
        return tuple(self.shape) if isinstance(self.shape, tuple | list) else (self.shape,)

    @property
    def size(self) -> int:
        return int(math.prod(self.sides))


class Each:
    """`count` records in a row, each made of these parts. Every part gains a first axis."""

    def __init__(self, count: int, *parts: Part) -> None:
        self.count, self.parts = count, parts
        self.size = int(count) * sum(part.size for part in parts)


class Parts(Mapping[str, Array]):
    """Name -> that part's indices, in its shape: `observation[..., parts["cue"]]` is the cue."""

    def __init__(
        self, declared: Iterable[Part | Each], size: int, what: str, first: int = 0
    ) -> None:
        self._indices: dict[str, Array] = {}
        self.meanings: dict[str, str] = {}
        end = first
        for item in declared:
            records, parts = ((item.count,), item.parts) if isinstance(item, Each) else ((), [item])
            width = sum(part.size for part in parts)
            block = end + np.arange(math.prod(records) * width).reshape(*records, width)
            end += block.size
            for part in parts:
                own, block = block[..., : part.size], block[..., part.size :]
                if part.name in self._indices:
                    raise ValueError(f"two parts of {what} are named {part.name!r}")
                if own.size:
                    self._indices[part.name] = own.reshape(*records, *map(int, part.sides))
                    self._indices[part.name].flags.writeable = False
                    self.meanings[part.name] = part.meaning
        if end - first != size:
            raise ValueError(f"{what} has {size} numbers, but its parts add up to {end - first}")

    def __getitem__(self, name: str) -> Array:
        if name not in self._indices:
            raise KeyError(f"there is no part {name!r}; the parts are {', '.join(self)}")
        return self._indices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)

    def __repr__(self) -> str:
        return f"Parts({', '.join(f'{name}: {self.where(name)}' for name in self)})"

    def split(self, numbers: Array) -> dict[str, Array]:
        """Every part of one array, or of a batch of them, by name."""
        return {name: np.asarray(numbers)[..., indices] for name, indices in self.items()}

    def where(self, name: str) -> str:
        """A part's place in words, such as "3", "4 to 9 (2 x 3)" or "1 to 2, every 5 (4 x 2)"."""
        indices = self[name]
        spread = indices.max() - indices.min() >= indices.size
        run = indices[0] if spread else indices
        text = f"{run.min()}" + f" to {run.max()}" * (run.size > 1)
        if spread:
            text += f", every {indices[1].min() - run.min()}"
        return text + f" ({' x '.join(map(str, indices.shape))})" * (indices.ndim > 1)


@dataclass(frozen=True)
class Columns:
    """Where each named part of a task's arrays lies."""

    observation: Parts  # in the array view, and at the start of the state view
    hidden: Parts  # among the hidden numbers alone, as in PettingZoo's `state()`
    state: Parts  # the hidden parts again, at their places in the state view
