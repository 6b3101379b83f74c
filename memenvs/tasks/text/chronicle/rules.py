"""The rules of Chronicle. A subject is a person, a thing or a place, numbered in that order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Dials,
    Observation,
    State,
    array,
    below,
    between,
    chance,
    derived,
    dial,
    rule,
    shuffle,
)

NONE = -1
MOST_NAMES = 64  # of people and of things
COUNTS = 10  # a port holds from 0 to 9 ships
RIVALS = 3  # people in a question about order
QUESTION_SIZE = 1 + RIVALS  # its kind, then what it names
EVENT_SIZE = 3  # its kind, its subject, and a place, a person or a number

# Kinds of event and of question. In an observation, 0 means that there is none.
MOVE, JOIN, SALE, CANCEL, DOCK, SAIL, STORM = range(1, 8)
SWAP_HOMES, SWAP_OWNERS, SWAP_FLEETS = range(8, 11)  # from version 1 on
HOME, OWNER, OWNERS_HOME, LONGEST_STAY, SHIPS = range(1, 6)
QUESTION_KINDS = 5

# Actions: continue, then every count, every place and every person.
CONTINUE, FIRST_COUNT, FIRST_PLACE = 0, 1, 1 + COUNTS


@dataclass(frozen=True)
class ChronicleDials(Dials):
    pages: int = dial(100, "Pages in an episode.", low=1, high=100_000)
    events: int = dial(120, "Events on a page.", low=1, high=2000)
    questions: int = dial(60, "Questions in an episode.", low=1, high=100_000)
    people: int = dial(32, "People in the story.", low=RIVALS, high=MOST_NAMES)
    things: int = dial(32, "Things that they own.", low=1, high=MOST_NAMES)
    places: int = dial(16, "Towns, each with a port.", low=2, high=32)
    rest: int = dial(
        30, "Mean number of pages for which nothing happens to a subject.", low=1, high=100_000
    )
    indirect: float = dial(
        0.3, "Chance that a move is to another person's town, unnamed.", low=0, high=1
    )
    cancelled: float = dial(0.5, "Chance that a sale is later cancelled.", low=0, high=1)

    def check(self) -> None:
        if self.pages * self.events < self.subjects:
            raise ValueError(
                f"pages x events ({self.pages * self.events}) must be at least people + things + "
                f"places ({self.subjects}), since an event introduces each of them"
            )

    @derived
    def first_place(self) -> int:
        """Among the subjects."""
        return self.people + self.things

    @derived
    def subjects(self) -> int:
        return self.people + self.things + self.places

    @derived
    def first_person(self) -> int:
        """Among the actions."""
        return FIRST_PLACE + self.places

    @derived
    def opening(self) -> int:
        """The pages before the first question: a quarter of all, once everyone is introduced."""
        return max(self.pages // 4, -(-self.subjects // self.events) - 1)


def _per_subject(dials: ChronicleDials) -> int:
    return dials.subjects


class Story(State):
    turned: int  # pages so far, the present one included
    told: int  # events so far
    answered: int
    points: int
    max_points: int
    last_kind: int  # of question
    asking: bool
    answer: int
    question: Array = array(lambda dials: QUESTION_SIZE)
    page: Array = array(lambda dials: EVENT_SIZE * dials.events, np.int8)
    cast: Array = array(_per_subject)  # the first half are busy, and the others rest
    value: Array = array(_per_subject)  # a person's town, a thing's owner, a port's ships
    former: Array = array(_per_subject)  # whom a cancellation would give a thing back to
    changed: Array = array(_per_subject)  # the number of its latest event
    unasked: Array = array(_per_subject, bool)  # it has changed since its introduction or question


@rule
def move(state: Story, dials: ChronicleDials, person: int, first: bool) -> tuple[int, int]:
    homes = state.value
    if first:
        homes[person] = below(state, dials.places)
        return MOVE, int(homes[person])
    if chance(state, dials.indirect):
        host = below(state, dials.people)
        if homes[host] != homes[person]:
            homes[person] = homes[host]
            return JOIN, host
    homes[person] = (homes[person] + between(state, 1, dials.places - 1)) % dials.places
    return MOVE, int(homes[person])


@rule
def trade(state: Story, dials: ChronicleDials, thing: int, first: bool) -> tuple[int, int]:
    owners, former = state.value, state.former
    if first:
        owners[thing], former[thing] = below(state, dials.people), NONE
    elif former[thing] != NONE and chance(state, dials.cancelled):
        owners[thing], former[thing] = former[thing], NONE
        return CANCEL, 0
    else:
        former[thing] = owners[thing]
        owners[thing] = (owners[thing] + between(state, 1, dials.people - 1)) % dials.people
    return SALE, int(owners[thing])


@rule
def traffic(state: Story, place: int, first: bool) -> tuple[int, int]:
    """The new count is drawn evenly, and the event is what leads to it. So counts stay even."""
    before = int(state.value[place])
    after = below(state, COUNTS) if first else (before + between(state, 1, COUNTS - 1)) % COUNTS
    state.value[place] = after
    if after == 0:
        return STORM, 0
    return (DOCK, after - before) if after > before else (SAIL, before - after)


@rule
def happen(state: Story, dials: ChronicleDials, subject: int, first: bool) -> tuple[int, int, int]:
    """Change a subject, and give the three numbers of the event."""
    if subject < dials.people:
        kind, value = move(state, dials, subject, first)
        return kind, subject, value
    if subject < dials.first_place:
        kind, value = trade(state, dials, subject, first)
        return kind, subject - dials.people, value
    kind, value = traffic(state, subject, first)
    return kind, subject - dials.first_place, value


@rule
def write_page(state: Story, dials: ChronicleDials) -> None:
    cast, page, told, busy = state.cast, state.page, state.told, dials.subjects // 2
    for start in range(0, len(page), EVENT_SIZE):
        first = told < dials.subjects
        subject = int(cast[told if first else below(state, busy)])
        page[start], page[start + 1], page[start + 2] = happen(state, dials, subject, first)
        told += 1
        state.changed[subject] = told
        state.unasked[subject] = not first
    state.told = told
    state.turned += 1


@rule
def change_cast(state: Story, dials: ChronicleDials) -> None:
    """Some resting subjects become busy, and each sends a busy one to rest."""
    cast, busy = state.cast, dials.subjects // 2
    for seat in range(busy, dials.subjects):
        if below(state, dials.rest) == 0:
            other = below(state, busy)
            cast[seat], cast[other] = cast[other], cast[seat]


@rule
def pick(state: Story, dials: ChronicleDials, first: int, count: int, taken: Array) -> int:
    """One of `count` subjects, counted from `first`, that is not taken.

    It is any unasked one that has been quiet for half a rest, or else the nearest to that. No value
    is looked at, so a question says nothing of its answer.
    """
    best, chosen, equals = -1, 0, 0
    for index in range(count):
        quiet = min(state.told - state.changed[first + index], dials.events * dials.rest // 2)
        merit = 1 + quiet if state.unasked[first + index] else 0
        for other in taken:
            if other == index:
                merit = -2
        if merit > best:
            best, equals = merit, 0
        if merit == best:
            equals += 1
            if below(state, equals) == 0:
                chosen = index
    return chosen


@rule
def ask_order(state: Story, dials: ChronicleDials) -> None:
    rivals = state.question[1:]
    for index in range(RIVALS):
        rivals[index] = pick(state, dials, 0, dials.people, rivals[:index])
    shuffle(state, rivals)
    longest = rivals[0]
    for person in rivals:
        if state.changed[person] < state.changed[longest]:
            longest = person
    state.answer = dials.first_person + longest


@rule
def ask(state: Story, dials: ChronicleDials) -> None:
    kind = state.last_kind = state.last_kind % QUESTION_KINDS + 1
    question = state.question
    question[0], question[2], question[3] = kind, 0, 0
    if kind == LONGEST_STAY:
        ask_order(state, dials)
        return
    first, count = dials.people, dials.things
    if kind == HOME:
        first, count = 0, dials.people
    elif kind == SHIPS:
        first, count = dials.first_place, dials.places
    question[1] = pick(state, dials, first, count, question[:0])
    state.unasked[first + question[1]] = False
    value = state.value[first + question[1]]
    if kind == SHIPS:
        state.answer = FIRST_COUNT + value
    elif kind == OWNER:
        state.answer = dials.first_person + value
    else:
        state.answer = FIRST_PLACE + (value if kind == HOME else state.value[value])


@rule
def asks_next(state: Story, dials: ChronicleDials) -> bool:
    """Ask a question if one is due, or else get ready for a page. A question follows the last."""
    due = dials.questions * (state.turned - dials.opening) // (dials.pages - dials.opening)
    state.asking = state.answered < due
    if state.asking:
        ask(state, dials)
    elif state.told >= dials.subjects:
        change_cast(state, dials)
    return state.asking


@rule
def begin(state: Story, dials: ChronicleDials) -> None:
    for subject in range(dials.subjects):
        state.cast[subject] = subject
    shuffle(state, state.cast)
    state.last_kind = below(state, QUESTION_KINDS)
    state.max_points = dials.questions


@rule
def mark(state: Story, dials: ChronicleDials, action: int) -> tuple[float, int]:
    right = state.asking and action == state.answer
    reward = 1.0 if right else 0.0
    state.points += right
    state.answered += state.asking
    if state.answered == dials.questions:
        state.asking = False
        return reward, WON if state.points == dials.questions else LOST
    return reward, PLAYING


@rule
def reset(state: Story, dials: ChronicleDials) -> None:
    begin(state, dials)
    if not asks_next(state, dials):
        write_page(state, dials)


@rule
def step(state: Story, dials: ChronicleDials, action: int) -> tuple[float, int]:
    reward, outcome = mark(state, dials, action)
    if outcome == PLAYING and not asks_next(state, dials):
        write_page(state, dials)
    return reward, outcome


@rule
def answer(state: Story, dials: ChronicleDials) -> int:
    return state.answer if state.asking else NONE


@rule
def observe(state: Story, dials: ChronicleDials, out: Observation) -> None:
    if state.asking:
        for index in range(QUESTION_SIZE):
            out[index] = state.question[index]
    elif state.answered < dials.questions:
        page, events = state.page, out[QUESTION_SIZE:]
        for index in range(len(page)):
            events[index] = page[index]


@rule
def reveal(state: Story, dials: ChronicleDials, out: Observation) -> None:
    changed, ranks = state.changed, out[dials.subjects + dials.things :]
    for subject in range(dials.subjects):
        out[subject] = state.value[subject]
    for thing in range(dials.things):
        if changed[dials.people + thing]:
            out[dials.subjects + thing] = state.former[dials.people + thing] + 1
    for person in range(dials.people):
        ranks[person] = (changed[: dials.people] < changed[person]).sum()


@rule
def mask(observation: Observation, dials: ChronicleDials, out: Array) -> None:
    kind = int(observation[0])
    if kind == LONGEST_STAY:
        for index in range(1, QUESTION_SIZE):  # % keeps a made-up observation within bounds
            out[dials.first_person + int(observation[index]) % dials.people] = 1
        return
    first, count = CONTINUE, 1
    if kind == SHIPS:
        first, count = FIRST_COUNT, COUNTS
    elif kind == OWNER:
        first, count = dials.first_person, dials.people
    elif kind:
        first, count = FIRST_PLACE, dials.places
    for action in range(first, first + count):
        out[action] = 1


@rule
def score(state: Story, dials: ChronicleDials) -> float:
    return state.points / dials.questions


def observation_size(dials: ChronicleDials) -> int:
    return QUESTION_SIZE + EVENT_SIZE * dials.events


def ceiling(dials: ChronicleDials) -> float:
    """Each kind of question is as likely as any other, and so is each answer that fits it."""
    return (2 / dials.places + 1 / dials.people + 1 / RIVALS + 1 / COUNTS) / QUESTION_KINDS
