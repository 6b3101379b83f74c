"""The solver of Chronicle, and its memoryless policy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from memenvs.engine import Array, Observation
from memenvs.engine.compiler import compile_loop
from memenvs.tasks.text.chronicle.rules import (
    CANCEL,
    CONTINUE,
    COUNTS,
    DOCK,
    EVENT_SIZE,
    FIRST_COUNT,
    FIRST_PLACE,
    HOME,
    JOIN,
    LONGEST_STAY,
    MOST_NAMES,
    MOVE,
    NONE,
    OWNER,
    OWNERS_HOME,
    QUESTION_SIZE,
    SAIL,
    SALE,
    STORM,
    SWAP_FLEETS,
    SWAP_HOMES,
    SWAP_OWNERS,
    ChronicleDials,
)

HOMES, MOVED, OWNERS, FORMER_OWNERS, FLEETS = range(5)  # the rows of a ledger


def _enter(events: Observation, facts: Array, time: int) -> None:
    for start in range(0, len(events), EVENT_SIZE):
        kind, subject, value = int(events[start]), int(events[start + 1]), int(events[start + 2])
        if not (0 <= subject < MOST_NAMES and 0 <= value < MOST_NAMES):
            raise ValueError("this is no observation of Chronicle: an index is out of range")
        if kind in (MOVE, JOIN):
            facts[HOMES, subject] = value if kind == MOVE else facts[HOMES, value]
            facts[MOVED, subject] = time + start
        elif kind in (SALE, CANCEL):
            owner = value if kind == SALE else facts[FORMER_OWNERS, subject]
            facts[FORMER_OWNERS, subject] = facts[OWNERS, subject] if kind == SALE else NONE
            facts[OWNERS, subject] = owner
        elif kind == STORM:
            facts[FLEETS, subject] = 0
        elif kind in (DOCK, SAIL):
            # Where events were missed, the limits pull a wrong count towards the right one.
            ships = max(0, facts[FLEETS, subject]) + (value if kind == DOCK else -value)
            facts[FLEETS, subject] = max(1, min(ships, COUNTS - 1))
        elif kind in (SWAP_HOMES, SWAP_OWNERS, SWAP_FLEETS):
            row = HOMES if kind == SWAP_HOMES else OWNERS if kind == SWAP_OWNERS else FLEETS
            facts[row, subject], facts[row, value] = facts[row, value], facts[row, subject]
            if kind == SWAP_HOMES:
                facts[MOVED, subject], facts[MOVED, value] = time + start, time + start + 1
            elif kind == SWAP_OWNERS:
                facts[FORMER_OWNERS, subject] = facts[FORMER_OWNERS, value] = NONE


_enter_quickly = compile_loop(_enter, "Chronicle", {})


class Ledger:
    """What follows from some events, read in order. Whatever they leave open is NONE."""

    def __init__(self, dials: ChronicleDials) -> None:
        self.dials = dials
        self.facts = np.full((5, MOST_NAMES), NONE)
        self.time = 0

    def enter(self, events: Observation) -> None:
        """Take in events, laid out as on a page."""
        _enter_quickly(events, self.facts, self.time)
        self.time += len(events)

    def recall(self, question: Sequence[int]) -> int:
        """The place, person or count that is asked for, or NONE."""
        kind, subject = question[:2]
        if kind == LONGEST_STAY:
            return min(question[1:], key=self.facts[MOVED].__getitem__)
        if kind == OWNERS_HOME:
            owner = self.facts[OWNERS, subject]
            return NONE if owner == NONE else int(self.facts[HOMES, owner])
        return int(
            self.facts[HOMES if kind == HOME else OWNERS if kind == OWNER else FLEETS, subject]
        )

    def respond(self, observation: Observation) -> int:
        """The action that answers a question, with a guess where the ledger is silent."""
        question = question_in(observation)
        return action_for(self.dials, question[0], max(0, self.recall(question)))


def question_in(observation: Observation) -> list[int]:
    return [int(number) for number in observation[:QUESTION_SIZE].tolist()]


def action_for(dials: ChronicleDials, kind: int, value: int) -> int:
    """The action that gives this place, person or count to a question of this kind."""
    if kind in (OWNER, LONGEST_STAY):
        return dials.first_person + value
    return value + (FIRST_PLACE if kind in (HOME, OWNERS_HOME) else FIRST_COUNT)


def memoryless(observation: Observation, dials: ChronicleDials, random: np.random.Generator) -> int:
    """Every answer that fits is as good as any other."""
    kind, subject, *_ = question_in(observation)
    return action_for(dials, kind, subject if kind == LONGEST_STAY else 0) if kind else CONTINUE


class Solver:
    """Keeps a ledger: two numbers for each person and thing, and one for each port."""

    def __init__(self, dials: ChronicleDials) -> None:
        self.dials = dials
        self.ledger = Ledger(dials)

    def read(self, events: Observation) -> None:
        self.ledger.enter(events)

    def consult(self) -> Ledger:
        return self.ledger

    def act(self, observation: Observation) -> int:
        if observation[0]:
            return self.consult().respond(observation)
        self.read(np.ascontiguousarray(observation[QUESTION_SIZE:], np.float32))
        return CONTINUE
