"""Continual learning from datasets, with replay after OER (Gai, Wang and He)."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from memenvs.baselines.algorithms.descent import clear_gradients, take_step
from memenvs.baselines.algorithms.lessons import Demonstration, dataset_digest, lessons_of
from memenvs.baselines.lifelong.datasets import dataset_names, read_episodes
from memenvs.baselines.lifelong.options import NUM_ENVS, own_options
from memenvs.baselines.lifelong.references import FineTuning
from memenvs.lifelong.sb3 import Sb3Learner, narrow_state
from memenvs.support.checks import checked_integer, checked_number
from memenvs.support.guard import FILE
from memenvs.support.tensors import load_tree, save_tree

OFFLINE_FILE = "offline.safetensors"
SELECTIONS = ("likely", "random", "none")
_RANKED_AT_ONCE = 256  # episodes


class OfflineReplay:
    """Clones one task's dataset at a time, and never steps the environment.

    After each task it keeps a few whole episodes, and goes on cloning those beside the later
    datasets. OER keeps the data that its policy would itself produce, and finds them with a model
    of the dynamics. We keep the episodes whose actions the policy finds likeliest. There is no
    critic, so OER's second policy is not needed. Of PPO's settings, those of the network, the
    learning rate and `batch_size` apply.

    Args:
        datasets: A Minari id or folder for each task, or one name with "{task}" for its index.
        selection: Keep the "likely" episodes, a "random" choice, or "none".
        kept_steps: For each task.
        replay_weight: Weight of the loss on kept episodes.
    """

    num_envs = NUM_ENVS
    narrow_state = staticmethod(narrow_state)

    def __init__(
        self,
        env: Any,
        *,
        seed: int = 0,
        datasets: str | Sequence[str] | None = None,
        selection: str = "likely",
        kept_steps: int = 1000,
        replay_weight: float = 1.0,
        **settings: Any,
    ) -> None:
        if selection not in SELECTIONS:
            raise ValueError(f"selection must be {', '.join(SELECTIONS)}, not {selection!r:.80}")
        self.interface = env.unwrapped.stream.interface
        self.datasets, self.selection = datasets, selection
        self.names = dataset_names(datasets, len(self.interface.suite))
        self.digests = {f"{FILE}datasets": "+".join(map(dataset_digest, self.names))}
        self.kept_steps = checked_integer("kept_steps", kept_steps, 1, 10**8)
        self.replay_weight = checked_number("replay_weight", replay_weight, 0.0, 1e6)
        self.model = FineTuning(env, seed=seed, **settings)
        self.player = Sb3Learner(self.model)
        self.core_class = self.player.core_class
        self.kept: dict[int, list[Demonstration]] = {}
        self.updates = 0

    def on_task_start(self, steps: int) -> None:
        self.episodes: list[Demonstration] = []
        self.block_steps, self.studied = steps, 0

    def study(self, task: int, steps: int) -> int:
        """Clone about this many steps of the task's dataset, and return how many it was."""
        if not self.episodes:
            self.task, self.episodes = task, read_episodes(self.names[task], self.interface, task)
        model, settings, first = self.model, self.model.settings, self.studied
        earlier = [one for own, kept in self.kept.items() if own != task for one in kept]
        model.policy.train()
        while self.studied < first + steps:
            random = np.random.default_rng([model.seed, self.updates])
            new = _drawn(self.episodes, settings.batch_size, random)
            old = _drawn(earlier, settings.batch_size, random) if earlier else []
            totals, lengths = self._log_likelihoods(new + old)
            loss = -totals[: len(new)].sum() / lengths[: len(new)].sum()
            if old:
                loss -= self.replay_weight * totals[len(new) :].sum() / lengths[len(new) :].sum()
            rate = settings.learning_rate * settings.decay(1 - self.studied / self.block_steps)
            model.optimizer.param_groups[0]["lr"] = rate
            clear_gradients(model.optimizer)
            loss.backward()
            take_step(model.optimizer, model.policy, settings, loss.item(), self.studied)
            self.updates += 1
            self.studied += int(lengths[: len(new)].sum())
        model.policy.eval()
        return self.studied - first

    @torch.no_grad()
    def on_task_end(self) -> None:
        episodes, self.episodes = self.episodes, []
        if self.selection == "none":
            return
        order = np.random.default_rng([self.model.seed, self.updates, 1]).permutation(len(episodes))
        if self.selection == "likely":
            parts = range(0, len(episodes), _RANKED_AT_ONCE)
            found = (self._log_likelihoods(episodes[at : at + _RANKED_AT_ONCE]) for at in parts)
            means = torch.cat([totals / lengths for totals, lengths in found])
            order = means.argsort(descending=True, stable=True).cpu().numpy()
        steps = np.cumsum([len(episodes[index][1]) for index in order])
        count = max(1, int((steps <= self.kept_steps).sum()))
        self.kept[self.task] = [episodes[index] for index in order[:count]]

    def predict(self, observation: Any, action_masks: Any = None, **keywords: Any) -> Any:
        return self.player.predict(observation, action_masks=action_masks, **keywords)

    def hyperparameters(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in own_options(OfflineReplay) if name != "seed"}
        return self.player.hyperparameters() | own

    def stored_bytes(self) -> int:
        return sum(
            e.observations.nbytes + e.actions.nbytes for kept in self.kept.values() for e in kept
        )

    def save_state(self, folder: Path) -> None:
        self.player.save_state(folder)
        save_tree(folder / OFFLINE_FILE, {"kept": self.kept, "updates": self.updates})

    def load_state(self, folder: Path) -> None:
        self.player.load_state(folder)
        stored = load_tree(folder / OFFLINE_FILE)
        self.updates = stored["updates"]
        for task, kept in stored["kept"].items():
            self.kept[task] = [
                Demonstration(np.asarray(e[0]), np.reshape(np.asarray(e[1]), (-1, 1))) for e in kept
            ]

    def _log_likelihoods(self, episodes: Sequence[Demonstration]) -> tuple[Tensor, Tensor]:
        """Of each episode's actions, and each one's length."""
        policy, lessons = self.model.policy, lessons_of(episodes)
        parts = lessons.observations, lessons.actions, lessons.taught, lessons.lengths
        observations, actions, taught, lengths = (
            torch.tensor(p, device=policy.device) for p in parts
        )
        starts = torch.zeros_like(taught)
        starts[0] = True
        outputs, _ = policy(observations, policy.initial_state(len(episodes)), starts, actions)
        return (policy.distribution.score(outputs[..., :-1], None, actions)[0] * taught).sum(
            0
        ), lengths


def _drawn(
    episodes: Sequence[Demonstration], steps: int, random: np.random.Generator
) -> list[Demonstration]:
    """Episodes drawn evenly and with replacement, until they hold this many steps."""
    drawn = []
    while steps > 0:
        drawn.append(episodes[int(random.integers(len(episodes)))])
        steps -= len(drawn[-1][1])
    return drawn
