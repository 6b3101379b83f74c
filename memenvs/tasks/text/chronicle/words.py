"""Chronicle in English: one sentence a line."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import counted, join, normalise
from memenvs.tasks.text.chronicle.names import NUMBERS, PEOPLE, PLACES, THINGS
from memenvs.tasks.text.chronicle.rules import (
    CANCEL,
    COUNTS,
    DOCK,
    EVENT_SIZE,
    HOME,
    JOIN,
    LONGEST_STAY,
    MOVE,
    OWNER,
    OWNERS_HOME,
    QUESTION_SIZE,
    SAIL,
    SALE,
    SHIPS,
    STORM,
    SWAP_FLEETS,
    SWAP_HOMES,
    SWAP_OWNERS,
    ChronicleDials,
    observation_size,
)

END = "The chronicle ends here."
LONGEST_EVENT, LONGEST_QUESTION = 48, 80  # characters, with a line break
_SHIPS = ["no ships", "one ship", *(f"{number} ships" for number in NUMBERS[2:])]

# Kind -> the words for its subject {0} and for its value {1}, and its wordings. Version 0 has only
# the first of each. {s} ends a verb whose subject is one ship.
EVENTS: dict[int, tuple[Sequence[str], Sequence[str], str]] = {
    MOVE: (
        PEOPLE,
        PLACES,
        "{0} moves to {1}|{0} settles in {1}|{1} becomes {0}'s home|{0} takes a flat in {1}",
    ),
    JOIN: (
        PEOPLE,
        PEOPLE,
        "{0} moves to {1}'s town|{0} settles where {1} lives|{1}'s town becomes {0}'s too"
        "|{1} gains {0} as a neighbour",
    ),
    SALE: (
        THINGS,
        PEOPLE,
        "the {0} is sold to {1}|{1} buys the {0}|the {0} finds a buyer in {1}|{1} pays for the {0}",
    ),
    CANCEL: (
        THINGS,
        [""],
        "the last sale of the {0} is cancelled|the {0} goes back to its seller"
        "|the buyer returns the {0}|the deal for the {0} is undone",
    ),
    DOCK: (
        PLACES,
        _SHIPS,
        "{1} dock{s} at {0}|{1} arrive{s} in {0}|{0} welcomes {1}|{1} put{s} in at {0}",
    ),
    SAIL: (
        PLACES,
        _SHIPS,
        "{1} sail{s} from {0}|{1} leave{s} {0}|{0} sees off {1}|{1} put{s} out from {0}",
    ),
    STORM: (
        PLACES,
        [""],
        "a storm leaves no ship at {0}|a gale empties the port of {0}"
        "|every ship at {0} is swept away|{0} loses all its ships",
    ),
    SWAP_HOMES: (
        PEOPLE,
        PEOPLE,
        "{0} and {1} swap homes|{0} trades places with {1}|{0} and {1} exchange towns"
        "|{0} switches addresses with {1}",
    ),
    SWAP_OWNERS: (
        THINGS,
        THINGS,
        "the {0} and the {1} swap owners|the {0} is traded for the {1}"
        "|the {0} is bartered for the {1}|the owners of the {0} and the {1} trade them",
    ),
    SWAP_FLEETS: (
        PLACES,
        PLACES,
        "{0} and {1} swap fleets|{0} trades all ships with {1}"
        "|the fleets of {0} and {1} change places|{0} and {1} exchange their ships",
    ),
}
WORDINGS = 4  # of each kind of event
QUESTIONS: dict[int, tuple[str, Sequence[str]]] = {
    HOME: ("Where does {} live now?", PEOPLE),
    OWNER: ("Who owns the {} now?", THINGS),
    OWNERS_HOME: ("Where does the owner of the {} live now?", THINGS),
    LONGEST_STAY: ("Who has gone longest without moving: {}, {} or {}?", PEOPLE),
    SHIPS: ("How many ships are at {} now?", PLACES),
}


@functools.cache
def sentences(wording: int = 0) -> dict[tuple[int, ...], str]:
    """Every event in one of its wordings, by its numbers."""
    said: dict[tuple[int, ...], str] = {}
    for kind, (subjects, values, forms) in EVENTS.items():
        form = forms.split("|")[wording]
        for subject, value in itertools.product(range(len(subjects)), range(len(values))):
            text = form.format(subjects[subject], values[value], s="s" * (value == 1))
            said[kind, subject, value] = f"{text[0].upper()}{text[1:]}."
    return said


@functools.cache
def meanings(wordings: int = WORDINGS) -> dict[str, tuple[int, ...]]:
    """The event of each sentence in the first so many wordings."""
    return {text: event for each in range(wordings) for event, text in sentences(each).items()}


def events_in(text: str, wordings: int = WORDINGS) -> Observation:
    """The events among the lines of any text, laid out as on a page."""
    found = filter(None, map(meanings(wordings).get, text.split("\n")))
    return np.fromiter(itertools.chain.from_iterable(found), np.float32)


def action_names(dials: ChronicleDials) -> list[str]:
    return ["continue", *map(str, range(COUNTS)), *PLACES[: dials.places], *PEOPLE[: dials.people]]


class ChronicleWords(Words[ChronicleDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["c", "ok", "next", "wait", "go on"], "continue"),
        **{word: str(number) for number, word in enumerate(NUMBERS)},
        "none": "0",
    }
    wordings, longest_event = 1, LONGEST_EVENT
    more_rules = ""

    def __init__(self, dials: ChronicleDials, action_names: Sequence[str]) -> None:
        super().__init__(dials, action_names)
        self.max_length = max(LONGEST_QUESTION, dials.events * self.longest_event)

    def instructions(self) -> str:
        dials = self.dials
        return (
            f"You read a chronicle of {counted(dials.pages, 'page')} about {dials.people} people, "
            f"{counted(dials.things, 'thing')} and {dials.places} towns. Each line is an event, "
            "in the order in which they happen. Reply 'continue' to each page. A person lives in "
            "one town. One who moves to another's town goes where that one lives at that moment, "
            "and does not follow later. A thing has one owner; when its last sale is cancelled, "
            "it goes back to the owner before. Every town starts with no ships, and never has "
            f"more than {COUNTS - 1}. {self.more_rules}Between pages come "
            f"{counted(dials.questions, 'question')}: "
            "where someone lives, who owns a thing, where its owner lives, which of three people "
            "has gone longest without moving, or how many ships are at a town. The event that "
            "decides one may lie many pages back. Answer with one town, one person or one number."
        )

    def describe(self, observation: Observation) -> str:
        kind, *numbers = observation.astype(int).tolist()
        if kind:
            form, names = QUESTIONS[kind]
            return form.format(*(names[number] for number in numbers[: QUESTION_SIZE - 1]))
        if not numbers[QUESTION_SIZE - 1]:
            return END
        events = zip(*[iter(numbers[QUESTION_SIZE - 1 :])] * EVENT_SIZE, strict=True)
        # A wording follows from the event and its line, so words tell no more than the array.
        said, count = [*map(sentences, range(self.wordings))], self.wordings
        return "\n".join([said[(line + sum(e)) % count][e] for line, e in enumerate(events)])

    def read(self, text: str) -> Observation:
        observation = np.zeros(observation_size(self.dials), np.float32)
        last = text.rpartition("\n")[2]
        for kind, (form, names) in QUESTIONS.items():
            if found := re.fullmatch(form.replace("?", r"\?").replace("{}", r"(\w+)"), last):
                observation[: 1 + len(found.groups())] = kind, *map(names.index, found.groups())
                return observation
        if last != END:
            if len(events := events_in(text, self.wordings)) != EVENT_SIZE * self.dials.events:
                raise ValueError(
                    f"this is no question and no page of {self.dials.events} events; "
                    "give the player the same id and dials as the environment"
                )
            observation[QUESTION_SIZE:] = events
        return observation

    def parse(self, text: str, observation: Observation) -> int | str:
        action = super().parse(re.sub(r"^(in|at) | ships?$", "", normalise(text)), observation)
        if isinstance(action, int):
            return action
        kind, *named = observation[:QUESTION_SIZE].astype(int).tolist()
        wanted = {
            0: "'continue'",
            OWNER: "the name of one person",
            LONGEST_STAY: join([PEOPLE[person] for person in named], "or"),
            SHIPS: f"a number from 0 to {COUNTS - 1}",
        }
        return f"That is not a command. Type {wanted.get(kind, 'the name of one town')}."


class VariedWords(ChronicleWords):
    """Of version 1, which has swaps, and says each event in several ways."""

    wordings, longest_event = WORDINGS, 64
    more_rules = (
        "Two people may swap homes, two things owners, and two towns all their ships. Both people "
        "have then moved, the one named first a moment earlier. A swap cannot be cancelled, nor "
        "can a sale before it. The same event may be worded in several ways. "
    )
