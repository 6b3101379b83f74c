"""OrderRecall in words."""

from __future__ import annotations

import re
from typing import ClassVar

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import counted
from memenvs.tasks.recall.order_recall.rules import LETTERS, OrderDials, pair_in, spelt, symbol_in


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
        symbol = symbol_in(observation, self.dials)
        if symbol is None:
            left, right = map(spelt, pair_in(observation, self.dials))
            return f"Which came first: {left} (left) or {right} (right)?"
        if observation[self.dials.top.symbols]:
            return f"A new segment begins with {LETTERS[symbol]}."
        return f"The segment goes on with {LETTERS[symbol]}."

    def read(self, text: str) -> Observation:
        dials = self.dials.top
        observation = np.zeros(dials.question_start + 2 * dials.width * dials.symbols, np.float32)
        if shown := re.search(r"segment (begins|goes on) with ([A-Z])", text):
            observation[LETTERS.index(shown[2])] = 1
            observation[dials.symbols] = shown[1] == "begins"
        elif pair := re.search(r"([A-Z]+) \(left\) or ([A-Z]+) \(right\)", text):
            flags = observation[dials.question_start :].reshape(2, dials.width, dials.symbols)
            for side, segment in enumerate(pair.groups()):
                for place, letter in enumerate(segment):
                    flags[side, place, LETTERS.index(letter)] = 1
        return observation
