import dataclasses
import functools

import numpy as np
import pytest
import torch
from pytest import approx
from stable_baselines3 import DQN, PPO

from memenvs.baselines import MemoryPPO
from memenvs.baselines.lifelong import Clear, Experts, FineTuning, OnlineEwc, Packed, PackNet, Tame
from memenvs.baselines.lifelong.clear import vtrace
from memenvs.baselines.lifelong.ewc import fisher_diagonal
from memenvs.baselines.lifelong.replay import Replay
from memenvs.lifelong import LifelongVectorEnv, Scenario, run_life
from memenvs.support.tensors import load_tree, save_tree
from tests.lifelong.support import SUITE, outcome

SMALL = {"hidden_size": 8, "n_steps": 8, "batch_size": 32, "n_epochs": 1}
BRIEF = Scenario.condensed(2, 64, episodes=16, curve_points=2, curve_episodes=4)


def lived(method, scenario=BRIEF, options=SMALL, num_envs=4, **keywords):
    """A life, and the learner at its end."""
    made = []

    def make(env, **given):
        made.append(method(env, **given))
        return made[0]

    life = run_life(make, SUITE[:2], scenario, options=options, num_envs=num_envs, **keywords)
    return life, made[0]


def interrupt(life, steps):
    if life.curves:
        raise KeyboardInterrupt


def weights(model):
    model = model.current.wrapped_model if isinstance(model, Experts) else model
    return torch.cat([weight.detach().flatten() for weight in model.policy.parameters()])


def model_and_rollout(method=FineTuning, **options):
    model = method(LifelongVectorEnv(SUITE, 4), seed=0, **SMALL | options)
    return model, model.start().collect(model.settings, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("method", "told", "stores"),
    [
        (MemoryPPO, "none", False),
        (FineTuning, "none", False),
        (Clear, "none", True),
        (
            functools.partial(Clear, stored_bits=8, stored_limit=40_000, recent_steps=8),
            "none",
            True,
        ),
        (functools.partial(Packed, stored_limit=40_000, recent_steps=8), "none", True),
        (Tame, "none", True),
        (OnlineEwc, "boundaries", True),
        (PackNet, "identities", True),
        (Experts, "identities", True),
    ],
)
def test_neither_an_interruption_nor_evaluation_changes_a_method(method, told, stores, tmp_path):
    whole, model = lived(method)
    assert (whole.task_information, whole.stored_bytes > 0) == (told, stores)
    with pytest.raises(KeyboardInterrupt):
        lived(method, out=tmp_path, progress=interrupt)
    seen = []
    resumed, twin = lived(method, out=tmp_path, progress=lambda life, steps: seen.append(steps))
    assert seen == [96, 128] and outcome(resumed) == outcome(whole)
    assert torch.equal(weights(twin), weights(model))
    _, unwatched = lived(method, dataclasses.replace(BRIEF, episodes=1, curve_points=1))
    assert torch.equal(weights(unwatched), weights(model))


@pytest.mark.parametrize("core", ["mlp", "transformer", "s5"])
@pytest.mark.parametrize("method", [Clear, Packed, OnlineEwc, PackNet])
def test_methods_take_other_cores(method, core):
    options = SMALL | {"core": core, "hidden_size": 16}
    life, model = lived(method, dataclasses.replace(BRIEF, curve_points=1), options)
    assert life.complete and model.core_name == core and weights(model).isfinite().all()


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (PPO, {"n_steps": 32, "batch_size": 32, "n_epochs": 1}),
        (DQN, {"buffer_size": 200, "learning_starts": 32, "train_freq": 16}),
    ],
)
def test_a_plain_sb3_model_is_a_learner(algorithm, options, tmp_path):
    def method(env, **given):
        return algorithm("MlpPolicy", env, **given)

    life, model = lived(method, options=options, num_envs=None)
    with pytest.raises(KeyboardInterrupt):
        lived(method, options=options, num_envs=None, out=tmp_path, progress=interrupt)
    resumed, twin = lived(method, options=options, num_envs=None, out=tmp_path)
    assert outcome(resumed) == outcome(life) and torch.equal(weights(twin), weights(model))
    assert life.steps == model.num_timesteps == 128 and life.task_information == "none"
    assert [{row.task for row in rows} for rows in life.episodes[1::2]] == [{0}, {1}]
    assert (life.stored_bytes > 0) == (algorithm is DQN)


@pytest.mark.parametrize("core", ["lstm", "transformer"])
def test_packnet_plays_an_old_task_with_the_very_weights_that_it_left(core):
    options = SMALL | {"core": core, "hidden_size": 16}
    _, early = lived(PackNet, dataclasses.replace(BRIEF, blocks=BRIEF.blocks[:1]), options)
    life, late = lived(PackNet, BRIEF, options)
    assert not torch.equal(weights(late), weights(early))
    early.set_task(0), late.set_task(0)
    assert torch.equal(weights(late), weights(early))
    assert life.metrics["continual_world_forgetting"] == 0
    owners = late.owners[0]
    assert (owners == 0).sum() == owners.numel() / 4 and (owners == 1).sum() > 0


