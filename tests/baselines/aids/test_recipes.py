import json
import shutil
from pathlib import Path

import pytest

from memenvs import cli
from memenvs.baselines import load_agent, train_recipe
from memenvs.baselines.runs.resolving import recipe_phases, resolve
from memenvs.baselines.runs.training import train_phases
from tests.baselines.toys import CHAIN

RECIPE = """
core = "transformer"
core_options.window = 4
settings = { hidden_size = 8, n_envs = 4 }

[[phases]]
algo = "imitation"
steps = 90

[[phases]]
steps = 270
settings.n_steps = 9
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "mine.toml").write_text(RECIPE)
    return tmp_path / "mine.toml"


def test_options_reach_every_phase_that_has_them(recipe):
    settings = {"own_share": 1.0, "learning_rate": 0.5}
    first, last = recipe_phases(recipe, id=CHAIN, core="gru", steps=40, seed=3, settings=settings)
    assert [(run.steps, run.tuning) for run in (first, last)] == [(10, True), (30, False)]
    assert first.settings["own_share"] == 1 and "own_share" not in last.settings
    for run in first, last:
        assert (run.core, run.core_options, run.seed) == ("gru", {}, 3)
        assert (run.settings["learning_rate"], run.settings["hidden_size"]) == (0.5, 8)
    assert recipe_phases(recipe, id=CHAIN, core="Transformer")[0].core_options == {"window": 4}


def test_a_recipe_resumes_in_any_phase_and_counts_all_of_them(recipe, tmp_path):
    whole = train_recipe(recipe, tmp_path / "whole", id=CHAIN, episodes=4)
    first = json.loads((tmp_path / "whole/phase-1/result.json").read_text())
    assert whole["aids"] == ["teacher"] and whole["algo"] == "memory-ppo"
    assert whole["steps"] == first["steps"] + 288 and whole["cpu_seconds"] > first["cpu_seconds"]

    def stop(progress):
        if progress.steps == 72:
            raise KeyboardInterrupt

    phases = recipe_phases(recipe, id=CHAIN, episodes=4)
    for resume in False, True:  # once in each phase
        with pytest.raises(KeyboardInterrupt):
            train_phases(phases, tmp_path / "cut", resume=resume, on_progress=stop)
    command = ["train", CHAIN, "--recipe", str(recipe), "--episodes", "4", "--no-references"]
    assert cli.main([*command, "--resume", str(tmp_path / "cut")]) == 0
    weights = {(tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "cut")}
    assert len(weights) == 1


def test_an_occupied_folder_is_refused_before_the_first_phase(recipe, tmp_path):
    (tmp_path / "result.json").write_text("{}")
    with pytest.raises(FileExistsError):
        train_recipe(recipe, tmp_path, id=CHAIN)
    assert not (tmp_path / "phase-1").exists()
    assert train_recipe(recipe, tmp_path, id=CHAIN, episodes=1, overwrite=True)["aids"]


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ('core = "gru"', {}, "is no recipe"),
        ("phases = [1]", {}, "is no recipe"),
        ("[[phases]]\n" * 21, {}, "1 to 20"),
        ("[[phases]]\nstpes = 1", {}, "unknown key 'stpes'"),
        ('[[phases]]\n[[phases]]\nparent = "x"', {}, "only the first phase"),
        ("[[phases]]\nsettings.hidden_size = 8\n[[phases]]", {}, "same hidden_size"),
        (RECIPE, {"algo": "ppo"}, "decides the algo"),
        (RECIPE, {"settings": {"gama": 1}}, "no phase of this recipe has the setting 'gama'"),
    ],
)
def test_a_bad_recipe_is_refused(recipe, text, given, message):
    recipe.write_text(text)
    with pytest.raises(ValueError, match=message):
        recipe_phases(recipe, id=CHAIN, **given)


def test_the_reference_recipe_is_the_run_that_names_nothing():
    given = {"id": "memenvs/Cooking-v0", "seed": 3}
    assert recipe_phases("reference", **given) == [resolve(given)]


def test_a_stored_recipe_and_its_run_open_whole(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "stored/format-2/aided", tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    stored = json.loads(Path("run/result.json").read_text())
    del stored["format_version"]
    assert train_recipe("recipe.toml", "run", resume=True).items() >= stored.items()
    found = load_agent("run").evaluate(episodes=20)
    assert (found.score, found.mean_length) == (stored["score"], stored["mean_length"])
    Path("run/phase-1/result.json").unlink()  # so its checkpoint is read, readouts and all
    assert train_recipe("recipe.toml", "run", resume=True)["aids"] == stored["aids"]
