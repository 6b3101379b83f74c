"""Store exam runs with the package, and refresh their pages: `python -m tools.exam [DIR...]`.

Only whole cells are stored: the grid and every seed of one core on one probe, trained exactly as
the syllabus says. What is stored already stays, unless the syllabus has changed under it.
"""

from __future__ import annotations

import dataclasses
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.variants import agents
from memenvs.baselines.config.settings import IMITATION, MEMORY_PPO
from memenvs.baselines.cores import CORES
from memenvs.baselines.exam import syllabus
from memenvs.baselines.exam.running import SEEDS
from memenvs.baselines.report import profile_tables
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.report.figures import all_figures
from memenvs.baselines.report.markup import Table
from memenvs.baselines.report.profile import Profile, profile
from memenvs.baselines.results.folders import read_folders
from memenvs.baselines.results.published import published
from memenvs.baselines.results.records import Run
from memenvs.support.files import write_atomically
from tools import exam_checks
from tools.palette import paletted
from tools.parts import ROOT, filled, write
from tools.runs import publish_cells

PICTURE = ROOT / "assets" / "exam.png"
NAME, PPO_NAME = syllabus.STORED[IMITATION], syllabus.STORED[MEMORY_PPO]
PPO_CORES = ("lstm", "transformer", "deltanet", "mamba2", "s5")
PPO_SEEDS = (0, 1, 2)
EXAMPLE = "example"  # the stored name of the manual's core


def example_core(folder: Path) -> str:
    """The core of docs/own-core.md, saved into this folder."""
    page = (ROOT / "docs" / "own-core.md").read_text("utf-8")
    (code,) = re.findall(r"file: my_core.py -->\n```python\n(.*?)```", page, re.DOTALL)
    (folder / "my_core.py").write_text(code)
    return f"{folder / 'my_core.py'}:MyCore"


def published_cells(folder: Path) -> list[Cell]:
    """Every built-in core and the manual's example, on every probe."""
    *built_in, example = agents([*CORES, example_core(folder)])
    chosen = [*built_in, dataclasses.replace(example, name=EXAMPLE)]
    sitting = syllabus.Sitting(algo=IMITATION, seeds=tuple(range(SEEDS["probes"])))
    return syllabus.probe_cells(chosen, syllabus.PROBES, sitting)


def ppo_cells() -> list[Cell]:
    """The track that learns from reward alone."""
    sitting = syllabus.Sitting(algo=MEMORY_PPO, seeds=PPO_SEEDS)
    return syllabus.probe_cells(agents(PPO_CORES), syllabus.PROBES, sitting)


def task_cells() -> list[Cell]:
    """Every built-in core, on every ladder of the second part."""
    sitting = syllabus.Sitting(algo=MEMORY_PPO, seeds=tuple(range(SEEDS["tasks"])))
    return syllabus.task_cells(agents(CORES), [*syllabus.TASKS], sitting)


def stored_profile(name: str) -> Profile:
    results = published(name)
    return profile(results.runs, results.planned)


def publish(folders: Sequence[str]) -> None:
    new = read_folders(folders).runs
    with tempfile.TemporaryDirectory() as folder:
        cells = published_cells(Path(folder))
    publish_cells(NAME, cells, new)
    publish_cells(exam_checks.LONGER, exam_checks.longer_cells(cells, stored_profile(NAME)), new)
    publish_cells(PPO_NAME, ppo_cells(), new)
    publish_cells(syllabus.TASKS_STORED, task_cells(), new)
    publish_cells(exam_checks.LARGE, exam_checks.large_cells(), new)
    write_atomically(PICTURE, paletted(all_figures(compare(published(NAME)))["ladders"].png))


def parts() -> dict[str, str | Table]:
    found, rewarded = stored_profile(NAME), stored_profile(PPO_NAME)
    large = published(exam_checks.LARGE).runs
    return {
        "profile": _short(found),
        "capacities": profile_tables.capacities(found),
        "rung_means": profile_tables.mean_scores(found),
        "extrapolation": profile_tables.extrapolation(found),
        "exam_sizes": profile_tables.sizes(found),
        "exam_status": _minutes(found, published(NAME).runs),
        "longer": exam_checks.longer_table(found, stored_profile(exam_checks.LONGER)),
        "large_tasks": exam_checks.large_table(found, large),
        "agreement": exam_checks.agreement_table(found, large),
        "ppo_capacities": profile_tables.capacities(rewarded),
        "ppo_means": profile_tables.mean_scores(rewarded),
    }


def _short(found: Profile) -> Table:
    header = ["Core", *(f"{probe.name} ({probe.dial})" for probe in found.probes)]
    rows = [
        [agent, *(str(own.get(probe.name, "not run")) for probe in found.probes)]
        for agent, own in found.capacities.items()
    ]
    caption = "The highest rung that the median of five seeds passes."
    return Table("", "", caption + profile_tables.conditions(found), header, rows)


def _minutes(found: Profile, runs: Sequence[Run]) -> str:
    spent = (
        f"`{name}` {sum(run.cpu_seconds or 0 for run in runs if run.label == name) / 60:.0f}"
        for name in found.outcomes
    )
    return f"CPU minutes of training for the whole exam, grid included: {', '.join(spent)}."


if __name__ == "__main__":
    if sys.argv[1:]:
        publish(sys.argv[1:])
    write(filled(parts()))
