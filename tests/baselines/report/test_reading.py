import dataclasses

from memenvs.baselines.benchmark import read_runs
from memenvs.baselines.config.folder import read_config
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.results import published as stored
from memenvs.baselines.results.records import Planned, Results
from memenvs.baselines.runs.training import train_run
from tests.stored import copy_stored


def test_a_run_has_the_configuration_that_trained_it_and_is_stored_whole(tmp_path, monkeypatch):
    config = RunConfig(
        id="memenvs/Distraction-v0",
        algo="imitation",
        name="narrow",
        steps=50,
        episodes=4,
        settings={"hidden_size": 4, "n_envs": 2},
        mix={"delay": [4, 8]},
        sweep={"delay": [4, 8, 16]},
    )
    train_run(config, tmp_path / "a")
    train_run(dataclasses.replace(config, parent=str(tmp_path / "a")), tmp_path / "b")
    first, second = read_runs(tmp_path)
    assert (first.algo, first.name, first.budget, second.budget) == ("imitation", "narrow", 50, 100)
    assert [point["dials"] for point in first.sweep] == [{"delay": n} for n in (4, 8, 16)]
    for run in (first, second):
        assert run.configuration == read_config(run.source).run.configuration

    monkeypatch.setattr(stored, "RESULTS", tmp_path / "results")
    planned = Planned(id=first.id, agent="lstm", algo="imitation", name="narrow", seeds=[0])
    stored.publish("mine", Results([first, second], [planned]))
    assert stored.published("mine") == Results([first, second], [planned])
    assert (tmp_path / "results/mine.json").read_text().count("hidden_size") == 1


def test_released_folders_fill_in_what_they_lack(tmp_path):
    (chat,) = read_runs(copy_stored("chat", tmp_path))
    assert (chat.algo, chat.options) == ("chat", {"turns": 2, "characters": None})
    assert chat.settings == {"model": "tiny", "memory": "window", "temperature": None}
    run = read_runs(copy_stored("benchmark", tmp_path))[0]
    assert (run.algo, run.budget, run.settings["drift_coef"]) == ("memory-ppo", 512, 0.0)
    assert read_runs(copy_stored("stock-run", tmp_path))[0].algo.startswith("sb3-")
