import numpy as np
import pytest
from scipy import stats

from memenvs.baselines.report.statistics import improvement, interquartile_mean, mean


def aggregate(tasks):
    return interquartile_mean(tasks).summary


def test_the_interquartile_mean_and_interval_agree_with_scipy():
    tasks = np.random.default_rng(1).normal([[0], [0.5], [1], [3]], 0.5, (4, 10))

    def iqm(*samples, axis=-1):
        return stats.trim_mean(np.concatenate(samples, axis), 0.25, axis)

    expected = stats.bootstrap(tuple(tasks), iqm, method="percentile", random_state=0)
    found = aggregate(tasks.tolist())
    assert found.value == pytest.approx(iqm(*tasks))
    assert found.interval == pytest.approx(expected.confidence_interval, abs=0.02)


def test_only_seeds_are_resampled_never_tasks():
    assert aggregate([[0.0, 0.0], [1.0, 1.0]]) == (0.5, (0.5, 0.5))


def test_a_task_with_more_seeds_weighs_no_more_and_one_seed_gives_no_interval():
    assert aggregate([[0.0] * 10, [1.0]]) == (pytest.approx(0.5), None)


def test_the_interval_of_a_difference_agrees_with_scipy():
    first, second = np.random.default_rng(2).normal([[1.0], [0.8]], 0.3, (2, 10))

    def gap(one, other, axis=-1):
        return one.mean(axis) - other.mean(axis)

    expected = stats.bootstrap((first, second), gap, method="percentile", random_state=0)
    found = mean([first.tolist()]).minus(mean([second.tolist()])).summary
    assert found.value == pytest.approx(gap(first, second))
    assert found.interval == pytest.approx(expected.confidence_interval, abs=0.02)


def test_the_probability_of_improvement_agrees_with_scipy():
    tasks = np.random.default_rng(3).normal([[1.0], [0.8], [0.0], [0.1]], 0.3, (4, 12)).round(1)

    def chance(a, b, c, d, axis=-1):
        wins = (
            stats.mannwhitneyu(x, y, axis=axis, method="asymptotic") for x, y in ((a, b), (c, d))
        )
        return sum(win.statistic for win in wins) / 288

    expected = stats.bootstrap(tuple(tasks), chance, method="percentile", random_state=0)
    found = improvement(tasks[::2].tolist(), tasks[1::2].tolist()).summary
    assert found.value == pytest.approx(chance(*tasks))
    assert found.interval == pytest.approx(expected.confidence_interval, abs=0.02)
