"""Rerun the published lives, and rewrite their page: `python -m tools.lifelong runs/lifelong`.

A second call goes on where the first stopped. Without a folder, only the page is rewritten, from
the stored lives. `--tune` scores every candidate of the stored search again.
"""

from __future__ import annotations

import io
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import tyro
from PIL import Image

import memenvs
from memenvs.baselines.lifelong import run_method
from memenvs.baselines.report.drawing import house_style
from memenvs.baselines.report.life_figures import life_figures
from memenvs.baselines.report.lives import scaled_performance, task_scales
from memenvs.lifelong import Life, life_metrics, load_life, make_suite
from memenvs.lifelong.life import LIFE_FILE, life_record
from memenvs.support.files import read_json, write_atomically, write_json
from tools.pages import ROOT, table

STORED = ROOT / "baselines" / "reference" / "lifelong"
TUNING = STORED / "tuning.json"
CERTIFICATES = STORED / "Skills" / "certificates.json"
PAGE = ROOT / "docs" / "lifelong-results.md"
PICTURE = ROOT / "assets" / "lifelong.png"
SEEDS = (0, 1, 2)
TUNING_FLAGS: dict[str, Any] = {"seed": 100, "tuning": True, "episodes": 50, "curve_points": 1}
CERTIFIED_EPISODES = 300
LEARNT = 0.8  # the score at which the table of transfer calls a task learnt
DATASETS = "skills/task-{task}-v0"
DATA: dict[str, Any] = {"tasks": 5, "dials": {"static": 0}, "episodes": 1000, "noise": 0.2}
COLUMNS = {
    "Performance": "average_performance",
    "Forgetting": "continual_world_forgetting",
    "Forward transfer": "continual_world_forward_transfer",
    "LIBERO AUC": "libero_auc",
}


class Row(NamedTuple):
    """One configuration that is published, in `<suite>/<folder>-<seed>`."""

    suite: str
    method: str
    flags: Mapping[str, Any]
    variant: str = ""

    @property
    def folder(self) -> str:
        return self.method + self.variant

    def lives(self) -> list[Life]:
        folders = (STORED / self.suite / f"{self.folder}-{seed}" for seed in SEEDS)
        return [load_life(folder) for folder in folders if folder.exists()]


def _rows(suite: str, methods: str, **flags: Any) -> list[Row]:
    # Joint training's curves would cover every task in every block, and no metric reads them.
    brief = {"curve_points": 1} if suite in ("Skills", "Mixed") else {}
    return [Row(suite, m, flags | (brief if m == "joint" else {})) for m in methods.split()]


