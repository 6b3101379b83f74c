"""SuperSuit's batches, which follow neither Gymnasium's vector API nor Stable-Baselines3's."""

from __future__ import annotations

import copy
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from memenvs.baselines.vector.vec_env import ArrayVecEnv, Step, report_in
from memenvs.engine.state import Array
from memenvs.engine.totals import count_step
from memenvs.evaluation.foreign import MaskReader


def is_supersuit(env: Any) -> bool:
    """Whether this is a batch that SuperSuit made. Asking does not import it."""
    if (vector := sys.modules.get("supersuit.vector")) is None:
        return False
    from supersuit.vector.sb3_vector_wrapper import SB3VecEnvWrapper

    batches = vector.ConcatVecEnv, vector.ProcConcatVec, vector.MarkovVectorEnv
    return isinstance(env, (*batches, SB3VecEnvWrapper))


def reset_copies(envs: Any, seed: int | None, options: Any) -> tuple[Any, list[dict[str, Any]]]:
    """`reset`. Over several processes, SuperSuit's gives copies equal seeds and garbles `info`."""
    if not isinstance(envs, sys.modules["supersuit.vector"].ProcConcatVec):
        observations, infos = envs.reset(seed=seed, options=options)
        return observations, infos
    for pipe, first in zip(envs.pipes, envs.idx_starts, strict=False):
        pipe.send(("reset", (None if seed is None else seed + first, options)))
    infos = [{} for _ in range(envs.num_envs)]
    for part, first in zip(envs._receive_info(), envs.idx_starts, strict=False):
        for row, info in part:
            infos[first + row] = info
    return copy.deepcopy(envs.observations_buffers), infos


class SuperSuitVecEnv(ArrayVecEnv):
    """Takes off SuperSuit's own `VecEnv` layer, which cannot be seeded and hides time limits."""

    def __init__(self, envs: Any) -> None:
        self.envs: Any = envs.venv if isinstance(envs, VecEnvWrapper) else envs
        super().__init__(self.envs.num_envs, self.envs.observation_space, self.envs.action_space)

    def reset(self) -> Any:
        seed, options = self._reset_arguments()
        observations, self.reset_infos = reset_copies(self.envs, seed, options or None)
        self.totals[:] = 0
        self._read_masks(self.reset_infos)
        return observations

    def advance(self, actions: Array) -> Step:
        observations, rewards, terminated, truncated, infos = self.envs.step(actions)
        self._read_masks(infos)  # after an ending, these are the new episode's
        ends = np.logical_or(terminated, truncated)
        finals = [info.get("terminal_observation") for info in infos]
        timed_out = ends & np.logical_not(terminated) & [last is not None for last in finals]
        scores, wins = (
            np.array([info.get(key, np.nan) for info in infos], float)
            for key in ("score", "is_success")
        )
        episodes = count_step(self.totals, np.asarray(rewards, float), ends, scores, wins)
        ending = ends, timed_out, finals.__getitem__, episodes
        reports = [report_in(infos[slot]) for slot in ends.nonzero()[0].tolist()]
        return Step(
            observations,
            rewards,
            *ending,
            lambda: self._add_endings([dict(info) for info in infos], *ending),
            reports=reports,
        )

    def get_images(self) -> Sequence[Array | None]:
        return [self.envs.render()]

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        _refuse(attr_name)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "render":
            _refuse(method_name)
        frame = self.envs.render()  # of the first environment, which is all that SuperSuit draws
        return [None if row else frame for row in self._get_indices(indices)]

    def _read_masks(self, infos: Sequence[dict[str, Any]]) -> None:
        if (masks := MaskReader(None)(infos)) is not None:
            self.masks = masks


def _refuse(name: str) -> NoReturn:
    raise AttributeError(
        f"SuperSuit gives no way to {name!r} of its environments; "
        "see to it before they are copied, or use make_vec_env"
    )
