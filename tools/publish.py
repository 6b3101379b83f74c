"""Store runs with the package, and refresh docs/results.md: `python -m tools.publish [DIR...]`.

A run is stored under each plan whose settings it has, whichever command made it. Other runs with
the defaults of `memenvs train` are stored as "defaults", or for a -v1 id as "defaults-v1", since a
report refuses to mix versions. What is stored already stays, unless a plan or a default has changed
under it. Each run that is left out is named, with the reason.
"""

from __future__ import annotations

import dataclasses
import functools
import math
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from memenvs import registry
from memenvs.baselines.algorithms.catalogue import settings_class
from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.plan_files import plan_names
from memenvs.baselines.benchmark.plans import Selection, load_plan
from memenvs.baselines.config.folder import CONFIG, MODEL
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import STOCK
from memenvs.baselines.cores import CORES
from memenvs.baselines.reference import shipped as pretrained
from memenvs.baselines.results import published as stored
from memenvs.baselines.results.folders import read_folders, read_run
from memenvs.baselines.results.records import Results, Run, TaskKey, task_of
from memenvs.baselines.runs.agents import load_agent
from memenvs.evaluation.results import RESULT_FILE
from memenvs.registry import is_task
from memenvs.support.files import write_atomically
from tools import results_page
from tools.scores import built_in_ids

DEFAULTS = "defaults"
# Of these plans, only a part is published.
PARTS = {"rewriting": Selection(tasks=("corridors=1,length=10", "corridors=5,length=10"))}
SHIPPED_CORES = ("lstm", "transformer")
SHIPPED_FILES = (CONFIG, MODEL, RESULT_FILE)
MAX_WEIGHT_BYTES = 10_000_000


@functools.cache
def published_cells(plan: str) -> list[Cell]:
    return load_plan(plan, PARTS.get(plan, Selection()))


def defaults_name(env_id: str) -> str:
    version = registry.entry(env_id).version
    return f"{DEFAULTS}-v{version}" if version else DEFAULTS


def defaults_names() -> list[str]:
    return sorted({defaults_name(env_id) for env_id in built_in_ids()})


def difference(run: Run, config: RunConfig) -> str | None:
    """The first way in which a run is not what this config would make."""
    rollout = config.settings["n_envs"] * config.settings["n_steps"]
    # A team has a slot for each member, so its rollouts are larger.
    team = registry.entry(config.id).family == "multiagent"
    steps = math.ceil((config.steps or 0) / rollout) * rollout
    if team and run.steps and 0 <= run.steps - (config.steps or 0) < 0.05 * run.steps:
        steps = run.steps
    wanted = {"task": TaskKey.of(config.id, config.dials), "agent": config.agent, "steps": steps}
    wanted |= {"seed": config.seed, "episodes": config.episodes, "view": "array", "wrappers": []}
    wanted |= {"episode_seeds": "tuning" if config.tuning else "evaluation"}
    wanted |= {"algo": config.algo_name, "mix": dict(config.mix), "parent": None}
    wanted |= {"core_options": dict(config.core_options), **config.settings}
    own = vars(run) | run.settings | {"task": task_of(run)}
    differences = (f"{k} is {own.get(k)}, not {v}" for k, v in wanted.items() if own.get(k) != v)
    return next(differences, None)


def runs_of(cell: Cell, runs: Iterable[Run]) -> list[Run]:
    """A whole grid and the runs at the rate it chose; or else those at the id's default rate."""
    own = [run for run in runs if run.agent == cell.config.agent and task_of(run) == cell.task]

    def matching(configs: Mapping[Path, RunConfig]) -> list[Run]:
        found = (next((r for r in own if not difference(r, c)), None) for c in configs.values())
        return [run for run in found if run is not None]

    grid = matching(cell.tuning_runs())
    whole = grid and len(grid) == len(cell.tuning_runs())
    if whole and (finals := matching(cell.final_runs(cell.best_rate(grid)))):
        return grid + finals
    return matching(cell.final_runs(cell.config.settings["learning_rate"]))


def unlike_defaults(run: Run) -> str | None:
    """Why a run is not what `memenvs train` makes of its id, agent and seed, if it is not.

    The first release's PPO recipe counts as a default too, so that agents in use stay as they are.
    """
    if not (is_task(run.id) and run.id.startswith("memenvs/") and run.agent in (*CORES, *STOCK)):
        return "its id or agent is not one of ours"
    agent = RunConfig(id=run.id, algo=run.agent) if run.agent in STOCK else None
    config = agent or RunConfig(id=run.id, core=run.agent)
    config = dataclasses.replace(config, seed=run.seed or 0).resolved()
    released = {**config.settings, **settings_class(config.algo).FORMERLY}
    return difference(run, dataclasses.replace(config, settings=released)) and difference(
        run, config
    )


