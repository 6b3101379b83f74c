"""Many environments of one task in one block of memory: what every adapter drives."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np
from gymnasium.error import ResetNeeded

from memenvs.engine import loops
from memenvs.engine.rules import DUE, NO_MOVE, TIMED_OUT
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array, scalar_fields
from memenvs.engine.streams import start_streams

MAX_SLOTS = 2**24
MAX_BYTES = 2**33  # state and one set of observations


class Transition(NamedTuple):
    """One step of every slot. With several agents, the first two have an axis for them."""

    observations: Array
    rewards: Array
    flags: Array  # rows loops.TERMINATED, TRUNCATED, SUCCEEDED and ENDED
    scores: Array  # 0 where the episode goes on
    ended: int


class Batch:
    """`size` environments. `memory` is their whole state, so a copy of it is a checkpoint."""

    def __init__(self, setup: Setup, size: int, accepts_no_move: bool = False) -> None:
        if not isinstance(size, int | np.integer) or not 1 <= size <= MAX_SLOTS:
            raise ValueError(f"num_envs must be an integer from 1 to {MAX_SLOTS:,}, not {size!r}")
        self.setup = setup
        self.size = int(size)
        self.shape = (self.size, *setup.team_shape)  # of actions and rewards
        needed = self.size * setup.layout.row_bytes
        needed += 4 * setup.observation_size * int(np.prod(self.shape))
        if needed > MAX_BYTES:
            raise ValueError(
                f"{size:,} environments of {setup.id} need {needed / 2**30:.1f} GiB, and the "
                f"limit is {MAX_BYTES // 2**30} GiB; use fewer, or smaller dials"
            )
        self.memory = np.zeros((self.size, setup.layout.row_bytes), np.uint8)
        self.column("outcome")[:] = TIMED_OUT
        self.started = False
        lowest = NO_MOVE if accepts_no_move else 0
        self.limits = np.array([lowest, len(setup.action_names), setup.time_limit], np.int64)

    def column(self, name: str) -> Array:
        """A scalar state field of every slot, as a view."""
        return self.setup.layout.column(self.memory, name)

    def state(self, slot: int = 0) -> Any:
        """One slot's state, with named fields. For drawing, probing and tests, never for play."""
        return self.setup.layout.view(self.memory[slot])

    def public(self) -> dict[str, Array]:
        """The state fields that the task publishes in `info`."""
        fields = scalar_fields(self.setup.task.state)
        return {name: self.column(name).astype(fields[name][2]) for name in self.setup.task.public}

    def first(self, names: Iterable[str]) -> dict[str, Any]:
        """Scalar state fields of slot 0 as Python values, far more cheaply than `column`."""
        fields, values, data = scalar_fields(self.setup.task.state), {}, self.memory.data
        for name in names:
            offset, code, kind = fields[name]
            values[name] = kind(struct.unpack_from(code, data, offset)[0])
        return values

    def seed(self, seeds: Array, slots: Any = slice(None)) -> None:
        """Restart these slots' random streams from uint64 seeds."""
        self.column("stream")[slots] = start_streams(seeds)

    def reset(self, slots: Any = slice(None)) -> Array:
        """Begin new episodes in these slots, and return the observations of all."""
        self.column("outcome")[slots] = DUE
        self.started = True
        return self.look()

    def look(self) -> Array:
        """The current observations."""
        return self._advance(loops.LOOK, np.zeros(self.shape, np.int64)).observations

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
                    task.options[name](self.state(slot), self.setup.dials, value)
        except BaseException:
            self.memory[:], self.started = before
            raise
        return self.look()

    def step(self, actions: Any, reset_ended: bool = False) -> Transition:
        """Step every slot. With `reset_ended`, a slot whose episode is over resets instead."""
        if not self.started:
            raise ResetNeeded("call reset before the first step")
        actions = np.asarray(actions)
        if actions.shape != self.shape or actions.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be integers of shape {self.shape}, "
                f"not {actions.dtype} of shape {actions.shape}"
            )
        actions = np.require(actions, np.int64, ("C", "W"))
        transition = self._advance(loops.STEP_OR_RESET if reset_ended else loops.STEP, actions)
        if transition.ended < 0:
            self.refuse(transition.ended, actions)
        return transition

    def refuse(self, code: int, actions: Array) -> NoReturn:
        """Raise the error for a refusal of `loops.advance`."""
        if code == loops.NEEDS_RESET:
            raise ResetNeeded("an episode is over or has not begun; call reset before step")
        wrong = actions[(actions < self.limits[0]) | (actions >= self.limits[1])]
        self.refuse_action(int(wrong[0]))

    def refuse_action(self, action: Any) -> NoReturn:
        """Raise the error for something that is not an action of this task."""
        last = len(self.setup.action_names) - 1
        raise ValueError(f"action must be an integer from 0 to {last}, not {action!r:.80}")

    def _advance(self, mode: int, actions: Array) -> Transition:
        setup = self.setup
        outputs = (
            np.empty((*self.shape, setup.observation_size), np.float32),
            np.empty(self.shape),
            np.empty((4, self.size), np.bool_),
            np.empty(self.size),
        )
        config = setup.layout.config
        ended = setup.advance(self.memory, config, self.limits, mode, actions, *outputs)
        return Transition(*outputs, ended)
