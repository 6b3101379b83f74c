"""What the readers share: finding sentences in a context, and writing a whole reply."""

from __future__ import annotations

import abc
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from memenvs.baselines.language.memories import cupmem, graph
from memenvs.baselines.language.memories.llm import Messages
from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.wrappers import Notebook, PrunableHistory, Scratchpad
from memenvs.wrappers.text.base import NOW, TextMemory

Meaning = TypeVar("Meaning")
Triplet = Sequence[str]
LABEL = re.compile(r"^\[([0-9]+)[0-9.]*\] (?:Summary: )?")
LONGEST_SENTENCE = 20  # words
_SUMMARY = len("[1000000] Summary: \n")  # what a pruned history puts around a note


class Asked(NamedTuple):
    """One question of an episode, and how it was answered."""

    kinds: Sequence[str]
    age: int  # turns since the last statement about what it concerns
    right: bool
    stale: bool | None  # None where the question has no value that could go stale
    read: bool  # whether the reader finds any fact in what was shown with it


class Reading(abc.ABC):
    """One task, as a flawless model reads it.

    Only `mark` keeps anything between calls, and nothing else uses what it keeps. So each reply is
    a function of what the memory shows.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abc.abstractmethod
    def answer(self, shown: str, question: Observation) -> int:
        """The action that follows from the text, with a guess where it leaves that open."""

    @abc.abstractmethod
    def note(self, text: str) -> tuple[list[str], list[int]]:
        """The entries of a note of all that matters, and their places, the most useful first."""

    @abc.abstractmethod
    def mark(self, observation: Observation, action: int, right: bool, shown: str) -> Asked | None:
        """Follow the episode by one turn, as its player sees it, and mark any question."""

    @abc.abstractmethod
    def triplets(self, turn: str) -> list[Triplet]:
        """For a graph: the facts of one turn."""

    @abc.abstractmethod
    def outdated(self, facts: Sequence[Triplet]) -> list[int]:
        """For a graph: the places of the facts that later ones have made useless."""

    def updates(self, known: str, turn: str) -> list[Triplet]:
        """For a profile: the facts that a turn sets."""
        return self.triplets(turn)

    def dependants(self, changed: Sequence[Triplet], others: Sequence[Triplet]) -> list[int]:
        """For a profile: the places of the facts that are tied to a changed one."""
        return []

    def consult(self, messages: Messages) -> str:
        """Answer a call by one of our memories, whose prompts are known."""
        task, material = messages[0]["content"], messages[-1]["content"]
        if task == graph.EXTRACT:
            return "\n".join(map(", ".join, self.triplets(material)))
        if task == cupmem.UPDATE:
            return "\n".join(map(" | ".join, self.updates(*material.split(cupmem.TURN, 1))))
        if task == graph.PRUNE:
            places = self.outdated(_listed(material))
        elif task == cupmem.REVIEW:
            changed, others = map(_listed, material.split(cupmem.OTHERS, 1))
            places = self.dependants(changed[1:], others)
        else:
            raise ValueError(
                "the reader is a script, and answers the calls of graph and cupmem alone; a memory "
                "that calls llm with other prompts needs a real model, or a client of its own"
            )
        return ", ".join(str(place + 1) for place in places) or "none"


def _listed(lines: str) -> list[Triplet]:
    return [re.sub(r"^[0-9]+\. ", "", line).split(", ") for line in lines.split("\n")]


def sentences_in(line: str, meanings: Mapping[str, Meaning]) -> Iterator[Meaning]:
    """Of the known sentences in a line, which are in lower case with no full stop.

    Whatever stands before one, such as a date or a bullet, is passed over.
    """
    for sentence in re.split(r"[.;](?:\s+|$)", line.lower()):
        words = sentence.strip("\"' \r").split()[-LONGEST_SENTENCE:]
        endings = (" ".join(words[start:]).lstrip("\"'") for start in range(len(words)))
        if known := next((ending for ending in endings if ending in meanings), None):
            yield meanings[known]


def reply(reading: Reading, memory: TextMemory, context: str) -> str:
    """The move for a context, with the tags that keep this memory's note current."""
    shown, _, now = context.rpartition(NOW)
    command, words = "continue", reading.setup.words
    if "?" in now.rpartition("\n")[2]:
        question = words.read(now)
        command = words.command(reading.answer(shown, question), question)
    move = f"<action>{command}</action>"
    if not memory.tags:
        return move
    entries, by_use = reading.note(f"{shown}\n{now}")

    def fitted(size: int, count: int = 1) -> list[str]:
        """As many as fit in `count` texts. The order of the entries is kept."""
        room, kept = size * count - (count - 1) * max(map(len, entries), default=0), []
        for place in by_use:
            if (room := room - len(entries[place])) >= 0:
                kept.append(place)
        texts = [""]
        for entry in map(entries.__getitem__, sorted(kept)):
            texts += [""] * (len(texts[-1]) + len(entry) > size)
            texts[-1] += entry
        return texts

    if isinstance(memory, Notebook):
        old = ",".join(re.findall(r"^\[([0-9]+)\]", shown, re.M))
        adds = [f"<add>{text}</add>" for text in fitted(memory.characters, memory.entries) if text]
        return "".join([f'<delete id="{old}"/>' * bool(old), *adds, move])
    if isinstance(memory, PrunableHistory):
        (text,) = fitted((memory.characters or 100_000) - _SUMMARY)
        return f'<prune ids="1-100000000">{text}</prune>{move}'
    assert isinstance(memory, Scratchpad)
    (text,) = fitted(memory.characters - memory.tail)
    return f"{move}\n{text}" if memory.tail else f"<note>{text}</note>{move}"