def sort_runs(runs: Sequence[Run]) -> dict[str, Results]:
    """What to store under each name. Of two runs for one place, the earlier is taken."""
    sorted_runs = {}
    for plan in plan_names():
        cells = published_cells(plan)
        found = [run for cell in cells for run in runs_of(cell, runs)]
        sorted_runs[plan] = Results(found, [cell.planned() for cell in cells])
    covered = {(task_of(run), run.agent, run.seed) for run in sorted_runs["coverage"].runs}
    others: dict[tuple[TaskKey, str, int | None], Run] = {}
    for run in runs:
        place = task_of(run), run.agent, run.seed
        if place not in covered and not unlike_defaults(run):
            others.setdefault(place, run)
    for name in defaults_names():
        own = [others[place] for place in sorted(others) if defaults_name(place[0].id) == name]
        sorted_runs[name] = Results(own)
    return sorted_runs


def stored_runs() -> list[Run]:
    """Those of the plans and the defaults. The exam's are left as they are."""
    names = [name for name in stored.stored_names() if name in (*plan_names(), *defaults_names())]
    return [run for name in names for run in stored.stored_runs(name)]


def first_default(run: Run) -> bool:
    """Whether a run is seed 0 of a shipped core with the defaults, on any id."""
    return run.seed == 0 and run.agent in SHIPPED_CORES and not unlike_defaults(run)


def may_ship(run: Run) -> bool:
    """Weights are those of the defaults, so that a new grid changes no agent that is in use."""
    return "-Easy-" in run.id and first_default(run)


def shipped_runs() -> list[Run]:
    return [read_run(path.parent) for path in sorted(pretrained.WEIGHTS.glob(f"*/*/{MODEL}"))]


def ship_weights(new: Sequence[Run]) -> list[Run]:
    """Keep the weights of one run for each id and core, a new one first. Gives those runs."""
    chosen: dict[Path, Run] = {}
    total = 0
    for run in filter(may_ship, [*new, *shipped_runs()]):
        folder = pretrained.WEIGHTS / run.id.removeprefix("memenvs/") / run.agent
        source = Path(run.source)
        if folder in chosen or not (source / MODEL).exists():
            continue
        size = sum((source / name).stat().st_size for name in SHIPPED_FILES)
        if total + size > MAX_WEIGHT_BYTES:
            print(f"no weights for {run.agent} on {run.id}: they would pass the size limit")
            continue
        total += size
        chosen[folder] = run
    for folder, run in chosen.items():
        for name in SHIPPED_FILES:
            write_atomically(folder / name, (Path(run.source) / name).read_bytes())
    for folder in set(pretrained.WEIGHTS.glob("*/*")) - set(chosen):
        print(f"removed the weights in {folder}: train again with the present defaults")
        shutil.rmtree(folder)
    return [*chosen.values()]


def replays(run: Run) -> bool:
    """Whether a run's weights still earn its score. They do not if the rules have changed."""
    if not (Path(run.source) / MODEL).exists():
        return True
    try:
        again = load_agent(run.source).evaluate(greedy=False)
    except ValueError:  # the spaces or the network have changed
        return False
    return abs(again.score - run.score) <= 0.005 + (run.score_error or 0)


def publish(folders: Sequence[str]) -> None:
    before = stored_runs()
    new = [run for run in read_folders(folders).runs if run not in before or run.seed == 0]
    for run in [*new]:
        if first_default(run) and not replays(run):
            print(f"left out {run.source}: its weights no longer earn its score")
            new.remove(run)
    results = sort_runs(new + before)
    kept = [run for part in results.values() for run in part.runs] + ship_weights(new)
    for run in new + before:
        if run not in kept:
            reason = unlike_defaults(run) or "another run has its place"
            print(f"left out {run.source} ({run.agent} on {run.id}): in no plan, and {reason}")
    for name, part in results.items():
        if part.runs:
            stored.publish(name, part)
        else:
            (stored.RESULTS / f"{name}.json").unlink(missing_ok=True)
        print(f"{name}: {sum(run.episode_seeds != 'tuning' for run in part.runs)} runs")
    write_atomically(results_page.PAGE, page())


def page() -> str:
    """What docs/results.md should hold."""
    results = {}
    for name in (*plan_names(), *defaults_names()):
        runs = stored.stored_runs(name) if name in stored.stored_names() else []
        cells = published_cells(name) if name in plan_names() else []
        results[name] = Results(runs, [cell.planned() for cell in cells])
    return results_page.fill(results, shipped_runs())


if __name__ == "__main__":
    try:
        publish(sys.argv[1:])
    except ValueError as error:
        sys.exit(str(error))
