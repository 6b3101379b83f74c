"""Views: the same episode as arrays, words, pixels, or with its hidden state in sight."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from memenvs.engine.batch import ALL, Batch
from memenvs.engine.rules import LOST, NO_MOVE, WON
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array, Observation
from memenvs.engine.text_space import Prose
from memenvs.engine.words import MAX_COMMAND
from memenvs.support.plugins import load

VIEWS = ("array", "text", "pixels", "state")
MAX_REPLY = 1000


def view_name(setup: Setup, view: str | None) -> str:
    """The view that was asked for, or the task's default."""
    if view is None:
        return "text" if setup.task.family == "text" else "array"
    if view not in VIEWS:
        raise ValueError(f"view must be one of {', '.join(map(repr, VIEWS))}, not {view!r}")
    return view


def with_reply(reply: str, description: str) -> str:
    """A reply, if there is one, on a line above the description."""
    return f"{reply[: MAX_REPLY - 1]}\n{description}" if reply else description


class View:
    """Turns array observations into what the player gets, and typed text into actions."""

    def __init__(self, setup: Setup, view: str | None) -> None:
        self.setup = setup
        self.name = view_name(setup, view)
        self.is_text = self.name == "text"
        self._is_game = self.is_text and setup.task.family == "text"
        self._scalars = (*setup.public, *("outcome", "elapsed") * self._is_game)
        if self.name == "pixels":
            self._painter = load("memenvs.render.pixels:Painter")(setup.highest)

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.setup, self.name)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one agent's observation, unless it is text."""
        if self.name == "pixels":
            return tuple(self._painter.shape)
        return (self.setup.observation_size + (self.name == "state") * self.setup.hidden_size,)

    @property
    def bytes_needed(self) -> int:
        """To show one agent's observation, beyond its array."""
        return {"pixels": 1, "state": 4}.get(self.name, 0) * math.prod(self.shape)

    def observation_space(self) -> spaces.Space[Any]:
        if self.is_text:
            return Prose(self.setup.highest.words.max_length + MAX_REPLY)
        if self.name == "pixels":
            return spaces.Box(0, 255, self.shape, np.uint8)
        return spaces.Box(*self.setup.task.bounds, self.shape, np.float32)

    def action_space(self) -> spaces.Space[Any]:
        return Prose(MAX_COMMAND) if self.is_text else spaces.Discrete(len(self.setup.action_names))

    def show(
        self, batch: Batch, observations: Array, replies: Sequence[str] = (), slots: Any = ALL
    ) -> Any:
        """The array observations of these slots in this view, with one row for each agent."""
        rows = observations
        if rows.ndim != 2:
            rows = rows.reshape(-1, rows.shape[-1])
        if self.name == "array":
            return rows
        if self.name == "state":
            hidden = self.setup.hidden(batch.memory if slots is ALL else batch.memory[slots])
            if self.setup.team_shape:
                hidden = hidden.repeat(self.setup.team_size, axis=0)
            return np.concatenate([rows, hidden], axis=1)
        if self.name == "pixels":
            return self._painter.paint(rows)
        return self.describe(batch.setups(slots), rows, replies)

    def describe(
        self, setups: Sequence[Setup], rows: Array, replies: Sequence[str]
    ) -> tuple[str, ...]:
        """Each row in the words of its own rung."""
        texts = (setup.words.describe(row) for setup, row in zip(setups, rows, strict=True))
        # A team's world moves on past text that is no command, so a reply here would be a notepad.
        told = replies and not self.setup.team_shape
        return tuple(map(with_reply, replies, texts) if told else texts)

    def parse(
        self, text: Any, observation: Observation, rung: Setup | None = None
    ) -> tuple[int, str]:
        """The action for typed text, and the reply if it is not a command."""
        if not isinstance(text, str):
            raise ValueError(
                f"the text view takes a command as a string, not {text!r:.80}; "
                "for integer actions use view='array'"
            )
        if len(text) > MAX_COMMAND:
            return NO_MOVE, "That is too long. Type one short command."
        parsed = (rung or self.setup).words.parse(text, observation)
        return (NO_MOVE, parsed) if isinstance(parsed, str) else (parsed, "")

    def info(self, batch: Batch, observations: Array) -> dict[str, Array]:
        """What every step's `info` holds, for the batch's own observations of lone agents."""
        setup = self.setup
        info = batch.public() if setup.public else {}
        if setup.task.mask is not None:
            info["action_mask"] = setup.row_masks(observations, batch.memory)
        if self._is_game:
            masks = info["action_mask"] if setup.task.mask else setup.row_masks(observations)
            commands = info["admissible_commands"] = np.empty(batch.size, object)
            for slot, rung in enumerate(batch.setups()):
                commands[slot] = _admissible(rung, observations[slot], masks[slot])
            outcomes = batch.column("outcome")
            info["won"] = outcomes == WON
            info["lost"] = outcomes == LOST
            info["moves"] = batch.column("elapsed").copy()
        return info

    def single_info(self, batch: Batch, observations: Array) -> dict[str, Any]:
        """`info` for a batch of one. Building one-slot arrays would be most of a step's cost."""
        setup, task = self.setup, self.setup.task
        info = batch.first(self._scalars) if self._scalars else {}
        if task.mask is not None:
            info["action_mask"] = setup.row_masks(observations, batch.memory)[0]
        if self._is_game:
            mask = info["action_mask"] if task.mask else setup.row_masks(observations)[0]
            info["admissible_commands"] = _admissible(batch.setup_of(), observations[0], mask)
            outcome = info.pop("outcome")
            info["won"], info["lost"] = outcome == WON, outcome == LOST
            info["moves"] = info.pop("elapsed")
        return info


def _admissible(setup: Setup, observation: Observation, mask: Array) -> list[str]:
    command = setup.words.command
    return [command(action, observation) for action in mask.nonzero()[0].tolist()]
