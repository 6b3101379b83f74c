"""Chronicle, read without a slip: as events, as a note, or as the facts of a graph or a profile."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence

import numpy as np

from memenvs.baselines.language.readers.base import LABEL, Asked, Reading, Triplet, sentences_in
from memenvs.engine import Array, Observation
from memenvs.engine.setup import Setup
from memenvs.tasks.text.chronicle import rules, words
from memenvs.tasks.text.chronicle.names import NUMBERS, PEOPLE, PLACES, THINGS
from memenvs.tasks.text.chronicle.players import (
    FLEETS,
    FORMER_OWNERS,
    HOMES,
    MOVED,
    OWNERS,
    Ledger,
    action_for,
    question_in,
)
from memenvs.tasks.text.chronicle.rules import EVENT_SIZE, NONE, QUESTION_SIZE

Slot = tuple[int, int]  # a row of a ledger, and a subject
Change = tuple[Slot | None, int]  # a value, or what to add to the one that a slot had before a page

_COUNTS = tuple(map(str, range(rules.COUNTS)))
# A ledger's row -> its name in a fact, its subjects, and its values.
_ROWS = {
    HOMES: ("home", PEOPLE, PLACES),
    OWNERS: ("owner", THINGS, PEOPLE),
    FORMER_OWNERS: ("seller", THINGS, PEOPLE),
    FLEETS: ("ships", PLACES, _COUNTS),
}
_ROW_OF = {name: row for row, (name, *_) in _ROWS.items()}
_ROW_BY_EVENT = (NONE, HOMES, HOMES, OWNERS, OWNERS, FLEETS, FLEETS, FLEETS, HOMES, OWNERS, FLEETS)
_INDEX = {n.lower(): i for names in (PEOPLE, PLACES, THINGS, _COUNTS) for i, n in enumerate(names)}
_KINDS = ("", "home", "owner", "owner's home", "longest stay", "ships")
_FIELD = "|".join(_ROW_OF)
# "ada, home, lima", or for what it took from another: "oslo, ships from ships plus -2, lima".
_FACT = re.compile(rf"(\w+), ({_FIELD})(?: from ({_FIELD})(?: plus (-?[0-9]+))?)?, (\w+)")
# A note, such as "Ada Oslo,Oslo 3,lamp Ada Bruno,": people in the order of their last moves, ports
# with their ships, and things with their owners and any owner before.
_NOTE = re.compile(r"(?:\w+ \w+(?: \w+)?,)+")


@functools.cache
def _meanings() -> dict[str, tuple[int, ...]]:
    """Events by their sentences, and by those in which a memory would say what holds now."""
    meanings = {text[:-1]: event for text, event in words.meanings().items()}
    for (person, name), (place, town) in itertools.product(enumerate(PEOPLE), enumerate(PLACES)):
        meanings[f"{name} lives in {town}"] = rules.MOVE, person, place
    for (person, name), (thing, noun) in itertools.product(enumerate(PEOPLE), enumerate(THINGS)):
        meanings[f"{name} owns the {noun}"] = rules.SALE, thing, person
    for (place, town), ships in itertools.product(enumerate(PLACES), range(rules.COUNTS)):
        for count, noun in itertools.product((ships, NUMBERS[ships]), ("ship", "ships")):
            docking = (rules.DOCK, place, ships) if ships else ()
            meanings[f"{town} has {count} {noun}"] = rules.STORM, place, 0, *docking
    return {text.lower(): event for text, event in meanings.items()}


def _changes(page: str) -> dict[Slot, Change]:
    """What a page does to each slot, in the order of their last changes."""
    done: dict[Slot, Change] = {}

    def now(row: int, subject: int) -> Change:
        return done.get((row, subject), ((row, subject), 0))

    for kind, subject, value in words.events_in(page).astype(int).reshape(-1, EVENT_SIZE).tolist():
        row = _ROW_BY_EVENT[kind]
        slot, seller, (source, number) = (row, subject), (FORMER_OWNERS, subject), now(row, subject)
        new: dict[Slot, Change] = {slot: (None, value)}
        if kind == rules.JOIN:
            new[slot] = now(row, value)
        elif kind == rules.SALE:
            new[seller] = source, number
        elif kind == rules.CANCEL:
            new = {slot: now(*seller), seller: (None, NONE)}
        elif kind in (rules.DOCK, rules.SAIL):
            new[slot] = source, number + (value if kind == rules.DOCK else -value)
        elif kind >= rules.SWAP_HOMES:
            new = {slot: now(row, value), (row, value): (source, number)}
        for each, change in new.items():
            done.pop(each, None)
            done[each] = change
    return {slot: change for slot, change in done.items() if change != (None, NONE)}


def _triplet(slot: Slot, source: Slot | None, number: int) -> Triplet:
    name, subjects, values = _ROWS[slot[0]]
    if source is None:
        return subjects[slot[1]], name, values[number]
    relation = f"{name} from {_ROWS[source[0]][0]}" + f" plus {number}" * bool(number)
    return subjects[slot[1]], relation, subjects[source[1]]


def _fact_in(line: str) -> tuple[Slot, Change] | None:
    found = _FACT.fullmatch(line.lower())
    if not found or found[1] not in _INDEX or found[5] not in _INDEX:
        return None
    slot, other = (_ROW_OF[found[2]], _INDEX[found[1]]), _INDEX[found[5]]
    return slot, ((_ROW_OF[found[3]], other), int(found[4] or 0)) if found[3] else (None, other)


def _set(ledger: Ledger, slot: Slot, value: int) -> None:
    ledger.facts[slot] = value
    if slot[0] == HOMES:
        ledger.facts[MOVED, slot[1]] = ledger.time
    ledger.time += 1


def _set_from_note(ledger: Ledger, note: str) -> None:
    for subject, *values in map(str.split, note[:-1].split(",")):
        rows = [HOMES] if subject in PEOPLE else [FLEETS] if subject in PLACES else []
        for row, value in zip(rows or [OWNERS, FORMER_OWNERS], values, strict=False):
            if subject.lower() in _INDEX and value.lower() in _INDEX:
                _set(ledger, (row, _INDEX[subject.lower()]), _INDEX[value.lower()])


class ChronicleReading(Reading):
    """It takes the lines in the order in which they are shown."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._truth, self._turn = Ledger(setup.dials), 0
        # For each slot's last event: its number, its turn, the facts before its page, and the
        # events of that page before it.
        self._last: dict[Slot, tuple[int, int, Array, Observation]] = {}

    def ledger(self, text: str) -> Ledger:
        """What follows from a text. Beside a graph's facts, their turns are not read."""
        ledger, exact = Ledger(self.setup.dials), words.meanings()
        events: list[int] = []
        before, page = None, None
        for line in text.split("\n"):
            if label := line.startswith("[") and LABEL.match(line):
                line = line[label.end() :]
            if event := exact.get(line):
                events += event
            elif fact := _fact_in(line):
                if before is None or page != (label and label[1]):
                    before, page = ledger.facts.copy(), label and label[1]
                slot, (source, number) = fact
                start = 0 if source is None else int(before[source])
                if slot[0] == FLEETS:  # a port starts with no ships
                    _set(ledger, slot, min(max(0, max(0, start) + number), rules.COUNTS - 1))
                else:
                    _set(ledger, slot, start + number)
            elif line.endswith(",") and _NOTE.fullmatch(line):
                _set_from_note(ledger, line)
            else:
                events += itertools.chain.from_iterable(sentences_in(line, _meanings()))
        if before is None:
            ledger.enter(np.array(events, np.float32))
        return ledger

    def answer(self, shown: str, question: Observation) -> int:
        action = self.ledger(shown).respond(question)
        fits = self.setup.masks(question)  # a memory may show a name that this story lacks
        return action if action < len(fits) and fits[action] else int(fits.argmax())

    def note(self, text: str) -> tuple[list[str], list[int]]:
        """People come first, since three of the five kinds of question need them."""
        homes, moved, owners, former, fleets = self.ledger(text).facts.tolist()
        people = sorted((i for i, at in enumerate(homes) if at != NONE), key=moved.__getitem__)
        entries = [f"{PEOPLE[i]} {PLACES[homes[i]]}," for i in people]
        entries += [f"{PLACES[i]} {ships}," for i, ships in enumerate(fleets) if ships != NONE]
        for thing, holders in enumerate(zip(owners, former, strict=True)):
            if holders[0] != NONE:
                names = " ".join(PEOPLE[person] for person in holders if person != NONE)
                entries.append(f"{THINGS[thing]} {names},")
        return entries, [*range(len(entries))]

    def mark(self, observation: Observation, action: int, right: bool, shown: str) -> Asked | None:
        self._turn += 1
        question, truth = question_in(observation), self._truth
        kind, first = question[:2]
        if not kind:
            events, before = observation[QUESTION_SIZE:].copy(), truth.facts.copy()
            for line, event in enumerate(events.astype(int).reshape(-1, EVENT_SIZE).tolist()):
                last = truth.time + line, self._turn, before, events[: EVENT_SIZE * line]
                for subject in event[1 : 3 if event[0] >= rules.SWAP_HOMES else 2]:
                    self._last[_ROW_BY_EVENT[event[0]], subject] = last
            truth.enter(events)
            return None
        slots = {
            rules.HOME: [(HOMES, first)],
            rules.OWNER: [(OWNERS, first)],
            rules.OWNERS_HOME: [(OWNERS, first), (HOMES, int(truth.facts[OWNERS, first]))],
            rules.LONGEST_STAY: [(HOMES, person) for person in question[1:]],
            rules.SHIPS: [(FLEETS, first)],
        }[kind]
        _, turn, before, events = max(map(self._last.__getitem__, slots), key=lambda last: last[0])
        earlier, seen, stale = Ledger(self.setup.dials), self.ledger(shown), None
        if kind <= rules.OWNERS_HOME:
            earlier.facts = before.copy()
            earlier.enter(events)
            values = {earlier.recall(question), seen.recall(question)} - {NONE}
            stale = not right and action in {action_for(earlier.dials, kind, v) for v in values}
        return Asked([_KINDS[kind]], self._turn - turn, right, stale, seen.time > 0)

    def triplets(self, turn: str) -> list[Triplet]:
        """A graph's model sees one page, so what comes from before it stays a link."""
        return [_triplet(slot, *change) for slot, change in _changes(turn).items()]

    def outdated(self, facts: Sequence[Triplet]) -> list[int]:
        """Going back, a slot's older fact is needed only where a link that is needed leads to it.

        The list does not say where a page begins. So a link keeps two facts, of which the later may
        be of its own page.
        """
        wanted: dict[Slot, int] = {}
        useless = []
        for place in reversed(range(len(facts))):
            if fact := _fact_in(", ".join(facts[place])):
                slot, (source, _) = fact
                if not wanted.setdefault(slot, 1):
                    useless.append(place)
                    continue
                wanted[slot] -= 1
                if source is not None:
                    wanted[source] = 1 if source == slot else 2
        return useless

    def updates(self, known: str, turn: str) -> list[Triplet]:
        ledger = self.ledger(known)
        ledger.enter(words.events_in(turn))
        values = {slot: int(ledger.facts[slot]) for slot in _changes(turn)}
        return [_triplet(slot, None, value) for slot, value in values.items() if value != NONE]
