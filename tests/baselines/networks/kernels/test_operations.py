"""Each compiled operation against its plain twin, which is what a core runs in float64."""

import copy

import numba
import pytest
import torch

from memenvs.baselines.cores import CORES
from memenvs.baselines.networks.cores.window import LAZY_BYTES
from memenvs.baselines.networks.kernels import dense, hadamard

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="only the plain path runs")

# The defaults, then sizes that are no multiple of a register. Each has its count of kernels.
CASES = [
    ("transformer", 64, {}, 0),
    ("transformer", 38, {"heads": 2, "window": 5, "layers": 2, "sink": True}, 0),
    ("transformer", 3, {"heads": 3, "window": 260}, 0),
    ("gtrxl", 64, {}, 0),
    ("gtrxl", 9, {"window": 19, "layers": 2, "sink": True}, 0),
    ("hcam", 64, {}, 0),
    ("hcam", 9, {"window": 60, "chunk_size": 19, "top_k": 2, "sink": True}, 0),
    ("s5", 64, {}, 2),
    ("s5", 19, {"modes": 3, "layers": 1}, 1),
    ("ffm", 64, {}, 1),
    ("shm", 64, {}, 1),
    ("shm", 9, {"memory_size": 3}, 1),
    ("mamba2", 64, {}, 4),
    ("mamba2", 19, {"heads": 2, "state_size": 3, "layers": 2}, 8),
    ("mamba2", 6, {"heads": 4, "state_size": 1}, 4),
    ("deltanet", 64, {}, 1),
    ("deltanet", 19, {"heads": 1, "layers": 2}, 2),
    ("deltanet", 9, {"heads": 3}, 1),
    ("mingru", 19, {}, 2),
]


@pytest.fixture(autouse=True)
def _seeded():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # with more, PyTorch keeps the linear maps
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def under_way(name, width, options, batch):
    """A core whose weights are not special, and its state after rows of different ages."""
    core = CORES[name](5, width, **options)
    for weight in core.parameters():
        weight.detach().add_(0.03 * torch.randn_like(weight))
    starts = torch.arange(70)[:, None] == torch.tensor([0, 68, 45])[:batch]
    with torch.no_grad():
        return core, core(torch.randn(70, batch, 5), core.initial_state(batch), starts)[1]


def cast(tensors, dtype):
    return tuple(
        x.detach().to(dtype).requires_grad_() if x.is_floating_point() else x for x in tensors
    )


def with_gradients(outputs, sources):
    random = torch.Generator().manual_seed(1)
    loss = sum((part * torch.randn(part.shape, generator=random)).sum() for part in outputs)
    sources = [source for source in sources if source.requires_grad]
    return [*outputs, *torch.autograd.grad(loss, sources, materialize_grads=True)]


def results(core, x, state, starts, dtype):
    core, (x, *state) = copy.deepcopy(core).to(dtype), cast((x, *state), dtype)
    y, after = core(x, tuple(state), starts)
    return with_gradients([y, *after], [x, *state, *core.parameters()])


def assert_same(found, expected, tolerance=1e-4):
    for own, wanted in zip(found, expected, strict=True):
        assert own.shape == wanted.shape
        assert (own - wanted).abs().max() <= tolerance * wanted.abs().max() + 1e-5


