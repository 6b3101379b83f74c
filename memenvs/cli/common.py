"""What the commands share: ids, `--set name=value`, and tables."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import tyro
from rich import box
from rich.console import Console
from rich.table import Table

from memenvs import registry

COLUMN_GAP = 3  # characters between the columns of a table

Id = Annotated[
    tyro.conf.Positional[str],
    tyro.conf.arg(metavar="ID", help="An id. 'memenvs/' may be left out, and the newest version."),
]
Settings = Annotated[
    tyro.conf.UseAppendAction[tuple[str, ...]],
    tyro.conf.arg(name="set", metavar="NAME=VALUE", help="Turn a dial. May be repeated."),
]
Lists = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="DIAL=A,B,C")]
Rung = Annotated[
    int | None, tyro.conf.arg(metavar="N", help="A rung of the task's ladder, from 0.")
]

resolve_id = registry.resolve


def id_and_dials(id: str, settings: Iterable[str], rung: int | None) -> tuple[str, dict[str, Any]]:
    """What was typed. With a rung, a task's name stands for its ladder."""
    env_id, dials = resolve_id(id), parse_settings(settings)
    if rung is None:
        return env_id, dials
    if not registry.is_task(env_id) or not registry.entry(env_id).load().ladder:
        raise ValueError(
            f"{env_id} has no ladder; memenvs list --family ladder shows those that do"
        )
    if not registry.entry(env_id).is_ladder:
        env_id = registry.ladder_id(env_id) or env_id
    return env_id, dials | {"rung": rung}


def parse_settings(settings: Iterable[str], flag: str = "--set") -> dict[str, Any]:
    """["length=5", ...] as a dictionary of Python values."""
    parsed = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals or not name.strip():
            raise ValueError(f"{flag} takes name=value, not {setting!r}")
        parsed[name.strip().replace("-", "_")] = parse_value(value)
    return parsed


def parse_lists(texts: Iterable[str], flag: str) -> dict[str, list[Any]]:
    """["length=5,10", ...] as a dictionary of lists."""
    parsed = {}
    for text in texts:
        name, _, listed = text.partition("=")
        dial = name.strip().replace("-", "_")
        if dial in parsed:
            raise ValueError(f"{flag} names a dial twice; give all its values at once")
        if ambiguous := re.search(r"\d,0\d+", listed):  # 1,000 is one number, or else two
            raise ValueError(
                f"in {flag}, {ambiguous[0]} can be read in two ways; commas part values"
            )
        parsed[dial] = [parse_value(value) for value in listed.split(",") if value.strip()]
        if not dial or not parsed[dial]:
            raise ValueError(
                f"{flag} takes a dial and its values, such as length=10,20,50; not {text!r:.80}"
            )
    return parsed


def parse_value(text: str) -> Any:
    """A number, boolean, None or list if the text is one, in any case; otherwise the text."""
    text = text.strip()
    words = {"true": True, "false": False, "none": None, "null": None}
    if text.lower() in words:
        return words[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return text


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Print a table. Floats get three decimals, None a dash, and text is never read as markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(
            *("-" if c is None else f"{c:.3f}" if isinstance(c, float) else str(c) for c in row)
        )
    console = _console()
    if title:
        console.print(title, style="bold")
    console.print(table)


def print_wide_table(header: Sequence[str], rows: Sequence[Sequence[str]], title: str) -> None:
    """Print as many columns as fit unbroken, then the next ones, each time after the first."""
    widths = [max(map(len, column)) + COLUMN_GAP for column in zip(header, *rows, strict=True)]
    room = _console().width + COLUMN_GAP
    blocks = [[0, 1]]
    for column in range(2, len(header)):
        if sum(widths[c] for c in (*blocks[-1], column)) > room:
            blocks.append([0])
        blocks[-1].append(column)
    for block in blocks:
        part = [[row[c] for c in block] for row in (header, *rows)]
        print_table(part[0], part[1:], title if block is blocks[0] else f"{title}, continued")


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    return console


if TYPE_CHECKING:
    from memenvs.engine.setup import Setup


def family_of(env_id: str) -> str:
    try:
        return registry.entry(env_id).family
    except ValueError:
        raise ValueError(f"{env_id} is another package's environment; see memenvs list") from None


def setup_of(env_id: str, dials: dict[str, Any], task: int | None) -> Setup:
    """The id's own task, or task number `task` of a lifelong suite."""
    from memenvs.engine.setup import Setup

    if family_of(env_id) != "lifelong":
        if task is not None:
            raise ValueError(f"--task picks a task of a lifelong suite, and {env_id} is not one")
        return Setup(env_id, dials).rungs[0]  # where a seeded episode of a ladder is
    life: Any = gym.make(env_id, **dials).unwrapped
    life.close()
    if not 0 <= (task or 0) < len(life.suite):
        raise ValueError(f"--task must be from 0 to {len(life.suite) - 1}, not {task}")
    setup: Setup | None = life.suite.tasks[task or 0].setup()
    if setup is None:
        raise ValueError("that task of the suite is another package's environment")
    return setup
