"""Finds what ships with the package: tuned settings and trained weights."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

from memenvs import registry
from memenvs.engine.task import Task
from memenvs.support.files import read_toml

SETTINGS = Path(__file__).parent / "settings.toml"
WEIGHTS = Path(__file__).parent / "weights"  # plain PPO, on Easy ids
AGENTS = Path(__file__).parent / "agents"  # the reference agents of the default ids
CORE_OPTIONS = "core_options"


def task_defaults(task: Task[Any]) -> dict[str, Any]:
    """Where actions change nothing, the previous one could only serve as a notepad."""
    return {} if task.answer is None else {"previous_action": False}


def tuned_defaults(env_id: str, agent: str) -> dict[str, Any]:
    """The steps, core options and PPO settings for an id and a core (or stock algorithm)."""
    settings = task_defaults(registry.entry(env_id).load()) if registry.is_task(env_id) else {}
    for table in (one for own in _tables(env_id) for one in (own, own.get(agent, {}))):
        settings |= {key: value for key, value in table.items() if not isinstance(value, dict)}
        if CORE_OPTIONS in table:
            settings[CORE_OPTIONS] = settings.get(CORE_OPTIONS, {}) | table[CORE_OPTIONS]
    del settings["core"]
    return settings


def reference_core(env_id: str) -> str:
    """The core of a run that names none."""
    return str([table["core"] for table in _tables(env_id) if "core" in table][-1])


def _tables(env_id: str) -> list[dict[str, Any]]:
    whole = _read(SETTINGS)
    if not (env_id.startswith("memenvs/") and registry.is_task(env_id)):
        return [whole["recipe"]]
    entry = registry.entry(env_id)
    own, preset = whole.get(entry.name, {}), None if entry.is_ladder else entry.preset
    return [whole["recipe"], own, own.get(preset or "Default", {})]


_read = functools.cache(read_toml)


def pretrained_folder(env_id: str, core: str | None = None) -> Path:
    """The folder <id>/<core>, or ValueError that names those to use instead.

    With no core, it is the id's only agent, or else its lstm.
    """
    shipped: dict[str, dict[str, Path]] = {}
    for path in sorted(path for top in (WEIGHTS, AGENTS) for path in top.glob("*/*/*.safetensors")):
        shipped.setdefault(path.parent.parent.name, {})[path.parent.name] = path.parent

    def folder_of(one: str) -> Path | None:
        cores = shipped.get(one.removeprefix("memenvs/"), {})
        return (
            cores.get(core.lower())
            if core
            else cores.get("lstm", min(cores.values(), default=None))
        )

    if found := folder_of(env_id):
        return found
    missing = f"no {f'{core} ' if core else ''}weights ship for {env_id}"
    if newer := next(filter(folder_of, registry.newer_versions(env_id)), None):
        raise ValueError(f"{missing}, but some do for its newer version, {newer}")
    listed = "; ".join(f"{name} ({', '.join(cores)})" for name, cores in shipped.items())
    raise ValueError(f"{missing}; there are: {listed or 'none'}")
