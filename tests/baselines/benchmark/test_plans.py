import codecs
import dataclasses
import json
from pathlib import Path
from unittest import mock

import pytest

import memenvs
from memenvs.baselines.benchmark import read_runs
from memenvs.baselines.benchmark.plan_files import plan_names
from memenvs.baselines.benchmark.plans import Selection, load_plan
from memenvs.baselines.benchmark.tuning import run_cells
from memenvs.baselines.config.settings import OWN_NETWORK, StockSettings
from memenvs.baselines.cores import CORES
from memenvs.baselines.report.comparison import kind_of
from memenvs.baselines.results.records import Run
from memenvs.evaluation.identity import preset_dials
from tests.baselines.tuned import retune
from tests.stored import FIRST_PPO

RELEASED = Path(__file__).parents[2] / "stored/format-1/plan-recipes.json"


def load(name="plan.toml", **part):
    return load_plan(name, Selection(**part))


@pytest.mark.parametrize("name", plan_names())
def test_within_a_task_every_core_gets_the_same_steps_settings_and_grid(name):
    recipes = {}
    for cell in load(name):
        recipe = cell.config.configuration.table() | dict.fromkeys(
            ("agent", "algo", "options", "training")
        )
        recipe["grid"] = cell.learning_rates, cell.tuning_seeds, cell.tuning_share
        recipe["settings"] = {k: recipe["settings"].get(k) for k in StockSettings.names()}
        assert recipes.setdefault(cell.task, recipe) == recipe
        assert len(cell.learning_rates) == 3 and not set(cell.seeds) & set(cell.tuning_seeds)


@pytest.mark.parametrize("name", ["quick-1", "coverage", "headline", "rewriting-1"])
def test_a_released_plan_keeps_its_recipes_whatever_the_defaults(name, monkeypatch, tmp_path):
    retune(monkeypatch, tmp_path)
    found = {}
    for cell in load(name):
        config, settings = cell.config, dict(cell.config.settings)
        assert {*cell.defaults} <= {"masks", "climb"} and not config.climb
        assert settings.pop("ent_decay") == 0
        if config.core:
            assert {key: settings.pop(key) for key in FIRST_PPO} == FIRST_PPO
            assert {key: settings.pop(key) for key in OWN_NETWORK} == OWN_NETWORK
            usual = 2 if config.core in ("s5", "mingru") else 1
            assert (settings.pop("layers"), settings.pop("convolution")) == (usual, 0)
        recipe = {"default_rate": settings.pop("learning_rate"), "core_digest": None, **settings}
        for key in ("id", "dials", "steps", "episodes", "core_options"):
            recipe[key] = getattr(config, key)
        for key in ("seeds", "learning_rates", "tuning_seeds", "tuning_share"):
            recipe[key] = getattr(cell, key)
        found[cell.folder.as_posix()] = json.loads(json.dumps(recipe))
    released = json.loads(RELEASED.read_text())[name.removesuffix("-1")]
    for recipe in released.values():  # a dial that came later counts at its id's own value
        recipe["dials"] = {**preset_dials(recipe["id"]), **recipe["dials"]}
    assert found == released


def test_a_task_is_spelt_like_a_run_file(plan):
    plan("dials =", 'steps = "0.5k", view = "state", N-Steps = 4, mix.bits = [1], dials =')
    config = load()[0].config
    assert (config.steps, config.view, config.mix) == (500, "state", {"bits": [1]})
    assert (config.settings["n_steps"], config.settings["n_envs"]) == (4, 8)


def test_another_algorithm_takes_the_settings_that_it_has_and_the_same_steps():
    ppo = load("headline", tasks=["StaleFacts"])
    cells = load("headline", tasks=["StaleFacts"], algo="Imitation", settings={"warmup": 7})
    assert [cell.config.agent for cell in cells] == [cell.config.agent for cell in ppo[:-1]]
    config = cells[0].config
    assert (config.algo, config.steps, cells[0].beside) == ("imitation", 1_000_000, "headline")
    assert (config.settings["hidden_size"], config.settings["warmup"]) == (128, 7)
    with pytest.raises(ValueError, match="there is no setting 'gamma'"):
        load("quick", algo="imitation", settings={"gamma": 0.5})


