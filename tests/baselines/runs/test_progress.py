import json

import pytest

from memenvs.baselines.config import progress
from memenvs.cli import main


def rows(*scores, episodes=250):
    return [{"steps": n, "episodes": episodes, "score": s} for n, s in enumerate(scores, 1)]


def test_a_fall_is_measured_over_the_last_500_episodes():
    assert progress.deepest_fall(rows(0.2, 1, 1, 0.4, 0.2, 1, 0.8)) == pytest.approx(
        (1, 0.3, 5, 0.9)
    )
    assert progress.deepest_fall(rows(0.2, 1, 1, 0.8, 1)) is None
    assert progress.deepest_fall(rows(1, 1, 0, 0, episodes=100)) is None
    assert progress.deepest_fall(rows(400, 400, 380, 380)) is None  # returns, on another scale


def test_a_run_that_fell_says_so(tmp_path, capsys, monkeypatch):
    scores = iter([0.5, 1, 1, 0, 0, 0.5, 0.5, 0.5])
    figures = progress.episode_figures
    monkeypatch.setattr(
        progress, "episode_figures", lambda e: figures(e) | {"episodes": 500, "score": next(scores)}
    )
    small = "--hidden-size 8 --n-envs 4 --n-steps 8 --steps 256 --episodes 2 --no-references"
    assert main(["train", "MemoryChain-Easy", *small.split(), "--out", str(tmp_path)]) == 0
    said = "fell from its best, 1.00, to 0.00 at step 128, and ended at 0.50"
    assert said in capsys.readouterr().out
    assert json.loads((tmp_path / "result.json").read_text())["fall"]["lowest"] == 0
