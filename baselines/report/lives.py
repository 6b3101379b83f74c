"""Lifelong runs, sorted by configuration, and their table."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from memenvs.baselines.report.grouping import by_configuration
from memenvs.baselines.report.markup import ABSENT, Table, mean_and_error, span
from memenvs.baselines.report.naming import differing, labelled, traits_of
from memenvs.baselines.results.anchors import Anchors, anchors
from memenvs.baselines.results.records import TaskKey
from memenvs.engine.state import Array
from memenvs.evaluation.certificate import SMALLEST_GAP
from memenvs.lifelong.life import Life

_METRICS = {
    "average_performance": "Final score",
    "continual_world_forgetting": "Forgetting",
    "continual_world_forward_transfer": "Forward transfer",
    "libero_auc": "AUC",
}
_SETUP = ("view", "observe_task", "masks", "num_envs")
# The other settings are the scenario's. These show in a label, where they tell lives apart.
_NOT_OF_PLAN = (*_SETUP, "episode_seeds", "episodes", "curve_points", "curve_episodes")


def life_groups(lives: Iterable[Life]) -> dict[tuple[str, str, str], list[Life]]:
    """The replicates of each configuration, by suite, scenario and method."""
    groups = by_configuration((life.configuration, life) for life in lives)
    found: dict[tuple[str, str, str], list[Life]] = {}
    for own, alike in groups.items():
        life = alike[0]
        peers = [other for other in groups if (other.id, other.dials) == (own.id, own.dials)]
        suite = _numbered(own.id, own.dials, [c.dials for c in groups if c.id == own.id])
        plans = {
            other: {key: value for key, value in other.settings.items() if key not in _NOT_OF_PLAN}
            for other in peers
            if (other.settings["scenario"], other.steps) == (life.scenario.name, own.steps)
        }
        scenario = _numbered(life.scenario.name, plans[own], plans.values())

        traits = traits_of(own)
        shown = [key for key in differing([*map(traits_of, peers)]) if key in _SETUP]
        shown += sorted({name for one in alike for name in one.options})
        shown += differing([traits_of(other) for other in plans if other.agent == own.agent])
        details = [
            f"{key}={traits[key]}"
            for key in dict.fromkeys(shown)
            if key in traits and key not in plans[own] and key != "episode_seeds"
        ]
        details += ["on tuning seeds"] * (life.episode_seeds == "tuning")
        key = suite, f"{scenario}, {life.steps:,} steps", labelled(life.method, details)
        while key in found:
            key = *key[:2], key[2] + "'"
        found[key] = _replicates(key[2], alike)
    return found


def task_scales(life: Life) -> Array | None:
    """Rows of each task's memoryless score, and of what its solver adds to that.

    None for a suite of one id, whose scores are alike as they are, and where a task has no scale.
    """
    tasks = life.suite.tasks
    if len({task.id for task in tasks}) == 1 or not all(t.id.startswith("memenvs/") for t in tasks):
        return None
    found = [_anchors(TaskKey.of(task.id, task.dials)) for task in tasks]
    pairs = [(one.memoryless, one.solver - one.memoryless) for one in found if one]
    fits = len(pairs) == len(tasks) and min(gap for _, gap in pairs) > SMALLEST_GAP
    return np.array(pairs).T if fits else None


def scaled_performance(life: Life) -> float | None:
    """The mean final score, with each task's scaled from memoryless (0) to the solver (1)."""
    scales = task_scales(life)
    return None if scales is None else float(((life.scores[-1] - scales[0]) / scales[1]).mean())


def lifelong(lives: Sequence[Life]) -> Table:
    rows, any_scaled = [], any(scaled_performance(life) is not None for life in lives)
    for key, seeds in life_groups(lives).items():
        row = [*key, seeds[0].task_information, str(len(seeds))]
        for metric in _METRICS:
            values = [v for life in seeds if (v := life.metrics.get(metric)) is not None]
            row.append(mean_and_error(values) if len(values) == len(seeds) else ABSENT)
        scaled = [value for life in seeds if (value := scaled_performance(life)) is not None]
        row += [mean_and_error(scaled) if scaled else ABSENT] * any_scaled
        row.append(span(life.stored_bytes for life in seeds))
        rows.append([*row, f"{fmean(life.cpu_seconds for life in seeds):,.0f}"])
    caption = (
        "Mean ± standard error over seeds. Forgetting and forward transfer are Continual World's, "
        "and AUC is LIBERO's; a dash means undefined. Compare rows of one suite and scenario only."
    )
    header = ["Suite", "Scenario", "Method", "Is told", "Seeds", *_METRICS.values()]
    if any_scaled:
        header.append("Scaled final score")
        caption += " Each task's score is scaled from its memoryless policy (0) to its solver (1)."
    return Table("lifelong", "Lifelong runs", caption, [*header, "Stored bytes", "CPU s"], rows)


@functools.cache
def _anchors(task: TaskKey) -> Anchors | None:
    return anchors(task)


def _numbered(name: str, own: object, namesakes: Iterable[object]) -> str:
    forms: list[object] = []
    for form in namesakes:
        forms += [form] * (form not in forms)
    return name if len(forms) == 1 else f"{name} #{forms.index(own) + 1}"


def _replicates(method: str, lives: Sequence[Life]) -> list[Life]:
    """A copy counts once."""
    kept: dict[int, Life] = {}
    for life in lives:
        first = kept.setdefault(life.seed, life)
        if first.scores != life.scores:
            raise ValueError(
                f"{first.source} and {life.source} are both seed {life.seed} of {method} on "
                f"{life.suite.name}, with different scores; name only one of them"
            )
    return [*kept.values()]
