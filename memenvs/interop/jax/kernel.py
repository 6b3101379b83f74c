"""The one compiled function behind every call from JAX. It knows no task, and nothing of XLA.

It gets the addresses of its inputs and then of its outputs, each with one row for each environment.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import carray, types

from memenvs.engine import loops
from memenvs.engine.compiler import bind
from memenvs.engine.records import clear
from memenvs.engine.rules import DUE, rule
from memenvs.engine.state import Array, State, scalar_fields
from memenvs.engine.streams import start_streams
from memenvs.interop.jax.addresses import caller, pointer

# The operations. The output `memory` must arrive as a copy of the input, and so must RENEW's
# `observations`: they are changed in place.
BEGIN = 0  # seed (two words, high first) -> memory, observations
LOOK = 1  # memory -> memory, observations
RENEW = 2  # memory, observations -> memory, observations; resets the episodes that have ended
STEP = 3  # memory, action, limit -> memory, observations, reward, score, three flags
MASK = 4  # observations, memory -> mask
REVEAL = 5  # memory -> hidden state

BAD_LIMIT = -3  # a refusal, beside those of `loops.advance`

# All that the kernel knows of a task at given dials. The first four are addresses.
PLAN = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("advance", "mask", "reveal", "config", "rungs", "config_bytes", "row_bytes"),
            *("observation_size", "hidden_size", "action_count", "time_limit"),
        )
    ]
)
# Where the engine's fields lie in a row, in 64-bit words.
STREAM, OUTCOME = (scalar_fields(State)[name][0] // 8 for name in ("stream", "outcome"))

_MEMORY, _CONFIG, _ROWS = types.uint8[:, ::1], types.uint8[:, ::1], types.float32[:, ::1]
_INTEGERS, _NUMBERS, _FLAGS = types.int64[::1], types.float64[::1], types.boolean[:, ::1]
ADVANCE = types.int64(
    _MEMORY, _CONFIG, _INTEGERS, types.int64, _INTEGERS, _ROWS, _NUMBERS, _FLAGS, _NUMBERS
)
FILL_MASKS = types.none(_ROWS, _MEMORY, _CONFIG, types.int8[:, ::1])
FILL_HIDDEN = types.none(_MEMORY, _CONFIG, _ROWS)
WORK = types.int64(types.int64, types.int64, types.int64, _INTEGERS)
call_advance, call_mask, call_reveal, call_work = map(
    caller, (ADVANCE, FILL_MASKS, FILL_HIDDEN, WORK)
)
_start_stream = rule(bind(start_streams, {}))


def work(plan_address: int, operation: int, count: int, buffers: Array) -> int:
    """Do one operation on `count` environments. A negative result is a refusal."""
    plan = carray(pointer(plan_address), 1, PLAN)[0]
    config = carray(pointer(plan.config), (plan.rungs, plan.config_bytes), np.uint8)
    state_shape, seen_shape = (count, plan.row_bytes), (count, plan.observation_size)
    if operation == MASK:
        masks = carray(pointer(buffers[2]), (count, plan.action_count), np.int8)
        clear(masks)
        seen = carray(pointer(buffers[0]), seen_shape, np.float32)
        memory = carray(pointer(buffers[1]), state_shape, np.uint8)
        return int(call_mask(plan.mask, (seen, memory, config, masks)))
    if operation == REVEAL:
        hidden = carray(pointer(buffers[1]), (count, plan.hidden_size), np.float32)
        clear(hidden)
        memory = carray(pointer(buffers[0]), state_shape, np.uint8)
        return int(call_reveal(plan.reveal, (memory, config, hidden)))

    inputs = 3 if operation == STEP else 2 if operation == RENEW else 1
    memory = carray(pointer(buffers[inputs]), state_shape, np.uint8)
    seen = carray(pointer(buffers[inputs + 1]), seen_shape, np.float32)
    if operation == STEP:
        return _step(plan, config, memory, seen, buffers)
    if operation == BEGIN:
        clear(memory)
        seeds = carray(pointer(buffers[0]), (count, 2), np.uint32)
        words = carray(pointer(buffers[1]), (count, plan.row_bytes // 8), np.uint64)
        for slot in range(count):
            seed = np.uint64(seeds[slot, 0]) << np.uint64(32) | np.uint64(seeds[slot, 1])
            words[slot, STREAM], words[slot, OUTCOME] = _start_stream(seed), DUE
    mode = loops.RESET_ENDED if operation == RENEW else loops.LOOK
    # These modes take no step, so the other arguments are never used.
    unused = pointer(plan_address)
    integers, numbers = carray(unused, 3, np.int64), carray(unused, 0, np.float64)
    flags = carray(unused, (4, 0), np.bool_)
    arguments = (memory, config, integers, mode, integers, seen, numbers, flags, numbers)
    return int(call_advance(plan.advance, arguments))


@rule
def _step(plan: Any, config: Array, memory: Array, seen: Array, buffers: Array) -> int:
    """One call of the task's loop for each run of environments that have the same time limit."""
    count = len(memory)
    time_limits = carray(pointer(buffers[2]), count, np.int32)
    limits = np.empty(3, np.int64)
    limits[0], limits[1] = 0, plan.action_count
    first = 0
    while first < count:
        limits[2], last = time_limits[first], first + 1
        if not 1 <= limits[2] <= plan.time_limit:
            return BAD_LIMIT
        while last < count and time_limits[last] == time_limits[first]:
            last += 1
        size, mode = last - first, loops.STEP_OR_RESET
        actions, flags = np.empty(size, np.int64), np.empty((4, size), np.bool_)
        rewards, scores = np.empty(size, np.float64), np.empty(size, np.float64)
        _copy(carray(pointer(buffers[1] + 4 * first), size, np.int32), actions)
        rows, shown = memory[first:last], seen[first:last]
        status: int = call_advance(
            plan.advance, (rows, config, limits, mode, actions, shown, rewards, flags, scores)
        )
        if status < 0:
            return status
        _copy(rewards, carray(pointer(buffers[5] + 4 * first), size, np.float32))
        _copy(scores, carray(pointer(buffers[6] + 4 * first), size, np.float32))
        for flag in (loops.TERMINATED, loops.TRUNCATED, loops.SUCCEEDED):
            _copy(flags[flag], carray(pointer(buffers[7 + flag] + first), size, np.bool_))
        first = last
    return 0


@rule
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]
