import dataclasses
import subprocess
import sys

import pytest

from memenvs.lifelong import Scenario, export_l2logger, life_metrics, load_life, run_life
from memenvs.support.guard import locked
from memenvs.support.plugins import load_named
from tests.lifelong.support import SCENARIO, SUITE, Goldfish, goldfish_life

METHOD = """
from tests.lifelong.support import Goldfish

class Mine(Goldfish):
    def stored_bytes(self):
        return 1
"""


class Tunable(Goldfish):
    """Has a setting that a later release added, with a new default."""

    formerly = {"patience": 1}  # noqa: RUF012

    def __init__(self, env, seed, stop_at=None, **settings):
        super().__init__(env, seed, stop_at)
        self.settings = {"patience": 2} | settings

    def hyperparameters(self):
        return self.settings


def interrupt(life, steps):
    if life.curves:
        raise KeyboardInterrupt


def test_the_configuration_is_everything_but_the_seed(tmp_path):
    life = goldfish_life(out=tmp_path)
    assert life.source == load_life(tmp_path).source == load_life(tmp_path / "life.json").source
    assert life.source == tmp_path and goldfish_life().source is None
    assert load_life(tmp_path).configuration == goldfish_life(seed=1).configuration
    assert life.configuration != goldfish_life(tuning=True).configuration


def test_spelling_out_a_default_is_the_same_life(tmp_path):
    life = run_life(Tunable, SUITE, SCENARIO, out=tmp_path)
    suite = [(env_id, dials | {"bits": 1}) for env_id, dials in SUITE]
    assert run_life(Tunable, suite, SCENARIO, out=tmp_path, options={"patience": 2}) == life


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"suite": [*SUITE[:2], (SUITE[2][0], {"length": 9})]}, "length in task 2 is 4, not 9"),
        ({"scenario": dataclasses.replace(SCENARIO, episodes=5)}, "episodes is 20, not 5"),
        ({"scenario": Scenario.condensed(3, 60)}, r"block 1 is '120 steps on \[0\]', not '60"),
        ({"options": {"patience": 1}}, "patience is 2, not 1"),
        ({"num_envs": 4}, "num_envs is 2, not 4"),
        ({"tuning": True}, "'evaluation', not 'tuning'"),
    ],
)
def test_a_refusal_names_what_differs(change, cause, tmp_path):
    asked = {"suite": SUITE, "scenario": SCENARIO, "out": tmp_path}
    run_life(Tunable, **asked)
    with pytest.raises(ValueError, match=cause):
        run_life(Tunable, **asked | change)


def test_an_edited_method_is_refused_and_a_comment_is_no_edit(tmp_path):
    def live(text, **keywords):
        (tmp_path / "mine.py").write_text(text)
        method = load_named(f"{tmp_path}/mine.py:Mine")
        return run_life(method, SUITE, SCENARIO, out=tmp_path / "life", **keywords)

    with pytest.raises(KeyboardInterrupt):
        live(METHOD, progress=interrupt)
    with pytest.raises(ValueError, match="the code of its method has changed"):
        live(METHOD.replace("return 1", "return 22"))
    assert live(f"# A comment.{METHOD}").complete


def test_folders_are_locked_while_they_are_written(tmp_path):
    def rival(life, steps):
        goldfish_life(out=tmp_path / "life")

    with pytest.raises(ValueError, match="in use by another run"):
        goldfish_life(out=tmp_path / "life", progress=rival)
    with locked(tmp_path / "logs"), pytest.raises(ValueError, match="in use by another run"):
        export_l2logger(goldfish_life(), tmp_path / "logs")


def test_what_a_kill_leaves_is_cleared(tmp_path):
    goldfish_life(out=tmp_path)
    clean = set(tmp_path.rglob("*"))
    (tmp_path / "learner-2").mkdir()
    (tmp_path / "episodes" / ".6-test.csv.123.tmp").touch()
    goldfish_life(out=tmp_path)
    assert set(tmp_path.rglob("*")) == clean


def test_state_that_load_state_misses_is_pointed_out(tmp_path):
    class Careless(Goldfish):
        def load_state(self, folder):
            pass

    with pytest.raises(KeyboardInterrupt):
        run_life(Careless, SUITE, SCENARIO, out=tmp_path, progress=interrupt)
    with pytest.warns(UserWarning, match="kept 8 bytes, and after load_state it keeps 0"):
        run_life(Careless, SUITE, SCENARIO, out=tmp_path)


def test_unlike_experts_are_not_averaged():
    experts = [goldfish_life(name="experts", tuning=tuning) for tuning in (False, True)]
    with pytest.raises(ValueError, match=r"differ among themselves.*episode_seeds"):
        life_metrics(goldfish_life(), experts)


def test_running_a_method_of_your_own_needs_no_torch():
    program = "import sys, memenvs.baselines.lifelong; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
