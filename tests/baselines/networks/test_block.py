"""The block that all cores share, the previous action, and the rate across widths."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn
from torch.nn import functional

from memenvs.baselines import MemoryPPO, load_agent, train_run
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.cores import CORES, check_core
from memenvs.baselines.exam import syllabus
from memenvs.baselines.networks.block import mixers_in, stacked
from memenvs.baselines.runs.resolving import resolve

MAZE = "memenvs/EndlessTMaze-Easy-v0"
SMALL = {"n_envs": 4, "n_steps": 16, "batch_size": 32, "n_epochs": 1, "hidden_size": 16, "seed": 0}


class Deep(nn.Module):
    """A user's core, with an option that a setting is named after too."""

    def __init__(self, input_size, hidden_size, layers=1):
        super().__init__()
        self.depth, self.inner = layers, CORES["gru"](input_size, hidden_size)

    def initial_state(self, batch):
        return self.inner.initial_state(batch)

    def forward(self, x, state, starts):
        return self.inner(x, state, starts)


def stack(core, width=8, **settings):
    torch.manual_seed(0)
    return stacked(CORES.get(core, core), width, {}, MemoryPPOSettings(**settings))


@pytest.mark.parametrize("core", [*CORES, Deep])
def test_only_the_mixer_differs(core):
    built, x = stack(core, layers=2), torch.randn(5, 3, 8)
    starts, expected = torch.rand(5, 3) < 0.3, x
    for block in built.blocks:
        normal = functional.layer_norm(expected, [8])
        expected = expected + block.mixer(normal, block.mixer.initial_state(3), starts)[0]
        expected = expected + block.feed_forward(functional.layer_norm(expected, [8]))
        assert [tuple(w.shape) for w in block.feed_forward.parameters()] == [(8, 8), (8,)] * 2
        assert not any("feed_forward" in name for name, _ in block.mixer.named_parameters())
    found = built(x, built.initial_state(3), starts)[0]
    torch.testing.assert_close(found, expected)
    found.square().sum().backward()
    assert all(weight.grad is not None for weight in built.parameters())


@pytest.mark.parametrize("core", ["transformer", "s5", "mamba2", "hcam", "deltanet", "mingru"])
def test_a_mixer_keeps_no_residual_of_its_own(core):
    (mixer,) = mixers_in(stack(core, layers=1, width=16))
    for name, weight in mixer.named_parameters():
        if ".output." in name or ".gated." in name or name == "unembed.bias":
            weight.detach().zero_()
    y, _ = mixer(torch.randn(4, 2, 16), mixer.initial_state(2), torch.zeros(4, 2, dtype=torch.bool))
    assert not y.any()


@pytest.mark.parametrize(("core", "taps"), [("lstm", 4), ("mlp", 9), ("transformer", 1)])
def test_a_stack_with_a_convolution_passes_the_checks_of_a_core(core, taps):
    class Stacked(Deep):
        def __init__(self, input_size, hidden_size):
            nn.Module.__init__(self)
            self.inner = stack(core, hidden_size, layers=2, convolution=taps)

    check_core(Stacked, input_size=8, hidden_size=8)


def test_the_convolution_reaches_as_many_steps_as_it_is_given():
    built, x = stack("mlp", layers=1, convolution=3), torch.randn(6, 1, 8, requires_grad=True)
    y, _ = built(x, built.initial_state(1), torch.zeros(6, 1, dtype=torch.bool))
    (slopes,) = torch.autograd.grad(y[4].square().sum(), x)
    assert slopes.flatten(1).any(1).tolist() == [False, False, True, True, True, False]


def test_layers_is_one_setting_unless_a_users_core_has_that_option():
    def layers(core, **given):
        run = resolve({"id": MAZE, "core": core, **given})
        return run.settings["layers"], run.core_options

    assert layers("lstm", settings={"layers": 3}) == (3, {})
    assert layers("transformer", core_options={"layers": 3, "heads": 2}) == (3, {"heads": 2})
    assert layers("s5", settings={"block": "own"}) == (2, {})
    assert layers(Deep, core_options={"layers": 3}, settings={"layers": 2}) == (2, {"layers": 3})
    model = MemoryPPO(MAZE, Deep, core_options={"layers": 3}, layers=2, **SMALL)
    assert [mixer.depth for mixer in mixers_in(model.policy.core)] == [3, 3]


@pytest.mark.parametrize("settings", [{"layers": 2}, {"convolution": 2}])
def test_what_a_cores_own_block_lacks_is_refused(settings):
    with pytest.raises(ValueError, match="set block=shared"):
        stack("lstm", block="own", **settings)


def test_a_stock_algorithm_refuses_the_settings_of_our_network():
    with pytest.raises(ValueError, match="no setting 'layers'"):
        resolve({"id": MAZE, "algo": "sb3-ppo", "settings": {"layers": 2}})


class Echo(gym.Env):
    """Shows nothing, and ends after five steps."""

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.time += 1
        return np.ones(1, np.float32), 0.0, False, self.time == 5, {}


