"""Other people's vector environments, behind the `advance` that `MemoryPPO` calls."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from memenvs.baselines.vector.vec_env import ArrayVecEnv, Step, report_in
from memenvs.engine.stand_ins import stand_ins
from memenvs.engine.state import Array
from memenvs.engine.totals import RETURN, count_step
from memenvs.engine.vector import PoolVectorEnv, TaskVectorEnv
from memenvs.evaluation.foreign import MaskReader, pick


class GymVecEnv(ArrayVecEnv):
    """A Gymnasium vector environment, in any autoreset mode."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        self.envs = envs
        self.render_mode = envs.render_mode
        # Gymnasium's own classes share one metadata dictionary, so their attribute is surer.
        declared = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.mode = AutoresetMode(getattr(envs.unwrapped, "autoreset_mode", declared))
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = envs.metadata | self.metadata
        self._idle = np.zeros(self.num_envs, bool)
        self._unknown = np.full(self.num_envs, np.nan)
        self._reader = MaskReader(self._find_mask_method())

    def reset(self) -> Any:
        seed, options = self._reset_arguments()
        observations, info = self.envs.reset(seed=seed, options=options or None)
        self.reset_infos = [_own_info(info, slot) for slot in range(self.num_envs)]
        self.totals[:] = 0
        self._idle = np.zeros(self.num_envs, bool)
        self.masks = None
        self._read_masks(info)
        return observations

    def advance(self, actions: Array, reset_now: bool = False) -> Step:
        observations, rewards, terminated, truncated, info = self.envs.step(actions)
        ends = np.logical_or(terminated, truncated)
        idle = self._idle if self._idle.any() else None
        self._read_masks(info)
        same_step = self.mode is AutoresetMode.SAME_STEP
        last_info = info.get("final_info", {}) if same_step else info
        scores = wins = self._unknown
        if ends.any():
            scores, wins = self._column(last_info, "score"), self._column(last_info, "is_success")
        episodes = count_step(self.totals, np.asarray(rewards, float), ends, scores, wins)
        if idle is not None:
            self.totals[idle] = 0
        finals = {}
        reports: list[dict[str, Any]] = []
        reset_info = info if same_step else {}
        self._idle = np.zeros_like(ends)
        if len(episodes):
            finals = {
                slot: info["final_obs"][slot] if same_step else pick(observations, slot)
                for slot in ends.nonzero()[0].tolist()
            }
            reports = [{}] * len(finals)
            if "episode" in last_info:
                reports = [report_in(_own_info(last_info, slot)) for slot in finals]
            if self.mode is AutoresetMode.NEXT_STEP and not reset_now:
                self._idle = ends
            elif not same_step:
                observations, reset_info = self.envs.reset(options={"reset_mask": ends})
                self._read_masks(reset_info)

        def infos() -> list[dict[str, Any]]:
            found = [_own_info(last_info if end else info, slot) for slot, end in enumerate(ends)]
            begun = {k: v for k, v in reset_info.items() if k not in ("final_obs", "final_info")}
            for slot in finals:
                self.reset_infos[slot] = _own_info(begun, slot)
            return self._add_endings(found, ends, timed_out, finals.get, episodes)

        timed_out = ends & np.logical_not(terminated)
        return Step(
            observations, rewards, ends, timed_out, finals.get, episodes, infos, idle, reports
        )

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        # Stable-Baselines3 cannot skip a step, so here a next-step reset is brought forward.
        step = self.advance(self._actions, reset_now=True)
        return step.observations, step.rewards.astype(np.float32), step.ends, step.infos()

    def get_images(self) -> Sequence[Array | None]:
        frames: Any = self.envs.render()
        return frames or [None] * self.num_envs

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        inner: Any = self.envs.unwrapped
        rows = list(self._get_indices(indices))
        if attr_name == "render_mode":
            return [self.render_mode for _ in rows]
        if attr_name == "action_masks" and self.masks is not None:
            return [functools.partial(self._mask, row) for row in rows]
        if isinstance(inner, AsyncVectorEnv):
            self._require(attr_name)
            values = inner.call("get_wrapper_attr", attr_name)  # its `get_attr` runs a method
            return [values[row] for row in rows]
        if (envs := self._singles(rows)) is None:
            if hasattr(inner, "get_attr"):
                values = inner.get_attr(attr_name)
                return [values[row] for row in rows]
            return [getattr(inner, attr_name) for _ in rows]
        of_batch = isinstance(inner, PoolVectorEnv) and hasattr(inner, attr_name)
        return [
            getattr(inner, attr_name)
            if of_batch and not env.has_wrapper_attr(attr_name)
            else env.get_wrapper_attr(attr_name)
            for env in envs
        ]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        rows = list(self._get_indices(indices))
        if (envs := self._singles(rows)) is not None:
            for env in envs:
                env.set_wrapper_attr(attr_name, value)
            return
        values = self.get_attr(attr_name) if indices is not None else [value] * self.num_envs
        for row in rows:
            values[row] = value
        inner: Any = self.envs.unwrapped
        inner.set_attr(attr_name, values)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        rows = list(self._get_indices(indices))
        if method_name == "render":
            frames = self.get_images()
            return [frames[row] for row in rows]
        if method_name == "action_masks" and self.masks is not None:
            return list(self.masks[rows])
        if (envs := self._singles(rows)) is not None:
            return [env.get_wrapper_attr(method_name)(*args, **kwargs) for env in envs]
        inner: Any = self.envs.unwrapped
        if rows != list(range(self.num_envs)):
            raise ValueError(
                f"{type(inner).__name__} calls a method on all its environments; to choose some, "
                "use a SyncVectorEnv or Stable-Baselines3's SubprocVecEnv"
            )
        if isinstance(inner, AsyncVectorEnv):
            self._require(method_name)
        return list(inner.call(method_name, *args, **kwargs))

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        inner, rows = self.envs.unwrapped, list(self._get_indices(indices))
        if wrapper_class is not Monitor:
            if isinstance(inner, SyncVectorEnv):
                return [is_wrapped(inner.envs[row], wrapper_class) for row in rows]
            if isinstance(inner, AsyncVectorEnv):
                layers = inner.call("__str__")  # "<Outer<Inner<Env>>>"
                return [f"<{wrapper_class.__name__}<" in layers[row] for row in rows]
        return super().env_is_wrapped(wrapper_class, rows)

    def _singles(self, rows: list[int]) -> Sequence[Any] | None:
        """These environments, if they can be reached one by one."""
        inner = self.envs.unwrapped
        if isinstance(inner, PoolVectorEnv):
            return stand_ins(inner, rows)
        return [inner.envs[row] for row in rows] if isinstance(inner, SyncVectorEnv) else None

    def _require(self, name: str) -> None:
        """An AsyncVectorEnv's worker would end on the AttributeError."""
        inner: Any = self.envs.unwrapped
        if not all(inner.call("has_wrapper_attr", name)):
            raise AttributeError(f"the environments have no attribute {name!r}")

    def _mask(self, row: int) -> Any:
        return self.env_method("action_masks", indices=row)[0]

    def _column(self, info: dict[str, Any], key: str) -> Array:
        if key not in info:
            return self._unknown
        return np.where(info.get(f"_{key}", True), info[key], np.nan).astype(float)

    def _find_mask_method(self) -> Callable[[], Any] | None:
        layer: Any = self.envs
        while not hasattr(layer, "action_masks") and isinstance(layer, VectorWrapper):
            layer = layer.env
        if isinstance(layer, TaskVectorEnv):  # it has the method even when its task has no mask
            return None
        if hasattr(layer, "action_masks"):
            return lambda: layer.action_masks()
        if isinstance(layer, SyncVectorEnv) and MaskReader.of(layer.envs[0]).method is None:
            return None
        if hasattr(layer, "call") and all(layer.call("has_wrapper_attr", "action_masks")):
            return lambda: layer.call("action_masks")
        return None

    def _read_masks(self, info: dict[str, Any]) -> None:
        """A slot of which `info` tells nothing keeps its mask."""
        if (masks := self._reader(info)) is not None:
            told = np.reshape(
                self._reader.method is not None or info.get("_action_mask", True), (-1, 1)
            )
            self.masks = np.where(told, masks, True if self.masks is None else self.masks)


