import contextlib
import copy
import hashlib
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import memenvs
from tests.contract.support import plain

ID = "memenvs/LifelongSpatial-v0"
IDS = memenvs.ids("lifelong")
# Changed rules need new ids, not new hashes.
FROZEN = {"Spatial": "19a8aa16a50996bf", "Object": "f72213b219428a6c", "Goal": "d3cd55accff9deb8"}


def episodes(env, count, seed=None, options=None):
    """Each episode's task and length, under a fixed cycle of actions."""
    found = []
    for number in range(count):
        first = {} if number else {"seed": seed, "options": options}
        task, length, info = env.reset(**first)[1]["task"], 0, {}
        while "score" not in info:
            info, length = env.step(length % 5)[-1], length + 1
            assert info["task"] == task
        found.append((task, length))
    return found


@pytest.mark.parametrize(
    ("dials", "due"),
    [
        ({}, [0, 1, 2, 2, 2, 2, 2]),
        ({"order": [2, 0], "cycles": 2}, [2, 0, 2, 0, 0, 0, 0]),
        ({"cycles": None}, [0, 1, 2, 0, 1, 2, 0]),
    ],
)
def test_tasks_follow_the_budget_and_switch_between_episodes(dials, due):
    env, steps = gym.make(ID, tasks=3, steps_per_task=100, **dials), 0
    for task, length in episodes(env, 100, seed=0):
        if steps < 700:
            assert task == due[steps // 100]
        steps += length
    assert steps > 700 and env.unwrapped.life_is_over == (dials.get("cycles", 1) is not None)


def test_a_seeded_reset_starts_the_life_again_and_an_unseeded_one_goes_on():
    env = gym.make(ID, steps_per_task=50)
    life = episodes(env, 20, seed=1)
    assert life[-1][0] > 0 and episodes(env, 10, seed=1) + episodes(env, 10) == life
    assert episodes(env, 20, seed=2) != life


def test_a_pin_holds_the_task_and_stops_the_budget():
    env = gym.make(ID, steps_per_task=10)
    assert {task for task, _ in episodes(env, 10, 0, {"task_index": 3})} == {3}
    assert env.reset(options={"task_index": None})[1]["task"] == 0


@pytest.mark.parametrize("view", ["array", "state", "text", "pixels"])
def test_a_pinned_task_plays_as_its_own_environment(view):
    env = gym.make(ID, view=view)
    task = env.unwrapped.suite.tasks[2]
    bare = gym.make(task.id, view=view, **task.dials)
    assert plain(env.reset(seed=5, options={"task_index": 2})[0]) == plain(bare.reset(seed=5)[0])
    for action in ["use", "south", "east"] if view == "text" else [4, 1, 3]:
        assert plain(env.step(action)[:4]) == plain(bare.step(action)[:4])


def test_the_task_is_observed_only_on_request():
    pinned = {"seed": 0, "options": {"task_index": 1}}
    hidden = gym.make(ID, tasks=3).reset(**pinned)[0]
    shown = gym.make(ID, tasks=3, observe_task=True).reset(**pinned)[0]
    assert shown.tolist() == [*hidden.tolist(), 0, 1, 0]
    assert gym.make(ID, view="text", observe_task=True).reset(**pinned)[0].startswith("Task 1.\n")


@pytest.mark.parametrize("mode", AutoresetMode)
def test_one_slot_lives_the_life_of_a_single_environment(mode):
    envs = gym.make_vec(ID, 1, steps_per_task=50, autoreset_mode=mode)
    envs.reset(seed=4)
    found, length = [], 0
    while len(found) < 20:
        *_, terminated, truncated, info = envs.step(np.array([length % 5]))
        length += 1
        if terminated[0] or truncated[0]:
            found.append((info.get("final_info", info)["task"][0], length))
            length = 0
            if mode is AutoresetMode.NEXT_STEP:
                envs.step(np.array([0]))
            elif mode is AutoresetMode.DISABLED:
                envs.reset(options={"reset_mask": np.ones(1, bool)})
    assert found == episodes(gym.make(ID, steps_per_task=50), 20, seed=4)


def test_the_budget_counts_all_slots_and_each_switches_at_its_own_end():
    envs = gym.make_vec(ID, 8, steps_per_task=400, autoreset_mode=AutoresetMode.SAME_STEP)
    tasks = envs.reset(seed=0)[1]["task"]
    random, mixed = np.random.default_rng(0), False
    for step in range(1, 200):
        *_, terminated, truncated, info = envs.step(random.integers(5, size=8))
        tasks = np.where(terminated | truncated, 8 * step // 400, tasks)
        assert info["task"].tolist() == tasks.tolist()
        mixed |= len(set(tasks)) > 1
    assert mixed


@pytest.mark.parametrize("suite", FROZEN)
def test_trajectories_are_frozen(suite):
    envs = gym.make_vec(f"memenvs/Lifelong{suite}-v0", 4, steps_per_task=400)
    digest, tasks = hashlib.sha256(envs.reset(seed=0)[0].tobytes()), set()
    for step in range(600):
        actions = (step * step // 3 + np.arange(4)) % envs.single_action_space.n
        *arrays, info = envs.step(actions)
        assert arrays[0] in envs.observation_space
        digest.update(b"".join(array.tobytes() for array in (*arrays, info["task"])))
        tasks |= set(info["task"].tolist())
    assert len(tasks) == 5
    assert digest.hexdigest()[:16] == FROZEN[suite]


@pytest.mark.parametrize("env_id", IDS)
def test_gymnasium_accepts_it_and_each_task_is_drawn(env_id):
    check_env(gym.make(env_id).unwrapped, skip_render_check=True)
    env = gym.make(env_id, render_mode="rgb_array")
    frames = set()
    for task in range(5):
        env.reset(seed=task, options={"task_index": task})
        frames.add(env.render().tobytes())
    assert len(frames) == 5


def test_a_copy_has_the_same_future():
    env = gym.make(ID, steps_per_task=30, render_mode="ansi")
    episodes(env, 3, seed=0)
    assert env.render()
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert [episodes(each, 10) for each in copies] == [episodes(env, 10)] * 2


def test_refusals_change_nothing():
    env, twin = gym.make(ID).unwrapped, gym.make(ID).unwrapped
    env.reset(seed=0), twin.reset(seed=0)
    for action in (5, -1, 1.5, "north"):
        with pytest.raises(ValueError, match="from 0 to 4"):
            env.step(action)
    for options in ({"task_index": 5}, {"task": 0}):
        with pytest.raises(ValueError, match="task_index"):
            env.reset(seed=1, options=options)
    assert episodes(env, 3) == episodes(twin, 3)


@pytest.mark.parametrize(
    "dial", [{"steps_per_task": 0}, {"order": [5]}, {"cycles": 0}, {"observe_task": "yes"}]
)
def test_a_wrong_dial_is_named(dial):
    with pytest.raises(ValueError, match=next(iter(dial))):
        gym.make(ID, **dial)


def _life(**keywords):
    return gym.make("memenvs:memenvs/LifelongSkills-v0", tasks=3, steps_per_task=400, **keywords)


@pytest.mark.parametrize("kind", ["sync", "async", "dummy", "given"])
def test_the_budget_is_shared_under_every_kind_of_vector_environment(kind):
    def tasks(step):
        return [list(step(np.zeros(2, int))) for _ in range(300)]

    def play(envs):
        envs.reset(seed=0)
        with contextlib.closing(envs):
            return tasks(lambda actions: envs.step(actions)[-1]["task"])

    modes = {"autoreset_mode": AutoresetMode.SAME_STEP}
    expected = play(gym.make_vec(_life().spec.id, 2, tasks=3, steps_per_task=400, **modes))
    assert expected[190] == [0, 0] and expected[-1] == [1, 1]
    if kind == "sync":
        assert play(gym.vector.SyncVectorEnv([_life] * 2, **modes)) == expected
    elif kind == "async":
        assert play(gym.vector.AsyncVectorEnv([_life] * 2, context="fork", **modes)) == expected
    elif kind == "given":
        envs = gym.vector.SyncVectorEnv([lambda: _life(copies=1)] * 2, **modes)
        assert play(envs)[-1] == [0, 0]
    else:
        from stable_baselines3.common.vec_env import DummyVecEnv

        envs = DummyVecEnv([_life] * 2)
        envs.reset()
        assert tasks(lambda actions: [i["task"] for i in envs.step(actions)[-1]])[-1] == [1, 1]


@pytest.mark.filterwarnings("ignore:.*ERROR")
def test_a_worker_that_cannot_count_its_siblings_refuses():
    envs = gym.vector.AsyncVectorEnv(
        [lambda: gym.make("memenvs:memenvs/LifelongSkills-v0")], context="spawn"
    )
    with contextlib.closing(envs), pytest.raises(ValueError, match="copies=N"):
        envs.reset()


@pytest.mark.parametrize(("suite", "view"), [("Mixed", "array"), ("Spatial", "pixels")])
def test_one_life_plays_what_a_batch_of_one_does(suite, view):
    given = {"steps_per_task": 60, "observe_task": view == "array", "masks": True, "view": view}
    env = gym.make(f"memenvs/Lifelong{suite}-v0", **given)
    envs = gym.make_vec(f"memenvs/Lifelong{suite}-v0", 1, autoreset_mode="SameStep", **given)
    (seen, info), (batch, infos), tasks = env.reset(seed=3), envs.reset(seed=3), set()
    for action in np.random.default_rng(0).integers(env.action_space.n, size=1500):
        assert np.array_equal(seen, batch[0]) and info["task"] == infos["task"][0]
        assert np.array_equal(info["action_mask"], infos["action_mask"][0])
        tasks.add(info["task"])
        seen, *outcome, info = env.step(action)
        batch, *outcomes, infos = envs.step([action])
        assert outcome == [each[0] for each in outcomes]
        if "score" in info:
            seen, info = env.reset()
    assert len(tasks) > 1
