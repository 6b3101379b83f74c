"""A task in English: observations as sentences, and typed commands as actions."""

from __future__ import annotations

import abc
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic

from memenvs.engine.dials import D
from memenvs.engine.state import Observation

MAX_COMMAND = 1000  # characters; longer text is answered without being read
_ARTICLES = frozenset({"a", "an", "the"})


class Words(abc.ABC, Generic[D]):
    """Subclass to give a task its text view. An instance keeps nothing about an episode.

    Everything is a function of the array observation, so the text cannot leak hidden state.
    Write printable ASCII only, and never echo what the player typed.
    """

    max_length: int = 4096  # of a description
    aliases: ClassVar[Mapping[str, str]] = {}  # another way to say it -> the action's name

    def __init__(self, dials: D, action_names: Sequence[str]) -> None:
        self.dials = dials
        self.action_names = action_names
        self._actions = {normalise(name): action for action, name in enumerate(action_names)}
        for alias, name in self.aliases.items():
            if normalise(name) in self._actions:
                self._actions.setdefault(normalise(alias), self._actions[normalise(name)])

    @abc.abstractmethod
    def instructions(self) -> str:
        """The rules and commands, enough to play with nothing else."""

    @abc.abstractmethod
    def describe(self, observation: Observation) -> str:
        """The observation in words."""

    @abc.abstractmethod
    def read(self, text: str) -> Observation:
        """The exact inverse of `describe`, through which the solver plays from words alone."""

    def command(self, action: int, observation: Observation) -> str:
        """Text that `parse` turns into this action."""
        return self.action_names[action]

    def parse(self, text: str, observation: Observation) -> int | str:
        """The action that the text asks for, or a helpful reply if it is not a command."""
        action = self._actions.get(normalise(text))
        if action is not None:
            return action
        names = [f"'{name}'" for name in self.action_names]
        if len(names) > 12:
            return f"That is not a command. Type one command, such as {join(names[:4], 'or')}."
        return f"That is not a command. Type one of {join(names, 'or')}."

    def reset_info(self) -> dict[str, Any]:
        """What `info` gains on reset."""
        return {"instructions": self.instructions()}


def normalise(text: str) -> str:
    """Lower case, single spaces, no articles, and no quotes or full stop around it."""
    text = unicodedata.normalize("NFKC", text).casefold()
    words = re.sub(r"""^[\s\ufeff"'`>*]+|[\s"'`*.!]+$""", "", text).split()
    # A last word is never an article: it may be a label, as in "choose a".
    return " ".join([word for word in words[:-1] if word not in _ARTICLES] + words[-1:])


def join(parts: Iterable[str], conjunction: str = "and") -> str:
    """'x', 'x and y', or 'x, y and z'."""
    *first, last = list(parts) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """'1 step' or '3 steps'."""
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
