"""A flag on an episode's first observation."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.wrappers.effects import Features, SingleForm, Site, VectorForm


class _EpisodeStart:
    def __init__(self, site: Site) -> None:
        self.features = Features(site, "episode_start", np.zeros(1), np.ones(1))
        self.space = self.features.space

    def begin(self, slots: Array, observations: Any) -> Any:
        return self.features.join(observations, np.ones((len(slots), 1)))

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Any:
        return self.features.join(observations, np.zeros((len(slots), 1)))


class EpisodeStart(SingleForm):
    """Adds a number that is 1 on the first observation of an episode, and 0 after it."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env, _EpisodeStart)


class VectorEpisodeStart(VectorForm):
    """`EpisodeStart` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(envs, _EpisodeStart)
