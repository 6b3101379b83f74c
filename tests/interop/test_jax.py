import copy
import dataclasses
import importlib
import os
import pickle
import subprocess
import sys
import types
from pathlib import Path

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import memenvs
from examples import jax_ppo
from memenvs import registry
from memenvs.engine import PLAYING, WON, Dials, State, Task, below, dial, rule
from memenvs.engine.families import SINGLE_AGENT
from memenvs.interop.jax import EnvParams, evaluation_keys, make, xla
from tests.contract.support import EASY_IDS

MAZE = "memenvs/EndlessTMaze-Easy-v0"
KEY = jax.random.key(0)
SEEDS = [5, 2**64 - 2]  # each begins two slots: the solver's, and one that plays at random
SHORT = 2  # the time limit of the second two
# XLA's quickest way to compile.
QUICKLY = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


@dataclasses.dataclass(frozen=True)
class GuessDials(Dials):
    doors: int = dial(3, "Doors.", low=2, high=9)


class Guess(State):
    door: int
    debt: float
    tries: int
    warm: bool


@rule
def reset(state, dials):
    state.door = below(state, dials.doors)


@rule
def step(state, dials, action):
    if action == 8:
        raise ValueError("this door is stuck")
    state.debt, state.tries = -1.7 * state.debt - 0.001, state.tries - 1
    state.warm = abs(action - state.door) == 1
    return (1.0, WON) if action == state.door and state.tries < -2 else (-0.1, PLAYING)


@rule
def observe(state, dials, out):
    out[state.door] = 1


@rule
def score(state, dials):
    return -3 / state.tries if state.outcome == WON else 0.0


@pytest.fixture
def own_id(monkeypatch):
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    solver = types.SimpleNamespace(act=np.argmax)
    task = Task(
        name="Guess", family="recall", dials=GuessDials, state=Guess,
        public=("debt", "tries", "warm"), actions=lambda dials: list("abcdefghi")[: dials.doors],
        observation_size=lambda dials: dials.doors, hidden_size=lambda dials: dials.doors,
        time_limit=lambda dials: 9, max_return=lambda dials: 1,
        reset=reset, step=step, observe=observe, reveal=observe, score=score,
        solver=lambda dials: solver, memoryless=lambda observation, dials, random: 0,
    )  # fmt: skip
    (env_id,) = memenvs.register(task, "in_jax")
    yield env_id
    del gym.registry[env_id]


def in_gymnasium(env_id, seed, view, limit=None, steps=None):
    """Two slots, until the solver's has been three steps into its second episode."""
    envs = gym.make_vec(env_id, 2, view=view, autoreset_mode="SameStep", max_episode_steps=limit)
    solver, random = memenvs.solver(env_id, view), np.random.default_rng(0)
    observations, _ = envs.reset(seed=seed)
    first, rows = {"observation": observations, "action_mask": envs.action_masks()}, []
    while len(rows) != steps:
        actions = np.array([solver.act(observations[0]), random.integers(envs.action_space[1].n)])
        observations, rewards, terminated, truncated, info = envs.step(actions)
        ended, final = terminated | truncated, info.get("final_info", {})
        last = [info["final_obs"][i] if ended[i] else observations[i] for i in range(2)]
        row = {"action": actions, "observation": observations, "reward": rewards.astype("f4")}
        row |= {"terminated": terminated, "truncated": truncated, "discount": ~terminated}
        row |= {"final_observation": np.array(last), "action_mask": envs.action_masks()}
        for name in ("score", "is_success", *envs.setup.task.public):
            row[name] = np.where(ended, final.get(name, 0), info.get(name, 0)).astype("f4")
        rows.append(row)
        if ended[0]:
            solver.reset()
            steps = steps or len(rows) + 3
    return first, jax.tree.map(lambda *parts: np.stack(parts, 1), *rows)


