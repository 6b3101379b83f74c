"""Minari's HDF5 layout, written through h5py's low-level calls.

Minari's own writer makes every column resizable and opens each episode twice, which takes longer
than playing a short episode twenty times.
"""

from __future__ import annotations

import functools
import string
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import h5py
import numpy as np
from gymnasium import spaces
from h5py import h5a, h5d, h5g, h5p, h5s, h5t
from minari.serialization import serialize_space

_LONGEST_TEXT = 10_000
_SMALL = 2**12  # bytes of a column that is kept in its own header


def storable(space: spaces.Space[Any], path: str) -> spaces.Space[Any] | None:
    """The space as Minari can store it, with a space of strings as Text; or None if it cannot.

    Such a part of a dictionary is left out, with a warning.
    """
    if isinstance(space, spaces.Dict):
        parts = {key: storable(part, f"{path}[{key!r}]") for key, part in space.items()}
        kept = {key: part for key, part in parts.items() if part is not None}
        for key in [key for key in parts if key not in kept] if kept else ():
            warnings.warn(f"Minari cannot store {path}[{key!r}], so it is left out", stacklevel=2)
        return spaces.Dict(list(kept.items())) if kept else None
    if isinstance(space, spaces.Tuple):
        members: list[Any] = [storable(part, f"{path}[{i}]") for i, part in enumerate(space)]
        return None if any(part is None for part in members) else spaces.Tuple(members)
    try:
        serialize_space(space)
    except NotImplementedError:
        try:
            is_text = isinstance(space.sample(), str)
        except NotImplementedError:
            is_text = False
        return (
            spaces.Text(_LONGEST_TEXT, min_length=0, charset=string.printable) if is_text else None
        )
    return space


def append(storage: Any, episodes: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> None:
    """Add episodes, each as its columns and its attributes, to a `MinariStorage`."""
    count, steps = storage.total_episodes, storage.total_steps
    with h5py.File(storage.data_path / "main_data.hdf5", "a", track_order=True) as file:
        for columns, attributes in episodes:
            group, length = h5g.create(file.id, b"episode_%d" % count), len(columns["rewards"])
            for name, value in {"id": count, "total_steps": length, **attributes}.items():
                number = np.array(value)
                kind = _kind(number.dtype)
                h5a.create(group, name.encode(), kind, _extent(())).write(number, kind)
            _write(group, columns)
            count, steps = count + 1, steps + length
    totals = {"total_steps": steps, "total_episodes": count, "dataset_size": storage.get_size()}
    storage.update_metadata(totals)


def _write(group: Any, columns: Mapping[str, Any]) -> None:
    for name, values in columns.items():
        if isinstance(values, np.ndarray) and "/" not in name:
            values, kind = np.ascontiguousarray(values), _kind(values.dtype)
            layout = _layout(values.nbytes <= _SMALL)
            column = h5d.create(group, name.encode(), kind, _extent(values.shape), layout)
            column.write(h5s.ALL, h5s.ALL, values, kind)
        elif isinstance(values, dict | tuple):
            parts = {f"_index_{i}": v for i, v in enumerate(values)}
            _write(h5g.create(group, name.encode()), values if type(values) is dict else parts)
        else:
            text = h5py.string_dtype() if isinstance(values, list) else None
            h5py.Group(group).create_dataset(name, data=values, dtype=text)


@functools.cache
def _kind(dtype: np.dtype[Any]) -> Any:
    return h5t.py_create(dtype, logical=True)


@functools.lru_cache(maxsize=1024)
def _extent(shape: tuple[int, ...]) -> Any:
    return h5s.create_simple(shape)


@functools.cache
def _layout(small: bool) -> Any:
    settings = h5p.create(h5p.DATASET_CREATE)
    settings.set_layout(h5d.COMPACT if small else h5d.CONTIGUOUS)
    settings.set_obj_track_times(False)
    return settings
