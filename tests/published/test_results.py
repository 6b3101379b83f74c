import pytest

from memenvs import registry
from memenvs.baselines.benchmark import read_runs, stored_names, stored_runs
from memenvs.baselines.reference.shipped import WEIGHTS
from memenvs.baselines.report import tables
from memenvs.baselines.report.writing import compared
from tools import exam, lifelong, publish, reliability, results_page, versions
from tools.parts import filled
from tools.runs import runs_of


@pytest.mark.parametrize("tool", [results_page, exam, lifelong, reliability])
def test_the_pages_are_current(tool):
    stale = [page.name for page, text in filled(tool.parts()).items() if page.read_text() != text]
    assert not stale, "run `make docs`"


@pytest.mark.parametrize(
    "name", [*stored_names(), reliability.NAME, versions.ATTACKS, lifelong.CERTIFICATES]
)
def test_every_stored_name_can_be_reported(name):
    found = compared([], [name])
    assert len(found.runs + found.exam_runs) == sum(not run.tuning for run in stored_runs(name))
    assert tables.main_tables(found)


@pytest.mark.parametrize("plan", results_page.PLANS)
def test_every_cell_of_a_plan_is_published_as_the_plan_now_stands(plan):
    stored = stored_runs(plan)
    cells = [runs_of(cell, stored) for cell in publish.published_cells(plan)]
    assert all(cells) and stored == [run for runs in cells for run in runs]


def test_every_easy_id_has_weights_within_the_limit():
    assert sum(path.stat().st_size for path in WEIGHTS.glob("*/*/*")) <= 10_000_000
    ids = registry.ids() + registry.ids("multiagent")
    easy = {name for name in ids if name.startswith("memenvs/") and "-Easy-" in name}
    wanted = {(n, core) for n in easy for core in publish.SHIPPED_CORES if "Chronicle" not in n}
    assert {(run.id, run.agent) for run in read_runs(WEIGHTS)} == wanted
