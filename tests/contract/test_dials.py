import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memenvs.engine.dials import dial_specs
from memenvs.engine.setup import Setup
from tests.contract.support import DEFAULT_IDS, EASY_IDS, over, plain, play, replay


def other_values(spec, value):
    if spec.kind is bool:
        return [not value]
    if spec.kind is str:
        return [choice for choice in spec.choices or () if choice != value]
    start = spec.low if value is None else value
    near = [start + 1, start - 1, 2 * start, spec.low, start + 2, (spec.low + start) / 2]
    values = [spec.kind(each) for each in near if spec.low <= each <= spec.high]
    return [each for each in dict.fromkeys(values) if each != value]


def behaviour(env_id, dials):
    """Solver and stray episodes, in numbers and in words."""
    env = gym.make(env_id, view="array", **dials)
    for seed, noise in [(0, 0), (1, 0.1), (2, 1), (3, 0), (4, 0.05), (5, 1), (6, 0.02)]:
        _, outputs = play(env, seed, noise=noise)
        yield plain(outputs), [env.unwrapped.setup.words.describe(output[0]) for output in outputs]


def is_valid(env_id, dials):
    try:
        Setup(env_id, dials)
    except ValueError:
        return False
    return True


@over(DEFAULT_IDS)
def test_every_dial_changes_some_trajectory(env_id):
    dials = Setup(env_id).dials
    usual = list(behaviour(env_id, {}))
    for spec in dial_specs(type(dials)):
        changes = [{spec.name: value} for value in other_values(spec, getattr(dials, spec.name))]
        assert any(
            left != right
            for change in changes
            if is_valid(env_id, change)
            for left, right in zip(usual, behaviour(env_id, change), strict=True)
        ), f"{spec.name} changes nothing"


@over(DEFAULT_IDS)
def test_wrong_dials_are_named(env_id):
    setup = Setup(env_id)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setup.dials.max_steps = 3
    for spec in dial_specs(setup.task.dials):
        wrong = [[1], float("nan")] + (
            [spec.low - 1, spec.high + 1, True] if spec.high is not None else []
        )
        for value in wrong:
            with pytest.raises(ValueError, match=f"{spec.name} must be"):
                gym.make(env_id, **{spec.name: value})
        with pytest.raises(ValueError, match=f"did you mean '{spec.name}'"):
            gym.make(env_id, **{f"{spec.name}x": 1})


@over(EASY_IDS)
@settings(max_examples=12)
@given(data=st.data(), seed=st.integers(0, 2**64 - 1), noise=st.sampled_from([0, 0.1]))
def test_spaces_and_words_follow_the_dials(env_id, data, seed, noise):
    from memenvs.testing import dials as valid_dials

    dials = data.draw(valid_dials(env_id))
    env = gym.make(env_id, view="state", **dials)
    actions, outputs = play(env, seed, steps=100, noise=noise)
    setup = env.unwrapped.setup
    assert all(env.action_space.contains(action) for action in actions)
    for output in outputs:
        assert env.observation_space.contains(output[0])
        observation = output[0][: setup.observation_size]
        text = setup.words.describe(observation)
        assert len(text) <= setup.words.max_length
        assert np.array_equal(setup.words.read(text), observation)
    assert plain(replay(env, seed, actions)) == plain(outputs)
