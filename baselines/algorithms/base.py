"""What an algorithm is. It collects and updates; a run does everything else for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from memenvs.baselines.algorithms.collector import Collector, Rollout, check_size
from memenvs.baselines.algorithms.descent import clear_gradients, make_adam, set_rate, take_step
from memenvs.baselines.config import settings as shared
from memenvs.baselines.config.folder import check_spaces
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.networks.cores.catalogue import resolve_core
from memenvs.baselines.networks.policy import CoreState
from memenvs.baselines.networks.structured import make_policy
from memenvs.baselines.networks.tensors import (
    checked_device,
    load_weights,
    optimizer_state,
    restore_optimizer,
)
from memenvs.baselines.vector.environments import make_vec_env, seed_for_training, structure_of
from memenvs.baselines.vector.vec_env import TaskVecEnv
from memenvs.engine.setup import ascent
from memenvs.engine.state import Array
from memenvs.support.files import PathLike
from memenvs.support.tensors import outline_tree

CURRICULUM_SHARE = 0.5  # of the budget, which the stages share equally


class Algorithm:
    """The base of a learning algorithm. Write `iterate`, and `setup` if you keep state of your own.

    A run calls `iterate` until its budget of steps is spent. It saves every public attribute that
    `setup` or `iterate` adds, and seeds `random` and torch for each round, so that a resumed run
    ends exactly as an unbroken one.
    """

    Settings: ClassVar[type[shared.Settings]] = shared.RolloutSettings

    adam_epsilon: ClassVar[float] = 1e-8

    settings: Any  # an instance of `Settings`
    policy: Any  # the network that is scored and stored: a `MemoryPolicy`
    optimizer: torch.optim.Optimizer
    random: np.random.Generator
    steps: int  # environment steps so far; `collect` counts its own
    rounds: int  # calls of `iterate` so far
    remaining: float  # the share of the budget that was left when this round began
    episodes: list[Array]  # rows of score, success, return and length that this round adds to

    def __init__(self, config: RunConfig, rounds: int = 0) -> None:
        """For a resolved run, of which this many rounds were done before."""
        self.config = config
        self.settings = self.Settings.make(config.settings)
        self.device = checked_device(config.device)
        self.variants = len(mixed := config.variants(config.mix))  # the first so many of `envs`
        env_id, played = config.id, [*mixed, *config.stages]
        if config.climb:
            ladder = ascent(config.id, config.dials)
            env_id, played = ladder.id, [ladder.dial_values]
        self.envs = [
            make_vec_env(env_id, self.settings.n_envs, view=config.view, **dials)
            for dials in played
        ]
        for index, env in enumerate(self.envs):
            check_spaces(self.envs[0], env)
            seed_for_training(env, config.seed, rounds, *([index] if index else []))
        self.steps, self.rounds, self.remaining, self.episodes = 0, rounds, 1.0, []
        self.random = np.random.default_rng(config.seed)
        self.collectors: list[Collector] = []
        self.build()
        self._given = {*vars(self)}
        self.setup()

    def setup(self) -> None:
        """Make what you keep between rounds: modules, optimisers, tensors, arrays, JSON values."""

    def iterate(self) -> Mapping[str, Any] | None:
        """Do one round of training. Returns numbers for progress.csv, by name."""
        raise NotImplementedError

    def collect(self) -> Rollout:
        """Play `n_steps` in each environment with the current policy."""
        return self._played(self.settings)

    def _played(self, settings: shared.RolloutSettings) -> Rollout:
        self.policy.eval()
        collector = self.collector
        rollout = collector.collect(settings, self.random)
        assert rollout is not None
        self.steps += rollout.starts.numel()
        self.episodes.append(collector.episodes)
        self.policy.train()
        return rollout

    @property
    def due(self) -> range:
        """Which of `envs` to train on now: a stage of the curriculum, or else every variant."""
        variants, stages = self.variants, len(self.envs) - self.variants
        stage = int((1 - self.remaining) / CURRICULUM_SHARE * stages)
        return range(variants + stage, variants + stage + 1) if stage < stages else range(variants)

    @property
    def collector(self) -> Collector:
        """The one whose turn it is."""
        return self.collectors[self.due[self.rounds % len(self.due)]]

    def descend(self, loss: Tensor) -> None:
        """Take one step of `optimizer` down this loss, with the gradient clipped."""
        set_rate(self.optimizer, self.learning_rate)
        clear_gradients(self.optimizer)
        loss.backward()
        take_step(self.optimizer, self.policy, self.settings, loss.item(), self.steps)

    @property
    def learning_rate(self) -> float:
        """The rate for this round, after `lr_decay`."""
        return float(self.settings.learning_rate * self.settings.decay(self.remaining))

    # The rest is for the run, and for the built-in algorithms to replace.

    @classmethod
    def inputs(cls, config: RunConfig) -> dict[str, str]:
        """A digest of each input that is no single file. They are part of a run's identity."""
        return {}

    @classmethod
    def takes_masks(cls, config: RunConfig) -> bool:
        """Whether it can train this run with action masks."""
        return True

    def build(self) -> None:
        """Make the policy, its optimiser and the collectors."""
        config, env = self.config, self.envs[0]
        structured = isinstance(self.settings, shared.AidSettings) and self.settings.structure
        self.policy = make_policy(
            env.observation_space,
            env.action_space,
            resolve_core(config.core),
            config.core_options,
            self.settings,
            structure_of(env) if structured else None,
        ).to(self.device)
        self.optimizer = make_adam(self.policy, self.adam_epsilon)
        check_size(self.settings, env.num_envs, self.policy)
        if isinstance(self.settings, shared.RolloutSettings):
            masks = bool(config.masks)
            self.collectors = [Collector(e, self.policy, e.reset(), masks) for e in self.envs]

    @property
    def network(self) -> Any:
        """The policy, as the protocol plays it."""
        return self.policy

    @property
    def round_steps(self) -> int:
        """The budget is rounded up to a multiple of this."""
        rollouts = isinstance(self.settings, shared.RolloutSettings)
        return self.envs[0].num_envs * self.settings.n_steps if rollouts else 1

    def state_dict(self) -> dict[str, Any]:
        """All that resuming needs, as `save_tree` stores it."""
        added = sorted(name for name in vars(self).keys() - self._given if name[0] != "_")
        return {
            "policy": self.policy.state_dict(),
            "optimizer": optimizer_state(self.optimizer),
            "steps": self.steps,
            "rounds": self.rounds,
            "own": {name: _own_state(name, getattr(self, name)) for name in added},
            # Other packages' environments cannot be stored, and resume from new episodes.
            "slots": [
                {"memory": env.batch.memory, "totals": env.totals, "starts": starts, "state": state}
                for env, (starts, state) in zip(self.envs, self.memories(), strict=False)
                if isinstance(env, TaskVecEnv)
            ],
        }

    def load_state_dict(self, saved: Mapping[str, Any], source: PathLike) -> None:
        """Put an algorithm that was just built where `state_dict` left off."""
        load_weights(self.policy, saved["policy"], source)
        restore_optimizer(self.optimizer, saved["optimizer"])
        self.steps = saved["steps"]
        for index, (env, slots) in enumerate(zip(self.envs, saved["slots"], strict=False)):
            if not isinstance(env, TaskVecEnv) or slots["memory"].shape != env.batch.memory.shape:
                raise ValueError(f"the checkpoint in {source} is of other environments")
            env.batch.memory[:], env.totals[:] = slots["memory"], slots["totals"]
            self.remember(index, env.look(), slots["starts"], slots["state"])
        for name, (kind, state) in saved["own"].items():
            made = getattr(self, name, None)
            if kind == "module" and isinstance(made, nn.Module):
                load_weights(made, state, source)
            elif kind == "optimizer" and isinstance(made, Optimizer):
                restore_optimizer(made, state)
            elif kind != "value":
                raise ValueError(f"to resume, the algorithm must make its {name} in setup()")
            elif isinstance(made, Tensor) and made.requires_grad:
                made.detach().copy_(state)  # an optimiser holds this very tensor
            else:
                setattr(self, name, state.to(made.device) if isinstance(made, Tensor) else state)

    def memories(self) -> list[tuple[Array, CoreState]]:
        """For each of `envs`, which slots begin an episode, and what the network remembers."""
        return [(collector.starts, collector.state) for collector in self.collectors]

    def remember(self, index: int, observations: Array, starts: Array, state: CoreState) -> None:
        """Go on from the middle of the episodes of `envs[index]`."""
        collector = self.collectors[index]
        collector.rows, collector.starts = self.policy.packer.pack(observations), starts
        collector.state = state

    def close(self) -> None:
        """Close the environments."""
        for env in self.envs:
            env.close()


def _own_state(name: str, value: Any) -> tuple[str, Any]:
    if isinstance(value, nn.Module):
        return "module", value.state_dict()
    if isinstance(value, Optimizer):
        return "optimizer", optimizer_state(value)
    try:
        outline_tree(value)
    except TypeError:
        raise ValueError(
            f"a checkpoint cannot hold the algorithm's {name}, a {type(value).__name__}. Keep "
            "modules, optimisers, tensors, arrays or JSON values, or call it "
            f"_{name} if setup() can remake it"
        ) from None
    return "value", value
