"""Our fast arrangements against plain versions of the same equations."""

import math

import pytest
import torch
from torch import nn

from memenvs.baselines.cores import CORES
from memenvs.baselines.networks.cores.attention import sinusoids
from memenvs.baselines.networks.cores.shm import TABLE_ROWS, _scramble
from memenvs.baselines.networks.kernels.dense import normalise


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def one_episode(core, x):
    """The outputs for inputs of shape (time, size)."""
    starts = torch.zeros(len(x), 1, dtype=torch.bool)
    return core(x[:, None], core.initial_state(1), starts)[0][:, 0]


@pytest.mark.parametrize("rate", [0.0, 0.2, 1.0])
@pytest.mark.parametrize("name", ["lstm", "gru"])
def test_recurrent_cores_match_torch_cells_in_values_and_gradients(name, rate):
    core = CORES[name](3, 4)
    cell = (nn.LSTMCell if name == "lstm" else nn.GRUCell)(3, 4)
    if name == "lstm":
        cell.weight_ih, cell.weight_hh = core.input_weight, core.hidden_weight
        cell.bias_ih, cell.bias_hh = core.bias, nn.Parameter(torch.zeros(16))
    else:
        cell.weight_ih, cell.bias_ih = core.from_input.weight, core.from_input.bias
        cell.weight_hh, cell.bias_hh = core.from_hidden.weight, core.from_hidden.bias
    x, starts = (10 * torch.randn(20, 6, 3)).requires_grad_(), torch.rand(20, 6) < rate
    first = state = tuple(torch.randn_like(part) for part in core.initial_state(6))
    expected = []
    for inputs, start in zip(x, starts, strict=True):
        state = tuple(part * ~start[:, None] for part in state)
        state = cell(inputs, state) if name == "lstm" else (cell(inputs, *state),)
        expected.append(state[0])

    y, last = core(x, first, starts)
    torch.testing.assert_close((y, last), (torch.stack(expected), state))
    weights, sources = torch.randn_like(y), [x, *core.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(y, sources, weights),
        torch.autograd.grad(torch.stack(expected), sources, weights),
        atol=1e-4,
        rtol=1e-4,
    )


def test_the_lstm_forgets_exactly():
    core, x = CORES["lstm"](3, 4), torch.randn(6, 1, 3, requires_grad=True)
    y, _ = core(x, core.initial_state(1), torch.arange(6)[:, None] == 3)
    y[3:].sum().backward()
    assert x.grad[3:].all() and not x.grad[:3].any()


@pytest.mark.parametrize("name", ["transformer", "gtrxl", "hcam"])
def test_attention_reaches_exactly_its_window_across_rollouts(name):
    core = CORES[name](8, 8, window=16)
    x, starts = torch.randn(18, 1, 8, requires_grad=True), torch.zeros(18, 1, dtype=torch.bool)
    _, state = core(x[:10], core.initial_state(1), starts[:10])
    y, _ = core(x[10:], state, starts[10:])
    reached = [
        bool(torch.autograd.grad(y[t - 10].square().sum(), x, retain_graph=True)[0][0].any())
        for t in (16, 17)
    ]
    assert reached == [True, False]


@pytest.mark.parametrize("name", ["transformer", "gtrxl"])
def test_positions_are_relative(name):
    core, x = CORES[name](8, 8, window=4), torch.randn(90, 8)
    torch.testing.assert_close(one_episode(core, x)[-1], one_episode(core, x[-5:])[-1])
    swapped = x[[-4, -5, -3, -2, -1]]
    assert not torch.allclose(one_episode(core, swapped)[-1], one_episode(core, x)[-1], atol=1e-6)


def test_a_sink_takes_its_share_of_attention():
    attention = CORES["transformer"](4, 4, heads=1, sink=True).layers[0].attention
    nn.init.zeros_(attention.key.weight)  # every score ties with the sink's
    context = torch.randn(1, 3, 4)
    expected = attention.output(attention.value(context).sum(1) / 4)
    for time in (1, 2):
        found = attention(
            context[:, -time:], context, torch.arange(3)[None, -time:], torch.zeros(1)
        )
        torch.testing.assert_close(found[:, -1], expected)


def test_hcam_reads_the_best_finished_chunks():
    core = CORES["hcam"](6, 6, width=6, heads=1, chunk_size=3, top_k=2)
    layer, x = core.layers[0], torch.randn(14, 6)
    for silent in (layer.local.output, layer.feed_forward[-1]):
        nn.init.zeros_(silent.weight), nn.init.zeros_(silent.bias)
    now, chunks, within = normalise(x[-1]), normalise(x[:12]).view(4, 3, 6), layer.within
    best = (layer.relevance_key(chunks.mean(1)) @ layer.relevance_query(now) / 6**0.5).topk(2)
    expected = x[-1]
    for share, chunk in zip(best.values.softmax(0), chunks[best.indices], strict=True):
        entries = chunk + sinusoids(3, 6)
        weights = (within.key(entries) @ within.query(now) / 6**0.5).softmax(0)
        expected = expected + share * within.output(weights @ within.value(entries))
    y = one_episode(core, x)
    torch.testing.assert_close(y[-1], expected)
    torch.testing.assert_close(y[:3], x[:3])  # no chunk is finished yet


