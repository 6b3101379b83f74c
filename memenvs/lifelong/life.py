"""The record of a life, and the files that store it. docs/lifelong.md has the formats."""

from __future__ import annotations

import csv
import dataclasses
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from memenvs.evaluation.identity import Configuration, preset_dials
from memenvs.lifelong.scenario import Block, Scenario
from memenvs.lifelong.stream import EpisodeRow
from memenvs.lifelong.suites import Suite
from memenvs.support.files import (
    PathLike,
    read_text,
    write_atomically,
)
from memenvs.support.records import convert, read_stored, write_stored

LIFE_FILE = "life.json"
MAX_FILE_BYTES = 2**30
_COLUMNS = ["task", "score", "return", "length"]
_NOT_STORED = ("episodes", "source")  # in life.json


@dataclass(frozen=True)
class Curve:
    """Scores inside one block: `scores[point][place]` is of the block's task at that place."""

    steps: list[int]  # taken since the block began; the first is 0
    scores: list[list[float]]


@dataclass(frozen=True)
class Routing:
    """What a learner with several experts did with them."""

    switches: list[tuple[int, int]]  # the steps of the life so far, and the expert that took over
    played: list[list[tuple[int, int]]]  # for each task at the end: an expert, and its steps


@dataclass(kw_only=True)
class Life:
    """What one method did on one scenario. `scores[b][k]` is task k's after b blocks."""

    method: str
    options: dict[str, Any]
    seed: int
    suite: Suite
    view: str
    observe_task: bool
    masks: bool = False
    scenario: Scenario
    num_envs: int | None
    episode_seeds: str  # "evaluation" or "tuning"
    task_information: str  # "none", "boundaries" or "identities"
    hyperparameters: dict[str, Any] = field(default_factory=dict)  # with the method's defaults
    code: dict[str, str] = field(default_factory=dict)  # digests of the user's code and files
    stored_bytes: int | None = None  # beyond one network; None if the method does not say
    cpu_seconds: float = 0.0
    scores: list[list[float]] = field(default_factory=list)
    greedy_scores: list[float] | None = None  # at the end of the life
    curves: list[Curve] = field(default_factory=list)
    routing: Routing | None = None  # at the end of the life
    metrics: dict[str, float | None] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    # Evaluations and learning blocks in turn, evaluation first. Empty if the logs were not kept.
    episodes: list[list[EpisodeRow]] = field(default_factory=list, repr=False)
    source: Path | None = field(default=None, compare=False)  # the folder that holds it

    @property
    def configuration(self) -> Configuration:
        """All that decides the outcome, apart from the seed. Its id is the suite's name."""
        settings = dict(vars(self.scenario))
        settings["scenario"] = settings.pop("name")
        settings |= spelled_blocks(settings.pop("blocks"))
        for name in ("observe_task", "num_envs", "episode_seeds"):
            settings[name] = getattr(self, name)
        settings |= {"masks": True} if self.masks else {}
        given = self.hyperparameters | self.options
        options = {name: value for name, value in given.items() if name not in ("seed", "device")}
        if "core" in self.code and "core" in options:  # known by its code, wherever that lies
            options["core"] = str(options["core"]).rpartition(":")[2]
        return Configuration(
            id=self.suite.name,
            agent=self.method,
            algo="lifelong",
            dials=spelled_tasks(self.suite),
            view=self.view,
            settings=settings,
            options=options,
            steps=self.scenario.steps,
            code=self.code,
        )

    @property
    def complete(self) -> bool:
        """Whether every block has been learnt and evaluated."""
        return len(self.curves) == len(self.scenario.blocks)

    @property
    def steps(self) -> int:
        """Training steps so far."""
        return sum(curve.steps[-1] for curve in self.curves)


