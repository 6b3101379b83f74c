import dataclasses
from pathlib import Path

from filelock import FileLock

from memenvs.baselines.benchmark import read_runs
from memenvs.baselines.benchmark.plans import load_plan
from memenvs.baselines.benchmark.tuning import run_cells
from memenvs.baselines.results import published as stored
from memenvs.baselines.results.folders import read_folders

TASK = "MemoryChain-Easy-v0_length=2"


def weights(out):
    return {p.relative_to(out): p.read_bytes() for p in Path(out).rglob("model.safetensors")}


def test_it_estimates_shows_progress_and_skips_finished_runs(run_plan, pool):
    status, text = run_plan("--estimate")
    assert status == 0 and "0 finished, 4 to go: about" in text and not Path("out").exists()
    status, text = run_plan("--seed", "1")
    assert status == 0 and f"[2/2] {TASK}/gru/seed-1: score" in text
    assert "2 finished, 2 to go" in run_plan()[1]
    assert "Every run is finished" in run_plan()[1]
    trained = [(config["core"], config["seed"]) for config in pool.trained]
    assert trained == [("mlp", 1), ("gru", 1), ("mlp", 0), ("gru", 0)]


def test_an_interrupted_run_goes_on_to_the_same_weights(run_plan, pool):
    part = ("--core", "gru", "--seeds", "1")
    pool.stop_at = 2
    status, text = run_plan(*part)
    assert status == 130 and "the same command goes on" in text and not read_runs("out")
    assert run_plan(*part)[0] == 0
    assert pool.steps == [64, 128, 192, 256]
    run_plan(*part, out="unbroken")
    assert weights("out") == weights("unbroken") != {}


def test_the_grid_runs_on_tuning_seeds_and_decides_the_rate(run_plan, plan, pool):
    plan("[0.003]", "[1e-9, 0.02]")
    plan("steps = 256\nepisodes = 20", "steps = 4096\nepisodes = 200")
    plan("n_envs = 8", "n_envs = 32")
    assert run_plan("--core", "gru", "--seeds", "1")[0] == 0
    made = [
        (run.episode_seeds, run.seed, run.steps, run.settings["learning_rate"])
        for run in read_runs("out")
    ]
    assert sorted(made) == [
        ("evaluation", 0, 4096, 0.02),
        ("tuning", 100, 2048, 1e-9),
        ("tuning", 100, 2048, 0.02),
    ]


def test_a_cell_is_finished_before_the_next_is_tuned(run_plan, plan, pool):
    plan("[0.003]", "[0.003, 0.01]")
    run_plan("--seeds", "1")
    assert [config["tuning"] for config in pool.trained] == [True, True, False] * 2


def test_without_tuning_the_ids_default_rate_is_used(run_plan, plan, pool):
    plan("[0.003]", "[0.5, 0.6]")
    run_plan("--no-tune", "--core", "mlp", "--seeds", "1")
    (config,) = pool.trained
    assert not config["tuning"] and config["settings"]["learning_rate"] < 0.1


def test_a_failed_run_is_reported_stops_no_other_and_is_tried_again(run_plan, plan, pool):
    plan('["mlp", "gru"]', '["mine.py:Mine", "mlp"]\ncore_options.Mine.fault = "raise"')
    status, text = run_plan()
    assert status == 1 and "own-Mine/seed-0: RuntimeError: a bug" in text
    assert "2 runs failed" in text
    assert [run.agent for run in read_runs("out")] == ["mlp", "mlp"]
    Path("fixed").touch()
    assert run_plan()[0] == 0 and len(read_runs("out")) == 4


def test_no_final_run_starts_if_every_rate_diverges(run_plan, plan, pool):
    plan("[0.003]", "[0.003, 0.01]")
    status, text = run_plan("--core", "mine.py:Mine", "--core-arg", "fault=nan")
    assert status == 1 and "diverged at every learning rate" in text
    assert [config["tuning"] for config in pool.trained] == [True, True]


def test_a_folder_made_another_way_or_in_use_is_refused(run_plan, plan, pool):
    part = ("--core", "mine.py:Mine", "--seeds", "1")
    run_plan(*part)
    before = weights("out")
    with FileLock("out/.lock"):
        assert "in use by another run" in run_plan(*part)[1]
    plan("steps = 256", "steps = 512")
    assert "steps is 256, not 512" in run_plan(*part)[1]
    plan("steps = 512", "steps = 256")
    Path("mine.py").write_text(Path("mine.py").read_text() + "CHANGED = 1\n")
    status, text = run_plan(*part)
    assert status == 2 and "the code of its core has changed" in text and weights("out") == before


def test_a_users_core_trains_alone_and_stands_beside_stored_results(
    run_plan, plan, pool, monkeypatch, tmp_path
):
    monkeypatch.setattr(stored, "RESULTS", tmp_path / "stored")
    monkeypatch.setattr("memenvs.baselines.report.writing.all_figures", lambda found: {})
    plan("seeds = 2", 'seeds = 2\nstored = "ours"')
    status, text = run_plan("--core", "mine.py:Mine", report=True)
    assert status == 0 and "there will be no rivals" in text

    run_plan(out="rivals")
    rivals = read_folders(["rivals"])
    stored.publish("ours", dataclasses.replace(rivals, runs=rivals.runs[:1]))
    pool.trained.clear()
    status, text = run_plan("--core", "mine.py:Mine", report=True)
    assert status == 0 and "Stored rivals, on 1 of 1 tasks: gru." in text and not pool.trained
    page = Path("out/report/report.md").read_text()
    assert "| Task | Mine | gru | Memoryless |" in page and "(1 of 2) |" in page
    assert "Rivals of 'ours' with no stored run on these tasks: mlp." in text
    assert stored.stored_runs("ours")[0].references["solver"] == 1


def test_a_crashed_process_costs_one_run(plan):
    plan('["mlp", "gru"]', '["mine.py:Mine", "mlp"]\ncore_options.Mine.fault = "crash"')
    plan("seeds = 2", "seeds = 1")
    failures = run_cells(load_plan("plan.toml"), "out", workers=1)
    assert list(failures.values()) == ["its process ended with status 3"]
    assert [run.agent for run in read_runs("out")] == ["mlp"]
