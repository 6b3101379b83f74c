import re
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest

import memenvs  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:.*is set to None")
PAGE = Path(__file__).parents[2] / "docs" / "recipes.md"


@pytest.mark.parametrize("view", ["array", "text", "pixels"])
def test_the_manuals_callback_records_each_score_in_any_view(view, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    exec(
        re.search(r"^class KeepScore.*\n(?: .*\n)+", PAGE.read_text(), re.M)[0],
        names := {"minari": minari},
    )
    plain = gym.make("memenvs/MemoryChain-Easy-v0", view=view, length=2)
    env = minari.DataCollector(plain, names["KeepScore"], record_infos=True, jpeg_encoding=False)
    action = plain.unwrapped.setup.action_names[0] if view == "text" else 0
    firsts, scores = [], []
    for seed, options in [(0, None), (None, None), (None, {"minari_autoseed": False}), (1, None)]:
        observation, info = env.reset(seed=seed, options=options)
        while "score" not in info:
            *_, info = env.step(action)
        firsts.append(observation)
        scores.append(info["score"])
    dataset = env.create_dataset("mine-v0")
    assert [episode.infos["score"][-1] for episode in dataset] == scores
    assert np.array_equal([episode.observations[0] for episode in dataset], firsts)
    assert np.array_equal(dataset.recover_environment().reset(seed=0)[0], firsts[0])
