"""Tasks in the published JSON format: reading, playing and writing them."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import gymnasium as gym

from memenvs.engine.env import TaskEnv
from memenvs.engine.seeds import checked_seed
from memenvs.registry import entry
from memenvs.support.files import PathLike, read_json, write_json
from memenvs.tasks.knapsack.exact import best_items
from memenvs.tasks.knapsack.generator import set_par
from memenvs.tasks.knapsack.state import (
    LETTERS,
    MAX_AMOUNT,
    MAX_CLASSES,
    MAX_FILE_ITEMS,
    Knapsack,
    KnapsackDials,
)

DEFAULT_ID = "memenvs/OpaqueKnapsack-v0"
SCHEMA_VERSION = "pythonformer.task.v1"
MAX_CELLS = 50_000_000  # items x capacity: the exact solver's table
MAX_NAME = 64  # characters in an id or a class


class Item(NamedTuple):
    id: str
    class_name: str
    weight: int
    value: int


@dataclass(frozen=True)
class Instance:
    """One task. Items are sorted by id, which hides that a file's first item is always allowed."""

    items: tuple[Item, ...]
    allowed: tuple[str, ...]
    capacity: int
    budget: int
    best: tuple[Item, ...]

    @property
    def optimum(self) -> int:
        return sum(item.value for item in self.best)

    @property
    def classes(self) -> list[str]:
        """The classes that occur."""
        return sorted({item.class_name for item in self.items})


def export_task(path: PathLike, *, seed: int, id: str = DEFAULT_ID, **dials: Any) -> None:
    """Write the task that `reset(seed=seed)` gives on this id, in the published format."""
    if entry(id).family not in ("knapsack", "code"):
        raise ValueError(f"export_task needs an OpaqueKnapsack id, not {id!r}")
    seed = checked_seed(seed)
    made: Any = gym.make(entry(id).id, **dials).unwrapped
    env: TaskEnv = made if isinstance(made, TaskEnv) else made.game
    env.reset(seed=seed)
    task = generated_instance(env.batch.state())
    items = {
        i.id: {"class": i.class_name, "value": i.value, "weight": i.weight} for i in task.items
    }
    record = {
        "difficulty": {
            "budget_coverage": round(task.budget / len(items), 2),
            "capacity": task.capacity,
            "max_item_dominance": round(max(item.value for item in task.best) / task.optimum, 2),
            "n_items": len(items),
            "optimal_set_size": len(task.best),
            "p_valid": round(env.dials.allowed_classes / env.dials.classes, 2),
        },
        "family": "knapsack",
        "generated_at": None,
        "nl": None,
        "private": {"items": items},
        "public": {
            "allowed_classes": list(task.allowed),
            "capacity": task.capacity,
            "inspect_budget": task.budget,
            "item_ids": list(items),
        },
        "reference": {
            "optimal_item_ids": [item.id for item in task.best],
            "optimal_value": task.optimum,
            "optimal_weight": sum(item.weight for item in task.best),
        },
        "run_name": env.setup.id,
        "schema_version": SCHEMA_VERSION,
        "seed": seed,
        "task_id": f"knapsack-{seed:010d}",
    }
    write_json(path, record)


def generated_instance(state: Knapsack) -> Instance:
    """The task in a freshly generated state, with ids in the published style."""
    digests = (hashlib.sha256(f"{state.label} {k}".encode()) for k in range(state.count))
    ids = sorted(f"item_{digest.hexdigest()[:12]}" for digest in digests)
    items = [
        Item(name, LETTERS[state.item_classes[k]], int(state.weights[k]), int(state.values[k]))
        for k, name in enumerate(ids)
    ]
    allowed = [LETTERS[index] for index in state.allowed.nonzero()[0]]
    return _solved(items, allowed, state.capacity, state.first_budget)


def play_task(state: Knapsack, dials: KnapsackDials, source: Any) -> None:
    """The reset option "task": replace the generated task with this one."""
    task = read_task(source)
    if len(task.items) > dials.most_items:
        raise ValueError(
            f"the task has {len(task.items)} items and this environment has room for "
            f"{dials.most_items}; make it with file_items={len(task.items)}"
        )
    names = sorted({*task.classes, *task.allowed})
    if set(names) <= set(LETTERS):
        names = list(LETTERS)
    for column in (state.weights, state.values, state.item_classes, state.allowed):
        column[:] = 0
    for index, item in enumerate(task.items):
        state.weights[index], state.values[index] = item.weight, item.value
        state.item_classes[index] = names.index(item.class_name)
    for name in task.allowed:
        state.allowed[names.index(name)] = True
    state.count, state.capacity, state.optimum = len(task.items), task.capacity, task.optimum
    state.budget = state.first_budget = task.budget
    if dials.par:
        set_par(state, dials, state.allowed[state.item_classes[: state.count]])


