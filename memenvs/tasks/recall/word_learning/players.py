"""WordLearning's solver, its memoryless policy, and cheap memories."""

from __future__ import annotations

from collections import deque

import numpy as np

from memenvs.engine import Array, Observation
from memenvs.tasks.common import FadingSum
from memenvs.tasks.recall.word_learning.rules import FAMILIAR, WAIT, WordDials, scene_in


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


class Slots:
    """Keeps a few pairs, and a bit for each word: one that comes back is idle, and loses its slot.

    A word that has no slot gets an object that is neither in one nor lifted yet.
    """

    def __init__(self, dials: WordDials, slots: int) -> None:
        self.dials, self.slots = dials, slots
        self.heard: set[int] = set()
        self.lifted: set[int] = set()
        self.pairs: dict[int, int] = {}  # the oldest first

    def act(self, observation: Observation) -> int:
        in_view, word, asking = scene_in(observation, self.dials)
        if word < FAMILIAR:
            return word + 1 if asking else WAIT
        if asking:
            taken = {*self.lifted, *self.pairs.values()}
            guess = next((thing for thing in in_view if thing not in taken), in_view[0])
            self.lifted.add(thing := self.pairs.get(word, guess))
            return thing + 1
        if word in self.heard:
            self.pairs.pop(word, None)
        else:
            self.heard.add(word)
            self.pairs[word] = in_view[0]
            if len(self.pairs) > self.slots:
                del self.pairs[next(iter(self.pairs))]
        return WAIT


class MovingAverage:
    """Adds up every observation, so it keeps a number for each word and object, and no pairs.

    A word and an object that were shown together get the same mark, and a question is answered by
    comparing marks. Subclasses let in fewer observations, and compare in their own way.
    """

    decay = 0.99

    def __init__(self, dials: WordDials) -> None:
        self.kinds = dials.kinds
        self.trace = FadingSum(self.decay, np.zeros(2 * dials.kinds + 1, np.float32))

    def act(self, observation: Observation) -> int:
        word, asking = int(observation[self.kinds : -1].argmax()), bool(observation[-1])
        objects, words = self.trace.total[: self.kinds], self.trace.total[self.kinds : -1]
        if self.lets_in(naming=word >= FAMILIAR and not asking, heard=bool(words[word])):
            self.trace.add(observation)
        if not asking:
            return WAIT
        if word < FAMILIAR:
            return word + 1
        in_view = observation[: self.kinds].nonzero()[0]
        return int(in_view[self.misfits(objects[in_view], words, word).argmin()]) + 1

    def lets_in(self, naming: bool, heard: bool) -> bool:
        return True

    def misfits(self, objects: Array, words: Array, word: int) -> Array:
        """From the marks, how badly each object in view fits the word."""
        # An earlier question added to every object in view, but to one word only.
        surplus = (objects.sum() - words[FAMILIAR:].sum()) / (len(objects) - 1)
        return np.asarray(np.abs(objects - surplus - words[word]))


class GatedAverage(MovingAverage):
    """Lets in only the first naming by each strange word, which shuts out every repeat."""

    def lets_in(self, naming: bool, heard: bool) -> bool:
        return naming and not heard

    def misfits(self, objects: Array, words: Array, word: int) -> Array:
        # An object that has more than the word's mark may hold it. One that has less cannot.
        surplus = objects - words[word]
        return np.where(surplus < 0, np.inf, surplus)


class BinaryDigits(MovingAverage):
    """Halves the sum at each naming, so that an object's binary digits list when it was shown."""

    decay = 0.5

    def __init__(self, dials: WordDials, first_only: bool = False) -> None:
        super().__init__(dials)
        self.first_only = first_only  # shuts out a word that it has heard before

    def lets_in(self, naming: bool, heard: bool) -> bool:
        return naming and not (self.first_only and heard)

    def misfits(self, objects: Array, words: Array, word: int) -> Array:
        if not words[word]:  # it has faded below the least float32
            return np.zeros(len(objects))
        return np.asarray(1 - objects.astype(float) // float(words[word]) % 2)
