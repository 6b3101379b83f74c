"""Several updates in one long rollout, with gradients back to its start.

After Elawady and others, "ReLIC: A Recipe for 64k Steps of In-Context Reinforcement Learning for
Embodied AI" (2024).
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

import torch

from memenvs.baselines.algorithms.collector import Collector, Rollout
from memenvs.baselines.config.settings import MemoryPPOSettings


def collect_in_parts(
    settings: MemoryPPOSettings,
    collector: Collector,
    collect: Callable[[MemoryPPOSettings], Rollout | None],
    update: Callable[[Rollout], object],
) -> Rollout | None:
    """A whole rollout, whose own update is left to the caller. None if `collect` was stopped.

    Each part but the last gets an update that reads all parts so far and is scored on the newest.
    The memory is then rebuilt with the new weights.
    """
    parts = settings.updates_per_rollout
    if parts == 1:
        return collect(settings)
    length = settings.n_steps // parts
    part = dataclasses.replace(
        settings, n_steps=length, sequence_length=None, updates_per_rollout=1
    )
    so_far = collect(part)
    for _ in range(parts - 1):
        if so_far is None:
            break
        newest = so_far.valid.clone()
        newest[:-length] = False
        update(dataclasses.replace(so_far, valid=newest))
        with torch.no_grad():
            given = so_far.observations, so_far.state, so_far.starts, so_far.actions
            collector.state = collector.policy(*given)[1]
        later = collect(part)
        so_far = later and so_far.followed_by(later)
    return so_far
