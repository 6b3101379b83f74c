import dataclasses

import pytest

from memenvs.baselines.benchmark import stored_runs
from memenvs.baselines.results.records import Run
from tools import exam, exam_checks
from tools.runs import runs_of


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    return exam.published_cells(tmp_path_factory.mktemp("core"))


def test_every_stored_run_is_what_the_syllabus_trains(cells):
    stored = stored_runs(exam.NAME)
    assert stored == [run for cell in cells for run in runs_of(cell, stored)]
    cell = next(cell for cell in cells if runs_of(cell, stored))
    changed = dataclasses.replace(cell, config=dataclasses.replace(cell.config, steps=10))
    assert not runs_of(changed, stored)


def test_every_planned_cell_of_the_exam_and_its_checks_is_stored(cells):
    usual = exam.stored_profile(exam.NAME)
    planned = {
        exam.NAME: cells,
        exam.PPO_NAME: exam.ppo_cells(),
        exam_checks.LONGER: [*exam_checks.longer_cells(cells, usual)],
        exam_checks.LARGE: exam_checks.large_cells(),
    }
    for name, own in planned.items():
        stored = stored_runs(name)
        assert own and all(runs_of(cell, stored) for cell in own)


@pytest.mark.parametrize(("sign", "shown"), [(1, "1.00 *"), (-1, "-1.00 *")])
def test_agreement_is_a_rank_correlation_that_leaves_the_mlp_out(sign, shown):
    usual = exam.stored_profile(exam.NAME)
    runs = [
        Run(id="Large-v0", agent=core, episodes=1, score=sign * round(mean, 2) ** 3)
        for core, mean in (exam_checks.exam_scores(usual)["Whole exam"] | {"mlp": 1}).items()
    ]
    assert exam_checks.agreement_table(usual, runs).rows[0] == ["Whole exam", shown]
