"""What Stable-Baselines3's users expect of MemoryPPO: its keywords, callbacks and logger."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from memenvs.baselines.vector.vec_env import Step
from memenvs.engine.state import Array

_INSTEAD = {
    "policy": "choose the network by core=",
    "policy_kwargs": "shape the network by hidden_size= and core_options=",
    "use_sde": "leave it out",
    "clip_range_vf": "leave it out, as values are never clipped",
    "rollout_buffer_class": "subclass MemoryPPO, and write after_rollout",
}
# People replace these so that Stable-Baselines3 need not unpickle them. We store none as a pickle.
_NEVER_PICKLED = ("observation_space", "action_space", "_last_obs", "_last_episode_starts")
NO_BUFFER = (
    "MemoryPPO keeps whole sequences, so it has no {}; in a callback's _on_rollout_end, "
    "self.locals['rollout'] has the observations, values, log_probs and advantages"
)


class Locals(dict[str, Any]):
    """A callback's `locals`."""

    def __missing__(self, name: str) -> Any:
        stored = name in ("rollout_buffer", "values", "log_probs", "obs_tensor")
        raise KeyError(NO_BUFFER.format(name) if stored else name)


def step_reporter(model: BaseAlgorithm, callback: BaseCallback) -> Callable[[Step, Array], bool]:
    """Counts each step and shows it to the callback, under the names that its PPO uses."""
    steps = itertools.count()

    def report(step: Step, actions: Array) -> bool:
        model.num_timesteps += model.n_envs
        seen = {"new_obs": step.observations, "rewards": step.rewards, "dones": step.ends}
        done = {"actions": actions, "clipped_actions": actions, "n_steps": next(steps)}
        callback.update_locals(seen | done | {"env": model.env, "infos": step.infos()})
        goes_on = callback.on_step()
        remember_episodes(model, step.episodes, step.reports)
        return goes_on

    return report


def remember_episodes(
    model: BaseAlgorithm, episodes: Array, reports: Sequence[Mapping[str, Any]]
) -> None:
    """Add finished episodes to the windows that the logger averages."""
    if model.ep_info_buffer is None or model.ep_success_buffer is None:
        return
    recent = slice(-model._stats_window_size, None)
    pairs = itertools.zip_longest(episodes[recent].tolist(), reports[recent])
    seconds = round(_seconds(model), 6)
    for (score, success, total, length), report in pairs:
        own = {"r": total, "l": int(length), "t": seconds, "score": score}
        model.ep_info_buffer.append({**own, **(report or {})})
        if not math.isnan(success):
            model.ep_success_buffer.append(bool(success))


def record_update(model: BaseAlgorithm, figures: Mapping[str, float]) -> None:
    """Give the logger an update's figures, for its next row."""
    for name, value in figures.items():
        model.logger.record(f"train/{name}", value)
    model.logger.record("train/n_updates", model._n_updates, exclude="tensorboard")


def dump_logs(model: BaseAlgorithm, iteration: int) -> None:
    """Write a row of the log, with the means over recent episodes."""
    record = model.logger.record
    for name, key in (("ep_rew_mean", "r"), ("ep_len_mean", "l"), ("score", "score")):
        values = [info[key] for info in model.ep_info_buffer or () if not math.isnan(info[key])]
        if values:
            record(f"rollout/{name}", float(np.mean(values)))
    if model.ep_success_buffer:
        record("rollout/success_rate", float(np.mean(model.ep_success_buffer)))
    if iteration:
        record("time/iterations", iteration, exclude="tensorboard")
    seconds = _seconds(model)
    record("time/time_elapsed", int(seconds), exclude="tensorboard")
    record("time/fps", int((model.num_timesteps - model._num_timesteps_at_start) / seconds))
    record("time/total_timesteps", model.num_timesteps, exclude="tensorboard")
    model.logger.dump(model.num_timesteps)


def _seconds(model: BaseAlgorithm) -> float:
    """Since `learn` was called."""
    return max((time.time_ns() - model.start_time) / 1e9, 1e-9)


def refuse_foreign(env: Any, settings: Mapping[str, Any]) -> None:
    """Raise ValueError, with the remedy, for what only Stable-Baselines3's own PPO takes."""
    if isinstance(env, str) and env.endswith("Policy"):
        raise ValueError(f"MemoryPPO takes no {env!r}; call it as MemoryPPO(env, core='lstm')")
    for name, remedy in _INSTEAD.items():
        if name in settings:
            raise ValueError(f"MemoryPPO has no setting {name!r}; {remedy}")
    if callable(settings.get("clip_range")):
        raise ValueError("clip_range must be a number; a callback can change model.clip_range")


def as_settings(custom_objects: Mapping[str, Any] | None) -> dict[str, Any]:
    """`load`'s `custom_objects` as keywords of the model."""
    settings = {k: v for k, v in (custom_objects or {}).items() if k not in _NEVER_PICKLED}
    if "lr_schedule" in settings:
        settings.setdefault("learning_rate", settings.pop("lr_schedule"))
    return settings
