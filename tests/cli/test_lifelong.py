import re

import matplotlib.image
import pytest

from memenvs.cli import main
from memenvs.lifelong import load_life

BRIEF = "--tasks 2 --steps-per-task 32 --episodes 4 --num-envs 4 --option n_steps=8"
METHOD = """
import numpy as np

class Still:
    def __init__(self, env, seed, action):
        self.env, self.action = env, action

    def learn(self, steps):
        self.env.reset()
        for _ in range(steps):
            if any(self.env.step(self.action)[2:4]):
                self.env.reset()

    def predict(self, observation, **keywords):
        return np.full(len(observation), self.action), None
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lifelong(arguments):
    return main(["lifelong", *arguments.split()])


def test_a_life_with_its_picture_and_later_its_experts(tmp_path, capsys):
    assert lifelong(f"spatial --method ewc --out ewc {BRIEF}") == 0
    printed = capsys.readouterr().out
    assert re.search("continual_world_forward_transfer +undefined", printed)
    assert "Task information: boundaries" in printed
    assert matplotlib.image.imread(tmp_path / "ewc" / "life.png").std() > 0.1

    assert lifelong(f"Spatial --method experts --out experts {BRIEF}") == 0
    assert lifelong(f"Spatial --method ewc --out ewc {BRIEF} --experts experts --l2logger l2") == 0
    assert load_life("ewc").metrics["continual_world_forward_transfer"] is not None
    assert (tmp_path / "l2" / "worker-default" / "4-test" / "data-log.tsv").exists()


def test_joint_training_on_the_mixed_suite():
    assert lifelong(f"Mixed --method joint --core gru --out life {BRIEF}") == 0
    life = load_life("life")
    assert [block.tasks for block in life.scenario.blocks] == [(0, 1)] * 2
    assert life.options["core"] == "gru"


def test_your_own_method_suite_and_scenario(tmp_path):
    (tmp_path / "mine.py").write_text(METHOD)
    (tmp_path / "plan.toml").write_text(
        "episodes = 3\ncurve_points = 1\n[[blocks]]\ntask = 1\nsteps = 40"
    )
    own = "--method mine.py:Still --option action=1 --scenario plan.toml --out life"
    assert lifelong(f"CartPole-v1,MemoryChain-Easy {own}") == 0
    life = load_life("life")
    assert (life.method, life.steps, life.stored_bytes) == ("Still", 40, None)
    assert 8 <= life.scores[-1][0] <= 11  # CartPole has no score, so this is its return


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("Spacial", "Spatial, Object, Goal, Mixed"),
        ("Goal --method claer", "did you mean 'clear'"),
        ("Goal --method missing.py:Mine", "missing.py"),
        ("Goal --scenario scattered", "condensed, dispersed or a file"),
        ("Goal --scenario dispersed --order 1 0", "--order is for"),
        ("Goal --order 0 7", "from 0 to 4"),
        ("Goal --steps-per-task 0", "steps_per_task"),
        ("Goal --set tasks=2", "use --tasks"),
        ("Goal --option seed=2", "use --seed"),
        ("Goal --option gama=0.9", "did you mean 'gamma'"),
        ("Goal --experts nowhere", "nowhere"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, cause, tmp_path, capsys):
    assert lifelong(f"{arguments} --out life") == 2
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1 and not list(tmp_path.iterdir())
