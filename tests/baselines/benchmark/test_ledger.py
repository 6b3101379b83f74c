import json
import shutil
from pathlib import Path

import pytest

from memenvs.baselines.benchmark import read_runs
from tests.baselines.tuned import retune
from tests.stored import copy_stored

# An edit makes the user's modules run again, so the task is registered again.
pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")
STORED = Path(__file__).parents[2] / "stored/format-1"


@pytest.fixture
def released(plan, tmp_path):
    """The first release's benchmark of lstm and a user's core, with its plan."""
    for name in ("plan.toml", "my_core.py"):
        shutil.copy(STORED / name, name)
    return copy_stored("benchmark", tmp_path)


def append(name, text):
    Path(name).write_text(Path(name).read_text() + text)


def test_a_released_folder_goes_on_with_the_recipe_that_it_began_with(released, run_plan, pool):
    before = {path: path.read_bytes() for path in released.rglob("seed-0/*")}
    status, text = run_plan("--seeds", "2", out="benchmark")
    assert status == 0 and "goes on with the defaults that it began with" in text
    append("my_core.py", "# now that it has the new digest, a comment does not count\n")
    assert run_plan("--seeds", "3", out="benchmark")[0] == 0
    assert run_plan("--core", "gru", "--no-tune", out="benchmark")[0] == 0
    assert [config["seed"] for config in pool.trained] == [1, 1, 2, 2, 0]
    assert all(path.read_bytes() == content for path, content in before.items())

    finals = [run for run in read_runs(released) if run.episode_seeds == "evaluation"]
    assert (
        len({json.dumps(run.settings | {"learning_rate": 0}, sort_keys=True) for run in finals})
        == 1
    )
    assert len({run.configuration for run in finals if run.agent == "lstm"}) == 1
    assert len(finals) == 7 and finals[0].settings["drift_coef"] == 0


def test_a_released_folder_still_refuses_another_core_or_setting(released, run_plan, pool):
    assert (
        "its drift_coef is 0.0, not 0.3"
        in run_plan("--option", "drift_coef=0.3", out="benchmark")[1]
    )
    append("my_core.py", "MyCore.forward = lambda self, x, state, starts: (x, state)\n")
    status, text = run_plan("--seeds", "2", out="benchmark")
    assert status == 2 and "the code of its core has changed" in text and not pool.trained


def test_new_defaults_do_not_stop_a_folder_but_an_edited_plan_does(
    run_plan, plan, pool, monkeypatch, tmp_path
):
    run_plan("--core", "mlp", "--seeds", "1")
    retune(monkeypatch, tmp_path, "[MemoryChain]\ngamma = 0.123")
    assert run_plan("--core", "mlp")[0] == run_plan("--core", "mlp", out="new")[0] == 0
    first, second, new, _ = (config["settings"] for config in pool.trained)
    assert first == second and new["gamma"] == 0.123 != first["gamma"]
    plan("n_epochs = 1", "")
    assert "its n_epochs is 1, not 2" in run_plan("--core", "mlp")[1]


def test_comments_in_the_users_code_do_not_count(run_plan, project, pool):
    assert run_plan("--seeds", "1")[0] == 0
    for name in ("squashed.py", "layers.py", "lab/a2c.py", "lab/losses.py"):
        append(name, "\n# a remark\n")
    assert run_plan()[0] == 0
    assert [config["seed"] for config in pool.trained] == [0, 1]
    first, second = read_runs("out")
    assert first.configuration == second.configuration and first.algo == "A2C"


@pytest.mark.parametrize(
    ("name", "old", "new", "role"),
    [
        ("layers.py", "tanh", "sigmoid", "core"),
        ("lab/losses.py", "square()", "abs()", "algorithm"),
        ("chain.py", "1.0", "2.0", "task"),
    ],
)
def test_an_edit_to_any_of_the_users_code_is_refused(run_plan, project, pool, name, old, new, role):
    assert run_plan("--seeds", "1")[0] == 0
    project(name, old, new)
    status, text = run_plan()
    assert status == 2 and f"the code of its {role} has changed" in text and len(pool.trained) == 1


def test_a_worker_refuses_code_that_was_edited_after_the_start(run_plan, project, pool):
    train = pool.run

    def edit_after_one_run(job, on_steps):
        if pool.trained:
            project("layers.py", "tanh", "sigmoid")
        return train(job, on_steps)

    pool.run = edit_after_one_run
    status, text = run_plan()
    assert (
        status == 1
        and "seed-1: the code of its core has changed since this run was planned" in text
    )
    assert [run.seed for run in read_runs("out")] == [0]
