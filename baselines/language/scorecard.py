"""Where a memory loses its points, and what it costs in time and room."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from memenvs.baselines.language.readers import Asked

Share = tuple[int, int]  # how many, and out of how many questions


@dataclass(frozen=True)
class Scorecard:
    """Of finished episodes. Only Chronicle and StaleFacts have questions, and only stores times."""

    score: float
    kinds: dict[str, Share] = field(default_factory=dict)  # right answers, by kind of question
    ages: dict[str, Share] = field(default_factory=dict)  # and by the turns since the fact changed
    stale: Share = (0, 0)
    unread: Share = (0, 0)  # the reader found no fact in what was shown
    add_ms: float | None = None  # for one call, without its wait for the run's model
    search_ms: float | None = None
    given_characters: float | None = None  # to `add`, in one episode
    stored_characters: float | None = None  # at an episode's end

    def shares(self) -> dict[str, Share]:
        shares = {f"asked: {kind}": share for kind, share in self.kinds.items()}
        shares |= {f"age: {turns} turns": share for turns, share in self.ages.items()}
        return shares | {"stale answers": self.stale, "no readable fact shown": self.unread}

    def rows(self) -> dict[str, str]:
        """Each figure that it has, in words."""
        figures = {
            "ms for an add": (self.add_ms, ",.2f"),
            "ms for a search": (self.search_ms, ",.2f"),
            "characters given": (self.given_characters, ",.0f"),
            "characters stored": (self.stored_characters, ",.0f"),
        }
        rows = {"score": f"{self.score:.2f}"}
        rows |= {name: f"{some / of:.2f}" for name, (some, of) in self.shares().items() if of}
        return rows | {name: format(*pair) for name, pair in figures.items() if pair[0] is not None}


def scorecard_of(ends: Sequence[Mapping[str, Any]]) -> Scorecard | None:
    """From the "end" records of episodes, unless they hold nothing for one."""
    asked = [Asked(*question) for end in ends for question in end.get("questions", ())]
    tallies = [end["memory"] for end in ends if "memory" in end]
    if not asked and not tallies:
        return None
    kinds, ages = collections.defaultdict(list), collections.defaultdict(list)
    for question in asked:
        ages[max(2, question.age.bit_length())].append(question.right)
        for kind in question.kinds:
            kinds[kind].append(question.right)

    def mean(name: str) -> float | None:
        return fmean(found) if (found := [each[name] for each in tallies if name in each]) else None

    def milliseconds(method: str) -> float | None:
        seconds, calls = mean(f"{method}_seconds"), mean(f"{method}_calls")
        return round(1000 * (seconds or 0) / calls, 4) if calls else None

    return Scorecard(
        fmean(end["score"] for end in ends),
        {kind: _share(kinds[kind]) for kind in sorted(kinds)},
        {f"{2 ** (n - 1) if n > 2 else 1} to {2**n - 1}": _share(ages[n]) for n in sorted(ages)},
        _share(question.stale for question in asked if question.stale is not None),
        _share(not question.read for question in asked),
        milliseconds("add"),
        milliseconds("search"),
        mean("given_characters"),
        mean("stored_characters"),
    )


def side_by_side(cards: Sequence[Scorecard]) -> list[list[str | None]]:
    """A row for each figure: its name, and then each card's value if it has one.

    A share's name ends with the number of questions on the first card, since some have very few.
    """
    columns = [card.rows() for card in cards]
    names = dict.fromkeys(name for column in columns for name in column)
    counts = {name: f" ({of:,})" for name, (_, of) in cards[0].shares().items() if of}
    return [[name + counts.get(name, ""), *(one.get(name) for one in columns)] for name in names]


def _share(flags: Iterable[bool]) -> Share:
    listed = [*flags]
    return sum(listed), len(listed)
