"""Rerun the published lives, and rewrite their page: `python -m tools.lifelong runs/lifelong`.

A second call goes on where the first stopped. Without a folder, only the page is rewritten, from
the stored lives. `--tune` scores every candidate of the stored search again.
"""

from __future__ import annotations

import dataclasses
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple, cast

import tyro

import memenvs
from memenvs.baselines.benchmark import run_lives
from memenvs.baselines.lifelong import write_datasets
from memenvs.baselines.report.drawing import house_style
from memenvs.baselines.report.life_figures import life_figures
from memenvs.baselines.report.lives import scaled_performance
from memenvs.baselines.results.published import LIVES, publish, stored_runs
from memenvs.baselines.results.records import References, Results, Run
from memenvs.evaluation.certificate import PLAYERS
from memenvs.lifelong import Life, life_metrics, load_life, make_suite
from memenvs.lifelong.life import LIFE_FILE, life_record
from memenvs.lifelong.suites import FIRST_SKILLS, SKILLS
from memenvs.support.files import write_atomically
from memenvs.support.migrations import newest
from tools.palette import paletted
from tools.parts import ROOT, filled, table, write

TUNING, CERTIFICATES = "studies/lifelong-tuning", "studies/skills-certificates"
PICTURE = ROOT / "assets" / "lifelong.png"
SEEDS = (0, 1, 2)
CERTIFIED_EPISODES = 300
LEARNT = 0.8  # the score at which the table of transfer calls a task learnt
DATASETS = "skills/task-{task}-v0"
DATA: dict[str, Any] = {"tasks": 5, "dials": {"static": 0}, "episodes": 1000, "noise": 0.2}
COLUMNS = {
    "Performance": "average_performance",
    "Forgetting": "continual_world_forgetting",
    "Forward transfer": "continual_world_forward_transfer",
}


class Row(NamedTuple):
    """One configuration that is published, in `<suite>/<folder>-<seed>`."""

    suite: str
    method: str
    flags: Mapping[str, Any]
    variant: str = ""

    @property
    def named(self) -> str:
        """As a user names the suite."""
        return self.suite if self.suite == SKILLS else f"{self.suite}-v0"

    @property
    def folder(self) -> str:
        return self.method + self.variant

    def lives(self) -> list[Life]:
        folders = (LIVES / self.suite / f"{self.folder}-{seed}" for seed in SEEDS)
        return [load_life(folder) for folder in folders if folder.exists()]


def _rows(suite: str, methods: str, variant: str = "", **flags: Any) -> list[Row]:
    # Joint training's curves would cover every task in every block, and no metric reads them.
    brief = {"curve_points": 1} if suite in (SKILLS, FIRST_SKILLS, "Mixed") else {}
    return [
        Row(suite, method, flags | (brief if method == "joint" else {}), variant)
        for method in methods.split()
    ]


# The experts come first, because the others' transfer is measured against them.
TABLES = {
    "Skills": _rows(SKILLS, "experts joint finetune packed clear tame ewc packnet"),
    "short": _rows(
        SKILLS, "experts joint finetune packed clear tame ewc packnet", "-short", tasks=10
    ),
    "buffers": [
        Row(SKILLS, "packed", {"options": {"stored_limit": size}}, f"-{size // 1000}kB")
        for size in (32_000, 8_000_000)
    ],
    "first": _rows(FIRST_SKILLS, "experts joint finetune clear tame ewc packnet"),
    "offline": _rows(
        FIRST_SKILLS,
        "cloning oer-random oer",
        tasks=DATA["tasks"],
        dials=DATA["dials"],
        steps_per_task=100_000,
        curve_points=4,
        options={"datasets": DATASETS},
    ),
    "Mixed": _rows("Mixed", "experts joint finetune clear tame ewc packnet", masks=True),
    "Fetch": [
        *_rows("Spatial", "experts joint finetune clear packnet ewc", episodes=200),
        *_rows("Object", "joint finetune clear", episodes=200),
        *_rows("Goal", "joint finetune clear", episodes=200),
    ],
}


