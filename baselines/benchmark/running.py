"""A whole benchmark, or many lives, as the commands run them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.jobs import Job, life_needs
from memenvs.baselines.benchmark.plans import Selection, load_plan
from memenvs.baselines.benchmark.processes import Answer
from memenvs.baselines.benchmark.scheduler import Scheduler, Share
from memenvs.baselines.benchmark.tuning import run_cells
from memenvs.baselines.lifelong.methods import LifeConfig, measure_against
from memenvs.baselines.report.writing import REPORT, compared, write_report
from memenvs.baselines.results.published import stored_on
from memenvs.baselines.results.records import task_of
from memenvs.evaluation.results import RESULT_FILE
from memenvs.lifelong import load_life
from memenvs.lifelong.folder import tidy
from memenvs.lifelong.life import LIFE_FILE
from memenvs.lifelong.suites import SuiteLike
from memenvs.lifelong.summary import check_experts
from memenvs.support.checks import checked_integer
from memenvs.support.files import PathLike
from memenvs.support.guard import locked

MAX_SEEDS = 1000


def run_benchmark(
    plan: PathLike,
    out: PathLike,
    *,
    cores: Sequence[str | type[Any]] | str | type[Any] = (),
    core_options: Mapping[str, Any] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    match_parameters: int | str | None = None,
    algo: str | type[Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    tasks: Sequence[str] | str = (),
    seeds: int | Sequence[int] | None = None,
    tune: bool = True,
    device: str = "cpu",
    workers: int | None = None,
    cluster: str | None = None,
    estimate: bool = False,
    report: bool = True,
    progress: bool = True,
) -> dict[Path, str]:
    """Train what is left of a plan into `out`, and write a report into `out/report`.

    The plan is a name, such as "quick", or a TOML file. The keywords are the options of
    `memenvs benchmark`; a core or an algorithm may also be a class, and `variants` gives options
    by name. Returns the reason for each run that failed, by its folder below `out`.
    """
    folder = Path(out)
    part = Selection(
        tasks=[tasks] if isinstance(tasks, str) else tasks,
        cores=[cores] if isinstance(cores, str | type) else cores,
        core_options=core_options or {},
        variants=variants or {},
        match_parameters=match_parameters,
        algo=algo,
        settings=settings or {},
        seeds=seeds,
        tune=tune,
    )
    say = print if progress else str
    cells = [cell.on(device) for cell in load_plan(str(plan), part, folder, say)]
    where: dict[str, Any] = {"workers": workers, "cluster": cluster, "estimate": estimate}
    note = rivals_note(cells, part)
    failures = run_cells(cells, folder, **where, verbose=progress, note=note)
    if report and not estimate and has_results(folder):
        say(f"Report: {write_report(compared([folder]), folder / REPORT).pages[0]}")
    return failures


def has_results(out: Path) -> bool:
    """Whether any final run has finished."""
    return any(out.rglob(f"seed-*/{RESULT_FILE}"))


def rivals_note(cells: Sequence[Cell], part: Selection) -> str:
    """Which stored results will stand beside agents that are not the plan's own."""
    if not (part.cores or part.algo or cells[0].beside):
        return ""
    tasks = {cell.task for cell in cells}
    runs = stored_on(cells[0].beside, tasks).runs
    if not runs:
        return (
            "This release stores no results for these tasks, so there will be no rivals. To train "
            "them, run the plan without --core or --algo into the same folder."
        )
    agents = ", ".join(dict.fromkeys(run.agent for run in runs))
    covered = len({task_of(run) for run in runs})
    return f"Stored rivals, on {covered} of {len(tasks)} tasks: {agents}."


def run_lives(
    suite: SuiteLike,
    methods: Sequence[str] | str,
    out: PathLike,
    *,
    seeds: int | Sequence[int] = 1,
    workers: int | None = None,
    cluster: str | None = None,
    experts: Sequence[PathLike] = (),
    report: bool = True,
    say: Callable[[str], object] = print,
    progress: Callable[[int, int], object] | None = None,
    **flags: Any,
) -> dict[Path, str]:
    """Take each method through a life for each seed, in `out/<method>-<seed>`, and report on them.

    Other keywords are `run_method`'s. The same call goes on with what is unfinished. Transfer is
    measured against `experts`, or else against this call's own lives of the method "experts".
    `progress(steps, all_steps)` is called as they go. Returns the reason for each life that failed,
    by its folder below `out`.
    """
    folder, configs = Path(out), _lives(suite, methods, seeds, flags)
    planned = {name: config.planned()[0] for name, config in configs.items()}
    references = [load_life(path) for path in experts]
    for life in planned.values():
        check_experts(references, life.suite, life.scenario)
    if (folder / LIFE_FILE).exists():
        raise ValueError(f"{folder} holds one life, and several need a folder of their own")

    def outcome(name: Path, answer: Answer) -> str | None:
        if "error" in answer:
            return None
        tidy(life := load_life(folder / name / LIFE_FILE), folder / name)
        return f"score {life.metrics['average_performance']:.3f}"

    steps = {name: life.scenario.steps for name, life in planned.items()}
    needs = [life_needs(configs[name], life) for name, life in planned.items()]

    def show(done: float, total: float) -> None:
        if progress is not None:
            progress(round(done), round(total))

    with locked(folder):
        with Scheduler(folder, needs, workers, cluster, say, show) as scheduler:
            say(f"Lives in {folder}: {len(configs)}, of {sum(steps.values()):,} steps in all.")
            scheduler.shares = {name: Share(count, 0, count) for name, count in steps.items()}
            scheduler.run([Job("life", vars(one), name) for name, one in configs.items()], outcome)
        failures = scheduler.failures
        finished = [name for name in configs if name not in failures]
        own = [name for name in finished if configs[name].name == "experts"]
        references = references or [load_life(folder / name) for name in own]
        for name in finished:
            if references and name not in own:
                measure_against(load_life(folder / name), references)
    if report and finished:
        say(f"Report: {write_report(compared([folder]), folder / REPORT).pages[0]}")
    return failures


def _lives(
    suite: SuiteLike, methods: Sequence[str] | str, seeds: Any, flags: Mapping[str, Any]
) -> dict[Path, LifeConfig]:
    """Each life by its folder. One seed of every method comes before the next seed."""
    if not isinstance(seeds, Sequence):
        seeds = range(checked_integer("seeds", seeds, 1, MAX_SEEDS))
    checked_integer("the number of seeds", len(seeds), 1, MAX_SEEDS)
    configs: dict[Path, LifeConfig] = {}
    for seed in seeds:
        for method in [methods] if isinstance(methods, str) else methods:
            config = LifeConfig(suite=suite, method=method, seed=seed, **flags)
            name = Path(f"{config.name}-{seed}")
            if any(str(name).lower() == str(other).lower() for other in configs):
                raise ValueError(f"{name} is asked for twice; each method needs a name of its own")
            configs[name] = config
    if not configs:
        raise ValueError("name at least one method")
    return configs
