"""Action masks beneath a wrapper: where they come from, and how they are hidden."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from memenvs.engine.state import Array
from memenvs.evaluation.foreign import MaskReader
from memenvs.wrappers.batches import Info


def method_of(env: Any) -> Callable[[], Any] | None:
    """The `action_masks` of the first layer that has one, single or vector."""
    if not isinstance(env, VectorEnv):
        return MaskReader.of(env).method and env.get_wrapper_attr("action_masks")
    layer: Any = env
    while not hasattr(layer, "action_masks") and isinstance(layer, VectorWrapper):
        layer = layer.env
    if hasattr(layer, "action_masks"):
        return layer.action_masks  # type: ignore[no-any-return]
    if hasattr(layer, "call") and all(layer.call("has_wrapper_attr", "action_masks")):
        return functools.partial(_gather, layer)
    return None


def offered(method: Callable[[], Any] | None) -> Callable[[], Any]:
    """For a property. Trainers ask `hasattr`, so a wrapper has the method only if it can answer."""
    if method is None:
        raise AttributeError("the environment has no action_masks")
    return method


def opened(mask: Any, hidden: Any) -> Any:
    """The mask, allowing every action where `hidden`: a flag, or one for each slot of a batch."""
    if isinstance(mask, tuple):  # one for each part of a MultiDiscrete action
        return tuple(opened(part, hidden) for part in mask)
    if mask is None or hidden is False:
        return mask
    masks = np.array(mask)
    if masks.dtype != object:
        masks[... if hidden is True else hidden] = 1
        return masks
    for slot in hidden.nonzero()[0]:
        masks[slot] = opened(masks[slot], True)
    return masks


def concealed(info: Info, hidden: Any) -> Info:
    """`info` without what it tells of a hidden observation."""
    info = dict(info)
    if "action_mask" in info:
        info["action_mask"] = opened(info["action_mask"], hidden)
    if "admissible_commands" in info and hidden is True:
        info["admissible_commands"] = []
    elif "admissible_commands" in info:
        commands = info["admissible_commands"] = info["admissible_commands"].copy()
        for slot in np.flatnonzero(hidden):
            commands[slot] = []
    return info


def _gather(envs: Any) -> Array:
    return np.stack(envs.call("action_masks"))
