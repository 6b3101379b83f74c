"""The exam's result: how far up each probe's ladder each agent gets."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, multimode
from typing import Any

import numpy as np

from memenvs import registry
from memenvs.baselines.config.run import CURRICULUM, TEACHER, RunConfig
from memenvs.baselines.config.settings import IMITATION, MEMORY_PPO
from memenvs.baselines.report.grouping import Replicates, entries_of
from memenvs.baselines.results.anchors import anchors
from memenvs.baselines.results.records import Planned, Run, TaskKey
from memenvs.engine.ladders import Ladder
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.evaluation.identity import preset_dials
from memenvs.registry import is_task
from memenvs.support.records import as_json

PASS = 0.9  # the share of the gap, from the memoryless ceiling to 1, that passes a rung
EXAM_VERSION = 2
# Each version of the exam, with the version of each of its probes.
EXAMS = {
    1: {"Distraction": 0, "KeyedRecall": 0, "Overwrite": 0, "ShellGame": 0}
    | {"SelectiveCopy": 0, "Tally": 0},
    2: {"Distraction": 1, "KeyedRecall": 1, "SplitRecall": 0, "Overwrite": 1, "ShellGame": 1}
    | {"Cycles": 0, "SelectiveCopy": 1, "Tally": 1},
}


@dataclass(frozen=True, kw_only=True)
class Probe:
    """A task with a ladder."""

    name: str
    id: str
    dial: str
    turned: dict[str, Any]  # its other dials, where they are not the id's own


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One agent on one probe. Every score is scaled: the memoryless ceiling is 0."""

    capacity: int  # the highest rung up to which the median seed passes every rung, or 0
    capacity_range: tuple[int, int]  # of single seeds
    mean_score: float  # over the rungs and the seeds
    extrapolation: float | None  # the mean over seeds at the untrained rung
    rungs: list[int]
    trained: list[int]  # the dial's values in training, which are the rungs on most probes
    untrained_rung: int | None
    scores: list[list[float]]  # [seed][rung]
    untrained_scores: list[float]  # [seed]
    seeds: list[int | None]
    missing: int  # planned seeds that have no result
    parameters: int | None
    state_size: int | None
    width: int | None
    window: int | None  # of attention
    budget: int | None
    learning_rate: float | None
    tuned: bool  # a grid chose that rate
    other_budget: bool  # than most agents have on this probe
    other_width: bool
    beyond_window: list[int]  # the rungs that ask about steps further back than the window


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The exam of agents that one algorithm trained, best first."""

    algo: str
    exam_version: int | None  # None if it has only a user's own probes
    probes: list[Probe]
    outcomes: dict[str, dict[str, Outcome]]  # [agent][probe]
    unfinished: dict[str, dict[str, int]]  # planned seeds, where none has a result
    stored: list[str]  # the agents that were not trained here
    runs: list[Run] = field(repr=False)  # each named as its agent

    @property
    def capacities(self) -> dict[str, dict[str, int]]:
        """{agent: {probe: rung}}"""
        return {
            agent: {probe: outcome.capacity for probe, outcome in outcomes.items()}
            for agent, outcomes in self.outcomes.items()
            if outcomes
        }

    def as_json(self) -> dict[str, Any]:
        """All but the runs, as plain data."""
        whole = dataclasses.asdict(dataclasses.replace(self, runs=[]))
        del whole["runs"]
        return dict(as_json({"capacities": self.capacities, "pass_mark": PASS, **whole}))


def profile(runs: Iterable[Run], planned: Iterable[Planned] = ()) -> Profile:
    """The profile of the exam's runs among these, which must be of one algorithm."""
    found = profiles(runs, planned)
    if len(found) > 1:
        names = " and ".join(one.algo for one in found)
        raise ValueError(f"these runs mix {names}, which never share a ranking; use profiles()")
    if not found:
        raise ValueError("none of these is a finished run of the exam")
    return found[0]


