"""PPO with a memory that is kept by place: the latest step in each room, however old.

After Cho, Yoon and Ahn, "Spatially-Aware Transformer for Embodied Agents" (2024). The room comes
from the `room` columns of a text world. That is prior knowledge, so this is no core to rank.

    memenvs train TreasureHunt-Ladder --algo examples/place_memory.py:ByPlace

Its network is its own, so the run is scored as it ends, and `memenvs evaluate` cannot load it.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from memenvs.baselines import PPO
from memenvs.baselines.algorithms.collector import Collector
from memenvs.baselines.algorithms.descent import make_adam
from memenvs.baselines.networks.cores.catalogue import resolve_core
from memenvs.baselines.networks.policy import CoreState, MemoryPolicy


def latest_visits(here: Tensor, known: Tensor, starts: Tensor) -> Tensor:
    """For each step and place, which entry holds the latest visit of this episode, or -1.

    `here` is (time, batch, places) and `known` (batch, places). The entries are one for each place
    from before these steps, and then the steps.
    """
    time, _, places = here.shape
    entry = torch.arange(places, places + time, device=here.device)[:, None, None]
    before = torch.where(known, torch.arange(places, device=here.device), -1)
    latest = torch.maximum(torch.where(here, entry, -1).cummax(0).values, before)
    first = torch.where(starts[..., None], entry, 0).cummax(0).values
    return torch.where(latest >= first, latest, -1)


class PlacePolicy(MemoryPolicy):
    """Each step attends to the places, and the core reads the result."""

    def __init__(self, room: list[int], *given: Any) -> None:
        super().__init__(*given)
        self.room, self.width = room, given[-1].hidden_size
        self.query, self.read = (nn.Linear(self.width, self.width) for _ in range(2))

    def empty_memory(self, batch: int) -> CoreState:
        entries = torch.zeros(batch, len(self.room), self.width)
        return entries, entries[..., 0] != 0, *super().empty_memory(batch)

    def recall(
        self, features: Tensor, observations: Tensor, state: CoreState, starts: Tensor
    ) -> tuple[Tensor, CoreState]:
        entries = torch.cat([state[0], features.transpose(0, 1)], 1)
        latest = latest_visits(observations[..., self.room] > 0, state[1], starts).transpose(0, 1)
        # A last column takes the places that have no entry.
        seen = latest.new_zeros(*latest.shape[:2], entries.shape[1] + 1, dtype=torch.bool)
        seen = seen.scatter(2, latest % seen.shape[2], True)[..., :-1]
        queries = self.query(features).transpose(0, 1)
        found = functional.scaled_dot_product_attention(queries, entries, entries, seen)
        features = features + self.read(found).transpose(0, 1)
        outputs, rest = super().recall(features, observations, state[2:], starts)
        kept = latest[:, -1].clamp(min=0)[..., None].expand(-1, -1, self.width)
        return outputs, (entries.gather(1, kept), latest[:, -1] >= 0, *rest)


class ByPlace(PPO):
    """For the text worlds."""

    def build(self) -> None:
        config, env = self.config, self.envs[0]
        room = env.setup.columns.observation["room"].tolist()  # type: ignore[attr-defined]
        given = env.observation_space, env.action_space, resolve_core(config.core)
        self.policy = PlacePolicy(room, *given, config.core_options, self.settings).to(self.device)
        self.optimizer = make_adam(self.policy, self.adam_epsilon)
        masks = bool(config.masks)
        self.collectors = [Collector(one, self.policy, one.reset(), masks) for one in self.envs]
