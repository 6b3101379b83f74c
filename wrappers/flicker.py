"""Observations that go blank at random."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from memenvs.support.checks import checked_number
from memenvs.wrappers.compiled import Compiled, Slot, blank, copy, with_zero
from memenvs.wrappers.effects import SingleForm, Site, VectorForm
from memenvs.wrappers.streams import rule, uniform


@rule
def _flicker(slot: Slot) -> bool:
    hidden: bool = uniform(slot.counters, slot.number) < slot.table[0]
    if hidden:
        blank(slot.out)
    else:
        copy(slot.seen, slot.out)
    return hidden


def _effect(site: Site, probability: float) -> Compiled:
    table = [checked_number("probability", probability, 0, 1)]
    return Compiled(site, _flicker, with_zero(site.box()), table, hides=True)


class Flicker(SingleForm):
    """Each observation, the first too, is all zeros with this probability."""

    def __init__(self, env: gym.Env[Any, Any], *, probability: float = 0.5) -> None:
        super().__init__(env, _effect, probability=probability)


class VectorFlicker(VectorForm):
    """`Flicker` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], *, probability: float = 0.5) -> None:
        super().__init__(envs, _effect, probability=probability)
