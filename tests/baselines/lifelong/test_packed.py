import numpy as np
import pytest
import torch

from memenvs.baselines.lifelong import Clear, Packed
from memenvs.lifelong import LifelongVectorEnv
from memenvs.tasks.skill.rules import MixedDials, SkillDials, card_in

LIMIT = {"stored_limit": 100_000, "recent_steps": 0, "hidden_size": 8, "seed": 0}


def stored(method, suite, **options):
    """A store that holds one rollout, that rollout, and what the store gives back of it."""
    model = method(LifelongVectorEnv(suite, 32), **LIMIT, **options)
    rollout = model.start().collect(model.settings, np.random.default_rng(0))
    rollout.logits.mul_(100)  # an untrained policy is nearly even
    model.after_rollout(rollout)
    return model.replay, rollout, model.replay.widened(model.replay.narrowed(rollout), 0)


def cards_kept(rollout, back, dials):
    pairs = zip(*(one.observations.flatten(0, 1).numpy() for one in (rollout, back)), strict=True)
    return np.mean([card_in(first, dials) == card_in(second, dials) for first, second in pairs])


def test_dropping_columns_loses_nothing_of_version_0():
    replay, rollout, back = stored(Packed, "Skills-v0", kept_columns=0.0)
    assert cards_kept(rollout, back, SkillDials(static=128)) == 1
    assert replay.reservoir > 15 * stored(Clear, "Skills-v0", stored_bits=8)[0].reservoir
    assert back.observations[..., -128:].std() == pytest.approx(12**-0.5, rel=0.05)


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        ({}, 0.95, 1),
        ({"column_bits": 4}, 1, 1),
        ({"column_bits": 1}, 0.55, 0.8),
        ({"kept_columns": 0.5}, 0.2, 0.5),
    ],
)
def test_on_version_1_fewer_bits_or_columns_lose_the_colours(options, least, most):
    replay, rollout, back = stored(Packed, "Skills", **options)
    assert least <= cards_kept(rollout, back, MixedDials(static=60)) <= most
    assert 0.99 * LIMIT["stored_limit"] < replay.nbytes <= LIMIT["stored_limit"]


def test_it_keeps_the_policy_and_where_episodes_start():
    _, rollout, back = stored(Packed, "Skills")
    for name in ("starts", "valid", "actions"):
        assert torch.equal(getattr(back, name), getattr(rollout, name))
    chances = rollout.logits.softmax(-1)
    errors = (back.logits.softmax(-1) - chances).abs()
    assert chances.max() > 0.9 and errors.max() < 3 / 30  # three chances, each off by half a step


def test_it_sharpens_the_policy_and_skips_its_doubts():
    _, rollout, back = stored(Packed, "Skills", sharpness=2, confidence=0.7)
    sure = rollout.logits.softmax(-1).amax(-1) >= 0.7
    assert 0 < sure.sum() < sure.numel() and torch.equal(back.valid, rollout.valid & sure)
    assert (back.logits.softmax(-1) - (2 * rollout.logits).softmax(-1)).abs().max() < 3 / 30


def test_a_flag_that_takes_another_value_is_refused():
    replay, rollout, _ = stored(Packed, "Skills")
    rollout.observations[0, 0, 0] = 0.5
    with pytest.raises(ValueError, match="only 0 and 1"):
        replay.narrowed(rollout)


@pytest.mark.parametrize(
    "option", [{"column_bits": 3}, {"kept_columns": 2}, {"replay_weight": 1}, {"sharpness": 0}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=min(option)):
        Packed(LifelongVectorEnv("Skills", 4), **option)
