"""What makes two runs the same. Every command that writes, resumes or reports asks here.

A *configuration* is all that decides a run's result, apart from its seed. Runs of one
configuration are its *replicates*, told apart by seed, or by folder where they have none.
"""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memenvs import registry
from memenvs.engine.setup import Setup
from memenvs.registry import is_task
from memenvs.support import guard
from memenvs.support.code import code_digest
from memenvs.support.files import PathLike, copy_of
from memenvs.support.guard import FILE
from memenvs.support.records import as_json


@dataclass(frozen=True, kw_only=True, eq=False)
class Configuration:
    """Values are kept as JSON gives them back, so a stored configuration equals a fresh one.

    Dials that are left out count as the id's own, so a dial added later changes nothing. A file
    whose digest is in `code` counts by that, wherever it lies.
    """

    id: str  # with its version
    agent: str  # a core, a model, a lifelong method, or an outside agent's name
    algo: str | None = None
    dials: Mapping[str, Any] = field(default_factory=dict)
    view: str | None = None
    wrappers: Sequence[Any] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the algorithm or the model
    options: Mapping[str, Any] = field(default_factory=dict)  # of the core, memory or method
    steps: int | None = None  # the budget
    training: Mapping[str, Any] = field(default_factory=dict)  # all else, such as a mix or masks
    code: Mapping[str, str] = field(default_factory=dict)  # see `user_code` and `file_digests`

    def __post_init__(self) -> None:
        object.__setattr__(self, "dials", {**preset_dials(self.id), **self.dials})
        object.__setattr__(self, "training", {k: v for k, v in self.training.items() if v})
        for name, value in as_json(vars(self)).items():
            object.__setattr__(self, name, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Configuration) and self.table() == other.table()

    def __hash__(self) -> int:
        return hash((self.id, self.agent, self.algo, self.view, self.steps))

    def table(self, known: Collection[str] | None = None) -> dict[str, Any]:
        """As plain data, without the paths of files whose roles are `known`, or else in `code`."""
        return dict(without_paths(vars(self), self.code if known is None else known))

    def differences(self, wanted: Configuration) -> list[str]:
        """In words, how this stored configuration differs from another."""
        known = self.code.keys() & wanted.code.keys()
        return guard.differences(self.table(known), wanted.table(known))

    def require(self, wanted: Configuration, folder: PathLike, remedy: str = "") -> None:
        """Refuse to go on in a folder that holds this configuration, if another is wanted."""
        guard.refuse_differences(folder, self.differences(wanted), remedy)


def user_code(env_id: str | None = None, **roles: Any) -> dict[str, str]:
    """A digest for each role (core, algorithm, method) that a user wrote, and for their task."""
    parts = {role: [thing] for role, thing in roles.items()} | {"task": task_parts(env_id)}
    return {role: digest for role, things in parts.items() if (digest := code_digest(*things))}


def file_digests(*tables: Mapping[str, Any]) -> dict[str, str]:
    """For each dial, option or setting that names files, a digest of their content."""
    contents: dict[str, list[str]] = {}
    for name, value in (pair for table in tables for pair in table.items()):
        for text, file in named_files(value).items():
            if file.endswith(".py"):  # code is known by `user_code`, to which comments are nothing
                continue
            with open(copy_of(file), "rb") as opened:
                digest = hashlib.file_digest(opened, "sha256").hexdigest()
            contents.setdefault(FILE + name, []).append(digest + text.removeprefix(file))
    return {
        role: hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]
        for role, parts in contents.items()
    }


def named_files(value: Any) -> dict[str, str]:
    """The file that each string in a nested value names, if it names one.

    A name may go on to choose a part of its file, as "maps.yaml:warehouse" does.
    """
    return {
        text: file
        for text in _strings(value)
        for file in (text.rpartition(":")[0], text)
        if os.path.isfile(copy_of(file))
    }


def without_paths(table: Mapping[str, Any], code: Collection[str]) -> Mapping[str, Any]:
    """A nested table in which each value that `code` has a digest of is just "a file"."""
    if not any(role.startswith(FILE) for role in code):
        return table
    inner = {k: without_paths(v, code) for k, v in table.items() if isinstance(v, Mapping)}
    return {**table, **inner, **{key: "a file" for key in table if FILE + key in code}}


def task_parts(env_id: str | None) -> list[Any]:
    """The rules, classes and players of a user's task. Ours are pinned by their ids' versions."""
    if env_id is None or not is_task(env_id) or env_id.startswith("memenvs/"):
        return []
    return [part for part in vars(Setup(env_id).task).values() if callable(part)]


def preset_dials(env_id: str) -> Mapping[str, Any]:
    """An id's own dials; empty if it is no task that we know."""
    return _preset_dials(registry.entry(env_id)) if is_task(env_id) else {}


@functools.cache
def _preset_dials(entry: registry.Entry) -> Mapping[str, Any]:
    return dict(as_json(Setup(entry.id).dial_values))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
