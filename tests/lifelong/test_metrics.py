"""The L2M figures are what l2metrics 3.1.0 gives for the same log."""

import math

import pytest
from pytest import approx

from memenvs.lifelong import metrics
from memenvs.lifelong.metrics import Regime
from memenvs.lifelong.metrics.l2m import smooth

TESTS = [(10, 10), (80, 20), (60, 90), (90, 70), (80, 90), (90, 85)]
TRAINING = [
    ("A", [10, 40, 60, 80]),
    ("B", [20, 50, 70, 90]),
    ("A", [50, 60, 80, 90]),
    ("B", [70, 90, 90, 90]),
    ("A", [80, 90, 90, 90]),
]
EXPERTS = {"A": [[10, 20, 40, 60, 80, 100]]}


def example(blocks=5):
    regimes = []
    for number, (a, b) in enumerate(TESTS[: blocks + 1]):
        if number:
            task, values = TRAINING[number - 1]
            regimes.append(Regime(task, True, values))
        regimes += [Regime("A", False, [a]), Regime("B", False, [b])]
    return regimes


def l2m(regimes, experts):
    return [
        metrics.l2m_performance_maintenance(regimes),
        metrics.l2m_forward_transfer(regimes),
        metrics.l2m_forward_transfer(regimes, contrast=True),
        metrics.l2m_backward_transfer(regimes),
        metrics.l2m_backward_transfer(regimes, contrast=True),
        metrics.l2m_relative_performance(regimes, experts),
        metrics.l2m_sample_efficiency(regimes, experts),
        metrics.l2m_performance_recovery(regimes),
    ]


@pytest.mark.parametrize(
    ("normalise", "expected"),
    [
        (False, [-13.75, 2, 0.333333, 0.763889, -0.133929, 0.967742, 0.642857, 1]),
        (True, [-16.145833, 13.5, 0.862069, 0.735194, -0.152723, 0.960846, 0.635706, 1]),
    ],
)
def test_the_l2m_example(normalise, expected):
    prepared = metrics.l2m_preprocess(example(), EXPERTS, normalise=normalise)
    assert l2m(*prepared) == approx(expected, abs=1e-6)


def test_maintenance_against_the_end_of_training():
    regimes = [Regime("A", True, [0, 70]), Regime("A", False, [80]), Regime("A", False, [50])]
    assert metrics.l2m_performance_maintenance(regimes) == -30
    assert metrics.l2m_performance_maintenance(regimes, reference="training") == -20


def test_smoothing_is_off_centre_with_mirrored_ends():
    assert smooth(range(15))[:4] == approx([1, 2 / 3, 1, 2])
    assert smooth([3, math.nan, 1]).tolist() == [3, 1]


def test_a_falling_curve_has_no_sample_efficiency():
    assert metrics.l2m_sample_efficiency([Regime("A", True, [50, 90, 10, 0])], EXPERTS) == 0


def test_the_libero_example():
    curves, after = [[0, 0.6, 0.4], [0.1, 0.5, 0.9]], [[0.6, 0.1], [0.2, 0.9]]
    assert metrics.libero_fwt(curves) == approx(0.45)
    assert metrics.libero_nbt(curves, after) == approx(0.2)
    assert metrics.libero_auc(curves, after) == approx(0.4)


def test_the_continual_world_example():
    assert metrics.average_performance([0.3, 0.9]) == approx(0.6)
    assert metrics.continual_world_forgetting([0.8, 0.9], [0.3, 0.9]) == approx(0.25)
    assert metrics.continual_world_forward_transfer([0.6, 0.4], [0.5, 0.6]) == approx(-0.15)


def test_undefined_is_none_and_never_zero():
    assert l2m(example(blocks=0), {}) == [None] * 8
    from_zero = [Regime("B", False, [0]), Regime("A", True, [1]), Regime("B", False, [1])]
    assert metrics.l2m_forward_transfer(from_zero) is None
    assert metrics.l2m_forward_transfer(from_zero, contrast=True) == 1
    assert metrics.l2m_relative_performance(from_zero, {"A": [[0, 0]]}) is None
    assert metrics.l2m_performance_recovery(example(blocks=4)) is None
    assert metrics.continual_world_forward_transfer([1.0], [1.0]) is None
    assert metrics.continual_world_forward_transfer([30.0], [0.5]) is None
    assert metrics.average_performance([0.5, math.nan]) is None
    assert metrics.continual_world_forgetting([], []) is None
    assert metrics.libero_fwt([[]]) is None


def test_tables_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match="one score for each task"):
        metrics.continual_world_forgetting([1, 1], [1])
    with pytest.raises(ValueError, match="2 rows of 2"):
        metrics.libero_nbt([[1], [1]], [[1, 1]])
