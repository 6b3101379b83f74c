"""Find and read the runs under folders. Nothing that a folder names is ever imported."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from memenvs.baselines.config.folder import CHECKPOINT, CONFIG, read_config
from memenvs.baselines.config.progress import PROGRESS, read_progress
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.results.records import Planned, Results, Run, run_from
from memenvs.evaluation.results import RESULT_FILE
from memenvs.lifelong.life import LIFE_FILE, load_life
from memenvs.support.files import PathLike
from memenvs.support.records import convert, read_stored

PLAN_FILE = "plan.json"
DIVERGED_FILE = "diverged.txt"
CURVE_POINTS = 40
MAX_FOLDERS = 200_000


@dataclass(frozen=True)
class _Cell:
    """What a report needs of a benchmark's plan.json."""

    config: RunConfig
    seeds: list[int]
    beside: str | None = None


def read_runs(*folders: PathLike) -> list[Run]:
    """Every finished run in or below these folders, tuning runs included."""
    return read_folders(folders).runs


def read_folders(folders: Iterable[PathLike]) -> Results:
    """Runs, plans and lifelong runs in or below these folders."""
    results, seen = Results(), set()
    for top in folders:
        found = False
        for folder, names in _walk(Path(top)):
            known = folder.resolve() in seen
            seen.add(folder.resolve())
            found |= _read_folder(folder, names, Results() if known else results)
        if not found:
            raise ValueError(f"{top} holds no run: there is no {RESULT_FILE} in or below it")
    return results


def read_run(folder: Path) -> Run:
    """The finished run in exactly this folder."""
    record = read_stored("result", folder / RESULT_FILE)
    if record.get("run") and (folder / PROGRESS).exists():
        record["curve"] = thin(read_progress(folder))
    return run_from(record, str(folder))


def thin(rows: Sequence[Mapping[str, float]], points: int = CURVE_POINTS) -> list[list[float]]:
    """At most `points` pairs [steps, score], each the mean over the episodes since the last."""
    usable = [
        (row["steps"], row["score"], row.get("episodes", 1))
        for row in rows
        if math.isfinite(row["steps"] + row.get("score", math.nan)) and row.get("episodes", 1) > 0
    ]
    if not usable:
        return []
    return [
        [int(part[-1, 0]), round(float(np.average(part[:, 1], weights=part[:, 2])), 4)]
        for part in np.array_split(np.array(usable), min(points, len(usable)))
    ]


def _walk(top: Path) -> Iterator[tuple[Path, list[str]]]:
    if top.name in (RESULT_FILE, LIFE_FILE) and top.is_file():
        top = top.parent
    if not top.is_dir():
        raise ValueError(f"{top} is not a folder" if top.exists() else f"there is no folder {top}")
    visited = set()
    for folder, below, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:  # a link back up the tree
            below.clear()
            continue
        visited.add(real)
        if len(visited) > MAX_FOLDERS:
            raise ValueError(f"{top} has more than {MAX_FOLDERS:,} folders; name fewer")
        below[:] = sorted(name for name in below if not name.startswith((".", "__")))
        yield Path(folder), names


def _read_folder(folder: Path, names: list[str], results: Results) -> bool:
    """Add what one folder holds, and say whether it held anything."""
    if LIFE_FILE in names:
        life = load_life(folder / LIFE_FILE)
        if life.complete:
            results.lives.append(life)
        else:
            results.notes.append(f"The lifelong run {folder} is unfinished, and is left out.")
    elif RESULT_FILE in names:
        results.runs.append(read_run(folder))
    elif PLAN_FILE in names:
        path = folder / PLAN_FILE
        cell = convert(read_stored("ledger", path), _Cell, path)
        results.planned.append(Planned.of(cell.config, cell.seeds, cell.beside))
    elif DIVERGED_FILE in names:
        results.notes.append(f"The tuning run {folder} diverged.")
    elif CHECKPOINT in names and CONFIG in names:
        unfinished = read_config(folder).run
        results.planned += [Planned.of(unfinished, [unfinished.seed])] * (not unfinished.tuning)
    else:
        return False
    return True