def spelled_tasks(suite: Suite) -> dict[str, Any]:
    """A key for each task and each of its dials, so that a refusal can name the one at fault."""
    spelled: dict[str, Any] = {"number of tasks": len(suite)}
    for number, task in enumerate(suite.tasks):
        spelled[f"task {number}"] = task.id
        dials = {**preset_dials(task.id), **task.dials}
        spelled |= {f"{name} in task {number}": value for name, value in dials.items()}
    return spelled


def spelled_blocks(blocks: tuple[Block, ...]) -> dict[str, str]:
    """Likewise, a key for each block."""
    return {f"block {n}": f"{b.steps:,} steps on {list(b.tasks)}" for n, b in enumerate(blocks, 1)}


def life_record(life: Life) -> dict[str, Any]:
    """The content of life.json."""
    fields = dataclasses.asdict(dataclasses.replace(life, episodes=[]))
    fields = {name: value for name, value in fields.items() if name not in _NOT_STORED}
    return {"complete": life.complete, "steps": life.steps, **fields}


def save_life(life: Life, folder: PathLike) -> None:
    """Write the latest two episode logs, then life.json, which makes them count."""
    for number in range(max(0, len(life.episodes) - 2), len(life.episodes)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([_COLUMNS, *life.episodes[number]])
        write_atomically(_log_path(Path(folder), number), text.getvalue())
    save_record(life, folder)


def save_record(life: Life, folder: PathLike) -> None:
    """Write life.json alone."""
    write_stored("life", Path(folder) / LIFE_FILE, life_record(life))


def load_life(path: PathLike) -> Life:
    """Read a life's folder, with its episode logs if they are there, or a life.json alone."""
    folder = Path(path) if Path(path).is_dir() else None
    file = Path(path) if folder is None else folder / LIFE_FILE
    record = read_stored("life", file, MAX_FILE_BYTES)
    life = convert({key: record[key] for key in record if key not in _NOT_STORED}, Life, file)
    life.source = file.parent
    try:
        _check_shapes(life)
    except ValueError as error:
        raise ValueError(f"{file} is not the record of a life: {error}") from None
    if folder is not None and (folder / "episodes").is_dir():
        logs = range(len(life.scores) + len(life.curves))
        life.episodes = [_read_log(_log_path(folder, number)) for number in logs]
    return life


def _check_shapes(life: Life) -> None:
    tasks = len(life.suite)
    _check_table("scores", life.scores, len(life.curves) + 1, tasks)
    if life.greedy_scores is not None:
        _check_table("greedy_scores", [life.greedy_scores], 1, tasks)
    if life.routing is not None and len(life.routing.played) != tasks:
        raise ValueError(f"its routing must have {tasks} tasks")
    if len(life.curves) > len(life.scenario.blocks):
        raise ValueError("it has more curves than blocks")
    if any(max(block.tasks) >= tasks for block in life.scenario.blocks):
        raise ValueError("its scenario names a task that its suite lacks")
    for curve, block in zip(life.curves, life.scenario.blocks, strict=False):
        _check_table("a curve", curve.scores, max(2, len(curve.steps)), len(block.tasks))


def _check_table(name: str, table: list[list[float]], rows: int, columns: int) -> None:
    if list(map(len, table)) != [columns] * rows or not np.isfinite(table).all():
        raise ValueError(f"{name} must be {rows} rows of {columns} numbers")


def _log_path(folder: Path, number: int) -> Path:
    return folder / "episodes" / f"{number}-{'train' if number % 2 else 'test'}.csv"


def _read_log(path: Path) -> list[EpisodeRow]:
    lines = [line for line in read_text(path, MAX_FILE_BYTES).split("\n") if line.strip()]
    try:
        header, *rows = csv.reader(lines)
        if [name.strip().lower() for name in header] != _COLUMNS:
            raise ValueError(f"its columns must be {', '.join(_COLUMNS)}")
        return [
            EpisodeRow(int(task), float(score), float(total), int(length))
            for task, score, total, length in rows
        ]
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path} is not an episode log: {error}") from None
