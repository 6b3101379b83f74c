import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import memenvs
from tests.contract.support import plain, play

ID = "memenvs/EndlessTMaze-v0"
FORWARD, LEFT, RIGHT = range(3)


def cue(observation):
    return LEFT if observation[1] else RIGHT


def test_one_episode_step_by_step():
    env = gym.make(ID, corridors=2, length=2)
    start, _ = env.reset(seed=1)
    assert start.tolist() == [0, 1, 0]

    def step(action):
        observation, *rest = env.step(action)
        return observation.tolist(), *rest

    assert step(RIGHT) == ([0, 1, 0], -0.01, False, False, {})  # too early: nothing moves
    assert step(FORWARD) == ([0.5, 0, 0], 0, False, False, {})
    assert step(FORWARD) == ([1, 0, 0], 0, False, False, {})
    second, *rest = step(LEFT)
    assert second[0] == 0 and sum(second) == 1 and rest == [1, False, False, {}]
    step(FORWARD)
    step(FORWARD)
    assert step(cue(second))[1:] == (1, True, False, {"is_success": True, "score": 1.0})


@pytest.mark.parametrize("action", [FORWARD, RIGHT])
def test_any_other_move_at_the_junction_loses(action):
    env = gym.make(ID, length=1, wrong_turn_reward=-1)
    env.reset(seed=1)
    env.step(FORWARD)
    assert env.step(action)[1:] == (-1, True, False, {"is_success": False, "score": 0.0})


def test_the_published_time_limit():
    env = gym.make(ID)
    env.reset(seed=0)
    assert [env.step(LEFT)[3] for _ in range(6 * 11 * 5)] == [False] * 329 + [True]


@given(length=st.integers(1, 60))
def test_the_gap_from_cue_to_answer_is_the_length(length):
    _, outputs = play(gym.make(ID, corridors=1, length=length), 0)
    assert [bool(output[0][1:].any()) for output in outputs[:-1]] == [True] + [False] * length


def test_lengths_cover_their_range_and_cues_are_fair():
    envs = gym.make_vec(ID, num_envs=4000, length=6, min_length=3)
    observations, _ = envs.reset(seed=0)
    assert set(envs.batch.column("length")) == {3, 4, 5, 6}
    assert observations[:, 1].mean() == pytest.approx(0.5, abs=0.03)
    with pytest.raises(ValueError, match="min_length must be at most length"):
        gym.make(ID, length=3, min_length=4)


def test_hidden_state_does_not_show():
    outputs = []
    for hidden_cue, length in [(LEFT, 5), (RIGHT, 9)]:
        env = gym.make(ID, min_length=2)
        env.reset(seed=0)
        env.step(FORWARD)
        state = env.batch.state()
        state.cue, state.length, state.passed = hidden_cue, length, hidden_cue
        outputs.append(plain([env.step(action) for action in (FORWARD, LEFT, RIGHT, FORWARD)]))
    assert outputs[0] == outputs[1]


def test_the_ceiling_is_reached_when_junctions_show():
    found = memenvs.certify(ID, 3000, corridors=3, length=3, min_length=1, show_junction=True)
    assert found.ceiling == pytest.approx(7 / 24)
    assert found.memoryless == pytest.approx(found.ceiling, abs=0.02)


def test_without_a_corridor_count_it_runs_until_max_steps():
    env = gym.make(ID, corridors=None, length=4, max_steps=52)
    actions, outputs = play(env, 0)
    assert len(actions) == 52
    assert outputs[-1][2:] == (False, True, {"is_success": True, "score": 1.0})
    env.reset(seed=0)
    assert [env.step(LEFT) for _ in range(52)][-1][4] == {"is_success": False, "score": 0.0}


def test_one_decaying_number_solves_it():
    class Decaying:
        def reset(self):
            self.trace = 0.0

        def act(self, observation):
            self.trace = 0.8 * self.trace + observation[1] - observation[2]
            return FORWARD if observation[0] < 1 else LEFT if self.trace > 0 else RIGHT

    assert np.isclose(memenvs.evaluate(Decaying(), ID, episodes=50).score, 1)


def test_a_cancel_uncovers_the_sign_beneath_and_the_junction_names_the_colour_that_counts():
    env = gym.make(ID, corridors=40, length=6, cues=3, depth=3, sign_chance=0.7)
    observation, info = env.reset(seed=0)
    piles, uncovered = {color: [] for color in range(3)}, 0
    while "score" not in info:
        position, left, right, cancel, *colors = observation.tolist()
        pile, action = piles[colors.index(1)] if any(colors) else None, FORWARD
        if left or right:
            pile[:] = [*pile[-2:], cue(observation)]
        elif cancel:
            uncovered += pile.pop() != pile[-1]
        elif position == 1:
            action = pile[-1]
        observation, *_, info = env.step(action)
    assert info["score"] == 1 and uncovered > 10
