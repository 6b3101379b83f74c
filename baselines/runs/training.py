"""Train a run into a folder, so that it can be stopped at any moment and resumed."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.logger import TensorBoardOutputFormat

from memenvs.baselines.algorithms.base import Algorithm
from memenvs.baselines.algorithms.catalogue import resolve_algorithm
from memenvs.baselines.config import progress
from memenvs.baselines.config.folder import (
    CHECKPOINT,
    MODEL,
    ModelRecord,
    clear_run,
    holds_run,
    read_config,
    refuse_occupied,
)
from memenvs.baselines.config.run import OPEN, Parent, RunConfig
from memenvs.baselines.networks import tensors
from memenvs.baselines.runs.resolving import (
    begun_with,
    phase_folders,
    planned_run,
    recipe_phases,
    resolve,
)
from memenvs.baselines.runs.scoring import check_sweep, final_result
from memenvs.baselines.vector.vec_env import NO_EPISODES
from memenvs.engine.seeds import training_seed
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.files import PathLike
from memenvs.support.guard import CODE, differences, locked, refuse_differences, refuse_other_work
from memenvs.support.records import read_stored, write_stored
from memenvs.support.tensors import Tensors, load_tree, read_tensors, save_tree, write_tensors

__all__ = ["Progress", "RunConfig", "resolve", "stored_config", "train_run"]

CHECKPOINT_SECONDS = 15.0
MAX_IDLE_ROUNDS = 10_000
_SCORING = ("seed", "episodes", "tuning", "sweep")  # no part of a configuration, but of one run


class Progress(NamedTuple):
    """Where a run stands after an update."""

    steps: int
    total_steps: int
    row: dict[str, float]  # the new row of progress.csv; NaN where no episode ended


def train_run(
    config: RunConfig,
    out: PathLike,
    *,
    resume: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[Progress], object] | None = None,
    on_checkpoint: Callable[[Path], object] | None = None,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
    tensorboard: bool = False,
    wait: float = 0.0,
    curve: bool = True,
) -> dict[str, Any]:
    """Train, evaluate, and return the content of result.json.

    A folder that holds a run is refused, unless `overwrite` starts it again or `resume` goes on
    with it; then it must be the same run, and a finished one just returns its result. So is a
    folder that another process still writes after `wait` seconds. Ctrl-C, or an exception from
    `on_progress`, saves a checkpoint first. Without `curve`, no curve.png is drawn.
    """
    with locked(out, wait) as folder, tensors.torch_threads(config.threads):
        stored = read_config(folder) if resume and holds_run(folder) else None
        config = _resolved(config, stored, folder)
        if stored is not None and (folder / RESULT_FILE).exists():
            return read_stored("result", folder / RESULT_FILE)
        if stored is None:
            _check_room(config, folder, overwrite)
        run = _Run(config, folder, stored)
        with contextlib.closing(run.algorithm):
            if stored is None:
                clear_run(folder)
                run.record.write(folder)
            run.train(on_progress, on_checkpoint, checkpoint_seconds, tensorboard)
            result = run.finish()
        if curve:
            from memenvs.baselines.report.run_figures import draw_curve  # it imports Matplotlib

            draw_curve(folder)
        return result


def train_phases(
    phases: Sequence[RunConfig],
    out: PathLike,
    *,
    resume: bool = False,
    overwrite: bool = False,
    on_phase: Callable[[RunConfig, Path], object] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train the last of these resolved runs into `out`, and the others first, into `out`/phase-N.

    The other options and the result are those of `train_run`.
    """
    folders = phase_folders(out, len(phases))
    if phases[1:]:
        with locked(out) as last:
            _rehearse(phases)
            if not resume:
                for folder in reversed(folders):
                    _check_room(phases[0], folder, overwrite)
                clear_run(last)
    parent = phases[0].parent
    for phase, folder in zip(phases, folders, strict=True):
        if on_phase is not None:
            on_phase(phase, folder)
        run = dataclasses.replace(phase, parent=parent)
        result = train_run(run, folder, resume=resume, overwrite=overwrite, **options)
        parent = str(folder)
    return result


def train_recipe(
    recipe: PathLike, out: PathLike, *, resume: bool = False, overwrite: bool = False, **given: Any
) -> dict[str, Any]:
    """Do what `memenvs train --recipe` does, and return the content of result.json.

    The recipe is "reference" or a TOML file. Other keywords are those of `RunConfig`, such as
    `id`, `seed` and `core`.
    """
    phases = recipe_phases(recipe, out if resume else None, **given)
    return train_phases(phases, out, resume=resume, overwrite=overwrite)


