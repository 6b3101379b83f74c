from types import SimpleNamespace

import pytest
import torch
from gymnasium import spaces

from memenvs.baselines import MemoryPPO
from memenvs.baselines.algorithms.ppo import loss as losses
from memenvs.baselines.algorithms.ppo.fused import fused_loss
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.networks.actions import distribution_for
from memenvs.baselines.networks.policy import Prediction
from tests.baselines.toys import MAZE, TINY
from tests.stored import FIRST_PPO

RECIPES = [
    MemoryPPOSettings(ent_coef=0.1),
    MemoryPPOSettings(normalize_advantage=False, drift_coef=2.0, drift_limit=0.0, clip_range=0.5),
    MemoryPPOSettings(drift_limit=2.0, drift_fall_limit=0.1),
    MemoryPPOSettings(**FIRST_PPO),
]


@pytest.mark.parametrize("settings", RECIPES)
@pytest.mark.parametrize("counts", [[1], [3], [40], [3, 2, 4]])
@pytest.mark.parametrize(
    ("masked", "valid_share", "scale"), [(False, 1, 0.5), (True, 0.7, 30), (True, 0, 1)]
)
def test_the_compiled_loss_is_the_plain_one(settings, counts, masked, valid_share, scale):
    random = torch.Generator().manual_seed(0)

    def normal(*size):
        return torch.randn(7, 9, *size, generator=random)

    distribution = distribution_for(spaces.MultiDiscrete(counts))
    old_logits = scale * normal(distribution.size)
    masks = normal(distribution.size) > 0 if masked else None
    parts = (distribution.log_policy(old_logits, masks) + normal(distribution.size)).split(
        counts, -1
    )
    actions = torch.stack([part.argmax(-1) for part in parts], -1)
    minibatch = SimpleNamespace(
        logits=old_logits,
        masks=masks,
        actions=actions,
        log_probs=distribution.score(old_logits, masks, actions)[0],
        advantages=normal() + 1,
        returns=scale * normal(),
        valid=torch.rand(7, 9, generator=random) < valid_share,
    )
    moved = old_logits + normal(1) * normal(distribution.size) / 2
    outputs = torch.cat([moved, normal(1)], -1).requires_grad_()
    logits = outputs[..., :-1]
    prediction = Prediction(logits, outputs[..., -1], *distribution.score(logits, masks, actions))
    plain, figures = losses.ppo_loss(minibatch, prediction, settings)
    plain = plain + losses.drift_loss(minibatch, logits, distribution, settings)
    plain.backward()

    value, measured, gradient = fused_loss(minibatch, outputs, distribution, settings)
    assert [value, *measured] == pytest.approx([plain.item(), *figures.tolist()], 1e-4, 1e-6)
    torch.testing.assert_close(gradient, outputs.grad, rtol=1e-4, atol=1e-6)


def test_a_model_with_an_extra_loss_takes_the_plain_path_to_the_same_weights(monkeypatch):
    fast, plain, pulled = (MemoryPPO(MAZE, seed=0, drift_limit=0.0, **TINY) for _ in range(3))
    with monkeypatch.context() as patch:
        patch.delattr(losses, "ppo_loss")
        fast.learn(64)
    plain.extra_loss = lambda minibatch, prediction: None
    pulled.extra_loss = lambda minibatch, prediction: 100 * prediction.values.mean()
    torch.testing.assert_close(plain.learn(64).policy.state_dict(), fast.policy.state_dict())
    assert pulled.learn(64).policy.output.bias[-1] < fast.policy.output.bias[-1]
