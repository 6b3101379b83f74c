"""Write the generated docs: `python -m tools.pages`. A test fails when they are stale.

A task's page comes whole from its docstring, dials and stored scores. The tables of published
results are written by the tools that publish them.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym

import memenvs
from memenvs import registry
from memenvs.engine.columns import Parts
from memenvs.engine.manual import DIAL_COLUMNS, dial_rows, remembers, sections
from memenvs.engine.setup import Setup
from memenvs.engine.words import join
from memenvs.evaluation.certificate import Certificate
from memenvs.support.files import read_json
from tools import agents_page, assets, ladder_pages, scores, studies, versions
from tools.parts import ROOT, filled, table, write

TRANSCRIPT_TURNS = 14
TURN_LINES = 30  # a longer turn is shown by its first three
PRESETS = ("Easy", "Default", "Hard")


def tasks() -> dict[str, list[Setup]]:
    """The Easy, default and Hard setups of each version of each task, by its title."""
    found: dict[str, list[Setup]] = {}
    for env_id in scores.built_in_ids():
        found.setdefault(registry.entry(env_id).title, []).append(Setup(env_id))
    return found


def newest_tasks() -> dict[str, list[Setup]]:
    return {name: own for name, own in tasks().items() if not registry.newer_versions(own[1].id)}


def transcript(setup: Setup) -> str:
    """The solver playing the text view."""
    env, agent = gym.make(setup.id, view="text"), memenvs.solver(setup.id, view="text")
    text, info = env.reset(seed=0)
    instructions = "\n".join(f"> {line}".rstrip() for line in info["instructions"].splitlines())
    turns = []
    while "score" not in info:
        command = agent.act(text)
        if len(lines := text.split("\n")) > TURN_LINES:
            text = "\n".join([*lines[:3], f"[{len(lines) - 3} more lines]"])
        turns.append(f"{text}\n> {command}")
        text, _, _, _, info = env.step(command)
    if len(turns) > TRANSCRIPT_TURNS + 2:
        turns[TRANSCRIPT_TURNS - 4 : -4] = [f"[{len(turns) - TRANSCRIPT_TURNS} more turns]"]
    played = "\n".join([*turns, f"[score {info['score']:.2f}]"])
    return f"The solver on `{setup.id}`, seed 0.\n\n{instructions}\n\n```text\n{played}\n```"


def picture_line(name: str) -> str:
    env_id, trained = assets.cast(name)
    who = "[reference agent](../agents.md)" if trained else "solver"
    return f"The {who} plays `{env_id}`."


def certificate_section(setups: list[Setup], stored: dict[str, Any]) -> str:
    """The players, with the controls in the order of their scores on the default id."""
    found = [
        Certificate(setup.id, **{k: v for k, v in stored[setup.id].items() if k != "dials"})
        for setup in setups
    ]

    def cell(one: Certificate, name: str) -> str:
        share = one.closed(score := one.players[name])
        return f"{score:.2f}" + (f" ({share:z.0%})" if name in one.controls else "")

    rows: list[list[Any]] = [
        [
            f"`{name}`" if name in found[1].controls else name.capitalize(),
            remembers(setups[0].task, name),
            *(cell(one, name) for one in found),
        ]
        for name in found[1].players
    ]
    rows.insert(2, ["Proved memoryless ceiling", "", *(one.ceiling for one in found)])
    method = (
        "How much memory the task needs, from none to all. These are mean "
        f"[scores](../evaluation.md) from `memenvs certify ID --episodes {found[0].episodes}`."
    )
    if found[1].controls:
        method += " In brackets: how much of the gap from memoryless to solver a player closes."
    return f"## Certificate\n\n{method}\n\n{table(('Player', 'Remembers', *PRESETS), rows)}"


def column_section(setups: list[Setup]) -> list[str]:
    def where(found: list[Parts]) -> str:
        meanings = {name: words for parts in found for name, words in parts.meanings.items()}
        rows = [
            [f"`{name}`", meanings[name], *(p.where(name) if name in p else None for p in found)]
            for name in dict.fromkeys([*max(found, key=len), *meanings])
        ]
        return table(("Part", "Meaning", *PRESETS), rows)

    if not setups[0].task.observation_parts:
        return []
    return [
        "## Columns",
        "Where each part of the observation lies, counted from 0, with its shape in brackets. "
        "[`memenvs.columns`](../evaluation.md#named-columns) gives them in Python.",
        where([setup.columns.observation for setup in setups]),
        "The state view goes on with the hidden state:",
        where([setup.columns.state for setup in setups]),
    ]


def task_page(setups: list[Setup], stored: dict[str, Any]) -> str:
    task, title = setups[0].task, registry.entry(setups[0].id).title
    others = [
        f"[version {other.task.version}]({name}.md)"
        for name, (other, *_) in tasks().items()
        if other.task.name == task.name and name != title
    ]
    text = sections(task)
    sizes = [
        (f"`{s.id}`", s.observation_size, len(s.action_names), f"{s.time_limit:,}") for s in setups
    ]
    parts = [
        "<!-- Generated by `make docs` from the task's docstring. -->",
        f"# {title}",
        text.pop("Summary"),
        *([f"This is version {task.version}. See also {join(others)}."] if others else []),
        f"![{title}: what the agent sees, beside what is there](../../assets/{task.name}.gif)",
        picture_line(task.name),
        table(("Id", "Observed numbers", "Actions", "Time limit"), sizes),
        *(f"## {heading}\n\n{body}" for heading, body in text.items() if heading != "Source"),
        "## Dials",
        table(DIAL_COLUMNS, ((f"`{name}`", *rest) for name, *rest in dial_rows(task))),
        certificate_section(setups, stored),
        *ladder_pages.section(setups[1]),
        *column_section(setups),
        *([] if task.agents else ["## In words", transcript(setups[0])]),
        f"## Source\n\n{text['Source']}",
    ]
    return "\n\n".join(parts) + "\n"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def task_list() -> str:
    """Each family's tasks at their newest versions, and then the older versions."""
    stored, newest = read_json(scores.FILE)["scores"], newest_tasks()
    groups: dict[str, list[Sequence[Any]]] = {}
    for name, (_, default, _) in (newest | tasks()).items():
        row = (
            f"[{name}]({name}.md)",
            _one_line(sections(default.task)["Question"]),
            *(stored[default.id][player] for player in ("memoryless", "solver")),
        )
        group = default.task.family if name in newest else "older versions"
        groups.setdefault(group.capitalize(), []).append(row)
    header = ("Task", "Question", "Memoryless", "Solver")
    parts = [
        "<!-- Generated by `make docs`. -->",
        "# All tasks",
        "The scores are those of the default id, for the best player that we know without memory "
        "and for a scripted solver.",
        *(f"## {group}\n\n{table(header, rows)}" for group, rows in groups.items()),
    ]
    return "\n\n".join(parts) + "\n"


def probe_table() -> str:
    rows = [
        (
            f"[{default.task.name}](tasks/{name}.md)",
            _one_line(sections(default.task)["Question"]),
            f"`{ladder.dial}`, {ladder.rungs[0]} to {ladder.rungs[-1]}",
        )
        for name, (_, default, _) in tasks().items()
        if default.id in memenvs.ids("probe", latest=True) and (ladder := default.task.ladder)
    ]
    return table(("Probe", "Question", "Ladder"), rows)


def pages() -> dict[Path, str]:
    """What each generated or partly generated page should hold."""
    stored = read_json(scores.FILE)["scores"]
    wanted = {
        ROOT / "docs" / "tasks" / f"{name}.md": task_page(setups, stored)
        for name, setups in tasks().items()
    }
    wanted[ROOT / "docs" / "tasks" / "index.md"] = task_list()
    parts = {"probes": probe_table()} | studies.parts()
    return wanted | filled(parts | agents_page.parts() | versions.parts() | ladder_pages.parts())


if __name__ == "__main__":
    write(pages())
