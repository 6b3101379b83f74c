"""Looks through the environment of a Stable-Baselines3 model. It imports torch."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.wrappers import vector
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from memenvs.engine.views import View
from memenvs.evaluation.origins import Normaliser, Origin
from memenvs.support.records import as_json, check_storable

# These leave observations and actions as they are, or `predict` undoes what they do.
_TRANSPARENT: tuple[type, ...] = (
    *(Monitor, vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder),
    *(vec_env.VecTransposeImage, gym.RewardWrapper, gym.vector.VectorRewardWrapper),
    *(wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.Autoreset),
    *(wrappers.RenderCollection, wrappers.RecordVideo, wrappers.HumanRendering),
    *(wrappers.RecordEpisodeStatistics, wrappers.NormalizeReward),
    *(vector.RecordEpisodeStatistics, vector.NormalizeReward, vector.HumanRendering),
)


def origin_of_model(model: Any) -> Origin:
    """What any Stable-Baselines3 model is known to have been trained on."""
    if model.get_env() is not None:
        return origin_of(model.get_env())
    # Loaded without its environment. Only a VecNormalize leaves this mark on such a model.
    normalised = isinstance(model, OnPolicyAlgorithm) and model._last_original_obs is not None
    return Origin(wrappers=[vec_env.VecNormalize.__name__] * normalised)


def origin_of(env: Any) -> Origin:
    """The task that an environment of any kind shows, and what stands in front of it."""
    names: list[str] = []
    normaliser = None
    while (inner := _inside(env)) is not None:
        if isinstance(env, vec_env.VecNormalize):
            is_box = isinstance(env.observation_space, gym.spaces.Box)
            if env.norm_obs and is_box and not names and normaliser is None:
                normaliser = _normaliser(env)
            elif env.norm_obs:
                names.append(type(env).__name__)
        elif _changes_play(env):
            names.append(type(env).__name__)
        env = inner
    view = getattr(env, "view", None)
    if isinstance(env, vec_env.SubprocVecEnv | AsyncVectorEnv):
        view, remote = _in_other_processes(env)
        names += remote
    origin = Origin(wrappers=names, normaliser=normaliser)
    if not isinstance(view, View):
        return dataclasses.replace(origin, **_made_as(env))
    setup = view.setup
    return dataclasses.replace(origin, id=setup.id, dials=setup.dial_values, view=view.name)


def _made_as(env: Any) -> dict[str, Any]:
    """The id and keywords of another package's environment, if they can be stored."""
    spec = env.spec if isinstance(env, gym.Env) else None
    if spec is None or spec.id not in gym.registry:
        return {}
    usual, given = as_json(gym.spec(spec.id).kwargs), as_json(spec.kwargs)
    dials = {
        k: spec.kwargs[k]
        for k in given
        if k != "render_mode" and (k, given[k]) not in usual.items()
    }
    try:
        check_storable(dials=dials)
    except ValueError:
        return {}
    return {"id": spec.id, "dials": dials}


def _inside(env: Any) -> Any:
    if isinstance(env, gym.Wrapper | VectorWrapper):
        return env.env
    if isinstance(env, vec_env.VecEnvWrapper):
        return env.venv
    if isinstance(env, SyncVectorEnv | vec_env.DummyVecEnv):
        return env.envs[0]
    held = getattr(env, "envs", None)  # by an adapter from Gymnasium's batches
    return held if isinstance(held, VectorEnv) else None


def _changes_play(layer: Any) -> bool:
    """A subclass of a transparent wrapper is one too, if it keeps that `reset` and `step`."""
    if not isinstance(layer, gym.Wrapper | VectorWrapper | vec_env.VecEnvWrapper):
        return False
    if isinstance(layer, vec_env.VecEnvWrapper) and not isinstance(layer.venv, vec_env.VecEnv):
        return False  # an adapter, such as SuperSuit's
    for kind in type(layer).__mro__:
        if kind in _TRANSPARENT:
            return False
        if vars(kind).keys() & {"reset", "step", "step_async", "step_wait"}:
            break
    return True


def _in_other_processes(env: Any) -> tuple[Any, list[str]]:
    """There the wrappers are known only from the text "<Outer<Inner<Env>>>"."""
    call = env.call if isinstance(env, AsyncVectorEnv) else env.env_method
    ours = all(call("has_wrapper_attr", "setup")) and all(call("has_wrapper_attr", "view"))
    layers = re.findall(r"<(\w+)(?=<\w+[< ])", call("__str__")[0])
    names = [name for name in layers if name not in {kind.__name__ for kind in _TRANSPARENT}]
    return call("get_wrapper_attr", "view")[0] if ours else None, names


def _normaliser(env: Any) -> Normaliser:
    mean, spread = env.obs_rms.mean, np.sqrt(env.obs_rms.var + env.epsilon)
    return Normaliser(mean.ravel().tolist(), spread.ravel().tolist(), float(env.clip_obs))
