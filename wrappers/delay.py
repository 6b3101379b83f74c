"""Observations that arrive late."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from memenvs.support.checks import checked_integer
from memenvs.wrappers.compiled import Compiled, Slot, blank, copy, with_zero
from memenvs.wrappers.effects import SingleForm, Site, VectorForm
from memenvs.wrappers.streams import rule, uniform

_AGE, _DELAY = range(2)


@rule
def _delay(slot: Slot) -> bool:
    own, ring, width = slot.own, slot.store, len(slot.seen)
    shortest, longest = int(slot.table[0]), int(slot.table[1])
    own[_AGE] += not slot.again
    if slot.first and not slot.again:
        own[_AGE], own[_DELAY] = 0, shortest
        if longest > shortest:
            own[_DELAY] += int(uniform(slot.counters, slot.number) * (longest - shortest + 1))
    age, due = int(own[_AGE]), int(own[_AGE] - own[_DELAY])
    copy(slot.seen, ring[age % (longest + 1) * width :])
    if due < 0:
        blank(slot.out)
    else:
        copy(ring[due % (longest + 1) * width :][:width], slot.out)
    return due != age


def _effect(site: Site, steps: int, min_steps: int | None) -> Compiled:
    longest = checked_integer("steps", steps, 0, 100_000)
    shortest = longest if min_steps is None else checked_integer("min_steps", min_steps, 0, longest)
    box = with_zero(site.box())
    ring = (longest + 1) * box.low.size
    table = [shortest, longest]
    return Compiled(site, _delay, box, table, own=2, store=ring, hides=True, repeats=True)


class Delay(SingleForm):
    """Shows the observation of `steps` ago, and zeros until there is one.

    With `min_steps`, each episode draws its own delay from that to `steps`. That, and the vector
    form, are what this adds to Gymnasium's `DelayObservation`.
    """

    def __init__(
        self, env: gym.Env[Any, Any], *, steps: int = 1, min_steps: int | None = None
    ) -> None:
        super().__init__(env, _effect, steps=steps, min_steps=min_steps)


class VectorDelay(VectorForm):
    """`Delay` for a vector environment."""

    def __init__(
        self, envs: VectorEnv[Any, Any, Any], *, steps: int = 1, min_steps: int | None = None
    ) -> None:
        super().__init__(envs, _effect, steps=steps, min_steps=min_steps)
