"""A trained agent's scores at every combination of some dials' values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memenvs.baselines.runs.agents import TrainedAgent
from memenvs.evaluation.arenas import Stage
from memenvs.evaluation.certificate import PLAYERS, reference_results
from memenvs.evaluation.results import EPISODES, Evaluation
from memenvs.registry import climbs

__all__ = ["Point", "sweep"]

MAX_POINTS = 100


class Point(NamedTuple):
    """The dials of one combination, and how each player does there, by name."""

    dials: dict[str, Any]
    agents: dict[str, Evaluation]  # the agent, and the agent with its memory wiped
    references: dict[str, Evaluation]  # none on an id that climbs, whose rungs carry them

    @property
    def scores(self) -> dict[str, float]:
        return {name: found.score for name, found in (self.agents | self.references).items()}


def sweep(
    agent: TrainedAgent,
    values: Mapping[str, Sequence[Any]],
    env_id: str | None = None,
    dials: Mapping[str, Any] | None = None,
    *,
    episodes: int = EPISODES,
    tuning: bool = False,
    greedy: bool = False,
    wipe_every: int | None = None,
    references: Sequence[str] = PLAYERS[1:],
) -> list[Point]:
    """Score what `load_agent` gives at each combination of `values`; the last dial moves fastest.

    It plays its own id and dials unless others are given. Every combination is checked before the
    first episode. With `wipe_every`, it also plays with its memory emptied every so many steps.
    """
    if not 1 <= (count := math.prod(map(len, values.values()))) <= MAX_POINTS:
        raise ValueError(f"a sweep takes 1 to {MAX_POINTS} combinations of values, not {count:,}")
    stage = agent.stage(
        env_id, {**(dials or {}), **{name: each[0] for name, each in values.items()}}
    )
    env_id, dials = stage.id, stage.dials
    rows = itertools.product(*values.values())
    variants = [dict(dials) | dict(zip(values, row, strict=True)) for row in rows]
    for variant in variants:
        if (spaces := Stage(env_id, variant, agent.view).spaces()) != agent.spaces:
            changed = [f"{k}={v}" for k, v in variant.items() if agent.dials.get(k) != v]
            raise ValueError(
                f"{', '.join(changed) or env_id} changes the spaces to {spaces}, "
                f"and this agent needs {tuple(agent.spaces)}"
            )
    wipes: dict[str, int | None] = {agent.name: None}
    if wipe_every is not None:
        wipes[f"{agent.name}, wiped every {wipe_every}"] = wipe_every

    def play(variant: dict[str, Any], every: int | None) -> Evaluation:
        return agent.evaluate(
            env_id, variant, episodes=episodes, tuning=tuning, greedy=greedy, wipe_every=every
        )

    def references_at(variant: dict[str, Any]) -> dict[str, Evaluation]:
        return reference_results(env_id, variant, episodes, tuning, references)

    return [
        Point(
            variant,
            {name: play(variant, every) for name, every in wipes.items()},
            {} if climbs(env_id, variant) else references_at(variant),
        )
        for variant in variants
    ]
