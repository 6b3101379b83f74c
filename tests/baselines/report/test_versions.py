"""A table says which version of the reference scores it was scaled by."""

import pytest

from memenvs.baselines.report import tables
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.results import anchors
from memenvs.baselines.results import published as stored
from memenvs.baselines.results.records import Results, TaskKey, task_of
from memenvs.evaluation.certificate import reference_results
from memenvs.support.files import read_json, write_json
from tests.baselines.report.helpers import EASY, MAZE, runs


@pytest.fixture
def revised(tmp_path, monkeypatch):
    """Two versions. In the second, the maze's memoryless policy has risen to 0.5."""
    first = read_json(anchors.REFERENCE / "scores-1.json")
    write_json(tmp_path / "scores-1.json", first)
    for env_id in (MAZE, EASY):
        first["scores"][env_id]["memoryless"] = 0.5
    write_json(tmp_path / "scores.json", first | {"version": 2})
    monkeypatch.setattr(anchors, "REFERENCE", tmp_path)


def test_published_runs_are_scaled_by_the_newest_version_unless_another_is_asked_for(revised):
    quick, task = stored.published("quick"), TaskKey.of(EASY, {})
    old, new = compare(quick, 1), compare(quick)
    assert (old.anchors[task].memoryless, new.anchors[task].memoryless) == pytest.approx(
        (0.2967, 0.5), abs=1e-4
    )
    for found, version in ((old, 1), (new, 2)):
        for table in (tables.scores, tables.scaled_scores, tables.ranking, tables.profile):
            assert f"scores are of version {version}." in table(found).caption


def test_an_older_version_can_be_asked_for(revised):
    mine = Results(runs("mine", [0.599]))
    scaled = [tables.scaled_scores(compare(mine, version)).rows[0][1] for version in (1, None)]
    assert scaled == ["0.50 (1)", "0.20 (1)"]
    with pytest.raises(ValueError, match="from 1 to 2, not 3"):
        compare(mine, 3)


def test_published_results_read_back_whole(tmp_path, monkeypatch):
    results = stored.published("agents")
    monkeypatch.setattr(stored, "RESULTS", tmp_path)
    stored.publish("again", results)
    assert stored.published("again") == results


def test_a_published_run_at_other_dials_carries_the_scores_of_todays_players():
    run = next(run for run in stored.stored_runs("rewriting") if run.dials["corridors"] == 1)
    played = reference_results(run.id, run.dials, 1000)
    assert run.references == {name: one.score for name, one in played.items()}


@pytest.mark.parametrize("name", stored.stored_names())
def test_no_published_run_needs_its_reference_scores_measured(name):
    plain = [run for run in stored.stored_runs(name) if not run.mix]
    assert all(anchors.known_anchors(task_of(run), [run]) for run in plain)
