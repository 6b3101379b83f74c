"""PyTorch's own tools, on every core and on a whole model."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.autograd import forward_ad
from torch.nn.utils import prune
from torch.optim.optimizer import register_optimizer_step_post_hook

from memenvs.baselines import MemoryPPO
from memenvs.baselines.cores import CORES, from_layer
from memenvs.baselines.lifelong import run_method
from memenvs.cli import main

MAZE = "memenvs/EndlessTMaze-Easy-v0"
SMALL = {"n_envs": 2, "n_steps": 8, "batch_size": 16, "n_epochs": 1, "hidden_size": 16, "seed": 0}
every_core = pytest.mark.parametrize("name", CORES)
pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning"
)


def built(name):
    """A core, inputs with an episode's start among them, and a function of the inputs alone."""
    torch.manual_seed(0)
    core, starts = CORES[name](16, 16), torch.arange(12)[:, None] == torch.tensor([0, 3])
    return core, torch.randn(12, 2, 16), lambda x: core(x, core.initial_state(2), starts)[0]


def close(found, expected, tolerance=1e-4):
    assert (found - expected).abs().max() <= tolerance * expected.abs().max()


@every_core
def test_vmap_and_forward_derivatives(name):
    _, x, run = built(name)
    close(torch.func.vmap(run)(torch.stack([x, -x])), torch.stack([run(x), run(-x)]))
    way, weights = torch.randn_like(x), torch.randn_like(x)
    with forward_ad.dual_level():
        slope = forward_ad.unpack_dual(run(forward_ad.make_dual(x, way))).tangent
    (gradient,) = torch.autograd.grad(run(x.requires_grad_()), x, weights)
    close((slope * weights).sum(), (gradient * way).sum(), 1e-2)


@every_core
def test_compile(name):
    _, x, run = built(name)
    torch.compiler.reset()
    with torch.no_grad():
        close(torch.compile(run, backend="eager")(x), run(x))


@every_core
@torch.no_grad()
def test_a_traced_step_serves_a_whole_episode(name):
    core, x, _ = built(name)
    own = other = core.initial_state(2)
    traced = torch.jit.trace(core, (x[:1], own, torch.ones(1, 2, dtype=torch.bool)))
    for time, step in enumerate(torch.cat([x, -x])[:, None]):
        starts = torch.tensor([[time == 0, time == 5]])
        (expected, own), (found, other) = core(step, own, starts), traced(step, other, starts)
        close(found, expected)


def test_a_layer_whose_state_grows_refuses_to_be_traced():
    core = from_layer(lambda width: nn.GRU(width, width, batch_first=True))(4, 4)
    with pytest.raises(ValueError, match="cannot be traced"):
        torch.jit.trace(core, (torch.ones(1, 1, 4), core.initial_state(1), torch.ones(1, 1) > 0))


@every_core
def test_every_layer_with_weights_is_called_once_it_has_a_hook(name):
    core, x, run = built(name)
    expected, starts = run(x), torch.ones(1, 2, dtype=torch.bool)
    for place, layer in core.named_modules():
        if isinstance(layer, nn.Linear | nn.RMSNorm):
            calls = []
            with layer.register_forward_hook(lambda *_, calls=calls: calls.append(1)):
                close(run(x), expected)
                whole = len(calls)
                with torch.no_grad():
                    close(core(x[:1], core.initial_state(2), starts)[0], expected[:1])
            assert 0 < whole < len(calls), place


@every_core
def test_a_model_trains_and_plays_in_other_precisions(name):
    model, seen = MemoryPPO(MAZE, name, **SMALL), np.ones(3, np.float32)
    before = model.policy.output.weight.detach().clone()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        model.learn(32)
        model.predict(seen, model.predict(seen)[1])
    assert not torch.equal(model.policy.output.weight, before)
    expected = model.policy.logits(seen, model.policy.initial_state(1), np.ones(1, bool))[0]
    for kind in (torch.bfloat16, torch.float64):
        policy = copy.deepcopy(model.policy).to(kind)
        found = policy.logits(seen, policy.initial_state(1), np.ones(1, bool))[0]
        np.testing.assert_allclose(found, expected, atol=0.03)
        policy.predict(seen, policy.predict(seen)[1])


def test_training_under_autocast_uses_each_steps_new_weights():
    weights = []
    for cached in (True, False):
        model = MemoryPPO(MAZE, "gru", **SMALL)
        with torch.autocast("cpu", dtype=torch.bfloat16, cache_enabled=cached):
            weights.append(model.learn(320).policy.output.weight)
    assert torch.equal(*weights) and torch.is_autocast_cache_enabled()


def test_a_model_trains_where_float64_is_the_default():
    torch.set_default_dtype(torch.float64)
    try:
        model = MemoryPPO(MAZE, "lstm", **SMALL).learn(32)
    finally:
        torch.set_default_dtype(torch.float32)
    assert model.policy.output.weight.dtype == torch.float64 and model.num_timesteps == 32


@pytest.mark.parametrize("tool", ["compile", "prune"])
def test_a_compiled_or_pruned_model_loads_as_it_played(tool, tmp_path):
    model = MemoryPPO(MAZE, "transformer", **SMALL)
    if tool == "compile":
        model.policy = torch.compile(model.policy, backend="eager")
    for layer in model.policy.modules() if tool == "prune" else ():
        if isinstance(layer, nn.Linear):
            prune.l1_unstructured(layer, "weight", 0.5)
    model.learn(32).save(tmp_path)
    given = np.ones(3, np.float32), model.policy.initial_state(1), np.ones(1, bool)
    found = MemoryPPO.load(tmp_path).policy.logits(*given)[0]
    np.testing.assert_allclose(found, model.policy.logits(*given)[0], atol=1e-5)


def test_a_hook_on_all_optimisers_sees_every_step():
    steps = []
    with register_optimizer_step_post_hook(lambda *_: steps.append(1)):
        MemoryPPO(MAZE, "gru", **SMALL).learn(64)
    assert len(steps) == 4


@pytest.mark.parametrize(("name", "weight"), [("ffm", "rate"), ("s5", "layers.0.damping")])
def test_a_decay_that_an_update_carried_past_its_bound_still_learns(name, weight):
    core, x, run = built(name)
    rates = core.get_parameter(weight)
    rates.detach().fill_(-1)
    with torch.no_grad():
        expected = run(x)
    found = run(x)
    found.square().sum().backward()
    assert torch.equal(found, expected) and rates.grad.all() and (rates > 0).all()


def test_a_life_on_the_cpu_reads_no_gpus_state(tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_rng_state", read.append)
    sizes = {"tasks": 1, "steps_per_task": 32, "num_envs": 2, "episodes": 1, "curve_points": 1}
    life = run_method("spatial", out=tmp_path, core="gru", options={"hidden_size": 8}, **sizes)
    assert life.complete and not read


@pytest.mark.parametrize(
    "command", [["exam", "--core", "gru"], ["benchmark", "quick"], ["lifelong", "spatial"]]
)
def test_a_device_that_is_not_there_is_refused_before_training(command, tmp_path, capsys):
    assert main([*command, "--device", "cuda:99", "--out", str(tmp_path / "out")]) != 0
    assert "cannot use the device 'cuda:99'" in capsys.readouterr().err
    assert not [*tmp_path.rglob("*.json")]


def test_runs_keep_their_tensors_on_an_emulated_device(tmp_path):
    script = os.path.join(os.path.dirname(__file__), "emulated_device.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
