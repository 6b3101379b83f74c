"""A long sequence goes by, and then pairs of its segments are shown: which came first?

Question:
    Does a memory keep when things happened, and not only what they were?

Observation:
    While the sequence runs, one flag per symbol for the current one, then a flag that marks the
    first symbol of a segment. After those comes the question: the left segment and the right
    one, each as one group of symbol flags per place. There is no clock.

Actions:
    Wait, or answer that the left or the right segment came first. The sequence runs on whatever
    the action, and a question stays until it is answered.

Reward:
    +1 for a right answer and -1 for a wrong one.

Ending:
    After the last question; won if every answer was right. Score is the share of right answers.
    The time limit is twice the steps that are needed, and 10 more.

Notes:
    No segment occurs twice, so every question has one answer. A fair coin puts the earlier segment
    on the left or the right. That balances the answers without letting a player count them off.
    The reverse order of the segments is just as likely as the true one, so a player that has not
    kept the sequence scores one half, whether or not it remembers the questions.

    The control `fading_trace` keeps one decaying number per symbol. That is enough when segments
    are single symbols, as in Easy, and not when they share symbols. The control `last_4_segments`
    keeps those and nothing older.

Source:
    Inspired by SORT, the sequence order recall task of arXiv 2410.08133, which asks this of
    language models about excerpts of books. Here the symbols are random, and the segments that
    are asked about start at marked places.
"""

from __future__ import annotations

import enum
import math
import re
import string
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Control,
    Dials,
    Observation,
    Part,
    State,
    Task,
    Words,
    array,
    below,
    between,
    derived,
    dial,
    rule,
)
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted
from memenvs.render import style
from memenvs.render.blocks import Block, Meter, Tile, cards, described
from memenvs.render.scenes import Scene
from memenvs.render.stencil import Stencil
from memenvs.tasks.common import raised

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
        return self.symbols + 1


class Order(State):
    position: int  # symbols that have gone by
    left: int  # the question's segments, as places in the sequence
    right: int
    answered: int
    correct: int
    sequence: Array = array(lambda dials: (dials.length, dials.width), np.int8)
    taken: Array = array(lambda dials: 2 * dials.length)  # a hash set of spellings plus one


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
    for segment in range(dials.length):
        spelling = below(state, dials.spellings)
        while not take(state, spelling):
            spelling = below(state, dials.spellings)
        for place in range(dials.width):
            state.sequence[segment, place] = spelling % dials.symbols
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
        out[dials.symbols] = place == 0
        return
    for place in range(dials.width):
        start = dials.question_start + place * dials.symbols
        out[start + int(state.sequence[state.left, place])] = 1.0
        out[start + dials.width * dials.symbols + int(state.sequence[state.right, place])] = 1.0


@rule
def mask(observation: Observation, dials: OrderDials, out: Array) -> None:
    showing = False
    for symbol in range(dials.symbols):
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


def pair_in(observation: Observation, dials: OrderDials) -> list[list[int]]:
    """The symbols of a question's left and right segments."""
    flags = observation[dials.question_start :].reshape(2, dials.width, dials.symbols)
    pair: list[list[int]] = flags.argmax(axis=2).tolist()
    return pair


class Solver:
    """Keeps the segments in order, or only the last `span` of them."""

    def __init__(self, dials: OrderDials, span: int | None = None) -> None:
        self.dials = dials
        self.segments: deque[list[int]] = deque(maxlen=span)

    def act(self, observation: Observation) -> int:
        symbol = raised(observation[: self.dials.symbols])
        if symbol is None:
            left, right = map(self._place, pair_in(observation, self.dials))
            return Action.LEFT if left <= right else Action.RIGHT
        if observation[self.dials.symbols]:
            self.segments.append([])
        self.segments[-1].append(symbol)
        return Action.WAIT

    def _place(self, segment: list[int]) -> int:
        return self.segments.index(segment) if segment in self.segments else -1  # older than all


class FadingTrace:
    """Keeps a decaying count of each symbol, and takes the fainter segment for the earlier."""

    def __init__(self, dials: OrderDials) -> None:
        self.dials = dials
        self.trace = [0.0] * dials.symbols
        self.strength = 1.0

    def act(self, observation: Observation) -> int:
        symbol = raised(observation[: self.dials.symbols])
        if symbol is None:
            left, right = (
                sum(self.trace[symbol] for symbol in segment)
                for segment in pair_in(observation, self.dials)
            )
            return Action.LEFT if left <= right else Action.RIGHT
        # Writing ever harder orders the traces just as letting the old ones fade would.
        self.strength *= 1 + 3 / self.dials.showing_steps
        self.trace[symbol] += self.strength
        return Action.WAIT


def memoryless(observation: Observation, dials: OrderDials, random: np.random.Generator) -> int:
    return Action.LEFT if raised(observation[: dials.symbols]) is None else Action.WAIT


