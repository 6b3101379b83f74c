"""Observations with some features hidden."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.support.checks import checked_integer, checked_number
from memenvs.wrappers.effects import SingleForm, Site, VectorForm, with_zero


class _MaskFeatures:
    def __init__(self, site: Site, features: Sequence[int], probability: float) -> None:
        self.site = site
        self.probability = checked_number("probability", probability, 0, 1)
        self.space = with_zero(site.box())
        count = self.space.low.size
        if np.ndim(features) != 1 or not len(features):
            raise ValueError(f"features must be a list of indices, not {features!r:.80}")
        indices = [checked_integer("each feature", index, -count, count - 1) for index in features]
        self.features = np.unique(np.array(indices) % count)

    def begin(self, slots: Array, observations: Any) -> Array:
        rows = self.site.arrays(observations).reshape(len(slots), -1).copy()
        hidden: Any = True
        if self.probability < 1:
            hidden = self.site.streams.uniform(slots, len(self.features)) < self.probability
        rows[:, self.features] = np.where(hidden, 0, rows[:, self.features])
        return rows.reshape(len(slots), *self.space.shape)

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Array:
        return self.begin(slots, observations)


class MaskFeatures(SingleForm):
    """Sets these features to zero; each on its own, at each step, with this probability.

    Indices count through the flattened observation. CartPole's velocities are `[1, 3]`.
    """

    def __init__(
        self, env: gym.Env[Any, Any], *, features: Sequence[int], probability: float = 1.0
    ) -> None:
        super().__init__(env, _MaskFeatures, features=features, probability=probability)


class VectorMaskFeatures(VectorForm):
    """`MaskFeatures` for a vector environment."""

    def __init__(
        self, envs: VectorEnv[Any, Any, Any], *, features: Sequence[int], probability: float = 1.0
    ) -> None:
        super().__init__(envs, _MaskFeatures, features=features, probability=probability)
