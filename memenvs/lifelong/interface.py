"""One observation space and one action space for all the tasks of a suite."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces

from memenvs.engine.batch import checked_actions, refuse_action
from memenvs.engine.state import Array
from memenvs.engine.text_space import Prose
from memenvs.lifelong.checks import flag
from memenvs.lifelong.pools import task_spaces
from memenvs.lifelong.suites import Suite

_HEADING = "Task {}.\n"


class Interface:
    """Observations of one shape keep it. Others are flattened and padded with zeros.

    With `observe_task`, the task's index follows as one-hot numbers, or leads as a line of text.
    With `masks`, the tasks' action masks are passed on.
    """

    def __init__(
        self, suite: Suite, view: str | None, observe_task: bool, masks: bool = False
    ) -> None:
        self.suite = suite
        self.view = "array" if view is None else view
        self.observe_task = flag("observe_task", observe_task)
        self.masks = flag("masks", masks)
        self.is_text = view == "text"
        if self.masks and self.is_text:
            raise ValueError("masks are for numbered actions, and the text view takes commands")
        found: list[Any] = [task_spaces(task, self.view) for task in suite.tasks]
        observed, acted = zip(*found, strict=True)
        self.observation_space: Any
        self.action_space: Any
        if self.is_text:
            heading = len(_HEADING.format(len(suite))) * self.observe_task
            self.observation_space = Prose(max(space.max_length for space in observed) + heading)
            self.action_space = acted[0]
            return
        self.action_space = spaces.Discrete(max(space.n for space in acted))
        self.flat = self.observe_task or len({(s.shape, s.dtype) for s in observed}) > 1
        if self.flat and view == "pixels":
            raise ValueError("the pixels view needs pictures of one size, and no observe_task")
        if not self.flat:
            low = np.min([space.low for space in observed], axis=0)
            high = np.max([space.high for space in observed], axis=0)
            self.observation_space = spaces.Box(low, high, dtype=observed[0].dtype)
            return
        self.width = max(space.low.size for space in observed)
        bounds = np.zeros((2, len(suite), self.width + len(suite) * self.observe_task), np.float32)
        for task, space in enumerate(observed):
            with np.errstate(over="ignore"):
                bounds[:, task, : space.low.size] = space.low.ravel(), space.high.ravel()
        bounds[1, :, self.width :] = 1
        self.observation_space = spaces.Box(bounds[0].min(axis=0), bounds[1].max(axis=0))

    def blank(self, size: int) -> Array:
        """Room for `size` observations."""
        if self.is_text:
            return np.full(size, "", object)
        return np.zeros((size, *self.observation_space.shape), self.observation_space.dtype)

    def fit(self, observations: Any, task: int) -> Any:
        """Several observations of one task, in the shared space."""
        if not (self.observe_task if self.is_text else self.flat):
            return observations
        if self.is_text:
            return [_HEADING.format(task) + text for text in observations]
        rows = np.asarray(observations).reshape(len(observations), -1)
        padded = self.blank(len(rows))
        padded[:, : rows.shape[1]] = rows
        if self.observe_task:
            padded[:, self.width + task] = 1
        return padded

    def checked_actions(self, actions: Any, size: int) -> Array:
        """One action per slot as an array, or ValueError."""
        if self.is_text:
            listed = isinstance(actions, (list, tuple, np.ndarray)) and len(actions) == size
            if not listed or not all(isinstance(command, str) for command in actions):
                raise ValueError(
                    f"the text view takes one string per environment, not {actions!r:.80}"
                )
            return np.array(actions, object)
        given, count = checked_actions(actions, (size,)), self.action_space.n
        if given.view(np.uint64).max() >= count:  # a negative number is then a huge one
            refuse_action(given[(given < 0) | (given >= count)][0].item(), count)
        return given

    def instructions(self, task: int) -> str:
        """A task's rules, for the text view."""
        setup = self.suite.tasks[task].setup()
        assert setup is not None
        return setup.words.instructions()
