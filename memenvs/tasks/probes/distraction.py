"""A marked cue, then unmarked items of the same kind, then: what was the cue?

Question:
    How long can a memory hold one item while others like it stream past?

Observation:
    Six flags: one for each of the four colours, one that marks the cue, and one that asks the
    question. A question shows no colour. There is no clock.

Actions:
    Name a colour. Actions on other steps do nothing.

Reward:
    +1 for each right answer, at once.

Ending:
    After `questions` rounds of `delay` + 1 steps, each with a fresh cue. Score is the share of
    questions answered right.

Notes:
    Every colour is drawn evenly and independently. All questions look the same, so every
    memoryless policy scores one quarter. So does any player that sees only the last `delay` steps.

    No gate is needed: `fading_sums` passes while float32 can hold its trace. Actions between
    questions are free, so `last_action` keeps the cue in them. A network that is fed its last
    action can therefore pass with no memory of its own.

Source:
    After the flip-flop task (arXiv 2306.00946), with four values and a fixed gap.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from memenvs.engine import Control, Dials, Ladder, Observation, Part, below, dial, rule
from memenvs.engine.words import counted
from memenvs.tasks.common import FadingSum
from memenvs.tasks.probes import picture
from memenvs.tasks.probes.controls import LAST_ITEM, last_action
from memenvs.tasks.probes.quiz import (
    COLOUR,
    COLOURS,
    MARK,
    NOTHING,
    QUESTION,
    VALUES,
    Flags,
    Quiz,
    QuizWords,
    ask,
    doubling,
    probe,
    seen,
    show,
)


@dataclass(frozen=True)
class DistractionDials(Dials):
    delay: int = dial(16, "Steps from a cue to its question.", low=1, high=4096)
    questions: int = dial(4, "Rounds in an episode, each with a fresh cue.", low=1, high=256)

    width = VALUES + 2

    @property
    def steps(self) -> int:
        return self.questions * (self.delay + 1)


@rule
def reset(state: Quiz, dials: DistractionDials) -> None:
    for _ in range(dials.questions):
        cue = below(state, VALUES)
        show(state, cue, MARK)
        for _ in range(dials.delay - 1):
            show(state, below(state, VALUES), NOTHING)
        ask(state, NOTHING, cue, True)


@rule
def reveal(state: Quiz, dials: DistractionDials, out: Observation) -> None:
    now = seen(state) - 1
    out[state.flags[now - now % (dials.delay + 1), 0]] = 1.0


class Solver:
    """Keeps the latest cue."""

    def __init__(self, dials: DistractionDials) -> None:
        self.cue = 0

    def act(self, observation: Observation) -> int:
        if observation[MARK]:
            self.cue = int(observation[:VALUES].argmax())
        return self.cue if observation[-1] else 0


class FadingCues:
    """Adds up the marked colours in float32, and lets the sums fade."""

    def __init__(self, dials: DistractionDials) -> None:
        self.sums = FadingSum(0.8, np.zeros(VALUES, np.float32))

    def act(self, observation: Observation) -> int:
        return int(self.sums.add(observation[:VALUES] * observation[MARK]).argmax())


def repeat_cue(observation: Observation, last: int) -> int:
    return int(observation[:VALUES].argmax()) if observation[MARK] else last


class DistractionWords(QuizWords[DistractionDials]):
    def explain(self) -> str:
        return (
            "You are shown one card a turn. Remember the colour of the latest marked card: you "
            f"are asked for it {counted(self.dials.delay, 'turn')} later."
        )

    def statements(self) -> dict[Flags, str]:
        return card_sentences()

    def questions(self) -> dict[Flags, str]:
        return {(): "What colour was the latest marked card?"}


def card_sentences() -> dict[Flags, str]:
    return {
        flags: f"A {kind} {colour} card."
        for value, colour in enumerate(COLOURS)
        for kind, flags in (("plain", (value,)), ("marked", (value, MARK)))
    }


TASK = probe(
    name="Distraction",
    kind="retention",
    doc=__doc__,
    dials=DistractionDials,
    presets={"Easy": {"delay": 4}, "Hard": {"delay": 128}},
    ladder=Ladder("delay", doubling(4, 128), True, lambda dials: dials.delay),
    observation_parts=lambda dials: [COLOUR, Part("mark", 1, "1 on the cue"), QUESTION],
    hidden_parts=lambda dials: [Part("cue", VALUES, "The latest cue")],
    reset=reset,
    reveal=reveal,
    solver=Solver,
    controls={
        "last_item": LAST_ITEM,
        "fading_sums": Control(FadingCues, "four sums of the marked colours, which fade by 0.8"),
        "last_action": last_action(repeat_cue),
    },
    words=DistractionWords,
    scene=picture.marked_cards("The cue"),
)
