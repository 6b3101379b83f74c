import pytest

from memenvs.baselines.benchmark import stored_runs
from tools.reliability import MAZE, NAME, cells
from tools.runs import runs_of


def runs(env_id, label):
    return [run for run in stored_runs(NAME) if (run.id, run.label) == (env_id, label)]


def test_every_seed_is_published_with_todays_defaults():
    stored = stored_runs(NAME)
    assert all(runs_of(cell, stored) for cell in cells())


@pytest.mark.parametrize("core", ["lstm", "transformer"])
def test_no_maze_run_collapses(core):
    assert len(runs(MAZE, core)) == 20
    for run in runs(MAZE, core):
        assert run.score >= 0.95 and run.details["lowest"] >= 0.8 and run.cpu_seconds <= 60
