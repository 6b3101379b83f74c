"""What wrappers do to action masks."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import memenvs
from memenvs import wrappers
from tests.wrappers.test_array_wrappers import OPTIONS, TAXI, assert_alike, wrap

pytestmark = pytest.mark.filterwarnings("ignore:the previous action")
HOUSE = "memenvs/Cleaning-Easy-v0"
HIDING = ["Delay", "Flicker", "MaskFeatures", "Noise", "RandomProjection"]


def house(view="array"):
    return gym.make(HOUSE, view=view, max_steps=6)


@pytest.mark.parametrize("name", sorted(OPTIONS.keys() - {"TokenIds", "RepeatedTrials"}))
def test_a_mask_is_given_only_with_the_whole_observation(name):
    env = wrappers.MaskFeatures(house(), features=range(0, 99, 30), probability=0.2)
    env = env if name == "MaskFeatures" else wrap(name, house())
    bare, restricted = env.unwrapped, []
    for seed in range(30):
        shown, info = env.reset(seed=seed)
        for _ in range(3):
            mask, true = info["action_mask"], bare.pool.arrays[0]
            assert (mask == env.get_wrapper_attr("action_masks")()).all()
            restricted.append(not mask.all())
            if restricted[-1]:
                assert (shown[: len(true)] == true).all()
                assert (mask[:27] == bare.action_masks()).all()
            shown, *_, info = env.step(seed % 27)
            if "score" in info:
                break
    assert all(restricted) == (name not in HIDING)
    assert any(restricted) == (name not in ("Delay", "Noise", "RandomProjection"))


def test_a_wrapper_that_hides_nothing_keeps_the_mask():
    for env in wrappers.Delay(house(), steps=0), wrappers.Noise(house(), scale=0):
        assert not env.reset(seed=0)[1]["action_mask"].all()


def test_listed_commands_are_hidden_too():
    env = wrappers.Flicker(wrappers.TokenIds(house("text")))
    envs = gym.make_vec(HOUSE, 20, view="text")
    tokens, infos = wrappers.vector.Flicker(wrappers.vector.TokenIds(envs)).reset(seed=0)
    assert 0 < tokens.any(axis=1).sum() < 20
    for seed in range(20):
        seen, info = env.reset(seed=seed)
        assert info["admissible_commands"] == infos["admissible_commands"][seed]
        assert bool(info["admissible_commands"]) == seen.any() != env.action_masks().all()


def test_scoring_gives_a_blinded_agent_no_mask():
    class Reader:
        masks = set()  # noqa: RUF012

        def reset(self):
            pass

        def act(self, observation, action_mask):
            self.masks.add(tuple(action_mask))
            return 0

    blind = functools.partial(wrappers.Flicker, probability=1.0)
    memenvs.evaluate(Reader(), HOUSE, view="array", episodes=3, wrappers=[blind])
    assert Reader.masks == {(1,) * 27}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["Flicker", "ExternalMemory", "UsefulActions"])
@pytest.mark.parametrize("env_id", [HOUSE, TAXI])
def test_both_forms_give_the_same_masks(env_id, name, mode):
    dials = {"view": "array", "max_steps": 6} if env_id == HOUSE else {"max_episode_steps": 6}
    modes = {"autoreset_mode": mode}
    ours = gym.make_vec(
        env_id, 3, **dials, **modes if env_id == HOUSE else {"vector_kwargs": modes}
    )
    ours = wrap(name, ours)
    singles = gym.vector.SyncVectorEnv([lambda: wrap(name, gym.make(env_id, **dials))] * 3, **modes)
    assert_alike(ours, singles, mode)
    if env_id == HOUSE:
        assert (ours.action_masks() == singles.call("action_masks")).all()


@pytest.mark.parametrize("name", sorted(OPTIONS.keys() - {"TokenIds"}))
def test_no_wrapper_offers_masks_that_it_cannot_give(name):
    assert not wrap(name, gym.make("CartPole-v1")).has_wrapper_attr("action_masks")
    for mode in "sync", "vector_entry_point":
        assert not hasattr(wrap(name, gym.make_vec("CartPole-v1", 2, mode)), "action_masks")


class Menu(gym.Env):
    """Pays the action's number, and has its mask in a method alone."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(6, start=10)
    mask = (0, 1, 0, 0, 1, 0)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, action, False, False, {}

    def action_masks(self):
        return list(self.mask)


def test_a_masked_action_stands_for_a_useful_one():
    env = wrappers.UsefulActions(Menu())
    envs = wrappers.vector.UsefulActions(gym.vector.SyncVectorEnv([Menu] * 6))
    env.reset(), envs.reset()
    actions = np.arange(10, 16)
    expected = [11, 11, 11, 14, 14, 14]
    assert [env.step(action)[1] for action in actions] == envs.step(actions)[1].tolist() == expected
    assert actions.tolist() == list(range(10, 16))
    env.unwrapped.mask = (0,) * 6
    env.reset()
    assert env.step(12)[1] == 12


def test_useful_actions_leaves_mistakes_to_the_environment():
    env = wrappers.UsefulActions(house())
    env.reset(seed=0)
    for action in 27, -1, 0.5, "look", 2**70:
        with pytest.raises(ValueError, match="from 0 to 26"):
            env.step(action)
    with pytest.raises(ValueError, match="view='array'"):
        wrappers.UsefulActions(house("text"))
