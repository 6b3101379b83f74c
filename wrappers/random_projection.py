"""Observations seen through a matrix that changes with each episode."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numba
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from memenvs.support.checks import checked_integer
from memenvs.wrappers import batches
from memenvs.wrappers.compiled import Compiled, Slot
from memenvs.wrappers.effects import SingleForm, Site, VectorForm
from memenvs.wrappers.streams import fill_normal, rule


@rule
def _project(slot: Slot) -> bool:
    seen, matrix, out = slot.seen, slot.store, slot.out
    if slot.first:
        fill_normal(slot.counters, slot.number, matrix, slot.table[:1], slot.table[1:])
    for row in range(len(out)):
        out[row] = _dot(matrix[row * len(seen) :], seen)
    return True


# Any order of adding, so that it takes many numbers at once.
@numba.njit(fastmath={"reassoc"})  # type: ignore[untyped-decorator]
def _dot(weights: Any, numbers: Any) -> Any:
    total = np.float32(0)
    for place in range(len(numbers)):
        total += weights[place] * numbers[place]
    return total


def _effect(site: Site, size: int | None) -> Compiled:
    inputs = batches.flat_box(site.observations, site.name).shape[0]
    outputs = inputs if size is None else checked_integer("size", size, 1, 2**20)
    box = spaces.Box(-np.inf, np.inf, (outputs,), np.float32)
    return Compiled(site, _project, box, [inputs**-0.5, 0], store=outputs * inputs, hides=True)


class RandomProjection(SingleForm):
    """Multiplies the flattened observation by a matrix that is drawn anew for each episode.

    The agent must work out within the episode what its inputs mean. The result has `size` numbers
    (by default as many as before), and entries have variance 1 / inputs.
    """

    def __init__(self, env: gym.Env[Any, Any], *, size: int | None = None) -> None:
        super().__init__(env, _effect, size=size)


class VectorRandomProjection(VectorForm):
    """`RandomProjection` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], *, size: int | None = None) -> None:
        super().__init__(envs, _effect, size=size)