# The experts come first, because the others' transfer is measured against them.
TABLES = {
    "Skills": _rows("Skills", "experts joint finetune clear tame ewc packnet"),
    "buffers": [
        Row("Skills", "clear", {"options": {"stored_limit": size}}, f"-{size // 1000}kB")
        for size in (250_000, 4_000_000, 16_000_000)
    ],
    "offline": _rows(
        "Skills",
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


def publish(runs: Path, name: str, row: Row, seed: int) -> None:
    """Run one life, and store its record on one line, with scores of four decimals."""
    if name == "offline":
        _write_datasets(runs / "datasets")
    own, expert = Path(row.suite, f"{row.folder}-{seed}"), runs / row.suite / f"experts-{seed}"
    compared = name != "offline" and row.method != "experts" and expert.exists()
    experts = [expert] if compared else []
    life = run_method(
        row.suite, row.method, seed=seed, out=runs / own, experts=experts, **row.flags
    )
    print(f"{own}: {life.metrics['average_performance']:.2f}, {life.cpu_seconds:.0f} s", flush=True)
    for scores in (*life.scores, *(point for curve in life.curves for point in curve.scores)):
        scores[:] = [round(score, 4) for score in scores]
    life.episodes = []
    life.metrics |= {key: value for key, value in life_metrics(life).items() if value is not None}
    record = json.dumps(life_record(life), separators=(",", ":"), allow_nan=False)
    write_atomically(STORED / own / LIFE_FILE, record + "\n")


def _write_datasets(folder: Path) -> None:
    from memenvs.baselines.lifelong import write_datasets

    os.environ["MINARI_DATASETS_PATH"] = str(folder.resolve())
    if not (folder / DATASETS.format(task=DATA["tasks"] - 1) / "data").exists():
        write_datasets("Skills", DATASETS, overwrite=True, **DATA)


def certify() -> None:
    found = [
        memenvs.certify(t.id, CERTIFIED_EPISODES, **t.dials) for t in make_suite("Skills").tasks
    ]
    ladders = [{player: round(score, 4) for player, score in one.players.items()} for one in found]
    write_json(CERTIFICATES, {"format_version": 1, "tasks": ladders})


def seed_of(candidate: Mapping[str, Any]) -> int:
    return int(candidate.get("seed", TUNING_FLAGS["seed"]))


def tune_again() -> None:
    search = read_json(TUNING)
    for one in search["candidates"]:
        flags = TUNING_FLAGS | {"masks": one["suite"] == "Mixed", "options": one["options"]}
        flags["seed"] = seed_of(one)
        with tempfile.TemporaryDirectory() as folder:
            one["score"] = round(
                merit(run_method(one["suite"], one["method"], out=folder, **flags)), 3
            )
        write_json(TUNING, search)


def merit(life: Life) -> float:
    """The final mean score, scaled if the suite's tasks are of several ids."""
    scaled = scaled_performance(life)
    return fmean(life.scores[-1]) if scaled is None else scaled


def spread(values: Sequence[float | None], form: str = "z.2f") -> str | None:
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None
    mean, low, high = (format(value, form) for value in (fmean(known), min(known), max(known)))
    return mean if low == high else f"{mean} ({low} to {high})"


def _published(name: str) -> Iterator[tuple[Row, list[Life]]]:
    return ((row, lives) for row in TABLES[name] if (lives := row.lives()))


def _costs(lives: Sequence[Life]) -> tuple[str, str]:
    stored, seconds = max(life.stored_bytes or 0 for life in lives), [x.cpu_seconds for x in lives]
    return f"{stored / 1e6:.2f}", f"{fmean(seconds):.0f}"


def methods_table(name: str) -> str:
    several = name == "Fetch"
    rows = [
        (
            *[row.suite] * several,
            f"`{row.method}`",
            len(lives),
            *(spread([life.metrics[metric] for life in lives]) for metric in COLUMNS.values()),
            lives[0].task_information,
            *_costs(lives),
        )
        for row, lives in _published(name)
    ]
    return table(
        (*["Suite"] * several, "Method", "Seeds", *COLUMNS, "Told", "Stored MB", "CPU s"), rows
    )


def mixed_table() -> str:
    rows = []
    for row, lives in _published("Mixed"):
        scales = task_scales(lives[0])
        assert scales is not None
        each = sum((life.scores[-1] - scales[0]) / scales[1] for life in lives) / len(lives)
        means = [f"{score:z.2f}" for score in each]  # type: ignore[union-attr]
        rows.append(
            (f"`{row.method}`", len(lives), spread([*map(merit, lives)]), *means, *_costs(lives))
        )
    names = [name.split()[1].removesuffix("-Easy") for name in make_suite("Mixed").task_names]
    return table(("Method", "Seeds", "Mean", *names, "Stored MB", "CPU s"), rows)


def buffers_table() -> str:
    sizes = [row_of("Skills", "clear").lives(), *(lives for _, lives in _published("buffers"))]
    sizes = sorted(filter(None, sizes), key=lambda lives: lives[0].stored_bytes or 0)
    rows = [(_costs(lives)[0], len(lives), spread([*map(merit, lives)])) for lives in sizes]
    return table(("Stored MB", "Seeds", "Performance"), rows)


def steps_to_learn(life: Life, task: int) -> float:
    """Into its block, at the first evaluation that reaches LEARNT. Infinite if none does."""
    curve = life.curves[task]
    reached = (s for s, (score,) in zip(curve.steps, curve.scores, strict=True) if score >= LEARNT)
    return next(reached, float("inf"))


def transfer_table() -> str:
    sides = [row_of("Skills", method).lives() for method in ("experts", "clear")]

    def cells(lives: Sequence[Life], task: int) -> list[Any]:
        steps = median(steps_to_learn(life, task) for life in lives)
        shown = "never" if steps == float("inf") else f"{steps / 1000:.0f}k"
        return [shown, fmean(life.scores[task + 1][task] for life in lives)]

    names = make_suite("Skills").task_names if all(sides) else []
    rows = [(name, *cells(sides[0], n), *cells(sides[1], n)) for n, name in enumerate(names)]
    return table(("Task", "Alone: steps", "Score", "After the earlier tasks: steps", "Score"), rows)


def routing_table() -> str:
    forms = {"experts": ".0f", "detected_changes": ".2f", "detection_delay": ",.0f"}
    forms |= {"false_alarms": ".0f", "routing_accuracy": ".2f"}
    rows = [
        (
            name,
            *(spread([life.metrics[key] for life in lives], form) for key, form in forms.items()),
        )
        for name in ("Skills", "Mixed")
        if (lives := row_of(name, "tame").lives())
    ]
    header = ("Experts", "Changes detected", "Delay in steps", "False alarms", "Routing accuracy")
    return table(("Suite", *header), rows)


def certificates_table() -> str:
    ladders = read_json(CERTIFICATES)["tasks"]
    players = ("random", "memoryless", "last_four_steps", "one_box", "commonest", "solver")
    rows = [(f"`{player}`", spread([ladder[player] for ladder in ladders])) for player in players]
    return table(("Player", "Score: mean and range over the tasks"), rows)


def tuning_table() -> str:
    rows = [
        (
            one["suite"],
            f"`{one['method']}`",
            ", ".join(f"{name}={value}" for name, value in one["options"].items()),
            seed_of(one),
            one["score"],
        )
        for one in read_json(TUNING)["candidates"]
    ]
    return table(("Suite", "Method", "Candidate", "Seed", "Score"), rows)


def page() -> str:
    """The page with its tables made from what is stored."""
    tables = {name: methods_table(name) for name in ("Skills", "offline", "Fetch")}
    makers = (mixed_table, buffers_table, transfer_table, routing_table, certificates_table)
    tables |= {make.__name__.removesuffix("_table"): make() for make in (*makers, tuning_table)}
    marked = r"(?s)<!-- table: (\w+) -->\n.*?<!-- end -->"
    return re.sub(
        marked,
        lambda found: f"<!-- table: {found[1]} -->\n\n{tables[found[1]]}\n\n<!-- end -->",
        PAGE.read_text(),
    )


def draw() -> None:
    """The report's figure of Skills, in few enough colours to ship."""
    lives = [life for name in ("Skills", "buffers") for _, own in _published(name) for life in own]
    with house_style(), Image.open(io.BytesIO(life_figures(lives)["lives"].png)) as picture:
        picture.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)


def main(runs: tyro.conf.Positional[Path | None] = None, tune: bool = False) -> None:
    if tune:
        tune_again()
    if runs is not None:
        certify()
        for seed in SEEDS:
            for name, rows in TABLES.items():
                for row in rows:
                    publish(runs, name, row, seed)
        draw()
    PAGE.write_text(page())


if __name__ == "__main__":
    tyro.cli(main)