def test_a_plan_names_variants_and_matches_their_sizes(plan, capsys):
    plan('["mlp", "gru"]', '"transformer"\ncore_options.transformer.heads = 2')
    plan("seeds = 2", 'seeds = 2\ncore_seeds.deep = 1\nmatch_parameters = "4k"')
    plan("[settings]", '[variants.deep]\ncore = "transformer"\ncore_options.layers = 3\n[settings]')
    plain, deep = load()
    assert (deep.folder.name, deep.seeds, plain.seeds) == ("deep", (0,), (0, 1))
    assert (deep.config.core_options, deep.config.settings["layers"]) == ({"heads": 2}, 3)
    assert deep.config.settings["hidden_size"] < plain.config.settings["hidden_size"]
    assert "hidden_size for 4,000 parameters" in capsys.readouterr().out


def test_coverage_has_every_first_easy_id():
    easy = {env_id for env_id in memenvs.ids() if "-Easy-v0" in env_id and "memenvs/" in env_id}
    assert {cell.config.id for cell in load("coverage")} == easy - {"memenvs/Chronicle-Easy-v0"}


def test_headline_has_its_cores_on_four_kinds_of_memory():
    cells = load("headline")
    seeds = {cell.config.agent: len(cell.seeds) for cell in cells}
    ranked = dict.fromkeys(("lstm", "transformer", "s5", "ffm", "shm"), 10)
    released = {*CORES, "sb3-recurrent-ppo"} - {"deltanet", "mingru"}
    assert seeds == dict.fromkeys(released, 3) | ranked
    assert len({kind_of(cell.task) for cell in cells}) == 4


def test_rewriting_has_the_sixteen_settings_and_can_be_cut_down():
    assert len({cell.task for cell in load("rewriting")}) == 16
    assert not any(cell.config.settings["previous_action"] for cell in load("rewriting"))
    part = load("rewriting", tasks=["tmaze corridors=1,length=5"], cores=["LSTM"], seeds=[2])
    assert [(cell.task.label, cell.config.agent, cell.seeds) for cell in part] == [
        ("EndlessTMaze-v0 corridors=1 length=5", "lstm", (2,)),
        ("EndlessTMaze-v0 corridors=1 length=5 min_length=1", "lstm", (2,)),
    ]


def test_a_users_core_gets_the_plans_budget_and_grid(plan):
    for mine, ours in zip(load("quick", cores=["mine.py:Mine"]), load("quick")[::3], strict=True):
        assert mine.differences(ours) == ["its agent is 'Mine', not 'mlp'"]
        assert (mine.beside, ours.beside) == ("quick", None)


def test_attention_windows_cover_the_rollout(plan):
    plan("n_steps = 8", "n_steps = 128")
    assert load(cores=["transformer"])[0].config.core_options == {"window": 128}


def test_the_best_rate_wins_and_near_ties_go_to_the_faster_learner(plan):
    plan("[0.003]", "[0.1, 0.2, 0.3]")
    cell = load()[0]

    def best(*figures):
        grid = [
            Run(id="", agent="", episodes=1, score=s, curve=[[1, a]], settings={"learning_rate": r})
            for r, (s, a) in zip(cell.learning_rates, figures, strict=False)
        ]
        return cell.best_rate(grid)

    assert best((0.5, 0.9), (0.9, 0.1), (0.7, 0.9)) == 0.2
    assert best((0.5, 0.9), (1.0, 0.1), (0.995, 0.5)) == 0.3
    assert best((0.0, 0.0)) == 0.1  # the others diverged


