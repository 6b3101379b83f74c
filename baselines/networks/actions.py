"""Action distributions. Sampling takes its random numbers as an argument, so it can be replayed."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from memenvs.baselines.networks.encoder import category_counts
from memenvs.baselines.networks.kernels.lanes import kernel
from memenvs.baselines.networks.kernels.matrices import zeros
from memenvs.baselines.networks.tensors import as_array
from memenvs.engine.state import Array

MASKED = -1e9  # finite, so that probability times log probability is 0 and not NaN


class Categorical(nn.Module):
    """Discrete and MultiDiscrete actions. Logits and masks of the parts lie side by side."""

    def __init__(self, space: spaces.Discrete[Any] | spaces.MultiDiscrete) -> None:
        super().__init__()
        self.space = space
        self.counts: list[int] = category_counts(space).tolist()
        self.size = sum(self.counts)  # network outputs
        self.parts = len(self.counts)  # numbers in an action
        self.bounds = np.cumsum([0, *self.counts])  # of the parts, among the logits
        self.no_mask = np.ones((1, self.size), bool)

    def sample(self, logits: Array, masks: Array | None, uniforms: Array | None) -> Array:
        """Actions of shape (batch, parts), the likeliest ones if `uniforms` is None."""
        if uniforms is not None:
            return self.draw(logits, masks, uniforms)[0]
        if masks is not None:
            logits = np.where(masks, logits, np.float32(MASKED))
        return np.stack([own.argmax(1) for own in np.split(logits, self.bounds[1:-1], 1)], 1)

    def draw(self, logits: Array, masks: Array | None, uniforms: Array) -> tuple[Array, Array]:
        """Sampled actions, and their log probabilities."""
        shape = len(logits), self.size
        actions, log_probs = np.empty((shape[0], self.parts), np.int64), zeros(shape[0])
        if (logits.shape, uniforms.shape) != (shape, actions.shape):
            raise ValueError(
                f"sampling needs logits of shape {shape} and uniforms of shape {actions.shape}, "
                f"not {logits.shape} and {uniforms.shape}"
            )
        if masks is None:
            masks = self.no_mask
        elif masks.shape != shape:
            masks = np.broadcast_to(masks, shape).copy()
        given = np.ascontiguousarray(logits, np.float32), np.ascontiguousarray(masks, bool)
        _draw(*given, self.bounds, uniforms, actions, log_probs)
        return actions, log_probs

    def for_env(self, actions: Array) -> Array:
        """Sampled actions as members of the space."""
        shaped = actions.reshape(-1, *(self.space.shape or ()))
        members: Array = (shaped + self.space.start).astype(self.space.dtype, copy=False)
        return members

    def log_policy(self, logits: Tensor, masks: Tensor | None) -> Tensor:
        """The log probability of every action."""
        if masks is not None:
            logits = torch.where(masks, logits, MASKED)
        if self.parts == 1:
            return _log_softmax(logits)
        return torch.cat([_log_softmax(own) for own in logits.split(self.counts, -1)], -1)

    def score(self, logits: Tensor, masks: Tensor | None, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log probabilities, and the entropies."""
        log_policy = self.log_policy(logits, masks)
        if self.parts > 1:
            actions = actions + actions.new_tensor([0, *self.counts[:-1]]).cumsum(0)
        return log_policy.gather(-1, actions).sum(-1), -(log_policy.exp() * log_policy).sum(-1)


def _log_softmax(logits: Tensor) -> Tensor:
    if logits.shape[-1] < 16:  # too few to fill a SIMD register, so let the steps fill it
        return logits.movedim(-1, 0).log_softmax(0).movedim(0, -1)
    return logits.log_softmax(-1)


@kernel
def list_open(mask: Array, first: int, end: int, places: Array, count: int) -> int:
    """Append the places that a mask allows, or all if it allows none. Gives the new count."""
    before = count
    for index in range(first, end):
        places[np.uint64(count)] = index  # with no branch, since hundreds may be masked
        count += mask[np.uint64(index)]
    if count == before:
        places[count : count + end - first] = np.arange(first, end)
        return count + end - first
    return count


@kernel
def _draw(
    logits: Array, masks: Array, bounds: Array, uniforms: Array, actions: Array, log_probs: Array
) -> None:
    """Invert each part's cumulative distribution. `masks` has a row for each step, or just one."""
    places = np.empty(logits.shape[1] + 1, np.int64)
    own, sums = np.empty(len(places), np.float32), np.empty(len(places), np.float32)
    for row in range(len(logits)):
        mask = masks[min(row, len(masks) - 1)]
        for part in range(len(bounds) - 1):
            count = list_open(mask, bounds[part], bounds[part + 1], places, 0)
            top, total, chosen = np.float32(-np.inf), np.float32(0), 0
            for index in range(count):
                own[index] = logits[row, places[index]] if mask[places[index]] else MASKED
                top = max(top, own[index])
            for index in range(count):
                total += np.exp(own[index] - top)
                sums[index] = total
            for index in range(count - 1):
                chosen += sums[index] <= uniforms[row, part] * total
            actions[row, part] = places[chosen] - bounds[part]
            log_probs[row] += own[chosen] - top - np.log(total)


class Gaussian(nn.Module):
    """Box actions: a diagonal normal, clipped to the box only on the way to the environment."""

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.space = space
        self.size = self.parts = math.prod(space.shape)
        self.log_std = nn.Parameter(torch.zeros(self.size))

    def sample(self, means: Array, masks: Array | None, uniforms: Array | None) -> Array:
        """Actions of shape (batch, parts), the means if `uniforms` is None."""
        return means if uniforms is None else self.draw(means, masks, uniforms)[0]

    @torch.no_grad()
    def draw(self, means: Array, masks: Array | None, uniforms: Array) -> tuple[Array, Array]:
        """Sampled actions, and their log densities."""
        noise = torch.special.ndtri(torch.from_numpy(uniforms).clamp(min=1e-12))
        actions = means + (noise * self.log_std.cpu().exp()).float().numpy()
        given = (torch.tensor(part, device=self.log_std.device) for part in (means, actions))
        return actions, as_array(self.score(next(given), None, next(given))[0])

    def for_env(self, actions: Array) -> Array:
        """Sampled actions as members of the space."""
        space = self.space
        return np.clip(actions.reshape(-1, *space.shape), space.low, space.high).astype(space.dtype)

    def score(self, means: Tensor, masks: Tensor | None, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log densities, and the entropies."""
        log_scale = self.log_std.sum() + self.size * math.log(2 * math.pi) / 2
        distance = ((actions - means) / self.log_std.exp()).square().sum(-1)
        return -distance / 2 - log_scale, (log_scale + self.size / 2).expand(distance.shape)


def distribution_for(space: spaces.Space[Any]) -> Categorical | Gaussian:
    """The distribution over an action space."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return Categorical(space)
    if isinstance(space, spaces.Box):
        return Gaussian(space)
    raise ValueError(
        f"cannot choose {type(space).__name__} actions; use Discrete, MultiDiscrete or Box"
    )
