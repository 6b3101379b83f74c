"""The cards in English. The instructions give the rule; the static is left out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import join
from memenvs.tasks.probes.quiz import COLOURS, NOTHING, VALUES
from memenvs.tasks.skill.rules import SPOTS, SkillDials, card_in, paint, traces

_OVER = "No cards are left."
_STEP = re.compile(
    r"A (\w+) card, (\w+) over (\w+), for box (\d+)\. The number is (\d)\.(?: .*box (\d+)\?)?"
)
_HOLDS = {
    "always": "the latest card that went in",
    "never": "the first card that went in",
    "late": "the card that went in before the latest one",
}
_ANSWERS = {
    "name": "that colour",
    "opposite": "its opposite: red and yellow are opposites, and so are green and blue",
    "turn": f"the colour as many places further on as the number says, round {join(COLOURS)}",
}


class SkillWords(Words[SkillDials]):
    aliases: ClassVar[Mapping[str, str]] = {"wait": COLOURS[0]}

    def instructions(self) -> str:
        dials = self.dials
        ignoring = "" if dials.ignore == "nothing" else f", unless it is {dials.ignore}"
        return (
            f"Each turn a card of two colours goes into one of {dials.boxes} boxes{ignoring}. When "
            f"you are asked about a box, recall the {dials.remember} colour of "
            f"{_HOLDS[dials.overwrite]}, and answer with {_ANSWERS[dials.use]}. Commands: wait, "
            f"to let a turn pass; {join(COLOURS, 'or')}, to answer."
        )

    def describe(self, observation: Observation) -> str:
        if (card := card_in(observation, self.dials)) is None:
            return _OVER
        question = "" if card.asked == NOTHING else f" Your answer for box {card.asked + 1}?"
        return (
            f"A {'starred' if card.star else 'plain'} card, {COLOURS[card.top]} over "
            f"{COLOURS[card.bottom]}, for box {card.box + 1}. "
            f"The number is {card.number}.{question}"
        )

    def read(self, text: str) -> Observation:
        dials = self.dials
        observation = np.zeros(dials.first_static + dials.spots, np.float32)
        observation[dials.first_sign + dials.sign] = 1
        if found := _STEP.search(text):
            kind, *halves, box, number, asked = found.groups()
            top, bottom = map(COLOURS.index, halves)
            flags = [dials.first_number + int(number), dials.first_box + int(box) - 1]
            flags += [dials.first_number + VALUES] * (kind == "starred")
            flags += [dials.first_box + dials.boxes + int(asked) - 1] if asked else []
            observation[flags if dials.mixed else [*flags, top, VALUES + bottom]] = 1
            if dials.mixed:
                paint(bits := np.zeros(SPOTS, np.float32), top, bottom)
                observation[dials.first_static :] = bits @ traces(dials.spots)
        return observation
