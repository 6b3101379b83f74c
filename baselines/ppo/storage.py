"""Models on disk: config.json and safetensors files. Reading them never unpickles or imports."""

from __future__ import annotations

import dataclasses
import importlib.metadata
import json
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import safetensors
import safetensors.torch
import torch
from gymnasium import spaces
from stable_baselines3.common.utils import get_device
from torch import Tensor, nn

import memenvs
from memenvs.baselines.cores import CORES, resolve_core
from memenvs.baselines.ppo import folder as files
from memenvs.baselines.ppo.environments import task_setup
from memenvs.baselines.ppo.spaces import space_from_record, space_record
from memenvs.engine.files import PathLike, check_format, write_atomically, write_json
from memenvs.engine.views import View

if TYPE_CHECKING:
    from memenvs.baselines.ppo.algorithm import MemoryPPO

Model = TypeVar("Model", bound="MemoryPPO")
Tensors = dict[str, Tensor]
_PACKAGES = ("torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba")


class Spaces(NamedTuple):
    """Stands in for the environment of a model that is loaded without one."""

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]


def core_name(core: type[Any]) -> str:
    """A built-in core's name, or the name of the user's class."""
    return next((name for name, known in CORES.items() if known is core), core.__name__)


def checked_device(device: str | torch.device) -> torch.device:
    """The device, or ValueError. Stable-Baselines3 would fall back to the CPU without a word."""
    if device == "auto":
        return get_device("auto")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).split("\n")[0][:120]
        raise ValueError(f"cannot use the device {device!r}: {reason}") from None


def check_spaces(model: Any, env: Any) -> None:
    """Refuse an environment whose spaces are not the model's."""
    for kind in ("observation", "action"):
        own, other = (getattr(owner, f"{kind}_space") for owner in (model, env))
        if own != other:
            raise ValueError(f"the model's {kind} space is {own}, but the environment's is {other}")


def write_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Mapping[str, Any]) -> None:
    """Write tensors atomically, with `notes` as JSON in the file's header."""
    copies = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    header = {"memenvs": json.dumps({"format_version": files.FORMAT, **notes})}
    write_atomically(path, safetensors.torch.save(copies, header))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """What `write_tensors` wrote."""
    if not path.is_file():
        raise ValueError(f"{path.parent} has no {path.name}")
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = dict(json.loads((file.metadata() or {}).get("memenvs", "{}")))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    check_format(notes, files.FORMAT, path)
    return tensors, notes


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The tensors, named "prefix/name"."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The inverse of `prefixed`, leaving out all other tensors."""
    start = f"{prefix}/"
    return {name[len(start) :]: t for name, t in tensors.items() if name.startswith(start)}


