"""Every id, as data. Nothing here imports a task."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from memenvs.engine.families import FAMILIES, LISTED_ON_REQUEST
from memenvs.support.checks import suggestion
from memenvs.support.plugins import import_named, load

if TYPE_CHECKING:
    from memenvs.engine.task import Task

PRESETS = ("Easy", None, "Hard")
LADDER = "Ladder"  # in place of a preset

# Package under memenvs.tasks -> task name -> the modules that define TASK, from version 0 up.
_TASKS = {
    "rewriting": {
        "EndlessTMaze": ["endless_tmaze"],
        "ColorCubes": ["color_cubes"],
        "StaleFacts": ["stale_facts", "stale_facts.v1"],
    },
    "recall": {
        "MemoryChain": ["memory_chain"],
        "Ballet": ["ballet"],
        "WordLearning": ["word_learning", "word_learning.v1"],
        "OrderRecall": ["order_recall"],
        "RepeatingBandit": ["repeating_bandit"],
        "ScavengerMaze": ["scavenger_maze", "scavenger_maze.v1"],
        "Fetch": ["fetch"],
    },
    "text": {
        "TreasureHunt": ["treasure_hunt"],
        "Cleaning": ["cleaning"],
        "Cooking": ["cooking"],
        "Chronicle": ["chronicle", "chronicle.v1"],
    },
    "knapsack": {"OpaqueKnapsack": [""]},  # the package itself
    "multiagent": {"LifelongPathfinding": ["lifelong_pathfinding"], "CueRelay": ["cue_relay"]},
    "probes": {
        "Distraction": ["distraction", "distraction_v1"],
        "KeyedRecall": ["keyed_recall", "keyed_recall_v1"],
        "SplitRecall": ["split_recall"],
        "Overwrite": ["overwrite", "overwrite_v1"],
        "ShellGame": ["shell_game", "shell_game_v1"],
        "Cycles": ["cycles"],
        "SelectiveCopy": ["selective_copy", "selective_copy_v1"],
        "Tally": ["tally", "tally_v1"],
    },
}
# Task name -> for each version of its ladder, from 0 up, the version of the task that declares it.
_LADDERS = {
    "EndlessTMaze": [0],
    "ColorCubes": [0],
    "StaleFacts": [1],
    "MemoryChain": [0],
    "TreasureHunt": [0],
    "Cleaning": [0],
    "Cooking": [0],
    "Fetch": [0],
    "OpaqueKnapsack": [0],
    "Ballet": [0],
    "WordLearning": [1],
    "OrderRecall": [0],
    "RepeatingBandit": [0],
    "ScavengerMaze": [1],
}
STORED_RUNGS = "memenvs.baselines.results.ladders:stored_certificates"  # of those ladders
_LIFELONG_SUITES = ("Spatial-v0", "Object-v0", "Goal-v0", "Mixed-v0", "Skills-v0", "Skills-v1")


@dataclass(frozen=True)
class Entry:
    """What an id stands for."""

    id: str
    name: str
    family: str
    preset: str | None = None
    task: str | Task[Any] | None = None  # an entry point, a user's task, or None: not on the engine
    task_version: int = 0  # a ladder's id has a version of its own

    @property
    def version(self) -> int:
        return int(self.id.rpartition("-v")[2])

    @property
    def is_ladder(self) -> bool:
        return self.preset == LADDER

    @property
    def title(self) -> str:
        """Its name in the manual: "Ballet" for version 0, then "Ballet-v1"."""
        return f"{self.name}-v{self.task_version}" if self.task_version else self.name

    def load(self) -> Task[Any]:
        """The task, imported if need be."""
        if self.task is None:
            raise ValueError(f"{self.id} is of the {self.family} family; this needs a task's id")
        task: Task[Any] = load(self.task) if isinstance(self.task, str) else self.task
        return task


_entries: dict[str, Entry] = {}


def ids(family: str | None = None, *, latest: bool = False) -> list[str]:
    """The single-agent task ids, or those of one family.

    Those of "ladder", "probe", "lifelong", "skill", "multiagent" and "code" are listed only when
    asked for. Every version of a task is listed, or with `latest` only its newest.
    """
    known = FAMILIES + LISTED_ON_REQUEST
    if family is not None and family not in known:
        raise ValueError(f"unknown family {family!r}; choose from {', '.join(known)}")
    wanted = FAMILIES if family is None else (family,)
    return [
        found.id
        for found in _entries.values()
        if ("ladder" if found.is_ladder else found.family) in wanted
        and not (latest and _newest_version(found) > found.version)
    ]


def register(task: Task[Any], namespace: str = "user") -> list[str]:
    """Give your own task every adapter and check, and return its ids.

    The ids are `<namespace>/<Name>-v<version>`, with one more for each preset and for a ladder.
    The namespace "memenvs" is reserved, so that a later release cannot collide with your names.
    """
    from memenvs.engine.task import Task  # it imports Numba

    if not isinstance(task, Task):
        raise TypeError(f"register takes a memenvs.engine.Task, not {type(task).__name__}")
    if namespace == "memenvs" or not re.fullmatch(r"\w+", namespace):
        raise ValueError(f"namespace must be one word other than 'memenvs', not {namespace!r}")
    presets = [preset for preset in PRESETS if preset is None or preset in task.presets]
    presets += [LADDER] * bool(task.ladder and not task.ladder.reach and not task.agents)
    return _add_task(namespace, task.name, task.version, task.family, task, presets)


def entry(env_id: str) -> Entry:
    """Look an id up, or raise ValueError with the nearest one. No version means the newest."""
    key = str(env_id).removeprefix("memenvs:")
    if found := _entries.get(key) or _newest_of(key):
        return found
    raise ValueError(f"unknown id {env_id!r}{suggestion(key, _entries)}")


def ladder_id(env_id: str) -> str | None:
    """The newest ladder of an id's task, if it has one."""
    found = entry(env_id)
    climbing = _newest_of(f"{found.id.partition('/')[0]}/{found.name}-{LADDER}")
    return climbing.id if climbing else None


