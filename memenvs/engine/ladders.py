"""A ladder: settings of a task's dials, from easy to hard, that share one pair of spaces."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from memenvs.engine.columns import Columns
from memenvs.engine.dials import Dials, dial_specs
from memenvs.support.checks import checked_number

MAX_RUNGS = 64
PACE = 0.25  # the rungs that a copy rises after an episode with a score of 1


@dataclass(frozen=True)
class Ladder:
    """A table of dials, such as `Ladder("length, bits", [(2, 1), (8, 1), (8, 2)])`.

    Args:
        dial: The dials that it turns, separated by commas. The others keep their defaults.
        rungs: Their values, the lowest rung first. For one dial, plain values will do.
        extrapolates: For the exam: whether twice the top rung is a fair test too.
        reach: From the dials, the most steps from a needed observation to its question. A ladder
            that has this is for the exam: it turns one rising dial, and gets no id that climbs.
        mark: A copy rises after a higher score, and sinks after a lower one. Put it about midway
            between the memoryless policy and the solver. It is one number, or one for each rung.
        trained: For the exam: the values of the dial that it trains on, if not the rungs.
    """

    dial: str
    rungs: Sequence[Any]
    extrapolates: bool = False
    reach: Callable[[Any], int] | None = None
    mark: float | Sequence[float] = 0.7
    trained: Sequence[int] = ()

    @property
    def names(self) -> list[str]:
        """The dials that it turns."""
        return [name.strip() for name in self.dial.split(",")]

    @property
    def settings(self) -> list[dict[str, Any]]:
        """Those dials on each rung."""
        rows = [row if isinstance(row, tuple | list) else (row,) for row in self.rungs]
        if wrong := [row for row in rows if len(row) != len(self.names)]:
            raise ValueError(f"each rung needs a value for {self.dial}, and one is {wrong[0]}")
        return [dict(zip(self.names, row, strict=True)) for row in rows]

    @property
    def marks(self) -> list[float]:
        """The mark of each rung."""
        marks = self.mark if isinstance(self.mark, Sequence) else [self.mark] * len(self.rungs)
        if len(marks) != len(self.rungs):
            raise ValueError(f"a ladder of {len(self.rungs)} rungs has {len(marks)} marks")
        return [checked_number("a rung's mark", mark, 0.01, 0.99) for mark in marks]

    def check(self, dials: type[Dials]) -> None:
        """Raise ValueError unless this is a table of those dials."""
        specs = {spec.name: spec for spec in dial_specs(dials)}
        if unknown := [name for name in self.names if name not in specs]:
            raise ValueError(f"the ladder names {unknown[0]!r}, which is not a dial")
        if not 1 <= len(self.marks) <= MAX_RUNGS:
            raise ValueError(f"a ladder has 1 to {MAX_RUNGS} rungs, not {len(self.rungs)}")
        settings = self.settings
        if self.reach or self.extrapolates:
            if len(self.names) > 1 or list(self.rungs) != sorted(set(self.rungs)):
                raise ValueError(f"the exam's rungs must rise on one dial, not be {self.rungs}")
            for value in (*self.trained, self.rungs[-1] * (2 if self.extrapolates else 1)):
                specs[self.dial].clean(value)
        for number, setting in enumerate(settings):
            if setting in settings[:number]:
                raise ValueError(f"rungs {settings.index(setting)} and {number} are the same")
            for name, value in setting.items():
                specs[name].clean(value)


class Spaces(NamedTuple):
    """What a task's arrays and actions mean at some dials."""

    columns: Columns
    actions: Sequence[str]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        seen, unseen = self.columns.observation, self.columns.hidden
        return (
            {"the number of actions": (len(self.actions),)}
            | {f"the part {name!r}": part.shape for name, part in seen.items()}
            | {f"the hidden part {name!r}": part.shape for name, part in unseen.items()}
        )

    def difference(self, other: Spaces) -> str | None:
        """The first thing whose shape is not the same in both, if there is one."""
        own, others = self.shapes, other.shapes
        return next((what for what in own | others if own.get(what) != others.get(what)), None)


def under(top: Dials, values: Mapping[str, Any]) -> Any:
    """Dials of the same class, whose `top` is this one from their first check on."""
    dials: Any = object.__new__(type(top))
    vars(dials)["_top"] = top
    dials.__init__(**values)
    return dials


def stacked(
    kind: type[Dials], settings: Sequence[Mapping[str, Any]], spaces: Callable[[Any], Spaces]
) -> tuple[Any, ...]:
    """The dials of these rungs in the spaces of the last, or ValueError if one does not fit."""
    alone = [kind(**setting) for setting in settings]
    shapes = [spaces(dials).shapes for dials in alone]
    for number, (lower, upper) in enumerate(itertools.pairwise(shapes)):
        for what, shape in lower.items():
            if what not in upper or any(a > b for a, b in zip(shape, upper[what], strict=True)):
                raise ValueError(
                    f"a ladder's spaces may only grow, but {what} goes from {shape} on rung "
                    f"{number} to {upper.get(what, 'nothing')} on the next"
                )
    rungs = [under(alone[-1], setting) for setting in settings[:-1]]
    top = spaces(alone[-1])
    for number, own in enumerate(map(spaces, rungs)):
        if (odd := top.difference(own)) or [*own.actions] != [*top.actions]:
            raise ValueError(
                f"rung {number} differs from the top rung in {odd or 'its actions'}; "
                "lay out observations and actions by `dials.top`"
            )
    return (*rungs, alone[-1])
