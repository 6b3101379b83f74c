"""Sort runs into tasks x agents, and refuse those that cannot share a table."""

from __future__ import annotations

import contextlib
import json
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from memenvs.baselines.config.run import AIDS
from memenvs.baselines.report.grouping import Replicates, entries_of
from memenvs.baselines.report.naming import labelled
from memenvs.baselines.report.profile import Profile, is_exam, ladder_of, profiles
from memenvs.baselines.results.anchors import Anchors, anchors, newest_version
from memenvs.baselines.results.records import Planned, Results, Run, TaskKey, dial_order, task_of
from memenvs.engine.setup import Setup
from memenvs.engine.task import KINDS
from memenvs.lifelong.life import Life
from memenvs.support.checks import checked_integer

SOLVED = 0.9  # the scaled score at which a seed counts as solved
BUDGET_TOLERANCE = 0.02  # runs end on a whole rollout, so equal budgets can differ a little
OTHER = "other"  # the kind of memory of a task that declares none
NO_MASKS = "no masks"
FIRST_RIVALS = ("gru", "transformer", "deltanet", "mamba2", "s5")  # one of each family
MAX_TASKS, MAX_AGENTS = 200, 40


@dataclass(frozen=True)
class Comparison:
    """All that a report shows. The exam's runs are in `profiles` alone."""

    tasks: list[TaskKey]
    agents: list[str]
    entries: dict[tuple[TaskKey, str], Replicates]
    anchors: dict[TaskKey, Anchors | None]  # of the tasks that have runs
    tuning: list[Run]
    lives: list[Life]
    notes: list[str]
    profiles: list[Profile]
    named: bool = False  # see `Results`

    @property
    def runs(self) -> list[Run]:
        return [run for entry in self.entries.values() for run in entry.runs]

    @property
    def exam_runs(self) -> list[Run]:
        return [run for profile in self.profiles for run in profile.runs]

    def drawn(self, runs: Iterable[Run]) -> list[str]:
        """Of these runs' agents, those that a figure has room for: the user's, and a few stored."""
        agents = {run.label: run for run in runs}
        stored = [label for label, run in agents.items() if run.stored]
        order = {core: place for place, core in enumerate(FIRST_RIVALS)}
        stored.sort(key=lambda label: order.get(agents[label].agent, len(order)))
        return [a for a in agents if self.named or a not in stored[len(FIRST_RIVALS) :]]

    def kind(self, task: TaskKey) -> str:
        return kind_of(task, (run for agent in self.agents for run in self.entry(task, agent).runs))

    def entry(self, task: TaskKey, agent: str) -> Replicates:
        return self.entries.get((task, agent), Replicates())

    def scaled(self, task: TaskKey, agent: str) -> list[float]:
        """Each run's scaled score; none if the task has no gap to scale by."""
        found = self.anchors.get(task)
        scaled = [found.scale(score) for score in self.entry(task, agent).scores if found]
        return [score for score in scaled if score is not None]

    @cached_property
    def help(self) -> dict[str, tuple[str, ...]]:
        """For each agent: its aids on any task, and whether it lacked masks that another had."""
        firsts = {key: entry.runs[0] for key, entry in self.entries.items() if entry.runs}
        masked = {task for (task, _), run in firsts.items() if run.masks}
        had: dict[str, set[str]] = {agent: set() for _, agent in self.entries}
        for (task, agent), run in firsts.items():
            had[agent].update(run.aids, [NO_MASKS] * (task in masked and not run.masks))
        return {
            agent: tuple(h for h in (*AIDS, NO_MASKS) if h in own) for agent, own in had.items()
        }

    @cached_property
    def leagues(self) -> list[list[str]]:
        """The agents that had the same help, and so can be ranked together. The plainest first."""
        kinds = dict.fromkeys(self.help[run.label] for run in self.runs if run.label in self.agents)
        ordered = sorted(kinds, key=lambda kind: (len({*kind} - {NO_MASKS}), len(kind))) or [()]
        league = {a: self.help[a] if self.help[a] in kinds else ordered[0] for a in self.agents}
        return [[agent for agent in self.agents if league[agent] == kind] for kind in ordered]

    @property
    def rivals(self) -> list[str]:
        """Those of the main ranking."""
        return self.leagues[0]

    def set_apart(self) -> list[Comparison]:
        """Each other league, as a comparison of its own."""
        return [replace(self, agents=league) for league in self.leagues[1:]]

    def common(self) -> tuple[list[str], list[TaskKey]]:
        """The largest block of rivals x tasks with no gap, since only equal tasks can be ranked."""
        has = {a: frozenset(t for t in self.tasks if self.scaled(t, a)) for a in self.rivals}
        choices = dict.fromkeys(one & other for one in has.values() for other in has.values())
        choices[frozenset(self.tasks).intersection(*filter(None, has.values()))] = None
        blocks = [
            ([a for a in has if tasks <= has[a]], [t for t in self.tasks if t in tasks])
            for tasks in choices
            if tasks and any(tasks <= own for own in has.values())
        ]
        return max(blocks, key=lambda b: (len(b[0]) > 1, len(b[0]) * len(b[1])), default=([], []))


