import pytest
from PIL import Image

from memenvs.cli import main

SHORT = ["--set", "corridors=1", "--set", "length=2"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def count_frames(path):
    with Image.open(path) as gif:
        return gif.n_frames


def test_the_solver_is_the_default_and_a_gif_is_never_lost(tmp_path, capsys):
    assert main(["record", "EndlessTMaze", *SHORT]) == 0
    path = tmp_path / "EndlessTMaze-v0-solver.gif"
    assert count_frames(path) == 4 and "score 1.00" in capsys.readouterr().out
    path.write_bytes(b"mine")
    assert main(["record", "EndlessTMaze", *SHORT]) == 2 and path.read_bytes() == b"mine"
    assert main(["record", "EndlessTMaze", *SHORT, "--overwrite"]) == 0
    assert count_frames(path) == 4


@pytest.mark.parametrize("name", ["Cooking", "CueRelay", "LifelongSpatial"])
def test_a_long_episode_is_cut(name, capsys):
    assert main(["record", name, "--policy", "random", "--steps", "2", "--out", "a/b.gif"]) == 0
    assert count_frames("a/b.gif") == 3 and "first 2 steps" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("EndlessTMaze-Easy", {}),
        ("EndlessTMaze-Easy", {"view": "pixels"}),
        ("CueRelay-Easy", {}),
        ("LifelongMixed", {}),
    ],
)
def test_a_saved_model_plays_in_its_own_view(name, options, capsys):
    from memenvs.baselines import MemoryPPO, make_vec_env

    envs = make_vec_env(f"memenvs/{name}-v0", n_envs=2, **options)
    MemoryPPO(envs, core="lstm", hidden_size=8, seed=0).save("run")
    assert main(["record", name, "--policy", "run", "--steps", "2"]) == 0
    assert count_frames(f"{name}-v0-run.gif") > 1
    assert main(["record", "ColorCubes", "--policy", "run"]) == 2
    assert "was trained on" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Fetch", "--policy", "slover"], "solver"),
        (["Fetch", "--policy", "."], "config.json"),
        (["Fetch", "--out", "film.mp4"], ".gif"),
        (["Fetch", "--steps", "0"], "--steps"),
        (["Fetch", "--fps", "nan"], "--fps"),
        (["Fetch", "--core", "mine.py:Core"], "--core"),
        (["OpaqueKnapsackCode"], "OpaqueKnapsack-v0"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(arguments, cause, capsys, tmp_path):
    assert main(["record", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.iterdir())
