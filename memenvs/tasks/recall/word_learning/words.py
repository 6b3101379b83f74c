"""WordLearning in words."""

from __future__ import annotations

import re

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import counted, join, normalise
from memenvs.tasks.recall.word_learning.rules import (
    FAMILIAR,
    OBJECTS,
    WAIT,
    WORDS,
    WordDials,
    scene_in,
)


class LessonWords(Words[WordDials]):
    def opening(self) -> str:
        return f"You are shown {self.dials.words} strange objects and told the name of each, once."

    def instructions(self) -> str:
        dials = self.dials
        return (
            f"{self.opening()} Then "
            f"come {counted(dials.distractors, 'task')} with everyday objects. At the end you are "
            f"asked for {dials.asked} of the strange objects by name. Commands: wait, to go on "
            "after a showing; lift and the look of an object that you see, such as "
            f"'lift {OBJECTS[0]}' or 'lift {OBJECTS[FAMILIAR]}'."
        )

    def describe(self, observation: Observation) -> str:
        in_view, word, asking = scene_in(observation, self.dials)
        seen = join(f"the {OBJECTS[thing]}" for thing in in_view)
        speech = "Lift the" if asking else "This is a"
        return f'You see {seen}. A voice says: "{speech} {WORDS[word]}."'

    def read(self, text: str) -> Observation:
        kinds = self.dials.kinds
        observation = np.zeros(2 * kinds + 1, np.float32)
        if scene := re.search(
            r'You see the (.+)\. A voice says: "(Lift the|This is a) (\w+)', text
        ):
            for thing in re.split(r"(?:,| and) the ", scene[1]):
                observation[OBJECTS.index(thing)] = 1
            observation[kinds + WORDS.index(scene[3])] = 1
            observation[-1] = scene[2] == "Lift the"
        return observation

    def parse(self, text: str, observation: Observation) -> int | str:
        command = normalise(text)
        if command in ("wait", "z", "next", "continue"):
            return WAIT
        thing = re.sub(r"^(lift|take|pick up|pick|choose) ", "", command)
        if thing in OBJECTS[: self.dials.kinds]:
            return OBJECTS.index(thing) + 1
        return (
            "That is not a command. Type 'wait', or 'lift' and an object by its look, such as "
            f"'lift {OBJECTS[scene_in(observation, self.dials)[0][0]]}'."
        )
