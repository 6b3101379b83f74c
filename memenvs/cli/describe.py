"""`memenvs describe`."""

from __future__ import annotations

import dataclasses
import inspect
import textwrap

import gymnasium as gym

from memenvs import registry
from memenvs.cli.common import Id, Rung, Settings, id_and_dials, print_table


def main(id: Id, settings: Settings = (), rung: Rung = None) -> None:
    """Show a task's rules, sizes, columns and dials."""
    from memenvs.engine.manual import DIAL_COLUMNS, dial_rows, sections
    from memenvs.engine.setup import Setup

    env_id, dials = id_and_dials(id, settings, rung)
    entry = registry.entry(env_id)
    if entry.task is None:
        with gym.make(entry.id, **dials) as env:
            print(f"{entry.id} ({entry.family})\n\n{inspect.getdoc(env.unwrapped)}")
        return
    setup = Setup(entry.id, dials)
    values = setup.dial_values | ({} if setup.climbs else dataclasses.asdict(setup.dials))
    print(f"{setup.id} ({entry.family})")
    for heading, text in sections(setup.task).items():
        print(
            f"\n{text}" if heading == "Summary" else f"\n{heading}\n{textwrap.indent(text, '  ')}"
        )
    print(
        f"\n{setup.observation_size} observed numbers, {len(setup.action_names)} actions, "
        f"a time limit of {setup.time_limit:,} steps, with\n"
        + ", ".join(f"{name}={value!r}" for name, value in values.items())
        + "\n"
    )
    if kind := setup.task.kind_at(setup.dials):
        print(f"Kind of memory: {kind}\n")
    if ladder := setup.task.ladder:
        rungs = [(n, *map(str, own.values())) for n, own in enumerate(ladder.settings)]
        print_table(
            ("Rung", *ladder.names), rungs, f"Ladder: {registry.ladder_id(env_id) or env_id}"
        )
        print()
    for title, parts, named in (
        ("The observation", setup.columns.observation, setup.task.observation_parts),
        ("The hidden state, in the state view", setup.columns.state, setup.task.hidden_parts),
    ):
        if named:
            rows = [(name, parts.where(name), parts.meanings[name]) for name in parts]
            print_table(("Part", "Columns", "Meaning"), rows, title)
            print()
    print_table(DIAL_COLUMNS, dial_rows(setup.task))
