import dataclasses
from statistics import fmean

import pytest
from scipy.stats import spearmanr

from memenvs.baselines.cores import CORES
from memenvs.baselines.exam.syllabus import PROBES, TASKS
from memenvs.baselines.report.profile import profile
from memenvs.baselines.results.records import Run
from tools import exam, exam_checks, exam_plans
from tools.runs import runs_of, stored


@pytest.fixture(scope="module")
def found():
    return profile(stored(exam_plans.PROBES))


@pytest.mark.parametrize("name", exam_plans.NAMES)
def test_the_stored_runs_are_all_that_the_syllabus_trains(name, tmp_path):
    cells, runs = exam_plans.planned(name, tmp_path), stored(name)
    assert runs == [run for cell in cells for run in runs_of(cell, runs)]
    assert all(runs_of(cell, runs) for cell in cells)
    cell = cells[0]
    changed = dataclasses.replace(cell, config=dataclasses.replace(cell.config, steps=10))
    assert not runs_of(changed, runs)


def test_every_core_took_every_probe_with_five_seeds(found):
    assert {*found.outcomes} == {*CORES, exam_plans.EXAMPLE}
    for own in found.outcomes.values():
        assert {probe: len(one.seeds) for probe, one in own.items()} == dict.fromkeys(PROBES, 5)


def test_the_ladders_tell_families_apart_and_no_core_tops_most(found):
    tops = exam_checks.topped(found)
    assert len(tops) <= len(exam_checks.results(found)) / 4
    assert max(map(tops.count, tops)) <= len(PROBES) / 2
    assert min(exam_checks.separation(found, probe) for probe in PROBES) >= 4


def test_the_tasks_need_memory_have_room_and_tell_cores_apart():
    scores, spreads = {}, []
    for run in stored(exam_plans.TASKS):
        if not run.tuning:
            scores.setdefault(run.id, {}).setdefault(run.agent, []).append(run.score)
    for ladder in scores.values():
        heights = {core: fmean(own) for core, own in ladder.items()}
        assert heights.pop("mlp") < 0.1 and max(heights.values()) <= 0.9
        spreads.append(max(heights.values()) - min(heights.values()))
    assert len(spreads) == len(TASKS) and sum(spread >= 0.15 for spread in spreads) >= 4


def test_two_disjoint_sets_of_seeds_rank_the_cores_alike():
    sets = [
        [run for run in stored(name) if not run.tuning]
        for name in (exam_plans.TASKS, exam_plans.TASKS_AGAIN)
    ]
    assert not {run.seed for run in sets[0]} & {run.seed for run in sets[1]}
    heights = [
        [fmean(run.score for run in runs if run.agent == core) for core in CORES if core != "mlp"]
        for runs in sets
    ]
    assert spearmanr(*heights).statistic >= 0.8


def test_the_exam_agrees_with_the_literature(found):
    claims = [*exam_checks.claims(found, profile(exam.sized_runs()), exam.ablated())]
    assert len(claims) == 5 and not [claim for claim in claims if not claim.holds]


@pytest.mark.parametrize(("sign", "shown"), [(1, "| 1.00 ("), (-1, "| -1.00 (")])
def test_agreement_is_a_rank_correlation_with_the_named_probe(found, sign, shown):
    assert [*exam_checks.PREDICTORS] == [*TASKS]
    means = {core: own["KeyedRecall"].mean_score for core, own in found.outcomes.items()}
    runs = [
        Run(
            id="memenvs/Cooking-Ladder-v0", agent=core, episodes=1, score=sign * round(mean, 2) ** 3
        )
        for core, mean in (means | {"mlp": 0.9}).items()
    ]
    table = exam_checks.agreement_table(found, runs, [])
    assert f"| Cooking | KeyedRecall {shown}" in table
