"""A profile of current facts, in which a change voids whatever depended on it."""

from __future__ import annotations

import collections
from collections.abc import Iterable
from dataclasses import dataclass

from memenvs.baselines.language.memories.index import Embed, make_index
from memenvs.baselines.language.memories.llm import (
    LLM,
    consult,
    listed_facts,
    names_in,
    numbers_after,
    plain_name,
)
from memenvs.support.checks import checked_flag

UPDATE = (
    "You keep a profile of what holds now in a game. Below are the facts that you have, and a new "
    "turn. List each fact that the turn sets or changes, as it stands at the turn's end, in the "
    "order in which they came about. Write one a line, as: subject | attribute | value. If a fact "
    "holds only on some condition, add: | condition. Keep to the names and attributes that you "
    "have. Leave out wishes, questions and moves. If there is none, write: none"
)
REVIEW = (
    "Some facts have just changed or ended. Which of the numbered facts depended on one of them, "
    "and so no longer holds? If in doubt, keep a fact. End with a line such as 'Void: 1, 3' or "
    "'Void: none'."
)
TURN, OTHERS = "\n\nThe turn:\n", "\n\nOther facts:\n"
VOID = "void"


@dataclass(eq=False)
class Fact:
    """The latest value of one attribute of one subject."""

    subject: str
    attribute: str
    value: str
    condition: str
    place: tuple[int, int]  # the turn that last changed it, and where in that turn
    number: int  # in the index
    ended_by: str = ""  # why it is void

    def __str__(self) -> str:
        said = (
            f"{VOID}: it was {self.value}, until {self.ended_by}" if self.ended_by else self.value
        )
        condition = self.condition * (not self.ended_by)
        return ", ".join(filter(None, [self.subject, self.attribute, said, condition]))


class CUPMem:
    """After CUPMem, the memory that came with the STALE benchmark (github.com/icedreamc/STALE).

    A fact fills the slot of its subject and attribute. One call of `llm` reads a turn beside the
    facts of the subjects that it names, and gives the slots that change. A second call sees those
    changes and their subjects' other facts, and names the ones that depended on them. These become
    void, and it is asked again about them, until nothing more changes. `propagate=False` leaves
    that second step out.

    A search gives the facts of the subjects that the query names, nearest first, and then those of
    the subjects that their values name. A void fact is given as void, with what ended it.

    The original has a fixed schema of attributes, confidences, a verdict that only weakens a fact,
    and further calls when it is read. Ours has none of these, and searches by words unless it is
    given `embed`.
    """

    def __init__(self, llm: LLM, *, propagate: bool = True, embed: Embed | None = None) -> None:
        self.llm, self.propagate, self.embed = llm, checked_flag("propagate", propagate), embed
        self.reset()

    def reset(self) -> None:
        self.profile: dict[str, dict[str, Fact]] = collections.defaultdict(dict)
        self._index = make_index(self.embed)
        self._turn = self._indexed = self._longest = 0

    def add(self, text: str) -> None:
        self._turn += 1
        known = "\n".join(map(str, self._about([text]))) or "(none)"
        answer = consult(self.llm, UPDATE, f"Your facts:\n{known}{TURN}{text}")
        stated, changed, texts = set(), [], []
        for place, (subject, attribute, value, *condition) in enumerate(listed_facts(answer, 4), 1):
            slots = self.profile[name := plain_name(subject)]
            old, when = slots.get(plain_name(attribute)), (self._turn, place)
            new = Fact(subject, attribute, value, "".join(condition), when, self._indexed)
            slots[plain_name(attribute)] = new
            stated.add(new)
            if old is None or old.ended_by or plain_name(old.value) != plain_name(value):
                changed.append(new)
            # A question may rest on the value that has gone, and must find this slot all the same.
            texts.append(f"{subject} {attribute} {value} {old.value if old else ''}")
            self._indexed, self._longest = self._indexed + 1, max(self._longest, len(name.split()))
        self._index.add(texts)
        while changed and self.propagate:
            changed = self._void_dependants(changed, stated)

    def search(self, query: str, k: int) -> list[str]:
        named = self._about([query])
        facts = named or self._all()
        nearness = self._index.similarities(query, [fact.number for fact in facts])
        facts = [fact for fact in facts if named or nearness[fact.number] > 0]
        facts.sort(key=lambda fact: (-nearness[fact.number], -fact.number))
        found = dict.fromkeys([*facts, *self._about(fact.value for fact in facts[:k])])
        return [f"[{fact.place[0]}.{fact.place[1]}] {fact}" for fact in [*found][:k]]

    def stored(self) -> list[str]:
        return [*map(str, self._all())]

    def _all(self) -> list[Fact]:
        return [fact for slots in self.profile.values() for fact in slots.values()]

    def _about(self, texts: Iterable[str]) -> list[Fact]:
        names = dict.fromkeys(name for text in texts for name in names_in(text, self._longest))
        return [fact for name in names for fact in self.profile.get(name, {}).values()]

    def _void_dependants(self, changed: list[Fact], stated: set[Fact]) -> list[Fact]:
        causes = collections.defaultdict(list)
        for fact in changed:
            how = "ended" if fact.ended_by else f"became {fact.value}"
            causes[plain_name(fact.subject)].append(f"{fact.attribute} {how}")
        others = [fact for name in causes for fact in self.profile[name].values()]
        others = [fact for fact in others if not fact.ended_by and fact not in stated]
        if not others:
            return []
        listing = "\n".join(f"{number}. {fact}" for number, fact in enumerate(others, 1))
        material = "Changed:\n" + "\n".join(map(str, changed)) + OTHERS + listing
        numbers = numbers_after(VOID, consult(self.llm, REVIEW, material))
        ended = [fact for number, fact in enumerate(others, 1) if number in numbers]
        for fact in ended:
            fact.ended_by = f"the {' and the '.join(causes[plain_name(fact.subject)])}"
            fact.place = self._turn, len(stated) + 1
        return ended
