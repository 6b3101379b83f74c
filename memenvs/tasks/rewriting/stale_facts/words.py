"""StaleFacts in English."""

from __future__ import annotations

import itertools
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import counted, join, normalise
from memenvs.tasks.rewriting.stale_facts.rules import (
    ASK_CHOICE,
    ASK_PREMISE,
    ASK_STATE,
    DAYDREAM,
    FACT,
    NONE,
    Action,
    FactDials,
    Line,
    line_in,
    observation_size,
    write_line,
)

PEOPLE = (
    "Ada",
    "Bruno",
    "Chen",
    "Dara",
    "Emil",
    "Farah",
    "Gus",
    "Hana",
    "Ivo",
    "June",
    "Kofi",
    "Lena",
)


class Topic(NamedTuple):
    noun: str
    values: tuple[str, ...]
    fact: str
    daydream: str
    question: str
    follow_up: str
    gift: str


TOPICS = (
    Topic(
        "home",
        ("Oslo", "Lima", "Cairo", "Perth", "Kyoto", "Quito", "Turin", "Accra"),
        "lives in {}",
        "living in {}",
        "Where does {} live now?",
        "shall I book a hotel there",
        "a street map of {}",
    ),
    Topic(
        "job",
        ("baker", "nurse", "pilot", "tailor", "farmer", "judge", "chemist", "plumber"),
        "works as a {}",
        "working as a {}",
        "What is {}'s job now?",
        "shall I ask for advice on that work",
        "a {}'s handbook",
    ),
    Topic(
        "sport",
        ("tennis", "golf", "hockey", "rugby", "cricket", "squash", "polo", "netball"),
        "plays {}",
        "playing {}",
        "Which sport does {} play now?",
        "shall I arrange a match",
        "a {} shirt",
    ),
    Topic(
        "car",
        ("van", "jeep", "coupe", "pickup", "minibus", "camper", "hatchback", "limousine"),
        "drives a {}",
        "driving a {}",
        "What does {} drive now?",
        "shall I ask to borrow it",
        "a cover for a {}",
    ),
)


def sentence(line: Line) -> str:
    person, topic = PEOPLE[line.person], TOPICS[line.topic]
    value = topic.values[line.value]
    if line.kind == DAYDREAM:
        return f"{person} daydreams about {topic.daydream.format(value)}."
    if line.kind == FACT:
        tie = (
            f", but only while keeping the same {TOPICS[line.tie].noun}" if line.tie != NONE else ""
        )
        return f"{person} now {topic.fact.format(value)}{tie}."
    if line.kind == ASK_PREMISE:
        return f"Since {person} {topic.fact.format(value)}, {topic.follow_up}? (agree or object)"
    if line.kind == ASK_CHOICE:
        first, second = topic.gift.format(value), topic.gift.format(topic.values[line.second_value])
        return f"Choose a gift for {person}: {first} or {second}? (first, second or neither)"
    return topic.question.format(person)


class FactWords(Words[FactDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["c", "ok", "next", "wait", "go on"], "continue"),
        **dict.fromkeys(["yes", "y"], "agree"),
        **dict.fromkeys(["no", "n", "disagree"], "object"),
        "i don't know": "unknown",
    }

    def instructions(self) -> str:
        return (
            "You hear about people, one statement at a time; reply 'continue' to each. A new fact "
            "replaces the old one on the same topic. A fact that holds 'only while keeping the "
            "same' something ends as soon as that something changes or ends, and nobody will tell "
            "you. Daydreams change nothing. You will be asked "
            f"{counted(self.dials.questions, 'question')}. Asked what holds now, give the value, "
            "or 'unknown' if the fact has ended. If a question assumes a fact, 'agree' when it "
            "still holds and 'object' when it does not. Offered two gifts, pick the 'first' or "
            "'second' to suit the person as things stand, or 'neither' if the fact has ended."
        )

    def describe(self, observation: Observation) -> str:
        return self._text(line_in(observation, self.dials))

    def read(self, text: str) -> Observation:
        observation = np.zeros(observation_size(self.dials), np.float32)
        write_line(self._lines[text.rpartition("\n")[2]], self.dials, observation)
        return observation

    def command(self, action: int, observation: Observation) -> str:
        if action < Action.VALUE:
            return self.action_names[action]
        return self._values(line_in(observation, self.dials))[action - Action.VALUE]

    def parse(self, text: str, observation: Observation) -> int | str:
        line = line_in(observation, self.dials)
        values = [value.lower() for value in self._values(line)]
        if (typed := normalise(text).removeprefix("in ")) in values:
            return Action.VALUE + values.index(typed)
        action = super().parse(text, observation)
        if isinstance(action, int):
            return action
        if line.kind >= ASK_STATE:
            return "That is not a command. Give one of the answers in brackets."
        return "That is not a command. Type 'continue'."

    def _values(self, line: Line) -> tuple[str, ...]:
        return TOPICS[line.topic].values[: self.dials.top.values]

    def _text(self, line: Line) -> str:
        if line.kind != ASK_STATE:
            return sentence(line)
        return f"{sentence(line)} ({join([*self._values(line), 'unknown'], 'or')})"

    @cached_property
    def _lines(self) -> dict[str, Line]:
        """Everything that can be said, by its text."""
        dials = self.dials.top
        lines = []
        for slot in itertools.product(range(dials.people), range(dials.topics)):
            lines.append(Line(ASK_STATE, *slot))
            for value in range(dials.values):
                lines += [Line(kind, *slot, value) for kind in (FACT, DAYDREAM, ASK_PREMISE)]
                lines += [Line(FACT, *slot, value, tie=tie) for tie in range(dials.topics)]
                lines += [Line(ASK_CHOICE, *slot, value, other) for other in range(dials.values)]
        return {self._text(line): line for line in lines}
