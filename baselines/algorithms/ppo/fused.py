"""`ppo_loss` plus `drift_loss`, and their gradient, in one compiled loop on the CPU.

In PyTorch they are some hundred small operations, whose overhead is a large part of an update.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.networks.actions import MASKED, Categorical, list_open
from memenvs.engine.compiler import compile_loop


def fused_loss(
    minibatch: Rollout, outputs: Tensor, distribution: Categorical, settings: MemoryPPOSettings
) -> tuple[float, list[float], Tensor]:
    """The loss, the values of FIGURES, and the loss's gradient with respect to `outputs`."""
    steps = minibatch.valid.numel()

    def rows(tensor: Tensor) -> Any:
        return np.ascontiguousarray(tensor.detach().numpy()).reshape(steps, -1)

    gradient = torch.zeros(outputs.shape)
    loss, *figures = compile_loop(_loss_and_gradient, "ppo", {})(
        rows(outputs),
        rows(gradient),
        rows(minibatch.logits),
        distribution.no_mask if minibatch.masks is None else rows(minibatch.masks),
        rows(minibatch.actions),
        distribution.bounds,
        rows(minibatch.log_probs).ravel(),
        rows(minibatch.advantages).ravel(),
        rows(minibatch.returns).ravel(),
        rows(minibatch.valid).ravel(),
        settings.normalize_advantage,
        (settings.clip_range, settings.vf_coef, settings.ent_coef),
        (settings.drift_coef, settings.drift_limit, settings.drift_fall_limit),
    )
    return loss, figures, gradient


def _loss_and_gradient(
    outputs: Any,
    gradient: Any,
    old_logits: Any,
    masks: Any,  # a row for each step, or one for all
    actions: Any,
    bounds: Any,  # where each part of an action begins among the logits, and the last ends
    old_log_probs: Any,
    advantages: Any,
    returns: Any,
    valid: Any,
    normalize: bool,
    coefficients: tuple[float, float, float],
    drift: tuple[float, float, float],
) -> tuple[float, ...]:
    clip_range, vf_coef, ent_coef = coefficients
    drift_coef, rise_limit, fall_limit = drift
    size, parts = bounds[-1], len(bounds) - 1
    counted = np.flatnonzero(valid)
    weight = 1 / max(1, len(counted))

    def mean_and_variance(values: Any) -> tuple[float, float]:
        mean = variance = 0.0
        for step in counted:
            mean += weight * values[step]
        for step in counted:
            variance += weight * (values[step] - mean) ** 2
        return mean, variance

    # Only the actions that a step's mask allows are visited. `ends` closes each part of the list.
    places, ends = np.empty(size + 1, np.int64), np.zeros(parts + 1, np.int64)

    def softmax(logits: Any, step: Any, mask: Any, into: Any) -> None:
        """Fills `into` with a row of probabilities and a row of their logarithms."""
        for part in range(parts):
            own, top, total = range(ends[part], ends[part + 1]), -math.inf, 0.0
            for j in own:
                into[1, j] = logits[step, places[j]] if mask[places[j]] else MASKED
                top = max(top, into[1, j])
            for j in own:
                into[1, j] -= top
                into[0, j] = math.exp(into[1, j]) if into[1, j] else 1.0
                total += into[0, j]
            log_total = math.log(np.float32(total))
            for j in own:
                into[0, j] /= total
                into[1, j] -= log_total

    centre, scale = 0.0, 1.0
    if normalize:
        centre, variance = mean_and_variance(advantages)
        scale = 1 / (math.sqrt(variance) + 1e-8)
    value_weight = vf_coef / max(1.0, mean_and_variance(returns)[1])

    now, before = np.full((2, size + 1), MASKED, np.float32), np.empty((2, size), np.float32)
    taken = np.empty(parts, np.int64)
    slopes = np.zeros(size + 1)  # of the step's loss, with respect to each log probability
    policy_loss = value_loss = entropy = divergence = clipped = penalty = 0.0
    for step in counted:
        mask = masks[min(step, len(masks) - 1)]
        for part in range(parts):
            ends[part + 1] = list_open(mask, bounds[part], bounds[part + 1], places, ends[part])
        softmax(outputs, step, mask, now)
        least, most = math.inf, -math.inf
        for j in range(ends[parts]):
            entropy -= now[0, j] * now[1, j]
            slopes[j] = ent_coef * now[0, j] * (now[1, j] + 1)
            if mask[places[j]]:
                change = outputs[step, places[j]] - old_logits[step, places[j]]
                least, most = min(least, change), max(most, change)

        # No log probability moves by more than the logits' changes differ, which is seldom far.
        if drift_coef > 0 and most - least > min(rise_limit, fall_limit):
            softmax(old_logits, step, mask, before)
            for j in range(ends[parts]):
                moved = now[1, j] - before[1, j]
                excess = moved - min(max(moved, -fall_limit), rise_limit)
                if mask[places[j]]:
                    penalty += excess**2 / size
                    slopes[j] += 2 * drift_coef / size * excess

        log_ratio = -np.float64(old_log_probs[step])
        for part in range(parts):
            taken[part] = size  # a place beyond the list, for an action that was ruled out
            for j in range(ends[part], ends[part + 1]):
                taken[part] = j if places[j] == bounds[part] + actions[step, part] else taken[part]
            log_ratio += now[1, taken[part]]
        ratio, advantage = math.exp(log_ratio), (advantages[step] - centre) * scale
        bounded = min(max(ratio, 1 - clip_range), 1 + clip_range)
        gain = advantage * ratio
        if gain > advantage * bounded:
            gain = advantage * bounded
        else:
            for part in range(parts):
                slopes[taken[part]] -= gain
        policy_loss -= gain
        divergence += ratio - 1 - log_ratio
        clipped += bounded != ratio

        for part in range(parts):
            own, total = range(ends[part], ends[part + 1]), 0.0
            for j in own:
                total += slopes[j]
            for j in own:
                if mask[places[j]]:
                    gradient[step, places[j]] = weight * (slopes[j] - now[0, j] * total)
        error = outputs[step, size] - returns[step]
        value_loss += error**2
        gradient[step, size] = 2 * weight * value_weight * error

    loss = policy_loss + value_weight * value_loss - ent_coef * entropy + drift_coef * penalty
    return (
        weight * loss,
        weight * policy_loss,
        weight * value_loss,
        weight * entropy,
        weight * divergence,
        weight * clipped,
    )
