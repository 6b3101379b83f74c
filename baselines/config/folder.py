"""The files of a run folder, and config.json, which says what its network is."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from memenvs.baselines.config.progress import PROGRESS
from memenvs.baselines.config.run import AIDS, RunConfig
from memenvs.engine.structure import Structure
from memenvs.evaluation.origins import Normaliser, Origin
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.files import PathLike
from memenvs.support.records import convert, package_versions, read_stored, write_stored

CONFIG = "config.json"
MODEL = "model.safetensors"
OPTIMIZER = "optimizer.safetensors"
CHECKPOINT = "checkpoint.safetensors"
CURVE = "curve.png"
RUNGS = "rungs.png"
RUN_FILES = (RESULT_FILE, CHECKPOINT, OPTIMIZER, MODEL, PROGRESS, CURVE, RUNGS, CONFIG)

_PACKAGES = ("torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba")
MAX_NUMBERS = 2**24  # in one observation


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    """The content of config.json."""

    kind: Literal["run", "model"]  # a model was saved from Python, and its id may be empty
    run: RunConfig
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    versions: dict[str, str] = field(default_factory=dict)
    structure: Structure | None = None  # that the network was built on
    scheduled: bool = False  # the learning rate was a function, which cannot be stored
    wrappers: list[str] = field(default_factory=list)  # these two as in `Origin`
    normaliser: Normaliser | None = None
    aids: list[str] = field(default_factory=list)  # of a model, with those of weights it loaded
    other_defaults: bool = False  # than today's held when it began

    @classmethod
    def of(cls, env: Any, **fields: Any) -> ModelRecord:
        """With the spaces of `env`, and today's packages."""
        return cls(
            observation_space=space_record(env.observation_space),
            action_space=space_record(env.action_space),
            versions=package_versions(*_PACKAGES),
            **fields,
        )

    @property
    def origin(self) -> Origin:
        run = self.run
        seen: dict[str, Any] = {"wrappers": self.wrappers, "normaliser": self.normaliser}
        return Origin(id=run.id or None, dials=run.dials, view=run.view, code=run.code, **seen)

    @property
    def all_aids(self) -> list[str]:
        return [aid for aid in AIDS if aid in (*self.aids, *self.run.aids)]

    def spaces(self, folder: PathLike) -> Spaces:
        try:
            return Spaces(*map(space_from_record, (self.observation_space, self.action_space)))
        except (KeyError, TypeError, ValueError, AssertionError, OverflowError) as error:
            raise ValueError(f"the spaces in {Path(folder) / CONFIG} are bad: {error}") from None

    def write(self, folder: Path) -> None:
        """Replace the folder's config.json."""
        content = dataclasses.asdict(dataclasses.replace(self, run=self.run.stored()))
        write_stored("config", folder / CONFIG, content)


def read_config(folder: PathLike) -> ModelRecord:
    """A folder's config.json, checked."""
    path = Path(folder) / CONFIG
    if not path.is_file():
        problem = f"it has no {CONFIG}" if Path(folder).is_dir() else "there is no such folder"
        raise ValueError(f"{folder} holds no run: {problem}")
    record = convert(read_stored("config", path), ModelRecord, path)
    return dataclasses.replace(record, run=record.run.stored())


def refuse_occupied(folder: Path) -> None:
    """Raise FileExistsError if the folder holds any file of a run."""
    if holds_run(folder):
        raise FileExistsError(
            f"{folder} already holds a run; go on with it (--resume), replace it (--overwrite), "
            "or choose another folder"
        )


def holds_run(folder: Path) -> bool:
    """Whether training into this folder would replace a file."""
    return any((folder / name).exists() for name in RUN_FILES)


def clear_run(folder: Path) -> None:
    """Remove a run's files, and nothing else. config.json goes last: a kill leaves no orphans."""
    if holds_run(folder):
        extras = [*folder.glob("events.out.tfevents.*"), *folder.glob("sweep-*.png")]
        for path in (*extras, *(folder / name for name in RUN_FILES)):
            path.unlink(missing_ok=True)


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