@pytest.mark.parametrize(
    ("scores", "rates", "chosen"),
    [
        ({1: (0.9, 0.9), 2: (0.905, 1)}, (1, 2), 1),  # a tie goes to the lower rate
        ({1: (0.6, 0.6), 2: (0.2, 1), 0.5: (0.5, 0.5)}, (0.5, 1, 2), 1),  # the worse seed counts
        ({1: (0.1, 0.1), 2: (0.2, 0.2), 4: (0.3, 0.3), 8: (0.4, 0.4)}, (1, 2, 4, 8), 8),
        ({1: (0.1, 0.1), 2: (0.2, 0.2), 4: (0.9,)}, (1, 2, 4), 2),  # one seed diverged
        ({0.5: (0.3, 0.3), 0.25: (0.2, 0.2)}, (0.25, 0.5, 1, 2), 0.5),  # both first rates did
    ],
)
def test_a_grid_grows_past_an_end_that_wins(plan, scores, rates, chosen):
    cell = dataclasses.replace(load()[0], learning_rates=(1, 2), tuning_seeds=(8, 9), growth=2)
    grid = [
        Run(id="", agent="", episodes=1, score=score, settings={"learning_rate": rate})
        for rate, seeds in scores.items()
        for score in seeds
    ]
    while wider := cell.grown(grid):
        cell = wider
    assert (cell.learning_rates, cell.best_rate(grid)) == (rates, chosen)


def test_a_grid_that_grew_is_trained_once(plan, pool):
    cell = dataclasses.replace(load()[1], learning_rates=(1e-9, 1e-5), growth=1)
    with (
        mock.patch("memenvs.baselines.benchmark.cells.NEAR_TIE", 0),
        mock.patch(
            "memenvs.baselines.benchmark.cells.merit", lambda run: run.settings["learning_rate"]
        ),
    ):
        for _ in range(2):
            assert not run_cells([cell], "out", verbose=True)
    found = [(run.tuning, run.settings["learning_rate"]) for run in read_runs("out")]
    assert sorted(found) == [(False, 0.1), (False, 0.1), (True, 1e-9), (True, 1e-5), (True, 0.1)]
    assert len(pool.trained) == 5


def test_a_plan_saved_on_windows_reads_the_same(plan):
    clean, path = load(), Path("plan.toml")
    text = path.read_text().replace('"gru"', '"GRU"').replace("seeds", "\nSeeds")
    path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert load() == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds =", "seed =", "did you mean 'seeds'"),
        ('"gru"', '"gruu"', "did you mean 'gru'"),
        ('"gru"', '"mlp"', "twice"),
        ('"gru"', '"gone.py:Core"', "no file"),
        ("length = 2", "lenght = 2", "length"),
        ("MemoryChain", "MemoryChian", "unknown id"),
        ("steps = 256", "steps = -1", "steps"),
        ("seeds = 2", "seeds = 1000000000", "from 1 to 100"),
        ("seeds = 2", "seeds = [1, 1]", "different integers"),
        ("[0.003]", "[0.1, 0.2]\ntuning_seeds = [1]", "also a tuning seed"),
        ("[0.003]", "[nan]", "learning_rates"),
        ("n_epochs", "learning_rate", "write learning_rates"),
        ("n_epochs", "epochs", "did you mean 'n_epochs'"),
        ("seeds = 2", "format_version = 3", "upgrade memenvs"),
        ("dials =", "dails =", "did you mean 'dials'"),
        ("steps = 256", 'steps = "many"', "a count such as"),
        ("seeds = 2", 'algo = "imitaton"', "did you mean 'imitation'"),
        ("seeds = 2", 'algo = "imitation"', "no setting 'n_steps'"),
        ("seeds = 2", "variants.a.core_options.layers = 1", "missing required field `core`"),
        ("seeds = 2", "seeds = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_a_plan_is_named_before_anything_trains(plan, old, new, message):
    plan(old, new)
    with pytest.raises(ValueError, match=message):
        load()


def test_a_wrong_name_or_part_is_refused():
    with pytest.raises(ValueError, match="did you mean 'quick'"):
        load("quik")
    with pytest.raises(ValueError, match="no task of the plan matches 'Ballet'"):
        load("quick", tasks=["Ballet"])
