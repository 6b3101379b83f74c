import json
import re
import shutil

import pytest

from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.reference import shipped as pretrained
from memenvs.baselines.runs.training import train_run
from memenvs.cli import main


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """An LSTM that holds a bit for four steps."""
    folder = tmp_path_factory.mktemp("run")
    settings = {"hidden_size": 16, "n_steps": 10, "batch_size": 160, "learning_rate": 3e-3}
    chain = {"id": "memenvs/MemoryChain-Easy-v0", "dials": {"length": 4}}
    train_run(RunConfig(**chain, steps=20_000, episodes=200, settings=settings), folder)
    return folder


@pytest.fixture
def evaluate(trained, capsys):
    def scores(options):
        assert main(["evaluate", str(trained), *f"--episodes 200 --json {options}".split()]) == 0
        results = json.loads(capsys.readouterr().out)["results"]
        return [{name: e["score"] for name, e in result["players"].items()} for result in results]

    return scores


def test_it_gives_the_stored_result_and_changes_nothing(trained, evaluate):
    before = {path: path.read_bytes() for path in trained.iterdir()}
    (scores,) = evaluate("")
    assert scores["lstm"] == json.loads(before[trained / "result.json"])["score"] > 0.95
    assert list(scores) == ["lstm", "random", "memoryless", "solver"]
    assert before == {path: path.read_bytes() for path in trained.iterdir()}


def test_a_wipe_hurts_only_between_the_cue_and_the_question(evaluate):
    (between,), (after,) = (evaluate(f"--wipe-memory-every {k} --no-references") for k in (4, 5))
    assert between["lstm, wiped every 4"] == pytest.approx(0.5, abs=0.1)
    assert after["lstm, wiped every 5"] == after["lstm"] > 0.95


def test_a_sweep_scores_each_value(evaluate, tmp_path):
    swept = evaluate(f"--sweep length=2,6 --wipe-memory-every 5 --plot {tmp_path}/sweep.svg")
    assert swept[0]["lstm"] == evaluate("--set length=2")[0]["lstm"]
    assert swept[0]["lstm, wiped every 5"] == swept[0]["lstm"]
    assert swept[1]["lstm, wiped every 5"] < 0.6 < swept[1]["lstm"]
    assert "<svg" in (tmp_path / "sweep.svg").read_text()


def test_two_sweeps_score_every_combination(trained, evaluate, tmp_path, capsys):
    options = f"--sweep length=2,6 --sweep max-steps=4,9,20 --plot {tmp_path}/sweep.svg"
    swept = evaluate(options)
    assert swept[4]["lstm"] == evaluate("--set length=6 --set max_steps=9")[0]["lstm"]
    assert [point["solver"] for point in swept] == [1, 1, 1, 0, 1, 1]
    picture = (tmp_path / "sweep.svg").read_text()
    assert "length=2" in picture and "length=6" in picture
    assert main(["evaluate", str(trained), "--episodes", "5", *options.split()]) == 0
    assert re.search(r"^6 +4 +0\.000", capsys.readouterr().out, re.MULTILINE)


def test_decode_adds_a_table_or_a_key(trained, capsys):
    command = ["evaluate", str(trained), "--decode", "--episodes", "100", "--no-references"]
    assert main([*command, "--json"]) == 0
    cue = json.loads(capsys.readouterr().out)["decoded"]["cue"]
    assert cue["memory"] > 0.9 > 0.4 > cue["observation"]
    assert main(command) == 0
    assert re.search(rf"^cue +R\^2 .* {cue['memory']:.3f} ", capsys.readouterr().out, re.MULTILINE)


def test_shipped_weights_are_found_by_id_and_core(trained, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pretrained, "WEIGHTS", tmp_path)
    monkeypatch.setattr(pretrained, "AGENTS", tmp_path / "none")
    monkeypatch.chdir(tmp_path)
    (shipped := tmp_path / "MemoryChain-Easy-v0" / "lstm").mkdir(parents=True)
    for name in ("config.json", "model.safetensors"):
        shutil.copy(trained / name, shipped)
    command = ["evaluate", "--pretrained", "MemoryChain-Easy", "--episodes", "20"]
    assert main([*command, "--core", "LSTM", "--sweep", "length=4"]) == 0
    printed = capsys.readouterr()
    assert re.search(r"^4 +1\.000", printed.out, re.MULTILINE) and not printed.err
    assert (tmp_path / "sweep-length.png").exists()
    assert main([*command, "--core", "gru"]) == 2
    assert "there are: MemoryChain-Easy-v0 (lstm)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--sweep bits=1,2", "bits=2 changes the spaces"),
        ("--sweep lenght=1,2", "did you mean 'length'"),
        ("--sweep length=1,0", "length"),
        ("--sweep length", "such as length=10,20,50"),
        ("--sweep length=1 --sweep length=2", "names a dial twice"),
        (f"--sweep length={'1,' * 11} --sweep max_steps={'9,' * 10}", "1 to 100 combinations"),
        ("--wipe-memory-every 0", "at least 1"),
        ("--decode --sweep length=2", "instead of --sweep"),
        ("--decode --episodes 5", "from 10 to 4,000"),
        ("--plot a.png", "needs --sweep"),
        ("--id EndlessTMaze", "changes the spaces"),
        ("--episodes 0", "episodes"),
        ("--pretrained MemoryChain-Easy", "either"),
    ],
)
def test_a_mistake_gets_one_line(trained, options, cause, capsys):
    assert main(["evaluate", str(trained), *options.split()]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err and printed.err.count("\n") == 1 and not printed.out
