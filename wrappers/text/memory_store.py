"""Any store with `reset`, `add` and `search`, as a language agent's memory."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, Protocol

import gymnasium as gym

from memenvs.engine.words import counted, join
from memenvs.support.checks import checked_flag, checked_integer
from memenvs.wrappers.text.base import MAX_MEMORY, Outcome, TextMemory, Transcript, Turn
from memenvs.wrappers.text.driver import Driver
from memenvs.wrappers.text.moves import Move

FOUND = "## From your memory\n"
_PLACE = re.compile(r"\[([0-9]{1,18})(?:\.([0-9]{1,18}))?\]")


class Memory(Protocol):
    """What a memory of your own needs. Any method may be `async`.

    It may also have `end_episode(score: float)`, `close()`, and `stored()`, which gives the texts
    that it holds.
    """

    def reset(self) -> None:
        """Forget everything."""

    def add(self, text: str) -> None:
        """Take in one turn: the observation, and under it "> " and the move."""

    def search(self, query: str, k: int) -> list[str]:
        """At most `k` texts that bear on the query, the most useful first."""


def check_memory(memory: Any) -> None:
    """Refuse a class or an object that lacks one of the three methods."""
    if missing := [m for m in ("reset", "add", "search") if not callable(getattr(memory, m, None))]:
        name = getattr(memory, "__name__", type(memory).__name__)
        raise ValueError(f"a memory needs reset, add and search, and {name} lacks {join(missing)}")


class MemoryStore(TextMemory):
    """Adds each turn to a `Memory`, and shows what it finds for the current observation.

    Whatever the memory returns, the agent sees at most `k` texts, in at most `characters`. A text
    that does not fit is left out, or cut if it is the first. If every text begins with its place
    in time, such as "[12]" or "[12.3]", they are shown in that order. `turns` also shows the last
    so many turns as they happened, and None all of them.

    Each episode begins with `memory.reset()`, unless the memory is `lasting`: then only the first
    does, and an episode's last observation is added too. `end_episode` gets the score, if the
    memory has that method. An episode of a lasting memory that is left unfinished scores 0.
    `close` closes the memory too.
    """

    def __init__(
        self,
        env: gym.Env[str, str],
        memory: Memory | type[Memory],
        *,
        k: int = 10,
        characters: int = 2000,
        turns: int | None = 0,
        lasting: bool = False,
        code: bool | None = None,
        find_move: Callable[[str], str] | None = None,
    ) -> None:
        check_memory(memory)
        self.k = checked_integer("k", k, 1, 100_000)
        self.characters = checked_integer("characters", characters, 1, MAX_MEMORY)
        self.turns = None if turns is None else checked_integer("turns", turns, 0, MAX_MEMORY)
        self.lasting = checked_flag("lasting", lasting)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            memory=memory,
            k=self.k,
            characters=self.characters,
            turns=self.turns,
            lasting=lasting,
            code=code,
            find_move=find_move,
            _disable_deepcopy=True,
        )
        room = self.characters + MAX_MEMORY * (self.turns != 0)
        TextMemory.__init__(self, env, room, code, find_move)
        self.memory: Memory = memory() if isinstance(memory, type) else memory
        # A driver that is given stays its giver's to close.
        self._driver = self.memory if isinstance(self.memory, Driver) else Driver(self.memory)
        self.needs_reset = True  # set to False to keep what a lasting memory already holds
        self._playing = False

    def advance(self, move: Move) -> tuple[Turn, Outcome]:
        turn, outcome = super().advance(move)
        self._return += float(outcome.reward)
        return turn, outcome

    def close(self) -> None:
        try:
            if self._driver is not self.memory:
                self._driver.close()
        finally:
            super().close()

    def _instructions(self) -> str:
        source = "earlier turns and games" if self.lasting else "earlier turns"
        found = f"Above the current turn you see what a search of your memory of {source} has found"
        if self.turns == 0:
            return f"{found}, and nothing else of them. Some of it may no longer hold."
        kept = "all turns" if self.turns is None else f"the last {counted(self.turns, 'turn')}"
        return f"{found}, and {kept} of this game. Some of it may no longer hold."

    def _forget(self) -> None:
        if self.needs_reset or not self.lasting:
            self._driver.reset()
        elif self._playing:
            self._driver.end_episode(0.0)
        self.needs_reset, self._playing = False, True
        self._transcript = Transcript(MAX_MEMORY, self.turns)
        self._turn = self._left_out = 0
        self._return = 0.0

    def _record(self, turn: Turn) -> None:
        self._turn += 1
        self._transcript.put(self._turn, f"{turn}\n")
        self._transcript.trim()
        self._driver.add(str(turn))

    def _end(self, info: dict[str, Any]) -> None:
        if self.lasting:
            self._driver.add(self.now or "")
        self._playing = False
        self._driver.end_episode(float(info.get("score", self._return)))

    def _recall(self) -> str:
        # Nobody replies to an episode's last context, and a search may cost tokens.
        shown = self._fitted(self._driver.search(self.now or "", self.k)) if self._playing else []
        if all(map(_place, shown)):
            shown.sort(key=_place)
        found = FOUND + ("\n".join(shown) or "(nothing)")
        return f"{found}\n\n{self._transcript.section}".strip()

    def _fitted(self, texts: list[str]) -> list[str]:
        shown: list[str] = []
        room = self.characters
        for text in texts:
            self._left_out += len(text) > room
            if len(text) <= room or not shown:
                shown.append(text[:room])
                room -= len(shown[-1]) + 1  # and its line break
        return shown

    def _figures(self) -> dict[str, int]:
        return {"dropped_turns": self._transcript.overflowed, "texts_over_limit": self._left_out}


def _place(text: str) -> tuple[int, ...]:
    found = _PLACE.match(text)
    return tuple(map(int, found.groups("0"))) if found else ()