def in_jax(env, seed, limit, actions):
    params = EnvParams(limit)

    def advance(state, action):
        observation, state, reward, terminated, truncated, info = env.step(
            KEY, state, action, params
        )
        row = {"action": action, "observation": observation, "reward": reward}
        return state, info | row | {"terminated": terminated, "truncated": truncated}

    observation, state = env.reset(jax.random.wrap_key_data(seed), params)
    first = {"observation": observation, "action_mask": env.action_mask(state)}
    return first, jax.lax.scan(advance, state, actions)[1]


def assert_same_episodes(cases):
    """One compilation plays each (id, view) under two `vmap`s, with two time limits."""
    envs, wanted = [make(*case)[0] for case in cases], []
    for env_id, view in cases:
        whole = in_gymnasium(env_id, SEEDS[0], view)
        cut = in_gymnasium(env_id, SEEDS[1], view, SHORT, whole[1]["action"].shape[1])
        wanted.append(jax.tree.map(lambda *parts: np.stack(parts), whole, cut))
    seeds = np.array([[divmod(seed + i, 2**32) for i in range(2)] for seed in SEEDS], np.uint32)

    def play(env, actions):
        slots = jax.vmap(lambda *given: in_jax(env, *given), (0, None, 0))
        limits = np.array([env.default_params.max_steps_in_episode, SHORT])
        return jax.vmap(slots)(seeds, limits, actions)

    actions = [rows["action"] for _, rows in wanted]
    found = jax.jit(lambda actions: list(map(play, envs, actions)), compiler_options=QUICKLY)(
        actions
    )
    for case, ours, theirs in zip(cases, found, wanted, strict=True):
        assert theirs[1]["truncated"][1].any() and theirs[1]["score"][0, 0].any(), case
        for our_part, their_part in zip(ours, theirs, strict=True):
            assert our_part.keys() == their_part.keys()
            for name, column in their_part.items():
                tolerance = 2e-7 * (name == "debt")  # rounded twice
                np.testing.assert_allclose(our_part[name], column, tolerance, 0, True, (case, name))


def test_every_task_plays_the_episodes_of_gymnasium(own_id):
    families = {registry.entry(env_id).family for env_id in EASY_IDS}
    assert families == set(SINGLE_AGENT) - {"skill"}  # which has no Easy id
    cases = [(env_id, "array") for env_id in EASY_IDS]
    assert_same_episodes([*cases, (MAZE, "state"), (own_id, "array")])


def test_the_path_for_accelerators_plays_them_too(monkeypatch):
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *given, cpu, default: default(*given))
    monkeypatch.delattr(jax.ffi, "ffi_call")
    assert_same_episodes([("memenvs/Cleaning-Easy-v0", "state")])


@pytest.fixture(scope="module")
def maze():
    return make("endlesstmaze", length=1, corridors=1)[0]


def test_a_state_is_a_value(maze):
    observation, state = maze.reset(jax.random.key(7))
    assert (observation == gym.make(MAZE, length=1).reset(seed=7)[0]).all()
    kept = np.array(state.memory)
    for env in (maze, pickle.loads(pickle.dumps(maze)), copy.deepcopy(maze)):
        _, after, *_ = env.step(KEY, pickle.loads(pickle.dumps(state)), 0)
        assert after.time == 1
    maze.step(KEY, state, 0)
    assert (state.memory == kept).all() and (maze.get_obs(state) == observation).all()
    assert (maze.reset(jax.random.PRNGKey(7))[1].memory == kept).all()
    assert maze.state_space().contains(state) and maze.observation_space().contains(observation)
    assert maze.action_space().contains(2) and not maze.action_space().contains(3)


