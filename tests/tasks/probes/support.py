from typing import NamedTuple

import numpy as np

from memenvs import registry
from memenvs.engine.batch import Batch
from memenvs.engine.questions import Questions
from memenvs.engine.setup import Setup


class Streams(NamedTuple):
    """Whole episodes, by episode and then step. An answer is -1 where nothing is asked."""

    observations: np.ndarray
    answers: np.ndarray
    counts: np.ndarray


def streams(name, episodes, **dials):
    setup = Setup(registry.resolve(name), dials)
    batch = Batch(setup, episodes)
    batch.seed(np.arange(episodes, dtype=np.uint64))
    batch.reset()
    states = [batch.state(slot) for slot in range(episodes)]
    asked = Questions(setup, np.arange(episodes, dtype=np.uint64))
    inside = np.arange(len(asked.answers)) < asked.lengths[:, None]
    return Streams(
        asked.observations.swapaxes(0, 1).astype(np.int8) * inside[..., None],
        asked.answers.T,
        np.array([state.counts[: len(asked.answers)] for state in states]),
    )


def best_table_score(found, clue):
    """Of a table from `clue(observations so far)` to an answer, fitted on half of the episodes."""
    half, tallies, right = len(found.answers) // 2, {}, []
    for episode, time in zip(*found.counts.nonzero(), strict=True):
        tally = tallies.setdefault(clue(found.observations[episode, : time + 1]), np.zeros(64))
        if episode < half:
            tally[found.answers[episode, time]] += 1
        else:
            right.append(tally.argmax() == found.answers[episode, time])
    return np.mean(right)


def last(steps):
    """A clue: the last few observations, and the time."""
    return lambda seen: (len(seen), seen[-steps:].tobytes())
