"""Shared by the tests that run over the registry: registering a task enrols it in all of them."""

import numpy as np
import pytest

import memenvs
from memenvs import registry
from memenvs.engine.players import ReferenceAgent

PROBE_IDS = memenvs.ids("probe")
IDS = memenvs.ids() + PROBE_IDS
LADDER_IDS = memenvs.ids("ladder")
TEAM_IDS = memenvs.ids("multiagent")
EASY_IDS = [env_id for env_id in IDS if registry.entry(env_id).preset == "Easy"]
DEFAULT_IDS = [env_id for env_id in IDS if registry.entry(env_id).preset is None]


def over(ids):
    return pytest.mark.parametrize("env_id", ids, ids=[env_id.split("/")[1] for env_id in ids])


def play(env, seed, steps=300, player="solver", noise=0.0):
    """One episode of an array or state view, cut at `steps`: its actions and its raw outputs."""
    setup = env.unwrapped.setup
    agent = ReferenceAgent(setup, player, env.unwrapped.view.name, seed=seed % 2**32)
    random = np.random.default_rng(seed)
    outputs = [env.reset(seed=seed)]
    actions = []
    astray = False
    while len(actions) < steps and "score" not in outputs[-1][-1]:
        astray = astray or random.random() < noise  # a solver need not recover from our moves
        action = int(random.integers(env.action_space.n)) if astray else agent.act(outputs[-1][0])
        actions.append(action)
        outputs.append(env.step(action))
    return actions, outputs


def replay(env, seed, actions):
    outputs = [env.reset(seed=seed)]
    for action in actions:
        outputs.append(env.step(action))
        if "score" in outputs[-1][-1]:
            break
    return outputs


def plain(value):
    """A deep copy that compares with ==, types included."""
    if isinstance(value, np.ndarray):
        return (str(value.dtype), value.tolist())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return (type(value).__name__, value)
