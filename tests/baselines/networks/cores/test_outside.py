"""Layers of other packages, unchanged, as cores."""

import copy
import json

import pytest
import torch
from torch import nn

from memenvs.baselines import MemoryPPO
from memenvs.baselines.cores import check_core, from_jax, from_layer
from memenvs.baselines.exam import run_exam
from memenvs.baselines.lifelong import run_method
from memenvs.baselines.networks.cores import outside
from memenvs.baselines.networks.cores.catalogue import build_core, core_digests
from memenvs.cli import main

SMALL = {"n_envs": 4, "n_steps": 16, "batch_size": 32, "n_epochs": 1, "hidden_size": 16}
FILE = """
from torch import nn
from memenvs.baselines.cores import from_layer

Wrapped = from_layer(lambda width, layers=1: nn.GRU(width, width, layers, batch_first=True))
"""


def encoder(width):
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(width, 2, width, batch_first=True), 2)


def masked(layer, x):
    return layer(x, nn.Transformer.generate_square_subsequent_mask(x.shape[1]))


def mamba(width):
    from transformers import Mamba2Config, Mamba2Model

    sizes = {"num_heads": 2, "head_dim": width, "state_size": 4, "n_groups": 1, "chunk_size": 16}
    return Mamba2Model(Mamba2Config(hidden_size=width, num_hidden_layers=1, vocab_size=1, **sizes))


def linen(width):
    import flax.linen

    return flax.linen.RNN(flax.linen.GRUCell(width))


def equinox_cell(width, key):
    import equinox

    return equinox.nn.GRUCell(width, width, key=key)


def scanned(cell, x):
    import jax

    def step(hidden, inputs):
        return (hidden := jax.vmap(cell)(inputs, hidden)), hidden

    return jax.lax.scan(step, 0 * x[:, 0], x.swapaxes(0, 1))[1].swapaxes(0, 1)


TorchGRU = from_layer(lambda width: nn.GRU(width, width, batch_first=True), state_size=lambda w: w)
Wider = from_layer(lambda width: nn.LSTM(width, 2 * width, 2, batch_first=True, dropout=0.5))
Encoder = from_layer(encoder, masked)
Mamba = from_layer(mamba, lambda model, x: model(inputs_embeds=x))
Linen = from_jax(linen)
Equinox = from_jax(equinox_cell, scanned)


@pytest.mark.parametrize("core", [TorchGRU, Wider, Encoder], ids=lambda core: core.__name__)
def test_a_layer_passes_the_checks_of_a_core(core):
    check_core(core, input_size=6, hidden_size=8)


@pytest.mark.parametrize("core", [Encoder, Mamba, Linen, Equinox], ids=lambda core: core.__name__)
def test_each_episode_gets_what_the_layer_gives_it_alone_with_its_gradients(core):
    torch.manual_seed(0)
    built, x = build_core(core, 8, 8), torch.randn(8, 2, 8, requires_grad=True)
    starts = torch.tensor([[0, 0, 0, 0, 0, 0, 1, 1], [1, 0, 1, 0, 0, 0, 0, 0]]).T.bool()
    first, state = built(x[:3], built.initial_state(2), starts[:3])
    found = torch.cat([first, built(x[3:], state, starts[3:])[0]])
    rows = x[:, 0].split([6, 1, 1]), x[:, 1].split([2, 6])
    alone = torch.stack([torch.cat([built.run(one[None])[0] for one in row]) for row in rows], 1)
    torch.testing.assert_close(found, alone, atol=1e-4, rtol=1e-4)
    weights = torch.randn_like(found)
    slopes = [torch.autograd.grad((y * weights).sum(), x)[0] for y in (found, alone)]
    torch.testing.assert_close(*slopes, atol=1e-3, rtol=1e-3)


def test_the_gradients_from_jax_are_the_slopes_of_its_outputs():
    torch.manual_seed(0)
    core, x = build_core(Linen, 4, 4), torch.randn(2, 5, 4)
    core.run(x).sum().backward()
    for weight in core.parameters():
        way = torch.randn_like(weight)
        with torch.no_grad():
            ends = [(weight.add_(step * way), core.run(x).sum())[1] for step in (0.01, -0.02, 0.01)]
        slope = float(ends[0] - ends[1]) / 0.02
        assert float((weight.grad * way).sum()) == pytest.approx(slope, abs=0.02, rel=0.02)
    assert torch.equal(copy.deepcopy(core).run(x), core.run(x))


