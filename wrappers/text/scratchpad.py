"""One bounded note, rewritten each turn."""

from __future__ import annotations

from collections.abc import Callable

import gymnasium as gym

from memenvs.support.checks import checked_flag, checked_integer
from memenvs.wrappers.text.base import MAX_MEMORY, MAX_REPLY, TextMemory, Turn
from memenvs.wrappers.text.replies import Tag


class Scratchpad(TextMemory):
    """The agent sees its last `<note>` and the current observation, and nothing older.

    After MEM1 (arXiv 2506.15841). A reply with no note leaves an empty one, and a note is cut to
    `characters`. `last_move` also shows the last move, as MEM1 does; that is a second notepad.

    With `tail`, after Delethink (arXiv 2510.06557), the note is the last `characters` of the raw
    reply, reasoning included, and the first `head` characters of the first reply stay for good.
    """

    tags = ("note",)

    def __init__(
        self,
        env: gym.Env[str, str],
        *,
        characters: int = 500,
        tail: bool = False,
        head: int = 0,
        last_move: bool = False,
        code: bool | None = None,
        find_move: Callable[[str], str] | None = None,
    ) -> None:
        self.characters = checked_integer("characters", characters, 1, MAX_MEMORY)
        self.tail = checked_flag("tail", tail)
        self.head = checked_integer("head", head, 0, MAX_MEMORY)
        self.last_move = checked_flag("last_move", last_move)
        if head and not tail:
            raise ValueError("head keeps the start of the first raw reply, so it needs tail=True")
        gym.utils.RecordConstructorArgs.__init__(
            self,
            characters=self.characters,
            tail=tail,
            head=self.head,
            last_move=last_move,
            code=code,
            find_move=find_move,
            _disable_deepcopy=True,
        )
        room = self.characters + self.head + last_move * MAX_REPLY
        TextMemory.__init__(self, env, room, code, find_move)
        self._forget()

    def _instructions(self) -> str:
        if self.tail:
            first = f", and the first {self.head:,} of your first reply" * bool(self.head)
            return (
                f"You will not see earlier turns, only the last {self.characters:,} characters of "
                f"your last reply{first}. So end each reply with all that you will need later."
            )
        return (
            "You will not see earlier turns, only the note from your last reply. In every reply, "
            "write all that you will need later as <note>text</note>, in at most "
            f"{self.characters:,} characters. It replaces the old note, so repeat what still "
            "matters. A reply with no note leaves you with none."
        )

    def _forget(self) -> None:
        self.note = ""
        self._opening: str | None = None
        self._move: str | None = None

    def _record(self, turn: Turn) -> None:
        self._move = turn.move[:MAX_REPLY]

    def _edit(self, tags: list[Tag], reply: str) -> None:
        if self._opening is None:
            self._opening = reply[: self.head]
        if self.tail:
            self.note = reply[-self.characters :]
            return
        note = tags[-1].text.strip() if tags else ""
        if len(note) > self.characters:
            self._remarks.append(f"Your note was cut to {self.characters:,} characters.")
        self.note = note[: self.characters]

    def _recall(self) -> str:
        heading = "## End of your last reply" if self.tail else "## Your note"
        parts = [f"{heading}\n{self.note or '(empty)'}"]
        if self._opening:
            parts.insert(0, f"## Start of your first reply\n{self._opening}")
        if self.last_move and self._move is not None:
            parts.append(f"## Your last move\n{self._move}")
        return "\n\n".join(parts)
