"""memenvs lifelong: run methods through a sequence of tasks."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any

import tyro

from memenvs.baselines.lifelong.methods import PICTURE, LifeConfig, LifeFlags, run_method
from memenvs.cli import common
from memenvs.cli.benchmark import print_failures, resumable
from memenvs.lifelong import Life
from memenvs.support.checks import BASELINES, require
from memenvs.support.progress import Bar

Repeated = tyro.conf.UseAppendAction[tuple[str, ...]]
USUAL = LifeFlags()


def main(
    suite: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="SUITE")],
    out: Path | None = None,
    method: Annotated[Repeated, tyro.conf.arg(metavar="METHOD")] = (),
    seed: int | None = None,
    seeds: int | None = None,
    workers: int | None = None,
    cluster: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None,
    settings: common.Settings = (),
    option: Annotated[Repeated, tyro.conf.arg(metavar="NAME=VALUE")] = (),
    experts: Annotated[tuple[Path, ...], tyro.conf.arg(metavar="DIR ...")] = (),
    l2logger: Path | None = None,
    flags: Annotated[LifeFlags, tyro.conf.arg(name="")] = USUAL,
) -> int:
    """Run methods through a sequence of tasks, and print their scores.

    The same command goes on with interrupted lives, and reports on finished ones.

    Args:
        suite: Skills, Spatial, Object, Goal, Mixed, or Gymnasium ids joined by commas.
        out: The life's folder, or the folder of several lives; below runs/ unless given.
        method: finetune (unless given), clear, packed, ewc, packnet, tame, joint, experts,
            oer, oer-random, cloning, or my_file.py:MyMethod. May be repeated.
        seed: Seeds the learner and its training episodes: 0 unless given.
        seeds: Run this many seeds of each method, and write a report.
        workers: Local processes for several lives; one for each CPU unless given.
        cluster: The address of a Dask scheduler to run the lives on.
        option: An option of the method or PPO. May be repeated.
        experts: Lives of --method experts, for the metrics that need them.
        l2logger: Also export one life's logs, in the l2logger format, into this new folder.
    """
    if seed is not None and seeds is not None:
        raise ValueError("give either --seeds, a count, or --seed")
    methods = [name for text in method or ["finetune"] for name in _listed(text)]
    shared: dict[str, Any] = vars(flags) | {"dials": common.parse_settings(settings)}
    shared["options"] = common.parse_settings(option, "--option")
    home = Path("runs") / re.sub(r"[^\w-]+", "_", suite)[:80]
    if len(methods) == 1 and (seeds, workers, cluster) == (None, None, None):
        folder = out or home / f"{LifeConfig(suite=suite, method=methods[0]).name}-{seed or 0}"
        with resumable(), Bar("learning") as bar:
            life = run_method(
                suite,
                methods[0],
                out=folder,
                seed=seed or 0,
                experts=experts,
                l2logger=l2logger,
                progress=lambda life, steps: bar.show(steps, life.scenario.steps),
                **shared,
            )
        _print(life, folder, l2logger)
        return 0
    if l2logger is not None:
        raise ValueError("--l2logger exports one life; give it one --method and its --seed")
    require(*BASELINES)
    from memenvs.baselines.benchmark.running import run_lives
    from memenvs.baselines.report.writing import REPORT
    from memenvs.cli.report import main as write_report

    folder = out or home
    with resumable(), Bar("learning") as bar:
        failures = run_lives(
            suite,
            methods,
            folder,
            seeds=[seed or 0] if seeds is None else seeds,
            workers=workers,
            cluster=cluster,
            experts=experts,
            report=False,
            say=lambda text: print(text, flush=True),
            progress=bar.show,
            **shared,
        )
    if len(failures) < len(methods) * (seeds or 1):
        print()
        write_report((folder,), out=folder / REPORT)
    return print_failures(failures, folder)


def _listed(text: str) -> list[str]:
    """Names may be joined by commas, but a path may hold one."""
    return [text] if Path(text.rpartition(":")[0]).is_file() else [*map(str.strip, text.split(","))]


def _print(life: Life, folder: Path, l2logger: Path | None) -> None:
    learnt = ["start"] + [
        f"task {block.tasks[0]}" if len(block.tasks) == 1 else f"{len(block.tasks)} tasks"
        for block in life.scenario.blocks
    ]
    scores = [*zip(learnt, life.scores, strict=True), ("end, greedy", life.greedy_scores or [])]
    rows = [[label, *(f"{score:.3f}" for score in row)] for label, row in scores]
    header = ["after", *(f"task {task}" for task in range(len(life.suite)))]
    common.print_wide_table(header, rows, f"{life.method} on {life.suite.name}, seed {life.seed}")
    print()
    values = [(key, "undefined" if value is None else value) for key, value in life.metrics.items()]
    common.print_table(["metric", "value"], values)
    stored = "not declared" if life.stored_bytes is None else f"{life.stored_bytes:,} bytes"
    print(f"\nTask information: {life.task_information}. Stored beyond one network: {stored}.")
    print(f"{life.steps:,} steps in {life.cpu_seconds:.0f} CPU seconds.")
    if l2logger is not None:
        print(f"l2logger logs: {l2logger}")
    if (folder / PICTURE).exists():
        print(f"Picture: {folder / PICTURE}")
        print(f"To set it beside the published lives of the same test: memenvs report {folder}")
    else:
        print("No picture: that needs matplotlib, which comes with the 'baselines' extra")
