"""Observations with Gaussian noise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from memenvs.support.checks import checked_number
from memenvs.wrappers.compiled import Compiled, Slot
from memenvs.wrappers.effects import SingleForm, Site, VectorForm
from memenvs.wrappers.streams import fill_normal, rule


@rule
def _noise(slot: Slot) -> bool:
    fill_normal(slot.counters, slot.number, slot.out, slot.table, slot.seen)
    return True


def _effect(site: Site, scale: float | Sequence[float]) -> Compiled:
    shape = site.box().shape
    for each in np.ravel(np.array(scale, object)):
        checked_number("scale", each, 0, 1e30)
    try:
        scales = np.broadcast_to(np.array(scale, float), shape)
    except ValueError:
        raise ValueError(
            f"scale must be one number or fit the shape {shape}, not {np.shape(scale)}"
        ) from None
    box = spaces.Box(-np.inf, np.inf, shape, np.float32)
    return Compiled(site, _noise, box, scales, hides=bool(scales.any()))


class Noise(SingleForm):
    """Adds fresh Gaussian noise, with one standard deviation or one for each feature.

    The result is float32 and is not clipped, so averaging over time recovers the signal.
    """

    def __init__(self, env: gym.Env[Any, Any], *, scale: float | Sequence[float] = 0.1) -> None:
        super().__init__(env, _effect, scale=scale)


class VectorNoise(VectorForm):
    """`Noise` for a vector environment."""

    def __init__(
        self, envs: VectorEnv[Any, Any, Any], *, scale: float | Sequence[float] = 0.1
    ) -> None:
        super().__init__(envs, _effect, scale=scale)
