"""Sort runs by configuration: two are never averaged, one is never split, and no run is lost."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from memenvs.baselines.report.naming import RATE, Variant, labelled, labels, shown_algorithm
from memenvs.baselines.results.records import Planned, Run, TaskKey, algorithm_of, task_of
from memenvs.evaluation.identity import Configuration
from memenvs.support.guard import differences

Member = TypeVar("Member")


@dataclass
class Replicates:
    """The replicates of one configuration. Each run's `name` is the entry's label."""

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


def entries_of(
    runs: Sequence[Run], planned: Sequence[Planned], with_algorithm: bool = True
) -> dict[tuple[TaskKey, str], Replicates]:
    """By task and label, in the order of the plan. Tuning runs never count as results."""
    grids = {_grid_key(run) for run in runs if run.tuning}
    places: dict[tuple[TaskKey, bool], list[Run]] = {}
    for run in runs:
        if not run.tuning:
            places.setdefault((task_of(run), run.stored), []).append(run)
    variants, groups = [], []
    expected = {(task_of(plan), plan.name or plan.agent) for plan in planned}
    for (task, _), found in places.items():
        for configuration, alike in by_configuration(
            (run.configuration, run) for run in found
        ).items():
            # Two agents of a plan can be the same on one task. Then both have all of its runs.
            asked = dict.fromkeys(run.label for run in alike if (task, run.label) in expected)
            for name in asked or [next((run.name for run in alike if run.name), alike[0].agent)]:
                variants.append(Variant(task, name, configuration, _help(alike[0])))
                groups.append(alike)
    names = labels(variants, with_algorithm)
    made = {(v.task, name): alike for v, name, alike in zip(variants, names, groups, strict=True)}
    given = dict(zip(made, (variant.name for variant in variants), strict=True))

    wanted: dict[tuple[TaskKey, str], set[int]] = {}
    for plan in planned:
        task = task_of(plan)
        fitting = {
            key: len({run.seed for run in alike}.intersection(plan.seeds))
            for key, alike in made.items()
            if (key[0], given[key]) == (task, plan.name or plan.agent)
            and algorithm_of(alike[0].algo) == algorithm_of(plan.algo)
        }
        label = labelled(plan.name or plan.agent, shown_algorithm(plan.algo, with_algorithm))
        key = max(fitting, key=fitting.__getitem__, default=(task, label))
        wanted.setdefault(key, set()).update(plan.seeds)

    entries = {}
    for key in [*wanted, *(key for key in made if key not in wanted)]:
        alike = made.get(key, [])
        missing = wanted.get(key, set()) - {run.seed for run in alike}
        tuned = bool(alike) and _grid_key(alike[0]) in grids
        entries[key] = Replicates(_replicates(key[1], alike), len(missing), tuned)
    return entries


def by_configuration(
    members: Iterable[tuple[Configuration, Member]],
) -> dict[Configuration, list[Member]]:
    """Those whose code is not known join the one configuration that they can be."""
    groups: dict[Configuration, list[Member]] = {}
    for configuration, member in members:
        groups.setdefault(configuration, []).append(member)
    for bare in sorted(groups, key=lambda configuration: -len(configuration.code)):
        hosts = [
            other
            for other in groups
            if bare.code.items() < other.code.items() and not bare.differences(other)
        ]
        if len(hosts) == 1:
            groups[hosts[0]] += groups.pop(bare)
    return groups


def _help(run: Run) -> str | None:
    climbed = run.config and run.config.climb and len(run.aids) == 1
    return "climbed" if climbed else "aided" if run.aids else None


def _grid_key(run: Run) -> tuple[TaskKey, bool, str]:
    """What a run shares with the tuning runs that chose its learning rate."""
    recipe = [run.agent, run.algo, run.settings | {RATE: None}, run.core_options, run.mix]
    return task_of(run), run.stored, json.dumps(recipe, sort_keys=True)


def _replicates(label: str, runs: Sequence[Run]) -> list[Run]:
    """A copy of a run counts once. Results without a seed are in different folders, and count."""
    kept: dict[object, Run] = {}
    for run in runs:
        first = kept.setdefault(object() if run.seed is None else run.seed, run)
        if first.score != run.score:
            facts = ({"episodes": r.episodes, **r.versions, "score": r.score} for r in (first, run))
            raise ValueError(
                f"{first.source} and {run.source} are both seed {run.seed} of {label} on "
                f"{task_of(run).label}, yet the first differs: {'; '.join(differences(*facts))}. "
                "Name only one of them"
            )
    ordered = sorted(kept.values(), key=lambda run: run.seed or 0)
    return [dataclasses.replace(run, name=label) for run in ordered]
