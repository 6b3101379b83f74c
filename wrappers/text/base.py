"""What the text memories share: the observation is a whole context, the action a whole reply."""

from __future__ import annotations

import abc
import collections
from collections.abc import Callable
from typing import Any, ClassVar, SupportsFloat

import gymnasium as gym

from memenvs.engine.text_space import Prose
from memenvs.wrappers.text.replies import Tag, find_move, split_reply

MAX_REPLY = 200_000  # characters; a longer reply is not read, and passes on an empty move
MAX_MEMORY = 1_000_000  # characters that any memory may hold
NOW = "## Now\n"
_REMARKS_ROOM = 2000


class AnyText(Prose):
    """Any string up to `max_length`, since an agent may keep its notes in any script."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


class TextMemory(gym.Wrapper[str, str, str, str], gym.utils.RecordConstructorArgs, abc.ABC):
    """Subclasses say what is kept, and how it is shown above the current observation."""

    tags: ClassVar[tuple[str, ...]] = ()  # the tags by which a reply works this memory

    def __init__(
        self,
        env: gym.Env[str, str],
        room: int,
        code: bool | None,
        find_move: Callable[[str], str] | None,
    ) -> None:
        gym.Wrapper.__init__(self, env)
        seen = env.observation_space
        if not isinstance(seen, gym.spaces.Text) or not isinstance(
            env.action_space, gym.spaces.Text
        ):
            raise ValueError(
                f"{type(self).__name__} needs Text observations and actions, not "
                f"{seen!r:.60} and {env.action_space!r:.60}; make the task with view='text'"
            )
        self.observation_space = AnyText(seen.max_length + room + _REMARKS_ROOM)
        self.action_space = AnyText(MAX_REPLY)
        self.code = env.metadata.get("action_format") == "python" if code is None else code
        self.peak_context_size = 0
        self._find_move = find_move
        self._observation: str | None = None
        self._remarks: list[str] = []

    @abc.abstractmethod
    def _instructions(self) -> str:
        """How this memory works, for the agent."""

    @abc.abstractmethod
    def _forget(self) -> None:
        """Begin an episode."""

    @abc.abstractmethod
    def _remember(self, observation: str, move: str, tags: list[Tag], reply: str) -> None:
        """Take in a turn. Whatever could not be done goes to `_remarks`."""

    @abc.abstractmethod
    def _recall(self) -> str:
        """What is kept, under a heading; or "" to show the observation alone."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.peak_context_size = 0
        self._remarks = []
        self._forget()
        ending = (
            "Give your program in one fenced ```python block."
            if self.code
            else "Give exactly one command, as <action>command</action>."
        )
        parts = [info.get("instructions", ""), f"{self._instructions()} {ending}"]
        instructions = "\n\n".join(part for part in parts if part)
        return self._present(observation, {**info, "instructions": instructions}, "")

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        if not isinstance(action, str):
            raise ValueError(f"the action must be a reply, as a string, not {action!r:.80}")
        if self._observation is None:
            raise gym.error.ResetNeeded("call reset before the first step")
        reply = action if len(action) <= MAX_REPLY else ""
        tags, rest = split_reply(reply, self.tags, self.code)
        move = self._find_move(rest) if self._find_move else find_move(rest, code=self.code)
        observation, reward, terminated, truncated, info = self.env.step(move)
        self._remarks = []
        if len(action) > MAX_REPLY:
            self._remarks.append(f"A reply of over {MAX_REPLY:,} characters is not read.")
        self._remember(self._observation, move, tags, reply)
        context, info = self._present(observation, dict(info), move)
        return context, reward, terminated, truncated, info

    def _present(
        self, observation: str, info: dict[str, Any], move: str
    ) -> tuple[str, dict[str, Any]]:
        self._observation = observation
        # Remarks are fixed sentences: one that quoted the agent would be a second notepad.
        kept = "\n".join([self._recall(), *(f"({each})" for each in dict.fromkeys(self._remarks))])
        context = f"{kept.strip()}\n\n{NOW}{observation}" if kept else observation
        self.peak_context_size = max(self.peak_context_size, len(context))
        info["move"] = move
        info["memory_errors"] = len(self._remarks)
        info["context_size"] = len(context)
        info["peak_context_size"] = self.peak_context_size
        return context, info


class Transcript:
    """Entries in order, each under a number, of which the oldest go when it is over its limits."""

    def __init__(self, characters: int, entries: int | None = None) -> None:
        self.characters = characters
        self.most_entries = entries
        self.entries: collections.OrderedDict[int, str] = collections.OrderedDict()
        self.size = 0

    def put(self, number: int, text: str) -> None:
        """Add an entry at the end, or replace one where it stands."""
        self.size += len(text) - len(self.entries.get(number, ""))
        self.entries[number] = text

    def remove(self, number: int) -> None:
        self.size -= len(self.entries.pop(number))

    def trim(self) -> None:
        most = len(self.entries) if self.most_entries is None else self.most_entries
        while self.size > self.characters or len(self.entries) > most:
            self.remove(next(iter(self.entries)))

    def __str__(self) -> str:
        return "".join(self.entries.values())
