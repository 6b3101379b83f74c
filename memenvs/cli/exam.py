"""memenvs exam"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import tyro

from memenvs.cli import common
from memenvs.cli.benchmark import Repeated, parse_variants, print_failures, resumable
from memenvs.cli.report import print_tables


def main(
    core: Annotated[Repeated, tyro.conf.arg(metavar="CORE")] = (),
    out: Path = Path("runs/exam"),
    core_arg: Annotated[Repeated, tyro.conf.arg(metavar="NAME=VALUE")] = (),
    variant: Annotated[Repeated, tyro.conf.arg(metavar="NAME:OPTION=VALUE")] = (),
    match_parameters: Annotated[str | None, tyro.conf.arg(metavar="N_OR_CORE")] = None,
    probe: Annotated[Repeated, tyro.conf.arg(metavar="PROBE")] = (),
    seeds: int | None = None,
    seed: Annotated[tyro.conf.UseAppendAction[tuple[int, ...]], tyro.conf.arg(metavar="K")] = (),
    algo: str = "imitation",
    steps: str | None = None,
    longer: bool = False,
    device: str = "cpu",
    workers: int | None = None,
    cluster: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None,
    estimate: bool = False,
) -> int:
    """Find out what a memory core can and cannot remember. Run it again to go on.

    Args:
        core: A built-in core, or my_file.py:MyCore. May be repeated.
        out: The folder for the runs, exam.json and the report.
        core_arg: An option of the core or its network, such as hidden_size. May be repeated.
        variant: Also examine the core with these options, under this name. May be repeated.
        match_parameters: Choose each network's width to match this count, or this built-in core.
        probe: Only this probe: Distraction, KeyedRecall, Overwrite, ShellGame, SelectiveCopy or
            Tally. May be repeated.
        seeds: Train this many seeds; five unless given.
        seed: Train only this seed. May be repeated.
        algo: imitation asks what the core can store, and ppo what reward alone finds.
        steps: Another budget for each probe and seed, such as 200k.
        longer: Also train four times as long, and show which capacities move.
        device: The torch device of every run.
        workers: Local processes; one for each CPU unless given.
        cluster: The address of a Dask scheduler to train on.
        estimate: Print the time that the exam would take, and stop.
    """
    if not core:
        raise ValueError("name the core to examine: --core lstm, or --core my_file.py:MyCore")
    if seed and seeds is not None:
        raise ValueError("give either --seeds, a count, or --seed for each seed")

    from memenvs.baselines.config.run import parse_steps
    from memenvs.baselines.exam import run_exam, running, syllabus
    from memenvs.baselines.report.markup import PAGE
    from memenvs.baselines.report.profile_tables import printed_tables
    from memenvs.baselines.report.writing import REPORT

    with resumable():
        exam = run_exam(
            core,
            out,
            core_options=common.parse_settings(core_arg, "--core-arg"),
            variants=parse_variants(variant),
            match_parameters=match_parameters,
            probes=probe or syllabus.PROBES,
            seeds=seed or (syllabus.SEEDS if seeds is None else seeds),
            algo=algo,
            steps=syllabus.STEPS if steps is None else parse_steps(steps),
            longer=longer,
            device=device,
            workers=workers,
            cluster=cluster,
            estimate=estimate,
            verbose=True,
        )
    if exam.profile is not None:
        print()
        print_tables(printed_tables(exam.profile))
        for agent, changes in exam.moved.items():
            moves = "; ".join(f"{name} from {old} to {new}" for name, (old, new) in changes.items())
            print(f"Training {agent} {running.LONGER} times as long moves {moves or 'nothing'}.")
        report = out / REPORT
        print(f"Capacities: {exam.file}")
        print(f"Report: {report / PAGE}, with the figure, Markdown, CSV and LaTeX beside it.")
    return print_failures(exam.failures, out)
