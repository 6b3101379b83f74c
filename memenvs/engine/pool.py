"""A pool of slots that play one task in one view: what every adapter drives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from memenvs.engine.batch import ALL, Batch, Transition
from memenvs.engine.rules import NO_MOVE, PLAYING
from memenvs.engine.screen import Drawable, Screen
from memenvs.engine.seeds import consecutive_seeds, plan_reset
from memenvs.engine.state import Array
from memenvs.engine.views import View

WAIT = 0  # what a member's text that is no command does, since the rest of the team must move on


class Slots(Drawable, Protocol):
    """What Gymnasium's adapters ask of a `Pool`. A lifelong stream of tasks has it too."""

    size: int
    is_text: bool

    @property
    def over(self) -> Array: ...
    def reset(self, seed: Any, options: Mapping[str, Any], mask: Any, owner: Any) -> Any: ...
    def advance(self, actions: Any, reset_ended: bool = False) -> Transition: ...
    def begin_ended(self) -> Callable[[int], Any]: ...
    def show(self) -> Any: ...
    def info(self) -> dict[str, Array]: ...
    def reset_info(self, slot: int) -> dict[str, Any]: ...
    def close(self) -> None: ...


class Pool:
    """`size` slots, each an environment. What is shown has one row for each agent of each slot."""

    def __init__(self, view: View, size: int) -> None:
        self.view = view
        self.setup = setup = view.setup
        self.is_text = view.is_text
        self.batch = Batch(setup, size, view.is_text, view.bytes_needed)
        self.size = self.batch.size
        self.rows = self.size * setup.team_size
        # The latest observations. Until the first reset only one slot's take room.
        self.arrays = np.zeros((setup.team_size, setup.observation_size), np.float32)
        self.replies: list[str] = []  # text view: each row's reply to text that was no command
        self._everyone = np.ones(self.size, bool)

    @property
    def started(self) -> bool:
        return self.batch.started

    @property
    def over(self) -> Array:
        """Whether each slot's episode has ended."""
        over: Array = self.batch.column("outcome") != PLAYING
        return over

    def reset(
        self, seed: Any, options: Mapping[str, Any], mask: Any = None, owner: Any = None
    ) -> Array:
        """Gymnasium's `reset`, with the arguments of `plan_reset`. Returns the slots it chose."""
        if mask is None and not options and (self.started if seed is None else type(seed) is int):
            if seed is not None:  # the two common cases need no plan
                self.batch.seed(consecutive_seeds(seed, self.size))
            self._keep(self.batch.reset())
            self.replies = []
            return self._everyone
        chosen, seeds, seeded = plan_reset(self.size, self.started, seed, mask, owner)
        self._keep(self.batch.restart(seeds[seeded], seeded, chosen, options))
        self._drop_replies(chosen)
        return chosen

    def advance(self, actions: Any, reset_ended: bool = False) -> Transition:
        """Step every slot, by integers or by a command for each row. A refusal changes nothing."""
        if not (self.is_text and self.batch.started):  # the batch refuses to step before a reset
            transition = self.batch.step(actions, reset_ended)
        else:
            numbers, replies = self.parse_all(actions, self.arrays)
            fresh = self.over
            transition = self.batch.step(numbers.reshape(self.batch.shape), reset_ended)
            self.replies = replies
            self._drop_replies(fresh)
        self._keep(transition.observations)
        return transition

    def begin_ended(self) -> Callable[[int], Any]:
        """Reset the slots that have ended. Returns what gives the final observation of a row."""
        name, replies = self.view.name, self.replies
        last = self.show() if name == "state" else self.arrays
        setups = self.batch.setups() if self.is_text else []
        if replies:
            self._drop_replies(self.over)
        self.arrays = self.batch.reset_ended(self.arrays)
        if name in ("array", "state"):
            return last.__getitem__
        # Words and pictures are slow to make, so the final ones are made only when asked for.
        if self.is_text:
            describe = self.view.describe
            return lambda row: describe([setups[row]], last[row, None], replies[row : row + 1])[0]
        return lambda row: self.view.show(self.batch, last[row, None])[0]

    def look(self) -> None:
        """Observe again, after `batch.memory` has been written to."""
        self._keep(self.batch.look())

    def show(self) -> Any:
        """What each row's player gets. In the array view that is `arrays` itself."""
        return self.view.show(self.batch, self.arrays, self.replies)

    def info(self) -> dict[str, Array]:
        """What every step's `info` holds, by row."""
        return self.view.info(self.batch, self.arrays)

    def reset_info(self, slot: int) -> dict[str, Any]:
        """What `info` gains when this slot begins an episode."""
        return self.batch.setup_of(slot).words.reset_info() if self.is_text else {}

    def action_masks(self) -> Array:
        """One int8 mask for each row, whatever has been done to the arrays that were shown."""
        return self.batch.masks().reshape(self.rows, -1)

    def parse_all(self, commands: Any, arrays: Array, slots: Any = ALL) -> tuple[Array, list[str]]:
        """The action for each row's command, and the reply where it is none."""
        sized = isinstance(commands, (np.ndarray, Sequence)) and not isinstance(commands, str)
        if not sized or len(commands) != len(arrays):
            raise ValueError(f"actions must be {len(arrays)} strings, not {commands!r:.80}")
        parsed = map(self.view.parse, commands, arrays, self.batch.setups(slots))
        actions, replies = zip(*parsed, strict=True)
        numbers = np.array(actions, np.int64)
        if self.setup.team_shape:
            numbers[numbers == NO_MOVE] = WAIT
        return numbers, list(replies)

    def draw(self, screen: Screen, slot: int) -> Any:
        """One slot's frame or string."""
        batch = self.batch
        return screen.draw(batch.setup_of(slot), batch.look([slot])[0], batch.state(slot))

    def close(self) -> None:
        pass

    def _keep(self, observations: Array) -> None:
        self.arrays = observations.reshape(self.rows, -1) if self.setup.team_shape else observations

    def _drop_replies(self, slots: Array) -> None:
        if any(self.replies):
            dropped = slots.repeat(self.setup.team_size).tolist()
            pairs = zip(self.replies, dropped, strict=True)
            self.replies = ["" if gone else reply for reply, gone in pairs]
