"""A task as a Gymnasium environment."""

from __future__ import annotations

import operator
from typing import Any

import gymnasium as gym
import numpy as np

from memenvs.engine import loops
from memenvs.engine.batch import Batch
from memenvs.engine.screen import RENDER_FPS, RENDER_MODES, Screen
from memenvs.engine.seeds import checked_seed
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.engine.views import View, with_reply


class TaskEnv(gym.Env[Any, Any]):
    """What `gym.make` returns for a task's id."""

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self, task_id: str, view: str | None = None, render_mode: str | None = None, **dials: Any
    ) -> None:
        self.setup = Setup(task_id, dials)
        self.view = View(self.setup, view)
        self.batch = Batch(self.setup, 1, accepts_no_move=self.view.is_text)
        self.observation_space = self.view.observation_space()
        self.action_space = self.view.action_space()
        self.metadata = dict(self.metadata)  # Gymnasium's vector classes write into it
        self.render_mode = render_mode
        self._screen = Screen(render_mode)
        task = self.setup.task
        self._bare = self.view.name == "array" and not task.public and task.mask is None
        self._actions = np.zeros(1, np.int64)
        self._outputs = (np.zeros(1), np.zeros((4, 1), bool), np.zeros(1))
        self._observations = np.zeros((1, self.setup.observation_size), np.float32)

    @property
    def dials(self) -> Any:
        """The resolved dials."""
        return self.setup.dials

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is None and self.batch.started and not options:
            self._observations = self.batch.reset()
        else:
            seed = None if seed is None else checked_seed(seed)
            first = seed
            if seed is None and not self.batch.started:
                first = int(self.np_random.integers(2**62))
            seeds = np.array([] if first is None else [first], np.uint64)
            self._observations = self.batch.restart(seeds, slice(len(seeds)), [0], options or {})
            super().reset(seed=seed)
        if self.render_mode == "human":
            self.render()
        observation, info = self._present()
        return observation, info | self.view.reset_info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch, setup, reply = self.batch, self.setup, ""
        if self.view.is_text:
            self._actions[0], reply = self.view.parse(action, self._observations[0])
        else:
            try:
                self._actions[0] = operator.index(action)
            except (TypeError, OverflowError):
                batch.refuse_action(action)
        rewards, flags, scores = self._outputs
        ended = setup.advance(
            batch.memory,
            setup.layout.config,
            batch.limits,
            loops.STEP,
            self._actions,
            self._observations,
            rewards,
            flags,
            scores,
        )
        if ended < 0:
            batch.refuse(ended, self._actions)
        if self.render_mode == "human":
            self.render()
        observation, info = self._present(reply)
        if not ended:
            return observation, rewards.item(), False, False, info
        info["is_success"] = flags.item(loops.SUCCEEDED)
        info["score"] = scores.item()
        terminated = flags.item(loops.TERMINATED)
        return observation, rewards.item(), terminated, not terminated, info

    def action_masks(self) -> Array:
        """1 for each action that is useful now, as int8; all ones if the task has no mask."""
        return self.setup.single_mask(self._observations)

    def render(self) -> Any:
        frames = self._screen.render(self.batch)
        return frames[0] if frames else None

    def close(self) -> None:
        self._screen.close()

    def _present(self, reply: str = "") -> tuple[Any, dict[str, Any]]:
        observation = self._observations[0]
        if self._bare:
            return observation.copy(), {}
        info = self.view.single_info(self.batch, self._observations)
        if self.view.is_text:
            return with_reply(reply, self.setup.words.describe(observation)), info
        return self.view.show(self.batch, self._observations.copy())[0], info
