import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium import spaces

from memenvs.baselines import MemoryPPO
from memenvs.baselines.algorithms.ppo.loss import drift_loss, ppo_loss
from memenvs.baselines.config.settings import OWN_NETWORK, MemoryPPOSettings
from memenvs.baselines.networks.actions import distribution_for
from memenvs.baselines.networks.policy import Prediction
from tests.baselines.toys import MAZE, TINY, collect, same_weights
from tests.stored import FIRST_PPO


def test_a_worked_loss_and_its_gradient():
    log_probs = torch.tensor([[1.5, 1.5, 0.5, 0.5]]).log().requires_grad_()
    minibatch = SimpleNamespace(
        valid=torch.ones(1, 4, dtype=torch.bool),
        log_probs=torch.zeros(1, 4),
        advantages=torch.tensor([[1.0, -1.0, 1.0, -1.0]]),
        returns=torch.ones(1, 4),
    )
    prediction = Prediction(None, torch.full((1, 4), 3.0), log_probs, torch.full((1, 4), 0.5))
    loss, figures = ppo_loss(minibatch, prediction, MemoryPPOSettings(ent_coef=0.1))
    policy_loss = -(1.2 - 1.5 + 0.5 - 0.8) / 4
    assert figures.tolist() == pytest.approx([policy_loss, 4, 0.5, -math.log(0.75) / 2, 1])
    assert loss.item() == pytest.approx(policy_loss + 0.5 * 4 - 0.1 * 0.5)
    loss.backward()
    assert log_probs.grad[0].tolist() == pytest.approx([0, 1.5 / 4, -0.5 / 4, 0])


def test_drift_is_opposed_where_ppo_sees_nothing():
    """An action that was e^20 times rarer than the one taken is now only e^16 times rarer."""
    distribution = distribution_for(spaces.Discrete(3))
    minibatch = SimpleNamespace(
        logits=torch.tensor([[[20.0, 0, 0]] * 2]),
        masks=torch.tensor([[[True, True, False]] * 2]),
        valid=torch.tensor([[True, False]]),
        log_probs=torch.zeros(1, 2),
        advantages=torch.ones(1, 2),
        returns=torch.zeros(1, 2),
    )
    logits = torch.tensor([[[20.0, 4, 9], [0, 9, 0]]], requires_grad=True)
    scored = distribution.score(logits, minibatch.masks, torch.zeros(1, 2, 1, dtype=torch.int64))
    settings = MemoryPPOSettings(normalize_advantage=False, drift_coef=0.5, drift_limit=1.0)
    lenient = MemoryPPOSettings(drift_coef=0.5, drift_fall_limit=2.0)
    ppo, _ = ppo_loss(minibatch, Prediction(logits, torch.zeros(1, 2), *scored), settings)
    assert torch.autograd.grad(ppo, logits)[0].abs().max() < 1e-6
    penalty = drift_loss(minibatch, logits, distribution, settings)
    assert penalty.item() == pytest.approx(0.5 * 3**2 / 3)
    slopes = torch.autograd.grad(penalty, logits)[0].flatten().tolist()
    assert slopes == pytest.approx([-1, 1, 0, 0, 0, 0], abs=1e-6)
    fallen = drift_loss(minibatch, -logits + 2 * minibatch.logits, distribution, lenient)
    assert fallen.item() == pytest.approx(0.5 * 2**2 / 3)


def test_the_former_settings_give_the_released_update():
    fast = TINY | OWN_NETWORK | {"seed": 0, "learning_rate": 0.2, "n_epochs": 4}
    fast |= {"ent_coef": 0.003, "gae_lambda": 0.8, "normalize_advantage": False}  # as released
    former, today, by_hand = (MemoryPPO(MAZE, **fast | own) for own in (FIRST_PPO, {}, {}))
    rollout, weights = collect(by_hand), list(by_hand.policy.parameters())
    adam = torch.optim.Adam(weights, 0.2, betas=(0.9, 0.99), eps=1e-5)
    for minibatch in by_hand.minibatches(rollout, np.random.default_rng(0)):
        adam.zero_grad()
        ppo_loss(minibatch, by_hand.policy.evaluate(minibatch), by_hand.settings)[0].backward()
        torch.nn.utils.clip_grad_norm_(weights, 0.5)
        adam.step()

    def distance(model):
        model.update(rollout, np.random.default_rng(0))
        pairs = zip(model.policy.parameters(), weights, strict=True)
        return max((ours - released).abs().max().item() for ours, released in pairs)

    assert distance(former) < 1e-3 and distance(today) > 0.1


def test_a_loaded_model_takes_another_recipe(tmp_path):
    MemoryPPO(MAZE, seed=0, learning_rate=0.1, **TINY).learn(32).save(tmp_path)
    kept, changed = MemoryPPO.load(tmp_path, MAZE), MemoryPPO.load(tmp_path, MAZE)
    changed.drift_limit = 0.0
    given = MemoryPPO.load(tmp_path, MAZE, drift_limit=0.0)
    kept, changed, given = (model.learn(32) for model in (kept, changed, given))
    assert same_weights(changed, given) and not same_weights(changed, kept)


def test_sampling_follows_the_masked_probabilities():
    distribution = distribution_for(spaces.MultiDiscrete([3, 2]))
    logits = np.log(np.array([[0.2, 0.5, 0.3, 0.9, 0.1]], np.float32)).repeat(1000, 0)
    masks = np.array([[True, False, True, True, True]]).repeat(1000, 0)
    uniforms = (np.arange(1000)[:, None].repeat(2, 1) + 0.5) / 1000
    actions = distribution.sample(logits, masks, uniforms)
    assert np.bincount(actions[:, 0]).tolist() == [400, 0, 600]
    assert np.bincount(actions[:, 1]).tolist() == [900, 100]
    assert distribution.sample(logits[:1], masks[:1], None).tolist() == [[2, 0]]
    log_probs, entropy = distribution.score(*map(torch.from_numpy, (logits, masks, actions)))
    assert log_probs[0].exp().item() == pytest.approx(0.4 * 0.9)
    assert entropy[0].item() == pytest.approx(-sum(p * math.log(p) for p in (0.4, 0.6, 0.9, 0.1)))


def test_box_actions_agree_with_torch():
    distribution = distribution_for(spaces.Box(-1, 1, (2,)))
    distribution.log_std.data = torch.tensor([0.5, -1.0])
    means = np.array([[0.3, -2.0]], np.float32).repeat(4000, 0)
    actions = distribution.sample(means, None, np.random.default_rng(0).random((4000, 2)))
    assert actions.std(0) == pytest.approx(np.exp([0.5, -1.0]), rel=0.05)
    assert np.abs(distribution.for_env(actions)).max() == 1
    means, actions = torch.from_numpy(means), torch.from_numpy(actions)
    normal = torch.distributions.Normal(means, distribution.log_std.exp())
    log_probs, entropy = distribution.score(means, None, actions)
    torch.testing.assert_close(log_probs, normal.log_prob(actions).sum(1))
    torch.testing.assert_close(entropy, normal.entropy().sum(1))
