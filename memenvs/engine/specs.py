"""A task's `spec`, which names its time limit as Gymnasium's wrappers expect."""

from __future__ import annotations

import dataclasses
import sys
from typing import Any

from gymnasium.envs.registration import EnvSpec

_REBUILDERS = (EnvSpec.__module__, dataclasses.__name__)  # gym.make, and to_json through asdict


class TaskSpec(EnvSpec):
    """Gymnasium has one field for "episodes last this long" and for "add a TimeLimit".

    A task keeps its own limit. A second would mark a win on the last step as truncated, and outlive
    a change of dials. So what stores or rebuilds an environment finds only a wrapper's limit here.
    """

    own_limit: int | None = None

    @classmethod
    def of(cls, spec: EnvSpec, own_limit: int) -> TaskSpec:
        made = cls.__new__(cls)
        vars(made).update(vars(spec), own_limit=own_limit)
        return made

    @property
    def max_episode_steps(self) -> int | None:
        wrapped: int | None = vars(self)["max_episode_steps"]
        rebuilding = sys._getframe(1).f_globals.get("__name__") in _REBUILDERS
        return wrapped if rebuilding or wrapped else self.own_limit

    @max_episode_steps.setter
    def max_episode_steps(self, limit: int | None) -> None:
        vars(self)["max_episode_steps"] = limit

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, EnvSpec) and dataclasses.asdict(self) == dataclasses.asdict(other)
