"""A chat run's folder, and the settings that it is kept for."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memenvs.baselines.language.secrets import without_secrets
from memenvs.baselines.language.transcripts import transcripts_in
from memenvs.evaluation.identity import Configuration
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.guard import locked, refuse_other_work
from memenvs.support.records import as_json, convert, read_stored, write_stored

CONFIG_FILE = "chat.json"
LASTING, CONTROL = "lasting", "control"  # the two parts of a stream; the second is a folder too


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
    # Digests of the URLs at which its model answered. The first is None if it was not recorded.
    servers: list[str | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        object.__setattr__(self, "dials", as_json(self.dials))
        object.__setattr__(self, "memory_options", without_secrets(as_json(self.memory_options)))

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
        settings |= {"server": self.servers[0]} if any(self.servers[:1]) else {}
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
def claimed(folder: Path, run: ChatRun, same_model: bool = False) -> Iterator[ChatRun]:
    """Hold the folder for this run, unless it holds some other, and give the run as stored."""
    path, has_result = folder / CONFIG_FILE, (folder / RESULT_FILE).exists()
    with locked(folder):
        refuse_other_work(folder, "a chat")
        if not path.exists() and (has_result or (folder / "config.json").exists()):
            raise FileExistsError(f"{folder} holds a result or a model; choose another folder")
        kinds = (record["type"] for _, records in transcripts_in(folder) for record in records)
        if has_result or any(transcripts_in(folder)):
            stored = read_run(folder)
            alike = dataclasses.replace(run, servers=stored.servers)
            stored.configuration.require(alike.configuration, folder)
            if has_result or "turn" in kinds:  # a server that never answered binds nobody
                servers = _servers(folder, stored.servers, run.servers, same_model)
                run = dataclasses.replace(run, servers=servers)
        write_stored("chat", path, dataclasses.asdict(run))
        yield run


def _servers(
    folder: Path, stored: list[str | None], now: list[str | None], same_model: bool
) -> list[str | None]:
    if not now or now[0] in stored:
        return stored
    if stored == [None]:
        logging.getLogger("memenvs").warning(
            "%s does not say which server played it. It goes on at this one.", folder
        )
    elif not same_model:
        raise ValueError(
            f"{folder} was played at another URL, whose model of that name may be another. Give "
            "--out for a run of its own, or --same-model if only the address has changed"
        )
    return [*(stored or [None]), *now]