def load_weights(network: nn.Module, weights: Tensors, source: PathLike) -> None:
    """Put stored weights into a network, or say why they do not fit."""
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        reason = " ".join(str(error).split("\n", 1)[-1].split())[:200]
        raise ValueError(f"the weights in {source} do not fit this network: {reason}") from None


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> Tensors:
    """Adam's moments and step counts, named "parameter index/name"."""
    state = optimizer.state_dict()["state"]
    return {f"{index}/{name}": value for index in state for name, value in state[index].items()}


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: Tensors) -> None:
    """The inverse of `optimizer_tensors`."""
    state: dict[int, Tensors] = {}
    for key, tensor in tensors.items():
        index, name = key.split("/")
        state.setdefault(int(index), {})[name] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def environment_record(env: Any, view: View | None) -> dict[str, Any]:
    """The part of config.json that says what a model plays, and what it was made with."""
    versions = {"memenvs": memenvs.__version__, "python": platform.python_version()}
    for package in _PACKAGES:
        try:
            versions[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            continue
    return {
        "id": view.setup.id if view else None,
        "dials": view.setup.dial_values if view else {},
        "view": view.name if view else None,
        "observation_space": space_record(env.observation_space),
        "action_space": space_record(env.action_space),
        "versions": versions,
    }


def model_record(model: MemoryPPO) -> dict[str, Any]:
    """The content of a MemoryPPO's config.json."""
    return {
        "format_version": files.FORMAT,
        "algo": files.MEMORY_PPO,
        "core": model.core_name,
        "own_core": model.core_class not in CORES.values(),
        "core_options": model.core_options,
        "seed": model.seed,
        "settings": dataclasses.asdict(model.settings),
        "masked": model.masked,
        **environment_record(model, model.view),
    }


def save_model(model: MemoryPPO, path: PathLike) -> None:
    """Write a model's folder. An earlier save is replaced, but never a run or anything else."""
    folder = Path(path)
    if (folder / files.CONFIG).exists() and (
        "run" in files.read_config(folder) or (folder / files.RESULT).exists()
    ):
        raise FileExistsError(f"{folder} holds a run; save into another folder")
    record = model_record(model)
    if callable(model.learning_rate):
        record["settings"]["learning_rate"] = float(model.learning_rate(1.0))
    files.check_storable(record)
    counts = {"steps": model.num_timesteps, "rollouts": model.rollouts}
    write_tensors(folder / files.OPTIMIZER, optimizer_tensors(model.optimizer), counts)
    write_tensors(folder / files.MODEL, model.policy.state_dict(), counts)
    write_json(folder / files.CONFIG, record)


def stored_core(record: Mapping[str, Any], named: Any, folder: PathLike) -> type[Any]:
    """The core of a stored model. One of the user's own is loaded only if the caller names it."""
    name = record["core"]
    if named is not None:
        core = resolve_core(named)
        if core_name(core) != name:
            raise ValueError(f"{folder} was trained with the core {name}, not {core_name(core)}")
        return core
    if record["own_core"] or name not in CORES:
        raise ValueError(
            f"{folder} was trained with a core of your own, and a folder never imports code; "
            f"name it with --core my_file.py:{name} (in Python, core={name})"
        )
    return CORES[name]


def stored_spaces(record: Mapping[str, Any], folder: PathLike) -> Spaces:
    """The spaces in a config.json."""
    try:
        return Spaces(*(space_from_record(record[name]) for name in Spaces._fields))
    except (KeyError, TypeError, ValueError, AssertionError, OverflowError) as error:
        raise ValueError(f"the spaces in {Path(folder) / files.CONFIG} are bad: {error}") from None


def load_model(
    kind: type[Model],
    path: PathLike,
    env: Any,
    device: str | torch.device,
    core: Any,
    overrides: Mapping[str, Any],
) -> Model:
    """Read what `save_model` or `memenvs train` wrote."""
    folder = Path(path)
    record = files.read_config(folder)
    if record["algo"] != files.MEMORY_PPO:
        raise ValueError(f"{folder} holds a run of {record['algo']}; use load_agent for it")
    weights, counts = read_tensors(folder / files.MODEL)
    stored = {"seed": record["seed"], "core_options": record["core_options"], **record["settings"]}
    model = kind(
        stored_spaces(record, folder),
        stored_core(record, core, folder),
        device=device,
        **(stored | dict(overrides)),
    )
    load_weights(model.policy, weights, folder)
    model.num_timesteps, model.rollouts = counts.get("steps", 0), counts.get("rollouts", 0)
    model.masked = record["masked"]
    if env is not None:
        model.set_env(env)
    elif files.is_registered(record["id"]) and (setup := task_setup(record["id"], record["dials"])):
        model.view = View(setup, record["view"])
    if (folder / files.OPTIMIZER).exists():
        restore_optimizer(model.optimizer, read_tensors(folder / files.OPTIMIZER)[0])
    elif (folder / files.CHECKPOINT).exists():
        tensors = read_tensors(folder / files.CHECKPOINT)[0]
        restore_optimizer(model.optimizer, under("optimizer", tensors))
    return model
