import sys
from pathlib import Path

import gymnasium as gym
import pytest

from memenvs import registry
from memenvs.baselines.benchmark import processes, worker
from memenvs.cli import main

PLAN = """\
cores = ["mlp", "gru"]
seeds = 2
steps = 256
episodes = 20
learning_rates = [0.003]
tasks = [{ id = "MemoryChain-Easy", dials = { length = 2 } }]

[settings]
hidden_size = 8
n_envs = 8
n_steps = 8
batch_size = 64
n_epochs = 1
"""
CORE = """\
import os
from pathlib import Path

import torch

from memenvs.baselines.cores import CORES


class Mine(CORES["gru"]):
    def __init__(self, input_size, hidden_size, fault=""):
        super().__init__(input_size, hidden_size)
        self.fault = fault

    def forward(self, x, state, starts):
        if self.fault == "crash":
            os._exit(3)
        if self.fault == "raise" and not Path("fixed").exists():
            raise RuntimeError("a bug")
        y, state = super().forward(x, state, starts)
        return (y * torch.nan if self.fault == "nan" else y), state
"""
# A core, an algorithm in a package and a task, each with a part in another file.
PROJECT = {
    "layers.py": "def squash(x):\n    return x.tanh()\n",
    "squashed.py": """\
import layers

from memenvs.baselines.cores import CORES


class Squashed(CORES["mlp"]):
    def forward(self, x, state, starts):
        return layers.squash(super().forward(x, state, starts)[0]), state
""",
    "lab/__init__.py": "WEIGHT = 0.5\n",
    "lab/losses.py": "def squared(error):\n    return error.square().mean()\n",
    "lab/a2c.py": """\
from memenvs.baselines import Algorithm

from . import WEIGHT, losses


class A2C(Algorithm):
    def iterate(self):
        rollout = self.collect()
        now = self.policy.evaluate(rollout)
        gain = (now.log_probs * rollout.advantages).mean()
        self.descend(WEIGHT * losses.squared(now.values - rollout.returns) - gain)
""",
    "chain.py": """\
import dataclasses

import memenvs
from memenvs.tasks.recall.memory_chain import TASK

memenvs.register(dataclasses.replace(TASK, name="Chain", max_return=lambda dials: 1.0))
""",
}


class InProcess:
    """A pool that spares a test the seconds that a new process takes to import torch."""

    most = 1

    def __init__(self):
        self.trained, self.steps, self.stop_at = [], [], None

    def slots(self):
        return 1

    def run(self, job, on_steps):
        def report(steps):
            if job["folder"]:
                self.steps.append(steps)
                on_steps(steps)
                if len(self.steps) == self.stop_at:
                    raise KeyboardInterrupt

        self.trained += [job["config"]] if job["folder"] else []
        return worker.attempt(job, report)

    def close(self):
        pass


@pytest.fixture
def pool(monkeypatch):
    pool = InProcess()
    monkeypatch.setattr(processes, "LocalPool", lambda most: pool)
    return pool


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """plan.toml and mine.py, in the current folder. Calling it replaces text in the plan."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(CORE)
    path = tmp_path / "plan.toml"
    path.write_text(PLAN)

    def edit(old, new):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return edit


@pytest.fixture
def project(plan, monkeypatch):
    """A plan for the user's own core, algorithm and task. Calling it replaces text in a file."""
    for name, text in PROJECT.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    plan('["mlp", "gru"]', '["squashed.py:Squashed"]\nalgo = "lab/a2c.py:A2C"')
    plan("MemoryChain-Easy", "chain.py:user/Chain-Easy-v0")
    plan("batch_size = 64\nn_epochs = 1\n", "")
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield lambda name, old, new: Path(name).write_text(PROJECT[name].replace(old, new))
    for name in [name for name in gym.registry if name.startswith("user/Chain")]:
        del gym.registry[name], registry._entries[name]
    sys.modules.pop("chain", None)


@pytest.fixture
def run_plan(plan, capsys):
    """Run `memenvs benchmark plan.toml`, and give its status and all that it printed."""

    def run(*arguments, out="out", report=False):
        flags = ["--out", out, "--report" if report else "--no-report"]
        status = main(["benchmark", "plan.toml", *flags, *arguments])
        return status, "".join(capsys.readouterr())

    return run
