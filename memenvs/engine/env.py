"""A pool of one slot as a Gymnasium environment."""

from __future__ import annotations

import operator
from typing import Any

import gymnasium as gym
import numpy as np

from memenvs.engine import loops
from memenvs.engine.pool import Pool, Slots
from memenvs.engine.rules import DUE
from memenvs.engine.screen import Screen, render_metadata
from memenvs.engine.seeds import checked_seed
from memenvs.engine.setup import Setup
from memenvs.engine.specs import TaskSpec
from memenvs.engine.state import Array, State, scalar_fields
from memenvs.engine.views import View, with_reply

_OUTCOME = scalar_fields(State)["outcome"][0]  # its lowest byte, which holds all of it


def task_options(options: dict[str, Any] | None) -> dict[str, Any]:
    """A copy of `reset`'s options, without the one that Minari's collector reads and passes on."""
    return {k: v for k, v in options.items() if k != "minari_autoseed"} if options else {}


class PoolEnv(gym.Env[Any, Any]):
    """All but `step`. It is most of an environment's cost, so each subclass has its fastest."""

    metadata = render_metadata()

    def __init__(self, pool: Slots, render_mode: str | None) -> None:
        self.pool = pool
        self.metadata = render_metadata()
        self.render_mode = render_mode
        self._screen = Screen(render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = None if seed is None else checked_seed(seed)
        self.pool.reset(seed, task_options(options), None, self)
        if seed is not None:
            super().reset(seed=seed)
        observation, info = self._present()
        return observation, info | self.pool.reset_info(0)

    def render(self) -> Any:
        return self._screen.render_first(self.pool)

    def close(self) -> None:
        self._screen.close()
        self.pool.close()

    def _present(self) -> tuple[Any, dict[str, Any]]:
        """The observation and `info`, after drawing them if there is a window."""
        raise NotImplementedError


class TaskEnv(PoolEnv):
    """What `gym.make` returns for a task's id."""

    pool: Pool

    def __init__(
        self, task_id: str, view: str | None = None, render_mode: str | None = None, **dials: Any
    ) -> None:
        self.setup = Setup(task_id, dials)
        self.view = View(self.setup, view)
        super().__init__(Pool(self.view, 1), render_mode)
        self.batch = self.pool.batch
        self.observation_space = self.view.observation_space()
        self.action_space = self.view.action_space()
        self._bare = self.view.name == "array" and not self.setup.public
        self._bare &= self.setup.task.mask is None and render_mode != "human"
        self._config = self.setup.layout.config
        self._actions = np.zeros(1, np.int64)
        self._outputs = (np.zeros(1), np.zeros((4, 1), bool), np.zeros(1))

    @property
    def spec(self) -> Any:
        """What `gym.make` gave it, with the time limit added."""
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        vars(self)["spec"] = spec and TaskSpec.of(spec, self.setup.time_limit)

    @property
    def dials(self) -> Any:
        """The resolved dials; on a ladder, those of the present rung."""
        return self.batch.setup_of().dials

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        batch = self.batch
        if seed is not None or options or not batch.started:
            return super().reset(seed=seed, options=options)
        batch.memory[0, _OUTCOME] = DUE  # short episodes reset often, so this is as lean as `step`
        rows, actions = self.pool.arrays, self._actions
        self.setup.advance(
            batch.memory, self._config, batch.limits, loops.LOOK, actions, rows, *self._outputs
        )
        observation, info = self._present()
        return observation, info | self.pool.reset_info(0) if self.view.is_text else info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        # `Pool.advance` makes new arrays, which would take longer than the rest of this step.
        batch, arrays, reply = self.batch, self.pool.arrays, ""
        if self.view.is_text:
            self._actions[0], reply = self.view.parse(action, arrays[0], batch.setup_of())
        else:
            try:
                self._actions[0] = operator.index(action)
            except (TypeError, OverflowError):
                batch.refuse_action(action)
        rewards, flags, scores = self._outputs
        ended = self.setup.advance(
            batch.memory,
            self._config,
            batch.limits,
            loops.STEP,
            self._actions,
            arrays,
            rewards,
            flags,
            scores,
        )
        if ended < 0:
            batch.refuse(ended, self._actions)
        observation, info = (arrays[0].copy(), {}) if self._bare else self._present(reply)
        if not ended:
            return observation, rewards.item(), False, False, info
        info["is_success"] = flags.item(loops.SUCCEEDED)
        info["score"] = scores.item()
        terminated = flags.item(loops.TERMINATED)
        return observation, rewards.item(), terminated, not terminated, info

    def action_masks(self) -> Array:
        """1 for each action that is useful now, as int8; all ones if the task has no mask."""
        mask: Array = self.setup.row_masks(self.pool.arrays, self.batch.memory)[0]
        return mask

    def _present(self, reply: str = "") -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        arrays = self.pool.arrays
        info = {} if self._bare else self.view.single_info(self.batch, arrays)
        if self.view.name == "array":
            return arrays[0].copy(), info
        if self.view.is_text:
            return with_reply(reply, self.batch.setup_of().words.describe(arrays[0])), info
        return self.view.show(self.batch, arrays)[0], info
