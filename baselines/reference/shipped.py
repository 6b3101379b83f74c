"""Finds what ships with the package: tuned settings, recipes and trained weights."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from memenvs import registry
from memenvs.engine.task import Task
from memenvs.support.files import read_toml

CONFIGS = Path(__file__).parent / "configs"
WEIGHTS = Path(__file__).parent / "weights"  # plain PPO, on Easy ids
AGENTS = Path(__file__).parent / "agents"  # the reference agents of the default ids
RECIPES = Path(__file__).parent / "recipes"
CORE_OPTIONS = "core_options"


def task_defaults(task: Task[Any]) -> dict[str, Any]:
    """Where actions change nothing, the previous one could only serve as a notepad."""
    return {} if task.answer is None else {"previous_action": False}


def tuned_defaults(env_id: str, agent: str) -> dict[str, Any]:
    """The settings tuned for an id and a core (or stock algorithm); empty if there are none.

    They are in configs/<Task>.toml and then configs/v<N>/<Task>.toml.
    Later tables win: the top level, [core], [Preset], [Preset.core]. A later version of a task
    starts from the settings of the one before it.
    """
    settings = task_defaults(registry.entry(env_id).load()) if registry.is_task(env_id) else {}
    if not env_id.startswith("memenvs/"):
        return settings
    entry = registry.entry(env_id)
    tables = []
    for folder in (CONFIGS, *(CONFIGS / f"v{n}" for n in range(1, entry.task_version + 1))):
        if (path := folder / f"{entry.name}.toml").exists():
            top = read_toml(path)
            preset = top.get(entry.preset or "Default", {})
            tables += [top, top.get(agent, {}), preset, preset.get(agent, {})]
    for table in tables:
        settings |= {key: value for key, value in table.items() if not isinstance(value, dict)}
        if CORE_OPTIONS in table:
            settings[CORE_OPTIONS] = settings.get(CORE_OPTIONS, {}) | table[CORE_OPTIONS]
    return settings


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


def reference_recipe(env_id: str, core: Any = None) -> Path:
    """The published recipe for an id: that of this core if it has its own, else the main one."""

    def of(one: str) -> Path | None:
        name = f"{one.removeprefix('memenvs/')}.toml"
        own = [RECIPES / str(core).lower() / name] if str(core).isidentifier() else []
        return next((path for path in (*own, RECIPES / name) if path.is_file()), None)

    if not env_id.startswith("memenvs/"):
        raise ValueError(f"{env_id} is not one of our ids; give --recipe a file of your own")
    if found := of(env_id):
        return found
    missing = f"{env_id} has no reference recipe"
    if newer := next(filter(of, registry.newer_versions(env_id)), None):
        raise ValueError(f"{missing}, but its newer version, {newer}, has")
    listed = ", ".join(sorted(path.stem for path in RECIPES.glob("*.toml")))
    raise ValueError(f"{missing}; these have one: {listed}")
