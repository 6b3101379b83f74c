"""memenvs exam"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import tyro

from memenvs.cli import common
from memenvs.cli.benchmark import Repeated, parse_variants, print_failures, resumable
from memenvs.cli.report import print_tables


def main(
    core: Annotated[Repeated, tyro.conf.arg(metavar="CORE")] = (),
    out: Path = Path("runs/exam"),
    part: Literal["probes", "tasks"] = "probes",
    core_arg: Annotated[Repeated, tyro.conf.arg(metavar="NAME=VALUE")] = (),
    variant: Annotated[Repeated, tyro.conf.arg(metavar="NAME:OPTION=VALUE")] = (),
    match_parameters: Annotated[str | None, tyro.conf.arg(metavar="N_OR_CORE")] = None,
    layers: int | None = None,
    probe: Annotated[Repeated, tyro.conf.arg(metavar="PROBE")] = (),
    task: Annotated[Repeated, tyro.conf.arg(metavar="TASK")] = (),
    settings: common.Settings = (),
    rivals: Annotated[str | None, tyro.conf.arg(metavar="A,B")] = None,
    seeds: int | None = None,
    seed: Annotated[tyro.conf.UseAppendAction[tuple[int, ...]], tyro.conf.arg(metavar="K")] = (),
    algo: str | None = None,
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
        part: probes asks what the core can store, and tasks how high it climbs from reward.
        core_arg: An option of the core or its network, such as hidden_size. May be repeated.
        variant: Also examine the core with these options, under this name. May be repeated.
        match_parameters: Choose each network's width to match this count, or this built-in core.
        layers: Blocks of every core; two on the probes unless given, and one on the tasks.
        probe: Only this probe: Distraction, KeyedRecall, SplitRecall, Overwrite, ShellGame,
            Cycles, SelectiveCopy or Tally. May be repeated.
        task: With --part tasks, only this task. May be repeated.
        rivals: Show only these built-in cores, and train those that are not stored alike.
        seeds: Train this many seeds; five on the probes unless given, and three on the tasks.
        seed: Train only this seed. May be repeated.
        algo: On the probes, ppo asks what reward alone finds, in place of imitation.
        steps: Another budget for each probe or task and seed, such as 200k.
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
    from memenvs.baselines.exam import run_exam, running
    from memenvs.baselines.report.markup import PAGE
    from memenvs.baselines.report.writing import REPORT

    with resumable():
        exam = run_exam(
            core,
            out,
            core_options=common.parse_settings(core_arg, "--core-arg"),
            variants=parse_variants(variant),
            match_parameters=match_parameters,
            part=part,
            layers=layers,
            probes=probe or None,
            tasks=task or None,
            dials=common.parse_settings(settings),
            rivals=None if rivals is None else rivals.replace(",", " ").split(),
            seeds=seed or seeds,
            algo=algo,
            steps=None if steps is None else parse_steps(steps),
            longer=longer,
            device=device,
            workers=workers,
            cluster=cluster,
            estimate=estimate,
            verbose=True,
        )
    if exam.file is not None:
        print()
        print_tables(exam.tables)
        for agent, changes in exam.moved.items():
            moves = "; ".join(f"{name} from {old} to {new}" for name, (old, new) in changes.items())
            print(f"Training {agent} {running.LONGER} times as long moves {moves or 'nothing'}.")
        report = out / REPORT
        print(f"{'Heights' if part == 'tasks' else 'Capacities'}: {exam.file}")
        print(f"Report: {report / PAGE}, with the figure, Markdown, CSV and LaTeX beside it.")
    return print_failures(exam.failures, out)
