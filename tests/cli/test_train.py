import json
import os
import re
import signal
import subprocess
import sys

import pytest

from memenvs.baselines.config.progress import read_progress
from memenvs.baselines.config.run import parse_steps
from memenvs.cli import main
from tests.baselines.toys import OWN_CORE

SMALL = "--hidden-size 8 --n-envs 4 --n-steps 8 --batch-size 16 --episodes 5"
TRAIN = f"train MemoryChain-Easy {SMALL} --steps 64"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return main(command.split())


def stored(folder, name="config.json"):
    found = json.loads((folder / name).read_text())
    return found | found["run"] if name == "config.json" else found


def test_a_run_shows_its_score_beside_the_references(tmp_path, capsys):
    assert run(f"{TRAIN} --core gru --seed 3 --set length=2 --tensorboard") == 0
    folder = tmp_path / "runs" / "MemoryChain-Easy" / "gru-3"
    config, result = stored(folder), stored(folder, "result.json")
    assert (config["format_version"], config["seed"], config["dials"]["length"]) == (4, 3, 2)
    assert "torch" in config["versions"]
    assert (result["steps"], result["mean_length"], result["agent"]) == (64, 3, "gru")
    assert [row["steps"] for row in read_progress(folder)] == [32, 64]
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert list(folder.glob("events.out.tfevents.*"))
    printed = capsys.readouterr().out
    for line in (rf"gru +{result['score']:.3f}", "random +0", "memoryless +0", r"solver +1\.000"):
        assert re.search(f"^{line}", printed, re.MULTILINE)
    assert run(f"{TRAIN} --core gru --seed 3") == 2
    assert "already holds a run" in capsys.readouterr().err
    assert stored(folder, "result.json") == result


def test_a_terminal_gets_a_progress_bar(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert run(f"{TRAIN} --no-references") == 0
    assert re.search(r"lstm on MemoryChain-Easy.*━.*100%", capsys.readouterr().out)


def test_flags_win_over_a_toml_file_saved_on_windows(tmp_path):
    text = 'id = "memorychain-easy"\ncore = "transformer"\n\nGamma = 0.5\nn-steps = 4\nseed = 7\n'
    text += 'steps = "1k"\ntarget_kl = "none"\n[dials]\nbits = 2\n[core_options]\nwindow = 3\n'
    (tmp_path / "run.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert run(f"train --config run.toml {SMALL} --steps 32 --core-arg sink=true --out out") == 0
    config = stored(tmp_path / "out")
    assert (config["settings"]["gamma"], config["settings"]["n_steps"]) == (0.5, 8)
    assert (config["seed"], config["dials"]["bits"], config["run"]["steps"]) == (7, 2, 32)
    assert config["core_options"] == {"window": 3, "sink": True}


def test_a_run_of_an_own_core_needs_it_named_again(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(OWN_CORE)
    assert run(f"{TRAIN} --core mine.py:Leaky --core-arg keep=0.5 --out out") == 0
    (tmp_path / "out" / "result.json").unlink()
    for command in ("evaluate out --episodes 5", "train --resume out"):
        assert run(command) == 2
        assert "--core my_file.py:Leaky" in capsys.readouterr().err
        assert run(f"{command} --core mine.py:Leaky") == 0
    assert stored(tmp_path / "out", "result.json")["agent"] == "Leaky"


@pytest.mark.parametrize("algo", ["sb3-ppo", "sb3-recurrent-ppo"])
def test_a_stock_algorithm_learns_through_the_same_command(algo, tmp_path, capsys):
    # The state view shows the answer, so that both can learn it.
    options = "--view state --set length=1 --n-envs 32 --n-steps 4 --batch-size 64 --episodes 50"
    learning = "--steps 2500 --learning-rate 0.01 --hidden-size 16"
    assert run(f"train MemoryChain-Easy --algo {algo} {options} {learning} --out out") == 0
    result = stored(tmp_path / "out", "result.json")
    assert (result["agent"], result["greedy_score"]) == (algo, 1)
    capsys.readouterr()
    assert run("evaluate out --episodes 50 --json") == 0
    players = json.loads(capsys.readouterr().out)["results"][0]["players"]
    assert players[algo]["score"] == result["score"]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_process_resumes_exactly(tmp_path):
    command = f"train EndlessTMaze-Easy {SMALL} --steps 3200 --no-references"
    arguments = f"-m memenvs {command} --checkpoint-seconds 0 --out killed".split()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGKILL)
    assert 0 < len(read_progress(tmp_path / "killed")) < 100
    assert run("train --resume killed --no-references") == 0
    assert run(f"{command} --out whole") == 0
    weights = [(tmp_path / name / "model.safetensors").read_bytes() for name in ("killed", "whole")]
    assert weights[0] == weights[1]


def test_ctrl_c_says_how_to_go_on(monkeypatch, capsys):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("memenvs.cli.train._mean", interrupt)
        assert run(f"{TRAIN} --out out") == 130
    assert run(capsys.readouterr().err.partition("go on with: memenvs")[2]) == 0


@pytest.mark.parametrize("text", ["500000", "500,000", "500_000", "5e5", "500K", "0.5m", 5e5])
def test_steps_are_read_as_people_write_them(text):
    assert parse_steps(text) == 500_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name the id"),
        ("MemoryChain --core lsmt", "did you mean 'lstm'"),
        ("MemoryChain --core=", "empty"),
        ("MemoryChain --algo sb3-pp", "did you mean 'sb3-ppo'"),
        ("MemoryChain --algo sb3-ppo --core gru", "takes no core"),
        ("MemoryChain --steps many", "500k"),
        ("MemoryChain --steps 0", "steps"),
        ("MemoryChain --steps 1,5M", "500k"),
        ("MemoryChain --set lenght=3", "did you mean 'length'"),
        ("MemoryChain --core transformer --core-arg windw=3", "did you mean 'window'"),
        ("MemoryChain --view text", "not 'text'"),
        ("MemoryChain --gamma nan", "gamma"),
        ("MemoryChain --checkpoint-seconds nan", "checkpoint"),
        ("MemoryChain --device cuda:99", "device"),
        ("MemoryChain --config absent.toml", "cannot read"),
        ("--resume absent", "no such folder"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(arguments, cause, tmp_path, capsys):
    assert run(f"train {arguments}") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.iterdir())
