"""Players of Chronicle with cheaper memories than the solver's."""

from __future__ import annotations

from collections import deque

import numpy as np

from memenvs.engine import Array, Observation
from memenvs.engine.compiler import compile_loop
from memenvs.tasks.text.chronicle.players import (
    FLEETS,
    HOMES,
    MOVED,
    OWNERS,
    Ledger,
    Solver,
    question_in,
)
from memenvs.tasks.text.chronicle.rules import (
    DOCK,
    EVENT_SIZE,
    HOME,
    LONGEST_STAY,
    MOST_NAMES,
    MOVE,
    OWNER,
    OWNERS_HOME,
    SALE,
    SWAP_FLEETS,
    SWAP_HOMES,
    ChronicleDials,
)

# By kind of event: where the files of its people, things or ports begin.
FILES = np.array([3, 0, 0, 1, 1, 2, 2, 2, 0, 1, 2]) * MOST_NAMES


class LastPages(Solver):
    """Reasons perfectly, but only from the last few pages."""

    def __init__(self, dials: ChronicleDials, count: int) -> None:
        super().__init__(dials)
        self.pages: deque[Observation] = deque(maxlen=count)

    def read(self, events: Observation) -> None:
        self.pages.append(events.copy())

    def consult(self) -> Ledger:
        ledger = Ledger(self.dials)
        ledger.enter(np.concatenate(self.pages))
        return ledger


class NeverOverwrite(Solver):
    """Believes the first thing that it reads about each person, thing and place."""

    def read(self, events: Observation) -> None:
        if (wanted := EVENT_SIZE * self.dials.subjects - self.ledger.time) > 0:
            self.ledger.enter(events[:wanted])


def _keep_latest(events: Array, files: Array, lines: int, kept: Array) -> None:
    counts = np.zeros(4 * MOST_NAMES, np.int64)
    for row in range(len(events) - 1, -1, -1):
        kind = int(events[row, 0])
        for column in range(1, 3 if kind >= SWAP_HOMES else 2):
            file = files[kind] + int(events[row, column])
            counts[file] += 1
            kept[row] |= counts[file] <= lines


_keep_latest_quickly = compile_loop(_keep_latest, "Chronicle", {})


class LastLines(Solver):
    """Files each event, unread, under whatever it changes, and keeps the latest few of each file.

    When it is asked, it reasons perfectly from all the files together.
    """

    def __init__(self, dials: ChronicleDials, lines: int) -> None:
        super().__init__(dials)
        self.lines = lines
        self.events = np.zeros((0, EVENT_SIZE), np.float32)

    def read(self, events: Observation) -> None:
        rows = np.concatenate([self.events, events.reshape(-1, EVENT_SIZE)])
        kept = np.zeros(len(rows), bool)
        _keep_latest_quickly(rows, FILES, self.lines, kept)
        self.events = rows.compress(kept, axis=0)

    def consult(self) -> Ledger:
        ledger = Ledger(self.dials)
        ledger.enter(self.events.ravel())
        return ledger


class LastMention(LastLines):
    """Keeps the latest event about each person, thing and place, and looks up one per name.

    It is a search by name that always finds the newest hit, and searches only once.
    """

    def __init__(self, dials: ChronicleDials) -> None:
        super().__init__(dials, 1)

    def act(self, observation: Observation) -> int:
        if not observation[0]:
            return super().act(observation)
        kind, *named = question_in(observation)
        group = 0 if kind in (HOME, LONGEST_STAY) else 1 if kind in (OWNER, OWNERS_HOME) else 2
        kinds, subjects, others = self.events.T
        here, latest = FILES[kinds.astype(int)] == group * MOST_NAMES, set()
        for name in named[: None if kind == LONGEST_STAY else 1]:
            about = here & ((subjects == name) | (kinds >= SWAP_HOMES) & (others == name))
            latest.update(about.nonzero()[0][-1:].tolist())
        ledger = Ledger(self.dials)
        ledger.enter(self.events[sorted(latest)].ravel())
        return ledger.respond(observation)


class Commonest(Solver):
    """Counts every event, as a memory that only adds would, and believes the commonest."""

    def __init__(self, dials: ChronicleDials) -> None:
        super().__init__(dials)
        self.counts = np.zeros((SWAP_FLEETS + 1, MOST_NAMES, MOST_NAMES), int)
        self.strides = np.array([MOST_NAMES**2, MOST_NAMES, 1], np.float32)

    def read(self, events: Observation) -> None:
        places = events.reshape(-1, EVENT_SIZE) @ self.strides
        np.add.at(self.counts.reshape(-1), places.astype(int), 1)

    def consult(self) -> Ledger:
        facts = self.ledger.facts
        for row, kind in ((HOMES, MOVE), (OWNERS, SALE), (FLEETS, DOCK)):
            facts[row] = self.counts[kind].argmax(axis=1)
        facts[MOVED] = self.counts[MOVE].sum(axis=1)  # who has moved least has stayed longest
        return self.ledger
