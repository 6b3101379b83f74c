import numpy as np
import pytest

from memenvs.baselines.runs.decoding import ACCURACY, R_SQUARED, measure_for, read_out

PARTS = {"colour": np.arange(4), "level": np.array([4]), "noise": np.array([5])}


def sample(random, count, padding):
    """Features that hold the colour faintly, the level with as much noise again, and no more."""
    colour, (level, noise) = (
        np.eye(4)[random.integers(4, size=count)],
        random.normal(size=(2, count, 1)),
    )
    blurred = level + random.normal(size=(count, 1))
    features = np.hstack([1e-4 * colour, blurred, np.ones((count, 1))])
    return np.tile(features, padding), np.hstack([colour, level, noise])


@pytest.mark.parametrize("padding", [1, 100], ids=["few features", "more features than samples"])
def test_a_probe_reads_what_is_there_and_no_more(padding):
    random = np.random.default_rng(0)
    features, targets = zip(
        sample(random, 400, padding), sample(random, 2000, padding), strict=True
    )
    assert read_out(features, targets, PARTS) == pytest.approx(
        {"colour": 1, "level": 0.5, "noise": 0}, abs=0.06
    )


def test_features_that_could_memorise_the_samples_score_chance():
    random = np.random.default_rng(0)
    targets = sample(random, 200, 1)[1], sample(random, 1000, 1)[1]
    features = random.normal(size=(200, 300)), random.normal(size=(1000, 300))
    assert read_out(features, targets, PARTS) == pytest.approx(
        {"colour": 0.25, "level": 0, "noise": 0}, abs=0.06
    )


def test_the_measure_follows_the_values():
    cases = [[[0, 1], [1, 0], [0, 0]], [[1, 1], [0, 1]], [[0], [1]], [[0, 1], [0, 1]]]
    assert [measure_for(np.array(case)) for case in cases] == [ACCURACY, R_SQUARED, R_SQUARED, None]
