"""Effects on numbers, each written as a rule for one slot and run by one compiled loop."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numba
import numpy as np
from gymnasium import spaces

from memenvs.engine.compiler import bind, compile_loop
from memenvs.engine.records import borrow
from memenvs.engine.state import Array
from memenvs.wrappers import batches, masks
from memenvs.wrappers.batches import Info
from memenvs.wrappers.effects import FIRST, UNCHANGED, Effect, Site
from memenvs.wrappers.streams import rule

if TYPE_CHECKING:
    change: Any

PHASE, BEGAN, HIDDEN, OWN = range(4)  # rows of `Compiled.notes`; the effect's own begin at OWN
_NOTHING = np.zeros(0, np.float32)


class Slot(NamedTuple):
    """What a rule gets. It fills `out`, and returns whether that hides anything of `seen`."""

    seen: Array  # the flattened observation
    first: bool  # whether an episode begins with it
    again: bool  # whether it was shown before; only for a rule that `repeats`
    own: Array  # a few numbers that are kept, or that the effect has noted
    store: Array  # a longer row that is kept
    table: Array  # the effect's settings
    counters: Array  # every slot's random stream
    number: int
    out: Array


def _loop(
    seen: Array, notes: Array, table: Array, store: Array, counters: Array, kept: Array, out: Array
) -> bool:
    """Every slot's rows lie end to end. Returns whether anything is hidden.

    `kept` has each slot's last row, or is empty if the rule can give that again.
    """
    seen, notes, table = borrow(seen), borrow(notes), borrow(table)
    store, counters, out = borrow(store), borrow(counters), borrow(out)
    kept = borrow(kept)
    size, hidden = len(counters), False
    inputs, outputs = len(seen) // size, len(out) // size
    for slot in range(size):
        first, end = slot * outputs, (slot + 1) * outputs
        again = notes[PHASE, slot] == UNCHANGED
        if not again:
            notes[BEGAN, slot] = notes[PHASE, slot] == FIRST
        if again and len(kept):
            copy(kept[first:end], out[first:end])
        else:
            notes[HIDDEN, slot] = change(
                Slot(
                    seen[slot * inputs : (slot + 1) * inputs],
                    notes[BEGAN, slot] != 0,
                    again,
                    notes[OWN:, slot],
                    store[slot],
                    table,
                    counters,
                    slot,
                    out[first:end],
                )
            )
            if len(kept):
                copy(out[first:end], kept[first:end])
        hidden |= notes[HIDDEN, slot] != 0
    return hidden


@functools.cache
def _compiled(change: Callable[..., bool]) -> Callable[..., bool]:
    if numba.config.DISABLE_JIT:
        plain = bind(_loop, {"change": change, "borrow": lambda owned: owned})
        return np.errstate(over="ignore")(plain)  # the counters wrap around
    return compile_loop(_loop, change.__name__, {"change": change})  # type: ignore[no-any-return]


class Compiled(Effect):
    """A rule that gives members of `box`. If it `hides`, a mask tells nothing of what is hidden.

    If it `repeats`, it gives the same when it is shown an observation again, so no copy is kept.
    """

    def __init__(
        self,
        site: Site,
        change: Callable[..., bool],
        box: spaces.Box,
        table: Sequence[float] | Array = (),
        *,
        own: int = 0,
        store: int = 0,
        hides: bool = False,
        repeats: bool = False,
    ) -> None:
        self.site, self.change, self.space = site, change, box
        self.alters_masks = hides
        self.notes = np.zeros((OWN + own, site.size))
        self.table = np.array(table, float).ravel()
        self._dtype = np.dtype(np.float32) if box.dtype == np.float16 else box.dtype  # for Numba
        self.store = site.reserve(store, self._dtype)
        self._shape = box.shape if site.single else (site.size, *box.shape)
        self._count = math.prod(self._shape)
        self._plain = len(self._shape) == 1 and self._dtype == box.dtype
        self._kept = np.zeros(0 if site.single or repeats else self._count, self._dtype)
        self._hides = False
        self._loop = _compiled(change)
        self._expect()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loop": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _loop=_compiled(state["change"]))

    def show(self, observations: Any, phases: Any) -> Any:
        site, notes = self.site, self.notes
        numbers = observations if self._is_box else self._numbers(observations)
        seen = np.ascontiguousarray(numbers, self._dtype)
        if seen.ndim > 1:
            seen = seen.ravel()
        if len(seen) != self._inputs:  # compiled code checks no index
            raise ValueError(
                f"{site.name} got {len(seen):,} numbers in place of {self._inputs:,}: "
                f"the observation does not fit {site.observations!r:.120}"
            )
        if site.single:
            notes[PHASE, 0] = phases
        else:
            notes[PHASE] = phases
        out, counters = np.empty(self._count, self._dtype), site.streams.counters
        self._hides = self._loop(seen, notes, self.table, self.store, counters, self._kept, out)
        return out if self._plain else self._finish(observations, out)

    def mask(self, given: Any) -> Any:
        return masks.opened(given, self._hidden()) if self._hides else given

    def info(self, info: Info) -> Info:
        return masks.concealed(info, self._hidden()) if info and self._hides else info

    def _hidden(self) -> Any:
        return self.site.single or self.notes[HIDDEN] != 0

    def _expect(self) -> None:
        """Say what `show` gets."""
        self._is_box = isinstance(self.site.observations, spaces.Box)
        self._inputs = self.site.size * self.site.box().low.size

    def _numbers(self, observations: Any) -> Array:
        return self.site.flat(self.site.observations, observations)

    def _finish(self, observations: Any, out: Array) -> Any:
        return out.reshape(self._shape).astype(self.space.dtype, copy=False)


class Features(Compiled):
    """Puts extra numbers with an observation: after a vector, or beside an image or text.

    The rule calls `after` for the place of those numbers.
    """

    def __init__(
        self, site: Site, change: Any, key: str, low: Any, high: Any, own: int = 0
    ) -> None:
        inner = site.observations
        extra = spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
        is_image = isinstance(inner, spaces.Box) and len(inner.shape) > 1
        is_dict = isinstance(inner, spaces.Dict)
        parts = inner.spaces if isinstance(inner, spaces.Dict) else {"observation": inner}
        while key in parts:
            key += "_"
        beside = is_dict or is_image or not batches.is_numeric(inner) or hasattr(inner, "is_tokens")
        self._key, self._is_dict = key if beside else None, is_dict
        box = extra if beside else batches.flat_box(spaces.Tuple([inner, extra]), site.name)
        super().__init__(site, change, box, own=own, repeats=True)
        if beside:
            self.space, self._plain = spaces.Dict({**parts, key: extra}), False

    def _expect(self) -> None:
        self._is_box, self._inputs = False, 0
        if self._key is None:
            super()._expect()

    def _numbers(self, observations: Any) -> Array:
        return _NOTHING if self._key else super()._numbers(observations)

    def _finish(self, observations: Any, out: Array) -> Any:
        numbers = out.reshape(self._shape)
        if self._key is None:
            return numbers
        return {
            **(observations if self._is_dict else {"observation": observations}),
            self._key: numbers,
        }


@rule
def copy(seen: Array, out: Array) -> None:
    for place in range(len(seen)):  # far quicker than a slice, which checks for overlap
        out[place] = seen[place]


@rule
def blank(out: Array) -> None:
    for place in range(len(out)):
        out[place] = 0


@rule
def after(slot: Slot) -> Array:
    """Copy the observation to the start of `out`, and return the rest."""
    copy(slot.seen, slot.out)
    return slot.out[len(slot.seen) :]


@rule
def append_own(slot: Slot) -> bool:
    """A rule that appends the slot's own numbers, and zeros to a first observation."""
    extra = after(slot)
    for place in range(len(extra)):
        extra[place] = 0 if slot.first else slot.own[place]
    return False


def with_zero(box: spaces.Box) -> spaces.Box:
    """The box, widened to hold a blank observation."""
    zero = np.zeros(box.shape, box.dtype)
    dtype: Any = box.dtype
    return spaces.Box(np.minimum(box.low, zero), np.maximum(box.high, zero), box.shape, dtype)
