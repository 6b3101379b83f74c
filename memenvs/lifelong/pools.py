"""The environments of one task, any subset of which can be reset or stepped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from memenvs.engine import loops
from memenvs.engine.batch import ALL
from memenvs.engine.pool import Pool
from memenvs.engine.rules import DUE
from memenvs.engine.screen import Screen
from memenvs.engine.state import Array
from memenvs.engine.views import View
from memenvs.evaluation.foreign import EnvSlots
from memenvs.lifelong.suites import SuiteTask

# Observations, rewards, the flags of `loops`, and scores (NaN where the task gives none).
Moves = tuple[Any, Array, Array, Array]
MAX_FLAT = 2**20  # numbers in a flattened observation


def task_spaces(task: SuiteTask, view: str) -> tuple[gym.Space[Any], gym.Space[Any]]:
    """A task's observation and action spaces, or ValueError if a suite cannot hold it."""
    if (setup := task.setup()) is not None:
        viewer = View(setup, view)
        return viewer.observation_space(), viewer.action_space()
    if view != "array":
        raise ValueError(f"view must be 'array' in a suite that holds {task.id}, not {view!r}")
    with gym.make(task.id, **task.dials) as env:
        observed, acted = env.observation_space, env.action_space
    if not isinstance(acted, gym.spaces.Discrete):
        raise ValueError(
            f"a suite's tasks need Discrete actions, and {task.id} has {type(acted).__name__}"
        )
    return observed if isinstance(observed, gym.spaces.Box) else _flat(observed, task.id), acted


def as_numbers(space: gym.Space[Any], observation: Any) -> Any:
    """Another package's observation, in the space that `task_spaces` gives for it."""
    is_box = isinstance(space, gym.spaces.Box)
    return observation if is_box else gym.spaces.flatten(space, observation)


def _flat(space: gym.Space[Any], env_id: str) -> gym.Space[Any]:
    """One row of numbers, in which each category is one-hot."""
    try:
        size = gym.spaces.flatdim(space)
    except (NotImplementedError, ValueError):
        raise ValueError(
            f"the observations of {env_id} are not a fixed count of numbers: {space!s:.200}. "
            "Register it with a wrapper that leaves out or encodes the other parts"
        ) from None
    if size > MAX_FLAT:
        raise ValueError(f"{env_id} flattens to {size:,} numbers, and the limit is {MAX_FLAT:,}")
    flat: Any = gym.spaces.flatten_space(space)
    with np.errstate(over="ignore"):
        return gym.spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32))


def make_pool(task: SuiteTask, size: int, view: str, render_mode: str | None) -> TaskSlots:
    """The slots of one task. Our own tasks are drawn on the environment's one screen."""
    setup = task.setup()
    return GymPool(task, render_mode) if setup is None else CompiledPool(View(setup, view), size)


class CompiledPool(Pool):
    """One of our tasks, in its compiled loop."""

    def __init__(self, view: View, size: int) -> None:
        super().__init__(view, size)
        if self.is_text:  # commands are parsed against each slot's latest array
            self.arrays = self.arrays.repeat(size, axis=0)

    def reset_some(self, slots: Array, seeds: Mapping[int, int]) -> Any:
        if seeds:
            self.batch.seed(np.array(list(seeds.values()), np.uint64), list(seeds))
        self.batch.column("outcome")[slots], self.batch.started = DUE, True
        some = ALL if len(slots) == self.size else slots
        return self._show(some, self.batch.look(some), ())

    def step_some(self, slots: Array, actions: Array) -> Moves:
        some = ALL if len(slots) == self.size else slots
        replies: Sequence[str] = ()
        if self.is_text:
            actions, replies = self.parse_all(actions, self.arrays[some], some)
        else:
            actions = actions % self.batch.limits[1]
        arrays, rewards, flags, scores, _ = self.batch.advance(loops.STEP, actions, some)
        return self._show(some, arrays, replies), rewards, flags, scores

    def masks_of(self, slots: Array) -> Array:
        """The action masks of the slots that were just reset or stepped."""
        return self.setup.row_masks(self._latest, self.batch.memory[slots])

    def _show(self, slots: Any, arrays: Array, replies: Sequence[str]) -> Any:
        self._latest = arrays
        if self.is_text:
            self.arrays[slots] = arrays
        return self.view.show(self.batch, arrays, replies, slots)


class GymPool:
    """Another package's id, with an environment in each slot."""

    def __init__(self, task: SuiteTask, render_mode: str | None) -> None:
        self.task, self.render_mode, self.slots = task, render_mode, EnvSlots(self._make)

    def reset_some(self, slots: Array, seeds: Mapping[int, int]) -> Any:
        for slot in slots.tolist():
            self.slots.reset(slot, seeds.get(slot))
        return self._show(slots)

    def step_some(self, slots: Array, actions: Array) -> Moves:
        space = self.slots.envs[slots[0]].action_space
        moves = self.slots.step(slots.tolist(), (space.start + actions % space.n).tolist())
        ended = moves.terminated | moves.truncated
        flags = np.array([moves.terminated, moves.truncated, ended & (moves.successes > 0), ended])
        scores = np.where(np.isnan(moves.scores), moves.successes, moves.scores)
        return self._show(slots), moves.rewards, flags, np.where(ended, scores, 0)

    def masks_of(self, slots: Array) -> Array:
        """All ones if the task gives none."""
        count, masks = int(self.slots.envs[slots[0]].action_space.n), self.slots.masks(slots)
        if masks is not None and masks.shape[1] != count:
            raise ValueError(f"{self.task.id} gave a mask of {masks.shape[1]}, not {count}")
        return np.ones((len(slots), count), bool) if masks is None else masks

    def draw(self, screen: Screen, slot: int) -> Any:
        return self.slots.envs[slot].render()

    def close(self) -> None:
        self.slots.close()

    def _show(self, slots: Array) -> list[Any]:
        envs, seen = self.slots.envs, self.slots.observations
        return [as_numbers(envs[slot].observation_space, seen[slot]) for slot in slots.tolist()]

    def _make(self, slot: int) -> Any:
        keywords = dict(self.task.dials)
        if self.render_mode is not None and (slot == 0 or self.render_mode != "human"):
            keywords["render_mode"] = self.render_mode
        return gym.make(self.task.id, **keywords)


TaskSlots = CompiledPool | GymPool
