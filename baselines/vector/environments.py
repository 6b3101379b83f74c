"""From an id or any kind of environment to a Stable-Baselines3 vector environment."""

from __future__ import annotations

import functools
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3.common.vec_env import VecEnv

from memenvs import registry
from memenvs.baselines.vector.adapters import GymVecEnv
from memenvs.baselines.vector.supersuit import SuperSuitVecEnv, is_supersuit, reset_copies
from memenvs.baselines.vector.vec_env import TaskVecEnv
from memenvs.engine.batch import MAX_SLOTS
from memenvs.engine.seeds import FOREIGN_SEEDS, training_seed
from memenvs.engine.setup import Setup
from memenvs.engine.structure import Structure
from memenvs.engine.views import View
from memenvs.evaluation.sb3 import origin_of
from memenvs.support.checks import checked_integer


def make_vec_env(
    id: str,
    n_envs: int = 128,
    *,
    view: str | None = None,
    seed: int | None = None,
    render_mode: str | None = None,
    **dials: Any,
) -> VecEnv:
    """`n_envs` environments as a Stable-Baselines3 `VecEnv`; for our tasks, the native batch.

    The view is "array" unless you ask for "state" or "pixels". On a multi-agent id every agent is
    one slot, so there are `n_envs` times as many slots as a team has members. Any other Gymnasium
    id works too, with `dials` as its keywords.
    """
    env: VecEnv
    if registry.is_task(id := registry.resolve(id)):
        env = TaskVecEnv(Setup(id, dials), n_envs, view or "array", render_mode)
    else:
        n_envs = checked_integer("n_envs", n_envs, 1, MAX_SLOTS)
        given: dict[str, Any] = {"view": view, "render_mode": render_mode}
        keywords = dials | {name: value for name, value in given.items() if value is not None}
        if id in registry.ids("lifelong"):
            envs = gym.make_vec(id, n_envs, autoreset_mode=AutoresetMode.SAME_STEP, **keywords)
        else:
            makers = [functools.partial(gym.make, id, **keywords)] * n_envs
            envs = SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)
        env = GymVecEnv(envs)
    if seed is not None:
        env.seed(seed)
    return env


def as_vec_env(env: Any) -> VecEnv:
    """A `VecEnv`, a Gymnasium vector environment or a single environment, as a `VecEnv`."""
    if is_supersuit(env):
        return SuperSuitVecEnv(env)
    if isinstance(env, VecEnv):
        return env
    if isinstance(env, gym.Env):
        single = env
        env = SyncVectorEnv([lambda: single], autoreset_mode=AutoresetMode.SAME_STEP)
    if not isinstance(env, VectorEnv):
        raise TypeError(
            "env must be an id, a Gymnasium environment or vector environment, or a "
            f"Stable-Baselines3 VecEnv, not {type(env).__name__}"
        )
    return GymVecEnv(env)


def bare_view(env: Any) -> View | None:
    """The task and view that an environment shows, unless a wrapper may have changed them."""
    origin = origin_of(env)
    if origin.id is None or not registry.is_task(origin.id) or origin.wrappers or origin.normaliser:
        return None
    return View(Setup(origin.id, origin.dials), origin.view)


def structure_of(env: Any) -> Structure:
    """The structure that an environment's task declares, or ValueError."""
    view = bare_view(env)
    if view is None or view.name == "pixels":
        raise ValueError(
            "structure needs a task's array or state view, with no wrapper that changes it; "
            "for another environment, give MemoryPPO a Structure of your own"
        )
    return view.setup.structure


def seed_for_training(env: VecEnv, run_seed: int, *keys: int) -> None:
    """Seed the next reset from a run's seed, outside the tuning and evaluation ranges."""
    seed = training_seed(run_seed, *keys)
    inner: Any = env.unwrapped
    if is_supersuit(inner):  # it has no `seed`, but later resets go on from this one
        reset_copies(inner, seed % FOREIGN_SEEDS, None)
    else:
        env.seed(seed if isinstance(inner, TaskVecEnv) else seed % FOREIGN_SEEDS)
