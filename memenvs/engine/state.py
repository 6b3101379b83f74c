"""Named state. Each environment is one row of bytes, which rules see through attributes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")
Array: TypeAlias = NDArray[Any]
Observation: TypeAlias = NDArray[np.float32]

# Scalars take 64 bits, so that they compute alike compiled and interpreted.
SCALARS: dict[str, type] = {"int": int, "float": float, "bool": bool}


@dataclass(frozen=True)
class ArrayField:
    """An array in the state, sized by the dials."""

    shape: Callable[[Any], int | tuple[int, ...]]
    dtype: np.dtype[Any]

    def sized(self, dials: Any) -> tuple[int, ...]:
        shape = self.shape(dials)
        return shape if isinstance(shape, tuple) else (shape,)


def array(shape: Callable[[Any], int | tuple[int, ...]], dtype: DTypeLike = np.int64) -> Any:
    """Declare an array in a `State`; `shape` is a function of the dials.

    With a dtype under 64 bits, widen an element (`int(...)`) before doing arithmetic on it:
    NumPy wraps around where compiled code does not. Avoid unsigned dtypes, which Numba keeps
    unsigned even then.
    """
    return ArrayField(shape, np.dtype(dtype))


class State:
    """Subclass with fields annotated int, float or bool, and arrays made by `array`.

    Every field is zero when `reset` begins. The three fields here belong to the engine.
    """

    stream: int  # the random stream's counter; unsigned
    elapsed: int  # steps against the time limit, which also counts text that was no command
    outcome: int

    def __init__(self, row: NDArray[np.uint8], arrays: dict[str, Array]) -> None:
        self.__dict__.update(arrays, _row=row.data)

    def __getattr__(self, name: str) -> Any:
        offset, code, kind = self._scalar(name)
        return kind(self._row[offset : offset + 8].cast(code)[0])

    def __setattr__(self, name: str, value: Any) -> None:
        offset, code, kind = self._scalar(name)
        self._row[offset : offset + 8].cast(code)[0] = kind(value)

    def _scalar(self, name: str) -> tuple[int, str, type]:
        try:
            return scalar_fields(type(self))[name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no scalar field {name!r}") from None


def _annotations(state: type) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for base in reversed(state.__mro__):
        found |= inspect.get_annotations(base)
    return found


def array_fields(state: type) -> dict[str, ArrayField]:
    """The arrays of a `State` class, in order."""
    values = {name: getattr(state, name, None) for name in _annotations(state)}
    return {name: value for name, value in values.items() if isinstance(value, ArrayField)}


def scalar_kind(annotation: Any) -> type | None:
    """int, float or bool if that is the annotation, whether or not it is a string."""
    return SCALARS.get(getattr(annotation, "__name__", annotation))


def per_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """`functools.cache`, typed for a function of a class."""
    return functools.cache(function)


@per_class
def scalar_fields(state: type) -> dict[str, tuple[int, str, type]]:
    """Name -> (byte offset in the row, struct code, Python type)."""
    arrays = array_fields(state)
    fields: dict[str, tuple[int, str, type]] = {}
    for name, annotation in _annotations(state).items():
        if name in arrays:
            continue
        kind = scalar_kind(annotation)
        if kind is None or hasattr(state, name):
            raise TypeError(
                f"{state.__name__}.{name} must be an int, float or bool with no default, "
                "or an array made by array()"
            )
        code = "Q" if name == "stream" else "d" if kind is float else "q"
        fields[name] = (8 * len(fields), code, kind)
    return fields
