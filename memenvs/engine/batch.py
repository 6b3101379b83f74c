"""Many environments of one task in one block of memory, played by arrays."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np
from gymnasium.error import ResetNeeded

from memenvs.engine import loops
from memenvs.engine.layout import RUNG
from memenvs.engine.rules import DUE, NO_MOVE, TIMED_OUT
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.engine.streams import start_streams
from memenvs.support.checks import checked_integer

MAX_SLOTS = 2**24
MAX_BYTES = 2**33  # state, one set of observations and masks, and each agent's space
SPACE_BYTES = 10  # that a Box keeps for each number: two bounds and two flags
ALL = slice(None)
_UNPACK = {code: struct.Struct(code).unpack_from for code in "Qqd"}


class Transition(NamedTuple):
    """One step of every slot. With several agents, the first two have an axis for them."""

    observations: Array
    rewards: Array
    flags: Array  # rows loops.TERMINATED, TRUNCATED, SUCCEEDED and ENDED
    scores: Array  # 0 where the episode goes on
    ended: int


class Batch:
    """`size` environments. `memory` is their whole state, so a copy of it is a checkpoint."""

    def __init__(
        self, setup: Setup, size: int, accepts_no_move: bool = False, view_bytes: int = 0
    ) -> None:
        self.setup = setup
        self.size = checked_integer("num_envs", size, 1, MAX_SLOTS)
        self.shape = (self.size, *setup.team_shape)  # of actions and rewards
        seen = 4 * setup.observation_size + view_bytes
        masks = len(setup.action_names) * (setup.task.mask is not None)
        needed = self.size * (setup.layout.row_bytes + setup.team_size * (seen + masks))
        needed += setup.team_size * SPACE_BYTES * seen // 4
        if needed > MAX_BYTES:
            raise ValueError(
                f"{size:,} environments of {setup.id} need {needed / 2**30:.1f} GiB, and the "
                f"limit is {MAX_BYTES // 2**30} GiB; use fewer, or smaller dials"
            )
        self.memory = np.zeros((self.size, setup.layout.row_bytes), np.uint8)
        self.column("outcome")[:] = TIMED_OUT
        if setup.rung:
            self.column("rung")[:] = setup.rung
        self.started = False
        lowest = NO_MOVE if accepts_no_move else 0
        self.limits = np.array([lowest, len(setup.action_names), setup.time_limit], np.int64)
        # For calls that take no step: actions, rewards, flags and scores, all of no slot.
        none = np.zeros((0, *setup.team_shape))
        self._scratch = (none.astype(np.int64), none, np.zeros((4, 0), bool), np.zeros(0))

    def column(self, name: str) -> Array:
        """A scalar state field of every slot, as a view."""
        return self.setup.layout.column(self.memory, name)

    def state(self, slot: int = 0) -> Any:
        """One slot's state, with named fields. For drawing, probing and tests, never for play."""
        return self.setup.layout.view(self.memory[slot])

    def setup_of(self, slot: int = 0) -> Setup:
        """What this slot's episode is played at: its rung, on an id that climbs."""
        setup = self.setup
        return setup.rungs[self.memory[slot, 8 * RUNG]] if setup.climbs else setup

    def setups(self, slots: Any = ALL) -> list[Setup]:
        """`setup_of` for each agent of these slots."""
        setup, count = self.setup, self.size if slots is ALL else len(slots)
        if not setup.climbs:
            return [setup] * count * setup.team_size
        return [setup.rungs[rung] for rung in self.column("rung")[slots].tolist()]

    def masks(self, slots: Any = ALL) -> Array:
        """The int8 action masks of these slots now."""
        return self.setup.masks(self.look(slots), self.memory[slots])

    def public(self) -> dict[str, Array]:
        """The state fields that the task publishes in `info`."""
        fields = self.setup.layout.scalars
        return {name: self.column(name).astype(fields[name][2]) for name in self.setup.public}

    def first(self, names: Iterable[str]) -> dict[str, Any]:
        """Scalar state fields of slot 0 as Python values, far more cheaply than `column`."""
        fields, values, data = self.setup.layout.scalars, {}, self.memory.data
        for name in names:
            offset, code, kind = fields[name]
            values[name] = kind(_UNPACK[code](data, offset)[0])
        return values

    def seed(self, seeds: Array, slots: Any = ALL) -> None:
        """Restart these slots' random streams from uint64 seeds, and their climb."""
        self.column("stream")[slots] = start_streams(seeds)
        if self.setup.climbs:
            self.column("rung height")[slots] = 0

    def reset(self, slots: Any = ALL) -> Array:
        """Begin new episodes in these slots, and return the observations of all."""
        self.column("outcome")[slots] = DUE
        self.started = True
        return self.look()

    def reset_ended(self, observations: Array) -> Array:
        """Begin new episodes where one is over. Returns the latest `observations`, brought on."""
        setup, renewed = self.setup, observations.copy()
        actions, *unused = self._scratch
        rows = renewed.reshape(*self.shape, -1) if setup.team_shape else renewed
        config = setup.layout.config
        setup.advance(self.memory, config, self.limits, loops.RESET_ENDED, actions, rows, *unused)
        return renewed

    def look(self, slots: Any = ALL) -> Array:
        """The current observations of these slots."""
        return self.advance(loops.LOOK, self._scratch[0], slots).observations

    def restart(self, seeds: Array, seeded: Any, slots: Any, options: Mapping[str, Any]) -> Array:
        """Seed some slots, reset some, and apply the task's options. A refusal changes nothing."""
        task = self.setup.task
        if unknown := [name for name in options if name not in task.options]:
            known = ", ".join(task.options) or "none"
            raise ValueError(f"{task.name} has no reset option {unknown[0]!r}; it has {known}")
        before = (self.memory.copy(), self.started) if options else None
        self.seed(seeds, seeded)
        observations = self.reset(slots)
        if before is None:
            return observations
        try:
            for slot in np.arange(self.size)[slots]:
                for name, value in options.items():
                    task.options[name](self.state(slot), self.setup_of(slot).dials, value)
        except BaseException:
            self.memory[:], self.started = before
            raise
        return self.look()

    def step(self, actions: Any, reset_ended: bool = False) -> Transition:
        """Step every slot. With `reset_ended`, a slot whose episode is over resets instead."""
        if not self.started:
            raise ResetNeeded("call reset before the first step")
        mode = loops.STEP_OR_RESET if reset_ended else loops.STEP
        return self.advance(mode, checked_actions(actions, self.shape))

    def advance(self, mode: int, actions: Array, slots: Any = ALL) -> Transition:
        """One call of `loops.advance` on these slots, with an int64 action for each."""
        setup = self.setup
        memory = self.memory if slots is ALL else self.memory.take(slots, axis=0)
        count = len(memory)
        shape = (count, *setup.team_shape)
        observations = np.empty((*shape, setup.observation_size), np.float32)
        rewards, flags, scores = np.empty(shape), np.empty((4, count), np.bool_), np.empty(count)
        config = setup.layout.config
        ended = setup.advance(
            memory, config, self.limits, mode, actions, observations, rewards, flags, scores
        )
        if ended < 0:
            self.refuse(ended, actions)
        if slots is not ALL:
            self.memory[slots] = memory
        return Transition(observations, rewards, flags, scores, ended)

    def refuse(self, code: int, actions: Array) -> NoReturn:
        """Raise the error for a refusal of `loops.advance`."""
        if code == loops.NEEDS_RESET:
            raise ResetNeeded("an episode is over or has not begun; call reset before step")
        wrong = actions[(actions < self.limits[0]) | (actions >= self.limits[1])]
        self.refuse_action(int(wrong[0]))

    def refuse_action(self, action: Any) -> NoReturn:
        """Raise the error for something that is not an action of this task."""
        refuse_action(action, len(self.setup.action_names))


def checked_actions(actions: Any, shape: tuple[int, ...]) -> Array:
    """Integers of this shape, in the one form that the loops are compiled for."""
    given = np.asarray(actions)
    if given.shape != shape or given.dtype.kind not in "iu":
        raise ValueError(
            f"actions must be integers of shape {shape}, not {given.dtype} of shape {given.shape}"
        )
    return given if given.dtype == np.int64 and given.flags.carray else given.astype(np.int64, "C")


def refuse_action(action: Any, count: int) -> NoReturn:
    """Raise the error for something that is none of `count` actions."""
    raise ValueError(f"action must be an integer from 0 to {count - 1}, not {action!r:.80}")
