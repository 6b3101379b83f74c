"""Play one episode, and lay it out as Minari stores it."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from memenvs.baselines.datasets.policies import Behaviour
from memenvs.wrappers import batches

MAX_EPISODE_STEPS = 1_000_000
MAX_EPISODE_BYTES = 2**31
_UNTIL_THE_END = {"score": 0.0, "is_success": False}


class Recording(NamedTuple):
    columns: dict[str, Any]  # the fields of Minari's EpisodeBuffer
    summary: dict[str, Any]  # its episode metadata
    size: int  # roughly, in bytes


def play_episode(behaviour: Behaviour, seed: int, storage: Any) -> Recording:
    """`storage` has the spaces in which the episode is to be stored."""
    env, task = behaviour.env, behaviour.task
    observation, info = env.reset(seed=seed)
    behaviour.reset()
    observations, infos = [], []
    steps: list[tuple[Any, ...]] = []
    noisy = over = False
    size = each = 0
    while True:
        extra: dict[str, Any] = {"noisy": noisy} if behaviour.noise else {}
        if task is None:  # other environments may reuse their buffers
            observation, info = copy.deepcopy((observation, info))
        else:
            extra |= {"hidden_state": task.setup.hidden(task.batch.memory)[0], **_UNTIL_THE_END}
        observations.append(observation)
        infos.append(extra | info)
        if task is None or not steps:  # a task's steps are all of about one size
            each = _size(observation) + _size(infos[-1])
        size += each
        if over:
            break
        if len(steps) == MAX_EPISODE_STEPS or size > MAX_EPISODE_BYTES:
            raise ValueError(
                f"an episode passed the limit of {MAX_EPISODE_STEPS:,} steps or "
                f"{MAX_EPISODE_BYTES // 2**30} GiB; set max_episode_steps"
            )
        action, noisy = behaviour.act(observation, info)
        taken = action if isinstance(action, int | str) else copy.deepcopy(action)
        observation, reward, terminated, truncated, info = env.step(action)
        steps.append((taken, reward, terminated, truncated))
        over = terminated or truncated

    actions, rewards, terminations, truncations = zip(*steps, strict=True)
    columns = {
        "observations": _column(storage.observation_space, observations),
        "actions": _column(storage.action_space, actions),
        "rewards": np.array(rewards, float),
        "terminations": np.array(terminations, bool),
        "truncations": np.array(truncations, bool),
        "infos": _info_columns(infos),
    }
    # The names that Minari's own collector gives.
    paid = [float(reward) for reward in rewards]
    mean = sum(paid) / len(paid)
    spread = (sum((reward - mean) ** 2 for reward in paid) / len(paid)) ** 0.5
    figures = {"sum": sum(paid), "mean": mean, "std": spread, "max": max(paid), "min": min(paid)}
    summary = {"seed": seed} | {f"rewards_{name}": value for name, value in figures.items()}
    if task is not None:  # an episode that Gymnasium's TimeLimit cuts has no score
        summary |= {key: info[key] for key in _UNTIL_THE_END if key in info}
    return Recording(columns, summary, size)


def _column(space: spaces.Space[Any], members: Sequence[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _column(part, [m[key] for m in members]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_column(part, [m[i] for m in members]) for i, part in enumerate(space))
    return list(members) if isinstance(space, spaces.Text) else batches.stack(space, members)


def _info_columns(infos: list[dict[str, Any]]) -> dict[str, Any]:
    """The keys that every step has, if they hold numbers of one shape or lists of text."""
    columns: dict[str, Any] = {}
    for key in infos[0]:
        values = [info[key] for info in infos if key in info]
        if not isinstance(key, str) or len(values) < len(infos):
            continue
        if all(isinstance(v, list) and all(isinstance(line, str) for line in v) for v in values):
            columns[key] = ["\n".join(lines) for lines in values]
            continue
        try:
            column = np.array(values)
        except ValueError:  # their shapes differ
            continue
        if column.dtype.kind in "biuf" and column.size:
            columns[key] = column
    return columns


def _size(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    return len(value) if isinstance(value, str) else int(getattr(value, "nbytes", 8))
