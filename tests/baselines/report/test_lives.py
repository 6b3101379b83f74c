import dataclasses

import numpy as np
import pytest

from memenvs.baselines.report.life_figures import compared
from memenvs.baselines.report.lives import life_groups, lifelong, scaled_performance
from memenvs.baselines.results.published import stored_lives, with_rivals
from memenvs.baselines.results.records import Results
from memenvs.lifelong import Scenario, make_suite

PUBLISHED = stored_lives("goal")
CLEAR = [life for life in PUBLISHED if life.method == "clear"]


def mine(**changes):
    return dataclasses.replace(CLEAR[0], **{"method": "Mine", "source": None} | changes)


def methods(*own, names=()):
    return {row[2] for row in lifelong(with_rivals(Results(lives=[*own]), names).lives).rows}


def test_the_published_lives_of_the_same_test_stand_beside_a_users():
    rivals = {"joint", "finetune", "clear"}
    assert methods(mine()) == {"Mine", *rivals} and methods(names=["Goal"]) == rivals
    assert methods(mine(method="clear")) == {"clear (stored)", *rivals}
    backwards = Scenario.condensed(5, 40_000, order=[4, 3, 2, 1, 0])
    assert methods(mine(scenario=backwards)) == {"Mine", "joint"}  # which has no order
    larger = dataclasses.replace(CLEAR[0].scenario, episodes=1000)  # only evaluations differ
    table = lifelong(with_rivals(Results(lives=[mine(scenario=larger)])).lives)
    assert len(table.rows) == 4 and not any("#" in row[1] for row in table.rows)


def test_a_users_transfer_is_measured_against_the_published_experts():
    name = "continual_world_forward_transfer"
    life = next(life for life in stored_lives("Spatial") if life.method == "clear")
    own = dataclasses.replace(life, method="Mine", source=None, metrics={name: None})
    assert 0.4 < with_rivals(Results(lives=[own])).lives[0].metrics[name] < 0.7


@pytest.mark.parametrize(
    "changes",
    [
        {"suite": make_suite("Goal", suite_seed=1)},
        {"scenario": Scenario.condensed(5, 80_000)},
        {"observe_task": True},
        {"masks": True},
    ],
)
def test_another_test_gets_no_rivals(changes):
    assert len(methods(mine(**changes))) == 1


def test_the_figure_joins_the_sizes_of_one_method_and_shows_the_intervals():
    final = [[0.0] * 5] * 5 + [[0.5] * 5]
    small = mine(method="clear", options={"reservoir_steps": 32}, stored_bytes=1000, scores=final)
    groups = {key[2]: seeds for key, seeds in life_groups([*CLEAR, small]).items()}
    panels = {axes.get_label(): axes for axes in compared(groups).axes}
    (line,) = panels["bytes"].lines
    best = np.mean([life.scores[-1] for life in CLEAR])
    assert np.allclose(line.get_xydata(), [[1000, 0.5], [CLEAR[0].stored_bytes, best]])
    assert panels["tasks"].get_yticklabels()[1].get_text() == "task 1"
    band = panels["life"].collections[0].get_paths()[0].vertices
    seeds, ends = [np.mean(life.scores[1]) for life in CLEAR], band[band[:, 0] == 40_000, 1]
    assert [ends.min(), ends.max()] == pytest.approx([min(seeds), max(seeds)])


def test_scores_are_scaled_for_each_task_of_a_mixed_suite():
    suite = make_suite(["memenvs/EndlessTMaze-Easy-v0", "memenvs/RepeatingBandit-Easy-v0"])
    assert scaled_performance(mine()) is None and suite.task_names[0] == "0 EndlessTMaze-Easy"
    # The first task's memoryless score, and the second's solver's.
    life = mine(suite=suite, scores=[[0.30, 0.80]])
    assert scaled_performance(life) == pytest.approx(0.5, abs=0.01)
    assert "Scaled final score" in lifelong([life]).header
