"""What an agent was trained on, so that it is scored there too."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from memenvs import registry
from memenvs.engine.state import Array
from memenvs.evaluation.arenas import Stage, Wrapper
from memenvs.evaluation.identity import file_digests, user_code
from memenvs.support.guard import CODE, FILE, differences


@dataclass(frozen=True)
class Normaliser:
    """The statistics of Stable-Baselines3's `VecNormalize`, for observations that are a Box."""

    mean: list[float]
    spread: list[float]
    clip: float

    def __call__(self, observations: Any) -> Array:
        """One observation or a batch, as the network saw it in training."""
        rows = np.reshape(observations, (-1, len(self.mean)))
        scaled = ((rows - self.mean) / self.spread).clip(-self.clip, self.clip)
        return np.asarray(scaled, np.float32).reshape(np.shape(observations))


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Whatever is not known is empty."""

    id: str | None = None
    dials: Mapping[str, Any] = field(default_factory=dict)
    view: str | None = None
    wrappers: Sequence[str] = ()  # the names of those that changed what it saw or did
    normaliser: Normaliser | None = None
    code: Mapping[str, str] = field(default_factory=dict)  # with the digests of its task and files

    def stage(
        self,
        env_id: str,
        dials: Mapping[str, Any],
        view: str | None = None,
        wrappers: Sequence[Wrapper] | None = None,
    ) -> Stage:
        """Where it plays. What the caller leaves out is as in training, or else this refuses.

        Its dials carry over only to its own id.
        """
        env_id = registry.resolve(env_id)
        if env_id == self.id:
            carried = {name: value for name, value in self.dials.items() if name not in dials}
            lost = {FILE + name: "gone" for name in carried}
            now = lost | user_code(env_id) | file_digests(carried)
            if changed := differences({CODE: self.code}, {CODE: now}):
                raise ValueError(
                    f"this agent was trained on {env_id}, and {changed[0]} since. Restore that, "
                    "or name the other file or id that it should play"
                )
            dials = {**self.dials, **dials}
        stage = Stage(env_id, dials, view or self.view, wrappers or ())
        if wrappers is None and self.wrappers:
            with contextlib.closing(stage.make_bare()) as env:
                lacking = [name for name in self.wrappers if name not in _layers(env)]
            if lacking:
                raise ValueError(
                    f"this agent was trained behind {', '.join(lacking)}. In Python, say how it "
                    "should see the environment with wrappers=[...], or wrappers=[] for none"
                )
        return stage


def _layers(env: Any) -> list[str]:
    return [type(env).__name__, *_layers(env.env)] if isinstance(env, gym.Wrapper) else []
