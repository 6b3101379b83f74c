from pathlib import Path

import distributed
import pytest

from memenvs.baselines.benchmark import run_lives, scheduler, worker
from memenvs.baselines.lifelong import run_method
from memenvs.cli import main
from memenvs.lifelong import load_life
from tests.lifelong.support import outcome

BRIEF = {"tasks": 2, "steps_per_task": 64, "episodes": 4, "num_envs": 4}
FLAGS = "--tasks 2 --steps-per-task 64 --episodes 4 --num-envs 4"
MINE = """
from helper import SIZE
from memenvs.baselines.lifelong import OnlineEwc

class Mine(OnlineEwc):
    def __init__(self, env, **settings):
        super().__init__(env, hidden_size=SIZE, **settings)
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(scheduler, "_open_pool", lambda *arguments: worker.ThisProcess())
    monkeypatch.setattr("memenvs.baselines.report.life_picture.draw_life", lambda life, path: None)


def lifelong(arguments):
    return main(["lifelong", "Skills", *f"{arguments} {FLAGS}".split()])


def test_methods_and_seeds_in_one_command(in_this_process, capsys):
    assert lifelong("--method ewc,experts --method oer --seeds 2") == 1
    printed = capsys.readouterr()
    assert printed.err.count("datasets must name") == 2 and "Lifelong runs" in printed.out
    assert Path("runs/Skills/report/lives.png").exists()
    life = load_life("runs/Skills/ewc-1")
    assert life.metrics["continual_world_forward_transfer"] is not None
    assert outcome(life) == outcome(run_method("Skills", "ewc", seed=1, out="alone", **BRIEF))
    assert lifelong("--method ewc --seed 1") == 0  # the same folder, and nothing is left to do
    assert load_life("runs/Skills/ewc-1") == life


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--seeds 2 --seed 1", "either --seeds"),
        ("--seeds 0", "seeds must be"),
        ("--method ewc,EWC", "asked for twice"),
        ("--method ewc,claer", "did you mean 'clear'"),
        ("--seeds 2 --l2logger logs", "exports one life"),
        ("--workers 2 --cluster tcp://127.0.0.1:1", "does not go with"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(arguments, cause, capsys):
    assert lifelong(arguments) == 2
    assert cause in capsys.readouterr().err and not [*Path().iterdir()]


def test_a_users_unfinished_life_goes_on_on_a_cluster(tmp_path, monkeypatch):
    Path("mine.py").write_text(MINE)
    Path("helper.py").write_text("SIZE = 8")
    monkeypatch.setattr("memenvs.baselines.report.life_picture.draw_life", lambda life, path: None)
    whole = run_method("Skills", "mine.py:Mine", out="whole", **BRIEF)

    def interrupt(life, steps):
        if life.curves:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_method("Skills", "mine.py:Mine", out="out/Mine-0", progress=interrupt, **BRIEF)
    job = scheduler.Scheduler.submit

    def without_the_originals(*arguments):  # so the worker must use its copies
        Path("mine.py").unlink(), Path("helper.py").unlink()
        return job(*arguments)

    monkeypatch.setattr(scheduler.Scheduler, "submit", without_the_originals)
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    alone = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp://"}
    with distributed.LocalCluster(**alone, **local) as cluster:
        given = {"cluster": cluster.scheduler_address, "report": False}
        assert not run_lives("Skills", f"{tmp_path}/mine.py:Mine", "out", **given, **BRIEF)
    assert outcome(load_life("out/Mine-0")) == outcome(whole)
    assert {"learner-1", "learner-2", "life.png"} - {
        p.name for p in Path("out/Mine-0").iterdir()
    } == {"learner-1"}
