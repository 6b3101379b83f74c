"""Sort runs into tasks x agents, and refuse those that cannot share a table."""

from __future__ import annotations

import collections
import dataclasses
import json
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from memenvs.baselines.benchmark.records import Results, Run, TaskKey, task_of
from memenvs.baselines.benchmark.stored import Anchors, anchors
from memenvs.lifelong.life import Life

SOLVED = 0.9  # the scaled score at which a seed counts as solved
BUDGET_TOLERANCE = 0.02  # runs end on a whole rollout, so equal budgets can differ a little
MAX_TASKS, MAX_AGENTS = 200, 40


@dataclass
class Entry:
    """One agent on one task."""

    runs: list[Run] = field(default_factory=list)
    missing: int = 0  # planned runs that have no result
    tuned: bool = False  # a learning-rate grid was run
    unequal: bool = False  # its training steps are not those of most agents on the task

    @property
    def scores(self) -> list[float]:
        return [run.score for run in self.runs]

    @property
    def steps(self) -> int | None:
        return self.runs[0].steps if self.runs else None


@dataclass(frozen=True)
class Comparison:
    """All that a report shows."""

    tasks: list[TaskKey]
    agents: list[str]
    entries: dict[tuple[TaskKey, str], Entry]
    anchors: dict[TaskKey, Anchors | None]  # of the tasks that have runs
    tuning: list[Run]
    lives: list[Life]
    notes: list[str]

    @property
    def runs(self) -> list[Run]:
        return [run for entry in self.entries.values() for run in entry.runs]

    def entry(self, task: TaskKey, agent: str) -> Entry:
        return self.entries.get((task, agent), Entry())

    def scaled(self, task: TaskKey, agent: str) -> list[float]:
        """Each run's scaled score; none if the task has no gap to scale by."""
        found = self.anchors.get(task)
        scaled = [found.scale(score) for score in self.entry(task, agent).scores if found]
        return [score for score in scaled if score is not None]

    def common(self) -> tuple[list[str], list[TaskKey]]:
        """The largest block of agents x tasks with no gap, since only equal tasks can be ranked."""
        has = {a: frozenset(t for t in self.tasks if self.scaled(t, a)) for a in self.agents}
        choices = dict.fromkeys(one & other for one in has.values() for other in has.values())
        choices[frozenset(self.tasks).intersection(*filter(None, has.values()))] = None
        blocks = [
            ([a for a in self.agents if tasks <= has[a]], [t for t in self.tasks if t in tasks])
            for tasks in choices
            if tasks and any(tasks <= own for own in has.values())
        ]
        return max(blocks, key=lambda b: (len(b[0]) > 1, len(b[0]) * len(b[1])), default=([], []))


def compare(results: Results) -> Comparison:
    """Group what was read. Tuning runs are kept apart, and never count as results."""
    tuning = [run for run in results.runs if run.episode_seeds == "tuning"]
    finals = [run for run in results.runs if run.episode_seeds != "tuning"]
    lifelong_ids = [task.id for life in results.lives for task in life.suite.tasks]
    _refuse_versions([*(run.id for run in finals), *lifelong_ids])
    _refuse_wrappers(finals)

    groups: dict[tuple[TaskKey, str], list[Run]] = {}
    for planned in results.planned:
        groups.setdefault((task_of(planned), planned.agent), [])
    for run in finals:
        groups.setdefault((task_of(run), run.agent), []).append(run)
    wanted: dict[tuple[TaskKey, str], set[int]] = collections.defaultdict(set)
    for planned in results.planned:
        wanted[task_of(planned), planned.agent] |= set(planned.seeds)
    grids = {_grid_key(run) for run in tuning}

    entries: dict[tuple[TaskKey, str], Entry] = {}
    for (task, agent), runs in groups.items():
        missing = len(wanted[task, agent] - {run.seed for run in runs})
        for name, alike in (_variants(agent, runs) or {agent: []}).items():
            tuned = bool(alike) and _grid_key(alike[0]) in grids
            entries[task, name] = Entry(_distinct(name, alike), missing, tuned)
    tasks = list(dict.fromkeys(task for task, _ in entries))
    agents = list(dict.fromkeys(agent for _, agent in entries))
    if len(tasks) > MAX_TASKS or len(agents) > MAX_AGENTS:
        raise ValueError(
            f"these runs have {len(tasks)} tasks and {len(agents)} agents, and a report holds up "
            f"to {MAX_TASKS} and {MAX_AGENTS}; name fewer folders"
        )
    for task in tasks:
        _mark_budgets([entry for (other, _), entry in entries.items() if other == task])
    found = {task: anchors(task) for task in dict.fromkeys(map(task_of, finals))}
    return Comparison(tasks, agents, entries, found, tuning, results.lives, [*results.notes])


