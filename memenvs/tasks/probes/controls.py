"""Cheap memories that several probes share. Their scores are published as controls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from memenvs.engine import Control, Observation
from memenvs.tasks.probes.quiz import FIRST_KEY, VALUES, flags_of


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


class FadingSums:
    """Adds each colour to its key's sums, which all fade at one rate: no gate, and no erasing.

    A sum at or below `floor` cannot be read. A colour with no key is filed under the last one.
    """

    def __init__(self, dials: Any, decay: float, floor: float = 0.0) -> None:
        self.decay, self.floor, self.key = np.float32(decay), floor, 0
        self.sums = np.zeros((dials.keys, VALUES), np.float32)

    def act(self, observation: Observation) -> int:
        keys = observation[FIRST_KEY:-1]
        self.key = int(keys.argmax()) if keys.any() else self.key
        self.sums *= self.decay
        own = self.sums[self.key]
        own += observation[:VALUES]
        return int(own.argmax()) if own.max() > self.floor else 0


class LastAction:
    """Has no memory but its last action, as a network without one that is fed that action."""

    def __init__(self, choose: Callable[[Observation, int], int], first: int = 0) -> None:
        self.choose, self.action = choose, first

    def act(self, observation: Observation) -> int:
        self.action = self.choose(observation, self.action)
        return self.action


def last_action(choose: Callable[[Observation, int], int], first: int = 0) -> Control:
    return Control(lambda dials: LastAction(choose, first), "only its last action")


LAST_ITEM = Control(LastItem, "the colour that was shown last")
