from statistics import fmean

import pytest

from memenvs.baselines.lifelong import Clear, FineTuning
from memenvs.baselines.lifelong.methods import LifeConfig
from memenvs.baselines.lifelong.options import CORE, PPO_SETTINGS
from memenvs.baselines.lifelong.tuned import STORED_BUDGET, tuned_for
from memenvs.lifelong import Block, Scenario, life_metrics, make_suite, run_life
from memenvs.support.files import read_json
from tools import lifelong

ROWS = [row for rows in lifelong.TABLES.values() for row in rows]


def mean(suite, method, metric):
    (row,) = (row for row in ROWS if (row.suite, row.folder) == (suite, method))
    return fmean(life.metrics[metric] for life in row.lives())


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.suite}-{row.folder}")
def test_the_published_lives_are_of_todays_suites_and_settings(row):
    assert [life.seed for life in row.lives()] == list(lifelong.SEEDS)
    planned, _ = LifeConfig(suite=row.suite, method=row.method, **row.flags).planned()
    recipe = tuned_for(row.suite, planned.masks)
    tuned = {**recipe.shared, **recipe.methods.get(row.method, {}), **planned.options}
    for life in row.lives():
        for name in ("suite", "scenario", "num_envs", "masks", "options", "episode_seeds"):
            assert getattr(life, name) == getattr(planned, name)
        assert life.hyperparameters.items() >= (PPO_SETTINGS | {"core": CORE} | tuned).items()
        again = {name: value for name, value in life_metrics(life).items() if value is not None}
        assert again == pytest.approx({name: life.metrics[name] for name in again})


@pytest.mark.parametrize("suite", ["Skills", "Mixed"])
def test_the_methods_had_equal_searches_and_take_their_best_candidates(suite):
    search = [one for one in read_json(lifelong.TUNING)["candidates"] if one["suite"] == suite]
    counts = set()
    for method in ("clear", "tame", "ewc", "packnet"):
        scores = {}
        for one in (one for one in search if one["method"] == method):
            scores.setdefault(frozenset(one["options"].items()), []).append(one["score"])
        best = max(scores, key=lambda options: fmean(scores[options]))
        used = lifelong.row_of(suite, method).lives()[0].hyperparameters
        assert all(used[name] == value for name, value in best)
        counts.add(len(scores))
    assert len(counts) == 1


@pytest.mark.parametrize("suite", ["Spatial", "Object", "Goal"])
def test_there_is_forgetting_and_it_can_be_fixed(suite):
    joint = mean(suite, "joint", "average_performance")
    assert joint >= 0.9 and mean(suite, "clear", "average_performance") >= joint - 0.1
    assert mean(suite, "finetune", "continual_world_forgetting") >= 0.3
    assert mean(suite, "clear", "continual_world_forgetting") <= 0.1


def test_skills_can_be_learnt_and_no_method_within_the_budget_finishes_it():
    rivals = ("finetune", "clear", "tame", "ewc", "packnet")
    lives = [life for method in rivals for life in lifelong.row_of("Skills", method).lives()]
    assert max(life.stored_bytes for life in lives) <= STORED_BUDGET
    assert max(life.cpu_seconds for life in lives) < 600
    joint = mean("Skills", "joint", "average_performance")
    best = max(mean("Skills", m, "average_performance") for m in {life.method for life in lives})
    assert joint >= 0.9 and f"{joint - best:.2f}" == "0.20"  # the gap that the docs state
    assert mean("Skills", "clear", "continual_world_forward_transfer") > 0.5


def test_a_skill_is_learnt_sooner_after_its_parts():
    """A small life: ignoring starred cards, alone and after the task that ignores nothing."""
    suite = make_suite("Skills", tasks=3, static=0, boxes=2)

    def score(*blocks):
        scenario = Scenario(blocks=blocks, episodes=50, curve_points=1)
        return run_life(FineTuning, suite, scenario, num_envs=80, tuning=True).scores[-1][2]

    # Over seeds 0 to 2, the least lead was 0.24.
    assert score(Block([0], 80_000), Block([2], 40_000)) > score(Block([2], 40_000)) + 0.1


def test_replay_beats_fine_tuning_in_a_small_life():
    suite = make_suite("Spatial", tasks=2)
    scenario = Scenario.condensed(2, 20_000, episodes=100, curve_points=1)
    tuned, replayed = (
        run_life(method, suite, scenario, tuning=True).scores[-1] for method in (FineTuning, Clear)
    )
    # Over seeds 0 to 4, the least second score was 0.47, and the least lead 0.2.
    assert min(tuned[1], replayed[1]) > 0.3  # both learn the second task,
    assert replayed[0] > tuned[0] + 0.1  # and replay keeps the first


def test_the_table_is_current():
    assert lifelong.PAGE.read_text() == lifelong.page(), "run `python -m tools.lifelong`"
