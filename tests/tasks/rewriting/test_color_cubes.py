import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs.tasks.rewriting.color_cubes.players import RevealChaser
from memenvs.tasks.rewriting.color_cubes.rules import Action, sight
from tests.contract.support import plain, play

ID = "memenvs/ColorCubes-v0"


def arranged(cells, **dials):
    env = gym.make(ID, size=3, cubes=2, phases=2, jump_chance=0, **dials)
    env.reset(seed=0)
    state = env.batch.state()
    state.agent, state.target, state.cells[:] = 0, 0, cells
    return env


def test_one_episode_step_by_step():
    env = arranged([1, 4])
    assert sight(env.batch.look()[0], env.dials) == ((0, 0), {0: (0, 1), 1: (1, 1)}, None, 0)
    assert sight(env.step(Action.UP)[0], env.dials) == ((0, 0), {}, None, None)  # a wall
    assert sight(env.step(Action.RIGHT)[0], env.dials) == ((0, 1), {}, None, None)
    observation, reward, *_ = env.step(Action.COLLECT)
    seen = sight(observation, env.dials)
    assert reward == 1 and seen.target == 1
    assert list(seen.cubes) == [0] and seen.cubes[0] not in [(0, 1), (1, 1)]
    env.step(Action.DOWN)
    assert env.step(Action.COLLECT)[1:] == (1, True, False, {"is_success": True, "score": 1.0})


def test_collecting_the_wrong_cube_loses():
    env = arranged([4, 1])
    env.step(Action.RIGHT)
    assert env.step(Action.COLLECT)[1:] == (0, True, False, {"is_success": False, "score": 0.0})


def test_cubes_do_not_show_even_underfoot():
    moves = [Action.RIGHT, Action.DOWN, Action.LEFT]
    first, second = (plain(list(map(arranged(cells).step, moves))) for cells in ([1, 4], [8, 7]))
    assert first == second


@pytest.mark.parametrize("env_id", [ID, "memenvs/ColorCubes-Hard-v0"])
def test_the_target_is_named_once_a_phase_and_an_update_shows_one_jump(env_id):
    env = gym.make(env_id)
    sights = [sight(output[0], env.dials) for output in play(env, 3)[1]]
    assert sum(seen.target is not None for seen in sights) == env.dials.phases
    assert max(len(seen.cubes) for seen in sights[1:]) == env.dials.show_colors
    assert any(seen.jump for seen in sights) != env.dials.show_colors


def test_the_easy_ceiling_is_reached():
    found = memenvs.certify("memenvs/ColorCubes-Easy-v0", 3000)
    assert found.memoryless == pytest.approx(found.ceiling, abs=0.02)


def test_chasing_reveals_would_pay_if_a_jump_showed_everything():
    env = gym.make(ID, max_steps=400)
    chaser = RevealChaser(env.dials)
    scores = []
    for seed in range(30):
        _, info = env.reset(seed=seed)
        state = env.batch.state()
        while not info:
            if state.jumped >= 0:
                state.map_shown = state.target_shown = True
            info = env.step(chaser.act(env.batch.look()[0]))[4]
        scores.append(info["score"])
    assert np.mean(scores) > 0.7
    assert memenvs.certify(ID, 30, max_steps=400).controls["reveal_chaser"] < 0.05
