"""Numbered entries that the agent adds, updates and deletes."""

from __future__ import annotations

import re
from collections.abc import Callable

import gymnasium as gym

from memenvs.support.checks import checked_integer
from memenvs.wrappers.text.base import MAX_MEMORY, TextMemory
from memenvs.wrappers.text.replies import Tag

_NUMBER_ROOM = 32  # for an entry's number, its brackets and its line break


class Notebook(TextMemory):
    """The agent sees its notebook and the current observation, and nothing older.

    The four operations are those of Memory-R1 (arXiv 2508.19828): `<add>text</add>`,
    `<update id="2">text</update>`, `<delete id="2"/>` and `<noop/>`. A reply may hold any number.
    The notebook has room for `entries` entries of `characters` each; a full one refuses an add.
    """

    tags = ("add", "update", "delete", "noop")

    def __init__(
        self,
        env: gym.Env[str, str],
        *,
        entries: int = 20,
        characters: int = 200,
        code: bool | None = None,
        find_move: Callable[[str], str] | None = None,
    ) -> None:
        self.entries = checked_integer("entries", entries, 1, 10_000)
        self.characters = checked_integer("characters", characters, 1, MAX_MEMORY // self.entries)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            entries=self.entries,
            characters=self.characters,
            code=code,
            find_move=find_move,
            _disable_deepcopy=True,
        )
        room = self.entries * (self.characters + _NUMBER_ROOM)
        TextMemory.__init__(self, env, room, code, find_move)
        self._forget()

    def _instructions(self) -> str:
        return (
            "You will not see earlier turns, only your notebook, which holds up to "
            f"{self.entries:,} numbered entries of {self.characters:,} characters. In any reply, "
            '<add>text</add> makes an entry, <update id="2">text</update> rewrites entry 2, and '
            '<delete id="2"/> removes it. Use as many as you need, or <noop/> for no change.'
        )

    def _forget(self) -> None:
        self.notes: dict[int, str] = {}
        self._added = 0

    def _edit(self, tags: list[Tag], reply: str) -> None:
        for tag in tags:
            if tag.name == "add":
                self._add(tag)
            elif tag.name != "noop":
                self._change(tag)

    def _add(self, tag: Tag) -> None:
        if len(self.notes) == self.entries:
            self._remarks.append("An add was refused: the notebook is full.")
        elif text := self._fitted(tag.text):
            self._added += 1
            self.notes[self._added] = text

    def _change(self, tag: Tag) -> None:
        named = tag.attributes or (tag.text if tag.name == "delete" else "")
        numbers = [int(digits[:20]) for digits in re.findall(r"[0-9]+", named)]
        for number in numbers or [0]:
            if number not in self.notes:
                self._remarks.append("An update or delete was refused: it named no entry.")
            elif tag.name == "delete":
                del self.notes[number]
            elif text := self._fitted(tag.text):
                self.notes[number] = text

    def _fitted(self, text: str) -> str:
        text = " ".join(text.split())
        if not text:
            self._remarks.append("An add or update was refused: it had no text.")
        if len(text) > self.characters:
            self._remarks.append(f"An entry was cut to {self.characters:,} characters.")
        return text[: self.characters]

    def _recall(self) -> str:
        lines = [f"[{number}] {text}" for number, text in self.notes.items()] or ["(empty)"]
        return "\n".join(["## Your notebook", *lines])
