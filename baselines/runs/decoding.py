"""What a trained agent's memory holds: linear probes from it to the task's hidden state."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from memenvs.baselines.networks.policy import require_fixed_state
from memenvs.baselines.runs.agents import TrainedAgent
from memenvs.engine.seeds import episode_seeds
from memenvs.engine.state import Array
from memenvs.engine.views import View
from memenvs.evaluation.arenas import TaskArena
from memenvs.evaluation.drivers import play_batched
from memenvs.evaluation.networks import BATCH, NetworkPlayer, Trained, check_spaces
from memenvs.evaluation.results import EPISODES
from memenvs.support.checks import checked_integer

__all__ = ["Reading", "decode"]

SAMPLES = 4000  # steps that the probes are fitted on, and as many that they are scored on
FEWEST_EPISODES = 10
MAX_NUMBERS = 2**15  # in one agent's memory, or in the hidden state
ACCURACY, R_SQUARED = "accuracy", "R^2"
PENALTIES = 10.0 ** np.arange(-6, 4)  # of the ridge regression, for each sample
FITTED_SHARE = 0.8  # of the training samples; the rest choose the penalty


@dataclass(frozen=True)
class Reading:
    """How well one part of the hidden state is read from each source. 1 is perfect."""

    measure: str  # "accuracy" for a part made of one-hot groups, and otherwise "R^2"
    chance: float  # from nothing at all
    observation: float  # from the current observation alone
    memory: float | None  # from the core's state after that observation; None if it has none
    output: float | None  # from what the core hands on; None for Stable-Baselines3's networks


def decode(
    agent: TrainedAgent,
    env_id: str | None = None,
    dials: Mapping[str, Any] | None = None,
    *,
    episodes: int = EPISODES,
    tuning: bool = False,
) -> dict[str, Reading]:
    """Probe what `load_agent` gives, for each hidden part that varies, by name.

    The agent plays its own id and dials unless others are given. The probes are fitted on
    `episodes` tuning episodes, and scored on as many evaluation episodes, or with `tuning` on
    further tuning episodes.
    """
    episodes = checked_integer("episodes", episodes, FEWEST_EPISODES, SAMPLES)
    stage = agent.stage(env_id, dials)
    if stage.setup is None:
        raise ValueError(f"{stage.id} is not a memenvs task, so it has no hidden state to decode")
    trained = agent.as_trained()._replace(greedy=False)
    check_spaces(trained, stage)
    require_fixed_state(trained.network, "decoding")
    memory = sum(part.numel() for part in trained.network.initial_state(1))
    if max(memory, stage.setup.hidden_size) > MAX_NUMBERS:
        raise ValueError(
            f"decoding takes a memory and a hidden state of up to {MAX_NUMBERS:,} numbers each, "
            f"not {memory:,} and {stage.setup.hidden_size:,}"
        )
    view, both = View(stage.setup, stage.view), episode_seeds(2 * episodes, tuning=True)
    fitting = _sample(trained, view, both[:episodes])
    scoring = _sample(trained, view, both[episodes:] if tuning else episode_seeds(episodes, False))
    targets = fitting.pop("hidden"), scoring.pop("hidden")
    parts = stage.setup.columns.hidden
    measures = {name: measure_for(targets[1][:, indices]) for name, indices in parts.items()}
    varying = {name: parts[name] for name, measure in measures.items() if measure}
    scores = {
        source: read_out((fitting[source], scoring[source]), targets, varying) for source in fitting
    }
    chance = read_out((targets[0][:, :0], targets[1][:, :0]), targets, varying)
    return {
        name: Reading(
            str(measures[name]),
            chance[name],
            scores["observation"][name],
            scores.get("memory", {}).get(name),
            scores.get("output", {}).get(name),
        )
        for name in varying
    }


def _sample(trained: Trained, view: View, seeds: range) -> dict[str, Array]:
    """Each source and the hidden state, at steps drawn evenly from each of these episodes."""
    arena = TaskArena(view, trained.masks)
    sampler = _Sampler(trained, arena, seeds)
    core = getattr(trained.network, "core", None)
    with core.register_forward_hook(sampler.note_output) if core else contextlib.nullcontext():
        play_batched(sampler, arena, seeds, BATCH)
    return sampler.kept


class _Sampler(NetworkPlayer):
    """Plays, and keeps a few steps of each episode by reservoir sampling."""

    def __init__(self, trained: Trained, arena: TaskArena, seeds: range) -> None:
        super().__init__(trained, greedy=False, wipe_every=None)
        self.arena, self.first_seed = arena, seeds[0]
        self.each = SAMPLES // len(seeds)
        self.size = self.each * len(seeds)
        self.random = np.random.default_rng(0)
        self.kept: dict[str, Array] = {}
        self.output: torch.Tensor | None = None

    def note_output(self, core: Any, inputs: Any, outputs: Any) -> None:
        self.output = outputs[0][0]

    def begin(self, seeds: range, team: int) -> None:
        super().begin(seeds, team)
        self.wave_start = np.uint64(seeds[0])

    def act(self, observations: Any, masks: Array | None) -> Any:
        actions = super().act(observations, masks)
        playing, turn = (self.random.random((len(self.seeds), self.each)) * self.time < 1).nonzero()
        if not len(playing):
            return actions
        seeds, pool = self.seeds[playing], self.arena.pool
        places = (seeds - np.uint64(self.first_seed)).astype(int) * self.each + turn
        slots, members = (seeds - self.wave_start).astype(int), places % self.team
        rows = playing * self.team + members
        pixels = observations.ndim > 2  # the arrays show the same, in fewer numbers
        sources = {
            "hidden": pool.setup.hidden(pool.batch.memory[slots]),
            "observation": pool.arrays[slots * self.team + members]
            if pixels
            else observations[rows],
        }
        if self.state:
            sources["memory"] = np.hstack([_numbers(part[rows]) for part in self.state])
        if self.output is not None:
            sources["output"] = _numbers(self.output[rows])
        for name, values in sources.items():
            if name not in self.kept:
                self.kept[name] = np.zeros((self.size, values.shape[1]), np.float32)
            self.kept[name][places] = values
        return actions


def _numbers(tensor: torch.Tensor) -> Array:
    real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return real.float().nan_to_num(0, 0, 0).reshape(len(real), -1).cpu().numpy()


def measure_for(values: Array) -> str | None:
    """Accuracy for one-hot groups along the last axis, or else R squared. None for a constant."""
    if (values == values[0]).all():
        return None
    flags = values.shape[-1] > 1 and np.isin(values, (0, 1)).all()
    return ACCURACY if flags and values.sum(axis=-1).max() == 1 else R_SQUARED


def read_out(
    features: tuple[Array, Array], targets: tuple[Array, Array], parts: Mapping[str, Array]
) -> dict[str, float]:
    """Each part's score on the test samples, after ridge regression on the training samples.

    `features` and `targets` are pairs of training and test rows, and `parts` index the targets.
    Rows of one episode must be neighbours, so that they fall on one side of the penalty's split.
    """
    count = int(FITTED_SHARE * len(features[0]))
    fitted, *others = _standardised(features[0][:count], features[0][count:], features[1])
    mean = targets[0][:count].mean(axis=0, dtype=np.float64)
    centred = targets[0][:count] - mean
    # One decomposition serves every penalty. Of the two Gram matrices, take the smaller.
    if fitted.shape[1] <= count:
        spectrum, basis = np.linalg.eigh(fitted.T @ fitted)
        loadings = basis.T @ (fitted.T @ centred)
        held_out, test = (rows @ basis for rows in others)
    else:
        spectrum, basis = np.linalg.eigh(fitted @ fitted.T)
        loadings = basis.T @ centred
        held_out, test = (rows @ fitted.T @ basis for rows in others)

    def predict(rows: Array, penalty: float, indices: Array) -> Array:
        weights = loadings[:, indices.ravel()] / (spectrum[:, None] + penalty * count)
        return np.asarray((rows @ weights).reshape(len(rows), *indices.shape) + mean[indices])

    scores = {}
    for name, indices in parts.items():
        known, truth = targets[0][count:, indices], targets[1][:, indices]
        errors = [np.square(predict(held_out, one, indices) - known).sum() for one in PENALTIES]
        guess = predict(test, PENALTIES[np.argmin(errors)], indices)
        if measure_for(truth) == ACCURACY:
            right = guess.argmax(axis=-1) == truth.argmax(axis=-1)
            scores[name] = float(right[truth.any(axis=-1)].mean())
        else:
            spread = np.square(truth - mean[indices]).sum()
            scores[name] = float(1 - np.square(truth - guess).sum() / spread)
    return scores


def _standardised(fitted: Array, *others: Array) -> list[Array]:
    """Features scaled to mean 0 and variance 1 on the fitted rows. Constant ones are left out."""
    mean, spread = fitted.mean(axis=0, dtype=np.float64), fitted.std(axis=0, dtype=np.float64)
    varies = spread > 1e-6 * np.maximum(1, np.abs(mean))
    return [(rows[:, varies] - mean[varies]) / spread[varies] for rows in (fitted, *others)]
