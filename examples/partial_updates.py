"""PPO that updates several times in one long rollout, with gradients back to its start.

After Elawady and others, "ReLIC: A Recipe for 64k Steps of In-Context Reinforcement Learning for
Embodied AI" (2024). Each update reads all parts so far, and is scored on the newest. The last is
scored on all. After each, the memory is rebuilt with the new weights.

    memenvs train Ballet --algo examples/partial_updates.py:Partial --n-steps 32 --batch-size 512
"""

from __future__ import annotations

import dataclasses
from typing import Any

import torch

from memenvs.baselines import PPO
from memenvs.engine import dial


class Partial(PPO):
    """`n_steps` is the length of a part."""

    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Settings(PPO.Settings):  # type: ignore[misc, valid-type]
        parts: int = dial(4, "Updates in a rollout.", low=1, high=256)

    settings: Any

    def iterate(self) -> dict[str, float]:
        if self.settings.span != self.settings.n_steps:
            raise ValueError("gradients cross all parts, so leave sequence_length out")
        so_far = None
        for part in range(1, self.settings.parts + 1):
            so_far = scored = followed_by(so_far, self.collect())
            if part < self.settings.parts:
                scored = dataclasses.replace(so_far, valid=so_far.valid.clone())
                scored.valid[: -self.settings.n_steps] = False
            rate = self.learning_rate
            figures = self.optimise(scored, self.random, rate, self.remaining, self.steps)
            with torch.no_grad():
                given = so_far.observations, so_far.state, so_far.starts, so_far.actions
                self.collector.state = self.policy(*given)[1]
        return figures


def followed_by(earlier: Any, later: Any) -> Any:
    """Two rollouts of the same environments, as one that begins with the first one's state."""
    if earlier is None:
        return later
    steps = {
        name: torch.cat([tensor, getattr(later, name)])
        for name, tensor in vars(earlier).items()
        if isinstance(tensor, torch.Tensor)
    }
    return dataclasses.replace(earlier, **steps)
