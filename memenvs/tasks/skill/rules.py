"""The rules. `reset` deals the whole episode, so no action changes what is seen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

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
    derived,
    dial,
    rule,
    uniform,
)
from memenvs.tasks.common import WINDOW
from memenvs.tasks.probes.quiz import NOTHING, VALUES

PARTS = ("remember", "ignore", "overwrite", "use")  # the dials that make a rule
HALVES = ("top", "bottom")
IGNORED = ("nothing", "starred", "plain")
OVERWRITES = ("always", "never", "late")
USES = ("name", "opposite", "turn")
ALWAYS, NEVER, LATE = range(3)
NAME, OPPOSITE, TURN = range(3)

SIGNS = 20
LOUDNESS = 0.5  # the static lies between this and its negative
TOP, BOTTOM, NUMBER, STAR, BOX, ASKED = range(6)  # the columns of `Table.cards`
STAR_FLAG = 3 * VALUES  # in an observation, after the one-hot top, bottom and number
FIRST_SIGN = STAR_FLAG + 1
FIRST_BOX = FIRST_SIGN + SIGNS


@dataclass(frozen=True)
class SkillDials(Dials):
    remember: str = dial("top", "The half of a card whose colour counts.", choices=HALVES)
    ignore: str = dial("nothing", "The cards that do not go into their box.", choices=IGNORED)
    overwrite: str = dial(
        "always",
        "A box holds its latest card, its first, or with 'late' the one before its latest.",
        choices=OVERWRITES,
    )
    use: str = dial(
        "name",
        "Answer with the box's colour, its opposite, or the colour that many places further on.",
        choices=USES,
    )
    sign: int = dial(0, "The flag that tells this task from others.", low=0, high=SIGNS - 1)
    boxes: int = dial(3, "Colours to keep in mind at once.", low=2, high=16)
    steps: int = dial(16, "Cards in an episode.", low=8, high=4096)
    static: int = dial(0, "Random numbers in each observation.", low=0, high=4096)

    @derived
    def half(self) -> int:
        return HALVES.index(self.remember)

    @derived
    def ignored_star(self) -> int:
        """A card is ignored if its star flag has this value."""
        return {"nothing": NOTHING, "starred": 1, "plain": 0}[self.ignore]

    @derived
    def overwriting(self) -> int:
        return OVERWRITES.index(self.overwrite)

    @derived
    def usage(self) -> int:
        return USES.index(self.use)

    @derived
    def first_static(self) -> int:
        return FIRST_BOX + 2 * self.boxes


class Table(State):
    position: int
    scored: int  # questions that count towards the score
    right: int  # those of them that were answered right
    cards: Array = array(lambda dials: (dials.steps, 6), np.int8)
    # For each step and box, the step whose card the box then holds.
    held: Array = array(lambda dials: (dials.steps, dials.boxes), np.int16)
    latest: Array = array(lambda dials: dials.boxes, np.int16)  # used while dealing
    noise: Array = array(lambda dials: max(1, dials.static), np.float32)


@rule
def reset(state: Table, dials: SkillDials) -> None:
    while state.scored == 0:  # which does not depend on the colours, so they stay even
        deal_cards(state, dials)
    hiss(state, dials)


@rule
def deal_cards(state: Table, dials: SkillDials) -> None:
    for box in range(dials.boxes):
        state.latest[box] = NOTHING
    for time in range(dials.steps):
        for column in range(STAR):
            state.cards[time, column] = below(state, VALUES)
        state.cards[time, STAR] = below(state, 2)
        state.cards[time, BOX] = below(state, dials.boxes)
        for box in range(dials.boxes):
            state.held[time, box] = state.held[time - 1, box] if time else NOTHING
        if state.cards[time, STAR] != dials.ignored_star:
            put(state, dials, time, int(state.cards[time, BOX]))
        asked = below(state, dials.boxes)
        state.cards[time, ASKED] = NOTHING if state.held[time, asked] == NOTHING else asked
        state.scored += counts(state, time)


@rule
def put(state: Table, dials: SkillDials, time: int, box: int) -> None:
    if dials.overwriting == LATE:
        state.held[time, box] = state.latest[box]
    elif dials.overwriting == ALWAYS or state.latest[box] == NOTHING:
        state.held[time, box] = time
    state.latest[box] = time


@rule
def hiss(state: Table, dials: SkillDials) -> None:
    for index in range(dials.static):
        state.noise[index] = LOUDNESS * (2 * uniform(state) - 1)


@rule
def counts(state: Table, time: int) -> bool:
    asked = state.cards[time, ASKED]
    return bool(asked != NOTHING and time - int(state.held[time, asked]) >= WINDOW)


@rule
def used(colour: int, number: int, usage: int) -> int:
    if usage == TURN:
        return (colour + number) % VALUES
    return VALUES - 1 - colour if usage == OPPOSITE else colour


@rule
def answer(state: Table, dials: SkillDials) -> int:
    time = state.position
    if time == dials.steps or state.cards[time, ASKED] == NOTHING:
        return NOTHING
    colour = state.cards[state.held[time, state.cards[time, ASKED]], dials.half]
    return used(int(colour), int(state.cards[time, NUMBER]), dials.usage)


@rule
def step(state: Table, dials: SkillDials, action: int) -> tuple[float, int]:
    right = action == answer(state, dials)
    if right and counts(state, state.position):
        state.right += 1
    state.position += 1
    hiss(state, dials)
    reward = 1.0 if right else 0.0
    if state.position < dials.steps:
        return reward, PLAYING
    return reward, WON if state.right == state.scored else LOST


@rule
def observe(state: Table, dials: SkillDials, out: Observation) -> None:
    time = state.position
    out[FIRST_SIGN + dials.sign] = 1.0
    for index in range(dials.static):
        out[dials.first_static + index] = state.noise[index]
    if time == dials.steps:
        return
    for column in range(STAR):
        out[column * VALUES + int(state.cards[time, column])] = 1.0
    out[STAR_FLAG] = state.cards[time, STAR]
    out[FIRST_BOX + int(state.cards[time, BOX])] = 1.0
    if state.cards[time, ASKED] != NOTHING:
        out[FIRST_BOX + dials.boxes + int(state.cards[time, ASKED])] = 1.0


@rule
def reveal(state: Table, dials: SkillDials, out: Observation) -> None:
    for box in range(dials.boxes):
        source = state.held[min(state.position, dials.steps - 1), box]
        if source != NOTHING:
            out[box * VALUES + int(state.cards[source, dials.half])] = 1.0


@rule
def score(state: Table, dials: SkillDials) -> float:
    return state.right / state.scored


class Card(NamedTuple):
    """What one observation shows, in the order of the columns of `Table.cards`."""

    top: int
    bottom: int
    number: int
    star: int
    box: int
    asked: int  # NOTHING if no box is


def card_in(observation: Observation, dials: SkillDials) -> Card | None:
    """None once the episode is over."""
    box, asked = observation[FIRST_BOX : dials.first_static].reshape(2, -1)
    if not box.any():
        return None
    top, bottom, number = observation[:STAR_FLAG].reshape(-1, VALUES).argmax(1).tolist()
    wanted = int(asked.argmax()) if asked.any() else NOTHING
    return Card(top, bottom, number, int(observation[STAR_FLAG]), int(box.argmax()), wanted)
