"""A task's next version, written as what differs from the last."""

from __future__ import annotations

import dataclasses
import textwrap
from collections.abc import Mapping
from typing import Any

from memenvs.engine import Dials, Task, dial
from memenvs.engine.manual import sections


def redial(dials: type[Dials], name: str, default: Any, **changes: Any) -> Any:
    """Declare an inherited dial again, with a new default and any other arguments of `dial`."""
    (field,) = (field for field in dataclasses.fields(dials) if field.name == name)
    return dial(default, **{**field.metadata, **changes})


def next_version(task: Task[Any], doc: str, **changes: Any) -> Task[Any]:
    """The task with these fields changed. A heading that `doc` lacks keeps its old text."""
    changes.setdefault("version", task.version + 1)
    changed = dataclasses.replace(task, doc=doc, **changes)
    return with_text(changed, sections(task) | sections(changed))


def with_text(task: Task[Any], text: Mapping[str, str]) -> Task[Any]:
    """The task with these sections as its page."""
    headed = (
        f"{h}:\n{textwrap.indent(body, '    ')}" for h, body in text.items() if h != "Summary"
    )
    return dataclasses.replace(task, doc="\n\n".join((text["Summary"], *headed)) + "\n")
