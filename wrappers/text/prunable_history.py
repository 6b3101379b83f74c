"""A history in which the agent replaces chosen turns with a summary."""

from __future__ import annotations

import re
from collections.abc import Callable

import gymnasium as gym

from memenvs.support.checks import checked_integer
from memenvs.wrappers.text.base import MAX_MEMORY, TextMemory, Transcript, Turn
from memenvs.wrappers.text.replies import Tag

_SPAN = re.compile(r"([0-9]{1,20})(?:\s*(?:-|\u2013|\.\.|to)\s*([0-9]{1,20}))?")


class PrunableHistory(TextMemory):
    """Shows numbered earlier turns, which `<prune ids="1-3,5">summary</prune>` replaces.

    After Memory-as-Action (arXiv 2510.12635). The summary takes the place and the number of the
    first turn that it replaces, and can be pruned again; an empty one just deletes. A history over
    `characters` loses its oldest entries, summaries too. `info["pruned"]` counts the entries that a
    step replaced, which is where that paper cuts a trajectory for training.
    """

    tags = ("prune",)

    def __init__(
        self,
        env: gym.Env[str, str],
        *,
        characters: int | None = None,
        code: bool | None = None,
        find_move: Callable[[str], str] | None = None,
    ) -> None:
        if characters is not None:
            characters = checked_integer("characters", characters, 1, MAX_MEMORY)
        gym.utils.RecordConstructorArgs.__init__(
            self, characters=characters, code=code, find_move=find_move, _disable_deepcopy=True
        )
        self.characters = characters
        TextMemory.__init__(self, env, characters or MAX_MEMORY, code, find_move)
        self._forget()

    def _instructions(self) -> str:
        limit = ""
        if self.characters is not None:
            limit = f" Beyond {self.characters:,} characters, the oldest entries are lost."
        return (
            "Above the current turn you see earlier turns, each with a number. Keep them short: "
            'in any reply, <prune ids="1-3,5">summary</prune> replaces those turns with your '
            f"summary, which you can prune again later.{limit}"
        )

    def _forget(self) -> None:
        self._transcript = Transcript(self.characters or MAX_MEMORY)
        self._turn = self._pruned = 0

    def _record(self, turn: Turn) -> None:
        self._turn += 1
        self._transcript.put(self._turn, f"[{self._turn}] {turn}\n")

    def _edit(self, tags: list[Tag], reply: str) -> None:
        self._pruned = 0
        for tag in tags:
            self._prune(tag)
        self._transcript.trim()

    def _prune(self, tag: Tag) -> None:
        spans = [(int(first), int(last or first)) for first, last in _SPAN.findall(tag.attributes)]
        chosen = [
            number
            for number in self._transcript.entries
            if any(first <= number <= last for first, last in spans)
        ]
        if not chosen:
            self._remarks.append("A prune was refused: its ids named no earlier turn.")
            return
        self._pruned += len(chosen)
        if summary := tag.text.strip():
            first = chosen.pop(0)
            self._transcript.put(first, f"[{first}] Summary: {summary}\n")
        for number in chosen:
            self._transcript.remove(number)

    def _recall(self) -> str:
        return self._transcript.section

    def _figures(self) -> dict[str, int]:
        dropped = self._transcript.overflowed if self.characters is None else 0
        return {"pruned": self._pruned, "dropped_turns": dropped}
