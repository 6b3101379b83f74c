"""Other packages' environments: their action masks, and several of them stepped side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from memenvs.engine.state import Array


class MaskReader:
    """The one rule for masks, in training and scoring: `action_masks()`, or else `info`.

    `method` gives a mask for each slot. It is None where the environments have no such method.
    """

    def __init__(self, method: Callable[[], Any] | None) -> None:
        self.method = method

    @classmethod
    def of(cls, env: Any) -> MaskReader:
        """For one environment, as a batch of one."""
        if not env.has_wrapper_attr("action_masks"):
            return cls(None)
        method = env.get_wrapper_attr("action_masks")
        # The innermost environment's mask does not fit once a wrapper has changed the actions.
        innermost = getattr(method, "__self__", None) is env.unwrapped
        fits = not innermost or env.action_space == env.unwrapped.action_space
        return cls((lambda: [method()]) if fits else None)

    def given(self, infos: Sequence[Mapping[str, Any]] | Mapping[str, Any]) -> Any:
        """Each slot's mask as it came, from an `info` for each slot or from a batch's one."""
        if self.method is not None:
            return self.method()
        if isinstance(infos, Mapping):
            return infos.get("action_mask", [None])
        return [info.get("action_mask") if isinstance(info, Mapping) else None for info in infos]

    def __call__(self, infos: Sequence[Mapping[str, Any]] | Mapping[str, Any]) -> Array | None:
        return flat_masks(self.given(infos))


def flat_masks(masks: Any) -> Array | None:
    """A boolean row for each slot, or None if no slot has a mask. One without may do anything."""
    if isinstance(masks, np.ndarray) and masks.dtype != object:
        return np.asarray(masks.reshape(len(masks), -1) != 0)
    # A MultiDiscrete mask may be a tuple, with an array for each part.
    rows = [m if m is None else np.hstack(m) if type(m) is tuple else np.ravel(m) for m in masks]
    size = next((len(row) for row in rows if row is not None), None)
    return size and np.array([np.ones(size) if row is None else row for row in rows]) != 0  # type: ignore[return-value]


def stacked(space: gym.Space[Any], observations: Sequence[Any]) -> Any:
    """Single observations as one batch."""
    empty: Any = create_empty_array(space, len(observations))
    return concatenate(space, observations, empty)


def pick(observations: Any, slot: int) -> Any:
    """A copy of one slot's observation, from a batch that may be nested."""
    if isinstance(observations, dict):
        return {key: pick(part, slot) for key, part in observations.items()}
    if isinstance(observations, tuple):
        return tuple(pick(part, slot) for part in observations)
    return np.array(observations[slot])


class Moves(NamedTuple):
    """One step of some slots. A score or success that `info` did not give is NaN."""

    rewards: Array
    terminated: Array
    truncated: Array
    scores: Array
    successes: Array


class EnvSlots:
    """A Gymnasium environment in each slot, made when first needed. Any subset can be stepped."""

    def __init__(self, make: Callable[[int], Any]) -> None:
        self.envs: dict[int, Any] = {}
        self.observations: dict[int, Any] = {}
        self._make = make
        self._infos: dict[int, Any] = {}
        self._readers: dict[int, MaskReader] = {}

    def reset(self, slot: int, seed: int | None) -> None:
        if slot not in self.envs:
            self.envs[slot] = self._make(slot)
            self._readers[slot] = MaskReader.of(self.envs[slot])
        self.observations[slot], self._infos[slot] = self.envs[slot].reset(seed=seed)

    def step(self, slots: Iterable[int], actions: Iterable[Any]) -> Moves:
        rows = []
        for slot, action in zip(slots, actions, strict=True):
            self.observations[slot], *outcome, info = self.envs[slot].step(action)
            self._infos[slot] = info
            rows.append((*outcome, info.get("score", np.nan), info.get("is_success", np.nan)))
        rewards, terminated, truncated, scores, successes = np.array(rows, float).T
        return Moves(rewards, terminated > 0, truncated > 0, scores, successes)

    def masks(self, slots: Iterable[int]) -> Array | None:
        return flat_masks([self._readers[slot].given([self._infos[slot]])[0] for slot in slots])

    def close(self) -> None:
        for env in self.envs.values():
            env.close()
