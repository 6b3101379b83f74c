from statistics import fmean, median

import pytest

from memenvs.baselines import MemoryPPO
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.reference.shipped import pretrained_folder
from tests.stored import FIRST_PPO
from tools import reliability
from tools.reliability import EASY_IDS, MAZE, STUDY, lowest_after_learning, stored_runs

SMALL_MAZE = "memenvs/EndlessTMaze-Easy-v0"


def fall_from_solved(**settings):
    """How far the worst rollout falls, on average, when a solved maze is trained on."""
    falls = []
    for seed in range(3):
        sizes = {"n_envs": 32, "batch_size": 256, "learning_rate": 5e-3}
        folder = pretrained_folder(SMALL_MAZE, "lstm")
        model = MemoryPPO.load(folder, SMALL_MAZE, seed=seed, **sizes, **settings)
        scores = []
        for _ in range(15):
            model.iterate()
            scores.append(model.collector.episodes[:, 0].mean())
        falls.append(1 - min(scores))
    return fmean(falls)


def test_a_solved_policy_is_undone_unless_drift_is_penalised():
    released = fall_from_solved(**FIRST_PPO)
    cured = fall_from_solved(**{name: getattr(MemoryPPOSettings, name) for name in FIRST_PPO})
    assert released > 0.15 and cured < 0.08


def test_a_fall_counts_only_after_learning():
    def lowest(*rollouts):
        return lowest_after_learning([{"episodes": n, "score": score} for n, score in rollouts])

    assert lowest((500, 0.1), (0, float("nan")), (600, 1.0), (200, 0.25), (900, 1.0)) == 0.7
    assert lowest((2000, 0.95 - 1e-6)) is None and lowest((499, 1.0)) is None


def test_a_run_is_measured_and_not_trained_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(reliability, "STUDY", {("MemoryChain-Easy-v0", "lstm", "default"): 1})
    monkeypatch.setattr(reliability, "STORED", tmp_path / "runs.json")
    monkeypatch.setattr(reliability, "PAGE", tmp_path / "page.md")
    reliability.PAGE.write_text("<!-- runs -->\n<!-- end of runs -->")
    reliability.main(tmp_path / "runs")
    reliability.main(tmp_path / "again")
    (run,) = stored_runs()
    assert run.score > 0.95 and run.lowest > 0.8 and not (tmp_path / "again").exists()
    assert f"| default | 1 | {run.score:.3f} |" in reliability.PAGE.read_text()


def test_the_page_shows_every_seed_of_what_was_run():
    assert all(len(stored_runs(*key)) in (0, seeds) for key, seeds in STUDY.items())
    assert reliability.page() == reliability.PAGE.read_text()


@pytest.mark.parametrize("core", ["lstm", "transformer"])
def test_no_published_maze_run_collapses(core):
    runs = stored_runs(MAZE, core, "default")
    assert len(runs) == 20
    for run in runs:
        assert run.score >= 0.95 and run.lowest >= 0.8 and run.cpu_seconds <= 60


@pytest.mark.parametrize("env_id", sorted({run.id for run in stored_runs()} & {*EASY_IDS}))
def test_the_worst_published_seed_improved_and_the_median_held(env_id):
    before, after = (
        [run.score for run in stored_runs(env_id, "lstm", recipe)] for recipe in reliability.RECIPES
    )
    assert min(after) > min(before)
    assert round(median(before) - median(after), 4) <= 0.001  # one episode of the 1,000 scored