class OrderWords(Words[OrderDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["z", "next", "continue"], "wait"),
        **dict.fromkeys(["l", "answer left", "left segment"], "left"),
        **dict.fromkeys(["r", "answer right", "right segment"], "right"),
    }

    def instructions(self) -> str:
        dials = self.dials
        return (
            f"You are shown {dials.length} different segments of {counted(dials.width, 'letter')} "
            f"each, one letter a turn. Then come {counted(dials.questions, 'question')}. Each "
            "shows two of the segments and asks which was shown first. Commands: wait, to see "
            "the next letter; left or right, to answer."
        )

    def describe(self, observation: Observation) -> str:
        symbol = raised(observation[: self.dials.symbols])
        if symbol is None:
            left, right = (
                "".join(LETTERS[symbol] for symbol in segment)
                for segment in pair_in(observation, self.dials)
            )
            return f"Which came first: {left} (left) or {right} (right)?"
        if observation[self.dials.symbols]:
            return f"A new segment begins with {LETTERS[symbol]}."
        return f"The segment goes on with {LETTERS[symbol]}."

    def read(self, text: str) -> Observation:
        dials = self.dials
        observation = np.zeros(dials.question_start + 2 * dials.width * dials.symbols, np.float32)
        if shown := re.search(r"segment (begins|goes on) with ([A-Z])", text):
            observation[LETTERS.index(shown[2])] = 1
            observation[dials.symbols] = shown[1] == "begins"
        elif pair := re.search(r"([A-Z]+) \(left\) or ([A-Z]+) \(right\)", text):
            flags = observation[dials.question_start :].reshape(-1, dials.symbols)
            for place, letter in enumerate(pair[1] + pair[2]):
                flags[place, LETTERS.index(letter)] = 1
        return observation


# The picture. One symbol or one question, beside the whole sequence.
MOST_SEGMENTS = 256  # a longer sequence is shown in part


def _spelt(symbols: Iterable[int]) -> str:
    return "".join(LETTERS[symbol] for symbol in symbols)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    if (symbol := raised(observation[: setup.dials.symbols])) is not None:
        tile = Tile("cube", style.SERIES[symbol % len(style.SERIES)], LETTERS[symbol])
        shown = cards([tile], "Now", side=130)
    else:
        pair = zip(pair_in(observation, setup.dials), ("left", "right"), strict=True)
        tiles = [Tile(label=_spelt(segment), caption=side) for segment, side in pair]
        shown = cards(tiles, "Now", side=130)
    return [shown, described(setup, observation)]


def truth(setup: Setup, state: Any) -> list[Block]:
    dials = setup.dials
    showing = state.position // dials.width
    lit = {showing} if showing < dials.length else {state.left, state.right}
    first = min(lit) // MOST_SEGMENTS * MOST_SEGMENTS
    tiles = [
        Tile(
            label=_spelt(state.sequence[index].tolist()),
            ground=style.LIT if index in lit else style.FLOOR,
            marked=index in lit,
            faded=index > showing,
        )
        for index in range(first, min(dials.length, first + MOST_SEGMENTS))
    ]
    sequence = cards(tiles, "The sequence", side=80, across=max(3, math.isqrt(3 * len(tiles) // 2)))
    return [sequence, Meter("Right answers", state.correct, dials.questions)]


def stencil(setup: Setup) -> Stencil:
    sheet, dials = Stencil(), setup.dials
    sheet.lamps(0, dials.symbols, style.SERIES, side=6)
    sheet.lamps(dials.symbols, 1)
    for place in range(2 * dials.width):
        sheet.lamps(dials.question_start + place * dials.symbols, dials.symbols, style.SERIES)
    return sheet


TASK = Task(
    name="OrderRecall",
    family="recall",
    kind="order",
    doc=__doc__,
    dials=OrderDials,
    presets={
        "Easy": {"length": 6, "distance": 2, "symbols": 6},
        "Hard": {"length": 128, "distance": 8, "symbols": 8, "segment": 4, "questions": 16},
    },
    state=Order,
    actions=lambda dials: [action.name.lower() for action in Action],
    observation_parts=lambda dials: [
        Part("symbol", dials.symbols, "The symbol that is going by, one-hot"),
        Part("new_segment", 1, "1 on the first symbol of a segment"),
        Part("left", (dials.width, dials.symbols), "The question's left segment"),
        Part("right", (dials.width, dials.symbols), "The question's right segment"),
    ],
    hidden_parts=lambda dials: [
        Part("progress", 1, "The share of the sequence that has gone by"),
        Part("answered", 1, "The share of the questions that are answered"),
        Part("places", 2, "Where the left and the right segment stood, from 0 to 1"),
        Part("left_first", 1, "1 if the left segment came first"),
    ],
    time_limit=lambda dials: 2 * (dials.showing_steps + dials.questions) + 10,
    max_return=lambda dials: dials.questions,
    reset=reset,
    step=step,
    observe=observe,
    reveal=reveal,
    score=score,
    mask=mask,
    solver=Solver,
    memoryless=memoryless,
    controls={
        "fading_trace": Control(FadingTrace, "one fading number for each symbol"),
        "last_4_segments": Control(lambda dials: Solver(dials, span=4), "the last four segments"),
    },
    ceiling=lambda dials: 0.5,
    words=OrderWords,
    scene=Scene(seen, truth, stencil),
)