def read_task(source: Any) -> Instance:
    """A task from a path, or from the object that such a file holds. Faults name their field."""
    if isinstance(source, Instance):
        return source
    if isinstance(source, Mapping):
        record, origin = source, "the task"
    elif isinstance(source, str | os.PathLike):
        record, origin = read_json(source), os.fspath(source)
    else:
        raise ValueError(f"the task option takes a path or a dictionary, not {source!r:.80}")
    try:
        return _parse(_Fields(record, ""))
    except ValueError as error:
        raise ValueError(f"{origin}: {error}") from None


class _Fields:
    """A JSON object whose typed getters name the field at fault."""

    def __init__(self, record: Mapping[str, Any], prefix: str) -> None:
        self.record = record
        self.prefix = prefix

    def refuse(self, key: str, problem: str) -> NoReturn:
        raise ValueError(f"{self.prefix}{key} {problem}")

    def get(self, key: str) -> Any:
        if key not in self.record:
            self.refuse(key, "is missing")
        return self.record[key]

    def section(self, key: str) -> _Fields:
        if not isinstance(self.get(key), Mapping):
            self.refuse(key, f"must be an object, not {self.get(key)!r:.60}")
        return _Fields(self.get(key), f"{self.prefix}{key}.")

    def amount(self, key: str, most: int = MAX_AMOUNT) -> int:
        value = self.get(key)
        number = isinstance(value, int | float) and not isinstance(value, bool)
        if not number or not 0 <= value <= most or value % 1:
            self.refuse(key, f"must be a whole number from 0 to {most:,}, not {value!r:.60}")
        return int(value)

    def name(self, key: str) -> str:
        if not _is_name(value := self.get(key)):
            self.refuse(key, f"must be a string of 1 to {MAX_NAME} characters, not {value!r:.60}")
        return str(value)

    def names(self, key: str) -> list[str]:
        values = self.get(key)
        if not isinstance(values, list | tuple) or not all(map(_is_name, values)):
            self.refuse(key, f"must be a list of strings of 1 to {MAX_NAME} characters")
        return list(values)


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_NAME and value.isprintable()


def _parse(root: _Fields) -> Instance:
    for key, expected in (("schema_version", SCHEMA_VERSION), ("family", "knapsack")):
        if str(root.get(key)).strip().lower() != expected:
            root.refuse(key, f"must be {expected!r}, not {root.get(key)!r:.60}")
    public, private = root.section("public"), root.section("private")
    items = _parse_items(public, private.section("items"))
    classes = {item.class_name for item in items}
    spelled = {name.strip().lower(): name for name in sorted(classes)}
    allowed = {
        name if name in classes else spelled.get(name.strip().lower(), name)
        for name in public.names("allowed_classes")
    } or classes  # an empty list permits them all
    if len(classes | allowed) > MAX_CLASSES:
        private.refuse("items", f"and public.allowed_classes name more than {MAX_CLASSES} classes")
    capacity = public.amount("capacity")
    if capacity * len(items) > MAX_CELLS:
        public.refuse(
            "capacity",
            f"of {capacity:,} is too large to solve quickly; with {len(items)} items the limit "
            f"is {MAX_CELLS // len(items):,}",
        )
    task = _solved(items, sorted(allowed), capacity, public.amount("inspect_budget"))
    if root.record.get("reference") is not None:
        reference = root.section("reference")
        stated = reference.amount("optimal_value", MAX_AMOUNT * MAX_FILE_ITEMS)
        if stated != task.optimum:
            reference.refuse(
                "optimal_value",
                f"is {stated}, but the optimum is {task.optimum}; correct it or remove reference",
            )
    return task


def _parse_items(public: _Fields, table: _Fields) -> list[Item]:
    ids = public.names("item_ids")
    if not 1 <= len(ids) <= MAX_FILE_ITEMS:
        public.refuse("item_ids", f"must list 1 to {MAX_FILE_ITEMS:,} items, not {len(ids):,}")
    if repeated := [name for index, name in enumerate(ids) if name in ids[:index]]:
        public.refuse("item_ids", f"lists {repeated[0]!r} twice")
    if unlisted := sorted(map(str, table.record.keys() - set(ids))):
        public.refuse("item_ids", f"lacks {unlisted[0]!r:.80}, which private.items has")
    items = []
    for name in sorted(ids, key=lambda name: (len(name), name)):  # item_2 before item_10
        fields = table.section(name)
        weight, value = fields.amount("weight"), fields.amount("value")
        items.append(Item(name, fields.name("class"), weight, value))
    return items


def _solved(items: list[Item], allowed: list[str], capacity: int, budget: int) -> Instance:
    usable = [item for item in items if item.class_name in allowed]
    best = best_items([item.weight for item in usable], [item.value for item in usable], capacity)
    return Instance(tuple(items), tuple(allowed), capacity, budget, tuple(usable[k] for k in best))
