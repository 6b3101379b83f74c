from statistics import median

import pytest

from memenvs.baselines.benchmark import stored_runs
from tools.reliability import EASY_IDS, MAZE, NAME, cells
from tools.runs import runs_of


def runs(env_id, label):
    return [run for run in stored_runs(NAME) if (run.id, run.label) == (env_id, label)]


def test_every_seed_is_published_with_todays_defaults():
    stored = stored_runs(NAME)
    assert all(runs_of(cell, stored) for cell in cells())


MISSED = pytest.mark.xfail(strict=True, reason="two seeds of 20 sag; see docs/reliability.md")


@pytest.mark.parametrize("core", [pytest.param("lstm", marks=MISSED), "transformer"])
def test_no_maze_run_collapses(core):
    assert len(runs(MAZE, core)) == 20
    for run in runs(MAZE, core):
        assert run.score >= 0.95 and run.details["lowest"] >= 0.8 and run.cpu_seconds <= 60


@pytest.mark.parametrize("env_id", EASY_IDS)
def test_the_defaults_lift_the_worst_seed_and_hold_the_median(env_id):
    plain, usual = ([run.score for run in runs(env_id, name)] for name in ("lstm-plain", "lstm"))
    assert min(usual) > min(plain)
    assert median(plain) - median(usual) <= 0.001 + 1e-9  # one episode of the 1,000 scored
