"""Boxes are filled with balls and emptied, in a mixed stream. Which colour does one hold most?

Question:
    Can a memory keep all that comes under one key, and erase just that key when it is told to?

Observation:
    A flag for each of the four colours, one for each key, and one that asks the question. A ball
    raises its colour and its box's key. A key alone empties that box. A question raises a key.

Actions:
    Name a colour.

Ending:
    When each box has been filled and asked about three times, or more if there are few boxes. Score
    is the share of right answers about boxes that had been emptied. The others are rewarded but
    not scored.

Notes:
    Each episode draws its keys afresh. A filling is one, three or five balls of two colours, and
    the answer has one more than the other. Of three or five, the last ball is of the other colour.
    Colours are drawn evenly and independently, so every memoryless policy scores one quarter.

    No fixed decay can stand in for erasing. A quick one keeps only the last ball, as `quick_sums`
    does, and a slow one also counts balls that are gone, as `slow_sums` does.

Source:
    Ours.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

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
    derived,
    rule,
)
from memenvs.engine.words import counted
from memenvs.tasks.common import deal
from memenvs.tasks.probes.controls import LAST_ITEM, FadingSums
from memenvs.tasks.probes.overwrite import TASK as FIRST
from memenvs.tasks.probes.overwrite import OverwriteDials
from memenvs.tasks.probes.quiz import (
    COLOURS,
    FIRST_KEY,
    NOTHING,
    VALUES,
    Flags,
    Quiz,
    QuizWords,
    ask,
    doubling,
    flags_of,
    is_question,
    last_four,
    seen,
    show,
)
from memenvs.tasks.probes.turns import in_turn
from memenvs.tasks.versions import next_version, redial

MOST_LOSERS = 2  # balls of the other colour, in one filling
WINNER, LOSER, WINNERS_DUE, LOSERS_DUE, ASKED, FILLINGS = range(6)  # what is kept of each box


@dataclass(frozen=True)
class BoxDials(Dials):
    registers: int = redial(OverwriteDials, "registers", 8, help="Boxes in use.")
    keys: int = redial(OverwriteDials, "keys", 64, help="Keys that the boxes are drawn from.")

    check = OverwriteDials.check
    width = OverwriteDials.width

    @derived
    def fillings(self) -> int:
        """Of each box."""
        return max(3, 8 // self.registers)

    @property
    def questions(self) -> int:
        return self.registers * self.fillings

    @property
    def steps(self) -> int:
        return self.questions * (2 * MOST_LOSERS + 3) - self.registers


class Boxes(Quiz):
    order: Array = array(lambda dials: dials.keys, np.int16)  # those still in use come first
    boxes: Array = array(lambda dials: (dials.keys, FILLINGS + 1), np.int8)


@rule
def reset(state: Boxes, dials: BoxDials) -> None:
    deal(state, state.order)
    for key in state.order[: dials.registers]:
        plan_filling(state, state.boxes[key])
    in_use = dials.registers
    while in_use:
        place = below(state, in_use)
        if advance(state, int(state.order[place])) == dials.fillings:
            in_use -= 1
            state.order[place] = state.order[in_use]


@rule
def plan_filling(state: Boxes, box: Array) -> None:
    box[WINNER] = below(state, VALUES)
    box[LOSER] = (box[WINNER] + 1 + below(state, VALUES - 1)) % VALUES
    box[LOSERS_DUE] = below(state, MOST_LOSERS + 1)
    box[WINNERS_DUE], box[ASKED] = box[LOSERS_DUE] + 1, 0


@rule
def advance(state: Boxes, key: int) -> int:
    """Add this box's next step. Gives the number of its fillings that have been asked about."""
    box = state.boxes[key]
    winners, losers = int(box[WINNERS_DUE]), int(box[LOSERS_DUE])
    if box[ASKED]:
        show(state, NOTHING, FIRST_KEY + key)
        plan_filling(state, box)
    elif winners + losers:
        wins = winners > 0 and below(state, winners + max(0, losers - 1)) < winners
        show(state, int(box[WINNER if wins else LOSER]), FIRST_KEY + key)
        box[WINNERS_DUE if wins else LOSERS_DUE] -= 1
    else:
        ask(state, FIRST_KEY + key, int(box[WINNER]), box[FILLINGS] > 0)
        box[ASKED], box[FILLINGS] = 1, box[FILLINGS] + 1
    return int(box[FILLINGS])


@rule
def reveal(state: Boxes, dials: BoxDials, out: Observation) -> None:
    for time in range(seen(state)):
        value, start = int(state.flags[time, 0]), VALUES * (int(state.flags[time, 1]) - FIRST_KEY)
        if value != NOTHING:
            out[start + value] += 0.25
        elif state.answers[time] == NOTHING:
            out[start : start + VALUES] = 0.0


class Solver:
    """Counts the colours in each box. As a control, it empties every box when one is emptied."""

    def __init__(self, dials: BoxDials, empties_all: bool = False) -> None:
        self.counts, self.empties_all = np.zeros((dials.keys, VALUES), np.int64), empties_all

    def act(self, observation: Observation) -> int:
        *colour, key = flags_of(observation) or (FIRST_KEY,)
        box = self.counts[key - FIRST_KEY]
        if is_question(observation):
            return int(box.argmax())
        if colour:
            box[colour] += 1
        else:
            (self.counts if self.empties_all else box)[:] = 0
        return 0


class BoxWords(QuizWords[BoxDials]):
    def explain(self) -> str:
        boxes = counted(self.dials.registers, "numbered box", "numbered boxes")
        return (
            f"Coloured balls are put into {boxes}, and stay there until that box is emptied. Now "
            "and then you are asked which colour a box holds most of."
        )

    def statements(self) -> dict[Flags, str]:
        found: dict[Flags, str] = {}
        for key in range(self.dials.keys):
            found[FIRST_KEY + key,] = f"Box {key + 1} is emptied."
            for value, colour in enumerate(COLOURS):
                found[value, FIRST_KEY + key] = f"A {colour} ball goes into box {key + 1}."
        return found

    def questions(self) -> dict[Flags, str]:
        keys = range(self.dials.keys)
        return {(FIRST_KEY + key,): f"Which colour is most in box {key + 1}?" for key in keys}


def _sums(decay: float) -> Control:
    remembers = f"a sum for each key and colour, fading by {decay}"
    return Control(lambda dials: FadingSums(dials, decay), remembers)


TASK = in_turn(
    next_version(
        FIRST,
        __doc__,
        dials=BoxDials,
        presets={"Easy": {"registers": 2}, "Hard": {"registers": 64}},
        ladder=Ladder("registers", doubling(1, 64), reach=lambda dials: dials.steps - 1),
        state=Boxes,
        actions=lambda dials: COLOURS,
        hidden_parts=lambda dials: [
            Part("colours", (dials.keys, VALUES), "A quarter for each ball in each box"),
        ],
        reset=reset,
        reveal=reveal,
        solver=Solver,
        controls={
            "last_item": LAST_ITEM,
            "quick_sums": _sums(0.6),
            "slow_sums": _sums(0.97),
            "empties_all": Control(
                partial(Solver, empties_all=True), "counts that are all erased together"
            ),
            **last_four(Solver),
        },
        words=BoxWords,
    )
)
