"""Cheap memories that a probe must not reward. Their scores are published as its controls."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Control, Observation
from memenvs.tasks.probes.quiz import VALUES, flags_of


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


LAST_ITEM = Control(LastItem, "the colour that was shown last")
