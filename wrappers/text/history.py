"""Past turns, kept as they happened."""

from __future__ import annotations

from collections.abc import Callable

import gymnasium as gym

from memenvs.engine.words import counted
from memenvs.support.checks import checked_integer
from memenvs.wrappers.text.base import MAX_MEMORY, TextMemory, Transcript, Turn


class History(TextMemory):
    """Shows earlier observations and moves above the current observation.

    By default all of them, up to a million characters; `info["dropped_turns"]` counts those that
    this limit has cost. `turns` keeps the last so many, and 0 is no memory at all. `characters`
    keeps the latest whole turns that fit. Turns are not numbered, because that would give the
    agent a clock.
    """

    def __init__(
        self,
        env: gym.Env[str, str],
        *,
        turns: int | None = None,
        characters: int | None = None,
        code: bool | None = None,
        find_move: Callable[[str], str] | None = None,
    ) -> None:
        if turns is not None:
            turns = checked_integer("turns", turns, 0, MAX_MEMORY)
        if characters is not None:
            characters = checked_integer("characters", characters, 0, MAX_MEMORY)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            turns=turns,
            characters=characters,
            code=code,
            find_move=find_move,
            _disable_deepcopy=True,
        )
        self.turns = turns
        self.characters = characters
        room = 0 if turns == 0 else MAX_MEMORY if characters is None else characters
        TextMemory.__init__(self, env, room, code, find_move)
        self._forget()

    def _instructions(self) -> str:
        if not self._room:
            return "You see only the current turn, and nothing of earlier ones."
        kept = "all earlier turns"
        if self.turns is not None:
            kept = f"only the last {counted(self.turns, 'turn')}"
        elif self.characters is not None:
            kept = "only the latest turns"
        if self.characters is not None:
            kept += f" (at most {self.characters:,} characters)"
        return f"Above the current turn you see {kept}: what you saw, and what you did."

    def _forget(self) -> None:
        self._transcript = Transcript(self._room, self.turns)
        self._turn = 0

    def _record(self, turn: Turn) -> None:
        self._turn += 1
        self._transcript.put(self._turn, f"{turn}\n")
        self._transcript.trim()

    def _recall(self) -> str:
        return self._transcript.section

    def _figures(self) -> dict[str, int]:
        return {"dropped_turns": self._transcript.overflowed if self.characters is None else 0}
