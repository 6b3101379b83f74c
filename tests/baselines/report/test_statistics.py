import numpy as np
import pytest
from scipy import stats

from memenvs.baselines.report.statistics import aggregate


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
