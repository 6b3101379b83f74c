"""Stable-Baselines3 vector environments that can also step without a dictionary per slot."""

from __future__ import annotations

import abc
import dataclasses
import functools
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from memenvs.baselines.networks.policy import has_masks
from memenvs.engine import loops, totals
from memenvs.engine.batch import ALL
from memenvs.engine.pool import Pool
from memenvs.engine.screen import RENDER_FPS, Screen
from memenvs.engine.seeds import checked_seed
from memenvs.engine.setup import NO_ROWS, Setup
from memenvs.engine.stand_ins import stand_ins
from memenvs.engine.state import Array
from memenvs.engine.totals import count_step
from memenvs.engine.views import View

SCORE, SUCCESS, RETURN, LENGTH = totals.SCORE, totals.SUCCESS, totals.RETURN, totals.LENGTH
NO_EPISODES = totals.NO_EPISODES
_NO_FINALS: dict[int, Any] = {}


class Step(NamedTuple):
    """One step of every slot. Slots whose episode ended have already begun the next."""

    observations: Any
    rewards: Array
    ends: Array
    timed_out: Array  # ended by a time limit alone
    final_observation: Callable[[int], Any]  # of a slot that ended
    episodes: Array  # a row for each slot that ended; score and success may be NaN
    infos: Callable[[], list[dict[str, Any]]]  # as Stable-Baselines3 expects them
    idle: Array | None = None  # slots that spent this step on a next-step autoreset
    reports: Sequence[dict[str, Any]] = ()  # a Monitor's, beside `episodes`; or none at all


class ArrayVecEnv(VecEnv):
    """A `VecEnv` whose `step` is built on `advance`, which `MemoryPPO` calls directly."""

    masks: Array | None = None  # for the latest observations
    metadata: dict[str, Any]

    def __init__(
        self, num_envs: int, observation_space: gym.Space[Any], action_space: gym.Space[Any]
    ) -> None:
        super().__init__(num_envs, observation_space, action_space)
        self.totals = np.zeros((num_envs, 2))  # each running episode's return and length
        self._born = time.time()

    @abc.abstractmethod
    def advance(self, actions: Array) -> Step:
        """Step every slot."""

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        step = self.advance(self._actions)
        return step.observations, step.rewards.astype(np.float32), step.ends, step.infos()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """At the next reset, slot i gets `seed + i`."""
        return super().seed(None if seed is None else checked_seed(seed))

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        # Episode statistics are in `info["episode"]`, which is all that Monitor is asked for.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _reset_arguments(self) -> tuple[int | None, dict[str, Any]]:
        """The seed and options that were set for this reset. They are used once."""
        seed, options = self._seeds[0], self._options[0]
        if any(other != options for other in self._options):
            raise ValueError(
                "every environment of this batch takes the same reset options; "
                "a DummyVecEnv takes one for each"
            )
        self._reset_seeds()
        self._reset_options()
        return seed, options

    def _add_endings(
        self,
        infos: list[dict[str, Any]],
        ends: Array,
        timed_out: Array,
        final_observation: Callable[[int], Any],
        episodes: Array,
    ) -> list[dict[str, Any]]:
        seconds = round(time.time() - self._born, 6)
        slots = ends.nonzero()[0].tolist()
        for slot, (score, success, total, length) in zip(slots, episodes.tolist(), strict=True):
            info = infos[slot]
            info["terminal_observation"] = final_observation(slot)
            info["TimeLimit.truncated"] = bool(timed_out[slot])
            own = {"r": total, "l": int(length), "t": seconds}
            info["episode"] = own | report_in(info) if "episode" in info else own
            if score == score:
                info["score"] = score
            if success == success:
                info["is_success"] = bool(success)
        return infos


