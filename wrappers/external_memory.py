"""A few bits that the agent writes with its action and reads in its observation."""

from __future__ import annotations

import operator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from memenvs.support.checks import checked_integer
from memenvs.wrappers.batches import Info
from memenvs.wrappers.compiled import OWN, Features, Slot, after
from memenvs.wrappers.effects import SingleForm, Site, VectorForm
from memenvs.wrappers.streams import rule

_WRITE, _STORED = range(2)


@rule
def _remember(slot: Slot) -> bool:
    own, bits = slot.own, after(slot)
    if slot.first:
        own[_STORED] = 0
    elif own[_WRITE]:
        own[_STORED] = own[_WRITE] - 1
    for place in range(len(bits)):
        bits[place] = (int(own[_STORED]) >> place) & 1
    return False


class _ExternalMemory(Features):
    def __init__(self, site: Site, bits: int) -> None:
        bits = checked_integer("bits", bits, 1, 8)
        super().__init__(site, _remember, "memory", [0] * bits, [1] * bits, own=2)
        self.writes = 2**bits + 1  # 0 keeps the bits, and w stores the number w - 1
        self.actions = spaces.Tuple([site.actions, spaces.Discrete(self.writes)])
        self.count = 0  # of discrete actions beneath
        if isinstance(site.actions, spaces.Discrete):
            self.start, self.count = int(site.actions.start), int(site.actions.n)
            self.actions, self.alters_masks = spaces.Discrete(self.count * self.writes), True

    def act(self, actions: Any) -> Any:
        if self.count:
            numbers = self._below("action", actions, self.count * self.writes)
            writes = self.notes[OWN + _WRITE] = numbers // self.count
            return numbers - writes * self.count + self.start
        if not isinstance(actions, tuple | list) or len(actions) != 2:
            raise ValueError(f"action must be a pair (action, write), not {actions!r:.80}")
        self.notes[OWN + _WRITE] = self._below("write", actions[1], self.writes)
        return actions[0]

    def mask(self, given: Any) -> Any:
        return np.concatenate([given] * self.writes, axis=-1) if self.count else given

    def info(self, info: Info) -> Info:
        if "action_mask" not in info:
            return info
        return info | {"action_mask": self.mask(info["action_mask"])}

    def _below(self, name: str, value: Any, count: int) -> Any:
        try:
            if self.site.single and 0 <= (number := operator.index(value)) < count:
                return number
            numbers = np.asarray(value).astype(np.int64, casting="same_kind", copy=False)
            if numbers.shape == (self.site.size,) and numbers.view(np.uint64).max() < count:
                return numbers
        except TypeError:
            pass
        raise ValueError(f"{name} must be an integer from 0 to {count - 1}, not {value!r:.80}")


class ExternalMemory(SingleForm):
    """Adds `bits` bits to the observation, which each action may overwrite. They start at 0.

    A write of 0 keeps the bits, and w stores the number w - 1, lowest bit first. With n discrete
    actions, the new action is `write * n + action`, so the first n are the old ones. With any other
    space it is the pair `(action, write)`.
    """

    def __init__(self, env: gym.Env[Any, Any], *, bits: int = 1) -> None:
        super().__init__(env, _ExternalMemory, bits=bits)


class VectorExternalMemory(VectorForm):
    """`ExternalMemory` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], *, bits: int = 1) -> None:
        super().__init__(envs, _ExternalMemory, bits=bits)
