"""The built-in algorithms' names, and their settings with limits."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from memenvs.engine.dials import DialSpec, dial, dial_specs
from memenvs.support.checks import suggestion

MAX_ENVS = 2**16
FEW_ENVIRONMENTS = 32  # below this, the default rollout gets longer to make up for them
MEMORY_PPO, IMITATION, RECURRENT_PPO = "memory-ppo", "imitation", "sb3-recurrent-ppo"
STOCK = ("sb3-ppo", RECURRENT_PPO)  # these have their own networks, and take no core
SHARED, OWN = "shared", "own"  # blocks
MAX_LAYERS = 32
NETWORK = ("layers", "block", "convolution", "previous_action", "leak")  # around any core
# The network of the published probes, lives and plans, which stand beside a user's.
OWN_NETWORK: dict[str, Any] = {"block": OWN, "previous_action": False, "base_width": None}
SHAPE = ("hidden_size", *NETWORK, "structure", "object_size")  # all that shape a network
UNSAID = {"leak": 0.0, "updates_per_rollout": 1}  # a record names these only at other values


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every algorithm has. Subclass it as a frozen dataclass, with fields made by `dial`."""

    hidden_size: int = dial(64, "Width of the encoder, core and head.", low=1, high=4096)
    layers: int | None = dial(
        None, "Blocks, each with a core. None is the block's usual number.", low=1, high=MAX_LAYERS
    )
    block: str = dial(
        SHARED,
        "What surrounds a core: the block that all share, or only what it has of its own.",
        choices=(SHARED, OWN),
    )
    convolution: int = dial(
        0, "Above 0, the block has a convolution over this many steps.", low=0, high=16
    )
    previous_action: bool = dial(True, "Tell the network its last action, if its core has a state.")
    leak: float = dial(0.0, "The slope of the head's ReLU below 0.", low=0.0, high=0.5)
    n_envs: int = dial(128, "Environments that run side by side.", low=1, high=MAX_ENVS)
    learning_rate: float = dial(3e-3, "Adam's step size.", low=0.0, high=10.0)
    base_width: int | None = dial(
        64,
        "The width at which the learning rate applies as it is. None is every width.",
        low=1,
        high=4096,
    )
    lr_decay: float = dial(
        0.0,
        "The learning rate falls to 0 over this final fraction of training.",
        low=0.0,
        high=1.0,
    )
    max_grad_norm: float = dial(0.5, "Clip of the gradient's norm.", low=0.0, high=1e9)

    def __post_init__(self) -> None:
        for spec in self.specs():
            object.__setattr__(self, spec.name, spec.clean(getattr(self, spec.name)))

    @classmethod
    def specs(cls) -> tuple[DialSpec, ...]:
        """Each setting's type, default and limits."""
        return dial_specs(cls)

    @classmethod
    def names(cls) -> list[str]:
        """The names of the settings."""
        return [spec.name for spec in cls.specs()]

    @classmethod
    def make(cls, values: Mapping[str, Any]) -> Self:
        """Settings from a mapping, or ValueError with the nearest name for an unknown key."""
        check_names(values, cls.names())
        return cls(**values)

    def values(self) -> dict[str, Any]:
        """The inverse of `make`."""
        every = ((name, getattr(self, name)) for name in self.names())
        return dict(pair for pair in every if pair not in UNSAID.items())

    def decay(self, remaining: float) -> float:
        """The factor on the learning rate when this share of training remains."""
        return _falling(remaining, self.lr_decay)


def _falling(remaining: float, fraction: float) -> float:
    return min(1.0, max(0.0, remaining) / fraction) if fraction else 1.0


@dataclass(frozen=True, kw_only=True)
class AidSettings(Settings):
    """The aids that our PPO and imitation share. A result lists those that it used."""

    structure: bool = dial(False, "Aid: build the network on the structure that the task declares.")
    object_size: int = dial(
        16, "With structure, the width of each object's own core.", low=1, high=1024
    )
    hidden_coef: float = dial(
        0.0,
        "Aid: the weight of a loss that predicts the task's hidden state from memory.",
        low=0.0,
        high=1000.0,
    )
    hidden_parts: str | None = dial(
        None, "The hidden parts that it predicts, with commas between. None is all of them."
    )


