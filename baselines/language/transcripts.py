"""One episode's records, as append-only JSON Lines.

A context that repeats much of the one before is stored without those parts, so that a full history
does not make a file grow with the square of its episode.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from memenvs.support.files import read_text
from memenvs.support.migrations import newest, upgraded
from memenvs.support.records import convert

TRANSCRIPTS = "transcripts"
MAX_TRANSCRIPT_BYTES = 2**31
MAX_CONTEXT = 2**26  # characters
SHORTEST_REPEAT = 256  # characters
PAID = ("turn", "empty", "cut", "memory")  # the types of record that cost tokens

Record = dict[str, Any]


# The fields that are read back from each type of record.
class _Line(TypedDict):
    type: str
    context: NotRequired[str]
    repeats: NotRequired[list[tuple[int, int, int]]]


class _Empty(_Line):
    prompt_tokens: int
    completion_tokens: int
    estimated: bool


class _Turn(_Empty):
    turn: int
    reply: str


class _Error(_Line):
    message: str


class _End(_Line):
    score: float
    is_success: bool
    total_reward: float
    turns: int
    invalid_moves: int
    memory_errors: int
    counts: dict[str, int]
    memory: NotRequired[dict[str, float]]
    questions: NotRequired[list[tuple[list[str], int, bool, bool | None, bool]]]


_KINDS: dict[str, Any] = dict.fromkeys(PAID, _Empty) | {"turn": _Turn, "error": _Error, "end": _End}


class Transcript:
    """Read it to its end before appending. With no folder, nothing is written."""

    def __init__(self, folder: Path | None, episode: int) -> None:
        self.path = folder and folder / TRANSCRIPTS / f"{episode:06d}.jsonl"
        self.is_started = False  # in today's format
        self._context = ""  # the latest

    def __iter__(self) -> Iterator[Record]:
        """The records, with whole contexts. A line that a crash cut short is skipped."""
        if self.path is None or not self.path.exists():
            return
        version: Record = {"format_version": newest("transcript")}
        self._context = ""
        for number, line in enumerate(read_text(self.path, MAX_TRANSCRIPT_BYTES).split("\n"), 1):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                continue
            where = f"{self.path}, line {number}"
            kind = convert(record, _Line, where)["type"]
            convert(record, _KINDS.get(kind, _Line), where)
            if kind == "start":
                version = {"format_version": record.get("format_version")}
                self.is_started = version["format_version"] == newest("transcript")
            if kind == "turn" or "context" in record:
                record["context"] = self._context = _whole(record, self._context, where)
            yield upgraded("transcript", record | version, self.path)

    def append(self, kind: str, **fields: Any) -> None:
        if kind == "start":
            self.is_started, fields = True, {"format_version": newest("transcript"), **fields}
        if self.path is None:
            return
        if "context" in fields:
            previous, self._context = self._context, fields["context"]
            fields |= _without_repeats(self._context, previous)
        self.path.parent.mkdir(exist_ok=True)
        line = json.dumps({"type": kind, **fields}) + "\n"
        with open(self.path, "a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                line = line if file.read(1) == b"\n" else f"\n{line}"
            file.write(line.encode())


def _without_repeats(context: str, previous: str) -> Record:
    """The new text, and for each repeat its place in that text and its span in the previous one."""
    new, done, place, stride = "", 0, 0, SHORTEST_REPEAT // 8
    repeats: list[tuple[int, int, int]] = []
    while len(piece := context[place : place + SHORTEST_REPEAT]) == SHORTEST_REPEAT:
        if (start := previous.find(piece)) < 0:
            place, stride = place + stride, stride + stride // 4
            continue
        length = step = SHORTEST_REPEAT
        while step:  # it doubles while the two agree, and then halves
            more = context[place + length : place + length + step]
            agree = bool(more) and previous.startswith(more, start + length)
            length, step = (length + len(more), 2 * step) if agree else (length, step // 2)
        new += context[done:place]
        repeats.append((len(new), start, start + length))
        done = place = place + length
        stride = SHORTEST_REPEAT // 8
    return {"context": new + context[done:], "repeats": repeats} if repeats else {}


def _whole(record: Record, previous: str, where: str) -> str:
    repeats, parts, done = record.pop("repeats", ()), [], 0
    fits = all(0 <= start <= end <= len(previous) for _, start, end in repeats)
    if "context" not in record or not fits or sum(r[2] - r[1] for r in repeats) > MAX_CONTEXT:
        raise ValueError(f"{where} is not valid: its context is missing, or the one before it")
    for place, start, end in repeats:
        parts += [record["context"][done:place], previous[start:end]]
        done = place
    return "".join([*parts, record["context"][done:]])


def transcripts_in(folder: Path) -> Iterator[tuple[int, Transcript]]:
    """Each episode that was begun, in order."""
    for path in sorted((folder / TRANSCRIPTS).glob("*.jsonl")):
        if re.fullmatch("[0-9]{6}", path.stem):
            yield int(path.stem), Transcript(folder, int(path.stem))


def tokens_in(record: Record) -> int:
    """What the request behind a record cost; 0 if there was none."""
    paid = record["type"] in PAID
    return int(record["prompt_tokens"] + record["completion_tokens"]) if paid else 0
