"""Train a policy that sees only the last four observations: `python -m tools.last_four [ID...]`.

It is an attack on a task's claim to need a longer memory. A network learns to copy a teacher from
those four. The teacher, and whether to sample the actions, are chosen on the tuning seeds. With no
id, those of later versions that have no stored figure are trained. `make docs` shows the figures.
"""

from __future__ import annotations

import copy
import itertools
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean

import numpy as np
import torch
from torch import nn

from memenvs import registry
from memenvs.engine.batch import Batch
from memenvs.engine.loops import ENDED
from memenvs.engine.seeds import consecutive_seeds, episode_seeds, training_seed
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.evaluation.arenas import Stage
from memenvs.evaluation.drivers import play_batched
from memenvs.evaluation.results import EPISODES
from memenvs.support.files import write_json
from tools import versions
from tools.versions import Attack, Attacks

WINDOW = 4  # observations, the current one included
STEPS = 300_000  # that each teacher plays
UPDATES, BATCH, WIDTH, RATE = 3000, 256, 128, 3e-3
SLOTS, HELD_OUT = 64, 8  # environments, and those of them that only tell when to stop
CHECK, PATIENCE = 50, 12  # updates between looks at those, and looks without gain before stopping
# A solver's moves may rest on a map. A control that needs only the window is easier to copy.
TEACHERS = ("solver", "last_move")


class Lessons:
    """What a teacher saw and did, at the steps on which it had a choice."""

    def __init__(self, setup: Setup, teacher: str, steps: int) -> None:
        make = {"solver": setup.task.solver, **setup.task.controls}[teacher]
        batch, length = Batch(setup, SLOTS), -(-steps // SLOTS)
        batch.seed(consecutive_seeds(training_seed(0), SLOTS))
        self.seen = np.zeros((length, SLOTS, setup.observation_size), np.float32)
        self.actions, self.ages = np.zeros((2, length, SLOTS), np.int64)
        players = [make(setup.dials) for _ in range(SLOTS)]
        observations, ages = batch.reset(), np.zeros(SLOTS, np.int64)
        for step in range(length):
            self.seen[step], self.ages[step] = observations, ages
            self.actions[step] = [p.act(row) for p, row in zip(players, observations, strict=True)]
            transition = batch.step(self.actions[step])
            observations = batch.reset_ended(transition.observations)
            ages = np.where(transition.flags[ENDED], 0, ages + 1)
            for slot in np.flatnonzero(transition.flags[ENDED]):
                players[slot] = make(setup.dials)
        self.masks = setup.masks(self.seen) != 0
        choices = np.argwhere(self.masks.sum(-1) > 1)  # rows of step and slot
        self.held_out = choices[choices[:, 1] < HELD_OUT]
        self.taught = choices[choices[:, 1] >= HELD_OUT]

    def loss(self, network: nn.Module, choices: Array) -> torch.Tensor:
        """Of a network that gets windows with the newest observation first."""
        steps, slots = choices.T
        lags = np.arange(WINDOW)
        windows = self.seen[steps[:, None] - lags, slots[:, None]]
        windows[lags > self.ages[steps, slots, None]] = 0  # before the episode began
        logits = logits_of(network, windows, self.masks[steps, slots])
        return nn.functional.cross_entropy(logits, torch.from_numpy(self.actions[steps, slots]))


def logits_of(network: nn.Module, windows: Array, masks: Array) -> torch.Tensor:
    logits: torch.Tensor = network(torch.from_numpy(windows).flatten(1))
    return logits.masked_fill(~torch.from_numpy(masks), -1e9)


def train(setup: Setup, lessons: Lessons, updates: int) -> nn.Module:
    """The network that copies the teacher best on the held-out episodes."""
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Linear(WINDOW * setup.observation_size, WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, len(setup.action_names)),
    )
    optimiser, random = torch.optim.Adam(network.parameters(), fused=True), np.random.default_rng(0)
    held_out = random.permutation(lessons.held_out)[: 16 * BATCH]
    best, least, found_at = network, float("inf"), 0
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = RATE * (1 - update / updates)
        optimiser.zero_grad()
        torch.autograd.backward(lessons.loss(network, random.choice(lessons.taught, BATCH)))
        optimiser.step()
        if (update + 1) % CHECK == 0 and (loss := lessons.loss(network, held_out).item()) < least:
            best, least, found_at = copy.deepcopy(network), loss, update
        if update - found_at >= CHECK * PATIENCE:
            break
    return best


class WindowPlayer:
    """Plays many episodes side by side, and keeps nothing but their last observations."""

    def __init__(self, setup: Setup, network: nn.Module, sampled: bool) -> None:
        self.setup, self.network, self.sampled = setup, network, sampled

    def begin(self, seeds: range, team: int) -> None:
        self.windows = np.zeros((len(seeds), WINDOW, self.setup.observation_size), np.float32)
        self.random = np.random.default_rng(seeds[0])

    @torch.no_grad()
    def act(self, observations: Array, masks: Array | None) -> Array:
        self.windows = np.concatenate([observations[:, None], self.windows[:, :-1]], axis=1)
        logits = logits_of(self.network, self.windows, self.setup.masks(observations) != 0).numpy()
        noise = self.random.gumbel(size=logits.shape) if self.sampled else 0
        return np.asarray((logits + noise).argmax(-1))

    def keep(self, rows: Array) -> None:
        self.windows = self.windows[rows]


def attack(
    setup: Setup, steps: int = STEPS, updates: int = UPDATES, episodes: int = EPISODES
) -> Attack:
    """Train on each teacher, and score the best policy on the evaluation episodes."""
    started, arena = time.process_time(), Stage(setup.id, setup.dial_values, "array").arena(False)

    def score(choice: tuple[str, bool], seeds: range) -> float:
        player = WindowPlayer(setup, networks[choice[0]], sampled=choice[1])
        return fmean(episode.score for episode in play_batched(player, arena, seeds, 250))

    teachers = [name for name in TEACHERS if name in ("solver", *setup.task.controls)]
    networks = {name: train(setup, Lessons(setup, name, steps), updates) for name in teachers}
    tuning = episode_seeds(max(1, episodes // 10), tuning=True)
    best = max(itertools.product(teachers, (False, True)), key=lambda one: score(one, tuning))
    found = round(score(best, episode_seeds(episodes)), 4)
    return Attack(found, *best, steps, updates, episodes, round(time.process_time() - started))


def main(names: Sequence[str]) -> None:
    torch.set_num_threads(1)
    stored = versions.attacks()
    missing = [env_id for env_id in versions.later_ids() if env_id not in stored]
    for env_id in [*map(registry.resolve, names)] or missing:
        found = attack(Setup(env_id))
        print(env_id, found, flush=True)
        if env_id in versions.later_ids():
            stored[env_id] = found
            write_json(versions.ATTACKS, asdict(Attacks(stored)))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except ValueError as error:
        sys.exit(str(error))
