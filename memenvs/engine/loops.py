"""The batch loops. `Setup.compile` binds the names declared below to one task."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from memenvs.engine.layout import HEIGHT, MARK, RISE, RUNG, STATE_BYTES, TIME_LIMIT
from memenvs.engine.records import borrow, clear, open_record, row
from memenvs.engine.rules import DUE, NO_MOVE, PLAYING, TIMED_OUT, WON, rule
from memenvs.engine.state import Array

if TYPE_CHECKING:
    STATE: Any
    DIALS: Any
    reset: Any
    step: Any
    move: Any
    observe: Any
    score: Any
    survived: Any
    fill: Any

LOOK = 0  # reset the slots that are due, and observe
STEP = 1  # step every slot; refuse if one has ended
STEP_OR_RESET = 2  # step, but reset the slots that ended on the previous call
RESET_ENDED = 3  # reset the slots that have ended, and write only their observations

BAD_ACTION = -1
NEEDS_RESET = -2

TERMINATED, TRUNCATED, SUCCEEDED, ENDED = range(4)  # rows of `flags`

# Wider rows are zeroed one by one, just before use: a batch of them does not fit the CPU's cache.
WIDE_ROW = 128


def advance(
    memory: Array,
    config: Array,
    limits: Array,
    mode: int,
    actions: Array,
    observations: Array,
    rewards: Array,
    flags: Array,
    scores: Array,
) -> int:
    """Move every slot on. Returns how many episodes ended, or a refusal before any change."""
    lowest_action, action_count, time_limit = limits[0], limits[1], limits[2]
    if mode in (STEP, STEP_OR_RESET):
        refused = False
        for action in actions.flat:
            refused |= (action < lowest_action) | (action >= action_count)
        if refused:
            return BAD_ACTION
    rungs = len(config)
    if mode == STEP:
        for slot in range(len(memory)):
            if open_record(STATE, row(memory, slot), row(config, 0)).outcome != PLAYING:
                return NEEDS_RESET
    words, numbers = borrow(config).view(np.int64), borrow(config).view(np.float64)
    by_row = mode == RESET_ENDED or observations.size > WIDE_ROW * len(memory)
    if not by_row:
        clear(observations)
    clear(rewards)
    clear(flags)
    clear(scores)
    ended = 0
    for slot in range(len(memory)):
        own = row(memory, slot)
        place = place_of(own, rungs)
        state = open_record(STATE, own, row(config, place))
        dials = open_record(DIALS, row(config, place), row(config, place))
        if state.outcome == DUE or (mode >= STEP_OR_RESET and state.outcome != PLAYING):
            stream = state.stream
            clear(own[: words[place, STATE_BYTES]])  # the rest is zero already
            if rungs > 1:
                own[8 * RUNG] = int(own.view(np.float64)[HEIGHT])
                place = place_of(own, rungs)
                state = open_record(STATE, own, row(config, place))
                dials = open_record(DIALS, row(config, place), row(config, place))
            state.stream = stream
            reset(state, dials)
        elif mode == RESET_ENDED:
            continue
        elif mode != LOOK:
            outcome = move(state, dials, borrow(actions), borrow(rewards), slot)
            state.elapsed += 1
            if outcome == PLAYING and state.elapsed >= min(time_limit, words[place, TIME_LIMIT]):
                outcome = TIMED_OUT
            if outcome != PLAYING:
                state.outcome = outcome
                timed_out = outcome == TIMED_OUT
                flags[TERMINATED, slot] = not timed_out
                flags[TRUNCATED, slot] = timed_out
                flags[SUCCEEDED, slot] = survived(state, dials) if timed_out else outcome == WON
                flags[ENDED, slot] = True
                scores[slot] = score(state, dials)
                if rungs > 1:
                    rise = numbers[place, RISE] * (scores[slot] - numbers[place, MARK])
                    climb(own.view(np.float64), rise, rungs)
                    scores[slot] = (place + scores[slot]) / rungs
                ended += 1
        if by_row:
            clear(row(observations, slot))
        observe(state, dials, row(observations, slot))
    return ended


@rule
def place_of(own: Array, rungs: int) -> int:
    """The row of the config that a state row is played by."""
    return min(int(own[8 * RUNG]), rungs - 1) if rungs > 1 else 0


@rule
def climb(own: Array, rise: float, rungs: int) -> None:
    """Move a copy's height, whose whole part is its next rung."""
    height = own[HEIGHT] + rise
    own[HEIGHT] = min(height, rungs - 0.001) if height > 0 else 0.0


def move_one(state: Any, dials: Any, actions: Array, rewards: Array, slot: int) -> Any:
    """`move` for a task with one agent."""
    if actions[slot] == NO_MOVE:
        return PLAYING
    rewards[slot], outcome = step(state, dials, int(actions[slot]))
    return outcome


def move_team(state: Any, dials: Any, actions: Array, rewards: Array, slot: int) -> Any:
    """`move` for a task with several agents."""
    return step(state, dials, row(actions, slot), row(rewards, slot))


def from_states(memory: Array, config: Array, out: Array) -> None:
    """Apply `fill(state, dials, out)` to every slot."""
    for slot in range(len(memory)):
        own = row(config, place_of(row(memory, slot), len(config)))
        state = open_record(STATE, row(memory, slot), own)
        fill(state, open_record(DIALS, own, own), row(out, slot))


def from_observations(observations: Array, memory: Array, config: Array, out: Array) -> None:
    """Apply `fill(observation, dials, out)` to every row: on its slot's rung, or else the top."""
    rungs = len(config)
    for slot in range(len(observations)):
        place = place_of(row(memory, slot), rungs) if slot < len(memory) else rungs - 1
        own = row(config, place)
        fill(row(observations, slot), open_record(DIALS, own, own), row(out, slot))