def climbs(env_id: str, dials: Mapping[str, Any]) -> bool:
    """Whether an id is a ladder's, and these dials name no rung."""
    return is_task(env_id) and entry(env_id).is_ladder and dials.get("rung") is None


def is_task(env_id: str) -> bool:
    """Whether an id is a registered task. Asking imports nothing that the id names."""
    key = str(env_id).removeprefix("memenvs:")
    found = _entries.get(key) or _newest_of(key)
    return found is not None and found.task is not None


def resolve(name: str) -> str:
    """The full id for what a user typed, or ValueError with the nearest one.

    A name without a version means the newest, as it does to Gymnasium. In our ids, case does not
    matter and "memenvs/" may be left out. "module:id" and "path/to/file.py:id" import that code
    first.
    """
    module, _, name = name.strip().rpartition(":")
    if module:
        import_named(module)
    if name in _entries or name in gym.registry:
        return name
    for spelling in (name.lower(), f"memenvs/{name.lower()}"):
        alike = [found for found in _entries.values() if spelling in _spellings(found)]
        if alike:
            return max(alike, key=lambda found: found.version).id
    if others := [spec for key, spec in gym.registry.items() if key.rpartition("-v")[0] == name]:
        return str(max(others, key=lambda spec: spec.version or 0).id)
    hint = suggestion(name, [*_entries, *gym.registry]) or "; see memenvs list"
    raise ValueError(f"unknown id {name!r}{hint}")


def _spellings(found: Entry) -> tuple[str, str]:
    return found.id.lower(), found.id.lower().rpartition("-v")[0]


def _newest_of(stem: str) -> Entry | None:
    versions = [found for key, found in _entries.items() if key.rpartition("-v")[0] == stem]
    return max(versions, key=lambda found: found.version, default=None)


def newer_versions(env_id: str) -> list[str]:
    """The ids that differ from this one only by a higher version, the newest first."""
    stem, _, version = env_id.rpartition("-v")
    later = [found for found in _entries.values() if found.id.rpartition("-v")[0] == stem]
    later.sort(key=lambda found: -found.version)
    return [found.id for found in later if found.version > int(version)]


def register_built_in() -> None:
    """Add the suite's own ids to this table and to Gymnasium's."""
    for package, tasks in _TASKS.items():
        family = "probe" if package == "probes" else package
        for name, modules in tasks.items():
            for version, module in enumerate(modules):
                task = f"memenvs.tasks.{package}.{module}".rstrip(".") + ":TASK"
                _add_task("memenvs", name, version, family, task, PRESETS)
                if version in (ladders := _LADDERS.get(name, [])):
                    _add_task(
                        "memenvs", name, version, family, task, [LADDER], ladders.index(version)
                    )
    for version, module in enumerate(("skill", "skill.v1")):
        _add_task("memenvs", "Skill", version, "skill", f"memenvs.tasks.{module}:TASK", [None])
    for suite in _LIFELONG_SUITES:
        _add(
            Entry(f"memenvs/Lifelong{suite}", f"Lifelong{suite.partition('-')[0]}", "lifelong"),
            entry_point="memenvs.lifelong.env:LifelongEnv",
            vector_entry_point="memenvs.lifelong.vector:LifelongVectorEnv",
            kwargs={"suite": suite},
        )
    _add(
        Entry("memenvs/OpaqueKnapsackCode-v0", "OpaqueKnapsackCode", "code"),
        entry_point="memenvs.tasks.knapsack.code_env:KnapsackCodeEnv",
    )


def _newest_version(found: Entry) -> int:
    namespace = found.id.partition("/")[0]
    return max(
        other.version
        for other in _entries.values()
        if (other.name, other.is_ladder) == (found.name, found.is_ladder)
        and other.id.startswith(f"{namespace}/")
    )


def _add_task(
    namespace: str,
    name: str,
    version: int,
    family: str,
    task: str | Task[Any],
    presets: Iterable[str | None],
    id_version: int | None = None,
) -> list[str]:
    added, number = [], version if id_version is None else id_version
    for preset in presets:
        env_id = f"{namespace}/{name}{f'-{preset}' if preset else ''}-v{number}"
        found = Entry(env_id, name, family, preset, task, version)
        if family == "multiagent":  # made through PettingZoo, not Gymnasium
            _entries[env_id] = found
        else:
            _add(
                found,
                entry_point="memenvs.engine.env:TaskEnv",
                vector_entry_point="memenvs.engine.vector:TaskVectorEnv",
                kwargs={"task_id": env_id},
            )
        added.append(env_id)
    return added


def _add(found: Entry, **spec: Any) -> None:
    _entries[found.id] = found
    # Our environments check call order and actions themselves, faster than these two wrappers.
    gym.register(found.id, order_enforce=False, disable_env_checker=True, **spec)