def row_of(name: str, method: str) -> Row:
    return next(row for row in TABLES[name] if row.method == method)


def lived(suite: str, method: str, seed: int, out: Path, **flags: Any) -> Life:
    if failures := run_lives(suite, method, out, seeds=[seed], report=False, **flags):
        raise ValueError(f"{method} on {suite} failed: {min(failures.values())}")
    return load_life(out / f"{method}-{seed}")


def publish_life(runs: Path, row: Row, seed: int) -> None:
    """Store its record on one line, with scores of four decimals."""
    out = runs / (row.suite + row.variant)
    expert = (runs / row.suite if row in TABLES["buffers"] else out) / f"experts-{seed}"
    compared = row not in TABLES["offline"] and row.method != "experts" and expert.exists()
    life = lived(row.named, row.method, seed, out, experts=[expert] * compared, **row.flags)
    for scores in (*life.scores, *(point for curve in life.curves for point in curve.scores)):
        scores[:] = [round(score, 4) for score in scores]
    life.episodes = []
    life.metrics |= {key: value for key, value in life_metrics(life).items() if value is not None}
    stored = {"format_version": newest("life"), **life_record(life)}
    record = json.dumps(stored, separators=(",", ":"), allow_nan=False)
    write_atomically(LIVES / row.suite / f"{row.folder}-{seed}" / LIFE_FILE, record + "\n")


def certify() -> None:
    runs = []
    for task in make_suite(SKILLS).tasks:
        scores = memenvs.certify(task.id, CERTIFIED_EPISODES, **task.dials).players
        ends = cast(References, {name: scores[name] for name in PLAYERS})
        played = Run(id=task.id, agent="", score=0, episodes=CERTIFIED_EPISODES, references=ends)
        runs += [
            dataclasses.replace(played, dials={**task.dials}, agent=name, score=score)
            for name, score in scores.items()
        ]
    publish(CERTIFICATES, Results(runs))


def tune_again() -> None:
    """A candidate is a run whose id is the suite, and whose agent is the method."""
    runs = stored_runs(TUNING)
    for place, run in enumerate(runs):
        flags: dict[str, Any] = {"tuning": True, "episodes": run.episodes, "curve_points": 1}
        flags |= {"masks": run.masks, "options": run.options}
        with tempfile.TemporaryDirectory() as folder:
            life = lived(Row(run.id, "", {}).named, run.agent, run.seed or 0, Path(folder), **flags)
        runs[place] = dataclasses.replace(run, score=round(merit(life), 3))
        publish(TUNING, Results(runs))


def merit(life: Life) -> float:
    """The final mean score, scaled if the suite's tasks are of several ids."""
    scaled = scaled_performance(life)
    return fmean(life.scores[-1]) if scaled is None else scaled


def spread(values: Sequence[float | None]) -> str | None:
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None
    mean, low, high = (f"{value:z.2f}" for value in (fmean(known), min(known), max(known)))
    return mean if low == high else f"{mean} ({low} to {high})"


def _published(name: str) -> Iterator[tuple[Row, list[Life]]]:
    return ((row, lives) for row in TABLES[name] if (lives := row.lives()))


def _megabytes(lives: Sequence[Life]) -> str:
    return f"{max(life.stored_bytes or 0 for life in lives) / 1e6:.2f}"


def skills_table() -> str:
    rows = [
        (
            f"`{row.method}`",
            *(spread([life.metrics[metric] for life in lives]) for metric in COLUMNS.values()),
            spread([*map(merit, row_of("short", row.method).lives())]),
            lives[0].task_information,
            _megabytes(lives),
        )
        for row, lives in _published("Skills")
    ]
    return table(("Method", *COLUMNS, "Short form", "Told", "Stored MB"), rows)


def greedy(life: Life) -> float:
    assert life.greedy_scores is not None
    return fmean(life.greedy_scores)


def gap(score: Callable[[Life], float] = merit) -> float:
    """From the best continual method up to joint training."""
    means = {row.method: fmean(map(score, lives)) for row, lives in _published("Skills")}
    return means.pop("joint") - max(means[method] for method in means if method != "experts")


