"""Registers are written and read, in a mixed stream. A read asks for the latest value.

Question:
    How many values can a memory keep up to date, replacing each when a new one comes?

Observation:
    A flag for each of the four colours, one for each key, and one that asks the question. A write
    raises a register's key and a colour. A read raises its key and asks.

Actions:
    Name a colour, or with `erase` say "empty". Actions on other steps do nothing.

Reward:
    +1 for each right answer, at once.

Ending:
    After 6 x `registers` + 8 steps. The stream opens by writing every register twice, in a random
    order. Half of the steps that follow are reads. Score is the share of reads answered right.

Notes:
    Each episode draws its registers' keys afresh. A read never asks for the half of the registers
    that were written most recently, so every value must outlast many other writes. It has also
    replaced at least one other, so neither the first nor the commonest value will do.

    Colours are drawn evenly and independently of all else, so every memoryless policy scores one
    quarter. With `erase`, at most a quarter of an episode's reads find a register empty, and no key
    is likelier to be empty than another, so one quarter is still a ceiling. A read that has no
    register to ask for then becomes a write.

    Given a place for each key, one fixed decay does the replacing, as `fading_sums` and
    `coarse_sums` show. So passing proves binding, and not selective erasing.

Source:
    Ours. `stay` is after Room Ballet (arXiv 2402.15160), where long stays in one room flood a
    first-in, first-out memory. `erase` is after Multi Doors Keys (arXiv 2307.02064).
"""

from __future__ import annotations

from collections import Counter, defaultdict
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
    chance,
    dial,
    rule,
    shuffle,
)
from memenvs.engine.words import counted
from memenvs.tasks.common import deal
from memenvs.tasks.probes import picture
from memenvs.tasks.probes.controls import LAST_ITEM, FadingSums
from memenvs.tasks.probes.keyed_recall import box_questions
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

EMPTY = VALUES  # the fifth answer


@dataclass(frozen=True)
class OverwriteDials(Dials):
    registers: int = dial(8, "Values to keep up to date.", low=1, high=1024)
    keys: int = dial(32, "Keys that the registers are drawn from.", low=1, high=1024)
    stay: float = dial(
        0.0, "Chance that a write after the opening repeats the last one's register.", low=0, high=1
    )
    erase: bool = dial(False, "A read empties its register, until it is written again.")

    def check(self) -> None:
        if self.registers > self.keys:
            raise ValueError(f"registers ({self.registers}) cannot be more than keys ({self.keys})")

    @property
    def width(self) -> int:
        return VALUES + self.keys + 1

    @property
    def questions(self) -> int:
        return 2 * self.registers + 4

    @property
    def steps(self) -> int:
        return 2 * self.registers + 2 * self.questions


class Registers(Quiz):
    empty_reads: int
    order: Array = array(lambda dials: dials.keys, np.int16)  # keys in use, oldest write first
    values: Array = array(lambda dials: dials.keys, np.int8)
    opening: Array = array(lambda dials: 2 * dials.registers, np.int16)
    is_read: Array = array(lambda dials: 2 * dials.questions, np.bool_)


