"""Slots that move through a suite's tasks: what both environments and the protocol drive."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from memenvs.engine import loops
from memenvs.engine.batch import ALL, MAX_BYTES, Transition
from memenvs.engine.screen import Screen
from memenvs.engine.seeds import consecutive_seeds, plan_reset, training_seed
from memenvs.engine.state import Array
from memenvs.engine.totals import LENGTH, RETURN, SCORE, count_step
from memenvs.lifelong.checks import MAX_BLOCKS, MAX_STEPS, task_indices
from memenvs.lifelong.interface import Interface
from memenvs.lifelong.pools import TaskSlots, make_pool
from memenvs.support.checks import checked_integer

MAX_SLOTS = 2**20
FREE = -1  # the pin of a slot that follows the schedule


class EpisodeRow(NamedTuple):
    """One finished episode."""

    task: int
    score: float
    total_reward: float
    length: int


class Schedule:
    """Which task is due after so many steps. Once the life is over, the last one stays."""

    def __init__(
        self, tasks: int, steps_per_task: int, order: Sequence[int] | None, cycles: int | None
    ) -> None:
        self.steps_per_task = checked_integer("steps_per_task", steps_per_task, 1, MAX_STEPS)
        self.order = tuple(range(tasks)) if order is None else task_indices("order", order, tasks)
        self.cycles = None if cycles is None else checked_integer("cycles", cycles, 1, MAX_BLOCKS)

    def is_over(self, steps: int) -> bool:
        turns = steps // self.steps_per_task
        return self.cycles is not None and turns >= self.cycles * len(self.order)

    def task_at(self, steps: int) -> int:
        turn = -1 if self.is_over(steps) else steps // self.steps_per_task
        return self.order[turn % len(self.order)]


class Stream:
    """`size` slots, each on a task of its own, which it leaves only between episodes.

    A slot plays its first task with the seed that it was given, so a pinned task gives the episodes
    of the task's own environment. Each later switch derives a new seed from that one.
    """

    def __init__(
        self,
        interface: Interface,
        size: int,
        schedule: Schedule,
        render_mode: str | None = None,
    ) -> None:
        self.interface = interface
        self.size = checked_integer("num_envs", size, 1, MAX_SLOTS)
        if self.size * interface.blank(1).nbytes > MAX_BYTES // 4:
            raise ValueError(f"the observations of {size:,} environments pass 2 GiB; use fewer")
        self.schedule = schedule
        self.is_text = interface.is_text
        self.render_mode = render_mode
        self.started = False
        self.life_steps = 0  # counts against the schedule; pinned slots add nothing
        self.copies = 1  # separate environments that share the budget, and step together
        self.total_steps = 0
        self.log: list[EpisodeRow] | None = None  # gains every finished episode, if set
        self.observations = interface.blank(self.size)
        self.masks: Array | None = None  # an action that a slot's task lacks is masked too
        if interface.masks:
            self.masks = np.zeros((self.size, interface.action_space.n), np.int8)
        self.tasks = np.zeros(self.size, np.int64)
        self.over = np.ones(self.size, bool)
        self.time_limit: int | None = None
        self._pins = np.full(self.size, FREE)
        self._seeds = np.zeros(self.size, np.uint64)
        self._switches = np.full(self.size, -1)  # since the seed was given; -1 before its first use
        self._totals = np.zeros((self.size, 2))  # each running episode's return and length
        self._assigned: Array | None = None
        self._pools: dict[int, TaskSlots] = {}

    def assign(self, tasks: Sequence[int], seed: int) -> None:
        """Take the choice of tasks and seeds away from the schedule and from `reset`.

        From their next episodes the slots share these tasks evenly, in turns if they are too few.
        """
        self._assigned = np.array(tasks)
        self._seeds[:] = consecutive_seeds(seed, self.size)
        self._switches[:] = -1

    def reset(self, seed: Any, options: Mapping[str, Any], mask: Any, owner: Any) -> Array:
        """As `Pool.reset`. A refusal changes nothing."""
        chosen, seeds, seeded = plan_reset(self.size, self.started, seed, mask, owner)
        if unknown := [name for name in options if name != "task_index"]:
            raise ValueError(f"there is no reset option {unknown[0]!r}; there is task_index")
        pin = options.get("task_index")
        if pin is not None:
            pin = checked_integer("task_index", pin, 0, len(self.interface.suite) - 1)
            if self._assigned is not None:
                raise ValueError("a scenario chooses the tasks, so reset takes no task_index")
        if self._assigned is None:
            if seeded.all():
                self.life_steps = 0
            self._seeds[seeded] = seeds[seeded]
            self._switches[seeded] = -1
            self._pins[chosen if options else seeded] = FREE if pin is None else pin
        self.begin(chosen.nonzero()[0])
        return chosen

    def begin(self, slots: Array) -> None:
        """Begin new episodes in these slots, each on the task that is now due for it."""
        if self._assigned is None:
            due = self._pins[slots]
            due[due == FREE] = self.schedule.task_at(self.life_steps)
        else:
            turns = self._switches[slots] + 1 if self.size < len(self._assigned) else 0
            due = self._assigned[(slots + turns) % len(self._assigned)]
        seeds = {}
        for slot in slots[(due != self.tasks[slots]) | (self._switches[slots] < 0)].tolist():
            self._switches[slot] += 1
            seed, switches = int(self._seeds[slot]), int(self._switches[slot])
            seeds[slot] = training_seed(seed, switches) if switches else seed
        self.tasks[slots] = due
        for task, group in self._groups(slots):
            own = {slot: seed for slot, seed in seeds.items() if self.tasks[slot] == task}
            self._see(task, group, self._pool(task).reset_some(group, own))
        self.over[slots] = False
        self._totals[slots] = 0
        self.started = True
        if seeds and len(self._pools) > (1 if self._assigned is None else len(self._assigned)):
            for task in set(self._pools) - set(self.tasks.tolist()):
                self._pools.pop(task).close()

    def step(self, actions: Any, skip_ended: bool = False) -> tuple[Array, Array, Array]:
        """Step the slots, and return rewards, the flags of `loops` and scores."""
        actions = self.interface.checked_actions(actions, self.size)
        slots = (~self.over).nonzero()[0]
        if not self.started or (len(slots) < self.size and not skip_ended):
            raise ResetNeeded("an episode is over or has not begun; call reset before step")
        rewards, flags, scores = self._move(slots, actions)
        self.total_steps += len(slots)
        self.life_steps += self.copies * int(np.count_nonzero(self._pins[slots] == FREE))
        if self.time_limit is not None:
            late = ~self.over & ~flags[loops.ENDED] & (self._totals[:, 1] + 1 >= self.time_limit)
            flags[loops.TRUNCATED, late] = flags[loops.ENDED, late] = True
            scores[late] = np.nan
        ended = flags[loops.ENDED]
        episodes = count_step(self._totals, rewards, ended, scores, flags[loops.SUCCEEDED])
        if len(episodes):
            self.over |= ended
            # An environment of another package may have no score. Its return stands in.
            given, returns = episodes[:, SCORE], episodes[:, RETURN]
            scores[ended] = np.where(np.isnan(given), returns, given)
            if self.log is not None:
                lengths = episodes[:, LENGTH].astype(np.int64)
                columns = (self.tasks[ended], scores[ended], returns, lengths)
                self.log += map(EpisodeRow, *(column.tolist() for column in columns))
        return rewards, flags, scores

    def advance(self, actions: Any, reset_ended: bool = False) -> Transition:
        """`step`, where slots that had ended begin again instead of waiting."""
        fresh = self.over.nonzero()[0]
        rewards, flags, scores = self.step(actions, reset_ended)
        if len(fresh):
            self.begin(fresh)
        ended = int(np.count_nonzero(flags[loops.ENDED]))
        return Transition(self.observations, rewards, flags, scores, ended)

    def lone(self) -> tuple[int, TaskSlots | None, bool]:
        """For a stream of one slot: its task, that task's pool, and whether it is pinned.

        There is no pool under a scenario, which must see every episode.
        """
        task = self.tasks.item()
        return (
            task,
            self._pools[task] if self._assigned is None else None,
            self._pins.item() != FREE,
        )

    def begin_ended(self) -> Callable[[int], Any]:
        """As `Pool.begin_ended`."""
        slots = self.over.nonzero()[0]
        last = dict(zip(slots.tolist(), self.observations[slots], strict=True))
        self.begin(slots)
        return last.__getitem__

    def show(self) -> Any:
        return tuple(self.observations) if self.is_text else self.observations.copy()

    def info(self) -> dict[str, Array]:
        masks = {} if self.masks is None else {"action_mask": self.masks.copy()}
        return {"task": self.tasks.copy(), **masks}

    def reset_info(self, slot: int) -> dict[str, Any]:
        if not self.is_text:
            return {}
        return {"instructions": self.interface.instructions(self.tasks[slot])}

    def draw(self, screen: Screen, slot: int) -> Any:
        return self._pools[self.tasks[slot]].draw(screen, slot)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def _move(self, slots: Array, actions: Array) -> tuple[Array, Array, Array]:
        groups = list(self._groups(slots))
        if len(groups) == 1 and len(slots) == self.size:
            task = groups[0][0]
            shown, rewards, flags, scores = self._pools[task].step_some(slots, actions)
            self._see(task, slots, shown)
            return rewards, flags, scores
        rewards, scores = np.zeros(self.size), np.zeros(self.size)
        flags = np.zeros((4, self.size), bool)
        for task, group in groups:
            moves = self._pools[task].step_some(group, actions[group])
            self._see(task, group, moves[0])
            rewards[group], flags[:, group], scores[group] = moves[1:]
        return rewards, flags, scores

    def _see(self, task: int, slots: Array, shown: Any) -> None:
        """Keep what these slots of one task's pool have just shown."""
        rows = ALL if len(slots) == self.size else slots
        self.observations[rows] = self.interface.fit(shown, task)
        if self.masks is not None:
            own = self._pools[task].masks_of(slots)
            self.masks[rows] = 0
            self.masks[rows, : own.shape[1]] = own

    def _groups(self, slots: Array) -> Iterator[tuple[int, Array]]:
        tasks = self.tasks[slots]
        present = set(tasks.tolist())
        for task in sorted(present):
            yield task, slots if len(present) == 1 else slots[tasks == task]

    def _pool(self, task: int) -> TaskSlots:
        if task not in self._pools:
            interface = self.interface
            self._pools[task] = make_pool(
                interface.suite.tasks[task], self.size, interface.view, self.render_mode
            )
        return self._pools[task]
