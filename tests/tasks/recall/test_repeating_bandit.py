import copy

import numpy as np
import pytest

import memenvs
from tests.tasks.recall.support import assert_hidden, started

ID = "memenvs/RepeatingBandit-v0"
NOISELESS = {"best_chance": 1.0, "other_chance": 0.0}


def test_one_episode_step_by_step():
    env, observation, state = started(ID, arms=3, pulls=2, blocks=2, **NOISELESS)
    assert observation.tolist() == [0, 0, 0, 0, 1]
    state.best_arm = 2
    steps = [env.step(0), env.step(2)]
    state.best_arm = 1
    steps += [env.step(2), env.step(1)]
    assert [step[0].tolist() for step in steps] == [
        [1, 0, 0, 0, 0],
        [0, 0, 1, 1, 1],
        [0, 0, 1, 0, 0],
        [0, 1, 0, 1, 0],
    ]
    assert [step[1:3] for step in steps] == [(0, False), (1, False), (0, False), (1, True)]
    assert steps[-1][-1] == {"score": 0.5, "is_success": True}


def test_the_same_episode_in_words():
    env, text, state = started(ID, view="text", arms=3, pulls=2, **NOISELESS)
    state.best_arm = 2
    assert text == "A new machine stands before you."
    assert env.step("pull arm 1")[0] == "Arm 1 paid nothing."
    assert "'pull 1' to 'pull 3'" in env.step("pull 4")[0]
    assert env.step("3")[0] == "Arm 3 paid out. A new machine stands before you."


def test_the_bandit_lasts_exactly_one_block_and_pays_at_its_chances():
    env, _, state = started(ID, arms=2, pulls=50, blocks=100)
    best_arms, rewards = [], []
    for _ in range(5000):
        best_arms.append(state.best_arm)
        _, reward, _, _, info = env.step(0)
        rewards.append(reward)
    blocks, on_best = np.reshape(best_arms, (100, 50)), np.equal(best_arms, 0)
    assert (blocks == blocks[:, :1]).all()
    assert 35 < np.count_nonzero(np.diff(blocks[:, 0])) < 65
    assert np.mean(rewards, where=on_best) == pytest.approx(0.7, abs=0.04)
    assert np.mean(rewards, where=~on_best) == pytest.approx(0.3, abs=0.04)
    assert info["score"] == on_best.mean()


def test_the_best_arm_shows_only_through_its_own_pulls():
    def move(state):
        state.best_arm = 7

    env, _, state = started(ID)
    state.best_arm = 6
    assert_hidden(copy.deepcopy(env), move, [0, 1, 2, 3, 4, 5] * 20)


def test_scores_match_the_theory():
    found = memenvs.certify(ID, episodes=100, blocks=1)
    # Win-stay-lose-shift stays 1 / 0.3 pulls on the best arm and 1 / 0.7 on each other.
    assert found.memoryless == pytest.approx((1 / 0.3) / (1 / 0.3 + 7 / 0.7), abs=0.015)
    assert found.solver == pytest.approx(0.89, abs=0.04)
    assert found.memoryless + 0.1 < found.controls["last_8_pulls"] < found.solver - 0.2


def test_without_noise_the_solver_wastes_only_the_search():
    found = memenvs.certify(ID, episodes=100, pulls=20, blocks=4, **NOISELESS)
    assert found.solver == pytest.approx(1 - 3.5 / 20, abs=0.02)


def test_memory_is_worth_nothing_without_recurrence():
    found = memenvs.certify(ID, episodes=30, pulls=1, blocks=100)
    assert found.solver == pytest.approx(1 / 8, abs=0.025)


def test_a_best_arm_that_is_no_better_is_refused():
    with pytest.raises(ValueError, match=r"best_chance must be above other_chance \(0.3\)"):
        started(ID, best_chance=0.3)
