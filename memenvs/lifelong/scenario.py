"""Scenarios: which tasks are learnt when, for how long, and how they are evaluated."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memenvs.evaluation.results import EPISODES
from memenvs.lifelong.checks import MAX_BLOCKS, MAX_STEPS, MAX_TASKS, task_indices
from memenvs.support.checks import checked_integer
from memenvs.support.files import PathLike
from memenvs.support.records import read_table, typed_options

MAX_EPISODES = 100_000


@dataclass(frozen=True)
class Block:
    """`steps` of learning, on one task or on several at once."""

    tasks: tuple[int, ...]
    steps: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "tasks", task_indices("tasks", self.tasks, MAX_TASKS))
        object.__setattr__(self, "steps", checked_integer("steps", self.steps, 1, MAX_STEPS))
        if len(set(self.tasks)) < len(self.tasks):
            raise ValueError(f"a block lists each task once, not {list(self.tasks)!r:.80}")


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """Learning blocks. Every task is evaluated before the first and after each.

    Args:
        blocks: In the order of learning.
        name: "condensed", "dispersed", "joint" or "custom".
        episodes: Per task in each evaluation between blocks.
        curve_points: Evaluations of a block's own tasks, evenly spread; the last is at its end.
        curve_episodes: Per task in each evaluation inside a block.
    """

    blocks: tuple[Block, ...]
    name: str = "custom"
    episodes: int = EPISODES
    curve_points: int = 10
    curve_episodes: int = 100

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocks", tuple(self.blocks))
        checked_integer("the number of blocks", len(self.blocks), 1, MAX_BLOCKS)
        if not all(isinstance(block, Block) for block in self.blocks):
            raise ValueError("blocks must be Block objects, such as Block([0], 1000)")
        if not isinstance(self.name, str):
            raise ValueError(f"name must be a string, not {self.name!r:.80}")
        limits = {"episodes": MAX_EPISODES, "curve_points": 1000, "curve_episodes": MAX_EPISODES}
        for name, high in limits.items():
            object.__setattr__(self, name, checked_integer(name, getattr(self, name), 1, high))

    @property
    def steps(self) -> int:
        """The budget: the steps of all blocks."""
        return sum(block.steps for block in self.blocks)

    @classmethod
    def condensed(
        cls,
        tasks: int,
        steps_per_task: int,
        *,
        order: Sequence[int] | None = None,
        **evaluation: int,
    ) -> Scenario:
        """One block per task, in `order` or else 0, 1, 2, ..."""
        checked_integer("tasks", tasks, 1, MAX_TASKS)
        checked_integer("steps_per_task", steps_per_task, 1, MAX_STEPS)
        listed = range(tasks) if order is None else task_indices("order", order, tasks)
        blocks = tuple(Block((task,), steps_per_task) for task in listed)
        return cls(blocks=blocks, name="condensed", **evaluation)

    @classmethod
    def dispersed(
        cls,
        tasks: int,
        steps_per_task: int,
        *,
        passes: int = 3,
        order_seed: int = 0,
        **evaluation: int,
    ) -> Scenario:
        """The same budget over several passes, each in a new order. Early passes get the rest."""
        checked_integer("tasks", tasks, 1, MAX_TASKS)
        checked_integer("passes", passes, 1, MAX_BLOCKS // tasks)
        checked_integer("order_seed", order_seed, 0, 2**64 - 1)
        share, rest = divmod(
            checked_integer("steps_per_task", steps_per_task, passes, MAX_STEPS), passes
        )
        blocks = [
            Block((task,), share + (turn < rest))
            for turn in range(passes)
            for task in _shuffled(tasks, f"{order_seed}/{turn}")
        ]
        return cls(blocks=tuple(blocks), name="dispersed", **evaluation)

    @classmethod
    def read(cls, path: PathLike) -> Scenario:
        """A scenario from a TOML file; docs/lifelong.md has the format."""
        table = typed_options(read_table("scenario file", path), _ScenarioTable, path)
        if not table.blocks:
            raise ValueError(f"{path} needs [[blocks]] tables, each with task and steps")
        try:
            blocks = tuple(_block(each, number) for number, each in enumerate(table.blocks, 1))
            given: dict[str, Any] = vars(table) | {"blocks": blocks, "name": table.name or "none"}
            return cls(**given)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def jointly(self) -> Scenario:
        """The multi-task reference: the same blocks and steps, each on all the tasks at once."""
        tasks = tuple(sorted({task for block in self.blocks for task in block.tasks}))
        blocks = tuple(Block(tasks, block.steps) for block in self.blocks)
        return dataclasses.replace(self, blocks=blocks, name="joint")


@dataclass
class _ScenarioTable:
    blocks: tuple[dict[str, Any], ...] = ()
    name: str | None = Scenario.name
    episodes: int = Scenario.episodes
    curve_points: int = Scenario.curve_points
    curve_episodes: int = Scenario.curve_episodes


@dataclass
class _BlockTable:
    task: Any = None  # `Block` checks the values
    tasks: Any = None
    steps: Any = None


def _block(table: Mapping[str, Any], number: int) -> Block:
    try:
        found = typed_options(table, _BlockTable, "it")
        if (found.task is None) == (found.tasks is None) or found.steps is None:
            raise ValueError("it needs steps, and either task or tasks")
        return Block((found.task,) if found.tasks is None else found.tasks, found.steps)
    except ValueError as error:
        raise ValueError(f"block {number}: {error}") from None


def _shuffled(count: int, seed: str) -> list[int]:
    return sorted(range(count), key=lambda n: hashlib.sha256(f"{seed}/{n}".encode()).digest())
