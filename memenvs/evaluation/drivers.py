"""The two loops that play fixed episodes: one at a time, and side by side. They agree.

An episode whose last `info` has no score gets NaN, which `scored` then settles.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from memenvs.engine.players import Agent, ReferenceAgent
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.evaluation.agents import asker
from memenvs.evaluation.arenas import Arena, Stage
from memenvs.evaluation.foreign import MaskReader
from memenvs.evaluation.results import Episode, scored
from memenvs.evaluation.team_play import Crew


class BatchPlayer(Protocol):
    """Plays episodes that begin together. It gets a row for each agent of each one under way."""

    def begin(self, seeds: range, team: int) -> None: ...

    def act(self, observations: Any, masks: Array | None) -> Any: ...

    def keep(self, rows: Array) -> None:
        """Go on only with the rows that are True here."""


def play(agent: Agent, setup: Setup, view: str, seeds: Iterable[int]) -> list[Episode]:
    """Scored episodes of a bare task."""
    return scored(setup.id, play_singly(agent, Stage(setup.id, setup.dial_values, view), seeds))


def play_singly(agent: Agent, stage: Stage, seeds: Iterable[int]) -> list[Episode]:
    """One episode for each seed, in turn. Each member of a team is a copy of the agent."""
    if stage.setup and stage.setup.team_shape:
        agent = Crew(agent, stage.setup.team_size)
    ask, episodes = asker(agent), []
    with contextlib.closing(stage.make()) as env:
        read_mask = MaskReader.of(env)

        def mask() -> Any:
            return read_mask.given([info])[0]

        for seed in seeds:
            observation, info = env.reset(seed=stage.env_seed(seed))
            agent.reset(info.get("rung")) if isinstance(agent, ReferenceAgent) else agent.reset()
            total, length, terminated, truncated = 0.0, 0, False, False
            while not (terminated or truncated):
                observation, reward, terminated, truncated, info = env.step(ask(observation, mask))
                total += float(reward)
                length += 1
            score, success = info.get("score", np.nan), info.get("is_success", False)
            episodes.append(Episode(float(score), bool(success), total, length))
    return episodes


def play_batched(player: BatchPlayer, arena: Arena, seeds: range, size: int) -> list[Episode]:
    """One episode for each seed, up to `size` of them side by side."""
    size = min(size, arena.most)
    waves = (seeds[first : first + size] for first in range(0, len(seeds), size))
    return [episode for wave in waves for episode in _play_wave(player, arena, wave)]


def _play_wave(player: BatchPlayer, arena: Arena, seeds: range) -> list[Episode]:
    arena.reset(seeds)
    player.begin(seeds, arena.team)
    alive, table, time = np.arange(len(seeds)), np.zeros((len(seeds), 4)), 0
    while len(alive):
        rewards, ended, scores, successes = arena.step(alive, player.act(*arena.look(alive)))
        time += 1
        table[alive, 2] += rewards
        if ended.any():
            over = alive[ended]
            table[over, 0], table[over, 1], table[over, 3] = scores[ended], successes[ended], time
            alive = alive[~ended]
            player.keep((~ended).repeat(arena.team))
    return [Episode(score, bool(won), total, int(n)) for score, won, total, n in table.tolist()]
