"""Whole episodes of a task that declares `answer`, made in one compiled call.

What such a task shows never depends on the actions, so its questions can be asked first, and
answered afterwards all at once.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from memenvs.engine.batch import MAX_BYTES, Batch
from memenvs.engine.loops import ENDED, STEP_OR_RESET, SUCCEEDED
from memenvs.engine.records import open_record, row
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array

if TYPE_CHECKING:
    STATE: Any
    DIALS: Any
    advance: Any
    answer: Any

NOT_ASKED = -1


def asks_ahead(setup: Setup, view: str | None, masks: bool | None) -> bool:
    """Whether `Questions` can stand in for playing this view step by step, with masks or not."""
    task = setup.task
    plain = (task.mask is None or bool(masks)) and not task.agents and not setup.climbs
    return task.answer is not None and plain and view == "array"


class Questions:
    """An episode for each seed: `observations` and `answers` start with (time, episode)."""

    def __init__(self, setup: Setup, seeds: Array) -> None:
        self._batch, self._seeds = Batch(setup, len(seeds)), seeds
        shape = (setup.time_limit + 1, len(seeds))
        if 4 * setup.observation_size * shape[0] * shape[1] > MAX_BYTES:
            raise ValueError(
                f"{len(seeds):,} whole episodes of {setup.id} would pass the limit of "
                f"{MAX_BYTES // 2**30} GiB; use fewer environments, or smaller dials"
            )
        self._unroll = setup.compile(_unroll, advance=setup.advance, answer=setup.task.answer)
        observations, answers, episodes = self._play(np.zeros((1, len(seeds)), np.int64), shape[0])
        self.lengths = episodes[:, 3].astype(np.int64)
        self.observations = observations[: self.lengths.max()]
        self.answers = answers[: self.lengths.max()]  # NOT_ASKED between questions and episodes
        self.masks = setup.masks(self.observations).view(np.bool_) if setup.task.mask else None

    def likeliest(self, logits: Array) -> Array:
        """The action with the highest logit at each step, of those that the mask allows."""
        allowed = logits if self.masks is None else np.where(self.masks, logits, -np.inf)
        return np.asarray(allowed.argmax(-1))

    def outcomes(self, actions: Array) -> Array:
        """A row of score, success, return and length for each episode, played with `actions`."""
        return self._play(np.ascontiguousarray(actions, np.int64), 1)[2]

    def _play(self, actions: Array, kept: int) -> tuple[Array, Array, Array]:
        batch, setup = self._batch, self._batch.setup
        observations = np.empty((kept, batch.size, setup.observation_size), np.float32)
        answers, episodes = np.empty((kept, batch.size), np.int64), np.zeros((batch.size, 4))
        batch.seed(self._seeds)
        observations[0] = batch.reset()
        arrays = actions, observations, answers, episodes
        if (refusal := self._unroll(batch.memory, setup.layout.config, batch.limits, *arrays)) < 0:
            batch.refuse(refusal, actions)
        return observations, answers, episodes


def _unroll(
    memory: Array,
    config: Array,
    limits: Array,
    actions: Array,
    observations: Array,
    answers: Array,
    episodes: Array,
) -> int:
    """Step until every slot has ended once. An array with one row serves for every step."""
    slots, kept = len(memory), len(observations)
    rewards, scores, flags = np.empty(slots), np.empty(slots), np.empty((4, slots), np.bool_)
    own = row(config, 0)
    dials = open_record(DIALS, own, own)
    playing, time = slots, 0
    while playing:
        for slot in range(slots):
            state = open_record(STATE, row(memory, slot), own)
            answers[time % kept, slot] = NOT_ASKED if episodes[slot, 3] else answer(state, dials)
        moves, shown = actions[time % len(actions)], observations[(time + 1) % kept]
        ended = advance(memory, config, limits, STEP_OR_RESET, moves, shown, rewards, flags, scores)
        if ended < 0:
            return int(ended)
        time += 1
        for slot in range(slots):
            if not episodes[slot, 3]:
                episodes[slot, 2] += rewards[slot]
                if flags[ENDED, slot]:
                    episodes[slot, 0], episodes[slot, 1] = scores[slot], flags[SUCCEEDED, slot]
                    episodes[slot, 3] = time
                    playing -= 1
    return 0