def stored_config(folder: PathLike, core: Any = None, algo: Any = None) -> RunConfig:
    """The run that a folder holds, to resume. A core or algorithm of your own must be named."""
    named = {"core": core, "algo": algo}
    return planned_run({key: code for key, code in named.items() if code is not None}, folder)


def _resolved(given: RunConfig, stored: ModelRecord | None, folder: Path) -> RunConfig:
    """The whole run, unless it is another than the one that was planned or that is stored."""
    if stored is None:
        config = resolve(given)
    elif stored.kind != "run":
        raise ValueError(f"{folder} was not made by memenvs train, so it cannot be resumed")
    else:
        config = _resumed(given, stored, folder)
    if changed := differences({CODE: given.code}, {CODE: config.code}):
        raise ValueError(f"{changed[0]} since this run was planned")
    return config


def _resumed(given: RunConfig, record: ModelRecord, folder: Path) -> RunConfig:
    """`given` resolved, or ValueError unless it is the run that the folder holds."""
    held, named = record.run, {k: v for k, v in vars(given).items() if v is not None}
    moved = isinstance(given.parent, str) and held.parent and not os.path.exists(given.parent)
    kept = begun_with(record) | {key: getattr(held, key) for key in OPEN}
    config = resolve(kept, named, {"parent": held.parent} if moved else {})
    was, now = ({key: getattr(run, key) for key in _SCORING} for run in (held, config))
    for table, parent in ((was, held.parent), (now, config.parent)):
        table["parent's checksum"] = parent.checksum if isinstance(parent, Parent) else None
    alike = dataclasses.replace(config, parent=held.parent).configuration
    refuse_differences(folder, differences(was, now) + held.configuration.differences(alike))
    return config


def _check_room(config: RunConfig, folder: Path, overwrite: bool) -> None:
    parent = config.parent
    if isinstance(parent, Parent) and Path(parent.folder).resolve() == folder.resolve():
        raise ValueError(f"{folder} is the parent run, which is kept; choose a new folder")
    refuse_other_work(folder, "a training run")
    if not overwrite:
        refuse_occupied(folder)


def _build(config: RunConfig, rounds: int = 0) -> Algorithm:
    with tensors.seeded_torch(config.seed, tensors.checked_device(config.device)):
        algorithm = resolve_algorithm(config.algo)(config, rounds)
    check_sweep(algorithm)
    return algorithm


def _parent_weights(parent: Parent) -> Tensors:
    weights, notes = read_tensors(Path(parent.folder) / MODEL)
    if notes["checksum"] != parent.checksum:
        raise ValueError(f"{parent.folder} no longer holds the weights that this run begins with")
    return weights


def _rehearse(phases: Sequence[RunConfig]) -> None:
    """Build every phase, so that whatever it would refuse is refused before any is trained."""
    first = phases[0].parent
    weights = _parent_weights(first) if isinstance(first, Parent) else None
    for phase in phases:
        with contextlib.closing(_build(phase)) as algorithm:
            if weights is not None:
                tensors.load_weights(algorithm.policy, weights, "the run before a phase")
            weights = algorithm.policy.state_dict()


