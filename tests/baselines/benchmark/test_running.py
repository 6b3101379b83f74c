from pathlib import Path

import pytest

from memenvs.baselines.benchmark import read_runs, run_benchmark
from memenvs.baselines.cores import CORES, resolve_core


def test_python_does_what_the_command_does(run_plan, pool, monkeypatch, capsys):
    monkeypatch.setattr("memenvs.baselines.report.writing.all_figures", lambda found: {})
    flags = ["--core", "mine.py:Mine", "--variant", "thin:hidden_size=4", "--seed", "1"]
    assert run_plan(*flags, "--option", "gamma=0.5")[0] == 0
    failures = run_benchmark(
        "plan.toml",
        "python",
        cores=resolve_core("mine.py:Mine"),
        variants={"thin": {"hidden_size": 4}},
        seeds=[1],
        settings={"gamma": 0.5},
        progress=False,
    )
    assert failures == {} and capsys.readouterr().out == ""
    assert pool.trained[:2] == pool.trained[2:]
    made = [(run.name, run.settings["hidden_size"]) for run in read_runs("python")]
    assert made == [(None, 8), ("thin", 4)]
    assert "thin" in Path("python/report/report.md").read_text()


def test_a_class_that_no_worker_can_import_trains_in_this_process(plan, capsys):
    class Inner(CORES["mlp"]):
        pass

    assert run_benchmark("plan.toml", "out", cores=[Inner], report=False) == {}
    assert "One run trains at a time" in capsys.readouterr().out
    assert [run.agent for run in read_runs("out")] == ["Inner", "Inner"]
    with pytest.raises(ValueError, match="cannot import Inner; define it in a file"):
        run_benchmark("plan.toml", "out", cores=[Inner], cluster="unused://")
