"""A graph of facts that are replaced when outdated, linked to the turns that gave them."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from memenvs.baselines.language.memories.index import Embed, make_index
from memenvs.baselines.language.memories.llm import (
    LLM,
    consult,
    listed_facts,
    names_in,
    numbers_after,
    plain_name,
)
from memenvs.support.checks import checked_integer

EXTRACT = (
    "List the facts in this turn of a game that may matter later, in the order in which they "
    "came about. Write one a line, as: subject, relation, object. Use at most seven words for a "
    "fact, and always the same name for the same thing. If there is none, write: none"
)
PRUNE = (
    "These facts are in the order in which they were learnt. Which of them has a later one made "
    "false? If in doubt, keep a fact. End with a line such as 'Outdated: 1, 3' or 'Outdated: none'."
)
MOST_OFFERED = 200  # of the stored facts, to the model that looks for outdated ones
MOST_EDGES = 1000  # that one step looks at. Past that, each thing's newest stand for it.
MOST_SOURCES = 20  # the latest turns that gave a fact


class Triplet(NamedTuple):
    """One edge of the graph, in lower case."""

    subject: str
    relation: str
    object: str

    def __str__(self) -> str:
        return ", ".join(self)


Extract: TypeAlias = Callable[[str], Iterable[Sequence[str]]]
Outdated: TypeAlias = Callable[[list[Triplet], list[Triplet]], Iterable[Sequence[str]]]


class Graph:
    """After AriGraph (arXiv 2407.04363).

    `llm` turns each turn into triplets. A second call sees them beside the stored ones that share
    a thing with them, and names those that are outdated, which are removed. A search starts from
    the things that the query names and goes `depth` edges out, following the `width` edges of each
    thing that are nearest to the query. It also gives the `episodes` turns that hold most of the
    facts found, word for word.

    Functions may stand in for the two calls: `extract(text)` gives triplets in the order of events,
    and `outdated(stored, new)` gives those among either list that no longer hold.

    The paper has a third call that names the things to search for, where we match names. It also
    adds a map of the rooms by code and gives the agent a command to travel by it, and we do not.
    """

    def __init__(
        self,
        llm: LLM | None = None,
        *,
        depth: int = 2,
        width: int = 6,
        episodes: int = 2,
        embed: Embed | None = None,
        extract: Extract | None = None,
        outdated: Outdated | None = None,
    ) -> None:
        if llm is None and not (extract and outdated):
            raise ValueError("a Graph needs llm, or else both extract and outdated")
        self.llm, self.embed = llm, embed
        self.depth = checked_integer("depth", depth, 1, 100)
        self.width = checked_integer("width", width, 1, 100_000)
        self.episodes = checked_integer("episodes", episodes, 0, 1000)
        self._extract = extract or self._ask_for_facts
        self._outdated = outdated or self._ask_for_outdated
        self.reset()

    def reset(self) -> None:
        self.facts: dict[Triplet, int] = {}  # those that hold -> their numbers in the index
        self._index = make_index(self.embed)
        self._indexed: list[Triplet] = []
        self._labels: list[str] = []  # by those numbers: the turn, and the place in it
        self._edges: dict[str, dict[Triplet, None]] = collections.defaultdict(dict)  # oldest first
        self._turns: list[tuple[str, int]] = []  # the text, and how many facts it gave
        self._longest = 0  # words in a name
        self._sources: dict[Triplet, list[int]] = collections.defaultdict(list)

    def add(self, text: str) -> None:
        told = [_triplet(parts) for parts in self._extract(text)]
        new = [*dict.fromkeys(reversed(told))][::-1]  # a repeated fact stands where it came last
        related = set().union(*self._edges_of({end for fact in new for end in _ends(fact)}))
        stored = sorted(related - set(new), key=self.facts.__getitem__)
        may_clash = stored or len({end for fact in new for end in _ends(fact)}) < 2 * len(new)
        gone = {_triplet(parts) for parts in self._outdated(stored, new)} if may_clash else set()
        self._turns.append((text, len(new)))
        self._index.add([" ".join(fact) for fact in new])
        self._indexed += new
        for place, fact in enumerate(new, 1):
            self.facts[fact] = len(self._labels)
            self._labels.append(f"[{len(self._turns)}.{place}]")
            self._sources[fact] = [*self._sources[fact], len(self._turns)][-MOST_SOURCES:]
            for end in _ends(fact):
                self._edges[end].pop(fact, None)
                self._edges[end][fact] = None
                self._longest = max(self._longest, end.count(" ") + 1)
        for fact in gone & self.facts.keys():
            del self.facts[fact], self._sources[fact]
            for end in _ends(fact):
                self._edges[end].pop(fact, None)

    def search(self, query: str, k: int) -> list[str]:
        facts = self._walk(query)
        turns = self._richest_turns(facts)[: min(self.episodes, k // 2)]
        found = [f"{self._labels[self.facts[fact]]} {fact}" for fact in facts[: k - len(turns)]]
        return found + [f"[{turn}] {self._turns[turn - 1][0]}" for turn in turns]

    def stored(self) -> list[str]:
        return [*map(str, self.facts), *(text for text, _ in self._turns if self.episodes)]

    def _walk(self, query: str) -> list[Triplet]:
        """The facts around the query, the fewest edges away first."""
        numbers = self.facts
        things = {name for name in names_in(query, self._longest) if self._edges.get(name)}
        if not things:
            nearest = (self._indexed[number] for number in self._index.nearest(query, MOST_EDGES))
            held = dict.fromkeys(fact for fact in nearest if fact in numbers)
            things = {fact.subject for fact in itertools.islice(held, self.width)}
        found: dict[Triplet, None] = {}
        visited: set[str] = set()
        for _ in range(self.depth):
            around = self._edges_of(things)
            facts = set().union(*around)
            nearness = self._index.similarities(query, [numbers[fact] for fact in facts])
            rank = {fact: (-nearness[numbers[fact]], -numbers[fact]) for fact in facts}.__getitem__
            edges = {fact for own in around for fact in sorted(own, key=rank)[: self.width]}
            found |= dict.fromkeys(sorted(edges, key=rank))
            visited |= things
            things = {end for fact in edges for end in _ends(fact)} - visited
        return list(found)

    def _edges_of(self, things: Collection[str]) -> list[list[Triplet]]:
        most = max(self.width, MOST_EDGES // max(1, len(things)))
        return [[*itertools.islice(reversed(self._edges[thing]), most)] for thing in things]

    def _richest_turns(self, facts: list[Triplet]) -> list[int]:
        """By the share of a turn's facts that were found, times a logarithm of their number."""
        shared = collections.Counter(turn for fact in facts for turn in self._sources[fact])

        def worth(turn: int) -> tuple[float, int]:
            count = self._turns[turn - 1][1]
            return shared[turn] / count * math.log1p(count), turn

        return sorted(shared, key=worth, reverse=True)

    def _ask_for_facts(self, text: str) -> list[list[str]]:
        assert self.llm is not None
        return listed_facts(consult(self.llm, EXTRACT, text), 3)

    def _ask_for_outdated(self, stored: list[Triplet], new: list[Triplet]) -> list[Triplet]:
        assert self.llm is not None
        subjects = {fact.subject for fact in new}
        likeliest = set(sorted(stored, key=lambda fact: fact.subject in subjects)[-MOST_OFFERED:])
        offered = [fact for fact in stored if fact in likeliest] + new
        listing = "\n".join(f"{number}. {fact}" for number, fact in enumerate(offered, 1))
        numbers = numbers_after("outdated", consult(self.llm, PRUNE, listing))
        return [fact for number, fact in enumerate(offered, 1) if number in numbers]


def _triplet(parts: Sequence[str]) -> Triplet:
    return Triplet(*map(plain_name, parts))


def _ends(fact: Triplet) -> tuple[str, str]:
    return fact.subject, fact.object
