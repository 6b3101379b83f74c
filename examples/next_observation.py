"""PPO with a loss that predicts the next observation from the memory and the action.

After Deng, Park and Ahn, "Facing Off World Model Backbones: RNNs, Transformers, and S4" (2023),
who compare memories by such predictions. It needs no hidden state.

    memenvs train ScavengerMaze --algo examples/next_observation.py:Predicting
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from memenvs.baselines import PPO
from memenvs.engine import dial


class Predicting(PPO):
    """For observations that are numbers, and one discrete action."""

    @dataclass(frozen=True, kw_only=True)
    class Settings(PPO.Settings):  # type: ignore[misc, valid-type]
        predict_coef: float = dial(0.05, "Weight of the squared error.", low=0.0, high=100.0)

    settings: Any

    def setup(self) -> None:
        super().setup()
        width, actions = self.settings.hidden_size, self.policy.distribution.size
        self.from_memory, self.from_action = nn.Linear(width, width), nn.Embedding(actions, width)
        self.to_observation = nn.Linear(width, self.policy.packer.size)
        nn.init.zeros_(self.to_observation.weight)
        head = nn.ModuleList([self.from_memory, self.from_action, self.to_observation])
        self.head_optimizer = torch.optim.Adam(head.to(self.device).parameters(), 3e-3)

    def optimise(self, *arguments: Any) -> dict[str, float]:
        def keep(core: Any, inputs: Any, outputs: Any) -> None:
            self._recalled = outputs[0]

        with self.policy.core.register_forward_hook(keep):
            return super().optimise(*arguments)

    def extra_loss(self, minibatch: Any, prediction: Any) -> Tensor:
        taken = self.from_action(minibatch.actions[:-1, :, 0])
        guess = self.to_observation(torch.relu(self.from_memory(self._recalled[:-1]) + taken))
        errors = (guess - minibatch.observations[1:]).square().sum(-1)
        loss: Tensor = self.settings.predict_coef * (errors * ~minibatch.ends[:-1]).mean()
        return loss

    def after_step(self) -> None:
        self.head_optimizer.step()
        self.head_optimizer.zero_grad()
