"""A chat run's folder: its settings, and one append-only JSON Lines transcript per episode."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from memenvs.evaluation.identity import Configuration
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.files import read_text
from memenvs.support.guard import locked, refuse_other_work
from memenvs.support.migrations import newest, upgraded
from memenvs.support.records import convert, read_stored, write_stored

CONFIG_FILE = "chat.json"
TRANSCRIPTS = "transcripts"
MAX_TRANSCRIPT_BYTES = 2**31
LASTING, CONTROL = "lasting", "control"  # the two parts of a stream; the second is a folder too
PAID = ("turn", "empty", "cut", "memory")  # the types of record that cost tokens

Record = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ChatRun:
    """The content of chat.json: what must stay the same when a run is resumed."""

    id: str
    dials: dict[str, Any]
    model: str
    memory: str
    memory_options: dict[str, Any]
    temperature: float | None
    code: dict[str, str] = field(default_factory=dict)
    seeds: str = "evaluation"
    seed: int = 0
    moves: str = "text"
    merge_idle: bool = False
    stream: str | None = None
    trials: int = 1

    @property
    def departures(self) -> dict[str, Any]:
        """The ways of playing that are not at their defaults."""
        ways = (f for f in dataclasses.fields(self) if f.default is not dataclasses.MISSING)
        return {f.name: getattr(self, f.name) for f in ways if getattr(self, f.name) != f.default}

    @property
    def agent(self) -> str:
        """Runs that were played in different ways never share a name."""
        marks = {
            "idle merged": self.merge_idle,
            self.moves: self.moves != "text",
            "stream": self.stream == LASTING,
            CONTROL: self.stream == CONTROL,
            f"{self.trials} trials": self.trials > 1,
        }
        return f"{self.model} ({', '.join([self.memory, *(m for m in marks if marks[m])])})"

    @property
    def configuration(self) -> Configuration:
        settings = {"model": self.model, "memory": self.memory, "temperature": self.temperature}
        return Configuration(
            id=self.id,
            agent=self.agent,
            algo="chat",
            dials=self.dials,
            view="text",
            settings=settings | self.departures,
            options=self.memory_options,
            code=self.code,
        )


def read_run(folder: Path) -> ChatRun:
    return convert(read_stored("chat", folder / CONFIG_FILE), ChatRun, folder / CONFIG_FILE)


@contextlib.contextmanager
def claimed(folder: Path, run: ChatRun) -> Iterator[None]:
    """Hold the folder for this run, unless it holds some other."""
    path = folder / CONFIG_FILE
    with locked(folder):
        refuse_other_work(folder, "a chat")
        if not path.exists() and any((folder / n).exists() for n in (RESULT_FILE, "config.json")):
            raise FileExistsError(f"{folder} holds a result or a model; choose another folder")
        if any((folder / TRANSCRIPTS).glob("*.jsonl")):
            read_run(folder).configuration.require(run.configuration, folder)
        write_stored("chat", path, dataclasses.asdict(run))
        yield


# The fields that are read back from each type of record in a transcript.
class _Line(TypedDict):
    type: str


class _Empty(_Line):
    prompt_tokens: int
    completion_tokens: int
    estimated: bool


class _Turn(_Empty):
    turn: int
    context: str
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


_KINDS: dict[str, Any] = dict.fromkeys(PAID, _Empty) | {"turn": _Turn, "error": _Error, "end": _End}


class Transcript:
    """One episode's records."""

    def __init__(self, folder: Path, episode: int) -> None:
        self.path = folder / TRANSCRIPTS / f"{episode:06d}.jsonl"

    def read(self) -> list[Record]:
        """The records. A line that a crash cut short is skipped, and its turn played again."""
        if not self.path.exists():
            return []
        records: list[Record] = []
        version: Record = {"format_version": newest("transcript")}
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
            records.append(upgraded("transcript", record | version, self.path))
        return records

    def append(self, kind: str, **fields: Any) -> None:
        self.path.parent.mkdir(exist_ok=True)
        line = json.dumps({"type": kind, **fields}) + "\n"
        with open(self.path, "a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                line = line if file.read(1) == b"\n" else f"\n{line}"
            file.write(line.encode())


def transcripts_in(folder: Path) -> Iterator[tuple[int, list[Record]]]:
    """Each episode that was begun, in order, with its records."""
    for path in sorted((folder / TRANSCRIPTS).glob("*.jsonl")):
        if re.fullmatch("[0-9]{6}", path.stem):
            yield int(path.stem), Transcript(folder, int(path.stem)).read()


def tokens_in(record: Record) -> int:
    """What the request behind a record cost; 0 if there was none."""
    paid = record["type"] in PAID
    return int(record["prompt_tokens"] + record["completion_tokens"]) if paid else 0
