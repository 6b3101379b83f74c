"""Dials: a task's settings, as a frozen dataclass that validates itself."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property as derived
from typing import Any, Self, TypeVar

import numpy as np

from memenvs.engine.state import per_class
from memenvs.support.checks import checked_flag, checked_integer, checked_number

__all__ = ["DialSpec", "Dials", "derived", "dial", "dial_specs"]

MAX_STEPS = 100_000_000
# Keywords of gym.make, make_vec, evaluate and their kin, which take dials as keywords too.
_RESERVED = frozenset(
    {"agent", "autoreset_mode", "episodes", "id", "name", "num_envs", "out", "render_mode"}
    | {"frameskip", "seed", "task_id", "view"}
)


def dial(
    default: Any,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[str] | None = None,
) -> Any:
    """Declare a dial. Numbers need `low` and `high`, both inclusive; strings may have `choices`."""
    limits = {"help": help, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=limits)


@dataclass(frozen=True)
class DialSpec:
    """One dial's type, default and limits."""

    name: str
    kind: type
    optional: bool
    default: Any
    help: str
    low: Any
    high: Any
    choices: Sequence[str] | None

    @property
    def allowed(self) -> str:
        """The allowed values, in words."""
        if self.kind is bool:
            words = "True or False"
        elif self.kind is str:
            words = " or ".join(map(repr, self.choices)) if self.choices else "a string"
        else:
            number = "an integer" if self.kind is int else "a number"
            words = f"{number} from {self.low:,} to {self.high:,}"
        return f"{words}, or None" if self.optional else words

    def clean(self, value: Any) -> Any:
        """The value as a plain Python one, or ValueError if it is not allowed."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if value is None and self.optional:
            return None
        with contextlib.suppress(ValueError):  # the error below also says if None is allowed
            if self.kind is bool:
                return checked_flag(self.name, value)
            if self.kind is not str:
                check = checked_integer if self.kind is int else checked_number
                return check(self.name, value, self.low, self.high)
            if isinstance(value, str) and (self.choices is None or value in self.choices):
                return str(value)
        raise ValueError(f"{self.name} must be {self.allowed}, not {value!r:.80}")


@dataclass(frozen=True, kw_only=True)
class Dials:
    """Subclass as a frozen dataclass whose fields are made by `dial`.

    Rules can read the int, float and bool dials, and every `@derived` property that is annotated
    as one of those or as an array. Optional and string dials reach rules through such a property.
    """

    max_steps: int | None = dial(
        None, "Time limit in steps. None uses the task's own.", low=1, high=MAX_STEPS
    )

    def __post_init__(self) -> None:
        for spec in dial_specs(type(self)):
            object.__setattr__(self, spec.name, spec.clean(getattr(self, spec.name)))
        self.check()

    def check(self) -> None:
        """Override to raise ValueError for dials that do not fit together."""

    @property
    def top(self) -> Self:
        """On a ladder, the top rung's dials, which lay out the spaces of all. Otherwise these."""
        top: Self = vars(self).get("_top", self)
        return top


D = TypeVar("D", bound=Dials)


@per_class
def dial_specs(dials: type) -> tuple[DialSpec, ...]:
    """The fields of a dataclass that `dial` made, the shared `max_steps` last."""
    hints = typing.get_type_hints(dials)
    specs = []
    for field in dataclasses.fields(dials):
        where = f"{dials.__name__}.{field.name}"
        kinds = set(typing.get_args(hints[field.name]) or [hints[field.name]])
        optional = type(None) in kinds
        kind, *others = kinds - {type(None)}
        if others or kind not in (int, float, bool, str) or "help" not in field.metadata:
            raise TypeError(f"{where} must be an int, float, bool or str made by dial()")
        if kind in (int, float) and None in (field.metadata["low"], field.metadata["high"]):
            raise TypeError(f"{where} needs both low= and high=")
        if field.name in _RESERVED and issubclass(dials, Dials):
            raise TypeError(f"{where} has a reserved name; choose another")
        specs.append(DialSpec(field.name, kind, optional, field.default, **field.metadata))
    return tuple(sorted(specs, key=lambda spec: spec.name == "max_steps"))
