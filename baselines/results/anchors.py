"""The reference players' scores, between which an agent's is scaled."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from memenvs.baselines.results.records import Run, TaskKey
from memenvs.evaluation.certificate import PLAYERS, SMALLEST_GAP, reference_results
from memenvs.evaluation.results import EPISODES
from memenvs.registry import climbs
from memenvs.support.files import check_format, read_json

REFERENCE = Path(__file__).parents[1] / "reference"
SCORES_FORMAT = 1
CARRIED = 0  # the version of reference scores that came with the runs


class Anchors(NamedTuple):
    """The reference players' scores on a task, between which scores are scaled."""

    random: float
    memoryless: float
    solver: float
    version: int | None  # of the stored values; None if they were measured just now

    def scale(self, score: float) -> float | None:
        """0 for the memoryless policy and 1 for the solver; None if the solver is no better."""
        gap = self.solver - self.memoryless
        return (score - self.memoryless) / gap if gap > SMALLEST_GAP else None


def newest_version() -> int:
    """Of the stored reference scores."""
    return int(_score_table(REFERENCE / "scores.json")["version"])


def known_anchors(
    task: TaskKey, runs: Iterable[Run] = (), version: int | None = None
) -> Anchors | None:
    """The scores that its runs carry, or else the stored ones of `version` or of the newest.

    An id that came after that version has the scores that it came with.
    """
    if climbs(task.id, task.dials):  # a height is scaled already
        return Anchors(0.0, 0.0, 1.0, version or newest_version())
    if carried := next((run.references for run in runs if run.references), None):
        return Anchors(carried["random"], carried["memoryless"], carried["solver"], CARRIED)
    newest = newest_version()
    for number in range(version or newest, newest + 1):
        table = _score_table(REFERENCE / f"scores{f'-{number}' * (number < newest)}.json")
        if (own := table["scores"].get(task.id)) and TaskKey.of(task.id, own["dials"]) == task:
            return Anchors(own["random"], own["memoryless"], own["solver"], number)
    return None


def anchors(task: TaskKey, runs: Iterable[Run] = (), version: int | None = None) -> Anchors | None:
    """`known_anchors`, or else measured ones. None if it is no task, or depends on a file."""
    if (known := known_anchors(task, runs, version)) or task.files:
        return known
    played = reference_results(task.id, task.dials, EPISODES)
    scores = [played[player].score for player in PLAYERS if played]
    return Anchors(scores[0], scores[1], scores[2], None) if scores else None


def _score_table(path: Path) -> dict[str, Any]:
    table = read_json(path)
    check_format(table, SCORES_FORMAT, path)
    return table
