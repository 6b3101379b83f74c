"""Stored experience, as sequences with the memory that each began with."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from memenvs.baselines.networks.policy import CoreState, join_states
from memenvs.engine.state import Array


@dataclass(frozen=True)
class Rollout:
    """Sequences of steps. Every tensor starts with (time, sequence), except those of `state`."""

    state: CoreState  # the core's, before the first step; the sequence axis comes first
    observations: Tensor  # packed rows
    starts: Tensor  # this observation opens an episode
    masks: Tensor | None
    actions: Tensor  # (time, sequence, parts)
    logits: Tensor  # as they were when acting, before masking; the means for Box actions
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    ends: Tensor  # this step ended an episode, in either way
    next_values: Tensor  # of what followed: 0 after a termination, but not after a time limit
    advantages: Tensor
    returns: Tensor
    valid: Tensor  # False where a next-step autoreset ignored the action
    hidden: Tensor | None = None  # the task's hidden state, if `hidden_coef` asks for it

    @property
    def sequences(self) -> int:
        return self.starts.shape[1]

    def select(self, chosen: Tensor) -> Rollout:
        """A copy of the sequences with these indices."""
        steps = {
            name: None if tensor is None else tensor.index_select(1, chosen)
            for name, tensor in self._steps().items()
        }
        state = tuple(part.index_select(0, chosen) for part in self.state)
        return Rollout(state=state, **steps)  # type: ignore[arg-type]

    @staticmethod
    def join(rollouts: Sequence[Rollout]) -> Rollout:
        """The sequences of several rollouts of one length, side by side."""
        steps = {
            name: None if tensor is None else torch.cat([getattr(r, name) for r in rollouts], 1)
            for name, tensor in rollouts[0]._steps().items()
        }
        state = join_states([rollout.state for rollout in rollouts])
        return Rollout(state=state, **steps)  # type: ignore[arg-type]

    def _steps(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)[1:]}


def estimate_advantages(
    rewards: Array, values: Array, next_values: Array, ends: Array, gamma: float, gae_lambda: float
) -> Array:
    """Generalised advantage estimates over arrays of shape (time, batch)."""
    advantages: Array = rewards + gamma * next_values - values
    carried = np.where(ends, 0, np.float32(gamma * gae_lambda))
    for time in range(len(rewards) - 2, -1, -1):
        advantages[time] += carried[time] * advantages[time + 1]
    return advantages