@rule
def reset(state: Registers, dials: OverwriteDials) -> None:
    deal(state, state.order)
    for index in range(len(state.opening)):
        state.opening[index] = state.order[index // 2]
    shuffle(state, state.opening)
    for key in state.opening:
        write(state, dials, int(key))
    for index in range(len(state.is_read)):
        state.is_read[index] = index % 2 == 1
    shuffle(state, state.is_read[:-1])  # the last step stays a read
    for is_read in state.is_read:
        if not (is_read and read(state, dials)):
            stays = chance(state, dials.stay)
            place = dials.registers - 1 if stays else below(state, dials.registers)
            write(state, dials, int(state.order[place]))


@rule
def write(state: Registers, dials: OverwriteDials, key: int) -> None:
    value = below(state, VALUES)
    state.values[key] = value
    show(state, value, FIRST_KEY + key)
    for place in range(dials.registers - 1):
        if state.order[place] == key:
            state.order[place] = state.order[place + 1]
            state.order[place + 1] = key


@rule
def read(state: Registers, dials: OverwriteDials) -> bool:
    """Ask for one of the older half of the registers, if one of them may be asked for."""
    may_be_empty = dials.erase and VALUES * (state.empty_reads + 1) <= state.scored + 1
    older = state.order[: (dials.registers + 1) // 2]
    spent = 0
    for key in older:
        spent += int(state.values[key]) == EMPTY
    empty = may_be_empty and spent > 0 and (spent == len(older) or chance(state, 0.5))
    candidates = spent if empty else len(older) - spent
    if candidates == 0:
        return False
    chosen = below(state, candidates)
    for key in older:
        chosen -= (int(state.values[key]) == EMPTY) == empty
        if chosen < 0:
            ask(state, FIRST_KEY + int(key), int(state.values[key]), True)
            state.empty_reads += empty
            if dials.erase:
                state.values[key] = EMPTY
            break
    return True


@rule
def reveal(state: Registers, dials: OverwriteDials, out: Observation) -> None:
    for time in range(seen(state)):
        value, start = int(state.flags[time, 0]), VALUES * (int(state.flags[time, 1]) - FIRST_KEY)
        if value != NOTHING or (dials.erase and time < state.position):
            for colour in range(VALUES):
                out[start + colour] = 1.0 if colour == value else 0.0


class Solver:
    """Keeps a table from keys to their latest values."""

    def __init__(self, dials: OverwriteDials) -> None:
        self.erase = dials.erase
        self.values: dict[int, int] = {}

    def write(self, key: int, value: int) -> None:
        self.values[key] = value

    def act(self, observation: Observation) -> int:
        flags = flags_of(observation)
        if is_question(observation):
            return self.values.pop(flags[0], EMPTY) if self.erase else self.values.get(flags[0], 0)
        if flags:
            self.write(flags[1], flags[0])
        return 0


class NeverOverwrite(Solver):
    """Keeps each register's first value."""

    def write(self, key: int, value: int) -> None:
        self.values.setdefault(key, value)


class CommonestWritten(Solver):
    """Keeps each register's commonest value, as a memory that only adds would."""

    def __init__(self, dials: OverwriteDials) -> None:
        super().__init__(dials)
        self.counts: defaultdict[int, Counter[int]] = defaultdict(Counter)

    def write(self, key: int, value: int) -> None:
        counts = self.counts[key]
        counts[value] += 1
        self.values[key] = max(range(VALUES), key=counts.__getitem__)


class OverwriteWords(QuizWords[OverwriteDials]):
    def explain(self) -> str:
        boxes = counted(self.dials.registers, "numbered box", "numbered boxes")
        erasing = " Asking about a box empties it." if self.dials.erase else ""
        return (
            f"Coloured balls are put into {boxes}. A new ball replaces the one that was there. "
            f"Now and then you are asked what a box holds.{erasing}"
        )

    def statements(self) -> dict[Flags, str]:
        return {
            (value, FIRST_KEY + key): f"A {colour} ball goes into box {key + 1}."
            for key in range(self.dials.keys)
            for value, colour in enumerate(COLOURS)
        }

    def questions(self) -> dict[Flags, str]:
        return box_questions(self.dials.keys)


TASK = probe(
    name="Overwrite",
    kind="rewriting",
    doc=__doc__,
    dials=OverwriteDials,
    presets={"Easy": {"registers": 2}, "Hard": {"registers": 32}},
    ladder=Ladder("registers", doubling(1, 32), False, lambda dials: dials.steps - 2),
    state=Registers,
    actions=lambda dials: (*COLOURS, "empty") if dials.erase else COLOURS,
    observation_parts=lambda dials: [COLOUR, Part("key", dials.keys, "The key, one-hot"), QUESTION],
    hidden_parts=lambda dials: [
        Part("colours", (dials.keys, VALUES), "The latest colour under each key"),
    ],
    reset=reset,
    reveal=reveal,
    solver=Solver,
    controls={
        "last_item": LAST_ITEM,
        "never_overwrite": Control(NeverOverwrite, "the first colour of each register"),
        "commonest": Control(CommonestWritten, "how often each register got each colour"),
        "fading_sums": Control(
            lambda dials: FadingSums(dials, 0.6), "a sum for each key and colour, fading by 0.6"
        ),
        "coarse_sums": Control(
            lambda dials: FadingSums(dials, 0.96, 0.01),
            "the same, fading by 0.96 and unreadable below 0.01",
        ),
    },
    words=OverwriteWords,
    scene=picture.BOXES,
)