def kernels_behind(tensor):
    seen, waiting = set(), [tensor.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
    return sum(hasattr(node, "fused") for node in seen)


@pytest.mark.parametrize(("name", "width", "options", "kernels"), CASES)
def test_values_and_gradients_match_plain_pytorch(name, width, options, kernels):
    for time, batch, resets, fresh in [(2, 1, 0, False), (37, 3, 0.1, False), (83, 2, 0, True)]:
        core, state = under_way(name, width, options, batch)
        state = core.initial_state(batch) if fresh else state
        arguments = core, torch.randn(time, batch, 5), state, torch.rand(time, batch) < resets
        found, expected = results(*arguments, torch.float32), results(*arguments, torch.float64)
        assert kernels_behind(found[0]) >= kernels and not kernels_behind(expected[0])
        assert_same(found, expected)


@pytest.mark.parametrize(("name", "width", "options"), [case[:3] for case in CASES])
def test_acting_matches_plain_pytorch(name, width, options):
    core, state = under_way(name, width, options, 3)
    x, starts = torch.randn(1, 3, 5), torch.tensor([[False, False, True]])
    with torch.no_grad():
        y, after = core(x, state, starts)
    expected = results(core, x, state, starts, torch.float64)
    assert_same([y, *after], expected[: 1 + len(after)])
    assert_same(results(core, x, state, starts, torch.float32), expected)


def compare(operation, *inputs):
    ours, plain = cast(inputs, torch.float32), cast(inputs, torch.float64)
    found = with_gradients(operation(*ours), ours)
    assert kernels_behind(found[0]) == 1
    assert_same(found, with_gradients(operation(*plain), plain))
    return found


@pytest.mark.parametrize(("inputs", "outputs"), [(64, 128), (19, 3)])
def test_large_linear_maps_and_layer_norms_match_pytorch(inputs, outputs):
    x, weight = 3 + torch.randn(2, 870, inputs), torch.randn(inputs, outputs).T
    compare(lambda x: [dense.normalise(x)], x)
    for bias in ([], [torch.randn(outputs)]):
        compare(lambda *parts: [dense.linear(*parts)], x, weight, *bias)


@pytest.mark.parametrize("name", ["transformer", "s5", "mamba2"])
def test_a_large_batch_of_short_episodes_matches_plain_pytorch(name):
    core = CORES[name](64, 64)
    if name == "transformer":  # among so many units, rounding could switch a ReLU
        core.layers[0].feed_forward[1] = torch.nn.Tanh()
    starts = torch.zeros(3, 260, dtype=torch.bool)
    arguments = core, torch.randn(3, 260, 64), core.initial_state(260), starts
    assert_same(results(*arguments, torch.float32), results(*arguments, torch.float64))


def test_large_windows_start_empty_and_apart():
    core = CORES["transformer"](64, 64, window=256, layers=2)
    _, first, second = core.initial_state(64)
    first[3] = 1
    assert first.nbytes >= LAZY_BYTES and first.sum() == 256 * 64 and not second.any()


def test_cells_at_their_limit_pass_no_gradient():
    parts, starts = torch.randn(20, 2, 5, 3), torch.zeros(20, 2, dtype=torch.bool)
    parts[:, :, hadamard.VALUE] *= 60
    _, memory, *_ = compare(hadamard.calibrate, parts, starts, torch.randn(2, 3, 3))
    assert memory.abs().max() == hadamard.CELL_LIMIT


def test_large_activations_stay_accurate():
    x = torch.cat([torch.linspace(-9, 9, 196), torch.tensor([-300, -90, 90, 300])]).view(10, 20)
    layer = CORES["s5"](20, 20, modes=3, layers=1)
    layer.layers[0].damping.detach()[0] = -1  # beyond its bound
    arguments = layer, x[:, None], layer.initial_state(1), torch.zeros(10, 1, dtype=torch.bool)
    assert_same(results(*arguments, torch.float32), results(*arguments, torch.float64), 1e-3)


@pytest.mark.parametrize("name", sorted({case[0] for case in CASES}))
def test_nan_shows_in_its_own_row_only(name):
    core, state = under_way(name, 8, {}, 3)
    x = torch.randn(20, 3, 5)
    x[2, 1] = torch.nan
    y, _ = core(x, state, torch.zeros(20, 3, dtype=torch.bool))
    assert y[3, 1].isnan().all() and y[:, [0, 2]].isfinite().all()


@pytest.mark.parametrize("name", ["transformer", "gtrxl", "s5", "shm", "mamba2", "deltanet"])
def test_the_state_of_another_batch_never_reaches_a_kernel(name):
    core, state = under_way(name, 8, {}, 2)
    with pytest.raises((RuntimeError, ValueError)):
        core(torch.randn(4, 3, 5), state, torch.zeros(4, 3, dtype=torch.bool))
