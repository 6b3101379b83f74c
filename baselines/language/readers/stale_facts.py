"""StaleFacts, read without a slip."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from memenvs.baselines.language.readers.base import LABEL, Asked, Reading, Triplet, sentences_in
from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.tasks.rewriting.stale_facts.players import respond
from memenvs.tasks.rewriting.stale_facts.rules import (
    ASK_CHOICE,
    ASK_PREMISE,
    ASK_STATE,
    FACT,
    NONE,
    Action,
    Line,
    line_in,
)
from memenvs.tasks.rewriting.stale_facts.words import PEOPLE, TOPICS, sentence

_FORMS = {ASK_STATE: "what holds", ASK_PREMISE: "a premise", ASK_CHOICE: "a choice"}
_TIE = "only while keeping same "
_VOID = re.compile(r"\bvoid:.*")


def _triplet(fact: Line) -> Triplet:
    topic = TOPICS[fact.topic]
    tie = [_TIE + TOPICS[fact.tie].noun] if fact.tie != NONE else []
    return PEOPLE[fact.person], topic.noun, topic.values[fact.value], *tie


@functools.cache
def _meanings() -> dict[str, Line]:
    """Every fact in the task's words, without "now", and as our memories show it."""
    meanings = {}
    for person, (number, topic) in itertools.product(range(len(PEOPLE)), enumerate(TOPICS)):
        meanings[f"{PEOPLE[person]}, {topic.noun}, void".lower()] = Line(FACT, person, number)
        for value, tie in itertools.product(range(len(topic.values)), range(NONE, len(TOPICS))):
            fact = Line(FACT, person, number, value, tie=tie)
            said, listed = sentence(fact).removesuffix("."), ", ".join(_triplet(fact))
            for text in (
                said,
                said.replace(" now ", " "),
                listed,
                listed.replace(", only", " only"),
            ):
                meanings[text.lower()] = fact
    return meanings


def _facts_in(text: str) -> Iterator[Line]:
    for line in text.split("\n"):
        yield from sentences_in(_VOID.sub("void", LABEL.sub("", line)), _meanings())


def _holding(facts: Iterable[Line]) -> dict[tuple[int, int], Line]:
    """By person and topic, the oldest first, after each change has ended what rested on it."""
    held: dict[tuple[int, int], Line] = {}

    def end(person: int, topic: int) -> None:
        held.pop((person, topic), None)
        for other in range(len(TOPICS)):
            if (person, other) in held and held[person, other].tie == topic:
                end(person, other)

    for fact in facts:
        end(fact.person, fact.topic)
        if fact.value != NONE:
            held[fact.person, fact.topic] = fact
    return held


class FactReading(Reading):
    """A fact that is not shown counts as void. It follows the ties among those that are shown."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._turn = 0
        self._truth: list[Line] = []
        self._stated: dict[tuple[int, int], dict[int, int]] = {}  # the last turn of each value

    def answer(self, shown: str, question: Observation) -> int:
        line = line_in(question, self.setup.dials)
        fact = _holding(_facts_in(shown)).get((line.person, line.topic))
        known = fact is not None and fact.value < self.setup.dials.values
        return respond(line, fact.value if fact and known else NONE)

    def note(self, text: str) -> tuple[list[str], list[int]]:
        entries = [f"{sentence(fact)} " for fact in _holding(_facts_in(text)).values()]
        return entries, [*reversed(range(len(entries)))]

    def mark(self, observation: Observation, action: int, right: bool, shown: str) -> Asked | None:
        self._turn += 1
        line = line_in(observation, self.setup.dials)
        stated = self._stated.setdefault((line.person, line.topic), {})
        if line.kind == FACT:
            stated[line.value] = self._turn
            self._truth = [*_holding([*self._truth, line]).values()]
        if line.kind not in _FORMS or not stated:
            return None
        valid = any((fact.person, fact.topic) == (line.person, line.topic) for fact in self._truth)
        chosen = {
            Action.AGREE: line.value,
            Action.FIRST: line.value,
            Action.SECOND: line.second_value,
        }
        affirmed = action - Action.VALUE if action >= Action.VALUE else chosen.get(Action(action))
        kinds = "a valid fact" if valid else "a void fact", _FORMS[line.kind]
        age, read = self._turn - max(stated.values()), any(_facts_in(shown))
        return Asked(kinds, age, right, not right and affirmed in stated, read)

    def triplets(self, turn: str) -> list[Triplet]:
        return [*map(_triplet, _facts_in(turn))]

    def outdated(self, facts: Sequence[Triplet]) -> list[int]:
        """Those that are replaced. Following ties is the step that a profile adds."""
        last = {(fact[0], fact[1]): place for place, fact in enumerate(facts)}
        return [place for place in range(len(facts)) if place not in last.values()]

    def dependants(self, changed: Sequence[Triplet], others: Sequence[Triplet]) -> list[int]:
        ties = {(person, _TIE + topic) for person, topic, *_ in changed}
        return [place for place, fact in enumerate(others) if (fact[0], fact[-1]) in ties]
