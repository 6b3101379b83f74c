"""Teach Flax's serialisation our states and parameters, as it knows gymnax's."""

from __future__ import annotations

import importlib
import importlib.util
import zlib
from typing import Any

import numpy as np

from memenvs.interop.jax.env import EnvParams, EnvState


def register_with_flax() -> None:
    """Flax keeps a table of its own beside JAX's. Without Flax, this does nothing."""
    if importlib.util.find_spec("flax") is None:
        return
    try:
        register = importlib.import_module("flax.serialization").register_serialization_state
    except Exception:  # one that does not fit this JAX must not stop those who never use it
        return
    register(EnvState, _stored, _restored, override=True)
    register(
        EnvParams, lambda params: dict(vars(params)), lambda _, stored: EnvParams(**stored), True
    )


def _stored(state: EnvState) -> dict[str, Any]:
    return {"memory": state.memory, "task": np.uint32(zlib.crc32(state.task.encode()))}


def _restored(target: EnvState, stored: dict[str, Any]) -> EnvState:
    if stored["task"] != _stored(target)["task"]:  # the rules would trust its bytes
        raise ValueError(f"the stored state is of another task or other dials than {target.task}")
    return target.replace(memory=stored["memory"])
