"""Every metric of a stored life."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean

from memenvs.lifelong import metrics
from memenvs.lifelong.life import Life, Routing, spelled_blocks, spelled_tasks
from memenvs.lifelong.metrics import Regime
from memenvs.lifelong.scenario import Scenario
from memenvs.lifelong.suites import Suite
from memenvs.support.guard import differences

NAMES = (
    "average_performance",
    "continual_world_forgetting",
    "continual_world_forward_transfer",
    "libero_fwt",
    "libero_nbt",
    "libero_auc",
    "l2m_performance_maintenance",
    "l2m_forward_transfer_ratio",
    "l2m_forward_transfer_contrast",
    "l2m_backward_transfer_ratio",
    "l2m_backward_transfer_contrast",
    "l2m_relative_performance",
    "l2m_sample_efficiency",
    "l2m_performance_recovery",
)


def life_metrics(life: Life, experts: Sequence[Life] = ()) -> dict[str, float | None]:
    """All metrics by name, None where one is undefined for this life.

    `experts` are lives of the method "experts" on the same suite and scenario, which the measures
    of transfer against single-task learning need. The L2M metrics need the episode logs.
    """
    if not life.complete:
        raise ValueError(f"this life of {life.method} is not complete; run it again to finish it")
    check_experts(experts, life.suite, life.scenario)
    found: dict[str, float | None] = dict.fromkeys(NAMES)
    found["average_performance"] = metrics.average_performance(life.scores[-1])
    # The other metrics ask what learning one task did, and a block of several has no answer.
    if all(len(block.tasks) == 1 for block in life.scenario.blocks):
        found |= _success_metrics(life, experts)
        if life.episodes:
            found |= _l2m_metrics(life, [expert for expert in experts if expert.episodes])
        if life.routing is not None:
            found |= routing_metrics(life, life.routing)
    return found


def check_experts(experts: Sequence[Life], suite: Suite, scenario: Scenario) -> None:
    """Refuse lives that cannot be the single-task reference for this suite and scenario."""
    for expert in experts:
        if expert.method != "experts" or not expert.complete:
            raise ValueError(
                f"experts must be complete lives of 'experts', not of {expert.method!r}"
            )
        followed = expert.scenario.jointly() if scenario.name == "joint" else expert.scenario
        faults = {
            "learnt another suite": differences(spelled_tasks(expert.suite), spelled_tasks(suite)),
            "followed another scenario": differences(
                spelled_blocks(followed.blocks), spelled_blocks(scenario.blocks)
            ),
            "differ among themselves": expert.configuration.differences(experts[0].configuration),
        }
        for fault, found in faults.items():
            if found:
                which = expert.source or f"the life of seed {expert.seed}"
                raise ValueError(f"the experts {fault}: in {which}, {'; '.join(found[:5])}")


def regimes_of(life: Life) -> list[Regime]:
    """A life's episode scores, as the L2M metrics take them."""
    regimes = []
    for number, rows in enumerate(life.episodes):
        scores: dict[int, list[float]] = {}
        for row in rows:
            scores.setdefault(row.task, []).append(row.score)
        regimes += [Regime(task, bool(number % 2), scores[task]) for task in sorted(scores)]
    return regimes


def _success_metrics(life: Life, experts: Sequence[Life]) -> dict[str, float | None]:
    order = [block.tasks[0] for block in life.scenario.blocks]
    own = {task: life.scores[number][task] for number, task in enumerate(order, 1)}
    final = [life.scores[-1][task] for task in own]
    found = {
        "continual_world_forgetting": metrics.continual_world_forgetting([*own.values()], final)
    }
    if experts:
        areas = [fmean(column) for column in zip(*map(_areas, experts), strict=True)]
        transfer = metrics.continual_world_forward_transfer(_areas(life), areas)
        found["continual_world_forward_transfer"] = transfer
    if len(own) == len(order):  # LIBERO visits each task once
        curves = [[score for (score,) in curve.scores] for curve in life.curves]
        after = [[row[task] for task in order] for row in life.scores[1:]]
        found["libero_fwt"] = metrics.libero_fwt(curves)
        found["libero_nbt"] = metrics.libero_nbt(curves, after)
        found["libero_auc"] = metrics.libero_auc(curves, after)
    return found


def _areas(life: Life) -> list[float]:
    """Each task's mean score over the evaluations that follow some training on it."""
    points: dict[int, list[float]] = {}
    for block, curve in zip(life.scenario.blocks, life.curves, strict=True):
        points.setdefault(block.tasks[0], []).extend(score for (score,) in curve.scores[1:])
    return [fmean(scores) for scores in points.values()]


def _l2m_metrics(life: Life, experts: Sequence[Life]) -> dict[str, float | None]:
    runs: dict[int, list[list[float]]] = {}
    for expert in experts:
        joined: dict[int, list[float]] = {}
        for rows in expert.episodes[1::2]:
            for row in rows:
                joined.setdefault(row.task, []).append(row.score)
        for task, scores in joined.items():
            runs.setdefault(task, []).append(scores)
    regimes, references = metrics.l2m_preprocess(regimes_of(life), runs)
    return {
        "l2m_performance_maintenance": metrics.l2m_performance_maintenance(regimes),
        "l2m_forward_transfer_ratio": metrics.l2m_forward_transfer(regimes),
        "l2m_forward_transfer_contrast": metrics.l2m_forward_transfer(regimes, contrast=True),
        "l2m_backward_transfer_ratio": metrics.l2m_backward_transfer(regimes),
        "l2m_backward_transfer_contrast": metrics.l2m_backward_transfer(regimes, contrast=True),
        "l2m_relative_performance": metrics.l2m_relative_performance(regimes, references),
        "l2m_sample_efficiency": metrics.l2m_sample_efficiency(regimes, references),
        "l2m_performance_recovery": metrics.l2m_performance_recovery(regimes),
    }


def routing_metrics(life: Life, routing: Routing) -> dict[str, float | None]:
    """For a life whose blocks have one task each. docs/lifelong.md defines the names.

    The first switch in a block of another task than the last detects that change. Every other
    switch is a false alarm. A task belongs to the expert that took most of its last block.
    """
    tasks = [block.tasks[0] for block in life.scenario.blocks]
    bounds = pairwise([0, *accumulate(curve.steps[-1] for curve in life.curves)])
    delays, owners, changes, active = [], {}, 0, 0
    for number, (task, (start, end)) in enumerate(zip(tasks, bounds, strict=True)):
        inside = [(steps, expert) for steps, expert in routing.switches if start < steps <= end]
        if number and task != tasks[number - 1]:
            changes += 1
            delays += [steps - start for steps, _ in inside[:1]]
        taken = Counter[int]()
        for (since, expert), (until, _) in pairwise([(start, active), *inside, (end, -1)]):
            taken[expert] += until - since
        active = inside[-1][1] if inside else active
        owners[task] = taken.most_common(1)[0][0]
    played = [(dict(routing.played[task]), owner) for task, owner in owners.items()]
    return {
        "experts": float(len({0, *(expert for _, expert in routing.switches)})),
        "detected_changes": len(delays) / changes if changes else None,
        "detection_delay": fmean(delays) if delays else None,
        "false_alarms": float(len(routing.switches) - len(delays)),
        "routing_accuracy": fmean(s.get(own, 0) / max(1, sum(s.values())) for s, own in played),
    }
