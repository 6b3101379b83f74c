"""Observations that go blank at random."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.support.checks import checked_number
from memenvs.wrappers.effects import SingleForm, Site, VectorForm, with_zero


class _Flicker:
    def __init__(self, site: Site, probability: float) -> None:
        self.site = site
        self.probability = checked_number("probability", probability, 0, 1)
        self.space = with_zero(site.box())

    def begin(self, slots: Array, observations: Any) -> Array:
        shown = self.site.arrays(observations).copy()
        shown[self.site.streams.uniform(slots, 1)[:, 0] < self.probability] = 0
        return shown

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Array:
        return self.begin(slots, observations)


class Flicker(SingleForm):
    """Each observation, the first too, is all zeros with this probability."""

    def __init__(self, env: gym.Env[Any, Any], *, probability: float = 0.5) -> None:
        super().__init__(env, _Flicker, probability=probability)


class VectorFlicker(VectorForm):
    """`Flicker` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], *, probability: float = 0.5) -> None:
        super().__init__(envs, _Flicker, probability=probability)
