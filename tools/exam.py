"""Store exam runs with the package, and refresh their pages: `python -m tools.exam [DIR...]`.

Only whole cells are stored: the grid and every seed of one core on one probe, trained exactly as
the syllabus says. What is stored already stays, unless the syllabus has changed under it.
"""

from __future__ import annotations

import dataclasses
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.variants import agents
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import IMITATION, MEMORY_PPO
from memenvs.baselines.cores import CORES
from memenvs.baselines.exam import syllabus
from memenvs.baselines.report import profile_tables
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.report.figures import all_figures
from memenvs.baselines.report.markup import Table, markdown_table
from memenvs.baselines.report.profile import Profile, profile
from memenvs.baselines.results import published as stored
from memenvs.baselines.results.folders import read_folders
from memenvs.baselines.results.records import Results, Run
from memenvs.support.files import write_atomically
from tools import exam_checks
from tools.palette import paletted
from tools.results_page import PART

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "exam-results.md")
PICTURE = ROOT / "assets" / "exam.png"
NAME, PPO_NAME = syllabus.STORED[IMITATION], syllabus.STORED[MEMORY_PPO]
PPO_CORES = ("lstm", "transformer", "deltanet", "mamba2", "s5")
PPO_SEEDS = (0, 1, 2)
EXAMPLE = "example"  # the stored name of the manual's core


def example_core(folder: Path) -> str:
    """The core of docs/own-core.md, saved into this folder."""
    page = (ROOT / "docs" / "own-core.md").read_text("utf-8")
    (folder / "my_core.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    return f"{folder / 'my_core.py'}:MyCore"


def published_cells(folder: Path) -> list[Cell]:
    """Every built-in core and the manual's example, on every probe."""
    chosen, seeds = agents([*CORES, example_core(folder)]), tuple(range(syllabus.SEEDS))
    return syllabus.exam_cells(
        chosen, syllabus.PROBES, IMITATION, seeds, syllabus.STEPS, None, print
    )


def ppo_cells() -> list[Cell]:
    """The track that learns from reward alone."""
    return syllabus.exam_cells(
        agents(PPO_CORES), syllabus.PROBES, MEMORY_PPO, PPO_SEEDS, syllabus.STEPS, None, print
    )


def runs_of(cell: Cell, runs: Sequence[Run]) -> list[Run]:
    """A cell's grid and final runs, or nothing if a seed is missing.

    A rate that diverged leaves no run. Final runs start only once the whole grid has been tried.
    """
    own = [run for run in runs if (run.id, run.agent) == (cell.config.id, cell.config.agent)]

    def matching(configs: dict[Path, RunConfig]) -> Iterator[Run]:
        for config in configs.values():
            wanted = dataclasses.replace(
                cell.configuration, settings=config.settings, steps=config.steps
            )
            same = (run for run in own if run.configuration == wanted)
            how = config.seed, config.tuning, config.episodes
            yield from [run for run in same if (run.seed, run.tuning, run.episodes) == how][:1]

    grid = list(matching(cell.tuning_runs()))
    if cell.tuning_runs() and not grid:
        return []
    rate = cell.best_rate(grid) if grid else cell.learning_rates[0]
    finals = list(matching(cell.final_runs(rate)))
    return grid + finals if len(finals) == len(cell.seeds) else []


def stored_or_empty(name: str) -> Results:
    return stored.published(name) if name in stored.stored_names() else Results()


def stored_profile(name: str) -> Profile:
    results = stored.published(name)
    return profile(results.runs, results.planned)


def store(name: str, cells: Iterable[Cell], new: Sequence[Run]) -> None:
    """Store the whole cells that these runs and the stored ones make."""
    runs, kept = [*stored_or_empty(name).runs, *new], Results()
    for cell in cells:
        label = cell.config.name if cell.config.agent in CORES else EXAMPLE
        if found := runs_of(cell, runs):
            kept.runs += [dataclasses.replace(run, name=label) for run in found]
            kept.planned.append(dataclasses.replace(cell.planned(), name=label))
    if kept.runs:
        stored.publish(name, kept)
    print(f"{name}: {len(kept.planned)} cells")


def publish(folders: Sequence[str]) -> None:
    new = read_folders(folders).runs
    with tempfile.TemporaryDirectory() as folder:
        cells = published_cells(Path(folder))
        store(NAME, cells, new)
        store(exam_checks.LONGER, exam_checks.longer_cells(cells, stored_profile(NAME)), new)
    store(PPO_NAME, ppo_cells(), new)
    store(exam_checks.LARGE, exam_checks.large_cells(), new)
    for page, text in pages().items():
        write_atomically(page, text)
    ladders = all_figures(compare(stored.published(NAME)))["ladders"]
    write_atomically(PICTURE, paletted(ladders.png))


def pages() -> dict[Path, str]:
    """What each page should hold."""
    found = stored_profile(NAME)
    tables = {table.name: table for table in profile_tables.profile_tables(found)}
    large = stored.stored_runs(exam_checks.LARGE)
    tables["longer"] = exam_checks.longer_table(found, stored_profile(exam_checks.LONGER))
    tables["large_tasks"] = exam_checks.large_table(found, large)
    tables["agreement"] = exam_checks.agreement_table(found, large)
    rewarded = stored_profile(PPO_NAME)
    tables["ppo_capacities"] = profile_tables.capacities(rewarded)
    tables["ppo_means"] = profile_tables.mean_scores(rewarded)
    parts = {name.replace("-", "_"): markdown_table(table) for name, table in tables.items()}
    parts |= {"profile": _short(found), "exam_status": _status(found, stored.published(NAME))}
    return {
        page: PART.sub(
            lambda part: f"{part[1]}{parts[part[2]]}\n{part[3]}", page.read_text("utf-8")
        )
        for page in PAGES
    }


def _short(found: Profile) -> str:
    header = ["Core", *(f"{probe.name} ({probe.dial})" for probe in found.probes)]
    rows = [
        [agent, *(str(own.get(probe.name, "not run")) for probe in found.probes)]
        for agent, own in found.capacities.items()
    ]
    caption = "The highest rung that the median of five seeds passes."
    return markdown_table(Table("", "", caption + profile_tables.conditions(found), header, rows))


def _status(found: Profile, results: Results) -> str:
    whole = [name for name, own in found.outcomes.items() if len(own) == len(syllabus.PROBES)]
    minutes = {
        name: sum(run.cpu_seconds or 0 for run in results.runs if run.label == name) / 60
        for name in whole
    }
    text = "CPU minutes of training for the whole exam, grid included: "
    text += ", ".join(f"`{name}` {spent:.0f}" for name, spent in minutes.items()) + "."
    if lacking := [f"`{name}`" for name in (*CORES, EXAMPLE) if name not in whole]:
        text += f" **Not yet published in full:** {', '.join(lacking)}."
    return text


if __name__ == "__main__":
    publish(sys.argv[1:])
