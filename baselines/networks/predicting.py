"""Stable-Baselines3's `predict`, which a model and its policy share."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from memenvs.baselines.networks.actions import Categorical
from memenvs.engine.state import Array
from memenvs.engine.views import View
from memenvs.evaluation.networks import check_finite


@dataclass
class Predictor:
    """What `predict` needs beside the weights."""

    view: View | None = None  # of the task, if masks can be worked out from its observations
    use_masks: bool = True
    masked: bool = False  # whether a mask has ruled out an action in training
    random: np.random.Generator = field(default_factory=np.random.default_rng)

    def predict(
        self,
        policy: Any,
        observation: Any,
        state: tuple[Array, ...] | None,
        episode_start: Any,
        deterministic: bool,
        action_masks: Any,
    ) -> tuple[Array, tuple[Array, ...]]:
        distribution = policy.distribution
        batched = policy.packer.is_batch(observation)
        rows = policy.packer.pack(observation)
        if state is None:
            under_way = episode_start is not None and not np.all(episode_start)
            if under_way and policy.initial_state(1):
                raise ValueError(
                    "state is None in the middle of an episode, so the memory would be lost; pass "
                    "back the state that predict gave. sb3_contrib's maskable evaluate_policy "
                    "does not: use Stable-Baselines3's"
                )
            memory, starts = policy.initial_state(len(rows)), np.ones(len(rows), bool)
        else:
            memory = tuple(torch.tensor(part, device=policy.device) for part in state)
            starts = np.zeros(len(rows), bool)
            starts[:] = False if episode_start is None else episode_start
            if any(len(part) != len(rows) for part in memory):
                raise ValueError(f"state is for {len(memory[0])} environments, not {len(rows)}")
        with torch.no_grad():
            outputs, memory = policy.step(rows, memory, starts)
        check_finite(outputs[:, :-1])
        uniforms = self.random.random((len(rows), distribution.parts))
        masks = self._masks(distribution, rows, action_masks)
        sampled = distribution.sample(outputs[:, :-1], masks, None if deterministic else uniforms)
        actions = distribution.for_env(sampled)
        return actions if batched else actions[0], tuple(part.cpu().numpy() for part in memory)

    def _masks(self, distribution: Any, rows: Array, given: Any) -> Array | None:
        size = distribution.size
        if given is not None:
            masks = np.hstack(given) if isinstance(given, tuple) else np.asarray(given)
            if masks.size != len(rows) * size or not isinstance(distribution, Categorical):
                raise ValueError(
                    f"action_masks needs discrete actions and shape ({len(rows)}, {size}), "
                    f"not {masks.shape}"
                )
            return np.asarray(masks.reshape(-1, size) != 0)
        if self.view is not None and self.use_masks:
            return masks_in_view(self.view, rows)
        if self.masked:
            warnings.warn("this model was trained with masks; pass action_masks=", stacklevel=4)
        return None


def masks_in_view(view: View, observations: Array) -> Array | None:
    """The masks that a player of this view can work out."""
    setup = view.setup
    if not has_masks(view):
        return None
    rows = observations.reshape(-1, observations.shape[-1])[:, : setup.observation_size]
    masks: Array = setup.masks(rows) != 0
    return masks


def has_masks(view: View) -> bool:
    """Whether the task has masks and this view gives them. A picture does not."""
    return view.setup.task.mask is not None and view.name != "pixels"
