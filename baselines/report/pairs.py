"""One agent against another: the difference between them, and the probability of improvement."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from memenvs.baselines.report.markup import Table, interval, number
from memenvs.baselines.report.statistics import RESAMPLES, Aggregate, Bootstrap, Scores, improvement

MAX_ROWS = 30  # of the table; its sheet has every pair


class Pair(NamedTuple):
    """The first agent less the second, and the chance that it beats the second."""

    first: str
    second: str
    difference: Aggregate
    probability: Aggregate

    def row(self) -> dict[str, Any]:
        """For a sheet."""
        row: dict[str, Any] = {"agent": self.first, "against": self.second}
        for name, (value, ends) in zip(self._fields[2:], (self[2], self[3]), strict=True):
            row |= {name: value, f"{name}_low": ends and ends[0], f"{name}_high": ends and ends[1]}
        return row


def all_pairs(scores: Mapping[str, Scores], statistic: Callable[[Scores], Bootstrap]) -> list[Pair]:
    """Every pair of agents with scores on the same tasks, the better one first."""
    estimates = {agent: statistic(tasks) for agent, tasks in scores.items()}
    ranked = sorted(scores, key=lambda agent: -estimates[agent].value)
    return [
        Pair(
            first,
            second,
            estimates[first].minus(estimates[second]).summary,
            improvement(scores[first], scores[second]).summary,
        )
        for first, second in itertools.combinations(ranked, 2)
    ]


def pair_table(name: str, what: str, pairs: Sequence[Pair], stored: Collection[str]) -> Table:
    """The pairs that a reader looks for first. `what` is the figure that they differ in."""
    ranked = [*dict.fromkeys(agent for pair in pairs for agent in (pair.first, pair.second))]
    shown = [p for p in pairs if p.first not in stored or p.second not in stored] or [*pairs]
    if len(shown) > MAX_ROWS:
        neighbours = set(itertools.pairwise(ranked))
        shown = [p for p in shown if p.first == ranked[0] or (p.first, p.second) in neighbours]
    rows = [
        [first, second, number(gap), interval(gap_ends), number(chance), interval(chance_ends)]
        for first, second, (gap, gap_ends), (chance, chance_ends) in shown
    ]
    caption = (
        f"The difference in {what}, and the probability of improvement: that a run of the agent "
        "beats a run of the other on a task drawn at random, a tie counting half. The 95% "
        f"intervals are from {RESAMPLES:,} bootstrap samples of the seeds within each task, and "
        "are not corrected for the number of pairs."
    )
    caption += f" {name}.csv has every pair." * (len(shown) < len(pairs))
    header = ["Agent", "Against", "Difference", "95% interval", "Improvement", "95% interval"]
    return Table(name, "Pairwise comparisons", caption, header, rows)
