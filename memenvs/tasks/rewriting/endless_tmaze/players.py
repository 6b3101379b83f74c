"""The solver of EndlessTMaze, and players that walk as it does with less memory."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.common import FadingSum
from memenvs.tasks.rewriting.endless_tmaze.rules import (
    CANCEL,
    Action,
    MazeDials,
    Sight,
    sight,
    time_limit,
)


def uncancelled(signs: Iterable[int]) -> int:
    """The latest of these signs that still stands, or a guess if none does."""
    pile: list[int] = []
    for sign in signs:
        pile = pile[:-1] if sign == CANCEL else [*pile, sign]
    return pile[-1] if pile else Action.LEFT


class Walker:
    """Notes each cell, and tries its turn once on each that may be the junction."""

    def __init__(self, dials: MazeDials) -> None:
        self.dials = dials
        self.position = -1
        self.tried = False

    def note(self, seen: Sight) -> None:
        raise NotImplementedError

    def turn(self, color: int) -> int:
        raise NotImplementedError

    def act(self, observation: Observation) -> int:
        seen = sight(observation, self.dials)
        if seen.position != self.position:  # a turn that goes nowhere shows the same sign again
            self.note(seen)
        self.position = seen.position
        self.tried = not self.tried and seen.junction is not False
        return self.turn(seen.color) if self.tried else Action.FORWARD


class Solver(Walker):
    """Keeps a pile of signs for each colour, at most `depth` of them."""

    def __init__(self, dials: MazeDials, depth: int | None = None) -> None:
        super().__init__(dials)
        self.piles: dict[int, deque[int]] = defaultdict(lambda: deque(maxlen=depth or dials.depth))

    def note(self, seen: Sight) -> None:
        pile = self.piles[seen.color]
        if seen.sign == CANCEL and pile:
            pile.pop()
        elif seen.sign in (Action.LEFT, Action.RIGHT):
            pile.append(seen.sign)

    def turn(self, color: int) -> int:
        return uncancelled(self.piles[color])


class NeverOverwrite(Walker):
    """Keeps the first sign of each colour."""

    def __init__(self, dials: MazeDials) -> None:
        super().__init__(dials)
        self.first: dict[int, int] = {}

    def note(self, seen: Sight) -> None:
        if seen.sign:
            self.first.setdefault(seen.color, seen.sign)

    def turn(self, color: int) -> int:
        return self.first[color]


class MovingAverage(Walker):
    """Takes each colour's cue from the sign of one number, which fades on every cell."""

    def __init__(self, dials: MazeDials, decay: float = 0.5) -> None:
        super().__init__(dials)
        self.traces: dict[int, FadingSum] = defaultdict(lambda: FadingSum(decay))

    def note(self, seen: Sight) -> None:
        for trace in self.traces.values():
            trace.add(0)
        self.traces[seen.color].total += (seen.sign == Action.LEFT) - (seen.sign == Action.RIGHT)

    def turn(self, color: int) -> int:
        return Action.LEFT if self.traces[color].total > 0 else Action.RIGHT


class Undoing(MovingAverage):
    """Halves a colour's number only at its signs, and at a cancel takes one sign's worth off it."""

    def note(self, seen: Sight) -> None:
        trace = self.traces[seen.color]
        if seen.sign == CANCEL:
            trace.total -= np.sign(trace.total)
        elif seen.sign:
            trace.add(1 if seen.sign == Action.LEFT else -1)


class LastCells(Walker):
    """Reasons perfectly, but only from the last few cells."""

    def __init__(self, dials: MazeDials, cells: int) -> None:
        super().__init__(dials)
        self.recent: deque[Sight] = deque(maxlen=cells)

    def note(self, seen: Sight) -> None:
        self.recent.append(seen)

    def turn(self, color: int) -> int:
        return uncancelled(seen.sign for seen in self.recent if seen.sign and seen.color == color)


class LastSigns(Walker):
    """Reasons perfectly, but only from the last few signs of each colour."""

    def __init__(self, dials: MazeDials, signs: int) -> None:
        super().__init__(dials)
        self.recent: dict[int, deque[int]] = defaultdict(lambda: deque(maxlen=signs))

    def note(self, seen: Sight) -> None:
        if seen.sign:
            self.recent[seen.color].append(seen.sign)

    def turn(self, color: int) -> int:
        return uncancelled(self.recent[color])


def memoryless(observation: Observation, dials: MazeDials, random: np.random.Generator) -> int:
    """Guesses the turn. Where the junction is uncertain, it trades probing against the clock."""
    junction = sight(observation, dials).junction
    if junction is None:
        junction = random.random() >= _walking_chance(dials)
    return Action.LEFT if junction else Action.FORWARD


def _walking_chance(dials: MazeDials) -> float:
    # A memoryless player seldom passes two corridors, so it can spend the whole time limit on
    # about that many. Each step forward on an uncertain cell risks the junction's wall.
    uncertain_cells = (dials.length - dials.shortest) / 2
    return min(0.5, (uncertain_cells / (dials.max_steps or time_limit(dials))) ** 0.5 / 2)


def ceiling(dials: MazeDials) -> float:
    return float((1 - 2.0**-dials.most_corridors) / dials.most_corridors)
