"""Where state and dials lie in memory.

A state row holds the scalars, then the arrays, and on a ladder ends with its height and its rung.
The config, which all environments share, has a row for each rung that they may be on. That holds
64-bit words (the engine's, an offset and shape for each array of the state and of the dials, and
the scalar dials), then the dials' arrays, and then the same again for `dials.top`.
"""

from __future__ import annotations

import inspect
import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from memenvs.engine.dials import Dials, derived, dial_specs
from memenvs.engine.ladders import PACE
from memenvs.engine.records import TOP, RecordType, scalar_type
from memenvs.engine.state import Array, State, array_fields, scalar_fields, scalar_kind

_DTYPES = {"Q": np.dtype(np.uint64), "q": np.dtype(np.int64), "d": np.dtype(np.float64)}
# The engine's words: at the start of a config row, and at the end of a ladder's state row.
TO_TOP, PLACE, TIME_LIMIT, STATE_BYTES, MARK, RISE = range(6)
HEIGHT, RUNG = -2, -1


class Rung(NamedTuple):
    """What a config row is made from."""

    dials: Dials
    time_limit: int
    mark: float


class Layout:
    """The byte layout of one task at given dials, and the record types that read it."""

    def __init__(self, state: type[State], rungs: Sequence[Rung], on_ladder: bool) -> None:
        self._state = state
        self._arrays: list[dict[str, tuple[int, tuple[int, ...], np.dtype[Any]]]] = []
        blocks, kinds, self.row_bytes = [], set(), 0
        for place, (dials, time_limit, mark) in enumerate(rungs):
            block = bytearray(8 * (RISE + 1))
            self.state_type, used = self._place_state(dials, block)
            self.dials_type = _place_dials(dials, block)
            words = place, time_limit, used, mark, PACE / (1 - mark)
            struct.pack_into("3q2d", block, 8 * PLACE, *words)
            if "_top" in vars(dials):
                top = bytearray(self._dials_start)
                _place_dials(dials.top, top)
                struct.pack_into("q", block, 8 * TO_TOP, len(block))
                block += top
            blocks.append(block)
            kinds.add((self.state_type, self.dials_type))
            self.row_bytes = max(self.row_bytes, used)
        if len(kinds) > 1:
            raise TypeError("each array must have the same dtype and axes on every rung")
        width = max(map(len, blocks))
        joined = bytearray().join(block.ljust(width, b"\0") for block in blocks)
        self.config = np.frombuffer(joined, np.uint8).reshape(-1, width)
        self.scalars = dict(scalar_fields(state))  # name -> offset, struct code and type
        if on_ladder:
            self.row_bytes += 16
            self.scalars["rung"] = (self.row_bytes + 8 * RUNG, "q", int)
            self.scalars["rung height"] = (self.row_bytes + 8 * HEIGHT, "d", float)

    def _place_state(self, dials: Dials, config: bytearray) -> tuple[RecordType, int]:
        fields = {
            name: (scalar_type(kind, unsigned=code == "Q"), offset)
            for name, (offset, code, kind) in scalar_fields(self._state).items()
        }
        used, arrays = 8 * len(fields), {}
        for name, field in array_fields(self._state).items():
            shape = field.sized(dials)
            arrays[name] = (used, shape, field.dtype)
            fields[name] = (_array_type(field.dtype, len(shape), False), len(config))
            config += _descriptor(used, shape)
            used += _padded(math.prod(shape) * field.dtype.itemsize)
        self._arrays.append(arrays)
        self._dials_start = len(config)
        return RecordType(self._state.__name__, fields, writable=True), used

    def view(self, row: NDArray[np.uint8]) -> Any:
        """One environment's state for Python code; writes go through to the row."""
        placed = self._arrays[row[8 * RUNG] if len(self._arrays) > 1 else 0]
        arrays = {
            name: np.ndarray(shape, dtype, row, offset)
            for name, (offset, shape, dtype) in placed.items()
        }
        return self._state(row, arrays)

    def column(self, memory: NDArray[np.uint8], name: str) -> Array:
        """One scalar field of every environment, as a view."""
        offset, code, _ = self.scalars[name]
        return memory.view(_DTYPES[code])[:, offset // 8]


def _place_dials(dials: Dials, config: bytearray) -> RecordType:
    kinds: dict[str, type | None] = {
        spec.name: spec.kind
        for spec in dial_specs(type(dials))
        if not spec.optional and spec.kind is not str
    }
    for name, member in inspect.getmembers(type(dials), lambda m: isinstance(m, derived)):
        kinds[name] = scalar_kind(inspect.get_annotations(member.func).get("return"))
    fields: dict[str, tuple[Any, int]] = {"top": (TOP, 8 * TO_TOP)}
    tables = []
    for name, kind in kinds.items():
        value = getattr(dials, name)
        if kind is not None:
            fields[name] = (scalar_type(kind), len(config))
            config += struct.pack("d" if kind is float else "q", kind(value))
        elif isinstance(value, np.ndarray):
            fields[name] = (_array_type(value.dtype, value.ndim, True), len(config))
            tables.append((len(config), value))
            config += _descriptor(0, value.shape)
    for descriptor, table in tables:
        struct.pack_into("q", config, descriptor, len(config))
        config += table.tobytes().ljust(_padded(table.nbytes), b"\0")
    return RecordType(type(dials).__name__, fields, writable=False)


def _descriptor(offset: int, shape: tuple[int, ...]) -> bytes:
    return struct.pack(f"{1 + len(shape)}q", offset, *shape)


def _array_type(dtype: np.dtype[Any], dimensions: int, readonly: bool) -> Any:
    return numba.types.Array(numba.from_dtype(dtype), dimensions, "C", readonly=readonly)


def _padded(size: int) -> int:
    return -(-size // 8) * 8
