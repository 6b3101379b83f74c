"""Tasks, dials and observations for the tests of pictures."""

import contextlib
import dataclasses

import gymnasium as gym
import numpy as np

import memenvs
from memenvs import registry
from memenvs.engine.batch import Batch
from memenvs.engine.dials import dial_specs
from memenvs.engine.setup import Setup
from memenvs.render.game import Game, reference_players
from tests.contract.support import IDS, TEAM_IDS

ALL_IDS = IDS + TEAM_IDS
DEFAULTS = [env_id for env_id in ALL_IDS if registry.entry(env_id).preset is None]


def made_of_words(env_id):
    entry = registry.entry(env_id)
    return entry.family in ("text", "knapsack") or entry.name == "StaleFacts"


PIXEL_IDS = [env_id for env_id in ALL_IDS if not made_of_words(env_id)]


def variants(env_id):
    """The id with one dial at a time switched, or turned to its least."""
    for spec in dial_specs(Setup(env_id).task.dials):
        values = [True, False] if spec.kind is bool else list(spec.choices or [spec.low])
        for value in values + [None] * spec.optional:
            if value != spec.default and spec.name != "max_steps":
                with contextlib.suppress(ValueError):  # the dials do not fit together
                    yield Setup(env_id, {spec.name: value})


def solver_games(setup, steps, seed=0):
    """The same game after each of the solver's steps, the first and last included."""
    game, players = Game(setup, seed), reference_players(setup, "solver", seed)
    yield game
    for _ in range(steps):
        if game.score is None:
            game.step(game.choices(players))
            yield game


def distinct_observations(setup, steps=40, slots=8):
    """From random play, and from the solver, which gets further."""
    batch, random = Batch(setup, 1 if setup.team_shape else slots), np.random.default_rng(0)
    batch.seed(np.arange(batch.size, dtype=np.uint64))
    found = [batch.reset(), *(game.arrays() for game in solver_games(setup, steps))]
    for _ in range(steps):
        actions = random.integers(len(setup.action_names), size=batch.shape)
        found.append(batch.step(actions, reset_ended=True).observations)
    rows = np.concatenate([each.reshape(-1, setup.observation_size) for each in found])
    return np.array(list({row.tobytes(): row for row in rows}.values()))


@contextlib.contextmanager
def own_task(like="memenvs/EndlessTMaze-v0", scene=None, **changes):
    """The id of a user's task that has no words, and no scene unless one is given."""
    changes = {"ladder": None, **changes}
    task = dataclasses.replace(Setup(like).task, words=None, scene=scene, presets={}, **changes)
    (env_id,) = memenvs.register(task, "pictures")
    try:
        yield env_id
    finally:
        del registry._entries[env_id]
        gym.registry.pop(env_id, None)
