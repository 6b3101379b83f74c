"""The scores of a task's own players: beside an agent, and as evidence that it needs memory."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from memenvs.engine.players import ReferenceAgent, player_names
from memenvs.engine.seeds import episode_seeds
from memenvs.engine.setup import Setup
from memenvs.evaluation.arenas import Stage
from memenvs.evaluation.drivers import play
from memenvs.evaluation.identity import file_digests, user_code
from memenvs.evaluation.results import (
    RUNG_EPISODES,
    Evaluation,
    over_rungs,
    scaled,
    summarise,
    usual_episodes,
)
from memenvs.evaluation.results import SMALLEST_GAP as SMALLEST_GAP
from memenvs.registry import STORED_RUNGS, is_task
from memenvs.support.plugins import load

PLAYERS = ("random", "memoryless", "solver")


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
    stage, seeds = Stage(env_id, dials, "array"), episode_seeds(episodes, tuning)

    def measure(name: str, rung: Stage) -> Evaluation:
        assert rung.setup is not None
        return summarise(
            play(ReferenceAgent(rung.setup, name, "array"), rung.setup, "array", seeds)
        )

    return {name: on_every_rung(stage, functools.partial(measure, name)) for name in players}


def on_every_rung(stage: Stage, measure: Callable[[Stage], Evaluation]) -> Evaluation:
    """`measure(stage)`, or on an id that climbs, what that gives on all its rungs together."""
    if stage.setup is None or not stage.setup.climbs:
        return measure(stage)
    rungs = stage.setup.rungs
    found = [
        measure(Stage(rung.id, rung.dial_values, stage.view, stage.wrappers)) for rung in rungs
    ]
    if stored := load(STORED_RUNGS)(stage.id, stage.dials):
        return over_rungs(found, [(one.memoryless, one.solver) for one in stored])
    return over_rungs(found, [_ends(r.task, r.id, *r.dial_values.items()) for r in rungs])


@functools.lru_cache(maxsize=1024)
def _ends(task: object, env_id: str, *dials: tuple[str, Any]) -> tuple[float, ...]:
    """A rung's memoryless and solver scores. `task` tells apart two that had one id in turn."""
    found = reference_results(env_id, dict(dials), RUNG_EPISODES, players=PLAYERS[1:])
    return tuple(one.score for one in found.values())


def task_notes(
    env_id: str, dials: Mapping[str, Any], episodes: int, tuning: bool
) -> dict[str, Any]:
    """What a result says of a user's task or file, which a report never opens."""
    code = user_code(env_id) | file_digests(dials)
    if not is_task(env_id) or (env_id.startswith("memenvs/") and not code):
        return {"code": code}
    setup = Setup(env_id, dials)
    notes = {"kind": setup.task.kind_at(setup.dials), "code": code}
    if setup.climbs:  # its rungs carry their own references
        return notes
    try:
        found = reference_results(env_id, dials, episodes, tuning)
    except Exception as error:  # an unfinished solver must not cost the agent its result
        warnings.warn(f"a reference player of {env_id} failed: {error!r}", stacklevel=2)
        return notes
    return notes | {"references": {name: one.score for name, one in found.items()}}


REQUIRED_GAP = 0.4
RUNG_GAP = 0.3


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


@dataclass(frozen=True)
class LadderCertificate(Certificate):
    """The players' heights on a ladder, and the certificate of each rung."""

    rungs: tuple[Certificate, ...]


def certify(id: str, episodes: int | None = None, **dials: Any) -> Certificate:
    """Play the random, memoryless and solver policies, and the task's controls.

    They play 1,000 episodes unless told otherwise, or 200 on each rung of an id that climbs.
    """
    setup = Setup(id, dials)
    episodes = usual_episodes(setup.id, dials, episodes)
    if setup.climbs:
        rungs = tuple(certify(setup.id, episodes, **rung.dial_values) for rung in setup.rungs)
        heights = {
            name: fmean(scaled(one.players[name], one.memoryless, one.solver) for one in rungs)
            for name in player_names(setup)
        }
        whole: dict[str, Any] = vars(certificate_of(setup, episodes, heights)) | {"ceiling": None}
        return LadderCertificate(**whole, rungs=rungs)
    found = reference_results(setup.id, dials, episodes, players=player_names(setup))
    return certificate_of(setup, episodes, {name: one.score for name, one in found.items()})


def certificate_of(setup: Setup, episodes: int, scores: Mapping[str, float]) -> Certificate:
    """From the score of each player, by name."""
    random, memoryless, solver = (scores[name] for name in PLAYERS)
    controls = {name: score for name, score in scores.items() if name not in PLAYERS}
    ceiling = setup.task.ceiling(setup.dials) if setup.task.ceiling else None
    return Certificate(setup.id, int(episodes), random, memoryless, solver, ceiling, controls)
