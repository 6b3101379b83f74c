"""Small pieces of rules and of controls that several tasks share."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from memenvs.engine import Array, Observation, State, rule, shuffle
from memenvs.engine.task import Player

WINDOW = 4  # observations, the current one included


@rule
def deal(state: State, values: Array) -> None:
    """Fill an array with 0, 1, 2, ... in a random order: any prefix is a draw without repeats."""
    for index in range(len(values)):
        values[index] = index
    shuffle(state, values)


def raised(flags: Observation) -> int | None:
    """Which of a one-hot group of flags is raised, if any."""
    index = int(flags.argmax())
    return index if flags[index] else None


class FadingSum:
    """The memory of a `moving_average` control: a sum that shrinks before each addition."""

    def __init__(self, decay: float, total: Any = 0.0) -> None:
        self.decay, self.total = decay, total

    def add(self, numbers: Any) -> Any:
        """Add a number or an array, and return the new sum."""
        self.total = self.decay * self.total + numbers
        return self.total


class Window:
    """A solver that is shown only the last few observations. It plays 0 unless it is asked."""

    def __init__(
        self,
        solver: Callable[[Any], Player],
        dials: Any,
        asks: Callable[[Observation], bool],
        size: int = WINDOW,
    ) -> None:
        self.solver, self.dials, self.asks = solver, dials, asks
        self.recent: deque[Observation] = deque(maxlen=size)

    def act(self, observation: Observation) -> int:
        self.recent.append(observation.copy())
        if not self.asks(observation):
            return 0
        solver = self.solver(self.dials)
        return [solver.act(each) for each in self.recent][-1]
