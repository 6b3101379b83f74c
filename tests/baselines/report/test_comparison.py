import pytest

import memenvs
from memenvs.baselines.report import tables
from memenvs.baselines.report.comparison import compare, kind_of
from memenvs.baselines.results.anchors import anchors
from memenvs.baselines.results.published import published
from memenvs.baselines.results.records import Planned, TaskKey
from memenvs.engine.task import KINDS
from tests.baselines.report.helpers import CHAIN, EASY, MAZE, compared, runs


def test_scores_are_scaled_between_the_stored_anchors():
    ends = anchors(TaskKey.of(MAZE, {}))
    found = compared(runs("a", [ends.memoryless, ends.solver]))
    assert ends.version is not None
    assert tables.scaled_scores(found).rows == [["EndlessTMaze-v0", "0.50 ± 0.50 (2)"]]
    assert tables.solved(found).rows == [["EndlessTMaze-v0", "1/2"]]


def test_other_dials_are_measured_and_foreign_ids_stay_raw():
    found = compared(runs("a", [1.0], CHAIN, dials={"length": 1}), runs("a", [7.0], "Other-v3"))
    assert [row[1:] for row in tables.scores(found).rows][1] == ["7.00 (1)", "-", "-"]
    assert tables.scaled_scores(found).rows == [["MemoryChain-v0 length=1", "1.00 (1)"]]
    assert "measured just now for MemoryChain-v0 length=1" in " ".join(tables.notes(found))


def test_missing_runs_and_unequal_budgets_are_marked():
    planned = [Planned(id=MAZE, agent=agent, seeds=[0, 1]) for agent in "abc"]
    groups = runs("a", [1, 1]), runs("b", [1]), runs("d", [1], steps=5000)
    found = compared(*groups, runs("e", [1], steps=None), planned=planned)
    marks = ["1.00 ± 0.00 (2)", "1.00 (1 of 2)", "missing", "1.00 (1) †", "1.00 (1) †"]
    assert tables.scores(found).rows[0][1:6] == marks
    assert "Missing: 3 planned runs." in tables.notes(found)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (runs("b", [1], "memenvs/EndlessTMaze-Easy-v1"), "rules differ"),
        (runs("b", [1], wrappers=["Flicker"]), "mix wrappers"),
        (runs("a", [0.5]), "both seed 0"),
    ],
)
def test_runs_that_cannot_share_a_table_are_refused(other, message):
    with pytest.raises(ValueError, match=message):
        compared(runs("a", [1]), other)


def test_copies_count_once_and_other_settings_are_other_agents():
    small = runs("a", [0.3], settings={"hidden_size": 8})
    found = compared(
        small, small, runs("a", [1], settings={"hidden_size": 9}), runs("b", [1], view="state")
    )
    assert found.agents == ["a (hidden_size=8)", "a (hidden_size=9)", "b (aided, view=state)"]
    assert len(found.runs) == 3


def test_tuning_runs_never_count_and_their_absence_is_said():
    rate = {"settings": {"learning_rate": 0.01}}
    grid = runs("a", [0.0], episode_seeds="tuning", settings={"learning_rate": 0.1})
    found = compared(runs("a", [1], **rate), grid, runs("b", [1], **rate))
    assert tables.scores(found).rows[0][1] == "1.00 (1)"
    assert tables.training(found).rows[0][1:] == ["1k at 0.01", "1k at 0.01 (no grid)"]
    assert "Only some agents had a learning-rate grid" in tables.notes(found)[0]


def test_only_agents_with_the_same_tasks_are_ranked():
    both = [runs(a, [s, s], id) for a, s in (("a", 0.5), ("b", 1.0)) for id in (MAZE, EASY)]
    ranking = tables.ranking(compared(*both, runs("lucky", [1.0], EASY)))
    assert [row[0] for row in ranking.rows] == ["b", "a"]
    assert "Not ranked, for lack of runs on them: lucky." in ranking.caption


def test_every_task_of_ours_has_a_kind():
    ours = [i for i in memenvs.ids() + memenvs.ids("multiagent") if i.startswith("memenvs/")]
    assert {kind_of(TaskKey.of(env_id, {})) for env_id in ours + memenvs.ids("probe")} == set(KINDS)
    assert kind_of(TaskKey.of(MAZE, {})) == "rewriting"
    assert kind_of(TaskKey.of(MAZE, {"corridors": 1})) == "retention"


def test_many_agents_on_few_tasks_get_a_row_each():
    def shown(name):
        return {table.name: table for table in tables.all_tables(compare(published(name)))}

    plain, wide = tables.scores(compare(published("rewriting"))), shown("rewriting")
    assert wide["scores"].header == ["Agent", *(row[0] for row in plain.rows)]
    by_agent = {row[0]: row[1:] for row in wide["scores"].rows}
    for column, agent in enumerate(plain.header[1:], 1):
        assert by_agent[agent] == [row[column] for row in plain.rows]
    assert wide["ranking"].header[:2] == ["Agent", "IQM"]
    assert shown("quick")["scores"].header[:2] == ["Task", "mlp"]
