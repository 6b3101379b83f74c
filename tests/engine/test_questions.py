import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs.engine.questions import NOT_ASKED, Questions
from memenvs.engine.setup import Setup
from tests.contract.support import over

SEEDS = np.array([3, 2**63], np.uint64)


@over([env_id for env_id in memenvs.ids("probe") if "Easy" in env_id])
def test_asking_ahead_gives_the_episodes_of_playing_step_by_step(env_id):
    asked, env = Questions(Setup(env_id), SEEDS), gym.make(env_id)
    logits = np.random.default_rng(0).random((*asked.answers.shape, env.action_space.n))
    actions = asked.likeliest(logits)
    outcomes = asked.outcomes(actions)
    for place, seed in enumerate(SEEDS.tolist()):
        (observation, info), total = env.reset(seed=seed), 0
        for time in range(asked.lengths[place]):
            assert np.array_equal(observation, asked.observations[time, place])
            observation, reward, _, _, info = env.step(actions[time, place])
            assert reward == (actions[time, place] == asked.answers[time, place])
            total += reward
        assert [*outcomes[place]] == [info["score"], info["is_success"], total, time + 1]
    assert (asked.outcomes(np.maximum(asked.answers, 0))[:, 0] == 1).all()


def test_a_time_limit_ends_the_questions():
    asked = Questions(Setup("memenvs/KeyedRecall-v0", {"pairs": 4, "max_steps": 6}), SEEDS)
    assert (asked.answers != NOT_ASKED).T.tolist() == [[False] * 4 + [True] * 2] * 2
    with pytest.raises(ValueError, match="action must be"):
        asked.outcomes(np.full((6, 2), 4))
