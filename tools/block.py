"""The trials behind the network's defaults: `python -m tools.block runs/block`.

All are scored on tuning seeds. A run that is published is skipped, and one that was stopped goes
on. Without a folder, only docs/cores.md is rewritten.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from memenvs.baselines import train_run
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.results.published import publish
from memenvs.baselines.results.records import Results, Run
from memenvs.baselines.runs.resolving import resolve
from tools.parts import filled, table, write
from tools.runs import stored

NAME = "studies/block"
SEEDS = (100, 101)
SHARED = {"block": "shared", "layers": 1, "convolution": 0, "previous_action": True}
NETWORKS: dict[str, dict[str, Any]] = {
    "`block=own`, `previous_action=False`": SHARED | {"block": "own", "previous_action": False},
    "`previous_action=False`": SHARED | {"previous_action": False},
    "One layer of the shared block": SHARED,
    "`layers=2`": SHARED | {"layers": 2},
    "`convolution=4`": SHARED | {"convolution": 4},
}
TASKS = [
    ("EndlessTMaze-v0", "lstm", 300_000),
    ("ColorCubes-Easy-v0", "lstm", 300_000),
    ("TreasureHunt-Easy-v0", "lstm", 300_000),
    ("StaleFacts-Easy-v1", "lstm", 400_000),
    ("EndlessTMaze-v0", "transformer", 200_000),
    ("WordLearning-Easy-v1", "transformer", 150_000),
]
VARIED = (*SHARED, "hidden_size", "base_width")
WIDTH_STEPS = 150_000
RATES = (0.001, 0.003, 0.01, 0.03)
WIDTHS = [(16, 64), (64, 64), (256, 64), (16, None), (256, None)]  # with their base widths


def seeded(name: str, core: str, steps: int, settings: dict[str, Any]) -> list[RunConfig]:
    given = {"id": name, "core": core, "steps": steps, "settings": settings, "climb": False}
    return [resolve(given, {"seed": seed, "tuning": True, "episodes": 100}) for seed in SEEDS]


def at_width(width: int, base: int | None, rate: float) -> list[RunConfig]:
    own = {"hidden_size": width, "base_width": base, "learning_rate": rate}
    return seeded("EndlessTMaze-v0", "gru", WIDTH_STEPS, SHARED | own)


def planned() -> Iterator[list[RunConfig]]:
    yield from (seeded(*task, network) for task in TASKS for network in NETWORKS.values())
    yield from (at_width(*width, rate) for width in WIDTHS for rate in RATES)


def run_like(config: RunConfig, runs: Sequence[Run]) -> Run | None:
    """The run with its network. PPO's other settings may have changed since, for all alike."""

    def trial(one: RunConfig) -> tuple[Any, ...]:
        rate = (
            one.settings["learning_rate"] if one.steps == WIDTH_STEPS and one.core == "gru" else 0
        )
        return one.id, one.core, one.seed, one.steps, rate, *(one.settings[key] for key in VARIED)

    return next((run for run in runs if run.config and trial(run.config) == trial(config)), None)


def measure(out: Path) -> None:
    for configs in zip(*planned(), strict=True):
        for place, config in enumerate(configs):
            if run_like(config, runs := stored(NAME)) is None:
                train_run(config, folder := out / f"{place}-{config.seed}")
                publish(NAME, Results([*runs, read_run(folder)]))


def parts() -> dict[str, str]:
    published = stored(NAME)

    def runs(configs: list[RunConfig]) -> list[Run]:
        return [run for config in configs if (run := run_like(config, published))]

    def learnt(found: list[Run]) -> float | None:
        return fmean(score for run in found for _, score in run.curve) if found else None

    def seconds(cells: list[list[Run]]) -> float:
        return sum(min(run.cpu_seconds or 0 for run in cell) for cell in cells)  # less compiling

    found = {name: [runs(seeded(*task, own)) for task in TASKS] for name, own in NETWORKS.items()}
    first = seconds(next(iter(found.values())))
    rows = [(name, *map(learnt, cells), seconds(cells) / first) for name, cells in found.items()]
    header = (
        "Network",
        *(f"{name[:-3]}, `{core}`" for name, core, _ in TASKS),
        "CPU",
    )
    by_width = [
        (width, str(base), *(learnt(runs(at_width(width, base, rate))) for rate in RATES))
        for width, base in WIDTHS
    ]
    rates = ("`hidden_size`", "`base_width`", *map(str, RATES))
    return {"block": table(header, rows), "widths": table(rates, by_width)}


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1]))
    write(filled(parts()))
