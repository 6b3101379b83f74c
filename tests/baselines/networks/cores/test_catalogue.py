"""Every built-in core passes the shared test, and names and options are checked."""

import pytest
import torch

from memenvs.baselines.cores import CORES, check_core, inspect_core, resolve_core
from memenvs.baselines.networks.cores.catalogue import build_core


@pytest.mark.parametrize("name", CORES)
def test_every_core_passes_every_check(name):
    unpassed = {
        found.name: found.status for found in inspect_core(name) if found.status != "passed"
    }
    assert unpassed == ({"gradients": "skipped"} if name == "mlp" else {})


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("transformer", {"layers": 2, "sink": True, "window": 5, "heads": 1}),
        ("gtrxl", {"layers": 2, "sink": True, "window": 100, "width": 10}),
        ("hcam", {"layers": 2, "sink": True, "window": 13, "chunk_size": 3, "top_k": 2}),
        ("hcam", {"window": 8, "chunk_size": 8}),
        ("hcam", {"window": 9, "chunk_size": 1, "top_k": 20}),
        ("mamba2", {"layers": 2, "state_size": 1, "heads": 1}),
        ("s5", {"layers": 1, "modes": 1}),
        ("ffm", {"traces": 1, "contexts": 1, "horizon": 1}),
        ("shm", {"memory_size": 3}),
        ("deltanet", {"layers": 2, "heads": 1}),
        ("mingru", {"layers": 1, "expansion": 3}),
    ],
)
def test_options_keep_the_contract(name, options):
    check_core(name, input_size=16, hidden_size=16, **options)


def test_default_sizes_are_comparable():
    counts = [sum(p.numel() for p in core(64, 64).parameters()) for core in CORES.values()]
    assert len(counts) == 12
    assert max(counts) < 1.5 * min(counts)


@pytest.mark.parametrize("name", CORES)
def test_every_parameter_learns_and_weights_alone_restore_a_core(name):
    torch.manual_seed(0)
    core, twin = CORES[name](8, 16), CORES[name](8, 16)
    twin.load_state_dict(core.state_dict())
    x, starts = torch.randn(30, 2, 8), torch.zeros(30, 2, dtype=torch.bool)
    y, _ = core(x, core.initial_state(2), starts)
    assert torch.equal(y, twin(x, twin.initial_state(2), starts)[0])
    (y * torch.randn_like(y)).sum().backward()
    assert [key for key, p in core.named_parameters() if p.grad is None or not p.grad.any()] == []


@pytest.mark.parametrize("name", CORES)
def test_what_backward_keeps_grows_linearly_with_the_rollout(name):
    core = CORES[name](8, 8)

    def kept(time):
        sizes = []
        x, starts = torch.randn(time, 2, 8), torch.zeros(time, 2, dtype=torch.bool)
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor: sizes.append(tensor.numel()), lambda _: None
        ):
            core(x, core.initial_state(2), starts)
        return sum(sizes)

    assert kept(1280) < 15 * kept(128)


@pytest.mark.parametrize("name", CORES)
def test_the_initial_state_follows_the_device(name):
    assert all(part.is_meta for part in CORES[name](8, 8).to("meta").initial_state(2))


def test_a_core_is_found_by_name_class_or_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from memenvs.baselines.cores import CORES\nclass Mine(CORES['gru']): pass\nnumber = 3\n"
    )
    assert resolve_core("LSTM") is resolve_core(CORES["lstm"]) is CORES["lstm"]
    assert resolve_core(f"{tmp_path}/mine.py:Mine").__name__ == "Mine"
    with pytest.raises(ValueError, match=r"subclass of torch\.nn\.Module, not 3"):
        resolve_core(f"{tmp_path}/mine.py:number")


@pytest.mark.parametrize(
    ("core", "options", "message"),
    [
        ("lsmt", {}, "did you mean 'lstm'"),
        ("xyzzy", {}, "my_file.py:MyCore"),
        (torch.nn.Identity(), {}, "pass its class"),
        (torch.nn.Linear, {}, "initial_state"),
        ("transformer", {"windw": 3}, "did you mean 'window'"),
        ("lstm", {"layers": 2}, "it has none"),
        ("transformer", {"window": 10**9}, "window must be an integer from 1 to 4,096"),
        ("transformer", {"heads": 3}, "must divide"),
        ("transformer", {"sink": "no"}, "True or False"),
        ("gtrxl", {"gate_bias": float("nan")}, "gate_bias"),
        ("hcam", {"chunk_size": 65}, "must not exceed window"),
        ("mamba2", {"heads": 0}, "heads"),
        ("deltanet", {"heads": 3}, "must divide"),
        ("s5", {"layers": 1.5}, "layers"),
    ],
)
def test_mistakes_are_named(core, options, message):
    with pytest.raises(ValueError, match=message):
        build_core(core, 8, 8, **options)


@pytest.mark.parametrize("name", ["transformer", "gtrxl", "hcam"])
def test_gradients_cross_the_border_between_blocks(name):
    torch.manual_seed(0)
    most = CORES[name].longest_call
    core, x = CORES[name](8, 8), torch.randn(most + 3, 4, 8, requires_grad=True)
    y, _ = core(x, core.initial_state(4), torch.zeros(most + 3, 4, dtype=torch.bool))
    y[-1].square().sum().backward()
    assert x.grad[most - 5].any()
