"""Marked items come among unmarked ones. Then the marked ones are asked for, in order.

Question:
    How long a list can a memory pick out of a stream and keep in order?

Observation:
    Six flags: one for each of the four colours, one that marks an item, and one that asks for the
    next marked item. All questions look the same, so the player must also keep its place.

Actions:
    Name a colour. Actions on other steps do nothing.

Reward:
    +1 for each right answer, at once.

Ending:
    After one question for each marked item. Score is the share of questions answered right.

Notes:
    The marked items stand at random places. Every colour is drawn evenly and independently, so
    every memoryless policy scores one quarter, and nothing can be learnt by elimination.

    Two items need no list, as `both_ends` shows. The digits of one float32 hold twelve.

Source:
    After the selective copying task of Mamba. There the other tokens are blanks; here they
    differ from the items only by the mark.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from memenvs.engine import Control, Dials, Ladder, Observation, Part, below, dial, rule
from memenvs.engine.words import counted
from memenvs.tasks.probes import picture
from memenvs.tasks.probes.controls import LAST_ITEM
from memenvs.tasks.probes.distraction import card_sentences
from memenvs.tasks.probes.quiz import (
    COLOUR,
    MARK,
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

REVEALED = 32  # the state view shows this many of the items that are still to be given


@dataclass(frozen=True)
class CopyDials(Dials):
    items: int = dial(8, "Marked items.", low=1, high=1024)
    distractors: int = dial(2, "Unmarked items for each marked one.", low=0, high=256)

    width = VALUES + 2

    @property
    def questions(self) -> int:
        return self.items

    @property
    def steps(self) -> int:
        return self.items * (self.distractors + 2)


@rule
def reset(state: Quiz, dials: CopyDials) -> None:
    shown, to_mark = dials.items * (dials.distractors + 1), dials.items
    for time in range(shown):
        marked = below(state, shown - time) < to_mark
        to_mark -= marked
        show(state, below(state, VALUES), MARK if marked else NOTHING)
    for time in range(shown):
        if state.flags[time, 1] == MARK:
            ask(state, NOTHING, int(state.flags[time, 0]), True)


@rule
def reveal(state: Quiz, dials: CopyDials, out: Observation) -> None:
    place = -max(0, state.position - dials.items * (dials.distractors + 1))
    for time in range(seen(state)):
        if state.flags[time, 1] == MARK:
            if 0 <= place < REVEALED:
                out[place * VALUES + int(state.flags[time, 0])] = 1.0
            place += 1


class Solver:
    """Keeps a queue."""

    def __init__(self, dials: CopyDials) -> None:
        self.queue: deque[int] = deque()

    def act(self, observation: Observation) -> int:
        if observation[MARK]:
            self.queue.append(int(observation[:VALUES].argmax()))
        return self.queue.popleft() if is_question(observation) and self.queue else 0


class Unordered(Solver):
    """Knows which colours were marked and how often, but not their order."""

    def act(self, observation: Observation) -> int:
        if is_question(observation):
            return max(range(VALUES), key=self.queue.count)
        return super().act(observation)


class OneNumber:
    """Keeps the marked colours as the base-4 digits of one float32, and counts them."""

    def __init__(self, dials: CopyDials) -> None:
        self.number, self.count = np.float32(0), 0

    def act(self, observation: Observation) -> int:
        if observation[MARK] and self.count < 63:  # or it would overflow
            self.number = self.number * np.float32(VALUES) + np.float32(flags_of(observation)[0])
            self.count += 1
        self.count = max(0, self.count - is_question(observation))
        return int(int(self.number) // VALUES**self.count % VALUES)


class BothEnds(Solver):
    """Keeps the first marked colour and the latest."""

    def act(self, observation: Observation) -> int:
        if observation[MARK] and len(self.queue) == 2:
            self.queue.pop()
        return super().act(observation)


class CopyWords(QuizWords[CopyDials]):
    def explain(self) -> str:
        return (
            f"You are shown one card a turn, with {counted(self.dials.items, 'marked card')} among "
            "them. Then you are asked for the marked cards' colours, one a turn, in the order in "
            "which they came."
        )

    def statements(self) -> dict[Flags, str]:
        return card_sentences()

    def questions(self) -> dict[Flags, str]:
        return {(): "What colour was the next marked card?"}


TASK = probe(
    name="SelectiveCopy",
    kind="order",
    doc=__doc__,
    dials=CopyDials,
    presets={"Easy": {"items": 2}, "Hard": {"items": 32}},
    # Which item is next depends on how many came before it, so on the stream from its start.
    ladder=Ladder("items", doubling(1, 32), False, lambda dials: dials.steps - 1),
    observation_parts=lambda dials: [COLOUR, Part("mark", 1, "1 on a marked item"), QUESTION],
    hidden_parts=lambda dials: [
        Part(
            "queue",
            (REVEALED, VALUES),
            "The marked items that are still to be given, the next one first",
        ),
    ],
    reset=reset,
    reveal=reveal,
    solver=Solver,
    controls={
        "last_item": LAST_ITEM,
        "unordered": Control(Unordered, "how often each colour was marked"),
        "both_ends": Control(BothEnds, "the first marked colour and the latest"),
        "one_number": Control(OneNumber, "the colours as digits of one float32, and a count"),
    },
    words=CopyWords,
    scene=picture.marked_cards("To give back"),
)
