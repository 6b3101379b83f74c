"""A few bits that the agent writes with its action and reads in its observation."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from memenvs.engine.state import Array
from memenvs.support.checks import checked_integer
from memenvs.wrappers.batches import Info, Space
from memenvs.wrappers.effects import Features, SingleForm, Site, VectorForm, masks_of


class _ExternalMemory:
    def __init__(self, site: Site, bits: int) -> None:
        self.bits = checked_integer("bits", bits, 1, 8)
        self.writes = 2**self.bits + 1  # 0 keeps the bits, and w stores the number w - 1
        self.inner = site.actions
        self.actions: Space = spaces.Tuple([self.inner, spaces.Discrete(self.writes)])
        if isinstance(self.inner, spaces.Discrete):
            self.actions = spaces.Discrete(int(self.inner.n) * self.writes)
        self.features = Features(site, "memory", np.zeros(self.bits), np.ones(self.bits))
        self.space = self.features.space
        self.stored = np.zeros(site.size, np.int64)

    def begin(self, slots: Array, observations: Any) -> Any:
        self.stored[slots] = 0
        return self._show(slots, observations)

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Any:
        writes = self.split(actions)[1]
        self.stored[slots] = np.where(writes > 0, writes - 1, self.stored[slots])
        return self._show(slots, observations)

    def split(self, actions: Any) -> tuple[Any, Array]:
        """The environment's part and the memory's part, of one action or of a batch."""
        if not isinstance(self.inner, spaces.Discrete):
            if not isinstance(actions, tuple | list) or len(actions) != 2:
                raise ValueError(f"action must be a pair (action, write), not {actions!r:.80}")
            return actions[0], _below("write", actions[1], self.writes)
        count = int(self.inner.n)
        writes, moves = np.divmod(_below("action", actions, count * self.writes), count)
        return moves + self.inner.start, writes

    def widen(self, masks: Array) -> Array:
        """Masks of the environment's actions as masks of ours."""
        return np.tile(masks, self.writes) if isinstance(self.inner, spaces.Discrete) else masks

    def info(self, info: Info) -> Info:
        if "final_info" in info:
            info = info | {"final_info": self.info(info["final_info"])}
        if "action_mask" in info:
            info = info | {"action_mask": self.widen(info["action_mask"])}
        return info

    def _show(self, slots: Array, observations: Any) -> Any:
        bits = (self.stored[slots, None] >> np.arange(self.bits)) & 1
        return self.features.join(observations, bits)


def _below(name: str, value: Any, count: int) -> Array:
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "iu" or numbers.min() < 0 or numbers.max() >= count:
        raise ValueError(f"{name} must be an integer from 0 to {count - 1}, not {value!r:.80}")
    return numbers.astype(np.int64)


class ExternalMemory(SingleForm):
    """Adds `bits` bits to the observation, which each action may overwrite. They start at 0.

    A write of 0 keeps the bits, and w stores the number w - 1, lowest bit first. With n discrete
    actions, the new action is `write * n + action`, so the first n are the old ones. With any other
    space it is the pair `(action, write)`.
    """

    def __init__(self, env: gym.Env[Any, Any], *, bits: int = 1) -> None:
        super().__init__(env, _ExternalMemory, bits=bits)
        self.action_space = self._effect.actions

    def action_masks(self) -> Array:
        """The environment's mask, repeated for every write."""
        masks: Array = self._effect.widen(self.env.get_wrapper_attr("action_masks")())
        return masks

    def _action(self, action: Any) -> Any:
        return self._effect.split(action)[0]

    def _info(self, info: Info) -> Info:
        widened: Info = self._effect.info(info)
        return widened


class VectorExternalMemory(VectorForm):
    """`ExternalMemory` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], *, bits: int = 1) -> None:
        super().__init__(envs, _ExternalMemory, bits=bits)
        self.single_action_space = self._effect.actions
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def action_masks(self) -> Array:
        """The environments' masks, repeated for every write."""
        masks: Array = self._effect.widen(masks_of(self.env))
        return masks

    def _actions(self, actions: Any) -> Any:
        return self._effect.split(actions)[0]

    def _info(self, info: Info) -> Info:
        widened: Info = self._effect.info(info)
        return widened
