"""Training speed, in CPU time on one thread: `python -m tools.speed.training`.

Every figure uses EndlessTMaze-v0 in the native batch, a network of width 64, rollouts of 128
environments x 32 steps, minibatches of 2,048 and two epochs. The status is 1 if a target is missed.
"""

from __future__ import annotations

import dataclasses
import statistics
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from memenvs.baselines import MemoryPPO, make_vec_env
from memenvs.baselines.algorithms.stock import stock_model
from memenvs.baselines.config.settings import OWN_NETWORK, RECURRENT_PPO, MemoryPPOSettings
from memenvs.baselines.cores import CORES
from memenvs.baselines.networks.encoder import Encoder, Packer
from memenvs.baselines.networks.tensors import torch_threads
from memenvs.cli.common import print_table
from tools.speed.turns import ENVS, EPOCHS, MINIBATCH, STEPS, TASK, WIDTH, timed

SETTINGS = MemoryPPOSettings(
    hidden_size=WIDTH, n_envs=ENVS, n_steps=STEPS, batch_size=MINIBATCH, n_epochs=EPOCHS
)
BARE = dataclasses.replace(SETTINGS, **OWN_NETWORK)  # the network that the peers have
LONGER = 10
# The same number of sequences in a minibatch, each ten times as long.
LONG = dataclasses.replace(SETTINGS, n_steps=STEPS * LONGER, batch_size=MINIBATCH * LONGER)
SPEED_TARGET = 4.0
ABOUT_LINEAR = 1.5 * LONGER


class SameEncoder(BaseFeaturesExtractor):
    """Our encoder in front of sb3-contrib's LSTM, so that the two networks are of one size."""

    def __init__(self, observation_space: spaces.Space[Any]) -> None:
        super().__init__(observation_space, SETTINGS.hidden_size)
        self.encoder = Encoder(Packer(observation_space), SETTINGS.hidden_size)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.encoder.forward(observations)


def ours(core: str, settings: MemoryPPOSettings = SETTINGS, task: str | None = None) -> MemoryPPO:
    env = make_vec_env(task or TASK, settings.n_envs)
    return MemoryPPO(env, core, seed=0, **dataclasses.asdict(settings))


def one_rollout(model: Any) -> Callable[[], object]:
    """One rollout and update through `learn`, as a user would call it."""
    model.set_logger(Logger(None, []))
    return lambda: model.learn(1, reset_num_timesteps=False)


def cpu_seconds(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's median time. They take turns, so a busy machine slows them all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):  # the first is a warm-up
        for name, job in jobs.items():
            times[name].append(timed(job))
    return {name: statistics.median(own[1:]) for name, own in times.items()}


def update_megabytes(model: MemoryPPO) -> float:
    """The size of a rollout, and of all that autograd keeps for one of its minibatches."""
    random = np.random.default_rng(0)
    rollout = model.start().collect(model.settings, random)
    assert rollout is not None
    storages = {}

    def keep(tensor: torch.Tensor) -> torch.Tensor:
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    for held in (*vars(rollout).values(), *rollout.state):
        if isinstance(held, torch.Tensor):
            keep(held)
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        model.policy.evaluate(next(model.minibatches(rollout, random)))
    return sum(storages.values()) / 1e6


def against_sb3_contrib() -> bool:
    env = make_vec_env(TASK, SETTINGS.n_envs, seed=0)
    theirs = stock_model(RECURRENT_PPO, env, SETTINGS, features_extractor_class=SameEncoder)
    models = {"MemoryPPO, lstm": ours("lstm", BARE), "sb3-contrib RecurrentPPO": theirs}
    seconds = cpu_seconds({name: one_rollout(model) for name, model in models.items()}, rounds=15)
    own, peer = seconds.values()
    rows = [(name, _parameters(models[name]), _rate(seconds[name])) for name in models]
    print_table(("trainer", "parameters", "steps/s"), rows, "One shared LSTM of 64")
    met = peer / own >= SPEED_TARGET
    print(f"ratio {peer / own:.1f} (target {SPEED_TARGET:.0f}): {'met' if met else 'MISSED'}\n")
    return met


def every_core() -> bool:
    rows, missed = [], []
    for core in CORES:
        short, long = ours(core), ours(core, LONG)
        seconds = cpu_seconds({"short": one_rollout(short)}, rounds=5)["short"]
        time_ratio = cpu_seconds({"long": one_rollout(long)}, rounds=1)["long"] / seconds
        memory = update_megabytes(short)
        memory_ratio = update_megabytes(long) / memory
        figures = (f"{figure:.1f}" for figure in (memory, time_ratio, memory_ratio))
        rows.append((core, _parameters(short), _rate(seconds), *figures))
        if max(time_ratio, memory_ratio) > ABOUT_LINEAR:
            missed.append(core)
    header = ("core", "parameters", "steps/s", "MB", f"time at {LONGER}x", f"MB at {LONGER}x")
    print_table(header, rows, f"Every core, and the factors for a rollout {LONGER} times as long")
    verdict = f"MISSED by {', '.join(missed)}" if missed else "met"
    print(f"factors of at most {ABOUT_LINEAR:.0f}: {verdict}")
    return not missed


def _parameters(model: Any) -> str:
    return f"{sum(parameter.numel() for parameter in model.policy.parameters()):,}"


def _rate(seconds: float) -> str:
    return f"{round(SETTINGS.n_envs * SETTINGS.n_steps / seconds, -2):,.0f}"


def main() -> int:
    with torch_threads(1):
        return 0 if all([against_sb3_contrib(), every_core()]) else 1


if __name__ == "__main__":
    sys.exit(main())