class TaskVecEnv(ArrayVecEnv):
    """A task's native batch. Each member of a team is a slot of its own, beside its team mates."""

    def __init__(
        self, setup: Setup, n_envs: int, view: str = "array", render_mode: str | None = None
    ) -> None:
        self.setup = setup
        self.view = numeric_view(setup, view)
        self.pool = Pool(self.view, n_envs)
        self.batch = self.pool.batch
        self.team = setup.team_size
        self.render_mode = render_mode
        self._screen = Screen(render_mode)
        self._masked = has_masks(self.view)
        self._added: dict[int, dict[str, Any]] = {}
        super().__init__(self.pool.rows, self.view.observation_space(), self.view.action_space())
        self.metadata = {**self.metadata, "render_fps": RENDER_FPS}

    @property
    def dials(self) -> Any:
        """The resolved dials."""
        return self.setup.dials

    @functools.cached_property
    def spec(self) -> EnvSpec | None:
        """What makes one of these environments. Gymnasium has none for a team's."""
        if self.setup.team_shape:
            return None
        spec, preset = gym.spec(self.setup.id), Setup(self.setup.id).dial_values
        turned = {k: v for k, v in self.setup.dial_values.items() if (k, v) not in preset.items()}
        shown = {"view": self.view.name, "render_mode": self.render_mode}
        return dataclasses.replace(spec, kwargs=spec.kwargs | turned | shown)

    def reset(self) -> Array:
        if self._seeds[0] is None and not self.batch.started:
            self.seed()
        self.pool.reset(*self._reset_arguments())
        self.totals[:] = 0
        self.reset_infos = self._described(self.batch.public(), self.pool.arrays)
        return self._present()

    def advance(self, actions: Array) -> Step:
        pool, setup = self.pool, self.setup
        if setup.team_shape:
            _, rewards, flags, scores, ended = pool.advance(np.reshape(actions, self.batch.shape))
            rewards = rewards.reshape(-1)
            flags, scores = flags.repeat(self.team, axis=1), scores.repeat(self.team)
        else:
            _, rewards, flags, scores, ended = pool.advance(actions)
        public, last = self.batch.public() if setup.public else {}, pool.arrays
        ends, timed_out = flags[loops.ENDED], flags[loops.TRUNCATED]
        episodes = count_step(self.totals, rewards, ends, scores, flags[loops.SUCCEEDED])
        final_observation = pool.begin_ended() if ended else _NO_FINALS.get
        infos = functools.partial(
            self._infos, public, last, ends, timed_out, final_observation, episodes
        )
        return Step(self._present(), rewards, ends, timed_out, final_observation, episodes, infos)

    def look(self) -> Array:
        """The current observations."""
        self.pool.look()
        return self._present()

    def action_masks(self) -> Array:
        """One int8 row per slot: 1 for each action that is useful now."""
        return self.pool.action_masks()

    def get_images(self) -> Sequence[Array | None]:
        return self._screen.render(self.pool, self.pool.size) or [None] * self.pool.size

    def close(self) -> None:
        self._screen.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [
            getattr(self, attr_name)
            if not env.has_wrapper_attr(attr_name) and hasattr(self, attr_name)
            else env.get_wrapper_attr(attr_name)
            for env in stand_ins(self, self._get_indices(indices), self.team)
        ]

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name) or super().has_attr(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for env in stand_ins(self, self._get_indices(indices), self.team):
            env.set_wrapper_attr(attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":  # asked for at every step, so all in one go
            return list(self.action_masks()[rows])
        envs = stand_ins(self, rows, self.team)
        return [env.get_wrapper_attr(method_name)(*args, **kwargs) for env in envs]

    def _present(self) -> Array:
        if self._masked:
            self.masks = self.setup.row_masks(self.pool.arrays, self.batch.memory).astype(bool)
        shown: Array = self.pool.show()
        return shown

    def _infos(
        self, public: dict[str, Array], last: Array, ends: Array, *ending: Any
    ) -> list[dict[str, Any]]:
        infos = self._described(public, last)
        if (public or self.setup.task.mask) and len(rows := ends.nonzero()[0]):
            fresh = self._described(self.batch.public(), self.pool.arrays, rows)
            for row, info in zip(rows.tolist(), fresh, strict=True):
                self.reset_infos[row] = info
        return self._add_endings(infos, ends, *ending)

    def _described(
        self, public: dict[str, Array], arrays: Array, rows: Any = ALL
    ) -> list[dict[str, Any]]:
        """What a single environment's `info` always holds, for these rows."""
        infos: list[dict[str, Any]]
        if self.setup.task.mask is None:
            infos = [{} for _ in range(len(arrays[rows]))]
        else:
            # The end of a state row is all that masks read of it, and its slot may have moved on.
            rungs = public["rung"][rows, None].view(np.uint8) if self.setup.climbs else NO_ROWS
            infos = [{"action_mask": mask} for mask in self.setup.row_masks(arrays[rows], rungs)]
        for name, values in public.items():
            for info, value in zip(infos, values.repeat(self.team)[rows].tolist(), strict=True):
                info[name] = value
        return infos


def report_in(info: dict[str, Any]) -> dict[str, Any]:
    """What a Monitor wrote about the episode that ended with this `info`, if anything."""
    report = info.get("episode")
    return report if isinstance(report, dict) else {}


def numeric_view(setup: Setup, view: str | None) -> View:
    """A view that a network can read; "array" by default."""
    if view == "text":
        raise ValueError("networks read the 'array', 'state' or 'pixels' view, not 'text'")
    return View(setup, view or "array")
