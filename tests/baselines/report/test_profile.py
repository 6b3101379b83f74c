import csv
import dataclasses
import json
import shutil
import subprocess

import pytest

from memenvs.baselines.report import tables
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.report.figures import all_figures
from memenvs.baselines.report.markup import Best
from memenvs.baselines.report.profile import profile, profiles
from memenvs.baselines.report.profile_tables import capacities, extrapolation, mean_scores
from memenvs.baselines.report.writing import write_report
from memenvs.baselines.results import published as stored
from memenvs.baselines.results.records import Planned, Results
from tests.baselines.report.helpers import compared, exam_runs, runs

DISTRACTION = "memenvs/Distraction-v0"  # its rungs are 4 to 128, and 256 is untrained


def passing(count, beyond=0.0):
    return [1.0] * count + [0.0] * (6 - count) + [beyond]


def test_a_capacity_is_the_median_seeds_unbroken_climb():
    seeds = [[1, 1, 0.9, 0.89, 1, 1, 0.3], [1, 0.5, 1, 0, 1, 1, 0.6], [1, 1, 1, 1, 1, 1, 0.9]]
    found = profile(exam_runs("a", "Distraction", seeds, state_size=7, core_options={"window": 64}))
    one = found.outcomes["a"]["Distraction"]
    assert (one.capacity, one.capacity_range) == (16, (4, 128))
    assert one.mean_score == pytest.approx((5.79 + 4.5 + 6) / 18)
    assert (one.untrained_rung, one.extrapolation) == (256, pytest.approx(0.6))
    assert (one.window, one.beyond_window, one.state_size) == (64, [128, 256], 7)
    assert json.loads(json.dumps(found.as_json()))["capacities"] == {"a": {"Distraction": 16}}


def test_the_gap_is_measured_from_the_proved_ceiling():
    def capacity_at(raw):
        (run,) = exam_runs("a", "Distraction", [passing(6)])
        sweep = [point | {"score": raw} for point in run.sweep]
        return profile([dataclasses.replace(run, sweep=sweep)]).capacities["a"]["Distraction"]

    assert [capacity_at(raw) for raw in (0.92, 0.925)] == [0, 128]  # 0.25 + 0.9 * 0.75


def test_algorithms_never_share_a_profile():
    both = exam_runs("a", "Distraction", [passing(1)], algo="memory-ppo")
    both += exam_runs("a", "Distraction", [passing(3)])
    found = {one.algo: one.capacities["a"]["Distraction"] for one in profiles(both)}
    assert [*found.items()] == [("imitation", 16), ("memory-ppo", 4)]
    with pytest.raises(ValueError, match="mix imitation and memory-ppo"):
        profile(both)
    with pytest.raises(ValueError, match="none of these"):
        profile(runs("a", [1]))


def test_tuning_runs_choose_the_rate_and_count_for_nothing():
    grid = exam_runs("a", "Distraction", [passing(6)], episode_seeds="tuning", budget=10)
    one = profile(grid + exam_runs("a", "Distraction", [passing(2)])).outcomes["a"]["Distraction"]
    assert (one.capacity, one.seeds, one.tuned, one.learning_rate) == (8, [0], True, 0.01)


def test_other_budgets_widths_and_missing_seeds_are_marked():
    def made(agent, count, **fields):
        return exam_runs(agent, "Distraction", [passing(count, 0.5)] * 2, **fields)

    narrow = {"hidden_size": 8, "learning_rate": 0.01}
    found = made("a", 5) + made("a", 6, budget=4000) + made("b", 2) + made("c", 1, settings=narrow)
    planned = [Planned(id=DISTRACTION, agent=a, algo="imitation", seeds=[0, 1, 2]) for a in "bd"]
    exam = profile(found, planned)
    table = capacities(exam)
    assert table.rows == [
        ["a (steps=4000)", "128 †"],
        ["a", "64"],
        ["b", "8 [2 of 3 seeds]"],
        ["c", "4 ‡"],
        ["d", "missing"],
    ]
    assert [isinstance(row[1], Best) for row in table.rows] == [True, False, False, False, False]
    assert "hold at this size and budget: width 64, and 1,000 steps" in table.caption
    assert mean_scores(exam).rows[1] == ["a", "0.83 ± 0.00"]
    assert extrapolation(exam).rows[1] == ["a", "0.50 ± 0.00"]
    assert tables.notes(compared(found, planned=planned)) == ["Missing: 4 planned runs."]


def test_one_lucky_seed_does_not_make_a_low_capacity_bold():
    found = exam_runs("best", "Distraction", [passing(6)] * 5)
    found += exam_runs("near", "Distraction", [passing(5)] * 4 + [passing(6)])
    found += exam_runs("far", "Distraction", [passing(1)] * 4 + [passing(6)])
    rows = capacities(profile(found)).rows
    assert {row[0] for row in rows if isinstance(row[1], Best)} == {"best", "near"}


@pytest.mark.parametrize(
    ("size", "budget", "joined"), [(512, 1000, True), (128, 1000, False), (512, 50, False)]
)
def test_variants_are_one_line_only_if_their_sizes_tell_them_apart(size, budget, joined):
    other = {"name": "other", "core_options": {"layers": 2}, "state_size": size, "budget": budget}
    found = exam_runs("lstm", "Distraction", [passing(2)], state_size=128, name="lstm")
    found += exam_runs("lstm", "Distraction", [passing(3)], **other)
    assert ("dotted line" in all_figures(compared(found))["state-size"].caption) == joined


def test_a_plan_stands_beside_the_stored_rivals_of_its_algorithm(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "RESULTS", tmp_path)
    rivals = exam_runs("lstm", "Distraction", [passing(6)])
    rivals += exam_runs("gru", "Distraction", [passing(1)], algo="memory-ppo")
    stored.publish("exam", Results(rivals))
    plan = Planned(id=DISTRACTION, agent="lstm", algo="imitation", seeds=[0], beside="exam")
    own = Results(exam_runs("lstm", "Distraction", [passing(5)]), [plan])
    (found,) = compare(stored.with_rivals(own)).profiles
    assert found.capacities == {"lstm (stored)": {"Distraction": 128}, "lstm": {"Distraction": 64}}
    assert found.stored == ["lstm (stored)"]


def test_the_report_of_an_exam_has_its_own_tables_and_figures(tmp_path):
    found = exam_runs("my_core", "Distraction", [passing(2), passing(3)], state_size=0)
    found += exam_runs("lstm", "Distraction", [passing(6)] * 2, state_size=128, budget=5)
    found += exam_runs("lstm", "Distraction", [passing(1)], algo="My&Algo")
    write_report(compared(found), tmp_path)
    names = {path.name for path in tmp_path.iterdir()}
    assert names >= {"ladders.pdf", "ladders.png", "state-size.pdf", "ladders-my-algo.pdf"}
    assert names >= {"capacities.tex", "rung-means.tex", "extrapolation.tex", "exam-pairs.csv"}
    assert not names & {"scores.tex", "ranking.tex", "summary.csv", "scores.png"}
    rows = list(csv.DictReader((tmp_path / "capacities.csv").read_text().splitlines()))
    assert [(row["agent"], row["capacity"], row["best_capacity"]) for row in rows] == [
        ("lstm", "128", "True"),
        ("my_core", "8", "False"),
    ]
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]

    write_report(compared(runs("a", [1])), tmp_path)
    assert not [*tmp_path.glob("ladders*"), *tmp_path.glob("capacities*")]
