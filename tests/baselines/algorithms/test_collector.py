import functools

import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import DummyVecEnv

from memenvs.baselines import MemoryPPO, make_vec_env
from memenvs.baselines.algorithms.collector import estimate_advantages
from tests.baselines.toys import MAZE, TINY, Counter, MaskedRecall, Recall, collect, vector

BATCHES = {mode.value: functools.partial(vector, size=1, mode=mode) for mode in AutoresetMode}
BATCHES |= {"sb3": lambda make: DummyVecEnv([make]), "single": lambda make: make()}


def summing(observations, state, starts):
    """In place of the network: the value is the sum of the episode's observations so far."""
    total = state[0] * ~starts[0, :, None] + observations[0]
    return torch.cat([torch.zeros(len(total), 2), total], 1)[None], (total,)


def summing_model(env):
    model = MemoryPPO(env, seed=0, n_steps=6, gamma=0.5, gae_lambda=0.5, previous_action=False)
    model.policy.forward = summing
    model.policy.initial_state = lambda batch: (torch.zeros(batch, 1),)
    return model


def test_advantages_match_the_definition():
    random = np.random.default_rng(0)
    rewards, values, next_values = random.normal(size=(3, 12, 5))
    ends = random.random((12, 5)) < 0.25
    errors = rewards + 0.9 * next_values - values
    expected = np.zeros((12, 5))
    for time, slot in np.ndindex(12, 5):
        for later in range(time, 12):
            expected[time, slot] += (0.9 * 0.7) ** (later - time) * errors[later, slot]
            if ends[later, slot]:
                break
    found = estimate_advantages(rewards, values, next_values, ends, 0.9, 0.7)
    np.testing.assert_allclose(found, expected, atol=1e-6)


# Values are 0, 1, 3, and 6 for the final observation. With gamma 1/2 the one-step errors are
# 1.5, 1.5, and then -2 after a termination or 1 after a time limit. Each carries back by 1/4.
@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize(
    ("terminated", "truncated", "expected"),
    [
        (True, False, [1.75, 1.0, -2.0]),
        (False, True, [1.9375, 1.75, 1.0]),
        (True, True, [1.75, 1.0, -2.0]),
    ],
)
def test_advantages_of_a_worked_episode(batch, terminated, truncated, expected):
    rollout = collect(summing_model(BATCHES[batch](lambda: Counter(terminated, truncated))))
    valid = rollout.valid[:, 0]
    assert rollout.advantages[valid, 0][:3].tolist() == expected
    assert rollout.values[valid, 0][:5].tolist() == [0, 1, 3, 0, 1]
    assert rollout.starts[valid, 0][:5].tolist() == [True, False, False, True, False]
    assert valid.tolist() == [True] * 3 + [batch != AutoresetMode.NEXT_STEP.value] + [True] * 2


def test_a_rollout_border_bootstraps_and_keeps_the_memory():
    model = summing_model(Counter())
    model.n_steps = 2
    first, second = collect(model), collect(model)
    assert first.advantages[:, 0].tolist() == [1.875, 1.5]
    assert second.values[:, 0].tolist() == [3, 0]
    assert second.state[0].item() == 1


def test_a_native_time_limit_bootstraps_from_the_final_observation():
    model = MemoryPPO(make_vec_env(MAZE, 4, max_steps=4), seed=0, **TINY)
    model.policy.encoder.actions.weight.detach()[1] = torch.arange(8)
    rollout = collect(model)
    assert rollout.ends[3].all()  # the junction is five steps away
    forward = (rollout.actions[:4, :, 0] == 0).sum(0)
    final = torch.zeros(1, 4, 3)
    final[0, :, 0] = forward / 5
    final[0, :, 1:] = rollout.observations[0, :, 1:] * (forward == 0)[:, None]
    episode = torch.cat([rollout.observations[:4], final])
    starts = torch.zeros(5, 4, dtype=torch.bool)
    outputs, _ = model.policy(episode, rollout.state, starts, rollout.actions[:5])
    torch.testing.assert_close(rollout.next_values[3], outputs[4, :, -1])


def test_a_next_step_autoreset_puts_nothing_into_the_loss():
    def weights_after(poison):
        model = MemoryPPO(vector(Counter, 2, AutoresetMode.NEXT_STEP), seed=0, n_steps=8)
        rollout = collect(model)
        assert not rollout.valid.all()
        for tensor in (rollout.advantages, rollout.returns):
            tensor[~rollout.valid] += poison
        model.update(rollout, np.random.default_rng(0))
        return model.policy.output.weight

    assert torch.equal(weights_after(0), weights_after(1000))


ENVIRONMENTS = {
    "native": lambda: make_vec_env(MAZE, 4, max_steps=11),
    "masked": lambda: vector(MaskedRecall, 4),
    "multi-discrete": lambda: vector(lambda: Recall("dict", "multi-discrete"), 4),
    "box": lambda: vector(lambda: Recall("tuple", "box"), 4, AutoresetMode.NEXT_STEP),
}


@pytest.mark.parametrize("environment", ENVIRONMENTS)
@pytest.mark.parametrize("core", ["mlp", "lstm", "transformer"])
def test_the_ratio_is_one_before_an_update(core, environment):
    settings = TINY | {"n_steps": 15, "sequence_length": 5}
    model = MemoryPPO(ENVIRONMENTS[environment](), core, seed=0, **settings)
    model.iterate()  # so that the next rollout begins in the middle of episodes
    with torch.no_grad():
        model.policy.output.weight.mul_(30)  # or every ratio would be near 1 anyway
    rollout = collect(model)
    minibatches = list(model.minibatches(rollout, np.random.default_rng(0)))
    assert sum(m.sequences for m in minibatches) == model.n_epochs * 12
    for minibatch in minibatches:
        prediction = model.policy.evaluate(minibatch)
        torch.testing.assert_close(prediction.log_probs, minibatch.log_probs, atol=1e-4, rtol=0)
        torch.testing.assert_close(prediction.values, minibatch.values, atol=1e-4, rtol=0)


def test_a_rollout_that_cannot_be_held_is_refused():
    with pytest.raises(ValueError, match="lower n_steps or n_envs"):
        MemoryPPO(MAZE, n_envs=4096, n_steps=2**16)


def test_sequences_are_selected_by_any_kind_of_index():
    rollout = collect(MemoryPPO(make_vec_env(MAZE, 3), seed=0, **TINY))
    expected = rollout.select(torch.tensor([0, 2])).observations
    for chosen in [0, 2], [0, -1], range(0, 3, 2), np.int32([0, 2]), torch.tensor([1, 0, 1]) > 0:
        assert torch.equal(rollout.select(chosen).observations, expected)
    with pytest.raises(IndexError, match=r"rollout\.select"):
        rollout.select([3])
