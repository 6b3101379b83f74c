"""The environments of one task, any subset of which can be reset or stepped."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from memenvs.engine import loops
from memenvs.engine.batch import Batch
from memenvs.engine.rules import DUE
from memenvs.engine.screen import Screen
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.engine.views import View
from memenvs.lifelong.suites import SuiteTask

# Observations, rewards, the flags of `loops`, and scores (NaN where the task gives none).
Moves = tuple[Any, Array, Array, Array]


def task_spaces(task: SuiteTask, view: str) -> tuple[gym.Space[Any], gym.Space[Any]]:
    """A task's observation and action spaces, or ValueError if a suite cannot hold it."""
    if (setup := task.setup()) is not None:
        viewer = View(setup, view)
        return viewer.observation_space(), viewer.action_space()
    if view != "array":
        raise ValueError(f"view must be 'array' in a suite that holds {task.id}, not {view!r}")
    with gym.make(task.id, **task.dials) as env:
        observed, acted = env.observation_space, env.action_space
    if not isinstance(observed, gym.spaces.Box) or not isinstance(acted, gym.spaces.Discrete):
        raise ValueError(
            f"a suite's tasks need Box observations and Discrete actions, and {task.id} has "
            f"{type(observed).__name__} and {type(acted).__name__}"
        )
    return observed, acted


def make_pool(task: SuiteTask, size: int, view: str, render_mode: str | None) -> Pool:
    """The fastest pool that gives this view of the task."""
    setup = task.setup()
    if setup is not None and view in ("array", "state"):
        return CompiledPool(setup, size, view)
    # Our own tasks are drawn on the stream's one screen.
    keywords = {"view": view} if setup is not None else {}
    return GymPool(task, keywords, None if setup is not None else render_mode)


class CompiledPool:
    """One of our tasks, in its compiled loop."""

    def __init__(self, setup: Setup, size: int, view: str) -> None:
        self.batch = Batch(setup, size)
        self.view = view

    def reset(self, slots: Array, seeds: Mapping[int, int]) -> Any:
        if seeds:
            self.batch.seed(np.array(list(seeds.values()), np.uint64), list(seeds))
        self.batch.column("outcome")[slots] = DUE
        return self._advance(loops.LOOK, slots, np.zeros(len(slots), np.int64))[0]

    def step(self, slots: Array, actions: Array) -> Moves:
        return self._advance(loops.STEP, slots, actions % self.batch.limits[1])

    def render(self, slot: int, screen: Screen) -> Any:
        alone = Batch(self.batch.setup, 1)
        alone.memory[0], alone.started = self.batch.memory[slot], True
        return _first(screen.render(alone))

    def close(self) -> None:
        pass

    def _advance(self, mode: int, slots: Array, actions: Array) -> Moves:
        batch, setup, count = self.batch, self.batch.setup, len(slots)
        memory = batch.memory if count == batch.size else batch.memory[slots]
        observations = np.empty((count, setup.observation_size), np.float32)
        outputs = (np.empty(count), np.empty((4, count), bool), np.empty(count))
        config = setup.layout.config
        setup.advance(memory, config, batch.limits, mode, actions, observations, *outputs)
        if count < batch.size:
            batch.memory[slots] = memory
        if self.view == "state":
            observations = np.concatenate([observations, setup.hidden(memory)], axis=1)
        return observations, *outputs


class GymPool:
    """Any Gymnasium id, one environment per slot, each made when it is first needed."""

    def __init__(
        self, task: SuiteTask, keywords: Mapping[str, Any], render_mode: str | None
    ) -> None:
        self.task = task
        self.keywords = keywords
        self.render_mode = render_mode
        self.envs: dict[int, Any] = {}

    def reset(self, slots: Array, seeds: Mapping[int, int]) -> Any:
        return [self._env(slot).reset(seed=seeds.get(slot))[0] for slot in slots.tolist()]

    def step(self, slots: Array, actions: Array) -> Moves:
        observations = []
        rewards, flags = np.zeros(len(slots)), np.zeros((4, len(slots)), bool)
        scores = np.zeros(len(slots))
        for place, (slot, action) in enumerate(zip(slots.tolist(), actions.tolist(), strict=True)):
            env = self.envs[slot]
            if not isinstance(action, str):
                action = int(env.action_space.start) + action % int(env.action_space.n)
            observation, rewards[place], terminated, truncated, info = env.step(action)
            observations.append(observation)
            if terminated or truncated:
                flags[:, place] = terminated, truncated, info.get("is_success", False), True
                scores[place] = info.get("score", info.get("is_success", np.nan))
        return observations, rewards, flags, scores

    def render(self, slot: int, screen: Screen) -> Any:
        env = self.envs[slot]
        return _first(screen.render(env.unwrapped.batch)) if self.keywords else env.render()

    def close(self) -> None:
        for env in self.envs.values():
            env.close()

    def _env(self, slot: int) -> Any:
        if slot not in self.envs:
            keywords = {**self.task.dials, **self.keywords}
            if self.render_mode is not None and (slot == 0 or self.render_mode != "human"):
                keywords["render_mode"] = self.render_mode
            self.envs[slot] = gym.make(self.task.id, **keywords)
        return self.envs[slot]


Pool = CompiledPool | GymPool


def _first(frames: tuple[Any, ...] | None) -> Any:
    return frames[0] if frames else None
