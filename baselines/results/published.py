"""The published results that ship with the package, and which stand beside a user's."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from memenvs.baselines.results.anchors import REFERENCE, anchors, known_anchors
from memenvs.baselines.results.records import (
    STORED,
    Planned,
    Results,
    Run,
    TaskKey,
    algorithm_of,
    run_from,
    task_of,
)
from memenvs.evaluation.certificate import PLAYERS
from memenvs.lifelong.life import LIFE_FILE, Life, load_life, spelled_tasks
from memenvs.lifelong.suites import suite_name
from memenvs.lifelong.summary import life_metrics
from memenvs.support.checks import suggestion
from memenvs.support.files import check_format, read_json, write_atomically
from memenvs.support.records import convert

LIVES = Path(__file__).parents[1] / "reference" / "lifelong"
STORED_MARK = " (stored)"
TRANSFER = "continual_world_forward_transfer"
RESULTS = REFERENCE / "results"
FORMAT = 3


def stored_suites() -> list[str]:
    """The names of the suites that have published lives."""
    return sorted(path.name for path in LIVES.iterdir() if path.is_dir())


def stored_lives(suite: str) -> list[Life]:
    """Every published life on the suite of this name. None has its episode logs."""
    known = [name for name in stored_suites() if name.lower() == suite.lower()]
    return [
        load_life(path) for name in known for path in sorted(LIVES.glob(f"{name}/*/{LIFE_FILE}"))
    ]


def is_stored(life: Life) -> bool:
    return life.source is not None and life.source.is_relative_to(LIVES)


def contest_of(life: Life) -> tuple[Any, ...]:
    """What lives must share to be compared: the tasks, how they are shown, and the budget."""
    shown = life.view, life.observe_task, life.masks, life.episode_seeds
    return life.suite.name, repr(spelled_tasks(life.suite)), *shown, life.scenario.steps


def rival_lives(own: Sequence[Life], suites: Iterable[str] = ()) -> list[Life]:
    """The published lives of these suites, and those that met the same test as one of `own`.

    A method that was also run here keeps apart, as "name (stored)".
    """
    whole, methods = {name.lower() for name in suites}, {life.method for life in own}
    own = [life for life in own if not is_stored(life)]

    def alike(rival: Life, life: Life) -> bool:
        plans = (life.scenario.blocks, life.scenario.jointly().blocks)
        fits = rival.scenario.blocks in plans or life.scenario.name == "joint"
        return fits and contest_of(rival) == contest_of(life)

    return [
        dataclasses.replace(rival, method=rival.method + STORED_MARK * (rival.method in methods))
        for name in sorted(whole | {life.suite.name.lower() for life in own})
        for rival in stored_lives(name)
        if name in whole or any(alike(rival, life) for life in own)
    ]


def with_transfer(life: Life, rivals: Sequence[Life]) -> Life:
    """A life that was measured against no experts gets its transfer from the published ones."""
    experts = [
        dataclasses.replace(rival, method="experts")
        for rival in rivals
        if rival.method.removesuffix(STORED_MARK) == "experts"
        and (contest_of(rival), rival.scenario.blocks) == (contest_of(life), life.scenario.blocks)
    ]
    if not experts or life.method == "experts" or life.metrics.get(TRANSFER) is not None:
        return life
    found = {TRANSFER: life_metrics(life, experts)[TRANSFER]}
    return dataclasses.replace(life, metrics=life.metrics | found)


def stored_names() -> list[str]:
    """The names of the results that ship with this release."""
    return sorted(path.stem for path in RESULTS.glob("*.json"))


def stored_runs(name: str) -> list[Run]:
    """The runs stored under a name, tuning runs included."""
    return published(name).runs


def published(name: str) -> Results:
    """The runs stored under a name, and those that were planned. "studies/" holds more names."""
    path, names = RESULTS / f"{name.lower()}.json", stored_names()
    if name.lower() not in (*names, *(f"studies/{p.stem}" for p in RESULTS.glob("studies/*.json"))):
        hint = suggestion(name, names) or f"; it has {', '.join(names) or 'none'}"
        raise ValueError(f"this release has no stored results named {name!r}{hint}")
    record, source = read_json(path), STORED + name.lower()
    check_format(record, FORMAT, path)

    def whole(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        table = record["shared"][value["$"]] if "$" in value else value
        return {key: whole(item) for key, item in table.items()}

    return Results(
        [run_from(whole(run), source) for run in record["runs"]],
        [convert(whole(planned), Planned, source) for planned in record["planned"]],
    )


def stored_on(name: str | None, tasks: Collection[TaskKey]) -> Results:
    """What is stored under a name for these tasks; nothing if this release lacks the name."""
    whole = published(name) if name and name in stored_names() else Results()
    return Results(
        [run for run in whole.runs if task_of(run) in tasks],
        [planned for planned in whole.planned if task_of(planned) in tasks],
    )


def publish(name: str, results: Results) -> None:
    """Store results, a record to a line so that changes can be read.

    A table that recurs is stored once. A run at dials that have no stored reference scores
    carries its own, but for the exam's, which are scaled by proved ceilings.
    """
    shared: dict[str, int] = {}

    def line(record: Any) -> str:
        return json.dumps(record, separators=(",", ":"), allow_nan=False)

    def packed(table: dict[str, Any]) -> dict[str, Any]:
        return {
            key: {"$": shared.setdefault(line(packed(value)), len(shared))}
            if isinstance(value, dict) and value
            else value
            for key, value in table.items()
        }

    def compact(record: Run | Planned) -> dict[str, Any]:
        told = {k: v for k, v in vars(record).items() if v not in (None, {}, [])}
        told |= {"rungs": [*map(vars, told["rungs"])]} if "rungs" in told else {}
        left_out = ["source", "beside", "config"]
        if isinstance(record, Run) and record.config:
            told["run"] = record.config.as_json()
            left_out += ["algo", "settings", "core_options", "budget", "aids"]
        return packed({key: value for key, value in told.items() if key not in left_out})

    @functools.cache
    def references(task: TaskKey) -> Any:
        found = None if known_anchors(task) else anchors(task)
        return found and dict(zip(PLAYERS, found, strict=False))

    runs = [
        run
        if run.references or run.mix
        else dataclasses.replace(run, references=references(task_of(run)))
        for run in results.runs
    ]
    tables = {"planned": [*map(compact, results.planned)], "runs": [*map(compact, runs)]}
    tables["shared"] = [*map(json.loads, shared)]
    parts = [f'"format_version": {FORMAT}']
    parts += [f'"{key}": [\n' + ",\n".join(map(line, rows)) + "\n]" for key, rows in tables.items()]
    write_atomically(RESULTS / f"{name}.json", "{" + ",\n".join(parts) + "}\n")


def with_names(stored: str | None, agents: Sequence[str]) -> str | None:
    """What a plan is `beside` if it wants only these agents of the stored results."""
    return f"{stored}:{','.join(agents)}" if stored and agents else None


def with_rivals(own: Results, names: Iterable[str] = ()) -> Results:
    """Add the named stored results whole, and those that a plan asks for on its own tasks.

    A stored agent that was also run here keeps apart, as "name (stored)". A rival with no stored
    run is named in a note, to spare the user's table an empty column. A plan gets the rivals of
    its own algorithm, if there are any. Lives get the published ones that met the same test.
    """
    asked = [(suite_name(name) or name).lower() for name in names]
    suites = {name.lower() for name in stored_suites()} & {*asked}
    wanted: dict[str, set[TaskKey] | None] = {name: None for name in asked if name not in suites}
    named: dict[tuple[str, TaskKey], set[str]] = {}  # "" stands for all
    for planned in own.planned:
        name, _, agents = (planned.beside or "").partition(":")
        if name and (tasks := wanted.setdefault(name, set())) is not None:
            tasks.add(task_of(planned))
            named.setdefault((name, task_of(planned)), set()).update(agents.split(","))
    rivals = rival_lives(own.lives, suites)
    lives = [*(with_transfer(life, rivals) for life in own.lives), *rivals]
    merged = Results([*own.runs], [*own.planned], lives, [*own.notes])
    merged.named = any("" not in agents for agents in named.values())

    def who(record: Run | Planned) -> tuple[str, str | None]:
        return record.name or record.agent, algorithm_of(record.algo)

    local = {*map(who, own.runs), *map(who, own.planned)}

    def kept_apart(records: Iterable[Any]) -> list[Any]:
        return [
            dataclasses.replace(one, name=f"{who(one)[0]} (stored)") if who(one) in local else one
            for one in records
        ]

    for name, tasks in wanted.items():
        stored = published(name) if tasks is None else stored_on(name, tasks)
        runs, cells, lacking = stored.runs, stored.planned, []
        if tasks is not None:
            runs = [run for run in runs if {"", run.label} & named[name, task_of(run)]]
            cells = [one for one in cells if {"", who(one)[0]} & named[name, task_of(one)]]
            plans = (plan for plan in own.planned if (plan.beside or "").partition(":")[0] == name)
            algos = {who(plan)[1] for plan in plans}
            if alike := [run for run in runs if who(run)[1] in algos]:
                runs, cells = alike, [cell for cell in cells if who(cell)[1] in algos]
            trained = set(map(who, runs))
            lacking = [cell.name or cell.agent for cell in cells if who(cell) not in trained]
            cells = [cell for cell in cells if who(cell) in trained]
        merged.runs += kept_apart(runs)
        merged.planned += kept_apart(cells)
        if not runs:
            merged.notes.append(f"This release stores no results of '{name}' on these tasks.")
        elif lacking:
            agents = ", ".join(dict.fromkeys(lacking))
            merged.notes.append(f"Rivals of '{name}' with no stored run on these tasks: {agents}.")
    return merged
