"""Replay with behaviour cloning, after CLEAR (Rolnick and others), with WMAR's two buffers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.algorithms.ppo.model import MemoryPPO
from memenvs.baselines.lifelong.options import MAX_STORED, NUM_ENVS, own_options, ppo_keywords
from memenvs.baselines.lifelong.replay import Replay, checked_bits
from memenvs.baselines.networks.policy import Prediction, require_fixed_state
from memenvs.engine.state import Array
from memenvs.support.checks import checked_integer, checked_number
from memenvs.support.tensors import load_tree, save_tree

REPLAY_FILE = "replay.safetensors"


class Clear(MemoryPPO):
    """Each minibatch is joined by replayed sequences. It is told nothing about tasks.

    New experience gets PPO's loss. Replay gets a V-trace actor-critic loss, and is cloned: the
    policy and the value are drawn towards what they were when the sequence was played.

    Args:
        reservoir_steps: Size of the even sample of the whole life.
        recent_steps: Size of the buffer of the latest steps.
        recent_share: The share of replay that comes from the recent buffer.
        replay_ratio: Replayed sequences for each new one.
        replay_weight: Weight of the V-trace loss.
        policy_cloning: Weight of the divergence from the stored policy.
        value_cloning: Weight of the squared distance from the stored value.
        stored_bits: Precision of the buffers: 32, 16, or 8 for observations and 16 for the rest.
        stored_limit: Bytes for both buffers. The reservoir then fills them, whatever its steps.
    """

    num_envs = NUM_ENVS

    def __init__(
        self,
        env: Any,
        *,
        reservoir_steps: int = 32_768,
        recent_steps: int = 4096,
        recent_share: float = 0.1,
        replay_ratio: float = 1.0,
        replay_weight: float = 1.0,
        policy_cloning: float = 0.5,
        value_cloning: float = 0.2,
        stored_bits: int = 32,
        stored_limit: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(env, **ppo_keywords(type(self), settings, env))
        require_fixed_state(self.policy, "clear")
        span = self.settings.span
        self.recent_steps = checked_integer("recent_steps", recent_steps, 0, 10**9)
        self.reservoir_steps = checked_integer("reservoir_steps", reservoir_steps, span, 10**9)
        self.stored_bits, self.stored_limit = checked_bits(stored_bits), stored_limit
        if stored_limit is not None:
            self.stored_limit = checked_integer("stored_limit", stored_limit, 1, MAX_STORED)
        places = self.recent_steps // span, self.reservoir_steps // span
        self.replay = Replay(*places, self.stored_bits, self.stored_limit)
        self.recent_share = checked_number("recent_share", recent_share, 0.0, 1.0)
        self.replay_ratio = checked_number("replay_ratio", replay_ratio, 0.01, 100.0)
        self.replay_weight = checked_number("replay_weight", replay_weight, 0.0, 1e6)
        self.policy_cloning = checked_number("policy_cloning", policy_cloning, 0.0, 1e6)
        self.value_cloning = checked_number("value_cloning", value_cloning, 0.0, 1e6)

    def after_rollout(self, rollout: Rollout) -> None:
        self._replay_random = np.random.default_rng([self.seed, self.rollouts, 1])
        self.replay.add(rollout, self._replay_random)

    def extra_loss(self, minibatch: Rollout, prediction: Prediction) -> Tensor:
        count = max(1, round(self.replay_ratio * minibatch.sequences))
        old = self.replay.sample(count, self.recent_share, self._replay_random)
        now = self.policy.evaluate(old)
        # A stored memory is an earlier network's. Where an episode starts, skip the steps before.
        counted = old.valid & ((old.starts.cumsum(0) > 0) | ~old.starts.any(0))
        weights = counted / counted.sum().clamp(min=1)

        distribution: Any = self.policy.distribution
        stored = distribution.log_policy(old.logits, old.masks)
        current = distribution.log_policy(now.logits, old.masks)
        loss: Tensor = self.policy_cloning * (stored.exp() * (stored - current)).sum(-1)
        loss = loss + self.value_cloning * (now.values - old.values).square()
        if self.replay_weight:
            loss = loss + self.replay_weight * self._actor_critic_loss(old, now, weights)
        total: Tensor = (loss * weights).sum()
        return total

    def _actor_critic_loss(self, old: Rollout, now: Prediction, weights: Tensor) -> Tensor:
        settings = self.settings
        given = (now.log_probs - old.log_probs, now.values, old.rewards, old.next_values, old.ends)
        arrays = (tensor.detach().cpu().numpy() for tensor in given)
        found = vtrace(*arrays, gamma=settings.gamma, trace_decay=settings.gae_lambda)
        targets, advantages = (torch.from_numpy(array).to(self.device) for array in found)
        # Scaled as PPO scales its own terms, so that one weight suits any size of reward.
        if settings.normalize_advantage:
            advantages = advantages / ((advantages.square() * weights).sum().sqrt() + 1e-8)
        value_weight = settings.vf_coef / targets.var(correction=0).clamp(min=1)
        value_loss = value_weight * (now.values - targets).square()
        return value_loss - advantages * now.log_probs - settings.ent_coef * now.entropy

    def hyperparameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in own_options(Clear)}

    def stored_bytes(self) -> int:
        return self.replay.nbytes

    def save_state(self, folder: Path) -> None:
        save_tree(folder / REPLAY_FILE, self.replay.state())

    def load_state(self, folder: Path) -> None:
        self.replay.restore(load_tree(folder / REPLAY_FILE, self.device))


def vtrace(
    log_ratios: Array,
    values: Array,
    rewards: Array,
    stored_next_values: Array,
    ends: Array,
    *,
    gamma: float,
    trace_decay: float,
) -> tuple[Array, Array]:
    """Value targets and weighted advantages (Espeholt and others), over (time, sequence).

    Importance ratios are cut at 1. After an episode's end or the last step comes the stored value.
    """
    ratios = np.exp(np.minimum(log_ratios, 0))
    next_values = stored_next_values.copy()
    next_values[:-1] = np.where(ends[:-1], next_values[:-1], values[1:])
    advantages = ratios * (rewards + gamma * next_values - values)
    carried = ratios * ~ends * np.float32(gamma * trace_decay)
    for time in range(len(values) - 2, -1, -1):
        advantages[time] += carried[time] * advantages[time + 1]
    return values + advantages, advantages