@pytest.mark.parametrize("core", [TorchGRU, Equinox], ids=lambda core: core.__name__)
def test_a_seed_fixes_the_weights(core):
    def weights(seed):
        torch.manual_seed(seed)
        return nn.utils.parameters_to_vector(build_core(core, 4, 4).parameters())

    assert torch.equal(weights(0), weights(0)) and not torch.equal(weights(0), weights(1))


class Silent(nn.Module):
    """Sees the future, but only once its gate has opened."""

    def __init__(self, width):
        super().__init__()
        self.gate = nn.Parameter(torch.zeros(width))

    def forward(self, x):
        return x + self.gate * x.flip(1)


@pytest.mark.parametrize(
    ("make", "call", "cause"),
    [
        (encoder, None, "sees the future"),
        (Silent, None, "sees the future"),
        (lambda w: nn.GRU(w, w, batch_first=True, bidirectional=True), None, "sees the future"),
        (nn.Identity, lambda _, x: x / x.shape[1], "sees the future"),
        (lambda w: nn.GRU(w, w), None, "batch_first"),
        (nn.Identity, lambda _, x: x + torch.rand(()), "other outputs each time"),
        (nn.Identity, lambda _, x: x[:, -1], r"gave \(3, 8\)"),
        (lambda w: w, None, "not a torch.nn.Module"),
    ],
)
def test_a_layer_whose_scores_would_mean_nothing_is_refused(make, call, cause):
    with pytest.raises(ValueError, match=cause):
        build_core(from_layer(make, call), 8, 8)


def test_an_instance_and_too_long_an_episode_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="function that builds"):
        from_layer(nn.GRU(4, 4))
    core = build_core(TorchGRU, 4, 4)
    monkeypatch.setattr(outside, "LONGEST_EPISODE", 5)
    with pytest.raises(ValueError, match="up to 5 steps"):
        core(torch.zeros(6, 1, 4), core.initial_state(1), torch.zeros(6, 1, dtype=torch.bool))


def test_two_layers_of_one_script_have_their_own_names_and_digests():
    script = {"__name__": "__main__"}
    exec(FILE + "Other = from_layer(lambda width: nn.LSTM(width, width, batch_first=True))", script)
    assert (script["Wrapped"].__name__, script["Other"].__name__) == ("Wrapped", "Other")
    assert core_digests(script["Wrapped"]) != core_digests(script["Other"])
    assert from_layer(encoder, name="Mine").__name__ == "Mine"


@pytest.mark.parametrize("settings", [{"sequence_length": 4}, {"structure": True}])
def test_ppo_replays_exactly_what_it_played(settings):
    model = MemoryPPO("memenvs/StaleFacts-v1", TorchGRU, seed=0, **SMALL, **settings).learn(64)
    rollout = model.start().collect(model.settings, model._predictor.random)
    assert rollout.state[0].any()
    torch.testing.assert_close(model.policy.evaluate(rollout).log_probs, rollout.log_probs)


def test_a_run_trains_and_is_scored_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FILE)
    core = ["--core", "mine.py:Wrapped"]
    sizes = ["--core-arg", "layers=2", "--steps", "2000", "--episodes", "20"]
    assert main(["train", "MemoryChain-Easy", *core, *sizes, "--out", "run"]) == 0
    result = json.loads((tmp_path / "run" / "result.json").read_text())
    assert (result["agent"], result["state_size"]) == ("Wrapped", None)
    assert main(["evaluate", "run", *core, "--episodes", "20"]) == 0


def test_the_exam_takes_a_layer_with_its_declared_state(tmp_path):
    exam = run_exam(TorchGRU, tmp_path, probes=["KeyedRecall"], seeds=1, steps=2000, workers=1)
    assert not exam.failures and "TorchGRU" in exam.capacities
    results = [json.loads(file.read_text()) for file in tmp_path.rglob("result.json")]
    assert {result["state_size"] for result in results} == {2 * 64}  # of two layers


@pytest.mark.parametrize("method", ["clear", "tame"])
def test_what_stores_states_in_rows_refuses_a_layer(method, tmp_path):
    (tmp_path / "mine.py").write_text(FILE)
    with pytest.raises(ValueError, match="state of fixed size"):
        run_method("spatial", method, out=tmp_path / "life", core=f"{tmp_path}/mine.py:Wrapped")