@dataclass(frozen=True, kw_only=True)
class RolloutSettings(Settings):
    """The settings of an algorithm that learns from rollouts of its own play."""

    n_steps: int = dial(32, "Steps of each environment in a rollout.", low=1, high=2**16)
    sequence_length: int | None = dial(
        None,
        "Steps that a gradient goes back. It must divide n_steps; None is all of them.",
        low=1,
        high=2**16,
    )
    gamma: float = dial(0.99, "Discount.", low=0.0, high=1.0)
    gae_lambda: float = dial(0.95, "Trace decay of the advantage estimate.", low=0.0, high=1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_steps % self.span:
            raise ValueError(
                f"sequence_length ({self.span}) must divide n_steps ({self.n_steps}); "
                "change one of them"
            )

    @property
    def span(self) -> int:
        """The length of the sequences that an update sees."""
        return self.sequence_length or self.n_steps


@dataclass(frozen=True, kw_only=True)
class PPOSettings(RolloutSettings):
    """What our PPO shares with Stable-Baselines3's, under its names."""

    batch_size: int = dial(
        1024, "Steps in a minibatch, rounded down to whole sequences.", low=1, high=2**24
    )
    n_epochs: int = dial(2, "Passes over each rollout.", low=1, high=1000)
    clip_range: float = dial(0.2, "Clip of the probability ratio.", low=0.0, high=100.0)
    ent_coef: float = dial(0.01, "Weight of the entropy bonus.", low=0.0, high=100.0)
    ent_decay: float = dial(
        0.0, "That weight falls to 0 over this final fraction of training.", low=0.0, high=1.0
    )
    vf_coef: float = dial(0.5, "Weight of the value loss.", low=0.0, high=1000.0)
    normalize_advantage: bool = dial(True, "Standardise advantages in each minibatch.")
    target_kl: float | None = dial(
        None, "End an update once the KL divergence passes 1.5 times this.", low=0.0, high=100.0
    )

    def entropy_weight(self, remaining: float) -> float:
        """`ent_coef` when this share of training remains."""
        return self.ent_coef * _falling(remaining, self.ent_decay)


class StockSettings(PPOSettings):
    """Stable-Baselines3's algorithms have networks and optimisers of their own."""

    @classmethod
    def specs(cls) -> tuple[DialSpec, ...]:
        return tuple(one for one in super().specs() if one.name not in (*NETWORK, "base_width"))


@dataclass(frozen=True, kw_only=True)
class MemoryPPOSettings(AidSettings, PPOSettings):
    """PPO's hyperparameters, under Stable-Baselines3's names where it has them."""

    drift_coef: float = dial(
        0.3, "Weight of the penalty on drift beyond its limits.", low=0.0, high=1000.0
    )
    drift_limit: float = dial(
        0.7,
        "How far an update may raise the log probability of any action without penalty.",
        low=0.0,
        high=100.0,
    )
    drift_fall_limit: float = dial(
        0.7, "How far an update may lower it without penalty.", low=0.0, high=100.0
    )
    muon_scale: float = dial(
        0.0,
        "Above 0, hidden matrices take Muon's step, at this multiple of the learning rate.",
        low=0.0,
        high=100.0,
    )
    updates_per_rollout: int = dial(
        1, "Above 1, the network is also updated after each part of a rollout.", low=1, high=256
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        parts = self.updates_per_rollout
        if self.n_steps % parts:
            raise ValueError(f"updates_per_rollout ({parts}) must divide n_steps ({self.n_steps})")
        if parts > 1 and self.span != self.n_steps:
            raise ValueError(
                "with updates_per_rollout, gradients cross the whole rollout; "
                "give n_steps, and leave sequence_length out"
            )


def fitted(values: Mapping[str, Any], n_envs: int) -> dict[str, Any]:
    """The values, with defaults that suit a ready-made batch of environments."""
    defaults = {"n_envs": min(n_envs, MAX_ENVS)}
    if n_envs < FEW_ENVIRONMENTS and not {"n_steps", "sequence_length"} & {*values}:
        span, count = RolloutSettings.n_steps, math.ceil(FEW_ENVIRONMENTS / n_envs)
        defaults |= {"n_steps": span * count, "sequence_length": span, "batch_size": 8 * span}
    return defaults | dict(values)


@dataclass(frozen=True, kw_only=True)
class ImitationSettings(AidSettings):
    """A round gathers `n_envs` whole episodes, and learns from them in minibatches."""

    n_envs: int = dial(64, "Episodes in a round.", low=1, high=MAX_ENVS)
    batch_size: int = dial(512, "Steps in a minibatch of whole episodes.", low=1, high=2**24)
    n_epochs: int = dial(1, "Passes over each round's episodes.", low=1, high=1000)
    sequence_length: int | None = dial(
        None, "Steps that a gradient goes back. None is the whole episode.", low=1, high=2**16
    )
    lr_decay: float = dial(
        0.5, "The learning rate falls to 0 over this final fraction of training.", low=0.0, high=1.0
    )
    warmup: int = dial(
        50, "Imitation: the learning rate rises from 0 over this many updates.", low=0, high=10**9
    )
    max_grad_norm: float = dial(1.0, "Clip of the gradient's norm.", low=0.0, high=1e9)
    muon_scale: float = dial(
        0.2,
        "Above 0, hidden matrices take Muon's step, at this multiple of the learning rate.",
        low=0.0,
        high=100.0,
    )
    own_share: float = dial(
        0.25,
        "Imitation: the share of episodes that the learner plays itself, while the solver says "
        "what it would have done (DAgger).",
        low=0.0,
        high=1.0,
    )
    teacher: str = dial("solver", "Imitation: the solver, or one of the task's controls.")
    dataset: str | None = dial(
        None, "Imitation: learn offline from this Minari dataset, given as a folder or an id."
    )


SETTINGS: Mapping[str, type[Settings]] = {
    MEMORY_PPO: MemoryPPOSettings,
    IMITATION: ImitationSettings,
    **dict.fromkeys(STOCK, StockSettings),
}


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    """Refuse a name that is no known setting."""
    for name in names:
        if name not in known:
            hint = suggestion(name, known) or f"; choose from {', '.join(known)}"
            raise ValueError(f"there is no setting {name!r}{hint}")
