"""A cell's plan.json: what was planned in its folder, so that no other runs pass for its own."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.config.folder import clear_run
from memenvs.baselines.config.progress import PROGRESS, read_progress
from memenvs.baselines.config.run import OPEN, checked_algorithm, is_own
from memenvs.baselines.config.settings import MEMORY_PPO, STOCK
from memenvs.baselines.networks.cores.catalogue import resolve_core
from memenvs.baselines.results.folders import DIVERGED_FILE, PLAN_FILE
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.files import read_json
from memenvs.support.guard import refuse_differences
from memenvs.support.migrations import upgraded
from memenvs.support.records import convert, write_stored

_REMEDY = "remove that folder to train its runs again, or use another --out"


def checked(cells: Sequence[Cell], out: Path) -> list[Cell]:
    """The cells as they go on in this folder. It is refused if its runs were made another way."""
    if out.is_file():
        raise ValueError(f"{out} is a file, and this needs a folder")
    found: dict[str, Cell] = {}
    for cell in cells:
        if (place := str(cell.folder).lower()) in found:
            raise ValueError(f"{cell.folder.name} is planned twice on {cell.task.label}")
        if _has_trained(folder := out / cell.folder):
            if (stored := _read(folder, cell)) is None:
                raise ValueError(f"{folder} holds runs that no benchmark made; use another --out")
            both = cell.defaults.keys() & stored.defaults.keys() & {*OPEN}
            kept = {key: getattr(stored.config, key) for key in both}
            cell = dataclasses.replace(cell, config=dataclasses.replace(cell.config, **kept))
            refuse_differences(folder, stored.differences(cell), _REMEDY)
        found[place] = cell
    return [*found.values()]


def record(cell: Cell, out: Path) -> None:
    """Write a checked cell's plan.json, and clear what another plan began and never trained."""
    folder = out / cell.folder
    if (stored := _read(folder, cell)) is None or stored.differences(cell):
        for run in cell.all_runs():  # as after a fix to a core that never ran
            clear_run(out / run)
            (out / run / DIVERGED_FILE).unlink(missing_ok=True)
    write_stored("ledger", folder / PLAN_FILE, vars(cell) | {"config": cell.config.as_json()})


def defaults_in(task_folder: Path, algo: Any) -> dict[str, Any]:
    """The defaults with which a built-in algorithm's runs on one task began."""
    wanted = checked_algorithm(algo)
    family = (MEMORY_PPO, *STOCK) if wanted == MEMORY_PPO else () if is_own(algo) else (wanted,)
    found: dict[str, Any] = {}
    for path in sorted(task_folder.glob(f"*/{PLAN_FILE}")):
        stored = _read(path.parent)
        if stored and stored.config.algo in family and _has_trained(path.parent):
            found = {**stored.defaults, **found}
    return found


def steps_done(folder: Path) -> int:
    """How far the run in this folder has come."""
    try:
        return int(read_progress(folder)[-1]["steps"])
    except (ValueError, IndexError):
        return 0


def _has_trained(folder: Path) -> bool:
    begun = (steps_done(path.parent) for path in folder.rglob(PROGRESS))
    return any(folder.rglob(RESULT_FILE)) or any(begun)


def _read(folder: Path, wanted: Cell | None = None) -> Cell | None:
    if not (path := folder / PLAN_FILE).exists():
        return None
    core = wanted and is_own(wanted.config.core) and resolve_core(wanted.config.core)
    file = getattr(inspect.getmodule(core), "__file__", None) if core else None
    return convert(upgraded("ledger", read_json(path), path, file and Path(file)), Cell, path)
