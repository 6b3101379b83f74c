import copy
import functools
import hashlib
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

import memenvs
from memenvs import wrappers
from memenvs.testing import check_env
from memenvs.testing.snapshots import freeze
from memenvs.wrappers import batches

pytestmark = pytest.mark.filterwarnings("ignore:the previous action")
MAZE = "memenvs/EndlessTMaze-v0"
TAXI = next(env_id for env_id in gym.registry if env_id.startswith("Taxi"))
SHORT = {"corridors": 2, "length": 2, "max_steps": 7}
OPTIONS = {
    "Delay": {"steps": 3, "min_steps": 1},
    "EpisodeStart": {},
    "ExternalMemory": {"bits": 2},
    "Flicker": {"probability": 0.3},
    "MaskFeatures": {"features": np.array([0, -1]), "probability": 0.5},
    "Noise": {"scale": 0.2},
    "PreviousAction": {},
    "PreviousReward": {},
    "RandomProjection": {"size": 5},
    "RepeatedTrials": {"trials": 3},
    "TokenIds": {"length": 40},
    "UsefulActions": {},
}


class Assorted(gym.Env):
    """Random observations from any space, in short episodes that end both ways."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = copy.deepcopy((observations, actions))
        self.metadata = {"render_modes": []}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1000)))
        self.gain = (options or {}).get("gain", 1.0)
        return self.observation_space.sample(), {"first": True}

    def step(self, action):
        assert action in self.action_space
        luck = self.np_random.random()
        info = {"nested": {"luck": luck}}
        return self.observation_space.sample(), self.gain * luck, luck < 0.2, luck > 0.9, info


NESTED = spaces.Dict(
    a=spaces.Discrete(3, start=2),
    b=spaces.Tuple([spaces.MultiDiscrete([2, 3], start=[1, 0]), spaces.MultiBinary(2)]),
)
IMAGE = spaces.Box(1, 255, (4, 4, 3), np.uint8)
FOREIGN = {
    "nested": functools.partial(Assorted, NESTED, spaces.Box(1, 2, (2,))),
    "image": functools.partial(Assorted, IMAGE, spaces.Discrete(2, start=5)),
}


def wrap(name, env):
    home = wrappers.vector if isinstance(env, gym.vector.VectorEnv) else wrappers
    return getattr(home, name)(env, **OPTIONS[name])


def maze(name="", **options):
    return gym.make(MAZE, view="text" if name == "TokenIds" else "array", **SHORT | options)


def reported(info):
    """A vector `info` without what its masks hide."""
    return {
        key: reported(values)
        if isinstance(values, dict)
        else {slot: freeze(values[slot]) for slot in info[f"_{key}"].nonzero()[0].tolist()}
        for key, values in info.items()
        if not key.startswith("_")
    }


def assert_alike(ours, theirs, mode, options=None):
    def alike(got, expected):
        assert got[0] in ours.observation_space
        assert freeze(got[:-1]) == freeze(expected[:-1])
        assert reported(got[-1]) == reported(expected[-1])

    assert ours.single_observation_space == theirs.single_observation_space
    assert ours.single_action_space == theirs.single_action_space
    alike(*(envs.reset(seed=5, options=options) for envs in (ours, theirs)))
    theirs.action_space.seed(0)
    endings = 0
    for step in range(45):
        actions = theirs.action_space.sample()
        alike(ours.step(actions), expected := theirs.step(actions))
        over = expected[2] | expected[3]
        endings += over.sum()
        if mode is AutoresetMode.DISABLED and over.any():
            alike(*(envs.reset(options={"reset_mask": over.copy()}) for envs in (ours, theirs)))
        if step == 20:
            mask, seeds = np.array([True, False, True]), [9, 9, None]
            alike(*(e.reset(seed=seeds, options={"reset_mask": mask}) for e in (ours, theirs)))
    assert endings >= 3


def test_every_wrapper_has_both_forms():
    assert sorted(OPTIONS) == wrappers.vector.__all__


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", OPTIONS)
def test_the_vector_form_matches_single_forms_on_our_tasks(name, mode):
    view = "text" if name == "TokenIds" else "array"
    native = gym.make_vec(MAZE, 3, view=view, autoreset_mode=mode, **SHORT)
    singles = gym.vector.SyncVectorEnv([lambda: wrap(name, maze(name))] * 3, autoreset_mode=mode)
    assert_alike(wrap(name, native), singles, mode)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("make", FOREIGN.values(), ids=FOREIGN)
@pytest.mark.parametrize("name", sorted(OPTIONS.keys() - {"TokenIds", "UsefulActions"}))
def test_the_vector_form_matches_on_other_spaces(name, make, mode):
    ours = wrap(name, gym.vector.SyncVectorEnv([make] * 3, copy=False, autoreset_mode=mode))
    singles = gym.vector.SyncVectorEnv([lambda: wrap(name, make())] * 3, autoreset_mode=mode)
    assert_alike(ours, singles, mode, {"gain": 2.0})


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("view", "names"),
    [
        ("array", ["PreviousAction", "Noise", "RepeatedTrials", "Noise", "ExternalMemory"]),
        ("text", ["RepeatedTrials", "TokenIds", "Delay", "PreviousReward"]),
    ],
)
def test_stacks_match_and_pickle(view, names, mode):
    def stacked(env):
        return functools.reduce(lambda inner, name: wrap(name, inner), names, env)

    ours = stacked(gym.make_vec(MAZE, 3, view=view, autoreset_mode=mode, **SHORT))
    makers = [lambda: stacked(gym.make(MAZE, view=view, **SHORT))] * 3
    assert_alike(ours, gym.vector.SyncVectorEnv(makers, autoreset_mode=mode), mode)
    twin, actions = pickle.loads(pickle.dumps(ours)), ours.action_space.sample()
    assert freeze(twin.step(actions)) == freeze(ours.step(actions))


@pytest.mark.parametrize("name", OPTIONS)
def test_each_passes_the_checker_and_is_rebuilt_from_its_spec(name):
    checks = ["crash", "observation_space", "leftover_state", "exposed_state", "pickle"]
    check_env(lambda: wrap(name, maze(name)), steps=20, only=checks)
    env = wrap(name, maze(name))
    rebuilt = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert freeze([rebuilt.reset(seed=1), rebuilt.step(1)]) == freeze(
        [env.reset(seed=1), env.step(1)]
    )


def watch(env, actions, seed=0):
    return np.array([env.reset(seed=seed)[0], *(env.step(action)[0] for action in actions)])


def first_observations(wrapper, count=4000, **options):
    bare = gym.make_vec("CartPole-v1", count).reset(seed=0)[0]
    return bare, wrapper(gym.make_vec("CartPole-v1", count), **options).reset(seed=0)[0]


def test_flicker_blanks_its_share_and_leaves_the_rest():
    bare, shown = first_observations(wrappers.vector.Flicker, probability=0.3)
    blank = ~shown.any(axis=1)
    assert blank.mean() == pytest.approx(0.3, abs=0.03)
    assert (shown[~blank] == bare[~blank]).all()


def test_noise_is_gaussian_and_stacked_noises_are_independent():
    bare, shown = first_observations(wrappers.vector.Noise, scale=[0, 1, 1, 3])
    noise = shown - bare
    assert np.cov(noise.T) == pytest.approx(np.diag([0, 1, 1, 9]), abs=0.15, rel=0.08)
    assert (abs(noise[:, 1]) < 1).mean() == pytest.approx(0.683, abs=0.03)
    bare, twice = first_observations(lambda e: wrappers.vector.Noise(wrappers.vector.Noise(e)))
    assert (twice - bare).std() == pytest.approx(0.1 * 2**0.5, rel=0.05)


def test_masked_features_are_zero():
    bare, shown = first_observations(wrappers.vector.MaskFeatures, 5, features=[1, 3])
    assert (shown == bare * [1, 0, 1, 0]).all()
    _, shown = first_observations(wrappers.vector.MaskFeatures, features=[0], probability=0.25)
    assert (shown == 0).mean(axis=0) == pytest.approx([0.25, 0, 0, 0], abs=0.03)


def test_delay_matches_gymnasiums_and_can_vary():
    ours = watch(wrappers.Delay(gym.make("CartPole-v1"), steps=2), [0, 1] * 4)
    assert (
        ours == watch(gym.wrappers.DelayObservation(gym.make("CartPole-v1"), 2), [0, 1] * 4)
    ).all()
    env = wrappers.Delay(gym.make("CartPole-v1"), steps=3, min_steps=1)
    assert {watch(env, [0, 1] * 2, seed).any(axis=1).argmax() for seed in range(30)} == {1, 2, 3}


def test_a_projection_is_linear_within_an_episode_and_new_in_the_next():
    env, actions = wrappers.RandomProjection(gym.make("Pendulum-v1"), size=6), [[2.0]] * 20
    matrices = []
    for seed in (0, 1):
        bare, shown = watch(gym.make("Pendulum-v1"), actions, seed), watch(env, actions, seed)
        matrices.append(np.linalg.lstsq(bare, shown, rcond=None)[0])
        assert bare @ matrices[-1] == pytest.approx(shown, abs=1e-4)
    assert abs(matrices[0] - matrices[1]).max() > 0.3


def test_previous_action_reward_and_start_flag():
    with pytest.warns(UserWarning, match="notepad"):
        env = wrappers.EpisodeStart(wrappers.PreviousReward(wrappers.PreviousAction(maze())))
    expected = [[0, 0, 0, 0, 1], [0, 0, 1, -0.01, 0], [1, 0, 0, 0, 0]]
    for _ in range(2):
        assert watch(env, [2, 0])[:, 3:] == pytest.approx(np.array(expected))


def test_an_image_stays_an_image_and_batches_flatten_as_gymnasium_does():
    assert wrappers.EpisodeStart(FOREIGN["image"]()).observation_space["observation"] == IMAGE
    members = [NESTED.sample() for _ in range(5)]
    rows = batches.flatten(NESTED, batches.stack(NESTED, members))
    assert (rows == [spaces.flatten(NESTED, member) for member in members]).all()


def test_external_bits_are_written_kept_and_cleared():
    env = wrappers.ExternalMemory(maze(length=5), bits=2)
    assert env.action_space == spaces.Discrete(15)
    for _ in range(2):
        assert watch(env, [9, 0, 6, 3])[:, 3:].tolist() == [[0, 0], [0, 1], [0, 1], [1, 0], [0, 0]]
    with pytest.raises(ValueError, match="from 0 to 14"):
        env.step(15)


def test_external_memory_widens_masks():
    env = wrappers.ExternalMemory(gym.make(TAXI))
    mask = env.reset(seed=0)[1]["action_mask"]
    assert mask.tolist() == gym.make(TAXI).reset(seed=0)[1]["action_mask"].tolist() * 3
    envs = wrappers.vector.ExternalMemory(wrappers.vector.Noise(gym.make_vec(MAZE, 2)))
    envs.reset()
    assert envs.action_masks().shape == (2, 9)


def test_trials_replay_one_level_so_that_a_loss_teaches_the_answer():
    env = wrappers.RepeatedTrials(gym.make("memenvs/MemoryChain-v0", length=1), trials=2)
    cues = set()
    for episode in range(12):
        cue, info = env.reset(seed=None if episode else 3)
        cues.add(cue[0])
        env.step(0)
        seen, reward, terminated, truncated, info = env.step(0)
        assert (seen[-1], terminated, truncated, "score" in info) == (1, False, False, False)
        assert info["trial_success"] == (reward > 0)
        again, nothing, _, _, info = env.step(1)
        assert (again.tolist(), nothing, info["trial"]) == (cue.tolist(), 0, 1)
        env.step(0)
        seen, _, terminated, _, info = env.step(int(reward < 0))
        assert (seen[-1], terminated, info["score"]) == (0, True, 1)
    assert cues == {-1, 1}


def test_the_default_vocabulary_never_changes():
    vocabulary = wrappers.TokenIds(maze("TokenIds")).vocabulary  # trained embeddings index it
    assert hashlib.sha256("\0".join(vocabulary).encode()).hexdigest()[:16] == "8ee2b44130e1d5d8"


def test_tokens_spell_what_they_do_not_know():
    env = wrappers.TokenIds(maze("TokenIds"), words=["You", "corridor", "are"], commands=["f", "?"])
    env.reset(seed=0)
    tokens = [env.vocabulary[index] for index in env.step(0)[0] if index]
    assert tokens == ["you", "are", *"1 step down the ", "corridor", "."]
    assert "is not a command" in "".join(env.vocabulary[index] for index in env.step(1)[0])
    with pytest.raises(ValueError, match="raise length"):
        wrappers.TokenIds(maze("TokenIds"), length=2).reset()
    assert wrappers.TokenIds(maze("TokenIds"), length=2, truncate=True).reset()[0].all()


@pytest.mark.parametrize("env_id", ["memenvs/Cooking-Easy-v0", "memenvs/Ballet-Easy-v0"])
def test_token_actions_are_those_of_the_array_view(env_id):
    env, twin = wrappers.TokenIds(gym.make(env_id, view="text")), gym.make(env_id, view="array")
    solver = memenvs.solver(env_id, "array")
    env.reset(seed=0)
    observation, info = twin.reset(seed=0)
    while "score" not in info:
        action = solver.act(observation)
        observation, reward, _, _, info = twin.step(action)
        assert env.step(action)[1] == reward
    assert info["is_success"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: wrappers.Flicker(maze(), probability=float("nan")), "probability must be"),
        (lambda: wrappers.Delay(maze(), steps=2, min_steps=3), "min_steps must be"),
        (lambda: wrappers.MaskFeatures(maze(), features=[3]), "from -3 to 2"),
        (lambda: wrappers.MaskFeatures(maze(), features=1), "list of indices"),
        (lambda: wrappers.Noise(maze(), scale=[1, 2]), "fit the shape"),
        (lambda: wrappers.Noise(maze("TokenIds")), "view='array'"),
        (lambda: wrappers.TokenIds(maze()), "view='text'"),
        (lambda: wrappers.TokenIds(maze("TokenIds"), commands="left"), "list of strings"),
        (lambda: wrappers.RepeatedTrials(maze(), trials=0), "trials must be"),
        (lambda: wrappers.vector.RandomProjection(gym.make_vec(MAZE, 999), size=10**6), "limit"),
        (lambda: wrappers.Noise(gym.make_vec(MAZE, 2)), r"use memenvs.wrappers.vector.Noise"),
        (lambda: wrappers.vector.Noise(maze()), r"use memenvs.wrappers.Noise"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


def test_an_observation_of_the_wrong_size_is_refused():
    short = gym.wrappers.TransformObservation(maze(), lambda seen: seen[:2], None)
    with pytest.raises(ValueError, match="got 2 numbers in place of 3"):
        wrappers.Noise(short).reset()


@pytest.mark.parametrize("shape", [(), (2,)])
def test_half_precision_and_lone_numbers_keep_their_form(shape):
    space = spaces.Box(1, 2, shape, np.float16)
    shown = wrappers.Flicker(Assorted(space, spaces.Discrete(2)), probability=0).reset(seed=0)[0]
    assert freeze(shown) == freeze(Assorted(space, spaces.Discrete(2)).reset(seed=0)[0])


def test_seeded_draws_never_change():  # stored datasets are replayed through their wrappers
    env = wrappers.Noise(wrappers.Flicker(wrappers.Delay(maze(), steps=2, min_steps=0)), scale=1)
    assert watch(env, [0, 0], seed=1)[-1] == pytest.approx(
        [0.782872, -0.020893, -0.636993], abs=1e-5
    )


@pytest.mark.filterwarnings("error")
def test_the_exams_probes_need_no_warning_of_a_notepad():
    assert wrappers.PreviousAction(gym.make("memenvs/Tally-v1")).observation_space.shape == (8,)
