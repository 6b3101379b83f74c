"""Experts for tasks that nobody announces, after TAME (Zhu, Majzoubi, Jain and Choromanska)."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.algorithms.ppo.model import MemoryPPO
from memenvs.baselines.lifelong.options import MAX_STORED, NUM_ENVS, own_options, ppo_keywords
from memenvs.baselines.lifelong.replay import checked_bits, halved, quantised
from memenvs.baselines.lifelong.selector import Selector
from memenvs.baselines.networks.policy import MemoryPolicy, require_fixed_state
from memenvs.engine.state import Array
from memenvs.support.checks import checked_flag, checked_integer, checked_number
from memenvs.support.tensors import load_tree, save_tree, tensor_bytes

TAME_FILE = "tame.safetensors"
Shelved = list[tuple[Tensor, ...]]  # each weight, and its scales if it is in 8 bits


class Tame(MemoryPPO):
    """One expert trains at a time. It is told neither when the task changes nor which it is.

    When the observations stop suiting the active expert, an earlier one that they suit is
    recalled, or else a new one is added. In play, the selector gives each episode to the expert
    that best suits its observations so far. If that choice changes, memory starts afresh.

    The paper watches a classifier's loss, trains a network to select, and prunes. PPO's loss says
    little about the task, so we model the observations, and round weights instead of pruning them.
    Tasks that look alike and differ only in their rewards are not told apart.

    Args:
        deviations: A change is a rise of the loss by this many standard deviations,
        least_rise: and by at least this much for each observed number.
        warm_start: A new expert begins as a copy of the last active one, not as a new network.
        stored_bits: Precision of the experts that are not active: 32, 16 or 8.
        stored_limit: Bytes for them. When they are spent, the active expert takes new tasks on.
    """

    num_envs = NUM_ENVS

    def __init__(
        self,
        env: Any,
        *,
        deviations: float = 3.0,
        least_rise: float = 0.05,
        warm_start: bool = True,
        stored_bits: int = 32,
        stored_limit: int = MAX_STORED,
        **settings: Any,
    ) -> None:
        super().__init__(env, **ppo_keywords(type(self), settings, env))
        require_fixed_state(self.policy, "tame")
        if not isinstance(self.observation_space, spaces.Box):
            raise ValueError("Tame needs Box observations, which every suite gives")
        self.deviations = checked_number("deviations", deviations, 0.0, 1e6)
        self.least_rise = checked_number("least_rise", least_rise, 0.0, 1e6)
        self.warm_start = checked_flag("warm_start", warm_start)
        self.stored_bits = checked_bits(stored_bits)
        self.stored_limit = checked_integer("stored_limit", stored_limit, 0, MAX_STORED)
        self.selector = Selector(self.deviations, self.least_rise)
        self.active = 0
        self.shelf: dict[int, Shelved] = {}  # every expert but the active one
        self.history: list[tuple[int, int]] = []
        self._guest, self._guest_number = self._new_network(0), -1  # plays for a shelved expert

    def update(self, rollout: Rollout, random: np.random.Generator) -> dict[str, float]:
        seen = rollout.observations[rollout.valid].float().cpu().numpy()
        suited = self.selector.suited(seen, self.active)
        if suited is None:
            suited = len(self.selector) if self._has_room() else self.active
        if suited == self.active:
            self.selector.learn(seen, suited)
            return super().update(rollout, random)
        # Another expert played this rollout, and it may hold both tasks, so none learns from it.
        self._switch(suited)
        return {}

    def predict(
        self,
        observation: Any,
        state: tuple[Array, ...] | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Array, tuple[Array, ...]]:
        """The state is the core's, then each expert's loss on the episode, then the choice."""
        batched, rows = (
            self.policy.packer.is_batch(observation),
            self.policy.packer.pack(observation),
        )
        losses, starts = self.selector.losses(rows.astype(np.float32)), np.ones(len(rows), bool)
        if state is None:
            memory = [part.cpu().numpy().copy() for part in self.policy.initial_state(len(rows))]
        else:
            memory = [part.copy() for part in state[:-2]]
            starts[:] = False if episode_start is None else episode_start
            losses[~starts] += state[-2][~starts]
            starts |= losses.argmin(1) != state[-1]
        chosen, actions = losses.argmin(1), np.zeros(len(rows), np.int64)
        shown = rows.reshape(-1, *(self.observation_space.shape or ()))
        for expert in set(chosen.tolist()):
            own = chosen == expert
            masks = None if action_masks is None else np.reshape(action_masks, (len(rows), -1))[own]
            before = tuple(part[own] for part in memory)
            actions[own], after = self._predictor.predict(
                self._network(expert), shown[own], before, starts[own], deterministic, masks
            )
            for part, new in zip(memory, after, strict=True):
                part[own] = new
        return actions if batched else actions[0], (*memory, losses, chosen)

    def routed_to(self, state: tuple[Array, ...]) -> Array:
        return state[-1]

    def switches(self) -> list[tuple[int, int]]:
        return self.history

    def hyperparameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in own_options(Tame)}

    def stored_bytes(self) -> int:
        return sum(map(_size, self.shelf.values())) + self.selector.nbytes

    def save_state(self, folder: Path) -> None:
        own = {"active": self.active, "shelf": self.shelf, "history": self.history}
        save_tree(folder / TAME_FILE, own | {"selector": self.selector.state()})

    def load_state(self, folder: Path) -> None:
        stored = load_tree(folder / TAME_FILE, self.device)
        self.active, self.shelf, self.history = stored["active"], stored["shelf"], stored["history"]
        self.selector.restore(stored["selector"])
        self._guest_number = -1

    def _has_room(self) -> bool:
        more = _size(self._shelved()) + self.selector.nbytes // len(self.selector)
        return self.stored_bytes() + more <= self.stored_limit

    def _switch(self, expert: int) -> None:
        self.shelf[self.active] = self._shelved()
        if expert in self.shelf:
            _unshelve(self.shelf.pop(expert), self.policy)
        elif not self.warm_start:
            self.policy.load_state_dict(self._new_network(expert).state_dict())
        self.optimizer.state.clear()
        self.active, self._guest_number = expert, -1
        self.history.append((self.num_timesteps, expert))

    def _shelved(self) -> Shelved:
        def kept(weight: Tensor) -> tuple[Tensor, ...]:
            if self.stored_bits == 8 and weight.dim() > 1 and weight.is_floating_point():
                return quantised(weight, tuple(range(1, weight.dim())))
            return (weight if self.stored_bits == 32 else halved(weight),)

        return [kept(weight.detach().clone()) for weight in self.policy.parameters()]

    def _network(self, expert: int) -> MemoryPolicy:
        if expert == self.active:
            return self.policy
        if expert != self._guest_number:
            _unshelve(self.shelf[expert], self._guest)
            self._guest_number = expert
        return self._guest

    def _new_network(self, expert: int) -> MemoryPolicy:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed((self.seed + expert) % 2**63)
            made = self.observation_space, self.action_space, self.core_class
            network = MemoryPolicy(*made, self.core_options, self.settings)
        return network.to(self.device).eval()


def _size(expert: Shelved) -> int:
    return tensor_bytes(tensor for parts in expert for tensor in parts)


@torch.no_grad()
def _unshelve(expert: Shelved, network: MemoryPolicy) -> None:
    for weight, (values, *scales) in zip(network.parameters(), expert, strict=True):
        weight.copy_(values * scales[0] if scales else values)
