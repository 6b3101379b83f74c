"""Cheap memories that a probe must not reward. Their scores are published as its controls."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from memenvs.engine import Control, Observation
from memenvs.engine.task import Player
from memenvs.tasks.probes.quiz import VALUES, flags_of, is_question

WINDOW = 4  # observations, the current one included


class LastItem:
    """Answers with the value that was shown last."""

    def __init__(self, dials: Any) -> None:
        self.value = 0

    def act(self, observation: Observation) -> int:
        flags = flags_of(observation)
        if flags and flags[0] < VALUES:
            self.value = flags[0]
        return self.value


class Commonest:
    """Answers with the value that was shown most often, beside any key."""

    def __init__(self, dials: Any) -> None:
        self.counts = [0] * VALUES

    def act(self, observation: Observation) -> int:
        flags = flags_of(observation)
        if flags and flags[0] < VALUES:
            self.counts[flags[0]] += 1
        return self.counts.index(max(self.counts))


class Window:
    """A solver that is shown only the last few observations."""

    def __init__(self, solver: Callable[[Any], Player], dials: Any, size: int = WINDOW) -> None:
        self.solver, self.dials = solver, dials
        self.recent: deque[Observation] = deque(maxlen=size)

    def act(self, observation: Observation) -> int:
        self.recent.append(observation)
        if not is_question(observation):
            return 0
        solver = self.solver(self.dials)
        return [solver.act(each) for each in self.recent][-1]


LAST_ITEM = Control(LastItem, "the colour that was shown last")


def last_four_steps(solver: Callable[[Any], Player]) -> Control:
    return Control(partial(Window, solver), "the last four observations")
