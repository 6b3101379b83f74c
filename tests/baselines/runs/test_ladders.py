"""Training, resuming, scoring and reporting on an id that climbs."""

import dataclasses

import pytest

import memenvs
from memenvs import cli
from memenvs.baselines import RunConfig, load_agent, train_run
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.runs.resolving import resolve
from memenvs.support.tensors import load_tree

ID = "memenvs/MemoryChain-Ladder-v0"
DEFAULT_RUNG = 6
SETTINGS = {"n_envs": 32, "n_steps": 32, "hidden_size": 16, "gamma": 0.7, "learning_rate": 0.01}
RUN = RunConfig(
    id=ID, core="gru", dials={"top": DEFAULT_RUNG}, steps=60_000, settings=SETTINGS, episodes=40
)


@pytest.fixture(scope="module")
def climbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ladder") / "run"
    train_run(RUN, folder)
    return folder


def test_an_agent_that_climbed_plays_the_default_id_unchanged(climbed):
    run = read_run(climbed)
    assert run.score > 0.8 and len(run.rungs) == DEFAULT_RUNG + 1
    assert (climbed / "rungs.png").stat().st_size > 5000
    found = memenvs.evaluate(load_agent(climbed), "MemoryChain-v0", episodes=40)
    assert found.score == run.rungs[-1].score > 0.85


def test_a_resumed_run_keeps_each_copys_height(climbed, tmp_path):
    def stop(progress):
        if progress.steps > 30_000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_run(RUN, tmp_path, on_progress=stop)
    assert load_tree(tmp_path / "checkpoint.safetensors", "cpu")["slots"][0]["memory"][:, -8].any()
    train_run(RUN, tmp_path, resume=True, curve=False)
    weights = [(one / "model.safetensors").read_bytes() for one in (climbed, tmp_path)]
    assert weights[0] == weights[1]


def test_evaluate_and_report_give_the_height_and_the_figure(climbed, tmp_path, capsys):
    plot, out = tmp_path / "rungs.png", tmp_path / "report"
    assert cli.main(["evaluate", str(climbed), "--episodes", "40", "--plot", str(plot)]) == 0
    assert f"{read_run(climbed).score:.3f}" in capsys.readouterr().out and plot.exists()
    memenvs.evaluate(memenvs.solver(ID, top=DEFAULT_RUNG), ID, tmp_path / "solver", episodes=5)
    assert cli.main(["report", str(climbed), str(tmp_path / "solver"), "--out", str(out)]) == 0
    assert (out / "rungs.png").exists()
    assert len((out / "rungs.csv").read_text().splitlines()) == 1 + 2 * (DEFAULT_RUNG + 1)


def test_imitation_mixes_every_rung():
    run = resolve(dataclasses.replace(RUN, algo="imitation", settings={}))
    assert run.mix == {"rung": [*range(DEFAULT_RUNG + 1)]} and resolve(run) == run


def test_a_mix_that_changes_the_spaces_is_sent_to_the_ladder():
    with pytest.raises(ValueError, match=f"bits=2 changes the spaces.*{ID}"):
        resolve({"id": "MemoryChain", "mix": {"bits": [1, 2]}})
    assert len(resolve({"id": ID, "curriculum": {"rung": [0, 8]}}).stages) == 2


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("describe MemoryChain --rung 8", "length=45, bits=3"),
        ("certify MemoryChain --rung 1 --episodes 20", "that we ask of a rung"),
        ("certify MemoryChain-Ladder --set top=1 --episodes 20", "height"),
        ("record MemoryChain --rung 1", "score 1.00"),
    ],
)
def test_commands_take_a_rung(words, shown, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli.main(words.split()) == 0
    assert shown in capsys.readouterr().out