def test_a_raw_step_leaves_an_ending_in_place(maze):
    _, state = maze.reset(KEY)
    _, junction, *_ = maze.step_env(KEY, state, 0, EnvParams(9))
    _, lost, _, terminated, _ = maze.step_env(KEY, junction, 0, EnvParams(9))
    _, cut, _, not_terminated, _ = maze.step_env(KEY, state, 0, EnvParams(1))
    assert terminated and not not_terminated and (lost.time, cut.time) == (2, 1)
    flags = [(maze.is_terminated(s), maze.is_truncated(s)) for s in (junction, lost, cut)]
    assert flags == [(False, False), (True, False), (False, True)]
    assert maze.step_env(KEY, lost, 0, EnvParams(9))[1].time == 0


@pytest.mark.parametrize("tuning", [False, True])
def test_evaluation_keys_are_the_protocols_seeds(tuning):
    high, low = np.array(jax.random.key_data(evaluation_keys(3, tuning)), object).T
    assert list(high * 2**32 + low) == [2 ** (63 - tuning) + i for i in range(3)]


def test_a_mistake_in_a_step_is_named(maze, own_id):
    def refused(message, *arguments, env=maze):
        with pytest.raises(Exception, match=message):
            jax.block_until_ready(env.step(KEY, *arguments))

    _, state = maze.reset(KEY)
    refused("must be from 0 to 2", state, 3)
    refused("must be from 0 to 2", state, -1)
    refused("one integer, not float32", state, 0.5)
    refused("from 1 to 12; .* max_steps", state, 0, EnvParams(13))
    refused("use jax.vmap", state.replace(memory=state.memory[None]), 0)
    refused("must come from reset", state.memory, 0)
    refused("the state is from", state, 0, env=make(MAZE)[0])
    stuck, _ = make(own_id, doors=9)
    refused("a rule of in_jax/Guess-v0 raised", stuck.reset(KEY)[1], 8, env=stuck)
    with pytest.raises(ValueError, match="takes one key"):
        maze.reset(evaluation_keys(2))
    with pytest.raises(TypeError, match="give length to make"):
        maze.default_params.replace(length=3)


@pytest.mark.parametrize(
    ("env_id", "keywords", "message"),
    [
        ("CueRelay", {}, "PettingZoo"),
        ("LifelongGoal", {}, "each of them"),
        ("EndlessTMase", {}, "did you mean"),
        (MAZE, {"lenght": 2}, "did you mean 'length'"),
        (MAZE, {"view": "text"}, "'array' or 'state'"),
    ],
)
def test_what_cannot_be_made_is_refused(env_id, keywords, message):
    with pytest.raises(ValueError, match=message):
        make(env_id, **keywords)


@pytest.mark.parametrize("version", [(1, 0), (0, 99), None])
def test_an_unknown_interface_is_refused_before_any_call(version, tmp_path, monkeypatch):
    if version:
        (tmp_path / "xla/ffi/api").mkdir(parents=True)
        text = "#define XLA_FFI_API_MAJOR {}\n#define XLA_FFI_API_MINOR {}\n".format(*version)
        (tmp_path / "xla/ffi/api/c_api.h").write_text(text)
    monkeypatch.setattr(jax.ffi, "include_dir", lambda: str(tmp_path))
    monkeypatch.delattr(jax.ffi, "register_ffi_target")
    named = "version {}.{};".format(*version) if version else "a version that is not in"
    with pytest.raises(RuntimeError, match=f"has {named}.* pip install"):
        make(MAZE)


def test_the_extra_asks_for_the_versions_that_are_known():
    assert (
        f'jax = ["{xla.KNOWN_JAX}"]' in (Path(__file__).parents[2] / "pyproject.toml").read_text()
    )


