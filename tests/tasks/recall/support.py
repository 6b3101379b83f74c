"""Shared by the tests of the recall tasks."""

import copy

import gymnasium as gym

import memenvs
from tests.contract.support import plain


def started(env_id, seed=0, **settings):
    """An environment just after reset, its first observation, and its writable state."""
    env = gym.make(env_id, **settings).unwrapped
    observation, _ = env.reset(seed=seed)
    return env, observation, env.batch.state()


def solved(env_id, seed=0, **dials):
    """The observations on which the solver acted, and the last info."""
    env, observation, _ = started(env_id, seed, **dials)
    agent, seen, info = memenvs.solver(env_id, **dials), [], {}
    while "score" not in info:
        seen.append(observation)
        observation, _, _, _, info = env.step(agent.act(observation))
    return seen, info


def assert_hidden(env, change, actions):
    """Changing the state shows in the state view, but in nothing that these actions bring."""
    twin = copy.deepcopy(env)
    change(twin.batch.state())
    assert plain(env.setup.hidden(env.batch.memory)) != plain(env.setup.hidden(twin.batch.memory))
    assert plain(env.batch.look()) == plain(twin.batch.look())
    for action in actions:
        assert plain(env.step(action)) == plain(twin.step(action))
