from statistics import fmean

import pytest

from memenvs.baselines.benchmark import stored_runs
from memenvs.baselines.lifelong.methods import LifeConfig
from memenvs.baselines.lifelong.options import CORE, PPO_SETTINGS
from memenvs.baselines.lifelong.tuned import STORED_BUDGETS, tuned_for
from memenvs.lifelong import life_metrics
from tools import lifelong

ROWS = [row for rows in lifelong.TABLES.values() for row in rows]


def mean(suite, method, metric):
    (row,) = (row for row in ROWS if (row.suite, row.folder) == (suite, method))
    return fmean(life.metrics[metric] for life in row.lives())


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.suite}-{row.folder}")
def test_the_published_lives_are_of_todays_suites_and_settings(row):
    assert [life.seed for life in row.lives()] == list(lifelong.SEEDS)
    planned, _ = LifeConfig(suite=row.named, method=row.method, **row.flags).planned()
    recipe = tuned_for(row.suite, planned.masks)
    tuned = {**recipe.shared, **recipe.methods.get(row.method, {}), **planned.options}
    for life in row.lives():
        for name in ("suite", "scenario", "num_envs", "masks", "options", "episode_seeds"):
            assert getattr(life, name) == getattr(planned, name)
        assert life.hyperparameters.items() >= (PPO_SETTINGS | {"core": CORE} | tuned).items()
        again = {name: value for name, value in life_metrics(life).items() if value is not None}
        assert again == pytest.approx({name: life.metrics[name] for name in again})


@pytest.mark.parametrize("name", ["Skills", "first", "Mixed"])
def test_the_methods_had_equal_searches_and_take_their_best_candidates(name):
    rows = lifelong.TABLES[name]
    search = [one for one in stored_runs(lifelong.TUNING) if one.id == rows[0].suite]
    counts = {}
    for method in {row.method for row in rows} - {"experts", "joint", "finetune"}:
        scores = {}
        for one in (one for one in search if one.agent == method):
            scores.setdefault(frozenset(one.options.items()), []).append(one.score)
        best = max(scores, key=lambda options: fmean(scores[options]))
        used = lifelong.row_of(name, method).lives()[0].hyperparameters
        assert all(used[name] == value for name, value in best)
        counts[method] = len(scores)
    attack = counts.pop("packed", None)  # on the limit, which has twice the search
    (count,) = set(counts.values())
    assert attack in (None, 2 * count)


@pytest.mark.parametrize("suite", ["Spatial", "Object", "Goal"])
def test_there_is_forgetting_and_it_can_be_fixed(suite):
    joint = mean(suite, "joint", "average_performance")
    assert joint >= 0.9 and mean(suite, "clear", "average_performance") >= joint - 0.1
    assert mean(suite, "finetune", "continual_world_forgetting") >= 0.3
    assert mean(suite, "clear", "continual_world_forgetting") <= 0.1


def test_skills_can_be_learnt_and_no_method_within_the_budget_finishes_it():
    rivals = ("finetune", "packed", "clear", "tame", "ewc", "packnet")
    lives = [life for method in rivals for life in lifelong.row_of("Skills", method).lives()]
    assert max(life.stored_bytes for life in lives) <= STORED_BUDGETS["Skills-v1"]
    assert max(life.cpu_seconds for life in lives) < 600
    finals = [life.scores[-1] for life in lifelong.row_of("Skills", "joint").lives()]
    assert min(map(fmean, zip(*finals, strict=True))) >= lifelong.LEARNT
    assert lifelong.gap() >= 0.1 and lifelong.gap(lifelong.greedy) >= 0.05