def listening(model):
    """The same model, once the previous action makes a great difference to it."""
    torch.manual_seed(0)
    nn.init.normal_(model.policy.encoder.actions.weight, std=3)
    return model


@pytest.mark.parametrize(
    "space", [spaces.Discrete(3, start=5), spaces.MultiDiscrete([2, 4]), spaces.Box(-1, 1, (2,))]
)
def test_an_update_is_told_the_actions_that_acting_was(space):
    model = listening(MemoryPPO(Echo(space), "gru", seed=0, n_steps=24, sequence_length=4))
    rollout = model.start().collect(model.settings, np.random.default_rng(0))
    torch.testing.assert_close(model.policy.evaluate(rollout).logits, rollout.logits)
    logits, starts = rollout.logits.transpose(0, 1).flatten(0, 1), rollout.starts.T.flatten()
    assert len(logits[starts].unique(dim=0)) == 1  # an episode begins with none
    assert len(logits[starts.roll(1)].unique(dim=0)) > 1
    with pytest.raises(ValueError, match="pass the actions"):
        model.policy(rollout.observations, rollout.state, rollout.starts)


def test_every_way_of_playing_tells_the_network_its_action(tmp_path):
    model = listening(MemoryPPO(MAZE, "gru", **SMALL))
    model.save(tmp_path)
    agent, env = load_agent(tmp_path, greedy=True), gym.make(MAZE)
    heard = []
    for network in (model.policy, agent.as_trained().network):
        network.encoder.register_forward_pre_hook(
            lambda _, given: heard.append(int(given[1][0, 0]))
        )
    observation, state, played = env.reset(seed=0)[0], None, []
    for _ in range(4):
        action, state = model.predict(observation, state, deterministic=True)
        assert agent.act(observation) == action
        played.append(1 + int(action))
    assert heard[::2] == heard[1::2] == [0, *played[:-1]]
    heard.clear()
    agent.evaluate(episodes=1, greedy=False)
    assert heard[0] == 0 and all(heard[1:]) and len(heard) > 1


def test_imitation_tells_what_was_played_and_not_what_the_teacher_wanted(tmp_path, monkeypatch):
    from memenvs.baselines.algorithms import imitation

    seen, lessons = [], imitation.solver_lessons

    def noted(env, policy, *rest):
        seen.append(found := lessons(env, policy, *rest))
        policy.register_forward_pre_hook(lambda _, given: seen.append(given[3:]))
        return found

    monkeypatch.setattr(imitation, "solver_lessons", noted)
    settings = {"n_envs": 4, "own_share": 1.0, "hidden_size": 8, "batch_size": 10_000}
    run = {"id": MAZE, "algo": "imitation", "steps": 1, "episodes": 1, "settings": settings}
    train_run(resolve(run), tmp_path)
    (taught, _), (told,) = seen[:2]
    order = next(taught.minibatches(10_000))
    assert np.array_equal(told, taught.played[:, order]) and (taught.played != taught.actions).any()


def test_a_probe_is_taught_and_swept_step_by_step_if_the_action_is_asked_for(tmp_path):
    settings = {"previous_action": True, "n_envs": 2, "hidden_size": 8}
    run = {"id": "Tally", "algo": "imitation", "steps": 1, "episodes": 4, "settings": settings}
    result = train_run(resolve(run, {"sweep": {"max_steps": [None]}}), tmp_path, curve=False)
    assert result["sweep"][0]["score"] == result["greedy_score"]


def test_the_previous_action_is_withheld_where_it_would_be_a_memory_or_a_notepad():
    assert MemoryPPO(MAZE, "lstm", **SMALL).policy.hears
    assert MemoryPPO(MAZE, "mlp", **SMALL).policy.initial_state(1) == ()
    assert not MemoryPPO(MAZE, "lstm", previous_action=False, **SMALL).policy.hears
    assert not MemoryPPO(gym.make("memenvs/Tally-v0"), "lstm").policy.hears
    for probe in syllabus.PROBES:
        for algo in ("ppo", "imitation"):
            assert resolve({"id": probe, "algo": algo}).settings["previous_action"] is False


@pytest.mark.parametrize(("muon_scale", "power"), [(0.0, 1), (0.2, 0.5)])
def test_a_wider_layer_takes_smaller_steps(muon_scale, power):
    def moves(base_width):
        one = SMALL | {"batch_size": 64, "hidden_size": 32, "muon_scale": muon_scale}
        policy = (model := MemoryPPO(MAZE, "gru", base_width=base_width, **one)).policy
        weights = policy.hidden.weight, policy.output.weight, policy.encoder.numbers.weight
        before = [weight.detach().clone() for weight in (*weights, policy.hidden.bias)]
        model.learn(1)
        return [w.detach() - b for w, b in zip((*weights, policy.hidden.bias), before, strict=True)]

    for plain, scaled, share in zip(moves(None), moves(8), (0.25**power, 0.25, 1, 1), strict=True):
        assert plain.abs().max() > 1e-4
        torch.testing.assert_close(scaled, share * plain, atol=1e-6, rtol=1e-3)
