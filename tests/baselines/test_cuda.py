"""What only a real GPU can show. Without one, `networks/emulated_device.py` stands in."""

import copy
import shutil

import numpy as np
import pytest
import torch

from memenvs.baselines import MemoryPPO, load_agent, train_run
from memenvs.baselines.config.progress import read_progress
from memenvs.baselines.cores import CORES, from_layer
from memenvs.baselines.lifelong import run_method, write_datasets
from memenvs.baselines.runs.resolving import resolve
from memenvs.cli import main

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
MAZE = "memenvs/EndlessTMaze-Easy-v0"
SMALL = {"n_envs": 4, "n_steps": 8, "hidden_size": 16}
METHODS = ("finetune", "clear", "packed", "ewc", "packnet", "tame", "joint", "experts")
LIFE = {"tasks": 2, "steps_per_task": 2048, "episodes": 2, "curve_points": 1, "device": "cuda"}


@pytest.mark.parametrize("name", CORES)
def test_a_core_computes_what_it_does_on_the_cpu(name):
    torch.manual_seed(0)
    made, x, starts = CORES[name](32, 32), torch.randn(40, 3, 32), torch.rand(40, 3) < 0.1

    def on(device):
        core, flags = copy.deepcopy(made).to(device), starts.to(device)
        given = x.to(device, copy=True).requires_grad_()
        _, state = core(given[:19], core.initial_state(3), flags[:19])
        _, state = core(given[19:20], state, flags[19:20])
        y, _ = core(given[20:], state, flags[20:])
        (y * given[20:].detach()).sum().backward()
        slopes = torch.cat([w.grad.flatten() for w in core.parameters() if w.grad is not None])
        return [one.detach().cpu() for one in (y, given.grad, slopes)]

    for found, expected in zip(on("cuda"), on("cpu"), strict=True):
        assert (found - expected).abs().max() <= 2e-3 * expected.abs().max()  # cuDNN uses TF32


@pytest.mark.parametrize("core", [*CORES, "layer"])
def test_a_model_from_the_gpu_plays_alike_on_the_cpu(core, tmp_path):
    made = from_layer(lambda w: torch.nn.GRU(w, w, batch_first=True)) if core == "layer" else core
    model = MemoryPPO(MAZE, made, device="cuda", convolution=2, muon_scale=0.2, **SMALL).learn(96)
    assert all(weight.is_cuda for weight in model.policy.parameters())
    model.save(tmp_path)
    again = MemoryPPO.load(tmp_path, device="cpu", **({"core": made} if core == "layer" else {}))
    seen, start = np.ones(3, np.float32), np.ones(1, bool)
    found, expected = (
        m.policy.logits(seen, m.policy.initial_state(1), start)[0] for m in (again, model)
    )
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_a_run_learns_and_goes_on_from_a_checkpoint(tmp_path):
    def copy_at_first(folder):
        if len(read_progress(folder)) == 1:
            shutil.copytree(folder, tmp_path / "part")

    config = resolve({"id": MAZE, "device": "cuda"})
    train_run(config, tmp_path / "whole", on_checkpoint=copy_at_first, checkpoint_seconds=0)
    assert main(["train", "--resume", str(tmp_path / "part")]) == 0
    for name in ("whole", "part"):
        assert load_agent(tmp_path / name).evaluate(episodes=100).score > 0.9


@pytest.mark.parametrize("algo", ["ppo", "imitation"])
@pytest.mark.parametrize("task", ["ColorCubes", "Cleaning", "OpaqueKnapsack"])
def test_the_aids_train(algo, task, tmp_path):
    aided = {"structure": True, "hidden_coef": 0.1, "hidden_size": 16, "n_envs": 2}
    run = {"id": f"{task}-Easy", "core": "gru", "algo": algo, "steps": 64, "episodes": 2}
    train_run(resolve(run, {"device": "cuda", "settings": aided}), tmp_path)
    for device in ("cuda", "cpu"):
        assert 0 <= load_agent(tmp_path, device=device).evaluate(episodes=2).score <= 1


@pytest.mark.parametrize("method", METHODS)
def test_a_life(method, tmp_path):
    assert run_method("spatial", method, out=tmp_path, **LIFE).complete


@pytest.mark.parametrize("method", ["oer", "cloning"])
def test_a_life_from_datasets(method, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "data"))
    options = {"datasets": write_datasets("spatial", "mine/task-{task}-v0", tasks=2, episodes=8)}
    assert run_method("spatial", method, out=tmp_path / "life", options=options, **LIFE).complete
