"""The last reward as an input."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from memenvs.wrappers.compiled import OWN, Features, append_own
from memenvs.wrappers.effects import SingleForm, Site, VectorForm


class _PreviousReward(Features):
    def __init__(self, site: Site) -> None:
        super().__init__(site, append_own, "previous_reward", [-np.inf], [np.inf], own=1)

    def note(self, actions: Any, rewards: Any) -> None:
        self.notes[OWN] = rewards


class PreviousReward(SingleForm):
    """Adds the last reward to the observation; 0 at the start of an episode."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env, _PreviousReward)


class VectorPreviousReward(VectorForm):
    """`PreviousReward` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(envs, _PreviousReward)
