"""WordLearning's solver, its memoryless policy, and cheap memories."""

from __future__ import annotations

from collections import deque

import numpy as np

from memenvs.engine import (
    Array,
    Observation,
)
from memenvs.tasks.recall.word_learning.rules import (
    FAMILIAR,
    WAIT,
    WordDials,
    scene_in,
)

DECAY = 0.99


class Solver:
    """Keeps what each word named. With a `span`, it keeps only that many of the last showings."""

    def __init__(self, dials: WordDials, span: int | None = None, choosy: bool = True) -> None:
        self.dials = dials
        self.choosy = choosy  # spends no memory on familiar words
        self.showings: deque[tuple[int, int]] = deque(maxlen=span)

    def act(self, observation: Observation) -> int:
        in_view, word, asking = scene_in(observation, self.dials)
        if not asking:
            if word >= FAMILIAR or not self.choosy:
                self.showings.append((word, in_view[0]))
            return WAIT
        if word < FAMILIAR:
            return word + 1
        meanings = dict(self.showings)
        if word in meanings:
            return meanings[word] + 1
        unnamed = (thing for thing in in_view if thing not in meanings.values())
        return next(unnamed, in_view[0]) + 1


def memoryless(observation: Observation, dials: WordDials, random: np.random.Generator) -> int:
    """Does the distractor tasks, and guesses among the strange objects."""
    return Solver(dials).act(observation)


class Trace:
    """One number for each word and each object, and no pairs.

    A word and an object that were shown together get the same mark, and a question is answered by
    comparing marks. Subclasses say how the marks are written and read.
    """

    def __init__(self, dials: WordDials) -> None:
        self.kinds, self.familiar = dials.kinds, dials.kinds - dials.strange
        self.trace = np.zeros(2 * dials.kinds + 1, np.float32)
        self.objects, self.words = self.trace[: self.kinds], self.trace[self.kinds : -1]

    def act(self, observation: Observation) -> int:
        word, asking = int(observation[self.kinds : -1].argmax()), bool(observation[-1])
        lifted = -1  # so that the action is to wait
        if asking:
            in_view = observation[: self.kinds].nonzero()[0]
            lifted = word if word < self.familiar else in_view[self.misfits(word, in_view).argmin()]
        self.write(observation, word, naming=word >= self.familiar and not asking)
        return int(lifted) + 1

    def write(self, observation: Observation, word: int, naming: bool) -> None:
        raise NotImplementedError

    def misfits(self, word: int, in_view: Array) -> Array:
        """For each object in view, how badly it fits the word."""
        raise NotImplementedError


class MovingAverage(Trace):
    """Adds up every observation, with no gate."""

    def write(self, observation: Observation, word: int, naming: bool) -> None:
        self.trace *= DECAY
        self.trace += observation

    def misfits(self, word: int, in_view: Array) -> Array:
        objects = self.objects[in_view]
        # An earlier question added to every object in view, but to one word only.
        surplus = (objects.sum() - self.words[self.familiar :].sum()) / (len(in_view) - 1)
        return np.asarray(np.abs(objects - surplus - self.words[word]))


class GatedAverage(Trace):
    """Lets in only the first naming by each strange word, which shuts out every repeat."""

    def write(self, observation: Observation, word: int, naming: bool) -> None:
        if naming and not self.words[word]:
            self.trace *= DECAY
            self.trace += observation

    def misfits(self, word: int, in_view: Array) -> Array:
        # An object that has more than the word's mark may hold it. One that has less cannot.
        surplus = self.objects[in_view] - self.words[word]
        return np.where(surplus < 0, np.inf, surplus)


class BinaryDigits(Trace):
    """Halves the sum at each naming, so that an object's binary digits list when it was shown."""

    def __init__(self, dials: WordDials, first_only: bool = False) -> None:
        super().__init__(dials)
        self.first_only = first_only  # shuts out a word that it has heard before

    def write(self, observation: Observation, word: int, naming: bool) -> None:
        if naming and not (self.first_only and self.words[word]):
            self.trace /= 2
            self.trace += observation

    def misfits(self, word: int, in_view: Array) -> Array:
        if not self.words[word]:  # it has faded below the least float32
            return np.zeros(len(in_view))
        digits = self.objects[in_view].astype(float) // float(self.words[word]) % 2
        return np.asarray(1 - digits)
