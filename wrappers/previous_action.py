"""The last action as an input."""

from __future__ import annotations

import warnings
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from memenvs import registry
from memenvs.wrappers import batches
from memenvs.wrappers.compiled import OWN, Features, Slot, after, append_own, blank, with_zero
from memenvs.wrappers.effects import SingleForm, Site, VectorForm
from memenvs.wrappers.streams import rule


@rule
def _one_hot(slot: Slot) -> bool:
    extra, taken = after(slot), slot.own[0] - slot.table[0]
    blank(extra)
    if 0 <= taken < len(extra) and not slot.first:
        extra[int(taken)] = 1
    return False


class _PreviousAction(Features):
    def __init__(self, site: Site) -> None:
        self.box = box = with_zero(batches.flat_box(site.actions, site.name))
        self.is_discrete = isinstance(site.actions, gym.spaces.Discrete)
        change, own = (_one_hot, 1) if self.is_discrete else (append_own, len(box.low))
        super().__init__(site, change, "previous_action", box.low, box.high, own)
        if isinstance(site.actions, gym.spaces.Discrete):
            self.table = np.array([site.actions.start], float)
        made = getattr(site.env.unwrapped.spec, "id", "")
        if made.startswith("memenvs/") and made not in registry.ids("probe", latest=True):
            warnings.warn(
                "the previous action is itself a notepad: an agent with no memory can keep the "
                "answer in it, so this task's memoryless score and ceiling no longer hold",
                stacklevel=5,
            )

    def note(self, actions: Any, rewards: Any) -> None:
        if self.is_discrete:
            self.notes[OWN] = actions
        else:
            taken = np.clip(self.site.flat(self.site.actions, actions), self.box.low, self.box.high)
            self.notes[OWN:] = np.atleast_2d(taken).T


class PreviousAction(SingleForm):
    """Adds the last action to the observation, one-hot if discrete; zeros at an episode's start.

    The previous action is itself a notepad: by repeating it, an agent with no memory can carry a
    cue. It warns of that on our tasks, but for the exam's probes, whose rules prevent it.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env, _PreviousAction)


class VectorPreviousAction(VectorForm):
    """`PreviousAction` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(envs, _PreviousAction)
