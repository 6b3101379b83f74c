"""memenvs benchmark"""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import tyro

from memenvs.cli import common
from memenvs.support.checks import BASELINES, require

Repeated = tyro.conf.UseAppendAction[tuple[str, ...]]


def main(
    plan: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="PLAN")],
    out: Path | None = None,
    core: Annotated[Repeated, tyro.conf.arg(metavar="CORE")] = (),
    core_arg: Annotated[Repeated, tyro.conf.arg(metavar="NAME=VALUE")] = (),
    task: Annotated[Repeated, tyro.conf.arg(metavar="PATTERN")] = (),
    seeds: int | None = None,
    seed: Annotated[tyro.conf.UseAppendAction[tuple[int, ...]], tyro.conf.arg(metavar="K")] = (),
    tune: bool = True,
    device: str = "cpu",
    workers: int | None = None,
    cluster: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None,
    estimate: bool = False,
    report: bool = True,
    algo: str | None = None,
    option: Annotated[Repeated, tyro.conf.arg(metavar="NAME=VALUE")] = (),
    variant: Annotated[Repeated, tyro.conf.arg(metavar="NAME:OPTION=VALUE,...")] = (),
    match_parameters: Annotated[str | None, tyro.conf.arg(metavar="N_OR_CORE")] = None,
) -> int:
    """Train tasks x cores x seeds. Run it again to go on: finished runs are skipped.

    Args:
        plan: quick, coverage, headline, rewriting, or a TOML file.
        out: The folder for the runs; runs/<plan> unless given.
        core: Train only this core, such as my_file.py:MyCore, and set it beside the plan's
            stored results. May be repeated.
        core_arg: An option of that core or its network, such as layers. May be repeated.
        task: Train only the plan's tasks that match, such as Ballet or corridors=5,length=10.
            May be repeated.
        seeds: Train this many seeds, in place of the plan's.
        seed: Train only this seed. May be repeated.
        tune: Choose each learning rate from the plan's grid; else take the id's default.
        device: The torch device of every run.
        workers: Local processes; one for each CPU unless given.
        cluster: The address of a Dask scheduler to train on.
        estimate: Print the time that the plan would take, and stop.
        report: At the end, write a report into the folder.
        algo: Train with this algorithm, such as imitation or my_file.py:MyAlgorithm, and set it
            beside the plan's stored results.
        option: A setting of the algorithm, in place of the plan's. May be repeated.
        variant: Also train the core with these options, under this name. May be repeated.
        match_parameters: Give each agent the hidden_size that brings its network nearest to this
            count, or to this built-in core's.
    """
    require(*BASELINES)
    if seed and seeds is not None:
        raise ValueError("give either --seeds, a count, or --seed for each seed")

    from memenvs.baselines.benchmark.running import has_results, run_benchmark
    from memenvs.baselines.report.writing import REPORT
    from memenvs.cli.report import main as write_report

    folder = out or Path("runs") / Path(plan).stem
    with resumable():
        failures = run_benchmark(
            plan,
            folder,
            cores=core,
            core_options=common.parse_settings(core_arg, "--core-arg"),
            variants=parse_variants(variant),
            match_parameters=match_parameters,
            algo=algo,
            settings=common.parse_settings(option, "--option"),
            tasks=task,
            seeds=seed or seeds,
            tune=tune,
            device=device,
            workers=workers,
            cluster=cluster,
            estimate=estimate,
            report=False,
        )
    if report and not estimate and has_results(folder):
        print()
        write_report((folder,), out=folder / REPORT)
    return print_failures(failures, folder)


@contextlib.contextmanager
def resumable() -> Iterator[None]:
    """Tell whoever presses Ctrl-C that nothing is lost."""
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt("; the same command goes on from here") from None


def print_failures(failures: Mapping[Path, str], out: Path) -> int:
    """Say why each run failed, and give the command's exit status."""
    for run, reason in failures.items():
        print(f"memenvs: {out / run}: {reason}", file=sys.stderr)
    if failures:
        print(
            f"memenvs: {len(failures)} runs failed or could not start; "
            "the same command tries them again",
            file=sys.stderr,
        )
    return 1 if failures else 0


def parse_variants(texts: Iterable[str]) -> dict[str, dict[str, Any]]:
    """["small:layers=1,hidden_size=32", ...] as a table of options for each name."""
    variants: dict[str, dict[str, Any]] = {}
    for text in texts:
        name, _, options = (part.strip() for part in text.partition(":"))
        if not options:
            raise ValueError(f"--variant takes NAME:option=value,option=value, not {text!r:.80}")
        if name in variants:
            raise ValueError(f"the variant {name} is given twice")
        # A comma inside a value, as in sizes=[1,2], is not followed by a name and "=".
        variants[name] = common.parse_settings(
            re.split(r",(?=\s*[\w-]+\s*=)", options), "--variant"
        )
    return variants