@pytest.mark.skipif(not importlib.util.find_spec("gymnax"), reason="make test installs gymnax")
def test_the_wrappers_of_gymnax_work(maze, monkeypatch):
    monkeypatch.setitem(sys.modules, "seaborn", types.ModuleType("seaborn"))  # it only draws
    from gymnax import wrappers
    from gymnax.environments.environment import Environment
    from gymnax.experimental import RolloutWrapper

    assert not [name for name in dir(Environment) if name[0] != "_" and not hasattr(maze, name)]
    env = wrappers.FlattenObservationWrapper(wrappers.StickyActionWrapper(maze, 0.0))
    assert env.observation_space(maze.default_params).shape == (3,)
    env = wrappers.LegacyStepAPIWrapper(wrappers.LogWrapper(env))
    cue, state = env.reset(KEY)
    for action in (jnp.array(0), cue.argmax()):
        _, state, _, done, info = env.step(KEY, state, action)
    assert done and info["returned_episode_returns"] == 1 and info["returned_episode_lengths"] == 2

    timed = wrappers.GymnaxToDmEnvWrapper(maze)
    assert timed.step(KEY, timed.reset(KEY), 1).reward == np.float32(-0.01)
    batch = wrappers.GymnaxToVectorGymWrapper(maze, 4)
    assert batch.step(np.zeros(4, int))[0].tolist() == [[1, 0, 0]] * 4
    assert batch.single_action_space == gym.spaces.Discrete(3)
    forward = RolloutWrapper(lambda *_: 0, env=maze, num_env_steps=4)
    assert forward.single_rollout(KEY, None)[4].tolist() == [False, True] * 2


def test_the_example_learns_to_remember(monkeypatch):
    monkeypatch.setattr(jax_ppo, "ENVS", 16)
    env, _ = make(MAZE, length=2, corridors=2)

    def trained_score(key):
        return jax_ppo.score(env, jax_ppo.train(env, key, 40), evaluation_keys(200, tuning=True))

    assert jax.jit(trained_score, compiler_options=QUICKLY)(KEY) > 0.8  # memoryless: at most 0.375


def test_flax_stores_a_state_for_its_own_task_only():
    serialization = pytest.importorskip("flax.serialization")
    env, params = make("memenvs/EndlessTMaze-v0")
    key = jax.random.key(0)
    played = env.step(key, env.reset(key)[1], 0)[1], params.replace(max_steps_in_episode=9)
    stored = serialization.to_bytes(played)
    state, limit = serialization.from_bytes((env.reset(key)[1], params), stored)
    assert (state.memory == played[0].memory).all() and limit == played[1]
    other = make("memenvs/EndlessTMaze-v0", length=3)[0]
    with pytest.raises(ValueError, match="other dials"):
        serialization.from_bytes((other.reset(key)[1], params), stored)


def test_another_process_knows_a_task_by_the_same_name_and_keeps_a_batch_sharded():
    program = """
import jax, memenvs.interop.jax
from jax.sharding import AxisType, PartitionSpec as P
memenvs.interop.jax.make("memenvs/EndlessTMaze-v0", length=7)
env, _ = memenvs.interop.jax.make("memenvs/EndlessTMaze-v0", length=2)
with jax.set_mesh(jax.make_mesh((2,), ("envs",), axis_types=(AxisType.Explicit,))):
    batch = jax.random.split(jax.random.key(0), 4), jax.numpy.zeros(4, int)
    keys, actions = jax.device_put(batch, P("envs"))
    seen, *_ = jax.vmap(env.step)(keys, jax.vmap(env.reset)(keys)[1], actions)
print(env._call._target, seen.sharding.spec[0], seen.tolist())
"""
    devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    said = subprocess.check_output([sys.executable, "-c", program], env=os.environ | devices)
    env, other = (make("memenvs/EndlessTMaze-v0", length=n)[0] for n in (2, 7))
    keys = jax.random.split(jax.random.key(0), 4)
    seen = jax.vmap(env.step)(keys, jax.vmap(env.reset)(keys)[1], np.zeros(4, int))[0]
    assert said.decode().strip() == f"{env._call._target} envs {seen.tolist()}"
    assert env._call._target != other._call._target


def test_a_whole_float_is_a_time_limit():
    env, params = make(MAZE)
    assert env.step(KEY, env.reset(KEY)[1], 0, params.replace(max_steps_in_episode=1.0))[4]
