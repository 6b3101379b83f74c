import contextlib
import functools
import zlib

import numpy as np
import pytest

from memenvs import wrappers
from memenvs.engine.seeds import episode_seeds
from memenvs.evaluation.arenas import Stage
from memenvs.evaluation.drivers import play_batched, play_singly
from memenvs.evaluation.results import scored

STAGES = {
    "masked": ("StaleFacts-Easy", {}),
    "state": ("EndlessTMaze-Easy", {}, "state"),
    "team": ("CueRelay-Easy", {}, "state"),
    "wrapped": (
        "StaleFacts-Easy",
        {},
        "array",
        [functools.partial(wrappers.Noise, scale=0.1), wrappers.ExternalMemory],
    ),
    "foreign": ("CartPole-v1", {}),
}


class Hasher:
    """Each action depends on the mask, and on every observation of the episode so far."""

    def __init__(self, actions):
        self.actions = actions

    def reset(self):
        self.seen = 0

    def act(self, observation, action_mask):
        self.seen = zlib.crc32(observation.tobytes(), self.seen)
        allowed = np.arange(self.actions) if action_mask is None else np.flatnonzero(action_mask)
        return int(allowed[(self.seen >> 8) % len(allowed)])


class Hashers:
    def __init__(self, actions):
        self.actions = actions

    def begin(self, seeds, team):
        self.rows = np.array([Hasher(self.actions) for _ in range(len(seeds) * team)])
        for row in self.rows:
            row.reset()

    def act(self, observations, masks):
        masks = [None] * len(observations) if masks is None else masks
        return [row.act(*own) for row, *own in zip(self.rows, observations, masks, strict=True)]

    def keep(self, rows):
        self.rows = self.rows[rows]


@pytest.mark.parametrize("name", STAGES)
def test_the_two_drivers_play_the_same_episodes(name):
    stage, seeds = Stage(*STAGES[name]), episode_seeds(30)
    actions = stage.spaces()[1].n
    singly = scored(stage.id, play_singly(Hasher(actions), stage, seeds))
    assert len(set(singly)) > 1
    for size in (7, 30):
        with contextlib.closing(stage.arena(masked=True)) as arena:
            assert scored(stage.id, play_batched(Hashers(actions), arena, seeds, size)) == singly
