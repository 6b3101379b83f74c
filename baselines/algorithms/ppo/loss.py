"""PPO's loss on one minibatch."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.algorithms.ppo.fused import fused_loss
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.networks.actions import Categorical
from memenvs.baselines.networks.kernels.fused import is_eager
from memenvs.baselines.networks.policy import MemoryPolicy, Prediction

FIGURES = ("policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


class Loss(NamedTuple):
    """A minibatch that has been through the network."""

    figures: list[float]  # the values of FIGURES
    backward: Callable[[], float]  # adds the gradient to the weights', and returns the loss


def minibatch_loss(
    policy: MemoryPolicy,
    minibatch: Rollout,
    settings: MemoryPPOSettings,
    extra: Callable[[Rollout, Prediction], Tensor | None] | None = None,
) -> Loss:
    """PPO's loss, the penalty on drift, and `extra`, which is called only by `backward`."""
    distribution = policy.distribution
    on_cpu = (policy.device.type, policy.output.weight.dtype) == ("cpu", torch.float32)
    if on_cpu and is_eager() and extra is None and isinstance(distribution, Categorical):
        outputs, _ = policy(
            minibatch.observations, minibatch.state, minibatch.starts, minibatch.actions
        )
        value, measured, gradient = fused_loss(minibatch, outputs, distribution, settings)

        def pass_back() -> float:
            outputs.backward(gradient)
            return value

        return Loss(measured, pass_back)

    prediction = policy.evaluate(minibatch)
    loss, figures = ppo_loss(minibatch, prediction, settings)

    def differentiate() -> float:
        total = loss
        if settings.drift_coef and isinstance(distribution, Categorical):
            total = total + drift_loss(minibatch, prediction.logits, distribution, settings)
        if extra is not None and (term := extra(minibatch, prediction)) is not None:
            total = total + term
        total.backward()
        return total.item()

    return Loss(figures.tolist(), differentiate)


def ppo_loss(
    minibatch: Rollout, prediction: Prediction, settings: MemoryPPOSettings
) -> tuple[Tensor, Tensor]:
    """The loss, and the values of FIGURES. Means are over the valid steps."""
    weights = (minibatch.valid / minibatch.valid.sum().clamp(min=1)).flatten()

    def mean(values: Tensor) -> Tensor:
        return (values.flatten() * weights).sum()

    advantages = minibatch.advantages
    if settings.normalize_advantage:
        advantages = advantages - mean(advantages)
        advantages = advantages / (mean(advantages.square()).sqrt() + 1e-8)
    log_ratio = prediction.log_probs - minibatch.log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
    policy_loss = -mean(torch.minimum(advantages * ratio, advantages * clipped))
    value_loss = mean((prediction.values - minibatch.returns).square())
    entropy = mean(prediction.entropy)
    # Actor and critic share the core, and large returns would drown the policy's gradient there.
    spread = mean((minibatch.returns - mean(minibatch.returns)).square()).clamp(min=1)
    loss = policy_loss + settings.vf_coef / spread * value_loss - settings.ent_coef * entropy
    with torch.no_grad():
        divergence = mean(ratio - 1 - log_ratio)
        share_clipped = mean((clipped != ratio).float())
        return loss, torch.stack([policy_loss, value_loss, entropy, divergence, share_clipped])


def drift_loss(
    minibatch: Rollout, logits: Tensor, distribution: Categorical, settings: MemoryPPOSettings
) -> Tensor:
    """The penalty for moving any action's log probability further than the settings' limits.

    PPO's clip sees only the action that was taken. Once that one is nearly certain, the critic's
    gradient can move the others through the shared core, unopposed, until one of them takes over.
    """
    now = distribution.log_policy(logits, minibatch.masks)
    drift = now - distribution.log_policy(minibatch.logits, minibatch.masks)
    if minibatch.masks is not None:
        drift = drift * minibatch.masks  # a masked action's is only rounding error, but large
    excess = drift - drift.clamp(-settings.drift_fall_limit, settings.drift_limit)
    total = (excess.square().mean(-1) * minibatch.valid).sum()
    return settings.drift_coef * total / minibatch.valid.sum().clamp(min=1)
