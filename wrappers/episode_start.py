"""A flag on an episode's first observation."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from memenvs.wrappers.compiled import Features, Slot, after
from memenvs.wrappers.effects import SingleForm, Site, VectorForm
from memenvs.wrappers.streams import rule


@rule
def _episode_start(slot: Slot) -> bool:
    after(slot)[0] = slot.first
    return False


def _effect(site: Site) -> Features:
    return Features(site, _episode_start, "episode_start", [0], [1])


class EpisodeStart(SingleForm):
    """Adds a number that is 1 on the first observation of an episode, and 0 after it."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env, _effect)


class VectorEpisodeStart(VectorForm):
    """`EpisodeStart` for a vector environment."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(envs, _effect)
