"""PackNet (Mallya and Lazebnik): each task keeps a part of every weight matrix for good."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.algorithms.ppo.model import MemoryPPO
from memenvs.baselines.lifelong.options import NUM_ENVS, own_options, ppo_keywords
from memenvs.support.checks import checked_number
from memenvs.support.tensors import load_tree, save_tree, tensor_bytes

PACKNET_FILE = "packnet.safetensors"
FREE = torch.iinfo(torch.int16).max  # the owner of a weight that no block has kept


class PackNet(MemoryPPO):
    """A block trains the free weights, frees the smallest again, and tunes those that it keeps.

    A task is played with the weights of its own block and of earlier ones, so it is never
    forgotten, and the method must be told the task. Biases and other vectors belong to the first
    block. A task that returns gets a new part.

    Args:
        prune: The share of its weights that a block frees again, in each matrix.
        tune_share: The last share of a block's steps, which comes after the pruning.
    """

    num_envs = NUM_ENVS

    def __init__(
        self, env: Any, *, prune: float = 0.75, tune_share: float = 0.5, **settings: Any
    ) -> None:
        super().__init__(env, **ppo_keywords(type(self), settings, env))
        self.prune = checked_number("prune", prune, 0.0, 0.999)
        self.tune_share = checked_number("tune_share", tune_share, 0.0, 1.0)
        self.weights = list(self.policy.parameters())
        self.owners = [torch.full_like(weight, FREE, dtype=torch.int16) for weight in self.weights]
        self.kept = [torch.zeros_like(weight) for weight in self.weights]  # 0 where free
        self.block_tasks: list[int] = []  # of each finished block
        self.task = 0
        self.trainable: list[Tensor] = []  # empty between blocks
        self.pruned = False

    def set_task(self, task: int) -> None:
        self.task = task
        if not self.trainable:
            blocks = [block for block, own in enumerate(self.block_tasks) if own == task]
            self._show(max(blocks, default=FREE))

    def on_task_start(self, steps: int) -> None:
        self._show(FREE)
        self.trainable = [owner == FREE for owner in self.owners]
        self.pruned = False

    def after_rollout(self, rollout: Rollout) -> None:
        if not self.pruned and self._current_progress_remaining <= self.tune_share:
            self._prune()
            # The rollout is now another policy's, and PPO's clipping keeps that from doing harm.

    def before_step(self) -> None:
        for weight, trainable in zip(self.weights, self.trainable, strict=False):
            if weight.grad is not None:
                weight.grad.mul_(trainable)

    @torch.no_grad()
    def after_step(self) -> None:
        # Adam's momentum moves weights that have no gradient.
        for weight, kept, trainable in zip(self.weights, self.kept, self.trainable, strict=False):
            torch.where(trainable, weight, kept, out=weight)

    def on_task_end(self) -> None:
        if not self.pruned:
            self._prune()
        for owner, trainable in zip(self.owners, self.trainable, strict=True):
            owner[trainable] = len(self.block_tasks)
        self.kept = [weight.detach().clone() for weight in self.weights]
        self.block_tasks.append(self.task)
        self.trainable = []

    def hyperparameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in own_options(PackNet)}

    def stored_bytes(self) -> int:
        return tensor_bytes(self.owners)

    def save_state(self, folder: Path) -> None:
        parts = {"owners": self.owners, "kept": self.kept, "block_tasks": self.block_tasks}
        save_tree(folder / PACKNET_FILE, parts)

    def load_state(self, folder: Path) -> None:
        stored = load_tree(folder / PACKNET_FILE, self.device)
        self.owners, self.kept = stored["owners"], stored["kept"]
        self.block_tasks = stored["block_tasks"]

    @torch.no_grad()
    def _prune(self) -> None:
        for weight, trainable in zip(self.weights, self.trainable, strict=False):
            if weight.dim() > 1:
                places = trainable.flatten().nonzero()[:, 0]
                smallest = weight.flatten()[places].abs().argsort(stable=True)
                trainable.view(-1)[places[smallest[: int(self.prune * len(places))]]] = False
        self.pruned = True
        self.after_step()

    @torch.no_grad()
    def _show(self, block: int) -> None:
        """Give the network the weights of the blocks up to this one."""
        if self.block_tasks:
            for weight, kept, owner in zip(self.weights, self.kept, self.owners, strict=True):
                weight.copy_(kept * (owner <= block))
