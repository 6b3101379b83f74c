"""Transcripts as training data, in the chat format that fine-tuning libraries read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from memenvs.baselines.language.dialect import without_system
from memenvs.baselines.language.folder import read_run
from memenvs.baselines.language.models import is_whole
from memenvs.baselines.language.shortening import PromptWatch
from memenvs.baselines.language.transcripts import Record, transcripts_in
from memenvs.baselines.language.wording import json_object
from memenvs.support.checks import checked_flag, checked_number
from memenvs.support.files import PathLike, write_atomically
from memenvs.support.migrations import newest, upgraded

CALL_ID = "call00000"  # Mistral's templates want nine letters or digits


def export(
    folder: PathLike,
    path: PathLike,
    *,
    min_score: float = 0.0,
    system_role: bool = True,
    allow_evaluation: bool = False,
) -> int:
    """Write a line of JSON for each call of a run's finished episodes, and return their number.

    A line holds just what the model was sent and what it answered, so training on it keeps the
    memory's limit. Calls whose reply was cut off or whose prompt was shortened are left out, as are
    episodes that scored under `min_score`. An earlier export is replaced, and no other file.

    Without `system_role`, the instructions begin the user's message. A run on the evaluation
    episodes is refused without `allow_evaluation`, since models are scored on those.
    """
    min_score = checked_number("min_score", min_score, 0.0, 1.0)
    checked_flag("system_role", system_role)
    run = read_run(Path(folder))
    check_export(path, run.seeds, allow_evaluation)
    marks = {"id": run.id, "format_version": newest("export")}
    lines = [
        json.dumps(example | {"episode": number} | marks)
        for number, records in transcripts_in(Path(folder))
        for example in _examples(records, min_score, system_role)
    ]
    if not lines and Path(path).exists() and Path(path).stat().st_size:
        raise ValueError(f"no finished episode scored {min_score:g} or more, so {path} is kept")
    write_atomically(path, "".join(f"{line}\n" for line in lines))
    return len(lines)


def check_export(path: PathLike, seeds: str, allow_evaluation: bool) -> None:
    """Refuse evaluation episodes, and to replace anything but an export."""
    if not checked_flag("allow_evaluation", allow_evaluation) and seeds == "evaluation":
        raise ValueError(
            "models are scored on the evaluation episodes, so those are no training data; play "
            "with --seeds training, or add --allow-evaluation to export them for another use"
        )
    if Path(path).exists():
        with open(path, "rb") as file:
            first = file.readline(2**26)
        line = json_object(first.decode(errors="replace")) or {}
        if first and not line.keys() >= {"messages", "episode", "format_version"}:
            raise FileExistsError(f"{path} exists and is no export; choose another file")
        if first:
            upgraded("export", line, path)  # refuses one of a later release


def _examples(records: Iterable[Record], min_score: float, system: bool) -> Iterator[Record]:
    last, turns, watch = {}, {}, PromptWatch()
    for record in records:
        last[record["type"]] = record
        if record["type"] == "turn":  # if a resumed episode took another course, the later stands
            turns[record["turn"]] = record
    if "end" not in last or last["end"]["score"] < min_score:
        return
    start = last["start"]
    for turn in turns.values():
        answer: dict[str, Any] = {"role": "assistant", "content": turn.get("said", turn["reply"])}
        arguments: dict[str, Any] | None = {}
        for call in turn.get("tool_calls", ())[:1]:
            arguments = json_object(call.get("arguments") or {})
            function = {"name": call.get("name"), "arguments": arguments}
            answer["tool_calls"] = [{"id": CALL_ID, "type": "function", "function": function}]
        shortened = watch.is_shortened(start["instructions"], turn)
        if shortened or arguments is None or not is_whole(turn["finish_reason"]):
            continue
        sent = {"system": start["instructions"], "user": turn["context"]}
        messages = [*({"role": role, "content": text} for role, text in sent.items()), answer]
        yield {
            "messages": messages if system else without_system(messages),
            **({"tools": start["tools"]} if "tools" in start else {}),
            **{name: turn[name] for name in ("turn", "reward", "invalid")},
            "score": last["end"]["score"],
        }
