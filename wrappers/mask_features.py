"""Observations with some features hidden."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from memenvs.support.checks import checked_integer, checked_number
from memenvs.wrappers.compiled import Compiled, Slot, copy, with_zero
from memenvs.wrappers.effects import SingleForm, Site, VectorForm
from memenvs.wrappers.streams import rule, uniform


@rule
def _mask_features(slot: Slot) -> bool:
    copy(slot.seen, slot.out)
    probability, hidden = slot.table[0], False
    for place in range(1, len(slot.table)):
        if probability == 1 or uniform(slot.counters, slot.number) < probability:
            slot.out[int(slot.table[place])], hidden = 0, True
    return hidden


def _effect(site: Site, features: Sequence[int], probability: float) -> Compiled:
    probability = checked_number("probability", probability, 0, 1)
    box = with_zero(site.box())
    count = box.low.size
    if np.ndim(features) != 1 or not len(features):
        raise ValueError(f"features must be a list of indices, not {features!r:.80}")
    indices = {checked_integer("each feature", i, -count, count - 1) % count for i in features}
    return Compiled(site, _mask_features, box, [probability, *sorted(indices)], hides=True)


class MaskFeatures(SingleForm):
    """Sets these features to zero; each on its own, at each step, with this probability.

    Indices count through the flattened observation. CartPole's velocities are `[1, 3]`.
    """

    def __init__(
        self, env: gym.Env[Any, Any], *, features: Sequence[int], probability: float = 1.0
    ) -> None:
        super().__init__(env, _effect, features=features, probability=probability)


class VectorMaskFeatures(VectorForm):
    """`MaskFeatures` for a vector environment."""

    def __init__(
        self, envs: VectorEnv[Any, Any, Any], *, features: Sequence[int], probability: float = 1.0
    ) -> None:
        super().__init__(envs, _effect, features=features, probability=probability)