def gap_table() -> str:
    finals = [life.scores[-1] for life in row_of("Skills", "joint").lives()]
    worst = min(map(fmean, zip(*finals, strict=True)))
    return (
        f"As a mean over seeds, joint training ends at {worst:.2f} or more on every task.\n"
        f"The best continual method stays {gap():.3f} below it, and {gap(greedy):.3f} when "
        "both take their likeliest actions."
    )


def others_table() -> str:
    cells: dict[str, dict[str, str]] = {}
    for name in ("first", "Mixed", "Fetch"):
        for row, lives in _published(name):
            cells.setdefault(row.named, {})[row.method] = f"{fmean(map(merit, lives)):z.2f}"
    methods = [row.method for row in TABLES["first"]]
    rows = [(suite, *map(own.get, methods)) for suite, own in cells.items()]
    return table(("Suite", *(f"`{method}`" for method in methods)), rows)


def offline_table() -> str:
    rows = [(f"`{row.method}`", spread([*map(merit, own)])) for row, own in _published("offline")]
    return table(("Method", "Performance"), rows)


def buffers_table() -> str:
    sizes = [row_of("Skills", "packed").lives(), *(lives for _, lives in _published("buffers"))]
    sizes = sorted(filter(None, sizes), key=lambda lives: lives[0].stored_bytes or 0)
    rows = [
        (_megabytes(lives), *(spread([*map(score, lives)]) for score in (merit, greedy)))
        for lives in sizes
    ]
    return table(("Stored MB", "Performance", "With the likeliest actions"), rows)


def steps_to_learn(life: Life, task: int) -> float:
    """Into its block, at the first evaluation that reaches LEARNT. Infinite if none does."""
    curve = life.curves[task]
    reached = (s for s, (score,) in zip(curve.steps, curve.scores, strict=True) if score >= LEARNT)
    return next(reached, float("inf"))


def transfer_table() -> str:
    def cells(method: str) -> tuple[int, float]:
        lives = row_of("Skills", method).lives()
        tasks = range(len(lives[0].curves))
        steps = [median(steps_to_learn(life, task) for life in lives) for task in tasks]
        scores = [life.scores[task + 1][task] for life in lives for task in tasks]
        return sum(step < float("inf") for step in steps), fmean(scores)

    rows = [("Alone", *cells("experts")), ("After the earlier tasks", *cells("packed"))]
    return table(("Learnt", f"Tasks that reach {LEARNT}", "Mean score at the end of a task"), rows)


def certificates_table() -> str:
    runs = stored_runs(CERTIFICATES)
    players = ("random", "memoryless", "last_four_steps", "one_box", "commonest", "solver")
    rows = [(f"`{p}`", spread([run.score for run in runs if run.agent == p])) for p in players]
    return table(("Player", "Score: mean and range over the tasks"), rows)


def parts() -> dict[str, str]:
    makers: tuple[Callable[[], str], ...]
    makers = (skills_table, gap_table, buffers_table, transfer_table, certificates_table)
    makers += (others_table, offline_table)
    return {make.__name__.removesuffix("_table"): make() for make in makers}


def draw() -> None:
    shown = [life for row in (*TABLES["Skills"], *TABLES["buffers"]) for life in row.lives()]
    with house_style():
        write_atomically(PICTURE, paletted(life_figures(shown)["lives"].png))


def main(runs: tyro.conf.Positional[Path | None] = None, tune: bool = False) -> None:
    if tune:
        tune_again()
    if runs is not None:
        certify()
        os.environ["MINARI_DATASETS_PATH"] = str((runs / "datasets").resolve())
        if not (runs / "datasets" / DATASETS.format(task=DATA["tasks"] - 1) / "data").exists():
            write_datasets("Skills-v0", DATASETS, overwrite=True, **DATA)
        for seed in SEEDS:
            for row in (row for rows in TABLES.values() for row in rows):
                publish_life(runs, row, seed)
        draw()
    write(filled(parts()))


if __name__ == "__main__":
    tyro.cli(main)