class _Run:
    def __init__(self, config: RunConfig, folder: Path, stored: ModelRecord | None) -> None:
        self.config, self.folder = config, folder
        parent = config.parent if isinstance(config.parent, Parent) else None
        resumes = stored is not None and (folder / CHECKPOINT).exists()
        saved = (
            load_tree(folder / CHECKPOINT, tensors.checked_device(config.device)) if resumes else {}
        )
        # A child counts on from its parent, so that it meets new levels with the same seed.
        first = parent.rounds if parent else 0
        self.algorithm = algorithm = _build(config, saved.get("rounds", first))
        self.cpu_seconds: float = saved.get("cpu_seconds", 0.0)
        size = algorithm.round_steps
        self.total_steps = math.ceil((config.steps or 0) / size) * size
        structure = getattr(algorithm.policy, "structure", None)
        self.record = stored or ModelRecord.of(
            algorithm.envs[0], kind="run", run=config, structure=structure
        )
        self.rows: list[progress.Row] = []
        self.idle_rounds, self.saved_rounds = 0, saved.get("rounds")
        if saved:
            algorithm.load_state_dict(saved, folder)
            rows = progress.read_progress(folder) if (folder / progress.PROGRESS).exists() else []
            self.rows += rows[: algorithm.rounds - first]
        elif parent:
            tensors.load_weights(algorithm.policy, _parent_weights(parent), parent.folder)

    def train(
        self,
        on_progress: Callable[[Progress], object] | None,
        on_checkpoint: Callable[[Path], object] | None,
        checkpoint_seconds: float,
        tensorboard: bool,
    ) -> None:
        algorithm = self.algorithm

        def save() -> float:
            if algorithm.rounds == self.saved_rounds:
                return time.monotonic()
            progress.write_progress(self.folder, self.rows)  # before the checkpoint that counts it
            state = algorithm.state_dict() | {"cpu_seconds": self.cpu_seconds}
            counts = {"steps": algorithm.steps, "rollouts": algorithm.rounds}
            write_tensors(self.folder / MODEL, algorithm.policy.state_dict(), counts)
            save_tree(self.folder / CHECKPOINT, state)
            self.saved_rounds = algorithm.rounds
            if on_checkpoint is not None:
                on_checkpoint(self.folder)
            return time.monotonic()

        with contextlib.ExitStack() as stack:
            interrupted = stack.enter_context(_deferred_interrupt())
            board = TensorBoardOutputFormat(str(self.folder)) if tensorboard else None
            if board is not None:
                stack.callback(board.close)
            saved_at = save()
            while algorithm.steps < self.total_steps and not interrupted.is_set():
                row = self._iterate()
                if board is not None:
                    figures = {name: value for name, value in row.items() if math.isfinite(value)}
                    board.write(figures, dict.fromkeys(figures, ("",)), algorithm.steps)
                try:
                    if on_progress is not None:
                        total = max(self.total_steps, algorithm.steps)
                        on_progress(Progress(algorithm.steps, total, row))
                except BaseException:
                    save()
                    raise
                if time.monotonic() - saved_at >= checkpoint_seconds:
                    saved_at = save()
            save()
        if interrupted.is_set():
            raise KeyboardInterrupt

    def finish(self) -> dict[str, Any]:
        self.algorithm.policy.eval()
        result = final_result(self.algorithm, self.record, self.total_steps, self.cpu_seconds)
        # When the dials change, scores rise and fall whatever is learnt.
        if not (self.config.mix or self.config.curriculum or self.config.climb) and (
            fall := progress.deepest_fall(progress.read_progress(self.folder))
        ):
            result["fall"] = fall._asdict()
        write_stored("result", self.folder / RESULT_FILE, result)
        return read_stored("result", self.folder / RESULT_FILE)

    def _iterate(self) -> dict[str, float]:
        algorithm, seed, began = self.algorithm, self.config.seed, time.process_time()
        before = algorithm.steps
        algorithm.remaining, algorithm.episodes = 1 - before / self.total_steps, [NO_EPISODES]
        algorithm.random = np.random.default_rng([seed, algorithm.rounds])
        try:
            with tensors.seeded_torch(training_seed(seed, algorithm.rounds), algorithm.device):
                figures = algorithm.iterate() or {}
            if not all(weight.isfinite().all() for weight in algorithm.policy.parameters()):
                raise FloatingPointError(f"the weights are not finite at step {before:,}")
        except FloatingPointError as error:
            raise FloatingPointError(
                f"{error}. The last good checkpoint is kept in {self.folder}"
            ) from None
        self.idle_rounds = 0 if algorithm.steps > before else self.idle_rounds + 1
        if self.idle_rounds > MAX_IDLE_ROUNDS:
            raise ValueError(
                "the algorithm takes no steps; call self.collect(), or add to self.steps"
            )
        algorithm.rounds += 1
        self.cpu_seconds += time.process_time() - began
        row = {"steps": algorithm.steps, "cpu_seconds": round(self.cpu_seconds, 3)}
        row |= progress.episode_figures(np.concatenate(algorithm.episodes))
        for name, value in figures.items():
            if name in row or not (name.isidentifier() and name.islower()):
                raise ValueError(f"a figure needs a new name in small letters, not {name!r:.80}")
            row[name] = value.item() if isinstance(value, torch.Tensor) else float(value)
        self.rows.append(row)
        return row


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, so that the update can finish. A second one stops now."""
    interrupted = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield interrupted
        return

    def defer(number: int, frame: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
