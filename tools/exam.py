"""Store exam runs with the package, and refresh their pages: `python -m tools.exam [DIR...]`.

Only whole cells are stored: the grid and every seed of one core on one probe, trained exactly as
`tools.exam_plans` says. What is stored already stays, unless the syllabus has changed under it.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from memenvs.baselines.report import heights, profile_tables
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.report.figures import all_figures
from memenvs.baselines.report.markup import Table
from memenvs.baselines.report.profile import Profile, profile
from memenvs.baselines.results.folders import read_folders
from memenvs.baselines.results.records import Results, Run
from memenvs.support.files import write_atomically
from tools import exam_checks, exam_plans
from tools.exam_plans import ABLATIONS, PROBES, SIZED_PROBE, SIZES, TASKS, TASKS_AGAIN
from tools.palette import paletted
from tools.parts import ROOT, filled, table, write
from tools.runs import publish_cells, stored


def publish(folders: Sequence[str]) -> None:
    new = read_folders(folders).runs
    with tempfile.TemporaryDirectory() as folder:
        for name in exam_plans.NAMES:
            publish_cells(name, exam_plans.planned(name, Path(folder)), new)
    pictures = {"exam": (stored(PROBES), "ladders"), "exam-sizes": (sized_runs(), "state-size")}
    for name, (runs, figure) in pictures.items():
        drawn = all_figures(compare(Results(runs)))[figure]
        write_atomically(ROOT / "assets" / f"{name}.png", paletted(drawn.png))


def sized_runs() -> list[Run]:
    return [run for run in stored(PROBES) if f"/{SIZED_PROBE}-" in run.id] + stored(SIZES)


def ablated() -> list[Profile]:
    runs, names = stored(ABLATIONS), (one.agent.name for one in exam_plans.ABLATED)
    return [profile(run for run in runs if run.label == name) for name in names]


def parts() -> dict[str, str | Table]:
    probed, climbs = stored(PROBES), stored(TASKS)
    found = profile(probed)
    return {
        "profile": _short(found),
        "capacities": profile_tables.capacities(found),
        "exam_sizes": _sizes(found, probed),
        "exam_room": exam_checks.room_table(found),
        "literature": exam_checks.literature_table(found, profile(sized_runs()), ablated()),
        "heights": heights.height_tables(compare(Results(climbs)))[0],
        "agreement": exam_checks.agreement_table(found, climbs, stored(TASKS_AGAIN)),
    }


def _short(found: Profile) -> Table:
    header = ["Core", *(probe.name for probe in found.probes)]
    rows = [
        [agent, *(str(own.get(probe.name, "not run")) for probe in found.probes)]
        for agent, own in found.capacities.items()
    ]
    tops = exam_checks.top_rungs(found).values()
    caption = "The highest rung that the median of five seeds passes."
    rows.append(["Top rung", *map(str, tops)])
    return Table("", "", caption + profile_tables.conditions(found), header, rows)


def _sizes(found: Profile, runs: Sequence[Run]) -> str:
    rows = []
    for name, outcomes in found.outcomes.items():
        own = [run for run in runs if run.label == name]
        largest = (
            max(getattr(run, key) or 0 for run in own) for key in ("parameters", "state_size")
        )
        minutes = sum(run.cpu_seconds or 0 for run in own) / 60
        mean = fmean(outcome.mean_score for outcome in outcomes.values())
        rows.append((f"`{name}`", mean, *(f"{size:,}" for size in largest), f"{minutes:.0f}"))
    return table(("Core", "Mean score", "Parameters", "State", "CPU minutes"), rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        publish(sys.argv[1:])
    write(filled(parts()))
