"""Frozen evaluation: a learner plays fixed episodes, and is the same afterwards."""

from __future__ import annotations

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space

from memenvs.engine import loops
from memenvs.engine.seeds import episode_seeds
from memenvs.lifelong.interface import Interface
from memenvs.lifelong.stream import EpisodeRow, Schedule, Stream

MAX_BATCH = 1000  # episodes played side by side
FOREIGN_LIMIT = 10_000  # steps of an episode of another package's environment


@contextlib.contextmanager
def own_randomness(seed: int, space: Space[Any]) -> Iterator[None]:
    """Seed the generators that a learner may share with us, and put them back afterwards."""
    torch = sys.modules.get("torch")
    sampler = space.np_random.bit_generator
    before = random.getstate(), np.random.get_state(), sampler.state  # noqa: NPY002
    with torch.random.fork_rng() if torch else contextlib.nullcontext():
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        sampler.state = np.random.PCG64(seed).state
        if torch:
            torch.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])  # noqa: NPY002
            sampler.state = before[2]


def play_task(
    learner: Any,
    interface: Interface,
    task: int,
    episodes: int,
    *,
    greedy: bool = False,
    tuning: bool = False,
) -> list[EpisodeRow]:
    """One episode of the task for each fixed seed, in the order of the seeds."""
    seeds = episode_seeds(episodes, tuning)
    rows = []
    with own_randomness(task, interface.action_space):
        for first in range(0, episodes, MAX_BATCH):
            rows += _play(learner, interface, task, seeds[first : first + MAX_BATCH], greedy)
    return rows


def _play(
    learner: Any, interface: Interface, task: int, seeds: range, greedy: bool
) -> list[EpisodeRow]:
    size = len(seeds)
    stream = Stream(interface, size, Schedule(len(interface.suite), 1, None, 1))
    if interface.suite.tasks[task].setup() is None:
        stream.time_limit = FOREIGN_LIMIT
    stream.assign([task], seeds[0])
    stream.log = []
    ended_slots = []
    with contextlib.closing(stream):
        stream.begin(np.arange(size))
        state, asked = None, np.arange(size)
        actions = np.full(size, "", object) if interface.is_text else np.zeros(size, np.int64)
        starts = np.ones(size, bool)
        while not stream.over.all():
            rows = stream.observations[asked]
            shown = tuple(rows) if interface.is_text else rows
            answer = learner.predict(shown, state=state, episode_start=starts, deterministic=greedy)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise ValueError(f"predict must return (actions, state), not {answer!r:.80}")
            actions[asked], state = interface.checked_actions(answer[0], len(asked)), answer[1]
            _, flags, _ = stream.step(actions, skip_ended=True)
            ended_slots += flags[loops.ENDED].nonzero()[0].tolist()
            if hasattr(learner, "narrow_state") and flags[loops.ENDED].any():
                kept = (~stream.over[asked]).nonzero()[0]
                state, asked = learner.narrow_state(state, kept), asked[kept]
            starts = np.zeros(len(asked), bool)
    return [stream.log[place] for place in np.argsort(ended_slots)]
