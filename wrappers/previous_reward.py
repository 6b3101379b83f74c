"""The last reward as an input."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.wrappers.effects import Features, SingleForm, Site, VectorForm


class _PreviousReward:
    def __init__(self, site: Site) -> None:
        self.features = Features(site, "previous_reward", np.full(1, -np.inf), np.full(1, np.inf))
        self.space = self.features.space

    def begin(self, slots: Array, observations: Any) -> Any:
        return self.features.join(observations, np.zeros((len(slots), 1)))

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Any:
        return self.features.join(observations, np.reshape(rewards, (-1, 1)))


class PreviousReward(SingleForm):
    """Adds the last reward to the observation; 0 at the start of an episode."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env, _PreviousReward)


class VectorPreviousReward(VectorForm):
    """`PreviousReward` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(envs, _PreviousReward)