def compare(results: Results, scores_version: int | None = None) -> Comparison:
    """Group what was read. Tuning runs are kept apart, and never count as results.

    `scores_version` chooses the reference scores to scale by. Unless given it is the newest.
    """
    if scores_version is None:
        scores_version = newest_version()
    checked_integer("the version of the reference scores", scores_version, 1, newest_version())
    tuning = [run for run in results.runs if run.tuning]
    finals = [run for run in results.runs if not run.tuning]
    lifelong_ids = [task.id for life in results.lives for task in life.suite.tasks]
    _refuse_versions([*(run.id for run in finals), *lifelong_ids])
    _refuse_wrappers(finals)

    exams = [run for run in results.runs if is_exam(run)]
    ordinary = [run for run in results.runs if not is_exam(run)]
    played: dict[TaskKey, list[Run]] = {}
    for run in ordinary:
        if not run.tuning:
            played.setdefault(task_of(run), []).append(run)

    def of_exam(plan: Planned) -> bool:
        return bool(exams and ladder_of(plan.id)) and task_of(plan) not in played

    examined = profiles(exams, filter(of_exam, results.planned))
    entries = entries_of(ordinary, [plan for plan in results.planned if not of_exam(plan)])
    ids = list(dict.fromkeys(task.id for task, _ in entries))
    tasks = sorted({task for task, _ in entries}, key=lambda t: (ids.index(t.id), t.order, t))
    agents = list(dict.fromkeys(agent for _, agent in entries))
    most = max([len(agents), *(len(profile.outcomes) for profile in examined)])
    if len(tasks) > MAX_TASKS or most > MAX_AGENTS:
        raise ValueError(
            f"these runs have {len(tasks)} tasks and {most} agents, and a report holds up "
            f"to {MAX_TASKS} and {MAX_AGENTS}; name fewer folders"
        )
    entries = dict(sorted(entries.items(), key=lambda item: tasks.index(item[0][0])))
    for task in tasks:
        _mark_budgets([entry for (other, _), entry in entries.items() if other == task])
    found = {task: anchors(task, played[task], scores_version) for task in tasks if task in played}
    notes = [*results.notes]
    rest = results.lives, notes, examined, results.named
    return Comparison(tasks, agents, entries, found, tuning, *rest)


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


def _mark_budgets(row: Sequence[Replicates]) -> None:
    if known := [entry.steps for entry in row if entry.steps is not None]:
        usual = min(statistics.multimode(known))
        for entry in row:
            differs = entry.steps is None or abs(entry.steps - usual) > BUDGET_TOLERANCE * usual
            entry.unequal = bool(entry.runs) and differs


def kind_of(task: TaskKey, runs: Iterable[Run] = ()) -> str:
    """One of `KINDS`, as the task declares it or its runs say that it does, or "other"."""
    if carried := next((run.kind for run in runs if run.kind in KINDS), None):
        return carried
    try:
        own = Setup(task.id)
    except ValueError:  # not a task, or a user's that has not been imported
        return OTHER
    if callable(own.task.kind):
        with contextlib.suppress(ValueError):  # its dials may name a file that is gone
            own = Setup(task.id, task.dials)
    return own.task.kind_at(own.dials) or OTHER


@dataclass
class Sweep:
    """One dial of one task, with its other dials held."""

    task: str  # the label of what is held
    dial: str
    retrained: bool  # at each value; if not, these are greedy scores of one set of agents
    scores: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # [agent][value][seed]
    memoryless: dict[str, float] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, Any]:
        """The dial's values in order, under the JSON by which `scores` knows them."""
        found = {text: json.loads(text) for points in self.scores.values() for text in points}
        return dict(sorted(found.items(), key=lambda item: dial_order(item[1])))


def sweeps(found: Comparison) -> list[Sweep]:
    """Those on which some agent has two values or more, the longest first."""
    made: dict[tuple[TaskKey, str, bool], Sweep] = {}

    def sweep_of(task: TaskKey, dial: str, retrained: bool) -> Sweep:
        if retrained:
            others = {name: value for name, value in task.dials.items() if name != dial}
            task = TaskKey.of(task.id, others, task.files)
        return made.setdefault((task, dial, retrained), Sweep(task.label, dial, retrained))

    for (task, agent), entry in found.entries.items():
        for dial, value in task.shown.items() if entry.runs else ():
            sweep = sweep_of(task, dial, True)
            sweep.scores.setdefault(agent, {})[json.dumps(value)] = entry.scores
            if ends := found.anchors.get(task):
                sweep.memoryless[json.dumps(value)] = ends.memoryless
        for point in (point for run in entry.runs for point in run.sweep):
            for dial, value in point["dials"].items():
                held = [f"{k}={v}" for k, v in sorted(point["dials"].items()) if k != dial]
                sweep = sweep_of(task, labelled(dial, held), False)
                points = sweep.scores.setdefault(agent, {})
                points.setdefault(json.dumps(value), []).append(point["score"])
    real = [s for s in made.values() if any(len(points) > 1 for points in s.scores.values())]
    return sorted(real, key=lambda sweep: (-len(sweep.values), sweep.dial))
