"""One environment of a multi-agent task, in one view: what PettingZoo and evaluation both drive."""

from __future__ import annotations

import array
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from memenvs.engine import loops
from memenvs.engine.batch import Batch
from memenvs.engine.rules import NO_MOVE
from memenvs.engine.seeds import TRAINING_LIMIT, checked_seed
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.engine.views import MAX_REPLY, View

WAIT = 0  # what text that is no command does, since the rest of the team must move on


class TeamStep(NamedTuple):
    """One step of a team. `score` and `success` mean something once the episode has ended."""

    observations: Sequence[Any]
    rewards: list[float]
    terminated: bool
    truncated: bool
    success: bool
    score: float


class Team:
    """Observations, actions and rewards are sequences with one entry for each member."""

    def __init__(self, setup: Setup, view: str | None) -> None:
        if not setup.team_shape:
            raise ValueError(f"{setup.id} has a single agent; make it with gymnasium.make")
        self.setup = setup
        self.size = setup.team_shape[0]
        self.view = View(setup, view)
        self.batch = Batch(setup, 1)
        self._arrays = np.zeros((self.size, setup.observation_size), np.float32)

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> Sequence[Any]:
        """Begin an episode. Without a seed, the random stream goes on from the last one."""
        if seed is None and not self.batch.started:
            seed = int(np.random.default_rng().integers(TRAINING_LIMIT))
        seeds = np.array([] if seed is None else [checked_seed(seed)], np.uint64)
        self._arrays = self.batch.restart(seeds, slice(len(seeds)), [0], options or {})[0]
        return self._show(())

    def step(self, actions: Sequence[Any]) -> TeamStep:
        """Move every member at once. A refused action changes nothing."""
        numbers, replies = self._parse_all(actions)
        transition = self.batch.step(np.asarray(numbers)[None])
        self._arrays = transition.observations[0]
        flags = transition.flags[:, 0].tolist()
        return TeamStep(
            self._show(replies),
            transition.rewards[0].tolist(),
            flags[loops.TERMINATED],
            flags[loops.TRUNCATED],
            flags[loops.SUCCEEDED],
            transition.scores.item(),
        )

    def parse(self, member: int, action: Any) -> tuple[int, str]:
        """A member's action as a number, and the reply if it is text but no command."""
        if self.view.is_text:
            number, reply = self.view.parse(action, self._arrays[member])
            return (WAIT if number == NO_MOVE else number), reply
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < len(self.setup.action_names):
            self.batch.refuse_action(action)
        return number, ""

    def masks(self) -> Array:
        """Each member's int8 action mask. Ask before the observations are handed to anyone."""
        return self.setup.masks(self._arrays)

    def _parse_all(self, actions: Sequence[Any]) -> tuple[Sequence[int], Sequence[str]]:
        if not self.view.is_text:
            try:
                return array.array("q", actions), ()  # integers only; the batch checks their range
            except (TypeError, OverflowError):
                pass  # `parse` names the action at fault
        parsed = [self.parse(member, action) for member, action in enumerate(actions)]
        numbers, replies = zip(*parsed, strict=True)
        return numbers, replies

    def _show(self, replies: Sequence[str]) -> Sequence[Any]:
        if self.view.is_text:
            texts = [self.setup.words.describe(observation) for observation in self._arrays]
            for member, reply in enumerate(replies):
                if reply:
                    texts[member] = f"{reply[: MAX_REPLY - 1]}\n{texts[member]}"
            return texts
        if self.view.name == "state":
            hidden = self.setup.hidden(self.batch.memory).repeat(self.size, axis=0)
            return list(np.concatenate([self._arrays, hidden], axis=1))
        return list(self.view.show(self.batch, self._arrays))
