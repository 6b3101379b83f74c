import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import supersuit
from stable_baselines3.common.vec_env import VecMonitor

import memenvs
from memenvs.baselines import MemoryPPO
from tests.baselines.toys import collect, same_weights

pytestmark = pytest.mark.filterwarnings("ignore:The `render_mode` attribute")
TINY = {"hidden_size": 8, "n_steps": 8, "batch_size": 16}


def team(form="parallel", **dials):
    memenvs.register_pettingzoo()
    return pettingzoo.make(form, "memenvs/LifelongPathfinding-Easy-v0", max_steps=4, **dials)


def copies(env, base="gymnasium", count=2, cpus=0):
    rows = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return supersuit.concat_vec_envs_v1(rows, count, num_cpus=cpus, base_class=base)


@pytest.mark.parametrize(
    ("make", "sees_time_limits"),
    [
        (lambda: supersuit.pettingzoo_env_to_vec_env_v1(team()), True),
        (lambda: copies(team()), True),
        (lambda: copies(team(), "stable_baselines3"), True),
        (lambda: copies(team(), "stable_baselines3", cpus=2), True),
        (lambda: VecMonitor(copies(team(), "stable_baselines3")), False),
    ],
)
def test_memory_ppo_trains_on_its_batches_with_a_seed_and_masks(make, sees_time_limits):
    first, again = (MemoryPPO(make(), seed=0, **TINY).learn(32) for _ in range(2))
    rollout = collect(first)
    for model in (first, again):
        model.get_env().close()
    assert same_weights(first, again)
    assert [entry["l"] for entry in first.ep_info_buffer] == [4] * 8
    assert 0 <= first.ep_info_buffer[0]["score"] <= 1
    # Each mask belongs to its observation, at the start of an episode too.
    masks = team().setup.masks(rollout.observations.numpy()) != 0
    assert np.array_equal(rollout.masks, masks) and not masks.all()
    assert rollout.next_values[rollout.ends].any() == sees_time_limits


def first_observations(envs, **seed):
    return {rows.tobytes() for rows in envs.reset(**seed)[0].reshape(4, -1)}


@pytest.mark.parametrize("cpus", [0, 2])
def test_copies_of_a_used_environment_play_different_episodes(cpus):
    assert len(first_observations(copies(team(reveal_map=True), count=4))) == 4
    (used := team(reveal_map=True)).reset(seed=0)
    envs = copies(used, count=4, cpus=cpus)
    assert len(first_observations(envs)) == len(first_observations(envs)) == 4
    envs.close()


@pytest.mark.parametrize("wrap", [lambda envs: envs, VecMonitor])
def test_a_models_seed_parts_them_too_over_several_processes(wrap):
    (used := team(reveal_map=True)).reset(seed=0)
    envs = MemoryPPO(wrap(copies(used, "stable_baselines3", 4, cpus=2)), seed=0, **TINY).get_env()
    observations = envs.reset()
    envs.close()
    assert len({rows.tobytes() for rows in observations.reshape(4, -1)}) == 4


WRAPPERS = {
    "agent_indicator_v0": (),
    "clip_reward_v0": (),
    "delay_observations_v0": (1,),
    "dtype_v0": (np.float64,),
    "flatten_v0": (),
    "frame_skip_v0": (2,),
    "frame_stack_v1": (2,),
    "max_observation_v0": (2,),
    "normalize_obs_v0": (),
    "pad_action_space_v0": (),
    "pad_observations_v0": (),
    "reshape_v0": ((1, 31),),
    "sticky_actions_v0": (0.5,),
    "color_reduction_v0": (),
    "resize_v1": (8, 8),
}


@pytest.mark.parametrize("form", ["parallel", "aec"])
@pytest.mark.parametrize("name", WRAPPERS)
def test_each_wrapper_plays_an_episode_to_its_score(name, form):
    view = "pixels" if name in ("color_reduction_v0", "resize_v1") else "array"
    env = getattr(supersuit, name)(team(form, view=view), *WRAPPERS[name])
    env.reset(seed=0)
    while env.agents:
        if form == "aec":
            observation, _, terminated, truncated, info = env.last()
            env.step(None if terminated or truncated else 1)
        else:
            observations, *_, infos = env.step(dict.fromkeys(env.agents, 1))
            observation, info = observations["agent_1"], infos["agent_1"]
        assert env.observation_space("agent_1").contains(observation)
    if (name, form) != ("frame_skip_v0", "aec"):  # that one drops the last info
        assert 0 <= info["score"] <= 1


def test_random_frame_skips_follow_the_seed():
    def steps(seed):
        env.reset(seed=seed)
        env.step(dict.fromkeys(env.agents, 0))
        return env.unwrapped.batch.state().steps

    env = supersuit.frame_skip_v0(team(), (1, 4))
    taken = [*map(steps, range(8))]
    assert taken == [*map(steps, range(8))] and len({*taken}) > 1


def test_black_death_is_told_to_go():
    env = supersuit.black_death_v3(team())
    env.reset(seed=0)
    with pytest.raises(gym.error.ResetNeeded, match="black_death_v3 hides endings; leave it out"):
        for _ in range(5):
            env.step(dict.fromkeys(env.agents, 0))
