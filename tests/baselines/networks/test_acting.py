import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

from memenvs.baselines.config.settings import Settings
from memenvs.baselines.cores import resolve_core
from memenvs.baselines.networks.actions import Categorical
from memenvs.baselines.networks.policy import MemoryPolicy

NUMBERS = spaces.Box(-9, 9, (7,))


def make_policy(core, space=NUMBERS):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        policy = MemoryPolicy(
            space, spaces.Discrete(3), resolve_core(core), {}, Settings(hidden_size=24, layers=2)
        )
        if policy.hears:
            nn.init.normal_(policy.encoder.actions.weight)
        return policy


@pytest.mark.parametrize("space", [NUMBERS, spaces.MultiDiscrete([2] * 7)])
@pytest.mark.parametrize("core", ["lstm", "gru", "mlp"])
@torch.no_grad()
def test_the_actor_gives_what_step_gives(core, space):
    policy, random = make_policy(core, space), np.random.default_rng(0)
    state = own = policy.initial_state(5)
    act = policy.actor(state, 5)
    for _ in range(6):
        rows, starts = random.random((7, 5), np.float32).round().T, random.random(10)[::2] < 0.3
        expected, state = policy.step(rows, state, starts)
        found, own = act(rows, own, starts)
        np.testing.assert_allclose(found, expected, atol=1e-6)
        actions = random.integers(3, size=(5, 1))
        own, state = policy.told(own, actions), policy.told(state, actions)
        torch.testing.assert_close(own, state)
    fewer = rows[:2], tuple(part[:2] for part in state), starts[:2]
    assert np.array_equal(act(*fewer)[0], policy.step(*fewer)[0])
    with pytest.raises(RuntimeError):
        act(rows[:, :4], state, starts)


@pytest.mark.parametrize("core", ["lstm", "gru"])
@torch.no_grad()
def test_the_actor_calls_every_hook(core):
    policy = make_policy(core)
    state = policy.initial_state(2)
    for name, layer in policy.named_modules():
        if name != "distribution" and not isinstance(layer, nn.ModuleList | nn.ParameterList):
            calls = []
            with layer.register_forward_hook(lambda *_, calls=calls: calls.append(1)):
                policy.actor(state, 2)(np.ones((2, 7), np.float32), state, np.ones(2, bool))
            assert calls == [1], name


def test_sampling_inverts_the_cumulative_distribution():
    distribution, random = Categorical(spaces.MultiDiscrete([1, 3, 40])), np.random.default_rng(0)
    logits = 5 * random.standard_normal((300, 45), np.float32)[:, :-1]
    masks, uniforms = random.random((300, 44)) < 0.6, random.random((300, 3))
    masks[:, [0, 2, 20]] = True
    uniforms[:20], uniforms[20:40] = 0, np.nextafter(1, 0)
    before = logits.copy()
    actions = distribution.sample(logits, masks, uniforms)
    assert np.take_along_axis(masks, actions + np.array([0, 1, 4]), 1).all()
    for part, weights in enumerate(np.split(np.exp(logits.astype(float)) * masks, [1, 4], 1)):
        cumulative = weights.cumsum(1) / weights.sum(1, keepdims=True)
        assert np.array_equal(actions[40:, part], (cumulative <= uniforms[:, [part]]).sum(1)[40:])
    assert not distribution.sample(logits * np.nan, None, uniforms).any()
    masks[0] = False
    actions, log_probs = distribution.draw(logits, masks, uniforms)
    expected = distribution.score(*map(torch.tensor, (logits, masks, actions)))[0]
    np.testing.assert_allclose(log_probs, expected, atol=1e-5)
    distribution.sample(before, None, uniforms)
    assert np.array_equal(logits, before)
    with pytest.raises(ValueError, match="uniforms of shape"):
        distribution.sample(logits, None, uniforms[:, :2])


@pytest.mark.parametrize("counts", [[2], [15], [16], [3, 20]])
def test_log_policy_is_a_log_softmax_of_each_part(counts):
    random = torch.Generator().manual_seed(0)
    logits = torch.randn(4, 3, sum(counts), generator=random, requires_grad=True)
    found = Categorical(spaces.MultiDiscrete(counts)).log_policy(logits, None)
    expected = torch.cat([part.log_softmax(-1) for part in logits.split(counts, -1)], -1)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), logits) for y in (found, expected))
    )
