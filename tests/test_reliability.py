from statistics import fmean

from memenvs.baselines import MemoryPPO
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.reference.shipped import pretrained_folder
from memenvs.baselines.results import published
from tools import reliability
from tools.reliability import lowest_after_learning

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
    assert fall_from_solved(drift_coef=0) > 0.15
    assert fall_from_solved(drift_coef=MemoryPPOSettings.drift_coef) < 0.08


def test_a_fall_counts_only_after_learning():
    def lowest(*rollouts):
        rows = [{"episodes": n, "score": (2 + score) / 3} for n, score in rollouts]  # on rung 2
        return lowest_after_learning(rows)

    assert lowest((500, 0.1), (0, float("nan")), (600, 1.0), (200, 0.25), (900, 1.0)) == 0.7
    assert lowest((2000, 0.95 - 1e-6)) is None and lowest((499, 1.0)) is None


def test_a_run_is_measured_and_not_trained_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(reliability, "SEEDS", {"lstm": 1})
    monkeypatch.setattr(published, "RESULTS", tmp_path)
    reliability.measure(tmp_path / "runs")
    reliability.measure(tmp_path / "again")
    (run,) = published.stored_runs(reliability.NAME)
    assert run.score > 0.95 and run.details["lowest"] > 0.8 and not (tmp_path / "again").exists()
    assert f"| `lstm` | 1 | {run.score:.3f} |" in reliability.parts()["reliability"]