def test_ffm_follows_its_equation():
    core, x = CORES["ffm"](5, 4, traces=3, contexts=2, horizon=10), torch.randn(7, 5)
    memory = torch.zeros(2, 3, dtype=torch.complex64)
    for inputs in x:
        value, gate = core.write(inputs).chunk(2)
        memory = torch.exp(-core.rate + 1j * core.frequency[:, None]) * memory
        memory = memory + value * gate.sigmoid()
    read, gate = core.read(torch.view_as_real(memory).flatten()), core.gate(x[-1]).sigmoid()
    expected = gate * normalise(read) + (1 - gate) * core.skip(x[-1])
    torch.testing.assert_close(one_episode(core, x)[-1], expected)


def test_s5_follows_its_equation():
    core, x = CORES["s5"](4, 4, modes=1, layers=1), torch.randn(7, 4)
    layer, memory = core.layers[0], 0
    pole = complex(-0.5, -math.sqrt(3) / 2)  # HiPPO-N of size 2
    decay = torch.exp(pole * layer.log_step.exp())
    for inputs in x:
        memory = (
            decay * memory
            + (decay - 1) / pole * (inputs + 0j) @ torch.complex(*layer.write.T)[:, None]
        )
    y = 2 * (torch.complex(*layer.read).conj() * memory).real + layer.skip * x[-1]
    value, gate = layer.gated(nn.functional.gelu(y)).chunk(2)
    torch.testing.assert_close(one_episode(core, x)[-1], x[-1] + value * gate.sigmoid())


def test_shm_follows_its_equation_and_uses_its_whole_table():
    core, x = CORES["shm"](5, 4, memory_size=6), torch.randn(7, 5)
    rows, memory = _scramble(torch.arange(5000)) % TABLE_ROWS, torch.zeros(6, 6)
    assert len(rows.unique()) == TABLE_ROWS
    for inputs, row in zip(normalise(x), rows, strict=False):
        key, query, value, control, rate = core.project(inputs).split(6)
        key, query = (part.relu() / (part.relu().sum() + 1e-5) for part in (key, query))
        memory = memory * (1 + torch.outer(core.table[row], control).tanh())
        memory = memory + rate.sigmoid() * torch.outer(value, key)
    y = core.output(memory @ query + core.skip(inputs))
    torch.testing.assert_close(one_episode(core, x)[-1], y + core.feed_forward(normalise(y)))


def test_mamba2_follows_its_equation():
    core, x = CORES["mamba2"](3, 3, state_size=4, heads=2), torch.randn(7, 3)
    block, silu = core.layers[0], nn.functional.silu
    inputs = block.input_norm(x)
    kernel = block.taps.flip(0).T[:, None]
    mixed = nn.functional.conv1d(block.signal(inputs).T, kernel, block.tap_bias, 1, 3, 1, 14)
    memory, steps = torch.zeros(2, 3, 4), nn.functional.softplus(block.step(inputs))
    for signal, step in zip(silu(mixed.T[:7]), steps[:, :, None, None], strict=True):
        value, write, read = signal.split([6, 4, 4])
        memory = torch.exp(-step * block.log_rate.exp()[:, None, None]) * memory
        memory = memory + step * value.view(2, 3, 1) * write
    y = (memory @ read + block.skip[:, None] * value.view(2, 3)).flatten()
    expected = x[-1] + block.output(block.output_norm(y * silu(block.gate(inputs[-1]))))
    torch.testing.assert_close(one_episode(core, x)[-1], expected)


def test_mingru_follows_its_equation():
    core, x = CORES["mingru"](4, 4, expansion=2, layers=1), torch.randn(7, 4)
    layer, memory = core.layers[0], 0
    for inputs in normalise(x):
        gate = layer.gate(inputs).sigmoid()
        memory = (1 - gate) * memory + gate * layer.candidate(inputs)
    torch.testing.assert_close(one_episode(core, x)[-1], x[-1] + layer.output(memory))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_deltanet_follows_its_equation(dtype):
    core, x = CORES["deltanet"](6, 6).to(dtype), torch.randn(70, 6, dtype=dtype)
    layer, memory = core.layers[0], torch.zeros(2, 3, 3, dtype=dtype)
    nn.init.normal_(layer.rates.bias), nn.init.normal_(layer.log_rate, -2)
    for inputs in normalise(x):
        q, k, v = layer.project(inputs).view(3, 2, 3, 1)
        q, k = q / q.norm(dim=1, keepdim=True), k / k.norm(dim=1, keepdim=True)
        write, forget = layer.rates(inputs).view(2, 2, 1, 1)
        beta = 2 * write.sigmoid()
        alpha = torch.exp(-layer.log_rate.exp().view(2, 1, 1) * nn.functional.softplus(forget))
        memory = alpha * (torch.eye(3) - beta * k @ k.mT) @ memory + beta * k @ v.mT
    read = nn.functional.rms_norm((memory.mT @ q)[..., 0], [3], eps=1e-5).flatten()
    y = x[-1] + layer.output(read * nn.functional.silu(layer.gate(inputs)))
    expected = y + layer.feed_forward(normalise(y))
    torch.testing.assert_close(one_episode(core, x)[-1], expected, atol=1e-4, rtol=1e-4)
