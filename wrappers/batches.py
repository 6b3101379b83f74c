"""Batches of any standard space, and the `info` of vector environments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array

from memenvs.engine.state import Array

Space: TypeAlias = spaces.Space[Any]
Info: TypeAlias = dict[str, Any]


def is_numeric(space: Space) -> bool:
    """Whether `flatten` takes members of this space."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return all(is_numeric(part) for _, part in _parts(space))
    kinds = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    return isinstance(space, kinds)


def flat_box(space: Space, user: str) -> spaces.Box:
    """The float32 space of `flatten`'s rows, or ValueError in the name of `user`."""
    if not is_numeric(space):
        raise ValueError(
            f"{user} needs a space of numbers, not {space!r:.120}; "
            "use view='array', TokenIds, or Gymnasium's FilterObservation first"
        )
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)
    with np.errstate(over="ignore"):
        return spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32))


def flatten(space: Space, batch: Any) -> Array:
    """Gymnasium's `flatten` for a whole batch, as float32 rows."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.concatenate([flatten(part, batch[key]) for key, part in _parts(space)], axis=1)
    values = np.asarray(batch)
    values = values.reshape(len(values), -1)
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return values.astype(np.float32, copy=False)
    sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    columns = values.astype(np.int64) - np.ravel(space.start)
    # A next-step autoreset ignores its slot's action, which may therefore be anything.
    columns = np.clip(columns, 0, sizes - 1) + (np.cumsum(sizes) - sizes)
    rows = np.zeros((len(values), int(sizes.sum())), np.float32)
    np.put_along_axis(rows, columns, 1, axis=1)
    return rows


def stack(space: Space, members: Sequence[Any]) -> Any:
    """Members of a space as a batch."""
    if isinstance(space, spaces.Box | spaces.Discrete):
        return np.array(members, space.dtype).reshape(len(members), *space.shape or ())
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = {key: stack(part, [m[key] for m in members]) for key, part in _parts(space)}
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    if not is_numeric(space):
        return tuple(members)
    empty: Any = create_empty_array(space, len(members))
    return concatenate(space, members, empty)


def take(space: Space, batch: Any, slots: Any) -> Any:
    """One member of a batch for an integer, or a smaller batch for an array of slots."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = {key: take(part, batch[key], slots) for key, part in _parts(space)}
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    if isinstance(batch, np.ndarray) or isinstance(slots, int):
        return batch[slots]
    return tuple(batch[slot] for slot in slots)


def put(space: Space, batch: Any, slots: Array, values: Any) -> Any:
    """A copy of the batch, with a smaller batch in these slots."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = {key: put(part, batch[key], slots, values[key]) for key, part in _parts(space)}
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    if isinstance(batch, np.ndarray):
        batch = batch.copy()
        batch[slots] = values
        return batch
    members = list(batch)
    for slot, value in zip(slots, values, strict=True):
        members[slot] = value
    return tuple(members)


def as_final(space: Space, batch: Any, slots: Array, size: int) -> Array:
    """These slots of a batch in the form of `info["final_obs"]`."""
    finals = np.full(size, None, object)
    is_array = isinstance(batch, np.ndarray)
    for slot in slots.tolist():
        finals[slot] = batch[slot] if is_array else take(space, batch, slot)
    return finals


def select_info(info: Info, chosen: Array) -> Info:
    """A vector `info` that reports only the chosen slots."""
    selected: Info = {}
    for key, values in _entries(info).items():
        present = info.get(f"_{key}", True) & chosen
        if np.count_nonzero(present):
            selected[key] = select_info(values, chosen) if isinstance(values, dict) else values
            selected[f"_{key}"] = present
    return selected


def merge_info(first: Info, second: Info) -> Info:
    """Two results of `select_info` for different slots, as one."""
    merged = first | second
    for key in _entries(first).keys() & second.keys():
        present = second[f"_{key}"]
        merged[f"_{key}"] = first[f"_{key}"] | present
        if isinstance(first[key], dict):
            merged[key] = merge_info(first[key], second[key])
        else:
            merged[key] = first[key].astype(np.result_type(first[key], second[key]))
            merged[key][present] = second[key][present]
    return merged


def autoreset_mode(envs: VectorEnv[Any, Any, Any], user: str) -> AutoresetMode:
    """The mode of a vector environment, or TypeError if it is a single one."""
    if not isinstance(envs, VectorEnv):
        raise TypeError(f"this form takes a vector environment; use memenvs.wrappers.{user}")
    return AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))


def seeds_by_slot(seed: Any, chosen: Array) -> tuple[Array, Array]:
    """The chosen slots that a reset seeds, and their uint64 seeds. s stands for s, s + 1, ..."""
    slots = chosen.nonzero()[0]
    if seed is None:
        return slots[:0], np.zeros(0, np.uint64)
    if isinstance(seed, int | np.integer):
        return slots, slots.astype(np.uint64) + np.uint64(int(seed) % 2**64)
    if isinstance(seed, np.ndarray) and seed.dtype == np.uint64:
        return slots, seed[slots]
    seeded = [slot for slot in slots.tolist() if seed[slot] is not None]
    return np.array(seeded, int), np.array([int(seed[s]) % 2**64 for s in seeded], np.uint64)


def reset_mask(options: dict[str, Any] | None, size: int) -> Array:
    """The slots that a reset with these options begins again."""
    mask = (options or {}).get("reset_mask")
    return np.ones(size, bool) if mask is None else np.array(mask, bool)


def _parts(space: spaces.Dict | spaces.Tuple[Any]) -> list[tuple[Any, Space]]:
    return list(space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def _entries(info: Info) -> Info:
    return {key: values for key, values in info.items() if key[:1] != "_" or key[1:] not in info}
