"""What an environment returned, frozen so that it can be compared after the original changes."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

Snapshot: TypeAlias = tuple[Any, ...]  # (kind, contents...): hashable, and equal even with NaN
_MOST_DEPTH = 12


def freeze(value: Any, depth: int = 0) -> Snapshot:
    """A snapshot of plain data. Of any other object, only the type is kept."""
    kind = type(value)
    if kind in (bool, int, str, bytes) or value is None:
        return (kind.__name__, value)
    if kind is float:
        return ("float", repr(value))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return ("array", value.dtype.str, value.shape, value.tobytes())
    if isinstance(value, np.generic | enum.Enum | int | float | str):
        return (kind.__name__, str(value))
    if depth == _MOST_DEPTH:
        return ("object", kind.__name__)
    if isinstance(value, Mapping):
        items = [(str(key), freeze(part, depth + 1)) for key, part in value.items()]
        if "t" in value and "r" in value and "l" in value:  # RecordEpisodeStatistics' wall clock
            items = [item for item in items if item[0] != "t"]
        return ("dict", tuple(sorted(items, key=lambda item: item[0])))
    if isinstance(value, list | tuple):
        name = "list" if isinstance(value, list) else "tuple"
        return (name, tuple([freeze(part, depth + 1) for part in value]))
    if isinstance(value, set | frozenset):
        return ("set", tuple(sorted((freeze(part, depth + 1) for part in value), key=repr)))
    if isinstance(value, np.ndarray):
        return freeze(value.tolist(), depth + 1)
    if dataclasses.is_dataclass(value) and hasattr(value, "__dict__"):
        return freeze(dict(vars(value)), depth + 1)
    return ("object", kind.__name__)


def thaw(snapshot: Snapshot) -> np.ndarray[Any, Any]:
    """The array of an array's snapshot."""
    _, dtype, shape, data = snapshot
    return np.frombuffer(data, dtype).reshape(shape)


def form(snapshot: Snapshot) -> str:
    """The type in words, with an array's dtype and shape."""
    if snapshot[0] == "array":
        return f"{np.dtype(snapshot[1])} array of shape {snapshot[2]}"
    return str(snapshot[1] if snapshot[0] == "object" else snapshot[0])


def difference(got: Snapshot, expected: Snapshot, path: str = "") -> str:
    """Where two unequal snapshots first differ, in words."""
    if form(got) != form(expected):
        return f"{path} is {form(got)} instead of {form(expected)}"
    if got[0] == "dict":
        ours, theirs = dict(got[1]), dict(expected[1])
        for key in sorted(ours.keys() ^ theirs.keys()):
            return f"{path or 'the result'} {'gains' if key in ours else 'lacks'} {key!r}"
        key = next(key for key in ours if ours[key] != theirs[key])
        return difference(ours[key], theirs[key], f"{path}[{key!r}]" if path else key)
    if got[0] in ("list", "tuple", "set"):
        if len(got[1]) != len(expected[1]):
            return f"{path} has {len(got[1])} items instead of {len(expected[1])}"
        index = next(i for i, part in enumerate(got[1]) if part != expected[1][i])
        return difference(got[1][index], expected[1][index], f"{path}[{index}]")
    if got[0] == "array":
        first, second = thaw(got), thaw(expected)
        place = next(
            i for i in np.ndindex(first.shape) if first[i].tobytes() != second[i].tobytes()
        )
        return f"{path}{list(place)} is {first[place]} instead of {second[place]}"
    show = repr if got[0] == "str" else str
    return f"{path} is {show(got[1]):.200} instead of {show(expected[1]):.200}"


def scribble(value: Any, depth: int = 0) -> None:
    """Overwrite every array, and empty every list and dictionary, as a careless caller might."""
    if isinstance(value, np.ndarray):
        if value.flags.writeable and value.dtype.kind in "biuf":
            value[...] = value == 0
    elif isinstance(value, dict | list | tuple) and depth < _MOST_DEPTH:
        for part in value.values() if isinstance(value, dict) else value:
            scribble(part, depth + 1)
        if not isinstance(value, tuple):
            value.clear()
