"""Every compiled path against plain PyTorch in float64, and what must keep working around it."""

import copy

import numba
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn
from torch.nn.utils import prune

from memenvs.baselines.config.settings import Settings
from memenvs.baselines.networks.cores.gru import GRU
from memenvs.baselines.networks.cores.lstm import LSTM
from memenvs.baselines.networks.kernels import fused, layers
from memenvs.baselines.networks.kernels.sparse import is_sparse
from memenvs.baselines.networks.policy import MemoryPolicy

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="only the plain path runs")
both_cores = pytest.mark.parametrize("core", [LSTM, GRU])


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def make_policy(core, inputs=5, width=20, actions=3):
    bare = Settings(hidden_size=width, block="own", previous_action=False)
    policy = MemoryPolicy(spaces.Box(-9, 9, (inputs,)), spaces.Discrete(actions), core, {}, bare)
    for weight in policy.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return policy


def make_inputs(policy, time=6, batch=3, resets=0.3):
    """None of them is contiguous."""
    x = torch.randn(batch, time, 2 * policy.packer.size).transpose(0, 1)[..., ::2]
    state = tuple(torch.randn(part.shape[::-1]).T for part in policy.initial_state(batch))
    return x, state, (torch.rand(batch, time) < resets).T


def results(network, x, state, starts, dtype=torch.float32):
    """The outputs and the next state, then the gradients of every input and weight."""
    network = copy.deepcopy(network).to(dtype)
    x, *state = (part.detach().to(dtype).requires_grad_() for part in (x, *state))
    y, after = network(x, tuple(state), starts)
    random = torch.Generator().manual_seed(1)
    loss = sum((part * torch.randn(part.shape, generator=random)).sum() for part in (y, *after))
    return [y, *after, *torch.autograd.grad(loss, [x, *state, *network.parameters()])]


def assert_same(found, expected, tolerance=2e-5):
    for own, wanted in zip(found, expected, strict=True):
        assert own.shape == wanted.shape
        assert (own - wanted).abs().max() <= tolerance * wanted.abs().max() + 1e-6


