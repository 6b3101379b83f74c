"""A task as a native Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from memenvs.engine import loops
from memenvs.engine.batch import Batch
from memenvs.engine.rules import PLAYING
from memenvs.engine.screen import RENDER_FPS, RENDER_MODES, Screen
from memenvs.engine.seeds import checked_seed
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.engine.views import View


class TaskVectorEnv(VectorEnv[Any, Any, Any]):
    """What `gym.make_vec` returns for a task's id. It behaves as Gymnasium's `SyncVectorEnv`."""

    def __init__(
        self,
        task_id: str,
        num_envs: int = 1,
        view: str | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **dials: Any,
    ) -> None:
        self.setup = Setup(task_id, dials)
        self.view = View(self.setup, view)
        self.batch = Batch(self.setup, num_envs, accepts_no_move=self.view.is_text)
        if max_episode_steps is not None:  # as the TimeLimit that gym.make would add
            limit = Setup(task_id, dials | {"max_steps": max_episode_steps}).time_limit
            self.batch.limits[2] = min(limit, self.setup.time_limit)
        self.num_envs = self.batch.size
        self.autoreset_mode = checked_autoreset_mode(autoreset_mode)
        self.metadata = {
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "autoreset_mode": self.autoreset_mode,
        }
        self.render_mode = render_mode
        self._screen = Screen(render_mode)
        self._replies: list[str] = []  # text view: each slot's reply to text that was no command
        self.single_observation_space = self.view.observation_space()
        self.single_action_space = self.view.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def dials(self) -> Any:
        """The resolved dials."""
        return self.setup.dials

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        chosen, seeds, seeded = plan_reset(self, self.batch.started, seed, mask)
        seeded &= chosen
        observations = self.batch.restart(seeds[seeded], seeded, chosen, options)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        return self._present(observations, chosen, chosen)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        batch, fresh = self.batch, None
        next_step = self.autoreset_mode is AutoresetMode.NEXT_STEP
        if self.view.is_text:
            fresh = batch.column("outcome") != PLAYING
            actions, replies = self._parse(actions)
        observations, rewards, flags, scores, count = batch.step(actions, reset_ended=next_step)
        if self.view.is_text:
            self._replies = replies
        shown, info = self._present(observations, None, fresh)
        if count:
            ended = flags[loops.ENDED]
            _add(info, {"is_success": flags[loops.SUCCEEDED], "score": scores}, ended)
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                shown, info = self._reset_now(shown, info, ended)
        return shown, rewards, flags[loops.TERMINATED], flags[loops.TRUNCATED], info

    def action_masks(self) -> Array:
        """One int8 row per environment: 1 for each action that is useful now."""
        return self.setup.masks(self.batch.look())

    def render(self) -> tuple[Any, ...] | None:
        return self._screen.render(self.batch, self.num_envs)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_screen"):  # also called on an object whose dials were refused
            self._screen.close()

    def _parse(self, commands: Any) -> tuple[list[int], list[str]]:
        sized = isinstance(commands, Sequence | np.ndarray) and not isinstance(commands, str)
        if not sized or len(commands) != self.num_envs:
            raise ValueError(f"actions must be {self.num_envs} strings, not {commands!r:.80}")
        parsed = list(map(self.view.parse, commands, self.batch.look()))
        return [action for action, _ in parsed], [reply for _, reply in parsed]

    def _present(
        self,
        observations: Array,
        reported: Array | None,
        fresh: Array | None,
    ) -> tuple[Any, dict[str, Any]]:
        """Observations, and `info` for the `reported` slots (None is all); `fresh` just began."""
        info: dict[str, Any] = {}
        if columns := self.view.info(self.batch, observations):
            _add(info, columns, np.ones(self.num_envs, bool) if reported is None else reported)
        if self.view.is_text and fresh is not None:
            for slot in fresh.nonzero()[0].tolist():
                self._add_info(info, self.view.reset_info(), slot)
                if self._replies:
                    self._replies[slot] = ""
        if self.render_mode == "human":
            self.render()
        return self.view.show(self.batch, observations, self._replies), info

    def _reset_now(
        self, last: Any, last_info: dict[str, Any], ended: Array
    ) -> tuple[Any, dict[str, Any]]:
        final_observations = np.full(self.num_envs, None, object)
        for slot in ended.nonzero()[0].tolist():
            final_observations[slot] = last[slot]
        final_info: dict[str, Any] = {}
        _add(final_info, {k: v for k, v in last_info.items() if not k.startswith("_")}, ended)
        shown, info = self._present(self.batch.reset(ended), None, ended)
        _add(info, {"final_obs": final_observations, "final_info": final_info}, ended)
        return shown, info


def _add(info: dict[str, Any], columns: dict[str, Any], present: Array) -> None:
    for key, values in columns.items():
        info[key], info[f"_{key}"] = values, present.copy()


def checked_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """The mode, from itself or its string value."""
    try:
        return AutoresetMode(mode)
    except ValueError:
        allowed = ", ".join(repr(known.value) for known in AutoresetMode)
        raise ValueError(
            f"autoreset_mode must be an AutoresetMode or one of {allowed}, not {mode!r}"
        ) from None


def plan_reset(
    envs: VectorEnv[Any, Any, Any], started: bool, seed: Any, mask: Any
) -> tuple[Array, Array, Array]:
    """The slots to reset, each slot's seed, and whether it has one. A first reset seeds all."""
    chosen = checked_reset_mask(mask, envs.num_envs)
    if not started and not chosen.all():
        raise ResetNeeded("reset every environment once before using reset_mask")
    seeds, seeded = slot_seeds(seed, envs.num_envs)
    if not started and not seeded.all():
        seeds[~seeded] = envs.np_random.integers(2**62, size=(~seeded).sum(), dtype=np.uint64)
        seeded[:] = True
    return chosen, seeds, seeded


def checked_reset_mask(mask: Any, size: int) -> Array:
    """The slots to reset: those of `options["reset_mask"]`, or all if it is None."""
    if mask is None:
        return np.ones(size, bool)
    chosen = np.array(mask)
    if chosen.shape != (size,) or chosen.dtype != bool:
        raise ValueError(
            f"reset_mask must be booleans of shape ({size},), "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    return chosen


def slot_seeds(seed: Any, size: int) -> tuple[Array, Array]:
    """Each slot's uint64 seed, and whether it has one. An integer s gives s, s + 1, ..."""
    if seed is None:
        return np.zeros(size, np.uint64), np.zeros(size, bool)
    if not isinstance(seed, Sequence | np.ndarray) or isinstance(seed, str):
        return np.arange(size, dtype=np.uint64) + np.uint64(checked_seed(seed)), np.ones(size, bool)
    if len(seed) != size:
        raise ValueError(f"seed must be one integer or {size} of them, not {len(seed)}")
    seeds = [0 if each is None else checked_seed(each) for each in seed]
    return np.array(seeds, np.uint64), np.array([each is not None for each in seed])
