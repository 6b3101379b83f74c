"""The scores of a task's own players: beside an agent, and as evidence that it needs memory."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memenvs.engine.players import ReferenceAgent, player_names
from memenvs.engine.seeds import episode_seeds
from memenvs.engine.setup import Setup
from memenvs.evaluation.drivers import play
from memenvs.evaluation.identity import file_digests, user_code
from memenvs.evaluation.results import EPISODES, Evaluation, summarise
from memenvs.registry import is_task

PLAYERS = ("random", "memoryless", "solver")
RUNG_EPISODES = 200  # on which a rung's reference players are measured


def reference_results(
    env_id: str,
    dials: Mapping[str, Any],
    episodes: int,
    tuning: bool = False,
    players: Sequence[str] = PLAYERS,
) -> dict[str, Evaluation]:
    """How a task's own players do on the same episodes; empty for other environments."""
    if not is_task(env_id):
        return {}
    setup, seeds = Setup(env_id, dials), episode_seeds(episodes, tuning)
    return {
        name: summarise(play(ReferenceAgent(setup, name, "array"), setup, "array", seeds))
        for name in players
    }


def task_notes(
    env_id: str, dials: Mapping[str, Any], episodes: int, tuning: bool
) -> dict[str, Any]:
    """What a result says of a user's task or file, which a report never opens."""
    code = user_code(env_id) | file_digests(dials)
    if not is_task(env_id) or (env_id.startswith("memenvs/") and not code):
        return {"code": code}
    setup = Setup(env_id, dials)
    notes = {"kind": setup.task.kind_at(setup.dials), "code": code}
    try:
        found = reference_results(env_id, dials, episodes, tuning)
    except Exception as error:  # an unfinished solver must not cost the agent its result
        warnings.warn(f"a reference player of {env_id} failed: {error!r}", stacklevel=2)
        return notes
    return notes | {"references": {name: one.score for name, one in found.items()}}


REQUIRED_GAP = 0.4
SMALLEST_GAP = 0.01  # by which scores are still scaled


@dataclass(frozen=True)
class Certificate:
    """Mean scores of a task's reference players on the evaluation episodes."""

    id: str
    episodes: int
    random: float
    memoryless: float
    solver: float
    ceiling: float | None  # no memoryless policy's expected score is higher; None if unproved
    controls: Mapping[str, float]  # players with a cheap or flawed memory, by name

    @property
    def gap(self) -> float:
        """What memory is worth: the solver's score less the memoryless policy's."""
        return self.solver - self.memoryless

    @property
    def players(self) -> dict[str, float]:
        """Every player's score: random, memoryless, the controls from worst to best, the solver."""
        controls = dict(sorted(self.controls.items(), key=lambda item: item[1]))
        without_memory = {"random": self.random, "memoryless": self.memoryless}
        return without_memory | controls | {"solver": self.solver}

    def closed(self, score: float) -> float | None:
        """The share of the gap that a score closes; None where memory is worth next to nothing."""
        return (score - self.memoryless) / self.gap if self.gap > SMALLEST_GAP else None


def certify(id: str, episodes: int = EPISODES, **dials: Any) -> Certificate:
    """Play the random, memoryless and solver policies, and the task's controls."""
    setup = Setup(id, dials)
    found = reference_results(setup.id, dials, episodes, players=player_names(setup))
    return certificate_of(setup, episodes, {name: one.score for name, one in found.items()})


def certificate_of(setup: Setup, episodes: int, scores: Mapping[str, float]) -> Certificate:
    """From the score of each player, by name."""
    random, memoryless, solver = (scores[name] for name in PLAYERS)
    controls = {name: score for name, score in scores.items() if name not in PLAYERS}
    ceiling = setup.task.ceiling(setup.dials) if setup.task.ceiling else None
    return Certificate(setup.id, int(episodes), random, memoryless, solver, ceiling, controls)
