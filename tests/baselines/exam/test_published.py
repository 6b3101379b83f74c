import dataclasses

import pytest

from memenvs.baselines import train_run
from memenvs.baselines.benchmark import read_runs, stored_runs
from memenvs.baselines.report.profile import profile
from tools import exam_plans


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    return exam_plans.planned(exam_plans.PROBES, tmp_path_factory.mktemp("core"))


@pytest.mark.parametrize(
    ("probe", "winner", "steps"),
    [("KeyedRecall", "transformer", 150_000), ("ShellGame", "gru", 300_000)],
)
def test_a_small_budget_already_shows_the_published_contrast(cells, probe, winner, steps, tmp_path):
    for cell in cells:
        if probe in cell.config.id and cell.config.core in ("gru", "transformer"):
            (folder, config), *_ = cell.final_runs(0.01).items()
            small = dataclasses.replace(config, steps=steps, episodes=50)
            train_run(small, tmp_path / folder)
    for runs in (read_runs(tmp_path), stored_runs(exam_plans.PROBES)):
        outcomes = profile(runs).outcomes
        (loser,) = {"gru", "transformer"} - {winner}
        assert outcomes[winner][probe].mean_score > outcomes[loser][probe].mean_score + 0.2
