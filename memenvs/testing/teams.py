"""A PettingZoo parallel environment as one Gymnasium environment, so that every check applies."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from gymnasium import spaces


def is_team(env: Any) -> bool:
    """Whether this is a parallel environment. Those that take turns have `last`."""
    return hasattr(env, "possible_agents") and not hasattr(env, "last")


def make_joint(make_env: Callable[..., Any], /, **dials: Any) -> JointEnv:
    return JointEnv(make_env(**dials))


class JointEnv(gym.Env[Any, Any]):
    """Observations, actions and `info` by agent, and the mean reward. It ends with its last agent.

    An agent that is not playing shows a fixed member of its space, and its action is dropped.
    """

    def __init__(self, team: Any) -> None:
        self.team = team
        agents = team.possible_agents
        self.observation_space = spaces.Dict({a: team.observation_space(a) for a in agents})
        self.action_space = spaces.Dict({a: team.action_space(a) for a in agents})
        self.render_mode = getattr(team, "render_mode", None)
        self.max_cycles = getattr(self._clock, "max_cycles", None)  # the time_limit check's

    @property
    def _clock(self) -> Any:
        """What holds the time limit. Several of PettingZoo's keep their game in `env`."""
        inner = self.team.unwrapped
        return inner if hasattr(inner, "max_cycles") else getattr(inner, "env", inner)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if self.max_cycles is not None:
            self._clock.max_cycles = self.max_cycles
        observations, infos = self.team.reset(seed=seed, options=options)
        return self._everyone(observations), infos

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        playing = {agent: action[agent] for agent in self.team.agents}
        observations, rewards, terminations, truncations, infos = self.team.step(playing)
        over = not self.team.agents
        terminated = over and all(terminations.values())
        truncated = over and any(truncations.values())
        if over and not (terminated or truncated):
            raise ValueError("no agent is left, but one was neither terminated nor truncated")
        reward = sum(rewards.values()) / max(1, len(rewards))
        return self._everyone(observations), reward, terminated, truncated, infos

    def render(self) -> Any:
        return self.team.render()

    def close(self) -> None:
        self.team.close()

    def _everyone(self, observations: dict[Any, Any]) -> dict[Any, Any]:
        absent = {}
        for agent in self.team.possible_agents:
            if agent not in observations:
                space = copy.deepcopy(self.team.observation_space(agent))
                space.seed(0)
                absent[agent] = space.sample()
        return observations | absent if absent else observations
