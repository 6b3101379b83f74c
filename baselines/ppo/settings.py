"""The trainer's settings, with their defaults and limits. Nothing here imports torch."""

from __future__ import annotations

import dataclasses
import functools
import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memenvs.engine.dials import DialSpec, dial
from memenvs.registry import suggestion

MAX_ENVS = 2**16
FEW_ENVIRONMENTS = 32  # below this, the default rollout gets longer to make up for them


@dataclass(frozen=True, kw_only=True)
class Settings:
    """PPO's hyperparameters, under Stable-Baselines3's names where it has them."""

    hidden_size: int = dial(64, "Width of the encoder, core and head.", low=1, high=4096)
    n_envs: int = dial(128, "Environments that run side by side.", low=1, high=MAX_ENVS)
    n_steps: int = dial(32, "Steps of each environment in a rollout.", low=1, high=2**16)
    sequence_length: int | None = dial(
        None,
        "Steps that a gradient goes back. It must divide n_steps; None is all of them.",
        low=1,
        high=2**16,
    )
    batch_size: int = dial(
        1024, "Steps in a minibatch, rounded down to whole sequences.", low=1, high=2**24
    )
    n_epochs: int = dial(2, "Passes over each rollout.", low=1, high=1000)
    learning_rate: float = dial(3e-3, "Adam's step size.", low=0.0, high=10.0)
    lr_decay: float = dial(
        0.0,
        "The last share of training, over which the learning rate falls to 0.",
        low=0.0,
        high=1.0,
    )
    gamma: float = dial(0.99, "Discount.", low=0.0, high=1.0)
    gae_lambda: float = dial(0.95, "Trace decay of the advantage estimate.", low=0.0, high=1.0)
    clip_range: float = dial(0.2, "Clip of the probability ratio.", low=0.0, high=100.0)
    ent_coef: float = dial(0.01, "Weight of the entropy bonus.", low=0.0, high=100.0)
    vf_coef: float = dial(0.5, "Weight of the value loss.", low=0.0, high=1000.0)
    max_grad_norm: float = dial(0.5, "Clip of the gradient's norm.", low=0.0, high=1e9)
    normalize_advantage: bool = dial(True, "Standardise advantages in each minibatch.")
    target_kl: float | None = dial(
        None, "End an update once the KL divergence passes 1.5 times this.", low=0.0, high=100.0
    )

    def __post_init__(self) -> None:
        for spec in setting_specs():
            object.__setattr__(self, spec.name, spec.clean(getattr(self, spec.name)))
        if self.n_steps % self.span:
            raise ValueError(
                f"sequence_length ({self.span}) must divide n_steps ({self.n_steps}); "
                "change one of them"
            )

    @property
    def span(self) -> int:
        """The length of the sequences that an update sees."""
        return self.sequence_length or self.n_steps

    def decay(self, remaining: float) -> float:
        """The factor on the learning rate when this share of training remains."""
        return min(1.0, max(0.0, remaining) / self.lr_decay) if self.lr_decay else 1.0


@functools.cache
def setting_specs() -> tuple[DialSpec, ...]:
    """Each setting's type, default and limits."""
    hints = typing.get_type_hints(Settings)
    specs = []
    for field in dataclasses.fields(Settings):
        kind, *optional = typing.get_args(hints[field.name]) or [hints[field.name]]
        specs.append(DialSpec(field.name, kind, bool(optional), field.default, **field.metadata))
    return tuple(specs)


def fitted(values: Mapping[str, Any], n_envs: int) -> dict[str, Any]:
    """The values, with defaults that suit a ready-made batch of environments."""
    defaults = {"n_envs": min(n_envs, MAX_ENVS)}
    if n_envs < FEW_ENVIRONMENTS and not {"n_steps", "sequence_length"} & {*values}:
        span, count = Settings.n_steps, math.ceil(FEW_ENVIRONMENTS / n_envs)
        defaults |= {"n_steps": span * count, "sequence_length": span, "batch_size": 8 * span}
    return defaults | dict(values)


def make_settings(values: Mapping[str, Any]) -> Settings:
    """Settings from a mapping, or ValueError with the nearest name for an unknown key."""
    names = [spec.name for spec in setting_specs()]
    for name in values:
        if name not in names:
            hint = suggestion(name, names) or f"; choose from {', '.join(names)}"
            raise ValueError(f"there is no setting {name!r}{hint}")
    return Settings(**values)
