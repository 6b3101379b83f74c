"""Two checks of the published exam: what moves with a larger budget, and what the exam predicts."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from scipy.stats import spearmanr

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.plans import load_plan
from memenvs.baselines.exam.running import lengthened, longer_name
from memenvs.baselines.report.markup import ABSENT, Table, mean_and_error, number
from memenvs.baselines.report.profile import Profile
from memenvs.baselines.results.records import Run, task_of

LONGER, LARGE = "exam-longer", "exam-large-tasks"  # their stored names
LONGER_CORES = ("lstm", "transformer", "mamba2")
LONGER_SEEDS = (0, 1, 2)
LARGE_PLAN = Path(__file__).with_name("exam_large_tasks.toml")


def longer_cells(cells: Sequence[Cell], usual: Profile) -> Iterator[Cell]:
    """The exam's cells with four times the budget, where the usual one stops below the top rung."""
    names = {probe.id: probe.name for probe in usual.probes}
    for cell in cells:
        found = usual.outcomes.get(cell.config.agent, {}).get(names.get(cell.config.id, ""))
        if cell.config.agent in LONGER_CORES and found and found.capacity < found.rungs[-1]:
            assert found.learning_rate is not None
            yield lengthened(dataclasses.replace(cell, seeds=LONGER_SEEDS), found.learning_rate)


def large_cells() -> list[Cell]:
    return load_plan(str(LARGE_PLAN))


def longer_table(usual: Profile, longer: Profile) -> Table:
    rows = []
    for core in LONGER_CORES:
        for probe, after in longer.outcomes.get(longer_name(core), {}).items():
            before = usual.outcomes[core][probe]
            moved = "same" if after.capacity == before.capacity else str(after.capacity)
            means = number(before.mean_score), number(after.mean_score)
            rows.append([core, probe, str(before.capacity), moved, *means])
    header = ["Core", "Probe", "Capacity", "4 times as long", "Mean score", "4 times as long"]
    caption = f"The longer runs have {len(LONGER_SEEDS)} seeds, and the rate that the grid chose."
    return Table("", "", caption, header, rows)


def large_scores(runs: Sequence[Run]) -> dict[str, dict[str, list[float]]]:
    """[task][core][seed]"""
    scores: dict[str, dict[str, list[float]]] = {}
    for run in runs:
        if not run.tuning:
            scores.setdefault(task_of(run).label, {}).setdefault(run.agent, []).append(run.score)
    return scores


def exam_scores(usual: Profile) -> dict[str, dict[str, float]]:
    """[probe][core], and first the mean over the probes, for the cores that took them all."""
    whole = {core: own for core, own in usual.outcomes.items() if len(own) == len(usual.probes)}
    means = {core: fmean(one.mean_score for one in own.values()) for core, own in whole.items()}
    return {"Whole exam": means} | {
        probe.name: {core: own[probe.name].mean_score for core, own in whole.items()}
        for probe in usual.probes
    }


def large_table(usual: Profile, runs: Sequence[Run]) -> Table:
    scores = large_scores(runs)
    rows = [
        [core, number(mean), *(mean_and_error(on[core]) for on in scores.values())]
        for core, mean in exam_scores(usual)["Whole exam"].items()
        if all(core in on for on in scores.values())
    ]
    caption = "The exam's mean scaled score, and the score on each large task."
    return Table("", "", caption, ["Core", "Exam", *scores], rows)


def agreement_table(usual: Profile, runs: Sequence[Run]) -> Table:
    """`mlp` is left out: it is last everywhere, which would flatter the agreement."""
    scores = large_scores(runs)

    def agreement(exam: dict[str, float], task: dict[str, list[float]]) -> str:
        cores = [core for core in exam if core in task and core != "mlp"]
        predicted = [round(exam[core], 2) for core in cores]  # a finer order is noise
        if len(set(predicted)) < 2:
            return ABSENT
        found = spearmanr(predicted, [fmean(task[core]) for core in cores])
        return number(found.statistic) + " *" * bool(found.pvalue < 0.05)

    rows = [
        [name, *(agreement(exam, task) for task in scores.values())]
        for name, exam in exam_scores(usual).items()
    ]
    caption = (
        "Spearman's rank correlation over the cores that have memory: 1 is the same order, and 0 "
        "no relation. A star marks p < 0.05, with no correction for the number of cells."
    )
    return Table("", "", caption, ["Ranked by", *scores], rows)
