"""Observations seen through a matrix that changes with each episode."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.support.checks import checked_integer
from memenvs.wrappers import batches
from memenvs.wrappers.effects import SingleForm, Site, VectorForm


class _RandomProjection:
    def __init__(self, site: Site, size: int | None) -> None:
        self.site = site
        self.inputs = batches.flat_box(site.observations, site.name).shape[0]
        self.outputs = self.inputs if size is None else checked_integer("size", size, 1, 2**20)
        self.space = spaces.Box(-np.inf, np.inf, (self.outputs,), np.float32)
        self.matrices = site.reserve((self.outputs, self.inputs), np.float32)

    def begin(self, slots: Array, observations: Any) -> Array:
        entries = self.outputs * self.inputs
        # In pieces, as the draws take many times the room of the matrices.
        for some in np.array_split(slots, min(len(slots), 1 + len(slots) * entries // 2**20)):
            drawn = self.site.streams.normal(some, entries) / np.sqrt(self.inputs)
            self.matrices[some] = drawn.reshape(-1, self.outputs, self.inputs)
        return self._project(slots, observations)

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Array:
        return self._project(slots, observations)

    def _project(self, slots: Array, observations: Any) -> Array:
        rows = batches.flatten(self.site.observations, observations)
        matrices = self.matrices if len(slots) == self.site.size else self.matrices[slots]
        shown: Array = np.einsum("soi,si->so", matrices, rows)
        return shown


class RandomProjection(SingleForm):
    """Multiplies the flattened observation by a matrix that is drawn anew for each episode.

    The agent must work out within the episode what its inputs mean. The result has `size` numbers
    (by default as many as before), and entries have variance 1 / inputs.
    """

    def __init__(self, env: gym.Env[Any, Any], *, size: int | None = None) -> None:
        super().__init__(env, _RandomProjection, size=size)


class VectorRandomProjection(VectorForm):
    """`RandomProjection` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], *, size: int | None = None) -> None:
        super().__init__(envs, _RandomProjection, size=size)