def profiles(runs: Iterable[Run], planned: Iterable[Planned] = ()) -> list[Profile]:
    """A profile for each algorithm that has finished runs of the exam, imitation first."""
    exams = [_without_rung(run) for run in runs if is_exam(run)]
    plans = [dataclasses.replace(p, dials=_off_ladder(p)) for p in planned if ladder_of(p.id)]
    algos = dict.fromkeys(run.algo or MEMORY_PPO for run in exams if not run.tuning)
    return [
        _profile(
            algo,
            [run for run in exams if (run.algo or MEMORY_PPO) == algo],
            [plan for plan in plans if (plan.algo or MEMORY_PPO) == algo],
        )
        for algo in sorted(algos, key=lambda algo: algo != IMITATION)
    ]


def exam_version(ids: Iterable[str]) -> int | None:
    """The version of the exam that our probes among these belong to. Two are refused."""
    found = {
        version: entry.id
        for entry in (registry.entry(one) for one in ids if one in registry.ids("probe"))
        for version, probes in EXAMS.items()
        if entry.id.startswith("memenvs/") and probes.get(entry.name) == entry.version
    }
    if len(found) > 1:
        both = " and ".join(f"{one} of version {version}" for version, one in found.items())
        raise ValueError(
            f"two versions of the exam never share a table, and this would mix {both}; "
            "keep each in a folder of its own"
        )
    return next(iter(found), None)


def ladder_of(env_id: str) -> Ladder | None:
    """The ladder of a task that the exam can take."""
    return _ladder(registry.entry(env_id)) if is_task(env_id) else None


def is_exam(run: Run) -> bool:
    """Whether a run had a mix of a ladder's rungs and no other aid, and was scored on each."""
    ladder = ladder_of(run.id) if run.mix else None
    plain = {*run.aids} <= {CURRICULUM, *[TEACHER] * (run.algo == IMITATION)}
    if ladder is None or not plain or [*run.mix] != [ladder.dial]:
        return False
    trained, scored = run.mix[ladder.dial], _swept(run, ladder)
    if not trained or any(type(rung) is not int for rung in trained):
        return False
    if ladder.trained:  # its rungs are a test only for one that has not met them
        return [*trained] == [*ladder.trained] and bool(scored)
    return run.tuning or {*trained} <= {*scored}


def capacity(scores: Array, rungs: Sequence[int]) -> Array:
    """The highest rung up to which every one is passed, or 0. The last axis is the rungs'."""
    passed = np.cumprod(scores >= PASS - 1e-9, axis=-1).sum(axis=-1)
    return np.asarray(np.array([0, *rungs])[passed])


@functools.cache
def _ladder(entry: registry.Entry) -> Ladder | None:
    ladder = entry.load().ladder
    return ladder if ladder and ladder.reach and not entry.is_ladder else None


def _off_ladder(record: Run | Planned | RunConfig) -> dict[str, Any]:
    """The rung at which a run's plain score was taken makes no difference to the exam."""
    ladder = ladder_of(record.id)
    return {name: value for name, value in record.dials.items() if ladder and name != ladder.dial}


def _without_rung(run: Run) -> Run:
    config = run.config and dataclasses.replace(run.config, dials=_off_ladder(run.config))
    return dataclasses.replace(run, dials=_off_ladder(run), config=config)


def _swept(run: Run, ladder: Ladder) -> dict[int, float]:
    points = (point for point in run.sweep if [*point["dials"]] == [ladder.dial])
    return {
        rung: point["score"] for point in points if type(rung := point["dials"][ladder.dial]) is int
    }


def _profile(algo: str, runs: Sequence[Run], planned: Sequence[Planned]) -> Profile:
    entries = entries_of(runs, planned, with_algorithm=False)
    probes = _probes([*dict.fromkeys(task for task, _ in entries)])
    outcomes: dict[str, dict[str, Outcome]] = {agent: {} for _, agent in entries}
    unfinished: dict[str, dict[str, int]] = {}
    for task, probe in probes.items():
        column = {agent: entry for (other, agent), entry in entries.items() if other == task}
        rivals = [entry.runs[0] for entry in column.values() if entry.runs]
        rivals = [run for run in rivals if run.stored] or rivals  # these set the usual conditions
        for agent, entry in column.items():
            if entry.runs:
                outcomes[agent][probe.name] = _outcome(task, entry, rivals)
            else:
                unfinished.setdefault(agent, {})[probe.name] = entry.missing

    def merit(agent: str) -> tuple[int, float]:
        return len(outcomes[agent]), sum(one.mean_score for one in outcomes[agent].values())

    kept = [run for entry in entries.values() for run in entry.runs]
    return Profile(
        algo=algo,
        exam_version=exam_version(task.id for task in probes),
        probes=[*probes.values()],
        outcomes={agent: outcomes[agent] for agent in sorted(outcomes, key=merit, reverse=True)},
        unfinished=unfinished,
        stored=[*dict.fromkeys(run.label for run in kept if run.stored)],
        runs=kept,
    )


