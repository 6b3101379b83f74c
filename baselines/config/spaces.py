"""Gymnasium spaces as JSON, so that a saved model needs no pickle."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

MAX_NUMBERS = 2**24  # in one observation


class Spaces(NamedTuple):
    """Stands in for the environment of a model that is loaded without one."""

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]


def check_spaces(model: Any, env: Any) -> None:
    """Refuse an environment whose spaces are not the model's."""
    for kind in ("observation", "action"):
        own, other = (getattr(owner, f"{kind}_space") for owner in (model, env))
        if own != other:
            raise ValueError(f"the model's {kind} space is {own}, but the environment's is {other}")


def space_record(space: spaces.Space[Any]) -> dict[str, Any]:
    """A description that `space_from_record` turns back into the space."""
    if isinstance(space, spaces.Box):
        bounds = {"low": _bound(space.low), "high": _bound(space.high)}
        return {"type": "Box", "shape": list(space.shape), "dtype": str(space.dtype), **bounds}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        sizes = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
        return {"type": "MultiDiscrete", "dtype": str(space.dtype), **sizes}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "n": np.asarray(space.n).tolist()}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "spaces": [space_record(part) for part in space.spaces]}
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", "spaces": [[k, space_record(v)] for k, v in space.spaces.items()]}
    raise ValueError(f"cannot store a {type(space).__name__} space")


def space_from_record(record: dict[str, Any]) -> spaces.Space[Any]:
    """The space that `space_record` described."""
    match record["type"]:
        case "Box":
            shape, dtype = tuple(record["shape"]), np.dtype(record["dtype"]).type
            if np.prod(shape, dtype=float) > MAX_NUMBERS:
                raise ValueError(f"a space may hold {MAX_NUMBERS:,} numbers, not shape {shape}")
            low, high = (
                np.broadcast_to(np.array(record[side]).astype(dtype), shape).copy()
                for side in ("low", "high")
            )
            return spaces.Box(low, high, shape, dtype)
        case "Discrete":
            return spaces.Discrete(record["n"], start=record["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(record["nvec"], record["dtype"], start=record["start"])
        case "MultiBinary":
            return spaces.MultiBinary(record["n"])
        case "Tuple":
            return spaces.Tuple([space_from_record(part) for part in record["spaces"]])
        case "Dict":
            return spaces.Dict([(key, space_from_record(part)) for key, part in record["spaces"]])
    raise ValueError(f"unknown type of space {record['type']!r}")


def _bound(values: np.ndarray[Any, Any]) -> Any:
    if values.size and (values == values.flat[0]).all():
        values = np.asarray(values.flat[0])
    # Strict JSON has no infinity, so such bounds are stored as text.
    return (values if np.isfinite(values).all() else values.astype(str)).tolist()
