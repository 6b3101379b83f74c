"""Online elastic weight consolidation (Schwarz and others)."""

from __future__ import annotations

from collections import deque
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.algorithms.ppo.model import MemoryPPO
from memenvs.baselines.lifelong.options import NUM_ENVS, own_options, ppo_keywords
from memenvs.baselines.networks.policy import MemoryPolicy
from memenvs.support.checks import checked_integer, checked_number
from memenvs.support.tensors import load_tree, save_tree, tensor_bytes

EWC_FILE = "ewc.safetensors"


class OnlineEwc(MemoryPPO):
    """Adds (strength / 2) x sum of F (w - w*)^2 to the loss. It is told when a task ends.

    Then w* becomes the weights, and F becomes `decay` x F plus the task's Fisher diagonal, scaled
    to a mean of 1.

    Args:
        strength: Weight of the penalty.
        decay: What remains of earlier tasks' importance at each task's end.
        fisher_rollouts: How many of a task's last rollouts its Fisher diagonal is measured on.
    """

    num_envs = NUM_ENVS

    def __init__(
        self,
        env: Any,
        *,
        strength: float = 2.0,
        decay: float = 0.99,
        fisher_rollouts: int = 4,
        **settings: Any,
    ) -> None:
        super().__init__(env, **ppo_keywords(type(self), settings, env))
        self.strength = checked_number("strength", strength, 0.0, 1e9)
        self.decay = checked_number("decay", decay, 0.0, 1.0)
        self.fisher_rollouts = checked_integer("fisher_rollouts", fisher_rollouts, 1, 1000)
        self.latest: deque[Rollout] = deque(maxlen=self.fisher_rollouts)
        self.weights = [weight for weight in self.policy.parameters() if weight.requires_grad]
        self.anchors: list[Tensor] = []
        self.importance: list[Tensor] = []

    def after_rollout(self, rollout: Rollout) -> None:
        self.latest.append(rollout)

    @torch.no_grad()
    def before_step(self) -> None:
        # The penalty's gradient is known, and adding it is cheaper than differentiating.
        for weight, anchor, fisher in zip(
            self.weights, self.anchors, self.importance, strict=False
        ):
            if weight.grad is not None:
                weight.grad.addcmul_(fisher, weight - anchor, value=self.strength)

    def on_task_end(self) -> None:
        if not self.latest:
            return
        random = torch.Generator().manual_seed((self.seed + self.rollouts) % 2**63)
        fisher = fisher_diagonal(self.policy, self.weights, Rollout.join(self.latest), random)
        mean = torch.cat([part.flatten() for part in fisher]).mean().clamp(min=1e-30)
        earlier = self.importance or [torch.zeros_like(part) for part in fisher]
        pairs = zip(earlier, fisher, strict=True)
        self.importance = [self.decay * old + new / mean for old, new in pairs]
        self.anchors = [weight.detach().clone() for weight in self.weights]
        self.latest.clear()

    def hyperparameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in own_options(OnlineEwc)}

    def stored_bytes(self) -> int:
        return tensor_bytes(self.anchors + self.importance)

    def save_state(self, folder: Path) -> None:
        save_tree(folder / EWC_FILE, {"anchors": self.anchors, "importance": self.importance})

    def load_state(self, folder: Path) -> None:
        stored = load_tree(folder / EWC_FILE, self.device)
        self.anchors, self.importance = stored["anchors"], stored["importance"]


def fisher_diagonal(
    policy: MemoryPolicy, weights: list[Any], rollout: Rollout, random: torch.Generator
) -> list[Tensor]:
    """The mean over steps of E[(d log p(action | history) / d weight)^2], without bias.

    One backward pass serves a whole sequence: its steps and actions are summed with random signs,
    so that their cross terms vanish on average.
    """
    distribution: Any = policy.distribution
    totals = [torch.zeros_like(weight) for weight in weights]
    for index in torch.arange(rollout.sequences, device=policy.device):
        sequence = rollout.select(index[None])
        log_policy = distribution.log_policy(policy.evaluate(sequence).logits, sequence.masks)
        signs = torch.randint(2, log_policy.shape, generator=random).to(policy.device) * 2 - 1
        factors = signs * (log_policy.detach() / 2).exp() * sequence.valid[..., None]
        gradients = torch.autograd.grad((factors * log_policy).sum(), weights, allow_unused=True)
        for total, gradient in zip(totals, gradients, strict=True):
            if gradient is not None:
                total += gradient.square()
    return [total / rollout.valid.sum().clamp(min=1) for total in totals]
