"""OrderRecall's dials and rules."""

from __future__ import annotations

import enum
import string
from collections.abc import Iterable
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
    derived,
    dial,
    rule,
)
from memenvs.tasks.common import deal, raised

LETTERS = string.ascii_uppercase


class Action(enum.IntEnum):
    WAIT = 0
    LEFT = 1
    RIGHT = 2


@dataclass(frozen=True)
class OrderDials(Dials):
    length: int = dial(12, "Segments in the sequence.", low=2, high=10_000)
    distance: int = dial(
        4, "How far apart a pair is, in segments; 1 is side by side.", low=1, high=9_999
    )
    spread: int = dial(0, "Add from 0 to this many segments to each distance.", low=0, high=9_998)
    symbols: int = dial(4, "Size of the alphabet.", low=2, high=len(LETTERS))
    segment: int | None = dial(
        None, "Symbols in a segment. None is the fewest with which all can differ.", low=1, high=14
    )
    questions: int = dial(12, "Pairs that are asked about.", low=1, high=1000)

    def check(self) -> None:
        if self.distance + self.spread >= self.length:
            raise ValueError(
                f"distance + spread must be below length ({self.length}), "
                f"not {self.distance} + {self.spread}"
            )
        if not self.length <= self.spellings <= 2**53:
            raise ValueError(
                f"symbols ** segment must be from length ({self.length}) to 2 ** 53, "
                f"not {self.symbols} ** {self.width}"
            )

    @derived
    def width(self) -> int:
        """Symbols in a segment."""
        return self.segment or next(n for n in range(1, 15) if self.symbols**n >= self.length)

    @derived
    def spellings(self) -> int:
        return int(self.symbols**self.width)

    @derived
    def showing_steps(self) -> int:
        return self.length * self.width

    @derived
    def question_start(self) -> int:
        """Where the left segment's flags begin in the observation."""
        return self.top.symbols + 1


class Order(State):
    position: int  # symbols that have gone by
    left: int  # the question's segments, as places in the sequence
    right: int
    answered: int
    correct: int
    sequence: Array = array(lambda dials: (dials.length, dials.width), np.int8)
    taken: Array = array(lambda dials: 2 * dials.length)  # a hash set of spellings plus one
    # A low rung's alphabet is the first `symbols` of these. Empty when it has them all.
    letters: Array = array(lambda dials: dials.top.symbols * (dials.symbols < dials.top.symbols))


@rule
def take(state: Order, spelling: int) -> bool:
    """Add a spelling to the set; False if it was there. The set is never over half full."""
    slot = spelling % len(state.taken)
    while state.taken[slot] != 0:
        if state.taken[slot] == spelling + 1:
            return False
        slot = (slot + 1) % len(state.taken)
    state.taken[slot] = spelling + 1
    return True


@rule
def reset(state: Order, dials: OrderDials) -> None:
    deal(state, state.letters)
    for segment in range(dials.length):
        spelling = below(state, dials.spellings)
        while not take(state, spelling):
            spelling = below(state, dials.spellings)
        for place in range(dials.width):
            digit = spelling % dials.symbols
            state.sequence[segment, place] = state.letters[digit] if len(state.letters) else digit
            spelling //= dials.symbols
    draw_question(state, dials)


@rule
def draw_question(state: Order, dials: OrderDials) -> None:
    distance = between(state, dials.distance, dials.distance + dials.spread)
    earlier = below(state, dials.length - distance)
    swapped = below(state, 2)
    state.left = earlier + swapped * distance
    state.right = earlier + (1 - swapped) * distance


@rule
def step(state: Order, dials: OrderDials, action: int) -> tuple[float, int]:
    if state.position < dials.showing_steps:
        state.position += 1
        return 0.0, PLAYING
    if action == Action.WAIT:
        return 0.0, PLAYING
    correct = (action == Action.LEFT) == (state.left < state.right)
    state.answered += 1
    state.correct += correct
    reward = 1.0 if correct else -1.0
    if state.answered == dials.questions:
        return reward, WON if state.correct == dials.questions else LOST
    draw_question(state, dials)
    return reward, PLAYING


@rule
def observe(state: Order, dials: OrderDials, out: Observation) -> None:
    if state.position < dials.showing_steps:
        place = state.position % dials.width
        out[state.sequence[state.position // dials.width, place]] = 1.0
        out[dials.top.symbols] = place == 0
        return
    top = dials.top
    for place in range(dials.width):
        start = dials.question_start + place * top.symbols
        out[start + int(state.sequence[state.left, place])] = 1.0
        out[start + top.width * top.symbols + int(state.sequence[state.right, place])] = 1.0


@rule
def mask(observation: Observation, dials: OrderDials, out: Array) -> None:
    showing = False
    for symbol in range(dials.top.symbols):
        showing |= observation[symbol] > 0
    out[Action.WAIT.value] = showing
    out[Action.LEFT.value] = out[Action.RIGHT.value] = not showing


@rule
def reveal(state: Order, dials: OrderDials, out: Observation) -> None:
    out[0] = state.position / dials.showing_steps
    out[1] = state.answered / dials.questions
    if state.position == dials.showing_steps:
        out[2] = state.left / (dials.length - 1)
        out[3] = state.right / (dials.length - 1)
        out[4] = state.left < state.right


@rule
def score(state: Order, dials: OrderDials) -> float:
    return state.correct / dials.questions


def spelt(symbols: Iterable[int]) -> str:
    return "".join(LETTERS[symbol] for symbol in symbols)


def symbol_in(observation: Observation, dials: OrderDials) -> int | None:
    """The symbol that is going by, or None at a question."""
    return raised(observation[: dials.top.symbols])


def pair_in(observation: Observation, dials: OrderDials) -> list[list[int]]:
    """The symbols of a question's left and right segments."""
    flags = observation[dials.question_start :].reshape(2, -1, dials.top.symbols)
    pair: list[list[int]] = flags[:, : dials.width].argmax(axis=2).tolist()
    return pair
