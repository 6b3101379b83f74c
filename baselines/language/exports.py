"""Transcripts as training data, in the chat format that fine-tuning libraries read."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from memenvs.baselines.language.folder import Record, read_run, transcripts_in
from memenvs.baselines.language.models import CUT_OFF
from memenvs.baselines.language.shortening import PromptWatch
from memenvs.support.checks import checked_number
from memenvs.support.files import PathLike, write_atomically

EXPORT_FORMAT = 1
_MARK = b'{"messages": [{"role": "system"'


def export(folder: PathLike, path: PathLike, *, min_score: float = 0.0) -> int:
    """Write a line of JSON for each call of a run's finished episodes, and return their number.

    A line holds just what the model was sent and what it answered, so training on it keeps the
    memory's limit. Calls whose reply was cut off or whose prompt was shortened are left out, as are
    episodes that scored under `min_score`. An earlier export is replaced, and no other file.
    """
    checked_number("min_score", min_score, 0.0, 1.0)
    run = read_run(Path(folder))
    check_destination(path)
    if run.seeds == "evaluation":
        logging.getLogger("memenvs").warning(
            "These are the evaluation episodes. To train on transcripts, use --seeds training."
        )
    lines = [
        json.dumps(example | {"id": run.id, "episode": number, "format_version": EXPORT_FORMAT})
        for number, records in transcripts_in(Path(folder))
        for example in _examples(records, min_score)
    ]
    write_atomically(path, "".join(f"{line}\n" for line in lines))
    return len(lines)


def check_destination(path: PathLike) -> None:
    """Refuse to replace anything but an export."""
    if Path(path).exists():
        with open(path, "rb") as file:
            first = file.readline(2**24)
        if first and not (first.startswith(_MARK) and b'"format_version": ' in first):
            raise FileExistsError(f"{path} exists and is no export; choose another file")


def _examples(records: Sequence[Record], min_score: float) -> Iterator[dict[str, Any]]:
    last = {record["type"]: record for record in records}
    if "end" not in last or last["end"]["score"] < min_score:
        return
    start, watch = last["start"], PromptWatch()
    # If a resumed episode took another course, its later records stand.
    turns = {record["turn"]: record for record in records if record["type"] == "turn"}
    for turn in turns.values():
        if watch.is_shortened(start["instructions"], turn) or turn["finish_reason"] in CUT_OFF:
            continue
        answer = {"role": "assistant", "content": turn.get("said", turn["reply"])}
        if calls := turn.get("tool_calls"):
            answer["tool_calls"] = [{"id": "call_0", "type": "function", "function": calls[0]}]
        system = {"role": "system", "content": start["instructions"]}
        yield {
            "messages": [system, {"role": "user", "content": turn["context"]}, answer],
            **({"tools": start["tools"]} if "tools" in start else {}),
            **{name: turn[name] for name in ("turn", "reward", "invalid")},
            "score": last["end"]["score"],
        }
