import functools

import gymnasium as gym
import numpy as np
import pytest

from memenvs.tasks.knapsack.generator import MAX_ATTEMPTS
from memenvs.tasks.knapsack.task_file import generated_instance

TASKS = 1500
# Means from a separate implementation of the published generator, over 400 and 150 tasks.
EXPECTED = {
    "": (400, [8.8, 47, 4.3, 27, 0.82, 0.25], 0.59),
    "-Hard": (150, [20.4, 279, 12.0, 78, 0.77, 0.17], 0.99),
}


@functools.cache
def sample(preset, count=TASKS, **dials):
    env = gym.make(f"memenvs/OpaqueKnapsack{preset}-v0", **dials).unwrapped
    found = []
    for seed in range(count):
        env.reset(seed=seed)
        state = env.batch.state()
        found.append((generated_instance(state), state.attempts, state.optimum))
    return found


def usable(task):
    return [item for item in task.items if item.class_name in task.allowed]


@pytest.mark.parametrize("preset", EXPECTED)
def test_statistics_match_the_published_generator(preset):
    their_count, means, accepted = EXPECTED[preset]
    tasks, attempts, _ = zip(*sample(preset), strict=True)
    rows = np.array(
        [
            [len(usable(task)), task.capacity, len(task.best), task.budget, share, share == 1]
            for task in tasks
            for share in [task.budget / len(task.items)]
        ]
    )
    error = rows.std(0) * (1 / their_count + 1 / TASKS) ** 0.5
    assert (abs(rows.mean(0) - means) < 3 * error + 0.01 * np.array(means)).all(), rows.mean(0)
    assert TASKS / sum(attempts) == pytest.approx(accepted, abs=0.04)


@pytest.mark.parametrize("preset", ["", "-Easy", "-Hard"])
def test_every_task_passes_the_published_filters(preset):
    for task, _, optimum in sample(preset):
        assert task.optimum == optimum
        assert len(usable(task)) >= 5 and len(task.best) >= 3
        assert max(item.value for item in task.best) <= 0.4 * optimum
        assert 5 <= task.budget <= len(task.items)


def test_neither_place_nor_letter_tells_what_is_allowed():
    tasks = [task for task, *_ in sample("-Easy")]
    by_place = np.mean([[item in usable(task) for item in task.items] for task in tasks], 0)
    by_letter = np.mean([[letter in task.allowed for letter in "ABCDEF"] for task in tasks], 0)
    assert abs(by_place - by_place.mean()).max() < 0.045
    assert abs(by_letter - 1 / 3).max() < 0.045


def test_dials_that_no_attempt_can_meet_still_give_a_task():
    for task, attempts, optimum in sample("-Easy", 5, min_items=5, max_items=5, classes=26):
        assert attempts == MAX_ATTEMPTS and task.optimum == optimum > 0


@pytest.mark.parametrize(("rules", "spare"), [("strict", 1), ("paper", 0)])
def test_the_allowed_items_can_be_counted_out_and_the_budget_can_cover_all(rules, spare):
    dials = {"min_items": 2, "max_items": 6, "allowed_items": 2, "full_budget": True}
    tasks = [task for task, *_ in sample("", 200, rules=rules, **dials)]
    assert {(len(usable(task)), task.budget - len(task.items)) for task in tasks} == {(2, spare)}
    assert len({letter for task in tasks for letter in task.allowed}) == 15


def test_correlation_ties_the_value_of_every_item_to_its_weight():
    def spread(correlation):
        items = [
            item for task, *_ in sample("", 20, correlation=correlation) for item in task.items
        ]
        return max(abs(item.value - (10 + 6 * (item.weight - 5))) for item in items)

    assert spread(1.0) == 0 and 22 <= spread(0.7) <= 27 and spread(0.0) > 80


def test_with_par_a_greedy_fill_can_always_be_beaten():
    def beaten(task):
        room, held = task.capacity, 0
        for item in sorted(usable(task), key=lambda i: (-i.value / i.weight, -i.weight)):
            if item.weight <= room:
                room, held = room - item.weight, held + item.value
        return held < task.optimum

    assert all(beaten(task) for task, *_ in sample("", 100, par=1.0))
    assert not all(beaten(task) for task, *_ in sample("", 100))
