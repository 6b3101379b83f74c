"""PPO's update, which a run and `MemoryPPO` share, and PPO as the algorithm of a run."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from memenvs.baselines.algorithms.base import Algorithm
from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.algorithms.descent import clear_gradients, set_rate, take_step
from memenvs.baselines.algorithms.hidden_loss import HiddenLoss
from memenvs.baselines.algorithms.ppo.loss import FIGURES, minibatch_loss
from memenvs.baselines.algorithms.ppo.parts import collect_in_parts
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.networks.policy import MemoryPolicy, Prediction


class PPOUpdate:
    """The update with its hooks, for a class that has a policy, an optimiser and settings."""

    adam_epsilon: ClassVar[float] = 1e-5  # as in Stable-Baselines3

    policy: MemoryPolicy
    optimizer: torch.optim.Optimizer
    settings: MemoryPPOSettings
    device: torch.device
    hidden_loss: HiddenLoss | None = None

    def optimise(
        self,
        rollout: Rollout,
        random: np.random.Generator,
        learning_rate: float,
        remaining: float,
        steps: int,
    ) -> dict[str, float]:
        """`n_epochs` of gradient steps on the rollout that ended at `steps`. Gives its figures."""
        settings = self.settings
        if (weight := settings.entropy_weight(remaining)) != settings.ent_coef:
            settings = dataclasses.replace(settings, ent_coef=weight)
        set_rate(self.optimizer, learning_rate)
        hooked = getattr(self.extra_loss, "__func__", None) is not PPOUpdate.extra_loss
        hidden = self.hidden_loss if rollout.hidden is not None else None
        extra = self._extra_losses if hooked or hidden else None
        self.policy.train()
        figures = []
        for minibatch in self.minibatches(rollout, random):
            with hidden.listening() if hidden else contextlib.nullcontext():
                loss = minibatch_loss(self.policy, minibatch, settings, extra)
            figures.append(loss.figures)
            limit = self.settings.target_kl
            if limit is not None and loss.figures[FIGURES.index("approx_kl")] > 1.5 * limit:
                break
            clear_gradients(self.optimizer)
            total = loss.backward()
            self.before_step()
            take_step(self.optimizer, self.policy, self.settings, total, steps)
            if hidden is not None:
                hidden.step(learning_rate)
            self.after_step()
        self.policy.eval()
        return update_figures(rollout, figures) | {"learning_rate": learning_rate}

    def _extra_losses(self, minibatch: Rollout, prediction: Prediction) -> Tensor | None:
        term = self.extra_loss(minibatch, prediction)
        if self.hidden_loss is None or minibatch.hidden is None:
            return term
        error = self.settings.hidden_coef * self.hidden_loss(minibatch.hidden, minibatch.valid)
        return error if term is None else error + term

    def minibatches(self, rollout: Rollout, random: np.random.Generator) -> Iterator[Rollout]:
        """Whole sequences in a new order for each epoch, in groups of nearly equal size."""
        count = math.ceil(
            rollout.sequences / max(1, self.settings.batch_size // self.settings.span)
        )
        for _ in range(self.settings.n_epochs):
            order = torch.from_numpy(random.permutation(rollout.sequences)).to(self.device)
            for chosen in order.tensor_split(count):
                yield rollout.select(chosen)

    def after_rollout(self, rollout: Rollout) -> None:
        """Hook: a rollout is complete, and its update has not begun."""

    def extra_loss(self, minibatch: Rollout, prediction: Prediction) -> Tensor | None:
        """Hook: a term to add to this minibatch's loss."""
        return None

    def before_step(self) -> None:
        """Hook: the gradients are ready, and not yet clipped."""

    def after_step(self) -> None:
        """Hook: the optimiser has just changed the weights."""


class PPO(PPOUpdate, Algorithm):
    """On a mix of dials, each rollout and its update take the next variant."""

    Settings = MemoryPPOSettings

    def build(self) -> None:
        super().build()
        if self.settings.hidden_coef:
            self.hidden_loss = HiddenLoss(self.envs[0], self.policy, self.settings)

    def setup(self) -> None:
        if (loss := self.hidden_loss) is not None:
            self.readout, self.readout_optimizer = loss.readout, loss.optimizer
            for collector, env in zip(self.collectors, self.envs, strict=True):
                collector.reveal = loss.reader(env)

    def iterate(self) -> dict[str, float]:
        return self._updated(self.collect())

    def collect(self) -> Rollout:
        rollout = collect_in_parts(self.settings, self.collector, self._played, self._updated)
        assert rollout is not None
        return rollout

    def _updated(self, rollout: Rollout) -> dict[str, float]:
        return self.optimise(rollout, self.random, self.learning_rate, self.remaining, self.steps)


def update_figures(rollout: Rollout, measured: Sequence[Sequence[float]]) -> dict[str, float]:
    """The means of FIGURES over an update's minibatches, and how well the critic had predicted."""
    valid = rollout.valid.cpu().numpy()
    returns, errors = (each.cpu().numpy()[valid] for each in (rollout.returns, rollout.advantages))
    spread = float(returns.var()) if len(returns) else 0.0
    explained = 1 - float(errors.var()) / spread if spread else math.nan
    means = np.mean(measured, axis=0).tolist()
    return dict(zip(FIGURES, means, strict=True)) | {"explained_variance": explained}
