"""Runs and lives as jobs for a worker, with the user's code by name."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from memenvs.baselines.algorithms.catalogue import resolve_algorithm
from memenvs.baselines.algorithms.lessons import dataset_folder
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.lifelong.datasets import dataset_names
from memenvs.baselines.lifelong.methods import LifeConfig
from memenvs.baselines.networks.cores.catalogue import resolve_core
from memenvs.evaluation.identity import named_files, task_parts
from memenvs.lifelong import Life
from memenvs.support.code import source_files
from memenvs.support.guard import FILE
from memenvs.support.plugins import import_named, load_named


class Job(NamedTuple):
    """A record to carry out, and where."""

    kind: str  # one of `worker.WORK`
    config: dict[str, Any]  # the keywords of a `RunConfig` or a `LifeConfig`
    folder: Path | None  # below the scheduler's


class Needs(NamedTuple):
    """What a job needs from this process."""

    only_here: str | None  # the name of something that no other process could import
    code: list[Any]  # the user's classes, functions and modules
    data: dict[str, Path]  # files and datasets, by the names that the job has for them


def run_job(config: RunConfig, folder: Path | None) -> Job:
    """With no folder, the job is only to time the run."""
    named = {key: _import_name(getattr(config, key)) for key in ("core", "algo")}
    keywords = vars(config) | {key: name for key, name in named.items() if name}
    return Job("run" if folder else "pace", keywords, folder)


def run_needs(config: RunConfig) -> Needs:
    keywords = run_job(config, None).config
    lost = [
        code.__name__ for code in (keywords["core"], keywords["algo"]) if isinstance(code, type)
    ]
    lost += [config.id] if task_parts(config.id) and not config.module else []
    code = [resolve_algorithm(config.algo), *task_parts(config.id)]
    code += [resolve_core(config.core)] if config.core else []
    code += [import_named(config.module)] if config.module else []
    name = config.settings.get("dataset") if f"{FILE}dataset" in config.code else None
    return Needs(next(iter(lost), None), code, _data(keywords, [name] if name else []))


def life_needs(config: LifeConfig, life: Life) -> Needs:
    suite, options = config.suite, config.options or {}
    ids = suite.split(",") if isinstance(suite, str) else suite if isinstance(suite, list) else []
    names = [str(each if isinstance(each, str) else each[0]).strip() for each in ids]
    modules = [name.rpartition(":")[0] for name in names if ":" in name]
    lost = next((task.id for task in life.suite.tasks if task_parts(task.id) and not modules), None)
    try:
        json.dumps(vars(config), default=os.fspath)
    except TypeError:
        lost = "a suite or an option that is no plain data"
    code = [load_named(config.method)] if ":" in config.method else []
    code += map(import_named, modules)
    if ":" in str(core := config.core or options.get("core")):
        code.append(resolve_core(str(core)))
    datasets = (
        dataset_names(options["datasets"], len(life.suite)) if options.get("datasets") else []
    )
    return Needs(lost, code, _data([vars(config), names], datasets))


def files_of(things: Iterable[Any]) -> list[Path]:
    """The user's files that define these things, with those of their packages."""
    things = [*things]
    for file in source_files(*things):
        for folder in file.parents:
            if not (folder / "__init__.py").is_file():
                break
            things.append(folder / "__init__.py")
    return source_files(*things)


def _data(values: Any, datasets: Iterable[str]) -> dict[str, Path]:
    files = {file: Path(file) for file in named_files(values).values()}
    return files | {name: dataset_folder(name) for name in datasets}


def _import_name(code: Any) -> str | None:
    """A script cannot be imported without running it, and a notebook not at all."""
    if not isinstance(code, type) or code.__module__ == "__main__":
        return None
    module, name = code.__module__, code.__name__
    names = vars(sys.modules[module]) if module in sys.modules else {}
    if not (file := names.get("__file__")) or names.get(name) is not code:
        return None
    plainly_imported = module.endswith(Path(file).stem) or Path(file).stem == "__init__"
    return f"{module if plainly_imported else file}:{name}"
