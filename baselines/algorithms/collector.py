"""Plays the policy in the environments, and turns what happened into a `Rollout`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from memenvs.baselines.config.settings import RolloutSettings, Settings
from memenvs.baselines.networks.actions import Categorical
from memenvs.baselines.networks.policy import CoreState, MemoryPolicy, join_states
from memenvs.baselines.vector.adapters import Sb3Feed
from memenvs.baselines.vector.vec_env import NO_EPISODES, ArrayVecEnv, Step
from memenvs.engine.state import Array

MAX_ROLLOUT_BYTES = 2**33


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

    def select(self, chosen: Tensor | Array | Sequence[int]) -> Rollout:
        """A copy of the sequences with these indices, or of those that a boolean mask marks."""
        if not isinstance(chosen, Tensor) or chosen.dtype != torch.int64:
            places = np.asarray(chosen.cpu() if isinstance(chosen, Tensor) else chosen)
            try:
                chosen = torch.from_numpy(np.arange(self.sequences)[places if places.size else []])
            except IndexError as error:
                raise IndexError(f"rollout.select: {error}") from None
        chosen = chosen.reshape(-1).to(self.starts.device)
        steps = {
            name: None if tensor is None else tensor.index_select(1, chosen)
            for name, tensor in self._steps().items()
        }
        state = tuple(part.index_select(0, chosen) for part in self.state)
        return Rollout(state=state, **steps)  # type: ignore[arg-type]

    @staticmethod
    def join(rollouts: Sequence[Rollout]) -> Rollout:
        """The sequences of several rollouts of one length, side by side."""
        state = join_states([rollout.state for rollout in rollouts])
        return Rollout._along(1, rollouts, state)

    def followed_by(self, later: Rollout) -> Rollout:
        """The same sequences, with the steps that came next."""
        return Rollout._along(0, [self, later], self.state)

    @staticmethod
    def _along(axis: int, rollouts: Sequence[Rollout], state: CoreState) -> Rollout:
        steps = {
            name: None if tensor is None else torch.cat([getattr(r, name) for r in rollouts], axis)
            for name, tensor in rollouts[0]._steps().items()
        }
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


class Collector:
    """Holds what carries over from one rollout to the next: observations and memory."""

    def __init__(
        self, env: VecEnv, policy: MemoryPolicy, observations: Any, use_masks: bool
    ) -> None:
        """`env` has just been reset, and gave `observations`."""
        self.feed = env if isinstance(env, ArrayVecEnv) else Sb3Feed(env)
        self.policy = policy
        self.rows = policy.packer.pack(observations)
        self.state = policy.initial_state(env.num_envs)
        self.starts = np.ones(env.num_envs, bool)
        self.episodes = NO_EPISODES  # those that ended in the latest rollout
        self.reports: list[dict[str, Any]] = []  # see `Step.reports`
        self.reveal: Callable[[], Array] | None = None  # the hidden state to store with each step
        masks, wanted = self.feed.masks, policy.distribution.size
        discrete = isinstance(policy.distribution, Categorical)
        self.masked = use_masks and discrete and masks is not None
        if self.masked and masks is not None and masks.shape[1] != wanted:
            raise ValueError(f"an action mask must have {wanted} entries, not {masks.shape[1]}")

    @torch.no_grad()
    def collect(
        self,
        settings: RolloutSettings,
        random: np.random.Generator,
        on_step: Callable[[Step, Array], bool] | None = None,
    ) -> Rollout | None:
        """Take `n_steps` in every environment. None if `on_step` asked to stop."""
        policy, feed, distribution = self.policy, self.feed, self.policy.distribution
        shape = (settings.n_steps, len(self.starts))
        observations = np.empty((*shape, policy.packer.size), policy.packer.dtype)
        logits = np.empty((*shape, distribution.size), np.float32)
        masks = np.empty((*shape, distribution.size), bool) if self.masked else None
        rewards, values, log_probs = (np.empty(shape, np.float32) for _ in range(3))
        starts, ends, valid = np.empty(shape, bool), np.empty(shape, bool), np.ones(shape, bool)
        uniforms = random.random((*shape, distribution.parts))
        actions, states, episodes, hidden = [], [], [], []
        time_limits, self.reports = _TimeLimits(policy), []
        act = policy.actor(self.state, len(self.starts))
        for time in range(settings.n_steps):
            if time % settings.span == 0:
                states.append(tuple(part.clone() for part in self.state))
            observations[time], starts[time] = self.rows, self.starts
            if self.reveal is not None:
                hidden.append(self.reveal())
            outputs, self.state = act(self.rows, self.state, self.starts)
            logits[time], values[time] = outputs[:, :-1], outputs[:, -1]
            mask = None
            if masks is not None:
                mask = masks[time] = feed.masks
            drawn, log_probs[time] = distribution.draw(logits[time], mask, uniforms[time])
            actions.append(drawn)
            self.state, played = policy.told(self.state, drawn), distribution.for_env(drawn)
            step = feed.advance(played)
            rewards[time], ends[time] = step.rewards, step.ends
            if step.idle is not None:
                valid[time] = ~step.idle
                ends[time] |= step.idle
            if len(step.episodes):
                episodes.append(step.episodes)
                self.reports += step.reports
                time_limits.note(time, step, self.state)
            self.rows, self.starts = policy.packer.pack(step.observations), ends[time]
            if on_step is not None:
                if not on_step(step, played):
                    return None
                rewards[time] = step.rewards  # a callback may shape them, as in Stable-Baselines3
                act = policy.actor(self.state, len(self.starts))  # or change the weights
        self.episodes = np.concatenate([NO_EPISODES, *episodes])

        last_values = act(self.rows, tuple(p.clone() for p in self.state), self.starts)[0]
        next_values = np.where(ends, 0, np.concatenate([values[1:], last_values[None, :, -1]]))
        time_limits.fill(next_values)
        advantages = estimate_advantages(
            rewards, values, next_values, ends, settings.gamma, settings.gae_lambda
        )

        def cut(array: Array) -> torch.Tensor:
            """(n_steps, environments) becomes (span, sequences), in the order of `states`."""
            pieces = array.reshape(len(states), settings.span, *array.shape[1:]).swapaxes(0, 1)
            joined = pieces.reshape(settings.span, -1, *array.shape[2:])
            return torch.from_numpy(joined).to(policy.device)

        return Rollout(
            state=states[0] if len(states) == 1 else join_states(states),
            observations=cut(observations),
            starts=cut(starts),
            masks=None if masks is None else cut(masks),
            actions=cut(np.stack(actions)),
            logits=cut(logits),
            log_probs=cut(log_probs),
            values=cut(values),
            rewards=cut(rewards),
            ends=cut(ends),
            next_values=cut(next_values),
            advantages=cut(advantages),
            returns=cut(advantages + values),
            valid=cut(valid),
            hidden=cut(np.stack(hidden)) if hidden else None,
        )


class _TimeLimits:
    """Episodes that a time limit cut short. Their last values are worked out in one call."""

    def __init__(self, policy: MemoryPolicy) -> None:
        self.policy = policy
        self.places: list[tuple[int, int]] = []
        self.observations: list[Any] = []
        self.states: list[CoreState] = []

    def note(self, time: int, step: Step, state: CoreState) -> None:
        """Keep the final observations, with the memory as it was before the reset."""
        slots = step.timed_out.nonzero()[0].tolist()
        if slots:
            self.places += [(time, slot) for slot in slots]
            self.observations += [self.policy.packer.pack(step.final_observation(s)) for s in slots]
            self.states.append(tuple(part[slots] for part in state))

    def fill(self, next_values: Array) -> None:
        if self.places:
            rows = np.concatenate(self.observations)
            outputs, _ = self.policy.step(rows, join_states(self.states), np.zeros(len(rows), bool))
            next_values[tuple(zip(*self.places, strict=True))] = outputs[:, -1]


def check_size(settings: Settings, slots: int, policy: MemoryPolicy) -> None:
    """Refuse at once the memories and the rollout that could not be held."""
    memory = slots * sum(part.nbytes for part in policy.initial_state(1))
    steps, copies = 0, 1
    if isinstance(settings, RolloutSettings):
        steps, copies = settings.n_steps, 1 + settings.n_steps // settings.span
    row = policy.packer.size * policy.packer.dtype.itemsize + 5 * policy.distribution.size + 64
    rollout, memories = steps * slots * row, copies * memory
    if rollout + memories > MAX_ROLLOUT_BYTES:
        what, remedy = f"a rollout of {steps:,} steps x", "n_steps or n_envs"
        if memories > rollout:
            what, remedy = "the core's state for", "n_envs, hidden_size or the core's window"
        raise ValueError(
            f"{what} {slots:,} environments needs {(rollout + memories) / 2**30:.0f} GiB, and the "
            f"limit is {MAX_ROLLOUT_BYTES // 2**30} GiB; lower {remedy}"
        )
