"""One episode, the same for a lone agent and a team: what `play` and `record` drive."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from memenvs.engine import Array
from memenvs.engine.env import TaskEnv
from memenvs.engine.players import Agent, ReferenceAgent
from memenvs.engine.setup import Setup
from memenvs.engine.team import Team
from memenvs.render.blocks import Picture
from memenvs.render.renderer import picture_of


class Game:
    """`observations` and actions have an entry for each agent. `score` is None until the end."""

    def __init__(self, setup: Setup, seed: int, view: str = "array") -> None:
        self.setup, self.seed = setup, seed
        self.score: float | None = None
        self.observations: Sequence[Any]
        self._env: Team | TaskEnv
        if setup.team_shape:
            self._env = Team(setup, view)
            self.observations = self._env.reset(seed)
        else:
            self._env = TaskEnv(setup.id, view, **setup.dial_values)
            self.observations = [self._env.reset(seed=seed)[0]]

    def step(self, actions: Sequence[Any]) -> None:
        if isinstance(self._env, Team):
            step = self._env.step(actions)
            self.observations = step.observations
            self.score = step.score if step.terminated or step.truncated else None
        else:
            observation, _, _, _, info = self._env.step(actions[0])
            self.observations, self.score = [observation], info.get("score")

    def choices(self, players: Sequence[Agent]) -> list[Any]:
        """What each player would do now."""
        return [player.act(own) for player, own in zip(players, self.observations, strict=True)]

    def arrays(self) -> Array:
        """The array observation of each agent, whatever the view."""
        return np.atleast_2d(self._env.batch.look()[0])

    def state(self) -> Any:
        """The hidden state. For drawing, never for play."""
        return self._env.batch.state()

    def picture(self) -> Picture:
        return picture_of(self.setup, self._env.batch.look()[0], self.state())


def reference_players(setup: Setup, name: str, seed: int) -> list[Agent]:
    """One of the task's own players for each agent, each with its own random numbers."""
    count = setup.team_shape[0] if setup.team_shape else 1
    return [ReferenceAgent(setup, name, "array", seed * count + agent) for agent in range(count)]


def action_words(setup: Setup, action: int, observation: Array) -> str:
    """An action as the command that a person would type."""
    if setup.task.words is None:
        return setup.action_names[action]
    return setup.words.command(action, observation)
