"""A life as one Gymnasium environment."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from memenvs.engine.batch import refuse_action
from memenvs.engine.env import PoolEnv, TaskEnv
from memenvs.lifelong.interface import Interface
from memenvs.lifelong.pools import CompiledPool
from memenvs.lifelong.stream import MAX_SLOTS, Schedule, Stream
from memenvs.lifelong.suites import SKILLS_STEPS, Suite, SuiteLike, make_suite
from memenvs.support.checks import checked_integer

STEPS_PER_TASK = 100_000
_VECTOR_MODULES = ("gymnasium.vector.", "stable_baselines3.common.vec_env.")


def budget(suite: Suite, steps_per_task: int | None) -> int:
    """The steps for each task: those that were given, or else the suite's own."""
    own = SKILLS_STEPS.get(suite.name, STEPS_PER_TASK)
    return own if steps_per_task is None else steps_per_task


def copies_in_use() -> int:
    """How many separate environments the caller's vector environment has; 1 if there is none.

    Neither Gymnasium nor Stable-Baselines3 tells an environment, so this reads the call stack.
    """
    frame, in_worker = inspect.currentframe(), False
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__", "").startswith(_VECTOR_MODULES):
            names = frame.f_locals  # a forked worker still has the constructor's frame
            if "env_fns" in names:
                return len(names["env_fns"])
            if hasattr(names.get("self"), "envs"):
                return len(names["self"].envs)
            in_worker |= frame.f_code.co_name.endswith("_worker")
    if in_worker:
        raise ValueError(
            "a life in a worker process cannot tell how many environments share its budget; "
            "make each with copies=N, or use gym.make_vec(id, N), which is faster too"
        )
    return 1


class LifelongEnv(PoolEnv):
    """Moves through a suite's tasks on a step budget, switching between episodes.

    A seeded reset starts the life again and an unseeded one goes on. `options={"task_index": k}`
    pins a task, and stops the budget, until a seeded reset or `{"task_index": None}`.

    Args:
        suite: "Spatial", "Object", "Goal", "Mixed", "Skills", a `Suite`, or Gymnasium ids.
        tasks: How many tasks. None is all of Skills or of a list, and five of the other suites.
        steps_per_task: Steps before the next task is due: 100,000, or Skills' own budget.
        suite_seed: Fixes the tasks. The seeds of `reset` vary only the episodes.
        order: Task indices in the order of play. None is 0, 1, 2, ...
        cycles: Passes through the order, after which the last task stays. None never stops.
        observe_task: Whether the observation says which task this is.
        masks: Whether `info["action_mask"]` passes the tasks' action masks on.
        copies: How many separate environments share the budget. None counts those of the vector
            environment that resets this one.
        view: "array", "state", "text" or "pixels".
        dials: Keywords for every task.
    """

    _quick: TaskEnv | None = None  # plays the present task, if it is ours, without the stream
    _task: int
    _pinned: bool

    def __init__(
        self,
        suite: SuiteLike,
        *,
        tasks: int | None = None,
        steps_per_task: int | None = None,
        suite_seed: int = 0,
        order: Sequence[int] | None = None,
        cycles: int | None = 1,
        observe_task: bool = False,
        masks: bool = False,
        copies: int | None = None,
        view: str | None = None,
        render_mode: str | None = None,
        **dials: Any,
    ) -> None:
        self.suite = make_suite(suite, tasks=tasks, suite_seed=suite_seed, **dials)
        interface = Interface(self.suite, view, observe_task, masks)
        schedule = Schedule(len(self.suite), budget(self.suite, steps_per_task), order, cycles)
        self.stream = Stream(interface, 1, schedule, render_mode)
        super().__init__(self.stream, render_mode)
        self.observation_space = interface.observation_space
        self.action_space = interface.action_space
        self._copies_given = copies is not None
        if copies is not None:
            self.stream.copies = checked_integer("copies", copies, 1, MAX_SLOTS)

    @property
    def life_is_over(self) -> bool:
        """Whether the whole budget is spent."""
        return self.stream.schedule.is_over(self.stream.life_steps)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        stream, quick = self.stream, self._quick
        stays = quick and (self._pinned or stream.schedule.task_at(stream.life_steps) == self._task)
        if quick and stays and seed is None and not options:
            return self._fit(*quick.reset())
        if not self._copies_given and (options or {}).get("task_index") is None:
            stream.copies = copies_in_use()
        begun = super().reset(seed=seed, options=options)
        self._task, pool, self._pinned = stream.lone()
        if not isinstance(pool, CompiledPool) or stream.is_text or self.render_mode == "human":
            self._quick = None
        elif quick is None or quick.pool is not pool:
            self._quick = quick = TaskEnv(pool.setup.id, pool.view.name, **pool.setup.dial_values)
            quick.pool, quick.batch = pool, pool.batch
            self._actions = len(pool.setup.action_names), int(stream.interface.action_space.n)
        return begun

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if (quick := self._quick) is None:
            return self._step_stream(action)
        own, shared = self._actions
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < shared:
            refuse_action(action, shared)
        seen, reward, terminated, truncated, told = quick.step(number % own)
        self.stream.total_steps += 1
        self.stream.life_steps += 0 if self._pinned else self.stream.copies
        observation, info = self._fit(seen, told)
        if terminated or truncated:
            info |= {"is_success": told["is_success"], "score": told["score"]}
        return observation, reward, terminated, truncated, info

    def _fit(self, seen: Any, told: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """A task's own observation and `info`, as the suite's."""
        interface = self.stream.interface
        info: dict[str, Any] = {"task": self._task}
        if interface.masks:
            info["action_mask"] = np.zeros(self._actions[1], np.int8)
            info["action_mask"][: self._actions[0]] = told.get("action_mask", 1)
        return interface.fit(seen[None], self._task)[0] if interface.flat else seen, info

    def _step_stream(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.stream.is_text:
            try:
                action = np.int64(operator.index(action))
            except (TypeError, OverflowError):
                refuse_action(action, self.stream.interface.action_space.n)
        rewards, flags, scores = self.stream.step([action])
        terminated, truncated, succeeded, ended = flags[:, 0].tolist()
        observation, info = self._present()
        if ended:
            info |= {"is_success": succeeded, "score": scores.item()}
        return observation, rewards.item(), terminated, truncated, info

    def _present(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {"task": self.stream.tasks.item()}
        if self.stream.masks is not None:
            info["action_mask"] = self.stream.masks[0].copy()
        return self.stream.show()[0], info
