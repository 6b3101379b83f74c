"""The last action as an input."""

from __future__ import annotations

import warnings
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.wrappers import batches
from memenvs.wrappers.effects import Features, SingleForm, Site, VectorForm, with_zero


class _PreviousAction:
    def __init__(self, site: Site) -> None:
        self.actions = site.actions
        self.box = with_zero(batches.flat_box(site.actions, site.name))
        self.features = Features(site, "previous_action", self.box.low, self.box.high)
        self.space = self.features.space
        if getattr(site.env.unwrapped.spec, "namespace", None) == "memenvs":
            warnings.warn(
                "the previous action is itself a notepad: an agent with no memory can keep the "
                "answer in it, so this task's memoryless score and ceiling no longer hold",
                stacklevel=4,
            )

    def begin(self, slots: Array, observations: Any) -> Any:
        return self.features.join(observations, np.zeros((len(slots), *self.box.shape)))

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Any:
        taken = np.clip(batches.flatten(self.actions, actions), self.box.low, self.box.high)
        return self.features.join(observations, taken)


class PreviousAction(SingleForm):
    """Adds the last action to the observation, one-hot if discrete; zeros at an episode's start.

    The previous action is itself a notepad: by repeating it, an agent with no memory can carry a
    cue. On the suite's own tasks this wrapper warns of that.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env, _PreviousAction)


class VectorPreviousAction(VectorForm):
    """`PreviousAction` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(envs, _PreviousAction)