class Sb3Feed:
    """A Stable-Baselines3 `VecEnv` that has just been reset, with `advance` and `masks`."""

    def __init__(self, env: VecEnv) -> None:
        self.env = env
        self._totals = np.zeros((env.num_envs, 2))
        self._base = env
        while isinstance(self._base, VecEnvWrapper) and isinstance(self._base.venv, VecEnv):
            self._base = self._base.venv
        # SuperSuit's wraps no VecEnv: it has no `has_attr`, and a step's info is the new episode's.
        self._complete = not isinstance(self._base, VecEnvWrapper)
        has_method = self._complete and env.has_attr("action_masks")
        self._reader = MaskReader(
            functools.partial(env.env_method, "action_masks") if has_method else None
        )
        self.masks = self._reader(self._base.reset_infos)

    def advance(self, actions: Array) -> Step:
        observations, rewards, ends, infos = self.env.step(actions)
        ends, unknown = np.asarray(ends, bool), np.full(len(ends), np.nan)
        episodes = count_step(self._totals, np.asarray(rewards, float), ends, unknown, unknown)
        timed_out, current = np.zeros(len(ends), bool), list(infos)
        reports = []
        for slot, episode in zip(ends.nonzero()[0].tolist(), episodes, strict=True):
            info = infos[slot]
            timed_out[slot] = info.get("TimeLimit.truncated") and "terminal_observation" in info
            episode[:RETURN] = info.get("score", np.nan), info.get("is_success", np.nan)
            reports.append(report_in(info))
            if monitor := reports[-1]:  # its figures are from before any reward scaling
                episode[RETURN:] = monitor["r"], monitor["l"]
            if self._complete:
                current[slot] = self._base.reset_infos[slot]
        if (masks := self._reader(current)) is not None:
            self.masks = masks
        return Step(
            observations,
            rewards,
            ends,
            timed_out,
            lambda slot: infos[slot]["terminal_observation"],
            episodes,
            lambda: infos,
            reports=reports,
        )


def _own_info(info: dict[str, Any], slot: int) -> dict[str, Any]:
    return {
        key: _own_info(values, slot) if isinstance(values, dict) else values[slot]
        for key, values in info.items()
        if f"_{key}" in info and info[f"_{key}"][slot]
    }