def test_ewc_pulls_important_weights_back():
    model, rollout = model_and_rollout(OnlineEwc, strength=2.0)
    model.after_rollout(rollout)
    model.on_task_end()
    assert torch.cat([part.flatten() for part in model.importance]).mean() == approx(1)
    for weight in model.weights:
        weight.data += 0.5
        weight.grad = torch.zeros_like(weight)
    model.before_step()
    for weight, fisher in zip(model.weights, model.importance, strict=True):
        assert torch.allclose(weight.grad, fisher, rtol=1e-4)


def test_the_fisher_estimate_matches_the_closed_form():
    model, rollout = model_and_rollout()
    bias, random = model.policy.output.bias, torch.Generator().manual_seed(0)
    bias.data[0] = 1.5
    chances = model.policy.evaluate(rollout).logits.softmax(-1)[rollout.valid].detach()
    draws = [fisher_diagonal(model.policy, [bias], rollout, random)[0] for _ in range(80)]
    exact = [*(chances * (1 - chances)).mean(0).tolist(), 0]  # the value's bias comes last
    assert torch.stack(draws).mean(0).tolist() == approx(exact, rel=0.2)


def test_cloning_costs_nothing_until_the_network_drifts():
    model, rollout = model_and_rollout(Clear, replay_weight=0, policy_cloning=0, value_cloning=0.5)
    model.after_rollout(rollout)
    assert model.extra_loss(rollout, None).item() == approx(0, abs=1e-6)
    model.policy.output.bias.data += torch.tensor([2.0, 0.0, 3.0])
    assert model.extra_loss(rollout, None).item() == approx(0.5 * 3**2, rel=1e-4)
    model.policy_cloning, model.value_cloning = 1, 0
    assert model.extra_loss(rollout, None).item() == approx(np.log(np.cosh(1)), abs=0.06)


def test_vtrace_on_a_worked_example():
    ratios, values, rewards, following, ends = np.array(
        [[0.5, 2, 1], [1, 2, 3], [1, 1, 0], [9, 0, 4], [0, 1, 0]]
    )[..., None]
    given = np.log(ratios), values, rewards, following, ends > 0
    targets, advantages = vtrace(*given, gamma=0.5, trace_decay=1)
    # 0.5 (1 + 0.5 x 2 - 1) + 0.5 x 0.5 x -1, then 1 - 2 at the episode's end, then 0.5 x 4 - 3.
    assert advantages[:, 0] == approx([0.25, -1, -1]) and targets[:, 0] == approx([1.25, 1, 2])


def test_replay_keeps_the_latest_and_an_even_sample_of_all():
    _, rollout = model_and_rollout(core="lstm")
    replay, random = Replay(recent=8, reservoir=200), np.random.default_rng(0)
    for turn in range(250):
        rollout.rewards[:] = rollout.state[0][:] = turn
        replay.add(rollout, random)
    assert set(replay.sample(50, 1.0, random).rewards[0].tolist()) == {248, 249}
    old = replay.sample(2000, 0.0, random)
    assert torch.equal(old.rewards[0], old.state[0][:, 0])
    assert np.histogram(old.rewards[0], 4, (0, 250))[0] / 2000 == approx([0.25] * 4, abs=0.1)


@pytest.mark.parametrize("bits", [8, 16])
def test_fewer_bits_fit_more_steps_into_the_limit_and_give_them_back(bits):
    model = FineTuning(LifelongVectorEnv("Skills-v0", 4), seed=0, hidden_size=8)
    rollout = model.start().collect(model.settings, np.random.default_rng(0))
    rollout, random = rollout.select(torch.tensor([1])), np.random.default_rng(0)
    full, small = Replay(0, 1, 32, 10**6), Replay(0, 1, bits, 10**6)
    full.add(rollout, random), small.add(rollout, random)
    assert 0.99e6 < small.nbytes <= 1e6 and small.reservoir > 0.85 * 32 / bits * full.reservoir
    back = small.sample(1, 0, random)
    assert torch.equal(back.actions, rollout.actions) and len(back.state) == len(rollout.state)
    for name in ("observations", "logits", "log_probs", "values", "rewards", "next_values"):
        assert torch.allclose(getattr(back, name), getattr(rollout, name), atol=0.004)


def test_a_checkpoint_reads_back_and_a_damaged_one_is_named(tmp_path):
    tree = {3: [(1.5, None), "text"], "empty": {}}
    save_tree(tmp_path / "t", tree)
    assert load_tree(tmp_path / "t") == tree
    (tmp_path / "t").write_bytes(b"junk")
    with pytest.raises(ValueError, match="t is damaged"):
        load_tree(tmp_path / "t")


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        (Clear, {"recent_share": 2}, "recent_share"),
        (Clear, {"reservoir_steps": 10**9}, "GiB"),
        (Clear, {"stored_limit": 10}, "stored_limit must be at least"),
        (Tame, {"stored_bits": 4}, "8, 16 or 32"),
        (OnlineEwc, {"strength": "high"}, "strength"),
        (OnlineEwc, {"strenght": 1}, "did you mean 'strength'"),
        (PackNet, {"prune": 1}, "prune"),
    ],
)
def test_a_wrong_option_is_named(method, options, cause):
    with pytest.raises(ValueError, match=cause):
        lived(method, options=SMALL | options)
