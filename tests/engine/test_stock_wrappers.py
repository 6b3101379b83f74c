"""Gymnasium's own wrappers and vector API, on our environments."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import memenvs  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in cast")
ID = "memenvs/ScavengerMaze-Easy-v0"
BOTH = {
    "ClipReward": (0, 0.5),
    "DtypeObservation": (np.float64,),
    "FlattenObservation": (),
    "NormalizeObservation": (),
    "NormalizeReward": (),
    "RecordEpisodeStatistics": (),
    "RescaleObservation": (np.float32(-1), np.float32(1)),
    "TransformReward": (lambda reward: reward + 1,),
    "GrayscaleObservation": (),
}
SINGLE = BOTH | {
    "AddRenderObservation": (),
    "DelayObservation": (1,),
    "FrameStackObservation": (2,),
    "MaxAndSkipObservation": (2,),
    "OrderEnforcing": (),
    "PassiveEnvChecker": (),
    "RenderCollection": (),
    "StickyAction": (0.5,),
    "TimeAwareObservation": (),
    "TimeLimit": (4,),
}
VECTOR = BOTH | {"DictInfoToList": ()}


def keywords(name):
    return {
        "view": "pixels" if "Gray" in name else "array",
        "render_mode": "rgb_array" if "Render" in name else None,
        "max_steps": 4,
    }


@pytest.mark.parametrize("name", SINGLE)
def test_a_wrapper_plays_an_episode_to_its_score(name):
    limit = {"max_episode_steps": 4} if name == "TimeAwareObservation" else {}
    env = getattr(wrappers, name)(gym.make(ID, **keywords(name), **limit), *SINGLE[name])
    observation, info = env.reset(seed=0)
    for _ in range(4):
        assert env.observation_space.contains(observation) and "action_mask" in info
        if "score" not in info:
            observation, *_, info = env.step(0)
    assert info["score"] == 0


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(part) for key, part in value.items() if key != "t"}
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.tolist()
    return [*map(timeless, value)] if isinstance(value, tuple | list | np.ndarray) else value


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", VECTOR)
def test_a_vector_wrapper_does_what_it_does_on_a_sync_vector_env(name, mode):
    def play(envs):
        try:
            envs = getattr(wrappers.vector, name)(envs, *VECTOR[name])
        except (ValueError, AssertionError) as refusal:  # of the autoreset mode
            assert mode is not AutoresetMode.NEXT_STEP
            return type(refusal)
        seen = [timeless(envs.reset(seed=0))]
        for actions in np.random.default_rng(0).integers(3, size=(10, 3)):
            seen.append(timeless(step := envs.step(actions)))
            if mode is AutoresetMode.DISABLED and (ended := step[2] | step[3]).any():
                seen.append(timeless(envs.reset(options={"reset_mask": ended})))
        return seen

    native = gym.make_vec(ID, 3, autoreset_mode=mode, **keywords(name))
    plain = gym.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **keywords(name))
    assert play(native) == play(plain)


def label(envs):
    envs.set_attr("label", ["a", "b", "c"])
    envs.set_attr("shared", 5)
    return envs.get_attr("label"), envs.call("get_wrapper_attr", "shared")


@pytest.mark.parametrize(
    "ask",
    [
        label,
        lambda envs: envs.call("action_masks"),
        lambda envs: envs.call("render"),
        lambda envs: envs.get_attr("dials"),
        lambda envs: envs.get_attr("observation_space"),
        lambda envs: [(spec.id, spec.kwargs) for spec in envs.get_attr("spec")],
        lambda envs: [envs.call("has_wrapper_attr", name) for name in ("dials", "absent")],
    ],
)
def test_call_and_attributes_answer_as_a_sync_vector_env_does(ask):
    both = [gym.make_vec(ID, 3, mode, render_mode="ansi", max_steps=4) for mode in (None, "sync")]
    for envs in both:
        envs.reset(seed=0)
    assert data_equivalence(*map(ask, both), exact=True)


def test_what_a_native_batch_cannot_do_is_refused_with_the_remedy():
    envs = gym.make_vec(ID, 2)
    with pytest.raises(AttributeError, match="vectorization_mode='sync'"):
        envs.call("reset")
    with pytest.raises(AttributeError, match="make a new one"):
        envs.set_attr("dials", None)
    with pytest.raises(ValueError, match="one value or 2, not 3"):
        envs.set_attr("label", [1, 2, 3])
    assert gym.make_vec("memenvs/LifelongGoal-v0", 2).get_attr("life_is_over") == (False, False)


@pytest.mark.parametrize(
    "dials", [{}, {"length": 50, "max_steps": 7}, {"length": 3, "max_steps": 4}]
)
def test_the_spec_names_the_time_limit_and_adds_no_second_one(dials):
    env = gym.make("memenvs/MemoryChain-v0", **dials)
    limit = env.unwrapped.setup.time_limit
    assert gym.wrappers.TimeAwareObservation(env).observation_space.high[-1] == limit
    stored = type(gym.spec(env.spec.id)).from_json(env.spec.to_json())
    assert env.spec == stored and stored.max_episode_steps is None
    for spec in env.spec, stored, pickle.loads(pickle.dumps(env)).spec:
        assert type(gym.make(spec)) is type(env)
    assert gym.make(gym.wrappers.TimeLimit(env, 2).spec).spec.max_episode_steps == 2
