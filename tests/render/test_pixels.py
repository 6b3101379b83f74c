import json
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs.engine.setup import Setup
from memenvs.engine.team import Team
from memenvs.render import style
from memenvs.render.pixels import Painter
from tests.contract.support import IDS, over
from tests.render import frozen
from tests.render.support import (
    DEFAULTS,
    PIXEL_IDS,
    distinct_observations,
    made_of_words,
    own_task,
    variants,
)

PIXEL_DEFAULTS = [env_id for env_id in DEFAULTS if env_id in PIXEL_IDS]


def count_images(setup, observations):
    return len({image.tobytes() for image in Painter(setup).paint(observations)})


@over(PIXEL_IDS)
def test_images_have_not_changed(env_id):
    assert frozen.digest(env_id) == json.loads(frozen.FILE.read_text())[env_id]


@over(PIXEL_IDS)
def test_observations_that_differ_give_small_images_that_differ(env_id):
    setups = [Setup(env_id), *(variants(env_id) if env_id in DEFAULTS else ())]
    for setup in setups:
        observations = distinct_observations(setup)
        assert count_images(setup, observations) == len(observations) > 1, setup.dials
    assert all(36 <= side <= 160 for side in Painter(setups[0]).shape[:2])


def test_every_place_in_the_longest_corridor_has_its_own_image():
    observations = np.zeros((10_001, 3), np.float32)
    observations[:, 0] = np.arange(10_001) / 10_000
    assert count_images(Setup(IDS[1], {"length": 10_000}), observations) == 10_001


def test_the_usual_convolutional_network_sees_every_pixel():
    for env_id in PIXEL_IDS:
        for side in Painter(Setup(env_id)).shape[:2]:
            for kernel, stride in ((8, 4), (4, 2), (3, 1)):
                assert side >= kernel and (side - kernel) % stride == 0
                side = (side - kernel) // stride + 1


def test_a_worked_image():
    painter = Painter(Setup("memenvs/EndlessTMaze-v0"))
    start, halfway = painter.paint(np.array([[0, 0, 1], [0.5, 0, 0]]))
    assert tuple(start[8, 24]) == style.ORANGE and not start[:20, :18].any()
    assert not halfway[:20].any()
    assert (halfway[22:32, :15] == 255).all() and (halfway[22:32, 15:] < 60).all()


@over([env_id for env_id in PIXEL_DEFAULTS if env_id in IDS])
def test_single_and_batch_paint_the_array_observation(env_id):
    arrays, images = (gym.make_vec(env_id, 3, view=view) for view in ("array", "pixels"))
    env, painter = gym.make(env_id, view="pixels"), Painter(Setup(env_id))
    kept = [(arrays.reset(seed=5)[0], images.reset(seed=5)[0])]
    assert np.array_equal(env.reset(seed=6)[0], kept[0][1][1])
    for actions in np.random.default_rng(0).integers(env.action_space.n, size=(30, 3)):
        kept.append((arrays.step(actions)[0], images.step(actions)[0]))
    for array, image in kept:
        assert image.dtype == np.uint8 and image in images.observation_space
        assert np.array_equal(image, painter.paint(array))
    twin = pickle.loads(pickle.dumps(env))
    assert np.array_equal(twin.step(0)[0], env.step(0)[0])


def test_each_member_of_a_team_gets_its_own_image():
    setup = Setup("memenvs/CueRelay-v0")
    scout, runner = Team(setup, "pixels").reset(0)
    assert scout.shape == Painter(setup).shape and not np.array_equal(scout, runner)


def test_a_lifelong_suite_has_pixels():
    env = gym.make(memenvs.ids("lifelong")[0], view="pixels")
    image, _ = env.reset(seed=0)
    assert image in env.observation_space and image.dtype == np.uint8 and image.any()


@over([env_id for env_id in DEFAULTS if made_of_words(env_id)])
def test_tasks_made_of_words_say_that_they_have_none(env_id):
    with pytest.raises(ValueError, match=r"no pixel view.*view='text'"):
        gym.make(env_id, view="pixels")


def test_a_users_task_tells_the_closest_numbers_apart():
    close = np.nextafter(np.float32(0.5), np.float32(1))
    observations = np.array([[0.5, 0, 0], [close, 0, 0], [0, 0.5, 0], [-0.5, 0, 0]], np.float32)
    with own_task() as env_id:
        assert count_images(Setup(env_id), observations) == 4
        assert count_images(Setup(env_id), np.array([[0.0] * 3, [-0.0] * 3])) == 1


def test_too_many_images_are_refused():
    with pytest.raises(ValueError, match="fewer environments"):
        Painter(Setup(IDS[0])).paint(np.zeros((3_000_000, 3), np.float32))


def test_pixels_and_ansi_need_no_pygame():
    program = f"""
import sys; sys.modules['pygame'] = None
import gymnasium as gym
env = gym.make('memenvs:{IDS[0]}', view='pixels', render_mode='ansi'); env.reset(); env.render()
env = gym.make('{IDS[0]}', render_mode='rgb_array'); env.reset(); env.render()
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "line 5" in finished.stderr and '".[render]"' in finished.stderr.splitlines()[-1]
