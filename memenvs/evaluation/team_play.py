"""A team as one agent in one environment. Every member is its own copy of the agent."""

from __future__ import annotations

import copy
import random
import sys
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from memenvs.engine.players import Agent
from memenvs.engine.setup import Setup
from memenvs.engine.team import Team
from memenvs.evaluation.agents import mask_keyword


class CrewEnv(gym.Env[Any, Any]):
    """Steps take and give an entry for each member, and the mean reward. The spaces are one's."""

    def __init__(self, setup: Setup, view: str | None) -> None:
        self.team = team = Team(setup, view)
        self.observation_space = team.view.observation_space()
        self.action_space, self.action_masks = team.view.action_space(), team.masks

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self.team.reset(seed), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        shown, rewards, terminated, truncated, success, score = self.team.step(action)
        info = {"score": score, "is_success": success}
        return shown, sum(rewards) / len(rewards), terminated, truncated, info


class Crew:
    """Copies of an agent, as the one agent of a `CrewEnv`."""

    def __init__(self, agent: Agent, size: int) -> None:
        self._members: list[Any] = copies(agent, size)
        self._keyword = mask_keyword(agent.act)

    def reset(self) -> None:
        for member in self._members:
            member.reset()

    def act(self, observation: Sequence[Any], action_masks: Any = None) -> list[Any]:
        pairs = enumerate(zip(self._members, observation, strict=True))
        if name := self._keyword:
            return [member.act(own, **{name: action_masks[i]}) for i, (member, own) in pairs]
        return [member.act(own) for _, (member, own) in pairs]


def copies(agent: Agent, count: int) -> list[Agent]:
    """Deep copies that share neither memory nor random numbers, so they cannot collude.

    A model with Stable-Baselines3's `predict` keeps nothing about an episode, and is shared.
    """
    parts = getattr(agent, "__dict__", {}).values()
    shared = {id(part): part for part in parts if hasattr(part, "predict")}
    members = []
    for member in range(count):
        copied: dict[int, Any] = dict(shared)
        try:
            members.append(copy.deepcopy(agent, copied))
        except TypeError as error:
            raise TypeError(
                f"each member of a team is a deep copy of the agent, and {type(agent).__name__} "
                f"cannot be copied ({error}); give it a __deepcopy__ method"
            ) from error
        for key, part in copied.items():
            if key != id(part):  # what an agent chooses to share is left alone
                _branch(part, member)
    return members


def _branch(generator: Any, member: int) -> None:
    """If this is a random generator, move it to a stream of the member's own."""
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        bits.state = type(bits)([int(generator.integers(2**32)), member]).state
    elif isinstance(generator, np.random.RandomState):
        generator.seed([generator.randint(2**31), member])
    elif isinstance(generator, random.Random):
        generator.seed(member << 32 | generator.getrandbits(32))
    elif "torch" in sys.modules and isinstance(generator, sys.modules["torch"].Generator):
        generator.manual_seed(hash((generator.initial_seed(), member)))