def _probes(tasks: Sequence[TaskKey]) -> dict[TaskKey, Probe]:
    """In the registry's order. Each has its task's name, unless several are of one task."""
    order = {env_id: place for place, env_id in enumerate(registry.ids("probe"))}
    names = {task: Setup(task.id).task.name for task in tasks}
    return {
        task: Probe(
            name=names[task] if [*names.values()].count(names[task]) == 1 else task.label,
            id=task.id,
            dial=ladder.dial,
            turned={k: v for k, v in task.dials.items() if preset_dials(task.id).get(k) != v},
        )
        for task in sorted(tasks, key=lambda task: (order.get(task.id, len(order)), task.order))
        if (ladder := ladder_of(task.id))
    }


def _outcome(task: TaskKey, entry: Replicates, rivals: Sequence[Run]) -> Outcome:
    first, ladder = entry.runs[0], ladder_of(task.id)
    assert ladder is not None and ladder.reach is not None
    trained = sorted(set(first.mix[ladder.dial]))
    swept = [_swept(run, ladder) for run in entry.runs]
    rungs = sorted(set(swept[0]).intersection(*swept)) if ladder.trained else trained
    beyond = (
        [2 * rungs[-1]] if ladder.extrapolates and any(2 * rungs[-1] in s for s in swept) else []
    )
    setups = {rung: Setup(task.id, task.dials | {ladder.dial: rung}) for rung in rungs + beyond}
    floors = {rung: _ceiling(setup) for rung, setup in setups.items()}
    scaled = [
        {rung: (raw[rung] - floor) / (1 - floor) for rung, floor in floors.items() if rung in raw}
        for raw in swept
    ]
    scores = np.array([[seed[rung] for rung in rungs] for seed in scaled])
    untrained = [seed[rung] for seed in scaled for rung in beyond if rung in seed]
    singles, window = capacity(scores, rungs), _whole(first.core_options.get("window"))
    return Outcome(
        capacity=int(capacity(np.median(scores, axis=0), rungs)),
        capacity_range=(int(singles.min()), int(singles.max())),
        mean_score=float(scores.mean()),
        extrapolation=fmean(untrained) if untrained else None,
        rungs=rungs,
        trained=trained,
        untrained_rung=beyond[0] if beyond else None,
        scores=scores.tolist(),
        untrained_scores=untrained,
        seeds=[run.seed for run in entry.runs],
        missing=entry.missing,
        parameters=first.parameters,
        state_size=first.state_size,
        width=_width(first),
        window=window,
        budget=_budget(first),
        learning_rate=first.settings.get("learning_rate"),
        tuned=entry.tuned,
        other_budget=_budget(first) != _usual([_budget(run) for run in rivals]),
        other_width=_width(first) != _usual([_width(run) for run in rivals]),
        beyond_window=[
            rung
            for rung, setup in setups.items()
            if window is not None and ladder.reach(setup.dials) > window
        ],
    )


def _ceiling(setup: Setup) -> float:
    """The proved bound on a memoryless score or, where there is no proof, the measured score."""
    proved = setup.task.ceiling(setup.dials) if setup.task.ceiling else None
    measured = anchors(TaskKey.of(setup.id, setup.dial_values)) if proved is None else None
    floor = measured.memoryless if measured else proved
    if floor is None or floor >= 1:
        raise ValueError(f"{setup.id} needs no memory at {setup.dial_values}, so it is no rung")
    return floor


def _budget(run: Run) -> int | None:
    return run.steps if run.budget is None else run.budget


def _width(run: Run) -> int | None:
    return _whole(run.settings.get("hidden_size"))


def _whole(value: object) -> int | None:
    return value if type(value) is int else None


def _usual(values: Iterable[int | None]) -> int | None:
    return min(multimode(value for value in values if value is not None), default=None)
