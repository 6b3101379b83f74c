"""Observations with Gaussian noise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.support.checks import checked_number
from memenvs.wrappers.effects import SingleForm, Site, VectorForm


class _Noise:
    def __init__(self, site: Site, scale: float | Sequence[float]) -> None:
        self.site = site
        shape = site.box().shape
        for each in np.ravel(np.array(scale, object)):
            checked_number("scale", each, 0, 1e30)
        try:
            self.scale = np.broadcast_to(np.array(scale, float), shape).copy()
        except ValueError:
            raise ValueError(
                f"scale must be one number or fit the shape {shape}, not {np.shape(scale)}"
            ) from None
        self.space = spaces.Box(-np.inf, np.inf, shape, np.float32)

    def begin(self, slots: Array, observations: Any) -> Array:
        clean = self.site.arrays(observations)
        noise = self.site.streams.normal(slots, self.scale.size).reshape(clean.shape)
        shown: Array = (clean + self.scale * noise).astype(np.float32)
        return shown

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Array:
        return self.begin(slots, observations)


class Noise(SingleForm):
    """Adds fresh Gaussian noise, with one standard deviation or one for each feature.

    The result is float32 and is not clipped, so averaging over time recovers the signal.
    """

    def __init__(self, env: gym.Env[Any, Any], *, scale: float | Sequence[float] = 0.1) -> None:
        super().__init__(env, _Noise, scale=scale)


class VectorNoise(VectorForm):
    """`Noise` for a vector environment."""

    def __init__(
        self, envs: VectorEnv[Any, Any, Any], *, scale: float | Sequence[float] = 0.1
    ) -> None:
        super().__init__(envs, _Noise, scale=scale)