def compiled_nodes(tensor):
    seen, waiting = set(), [tensor.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
    return sum(hasattr(node, "fused") for node in seen)


@both_cores
@pytest.mark.parametrize("resets", [0, 0.2, 1])
@pytest.mark.parametrize(
    ("time", "batch", "inputs", "width", "actions"),
    [
        (1, 1, 1, 3, 1),
        (1, 67, 72, 64, 40),
        (9, 5, 7, 17, 2),
        (33, 19, 33, 40, 5),
        (520, 2, 5, 8, 3),
    ],
)
def test_kernels_agree_with_pytorch(core, resets, time, batch, inputs, width, actions):
    policy = make_policy(core, inputs, width, actions)
    arguments = make_inputs(policy, time, batch, resets)
    found, expected = results(policy, *arguments), results(policy, *arguments, torch.float64)
    assert (compiled_nodes(found[0]), compiled_nodes(expected[0])) == (3, 0)
    assert_same(found, expected)
    with torch.no_grad():
        assert torch.equal(policy(*arguments)[0], found[0])


@pytest.mark.parametrize(("inputs", "width"), [(65, 3), (203, 40), (480, 64)])
def test_inputs_and_gradients_that_are_mostly_zeros_agree_with_pytorch(inputs, width):
    x = torch.randn(9, 7, inputs) * (torch.rand(9, 7, inputs) < 0.03)
    x[0, 0], x[1, 1] = 0, 1
    previous, pulls = torch.randint(5, (9, 7, 2)), torch.cat([x, x], -1)
    shapes = [(width, inputs), *[(width,)] * 3, (5, width)]
    shapes += [(width, 2 * width), (width,), (2 * inputs, width), (2 * inputs,)]
    drawn = [torch.randn(shape) for shape in shapes]

    def found(dtype):
        weights = [weight.to(dtype).requires_grad_() for weight in drawn]
        (features,) = layers.encode(x.to(dtype), *weights[:5], previous)
        (y,) = layers.head(features, features.square(), *weights[5:])
        return [y, *torch.autograd.grad(y, weights, pulls.to(dtype))]

    assert is_sparse(x.flatten(0, 1).numpy()) and not is_sparse(np.ones((9, inputs), np.float32))
    expected = found(torch.float64)
    assert_same(found(torch.float32), expected)
    with pytest.raises(IndexError):
        layers.encode(x, *drawn[:5], previous + 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("core", "kind"), [(LSTM, nn.LSTMCell), (GRU, nn.GRUCell)])
def test_both_paths_follow_pytorchs_own_cell(core, kind, dtype):
    ours, cell = core(7, 19).to(dtype), kind(7, 19).to(dtype)
    names = ["weight_ih", "weight_hh", "bias_ih"]
    if core is GRU:
        names = ["weight_ih", "bias_ih", "weight_hh", "bias_hh"]
    else:
        cell.bias_hh.data.zero_()
    for name, weight in zip(names, ours.parameters(), strict=True):
        weight.data = getattr(cell, name).data
    x, starts = torch.randn(12, 5, 7, dtype=dtype), torch.rand(12, 5) < 0.3
    x[4] *= 300  # saturates the gates
    state = ours.initial_state(5)
    y, after = ours(x, state, starts)
    for time in range(12):
        state = tuple(part * ~starts[time, :, None] for part in state)
        state = cell(x[time], state) if core is LSTM else (cell(x[time], state[0]),)
        assert_same([y[time]], state[:1])
    assert_same(after, state)


@both_cores
def test_nan_reaches_the_outputs_of_its_own_row_only(core):
    policy = make_policy(core)
    x, state, starts = make_inputs(policy, resets=0)
    x[2, 1, 0] = torch.nan
    spoilt = torch.zeros_like(starts)
    spoilt[2:, 1] = True
    assert torch.equal(policy(x, state, starts)[0].isnan().all(-1), spoilt)


@both_cores
def test_shapes_and_types_that_do_not_fit_never_reach_a_kernel(core):
    policy = make_policy(core)
    x, state, starts = make_inputs(policy)
    for arguments in (
        (x, tuple(part[:2] for part in state), starts),
        (x, tuple(part[:, :7] for part in state), starts),
        (x, state, starts[:, :2]),
        (x[..., :4], state, starts),
        (x, tuple(part.double() for part in state), starts),
    ):
        with pytest.raises((RuntimeError, ValueError)):
            policy(*arguments)


@both_cores
def test_changed_weights_count_at_once(core):
    policy, other = make_policy(core), make_policy(core)
    x, state, starts = make_inputs(policy, time=1)

    def act(network):
        with torch.no_grad():
            return network.step(x[0].numpy(), state, starts[0].numpy())[0]

    first, twin = act(policy), copy.deepcopy(policy)
    for weight, new in zip(policy.parameters(), other.parameters(), strict=True):
        weight.data.copy_(new)  # leaves no trace in the tensor's version
    assert np.array_equal(act(policy), act(other)) and not np.allclose(act(policy), first)
    policy.load_state_dict(twin.state_dict(), assign=True)
    assert np.array_equal(act(policy), first)


@both_cores
def test_backward_can_run_twice_but_not_after_the_weights_changed(core):
    policy = make_policy(core)
    loss, weights = policy(*make_inputs(policy))[0].square().sum(), list(policy.parameters())
    first = torch.autograd.grad(loss, weights, retain_graph=True)
    assert_same(torch.autograd.grad(loss, weights, retain_graph=True), first, 0)
    with torch.no_grad():
        next(policy.core.parameters()).mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@both_cores
def test_hooks_and_pruning_work_on_every_layer(core):
    policy = make_policy(core)
    x, state, starts = make_inputs(policy, time=1)
    expected = policy(x, state, starts)[0]
    for name, layer in policy.named_modules():
        if name not in ("", "distribution", "encoder.images"):
            calls = []
            with layer.register_forward_hook(lambda *_, calls=calls: calls.append(1)):
                with torch.no_grad():
                    outputs, _ = policy.step(x[0].numpy(), state, starts[0].numpy())
                assert_same(
                    [policy(x, state, starts)[0], torch.tensor(outputs)[None]], [expected] * 2
                )
            assert len(calls) == 2, name
    prune.l1_unstructured(policy.output, "weight", 0.5)
    policy.output.weight_orig.data.zero_()
    assert torch.equal(policy(x, state, starts)[0][0, 0], policy.output.bias)


@both_cores
def test_second_derivatives_agree_with_pytorch(core):
    policy = make_policy(core)
    x, state, starts = make_inputs(policy)

    def curvature(dtype):
        network = copy.deepcopy(policy).to(dtype)
        y, _ = network(x.to(dtype), tuple(part.to(dtype) for part in state), starts)
        weights = list(network.parameters())
        slopes = torch.autograd.grad(y.square().sum(), weights, create_graph=True)
        return torch.autograd.grad(sum(slope.square().sum() for slope in slopes), weights)

    assert_same(curvature(torch.float32), curvature(torch.float64), 1e-4)


@both_cores
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_torch_func_and_tracing_see_pytorchs_operations(core):
    policy = make_policy(core)
    x, state, starts = make_inputs(policy, time=1)
    weights = dict(policy.named_parameters())

    def loss(weights):
        return torch.func.functional_call(policy, weights, (x, state, starts))[0].square().sum()

    expected = torch.autograd.grad(loss(weights), list(weights.values()))
    assert_same(torch.func.grad(loss)(weights).values(), expected)
    with torch.no_grad():
        traced = torch.jit.trace(policy, (x, state, starts))
        assert_same([traced(-x, state, starts)[0]], [policy(-x, state, starts)[0]])


@both_cores
def test_other_devices_the_compiler_switch_and_wide_layers_take_the_plain_path(core, monkeypatch):
    policy = make_policy(core)
    x, state, starts = make_inputs(policy, time=1)
    moved = x.to("meta"), tuple(part.to("meta") for part in state), starts.to("meta")
    assert copy.deepcopy(policy).to("meta")(*moved)[0].shape == (1, 3, 4)
    monkeypatch.setattr(fused, "MOST_WEIGHTS", 10)
    for threads, nodes in ((2, 0), (1, 3)):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        assert compiled_nodes(policy(x, state, starts)[0]) == nodes
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    assert compiled_nodes(policy(x, state, starts)[0]) == 0


@pytest.mark.parametrize("resets", [0, 0.3])
def test_the_plain_lstm_lays_its_weights_out_as_cudnn_wants_them(resets, monkeypatch):
    given, original = [], torch.lstm
    monkeypatch.setattr(torch, "lstm", lambda *all: given.append(all[2]) or original(*all))
    policy = make_policy(LSTM)
    results(policy, *make_inputs(policy, resets=resets), torch.float64)
    (weights,) = given
    address = weights[0].untyped_storage().data_ptr()
    for weight in weights:
        assert weight.is_contiguous() and weight.data_ptr() == address
        address += weight.nbytes
    assert address - weights[0].data_ptr() == weights[0].untyped_storage().nbytes()
