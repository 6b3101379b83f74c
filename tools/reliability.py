"""Rerun the figures of docs/reliability.md: `python -m tools.reliability runs/reliability`.

Runs that baselines/reference/reliability.json holds are skipped, and one that was stopped goes on.
Delete that file to measure everything again. Without a folder, only the page is rewritten.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

import numpy as np
import tyro

from memenvs.baselines.config.progress import read_progress
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.runs.training import train_run
from memenvs.support.files import write_json
from memenvs.support.records import read_record
from tools.pages import ROOT, table

STORED = ROOT / "baselines" / "reference" / "reliability.json"
PAGE = ROOT / "docs" / "reliability.md"
WINDOW = 500  # training episodes
LEARNT = 0.95
FIRST_SEED = 1000  # the recipe was chosen on seeds below this
RECIPES = {"first release": MemoryPPOSettings.FORMERLY, "default": {}}
MAZE = "EndlessTMaze-v0"
EASY_IDS = ("Fetch-Easy-v0", "StaleFacts-Easy-v0", "WordLearning-Easy-v0")
# An id, a core and a recipe, and how many seeds they get.
STUDY = {
    (MAZE, "transformer", "default"): 20,
    (MAZE, "lstm", "default"): 20,
    (MAZE, "mlp", "default"): 3,
    **{(env_id, "lstm", recipe): 10 for env_id in EASY_IDS for recipe in RECIPES},
}


@dataclass(frozen=True, order=True)
class Run:
    id: str
    core: str
    recipe: str
    seed: int
    score: float
    lowest: float | None  # see `lowest_after_learning`
    cpu_seconds: float


@dataclass(frozen=True)
class Study:
    runs: list[Run]
    format_version: int = 1


def lowest_after_learning(rows: Sequence[Mapping[str, float]]) -> float | None:
    """The lowest mean of the last WINDOW episodes, once it has passed LEARNT; None if it never did.

    `rows` are those of progress.csv, so an episode counts with the mean score of its rollout.
    """
    scores = np.repeat([row["score"] for row in rows], [int(row["episodes"]) for row in rows])
    totals = np.cumsum([0, *scores])
    means = (totals[WINDOW:] - totals[:-WINDOW]) / WINDOW
    passed = np.flatnonzero(means > LEARNT)
    return round(float(means[passed[0] :].min()), 4) if len(passed) else None


def measure(runs: Path, env_id: str, core: str, recipe: str, seed: int) -> Run:
    folder = runs / env_id / f"{core}-{recipe.replace(' ', '-')}-{seed}"
    config = RunConfig(id=f"memenvs/{env_id}", core=core, seed=seed, settings=RECIPES[recipe])
    result = train_run(config, folder, resume=True)
    lowest = lowest_after_learning(read_progress(folder))
    return Run(env_id, core, recipe, seed, round(result["score"], 4), lowest, result["cpu_seconds"])


def stored_runs(*key: str) -> list[Run]:
    """The published runs of an id, core and recipe; all of them if none is given."""
    runs = read_record(STORED, Study, 1).runs if STORED.exists() else []
    return [run for run in runs if not key or (run.id, run.core, run.recipe) == key]


def page() -> str:
    """docs/reliability.md with its table made from the stored runs."""
    rows = []
    for env_id, core, recipe in STUDY:
        if runs := stored_runs(env_id, core, recipe):
            scores, seconds = [run.score for run in runs], [run.cpu_seconds for run in runs]
            lows = [run.lowest for run in runs if run.lowest is not None]
            figures = (min(scores), median(scores), min(lows, default=None))
            shown = (None if figure is None else f"{figure:.3f}" for figure in figures)
            cost = f"{median(seconds):.0f} ({max(seconds):.0f})"
            rows.append((env_id, f"`{core}`", recipe, len(runs), *shown, cost))
        else:
            rows.append((env_id, f"`{core}`", recipe, 0, None, None, None, "not run"))
    header = ("Id", "Core", "Recipe", "Seeds", "Worst", "Median", "Deepest fall", "CPU s (most)")
    marked = r"(?s)(?<=<!-- runs -->\n).*?(?=<!-- end of runs -->)"
    return re.sub(marked, lambda _: f"\n{table(header, rows)}\n\n", PAGE.read_text())


def main(runs: tyro.conf.Positional[Path | None] = None, only: str = "") -> None:
    """Train the missing runs into a folder; with `only`, those whose id or core contains it."""
    for key, seeds in STUDY.items():
        if runs is not None and only in " ".join(key):
            done = {run.seed for run in stored_runs(*key)}
            for seed in sorted({*range(FIRST_SEED, FIRST_SEED + seeds)} - done):
                print(run := measure(runs, *key, seed), flush=True)
                write_json(STORED, asdict(Study(sorted([*stored_runs(), run]))))
    PAGE.write_text(page())


if __name__ == "__main__":
    tyro.cli(main)
