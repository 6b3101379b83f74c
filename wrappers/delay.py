"""Observations that arrive late."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.support.checks import checked_integer
from memenvs.wrappers.effects import SingleForm, Site, VectorForm, with_zero


class _Delay:
    def __init__(self, site: Site, steps: int, min_steps: int | None) -> None:
        self.site = site
        self.longest = checked_integer("steps", steps, 0, 100_000)
        self.shortest = self.longest
        if min_steps is not None:
            self.shortest = checked_integer("min_steps", min_steps, 0, self.longest)
        self.space = with_zero(site.box())
        self.ring = site.reserve((self.longest + 1, *self.space.shape), self.space.dtype)
        self.ages = np.zeros(site.size, int)
        self.delays = np.full(site.size, self.longest)

    def begin(self, slots: Array, observations: Any) -> Array:
        self.ages[slots] = 0
        if spread := self.longest - self.shortest:
            drawn = self.site.streams.uniform(slots, 1)[:, 0] * (spread + 1)
            self.delays[slots] = self.shortest + drawn.astype(int)
        return self._exchange(slots, observations)

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Array:
        self.ages[slots] += 1
        return self._exchange(slots, observations)

    def _exchange(self, slots: Array, observations: Any) -> Array:
        ages, length = self.ages[slots], self.longest + 1
        self.ring[slots, ages % length] = self.site.arrays(observations)
        due = ages - self.delays[slots]
        shown: Array = self.ring[slots, due % length]
        shown[due < 0] = 0
        return shown


class Delay(SingleForm):
    """Shows the observation of `steps` ago, and zeros until there is one.

    With `min_steps`, each episode draws its own delay from that to `steps`. That, and the vector
    form, are what this adds to Gymnasium's `DelayObservation`.
    """

    def __init__(
        self, env: gym.Env[Any, Any], *, steps: int = 1, min_steps: int | None = None
    ) -> None:
        super().__init__(env, _Delay, steps=steps, min_steps=min_steps)


class VectorDelay(VectorForm):
    """`Delay` for a vector environment."""

    def __init__(
        self, envs: VectorEnv[Any, Any, Any], *, steps: int = 1, min_steps: int | None = None
    ) -> None:
        super().__init__(envs, _Delay, steps=steps, min_steps=min_steps)
