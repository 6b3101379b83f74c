"""Pairs of a key and a colour are shown once. Then each key's colour is asked for.

Question:
    How many separate things can a memory bind to their keys, and find again?

Observation:
    A flag for each of the four colours, one for each key, and one that asks the question. A pair
    raises its key and its colour together, or with `split` on two steps, the key first. A question
    raises its key and no colour.

Actions:
    Name a colour. Actions on other steps do nothing.

Reward:
    +1 for each right answer, at once.

Ending:
    After every key has been asked for once, in a new order. Score is the share of questions
    answered right.

Notes:
    Each episode draws its keys afresh. Colours are drawn evenly and independently, of the keys and
    of each other. So every memoryless policy scores one quarter, and nothing can be learnt by
    elimination.

    Nothing has to be erased, so `plain_sums` passes. The probe asks for room and for binding.

Source:
    After multi-query associative recall (arXiv 2312.04927). There values do not repeat, and key and
    value are always separate tokens, which a one-layer attention network cannot bind.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from memenvs.engine import (
    Array,
    Control,
    Dials,
    Ladder,
    Observation,
    Part,
    array,
    below,
    dial,
    rule,
    shuffle,
)
from memenvs.engine.words import counted
from memenvs.tasks.common import deal
from memenvs.tasks.probes import picture
from memenvs.tasks.probes.controls import LAST_ITEM, Commonest, FadingSums
from memenvs.tasks.probes.quiz import (
    COLOUR,
    COLOURS,
    FIRST_KEY,
    NOTHING,
    QUESTION,
    VALUES,
    Flags,
    Quiz,
    QuizWords,
    ask,
    doubling,
    flags_of,
    is_question,
    probe,
    seen,
    show,
)


@dataclass(frozen=True)
class RecallDials(Dials):
    pairs: int = dial(8, "Pairs to remember.", low=1, high=1024)
    keys: int = dial(64, "Keys that the pairs are drawn from.", low=1, high=1024)
    split: bool = dial(False, "Show a key and its colour on separate steps.")

    def check(self) -> None:
        if self.pairs > self.keys:
            raise ValueError(f"pairs ({self.pairs}) cannot be more than keys ({self.keys})")

    @property
    def width(self) -> int:
        return VALUES + self.keys + 1

    @property
    def steps(self) -> int:
        return (3 if self.split else 2) * self.pairs

    @property
    def questions(self) -> int:
        return self.pairs


class Pairs(Quiz):
    order: Array = array(lambda dials: dials.keys, np.int16)
    values: Array = array(lambda dials: dials.keys, np.int8)


@rule
def reset(state: Pairs, dials: RecallDials) -> None:
    deal(state, state.order)
    keys = state.order[: dials.pairs]
    for key in keys:
        value = below(state, VALUES)
        state.values[key] = value
        if dials.split:
            show(state, NOTHING, FIRST_KEY + int(key))
            show(state, value, NOTHING)
        else:
            show(state, value, FIRST_KEY + int(key))
    shuffle(state, keys)
    for key in keys:
        ask(state, FIRST_KEY + int(key), int(state.values[key]), True)


@rule
def reveal(state: Pairs, dials: RecallDials, out: Observation) -> None:
    for time in range(seen(state)):
        if state.flags[time, 1] != NOTHING:
            key = int(state.flags[time, 1]) - FIRST_KEY
            out[key * VALUES + int(state.values[key])] = 1.0


class Solver:
    """Keeps a table from keys to values."""

    def __init__(self, dials: RecallDials) -> None:
        self.values: dict[int, int] = {}
        self.key = NOTHING

    def act(self, observation: Observation) -> int:
        for flag in reversed(flags_of(observation)):
            if flag >= FIRST_KEY:
                self.key = flag
            else:
                self.values[self.key] = flag
        return self.values.get(self.key, 0) if is_question(observation) else 0


class RecallWords(QuizWords[RecallDials]):
    def explain(self) -> str:
        boxes = counted(self.dials.pairs, "numbered box", "numbered boxes")
        return (
            f"You are shown inside {boxes}, once. Each holds a coloured ball. Then you are asked "
            "what each box holds."
        )

    def statements(self) -> dict[Flags, str]:
        keys = range(self.dials.keys)
        if not self.dials.split:
            return {
                (value, FIRST_KEY + key): f"Box {key + 1} holds a {colour} ball."
                for key in keys
                for value, colour in enumerate(COLOURS)
            }
        return {
            **{(FIRST_KEY + key,): f"Box {key + 1} is opened." for key in keys},
            **{(value,): f"It holds a {colour} ball." for value, colour in enumerate(COLOURS)},
        }

    def questions(self) -> dict[Flags, str]:
        return box_questions(self.dials.keys)


def box_questions(keys: int) -> dict[Flags, str]:
    return {(FIRST_KEY + key,): f"What is in box {key + 1}?" for key in range(keys)}


TASK = probe(
    name="KeyedRecall",
    kind="binding",
    doc=__doc__,
    dials=RecallDials,
    presets={"Easy": {"pairs": 2}, "Hard": {"pairs": 64}},
    ladder=Ladder("pairs", doubling(1, 64), False, lambda dials: dials.steps - 1),
    state=Pairs,
    observation_parts=lambda dials: [COLOUR, Part("key", dials.keys, "The key, one-hot"), QUESTION],
    hidden_parts=lambda dials: [
        Part("colours", (dials.keys, VALUES), "The colour of each key that has been shown"),
    ],
    reset=reset,
    reveal=reveal,
    solver=Solver,
    controls={
        "last_item": LAST_ITEM,
        "commonest": Control(Commonest, "how often each colour was shown"),
        "plain_sums": Control(lambda dials: FadingSums(dials, 1), "a sum for each key and colour"),
    },
    words=RecallWords,
    scene=picture.BOXES,
)
