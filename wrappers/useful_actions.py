"""Action masks, applied for a trainer that ignores them."""

from __future__ import annotations

import operator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from memenvs.engine.compiler import compile_loop
from memenvs.engine.env import TaskEnv
from memenvs.engine.state import Array
from memenvs.engine.vector import TaskVectorEnv
from memenvs.wrappers import masks
from memenvs.wrappers.batches import Info
from memenvs.wrappers.effects import Effect, SingleForm, Site, VectorForm


def _loop(useful: Array, start: int, actions: Array) -> None:
    """Replace the masked actions. What is no action at all stays, for the environment to refuse."""
    count = useful.shape[1]
    for slot in range(len(useful)):
        index, choices = actions[slot] - start, 0
        if index < 0 or index >= count or useful[slot, index]:
            continue
        for other in range(count):
            choices += int(useful[slot, other] != 0)
        skipped = index % max(1, choices)
        for other in range(count if choices else 0):
            skipped -= int(useful[slot, other] != 0)
            if skipped < 0:
                actions[slot] = start + other
                break


_replace = compile_loop(_loop, "useful_actions", {})


class _UsefulActions(Effect):
    alters_masks = True  # so that it sees every `info`

    def __init__(self, site: Site) -> None:
        if not isinstance(site.actions, spaces.Discrete):
            raise ValueError(
                f"UsefulActions needs Discrete actions, not {site.actions!r:.80}; "
                "make the task with view='array'"
            )
        self.site, self.space, self.start = site, site.observations, int(site.actions.start)
        self.useful = site.reserve(int(site.actions.n), np.int8) + 1
        self.method = masks.method_of(site.env)
        if isinstance(getattr(self.method, "__self__", None), TaskEnv | TaskVectorEnv):
            self.method = None  # their `info` has the same, with no more work

    def act(self, actions: Any) -> Any:
        try:
            given = np.array([operator.index(actions)] if self.site.single else actions)
            numbers = given.astype(np.int64, casting="same_kind", copy=False)
        except TypeError:
            return actions
        if numbers.shape != (self.site.size,):
            return actions
        _replace(self.useful, self.start, numbers)
        return numbers.item() if self.site.single else numbers

    def show(self, observations: Any, phases: Any) -> Any:
        return observations

    def info(self, info: Info) -> Info:
        given = self.method() if self.method else info.get("action_mask")
        if given is None:
            return info
        if (shape := np.shape(given))[-1:] != self.useful.shape[1:]:
            raise ValueError(f"the mask for {self.site.actions!r:.80} has the shape {shape}")
        told = None if self.method else info.get("_action_mask")
        if told is None or told.all():
            self.useful[:] = given
        else:
            self.useful[told] = given[told]
        return info


class UsefulActions(SingleForm):
    """Plays a useful action in place of a masked one, so that a trainer needs no masks.

    With n useful actions, the masked action a stands for number a % n of them. That depends on the
    mask alone, so it remembers nothing for the agent. Without a mask, nothing changes.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env, _UsefulActions)


class VectorUsefulActions(VectorForm):
    """`UsefulActions` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(envs, _UsefulActions)

    def _finals(self, observations: Any, ended: Array, info: Info) -> Info:
        return {}  # they are right as they are
