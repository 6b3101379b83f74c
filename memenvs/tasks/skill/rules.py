"""The rules. `reset` deals the whole episode, so no action changes what is seen."""

from __future__ import annotations

import functools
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
SPOTS = 4  # of a picture's numbers before mixing: the two bits of each colour
MAX_SPOTS = 1024
BRIGHTNESS = 2.0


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
    def mixed(self) -> bool:
        """Whether the colours and the static are shown as one picture."""
        return False

    @derived
    def lag(self) -> int:
        return 0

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
    def first_number(self) -> int:
        """In an observation, which has the one-hot colours first unless they are mixed."""
        return 0 if self.mixed else 2 * VALUES

    @derived
    def first_sign(self) -> int:
        return self.first_number + VALUES + 1

    @derived
    def first_box(self) -> int:
        return self.first_sign + SIGNS

    @derived
    def first_static(self) -> int:
        return self.first_box + 2 * self.boxes

    @derived
    def spots(self) -> int:
        """The numbers from there on."""
        return self.static + SPOTS * self.mixed


@dataclass(frozen=True)
class MixedDials(SkillDials):
    static: int = dial(0, "Random bits in each picture.", low=0, high=MAX_SPOTS - SPOTS)
    delay: int = dial(0, "Steps from a right answer to its reward.", low=0, high=64)

    def check(self) -> None:
        if self.spots.bit_count() > 1:
            raise ValueError(
                f"static must be {SPOTS} less than a power of two, such as 0, 60 or 124, "
                f"not {self.static}"
            )
        if self.steps - self.delay < 2 * WINDOW:
            raise ValueError(f"steps must be at least delay + {2 * WINDOW}, not {self.steps}")

    @derived
    def mixed(self) -> bool:
        return True

    @derived
    def lag(self) -> int:
        return self.delay


class Table(State):
    position: int
    scored: int  # questions that count towards the score
    right: int  # those of them that were answered right
    cards: Array = array(lambda dials: (dials.steps, 6), np.int8)
    # For each step and box, the step whose card the box then holds.
    held: Array = array(lambda dials: (dials.steps, dials.boxes), np.int16)
    latest: Array = array(lambda dials: dials.boxes, np.int16)  # used while dealing
    earned: Array = array(lambda dials: dials.steps, np.int8)  # by each step's answer
    noise: Array = array(lambda dials: max(1, dials.spots), np.float32)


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
        silent = state.held[time, asked] == NOTHING or time + dials.lag >= dials.steps
        state.cards[time, ASKED] = NOTHING if silent else asked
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
    if not dials.mixed:
        for index in range(dials.static):
            state.noise[index] = LOUDNESS * (2 * uniform(state) - 1)
        return
    time = state.position
    bits = 0
    for index in range(dials.spots):
        if index % 16 == 0:
            bits = below(state, 1 << 16)
        state.noise[index] = ((bits >> index % 16) & 1) - 0.5
    if time == dials.steps:
        state.noise[:SPOTS] = 0.0
    else:
        paint(state.noise, int(state.cards[time, TOP]), int(state.cards[time, BOTTOM]))
    mix(state.noise)


@rule
def paint(spots: Array, top: int, bottom: int) -> None:
    for index in range(SPOTS):
        spots[index] = (((top + VALUES * bottom) >> index) & 1) - 0.5


@rule
def mix(spots: Array) -> None:
    """Hadamard's rotation, which gives every number an equal share in every other. Numbers of
    ±1/2 are scaled so that their picture has the length BRIGHTNESS.
    """
    count, stride = len(spots), 1
    while stride < count:
        for first in range(0, count, 2 * stride):
            for index in range(first, first + stride):
                one, other = spots[index], spots[index + stride]
                spots[index], spots[index + stride] = one + other, one - other
        stride *= 2
    for index in range(count):  # without the signs, a mean of columns would show a colour
        spots[index] *= (1 - 2 * ((index * index * 40503 >> 9) & 1)) * 2 * BRIGHTNESS / count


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
    state.earned[state.position] = right
    due = state.position - dials.lag
    reward = 1.0 if due >= 0 and state.earned[due] else 0.0
    state.position += 1
    hiss(state, dials)
    if state.position < dials.steps:
        return reward, PLAYING
    return reward, WON if state.right == state.scored else LOST


@rule
def observe(state: Table, dials: SkillDials, out: Observation) -> None:
    time = state.position
    out[dials.first_sign + dials.sign] = 1.0
    for index in range(dials.spots):
        out[dials.first_static + index] = state.noise[index]
    if time == dials.steps:
        return
    if not dials.mixed:
        out[int(state.cards[time, TOP])] = out[VALUES + int(state.cards[time, BOTTOM])] = 1.0
    out[dials.first_number + int(state.cards[time, NUMBER])] = 1.0
    out[dials.first_number + VALUES] = state.cards[time, STAR]
    out[dials.first_box + int(state.cards[time, BOX])] = 1.0
    if state.cards[time, ASKED] != NOTHING:
        out[dials.first_box + dials.boxes + int(state.cards[time, ASKED])] = 1.0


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
    box, asked = observation[dials.first_box : dials.first_static].reshape(2, -1)
    if not box.any():
        return None
    if dials.mixed:
        bits = traces(dials.spots) @ observation[dials.first_static :] > 0
        top, bottom = (bits.reshape(2, 2) @ (1, 2)).tolist()
    else:
        top, bottom = observation[: 2 * VALUES].reshape(2, VALUES).argmax(1).tolist()
    *number, star = observation[dials.first_number : dials.first_sign]
    wanted = int(asked.argmax()) if asked.any() else NOTHING
    return Card(top, bottom, int(np.argmax(number)), int(star), int(box.argmax()), wanted)


@functools.cache
def traces(spots: int) -> Array:
    """What each bit of the colours adds to a picture of this size."""
    rows = np.eye(SPOTS, spots, dtype=np.float32)
    for row in rows:
        mix(row)
    return rows
