"""Small studies of PPO's recipe: `python -m tools.studies runs/studies [NAME...]`.

They try it on POPGym, and try three published methods. A run that is published is skipped, and one
that was stopped goes on. `make docs` shows the tables.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.report.markup import mean_and_error
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.results.published import publish
from memenvs.baselines.results.records import Results, Run
from memenvs.baselines.runs.resolving import resolve
from tools.parts import ROOT, table
from tools.runs import run_of, stored, train_runs

NAME = "studies/recipe"
SEEDS = (0, 1, 2)
POPGYM = ("RepeatFirst", "RepeatPrevious", "CountRecall", "PositionOnlyCartPole")


def example(name: str) -> dict[str, Any]:
    return {"algo": f"{ROOT / 'examples' / name}"}


def rollouts(n_envs: int, n_steps: int, batch_size: int, **more: int) -> dict[str, Any]:
    return {"settings": {"n_envs": n_envs, "n_steps": n_steps, "batch_size": batch_size, **more}}


# For each study, what its arms share, and the arms.
STUDIES: dict[str, tuple[dict[str, Any], dict[str, dict[str, Any]]]] = {
    "popgym": ({}, {name: {"id": f"popgym:popgym-{name}Easy-v0"} for name in POPGYM}),
    "prediction": (
        {"id": "ScavengerMaze", "steps": 4_000_000, "settings": {"structure": False}},
        {"Plain": {}, "Next observation": example("next_observation.py:Predicting")},
    ),
    "parts": (
        {"id": "Ballet", "steps": 3_000_000},
        {
            "Rollouts of 32": rollouts(64, 32, 512),
            "Rollouts of 128": rollouts(64, 128, 2048),
            "Of 128, in a quarter of the copies": rollouts(16, 128, 512),
            "Of 128, in four parts": rollouts(64, 128, 2048, updates_per_rollout=4),
            "Of 128, for twice the steps": rollouts(64, 128, 2048) | {"steps": 6_000_000},
        },
    ),
    "places": (
        {"id": "TreasureHunt-Ladder", "steps": 10_000_000, "episodes": 50},
        {"Plain": {}, "By place": example("place_memory.py:ByPlace")},
    ),
}


def arms(study: str) -> dict[str, list[RunConfig]]:
    shared, own = STUDIES[study]
    return {
        arm: [resolve(shared, given, {"seed": seed}) for seed in SEEDS]
        for arm, given in own.items()
    }


def found(configs: Sequence[RunConfig], runs: Sequence[Run]) -> list[Run]:
    return [run for config in configs if (run := run_of(config, runs))]


def measure(out: Path, studies: Sequence[str]) -> None:
    for study in studies:
        due = {
            Path(study, f"{place}-{config.seed}"): config
            for place, configs in enumerate(arms(study).values())
            for config in configs
            if not found([config], stored(NAME))
        }
        train_runs(due, out)
        runs = [*stored(NAME), *(dataclasses.replace(read_run(out / r), curve=[]) for r in due)]
        planned = [configs for one in STUDIES for configs in arms(one).values()]
        publish(NAME, Results([run for configs in planned for run in found(configs, runs)]))


def parts() -> dict[str, str]:
    def rows(study: str) -> Iterator[tuple[str, str, str, str, str]]:
        for arm, configs in arms(study).items():
            if runs := found(configs, stored(NAME)):
                score = mean_and_error([run.score for run in runs])
                seconds = f"{fmean(run.cpu_seconds or 0 for run in runs):.0f}"
                yield runs[0].id.rpartition("/")[2], arm, score, f"{runs[0].budget or 0:,}", seconds

    means = [row for study in STUDIES if study != "popgym" for row in rows(study)]
    return {
        "popgym": table(("Id", "Return"), [(row[0], row[2]) for row in rows("popgym")]),
        "means": table(("Id", "Trained with", "Score", "Steps", "CPU s"), means),
    }


if __name__ == "__main__":
    measure(Path(sys.argv[1]), sys.argv[2:] or [*STUDIES])
