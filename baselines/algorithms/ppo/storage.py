"""MemoryPPO on disk: config.json and safetensors files. Reading never unpickles or imports."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any, NoReturn, TypeAlias

import torch

from memenvs.baselines.config.folder import (
    CHECKPOINT,
    CONFIG,
    MODEL,
    OPTIMIZER,
    ModelRecord,
    read_config,
)
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import MEMORY_PPO
from memenvs.baselines.networks.cores.catalogue import as_named, core_digests, stored_core
from memenvs.baselines.networks.policy import has_masks
from memenvs.baselines.networks.tensors import (
    load_weights,
    optimizer_state,
    restore_optimizer,
    weights_of,
)
from memenvs.engine.setup import Setup
from memenvs.engine.views import View
from memenvs.evaluation.results import RESULT_FILE
from memenvs.registry import is_task
from memenvs.support.files import PathLike
from memenvs.support.guard import locked
from memenvs.support.records import check_storable
from memenvs.support.tensors import load_tree, read_tensors, save_tree, write_tensors

Place: TypeAlias = PathLike | IO[bytes]
MAX_BYTES = 2**33  # of an archive's files, unpacked
_FILES = (CONFIG, MODEL, OPTIMIZER, CHECKPOINT)


def save_model(model: Any, path: PathLike) -> None:
    """Write a model's folder. An earlier save is replaced, but never a run or anything else."""
    settings, trained = dataclasses.asdict(model.settings), model.as_trained()
    if not callable(model.learning_rate):
        settings["learning_rate"] = float(model.learning_rate)
    check_storable(core_options=model.core_options)
    origin = trained.origin
    run = RunConfig(
        id=origin.id or "",
        core=as_named(model.core_class),
        seed=model.seed,
        steps=model.num_timesteps or None,
        dials=origin.dials,
        view=origin.view,
        masks=trained.masks,
        core_options=model.core_options,
        settings=settings,
        code={**origin.code, **core_digests(model.core_class)},
    )
    record = ModelRecord.of(
        model,
        kind="model",
        run=run,
        structure=model.policy.structure,
        scheduled=callable(model.learning_rate),
        wrappers=[*origin.wrappers],
        normaliser=origin.normaliser,
        aids=trained.notes["aids"],
    )
    counts = {"steps": model.num_timesteps, "rollouts": model.rollouts}
    with locked(path) as folder:
        if (folder / CONFIG).exists() and (
            read_config(folder).kind == "run" or (folder / RESULT_FILE).exists()
        ):
            raise FileExistsError(f"{folder} holds a run; save into another folder")
        save_tree(folder / OPTIMIZER, {"optimizer": optimizer_state(model.optimizer)})
        write_tensors(folder / MODEL, weights_of(model.policy), counts)
        record.write(folder)


def load_model(
    kind: type[Any],
    folder: Path,
    env: Any,
    device: str | torch.device,
    core: Any,
    edited: bool,
    overrides: Mapping[str, Any],
) -> Any:
    """Read what `save_model` or `memenvs train` wrote."""
    record = read_config(folder)
    run = record.run
    if run.algo != MEMORY_PPO:
        raise ValueError(f"{folder} holds a run of {run.algo_name}; use load_agent for it")
    weights, counts = read_tensors(folder / MODEL)
    stored = {"seed": run.seed, "core_options": run.core_options, **run.settings}
    stored |= {"structure": record.structure} if record.structure else {}
    stored |= {"learning_rate": _lost_schedule} if record.scheduled else {}
    core = stored_core(run, core, folder, edited)
    model = kind(record.spaces(folder), core, device=device, **{**stored, **overrides})
    load_weights(model.policy, weights, folder)
    model.num_timesteps, model.rollouts = counts.get("steps", 0), counts.get("rollouts", 0)
    model.masked, model.origin = bool(run.masks), record.origin
    model.inherited_aids = record.all_aids
    if is_task(run.id) and not (record.wrappers or record.normaliser):
        model.view = View(Setup(run.id, run.dials), run.view)
        if "masks" not in overrides:
            model.use_masks = run.masks or not has_masks(model.view)
    if env is not None:
        model.set_env(env)
    _restore_optimizer(model, folder)
    return model


def load_parameters(model: Any, folder: Path, exact_match: bool) -> None:
    """Take a stored model's weights and optimiser, or else only the weights whose names match."""
    aids, weights = read_config(folder).all_aids, read_tensors(folder / MODEL)[0]
    if exact_match:
        load_weights(model.policy, weights, folder)
        _restore_optimizer(model, folder)
    else:
        model.policy.load_state_dict(weights, strict=False)
    model.inherited_aids = [*model.inherited_aids, *aids]


def _lost_schedule(remaining: float) -> NoReturn:
    raise ValueError(
        "this model was trained with a learning-rate schedule, which is code and was not saved; "
        "to train on, pass it or a number to load as learning_rate="
    )


def _restore_optimizer(model: Any, folder: Path) -> None:
    if found := next((folder / n for n in (OPTIMIZER, CHECKPOINT) if (folder / n).exists()), None):
        restore_optimizer(model.optimizer, load_tree(found)["optimizer"])


@contextlib.contextmanager
def folder_to_write(place: Place) -> Iterator[PathLike]:
    """A path itself, or else a folder whose files then go into the file object as a zip archive."""
    if isinstance(place, str | os.PathLike):
        yield place
        return
    with tempfile.TemporaryDirectory() as folder:
        yield folder
        with zipfile.ZipFile(place, "w") as archive:
            for name in _FILES:
                if Path(folder, name).exists():
                    archive.write(Path(folder, name), name)


@contextlib.contextmanager
def folder_to_read(place: Place) -> Iterator[Path]:
    """The folder of this name, with or without ".zip", or one that holds an archive's files."""
    label = "the file object"
    if isinstance(place, str | os.PathLike):
        given = os.fspath(place)
        spellings = map(Path, (given, f"{given}.zip", given.removesuffix(".zip")))
        place = next((p for p in spellings if p.is_file() or (p / CONFIG).is_file()), Path(given))
        if not place.is_file():
            yield place
            return
        label = str(place)
    with tempfile.TemporaryDirectory() as folder:
        try:
            _unpack(place, Path(folder))
            yield Path(folder)
        except ValueError as error:
            raise ValueError(str(error).replace(folder, label)) from None


def _unpack(source: Place, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            names = [(PurePosixPath(each.filename).name, each) for each in archive.infolist()]
            members = [(name, each) for name, each in names if name in _FILES]
            if "policy.pth" in dict(names):
                raise ValueError(
                    f"{folder} was saved by Stable-Baselines3; load it with the class that saved it"
                )
            if len(dict(members)) < len(members):
                raise ValueError(f"{folder} holds several models; unpack it, and load one")
            if sum(each.file_size for _, each in members) > MAX_BYTES:
                raise ValueError(f"{folder} unpacks to over {MAX_BYTES // 2**30} GiB")
            for name, member in members:
                with archive.open(member) as packed, (folder / name).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"{folder} is no model's folder or zip archive: {error}") from None