def _grid_key(run: Run) -> tuple[TaskKey, str, str]:
    """What a run shares with the tuning runs that chose its learning rate."""
    settings = [run.settings | {"learning_rate": None}, run.core_options]
    return task_of(run), run.agent, json.dumps(settings, sort_keys=True)


def _refuse_versions(ids: Iterable[str]) -> None:
    first: dict[str, tuple[str, str]] = {}
    for env_id in ids:
        if match := re.fullmatch(r"(.*?)(?:-Easy|-Hard)?-v(\d+)", env_id):
            other, version = first.setdefault(match[1], (env_id, match[2]))
            if version != match[2]:
                raise ValueError(
                    f"these runs mix {other} and {env_id}, whose rules differ; "
                    "report each version on its own"
                )


def _refuse_wrappers(runs: Sequence[Run]) -> None:
    for run in runs:
        if run.wrappers != runs[0].wrappers:
            raise ValueError(
                f"these runs mix wrappers: {runs[0].source} has {runs[0].wrappers or 'none'} and "
                f"{run.source} has {run.wrappers or 'none'}; report each on its own"
            )


def _variants(agent: str, runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Runs of one name that were made in different ways are different agents, not more seeds."""
    recipes = [
        {"view": run.view, "steps": run.steps, **run.settings, **run.core_options} for run in runs
    ]
    keys = dict.fromkeys(key for recipe in recipes for key in recipe)
    differing = [key for key in keys if len({json.dumps(r.get(key)) for r in recipes}) > 1]
    variants: dict[str, list[Run]] = {}
    for run, recipe in zip(runs, recipes, strict=True):
        shown: dict[str, Any] = {key: recipe[key] for key in differing if key in recipe}
        if run.view == "state":  # it needs no memory, which a reader must never miss
            shown["view"] = "state"
        details = ", ".join(f"{key}={value}" for key, value in shown.items())
        variants.setdefault(f"{agent} ({details})" if details else agent, []).append(run)
    return variants


def _distinct(name: str, runs: Sequence[Run]) -> list[Run]:
    """A copy of a run counts once. Results without a seed are told apart by their figures."""
    kept: dict[object, Run] = {}
    for run in runs:
        key = (run.score, run.score_error, run.episodes) if run.seed is None else run.seed
        first = kept.setdefault(key, run)
        if first.score != run.score:
            raise ValueError(
                f"{first.source} and {run.source} are both seed {run.seed} of {name} on "
                f"{task_of(run).label}, with different scores; name only one of them"
            )
    ordered = sorted(kept.values(), key=lambda run: run.seed or 0)
    return [dataclasses.replace(run, agent=name) for run in ordered]


def _mark_budgets(row: Sequence[Entry]) -> None:
    if known := [entry.steps for entry in row if entry.steps is not None]:
        usual = min(statistics.multimode(known))
        for entry in row:
            differs = entry.steps is None or abs(entry.steps - usual) > BUDGET_TOLERANCE * usual
            entry.unequal = bool(entry.runs) and differs
