"""Store runs with the package, and refresh docs/results.md: `python -m tools.publish [DIR...]`.

A plan takes each of its cells that is whole, whichever command made the runs. Runs with the
defaults of `memenvs train` and OWN_NETWORK are stored as "defaults", or for a -v1 id as
"defaults-v1", since a report refuses to mix versions. Each run that is left out is named, with the
reason.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memenvs import registry
from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.plan_files import plan_names
from memenvs.baselines.benchmark.plans import Selection, load_plan
from memenvs.baselines.config.folder import MODEL
from memenvs.baselines.config.settings import OWN_NETWORK, STOCK
from memenvs.baselines.cores import CORES
from memenvs.baselines.reference import shipped
from memenvs.baselines.results import published
from memenvs.baselines.results.folders import read_folders
from memenvs.baselines.results.records import Results, Run
from memenvs.baselines.runs.agents import load_agent
from memenvs.baselines.runs.resolving import resolve
from tools import results_page
from tools.parts import filled, write
from tools.runs import publish_cells, run_of, ship, stored
from tools.scores import built_in_ids

# Of these plans, only a part is published.
PARTS = {"rewriting": Selection(tasks=("corridors=1,length=10", "corridors=5,length=10"))}
SHIPPED_CORES = ("lstm", "transformer")


def published_cells(plan: str) -> list[Cell]:
    return load_plan(plan, PARTS.get(plan, Selection()))


def defaults_name(env_id: str) -> str:
    version = registry.entry(env_id).version
    return f"defaults-v{version}" if version else "defaults"


def unlike_defaults(run: Run, **settings: Any) -> str | None:
    """Why a run is not what `memenvs train` makes of its id, agent and seed, if it is not."""
    if run.id not in built_in_ids() or run.agent not in (*CORES, *STOCK):
        return "its id or agent is not one of ours"
    agent = {"algo" if run.agent in STOCK else "core": run.agent}
    settings = settings if run.agent in STOCK else OWN_NETWORK | settings
    config = resolve({"id": run.id, "seed": run.seed or 0, "settings": settings}, agent)
    if run_of(config, [run]):
        return None
    return [*run.configuration.differences(config.configuration), "it has other episodes"][0]


def replays(run: Run) -> bool:
    """Whether a run's weights still earn its score. They do not if the rules have changed."""
    try:
        again = load_agent(run.source).evaluate(greedy=False)
    except ValueError:  # the spaces or the network have changed
        return False
    return abs(again.score - run.score) <= 0.005 + (run.score_error or 0)


def publish_default(run: Run) -> str | None:
    """Store it in place of any run of its id, agent and seed. Or else, say why not."""
    if reason := unlike_defaults(run):
        return f"it is in no whole cell of a plan, and {reason}"
    if run.seed == 0 and run.agent in SHIPPED_CORES and Path(run.source, MODEL).exists():
        if not replays(run):
            return "its weights no longer earn its score"
        if "-Easy-" in run.id:
            ship(run, shipped.WEIGHTS / run.id.removeprefix("memenvs/") / run.agent)
    name = defaults_name(run.id)
    runs = {(one.id, one.agent, one.seed or 0): one for one in (*stored(name), run)}
    published.publish(name, Results([runs[place] for place in sorted(runs)]))
    return None


def publish(folders: Sequence[str]) -> None:
    new = read_folders(folders).runs
    kept = [run for plan in plan_names() for run in publish_cells(plan, published_cells(plan), new)]
    for run in new:
        if run.source not in {one.source for one in kept} and (reason := publish_default(run)):
            print(f"left out {run.source} ({run.agent} on {run.id}): {reason}")


if __name__ == "__main__":
    try:
        if sys.argv[1:]:
            publish(sys.argv[1:])
        write(filled(results_page.parts()))
    except ValueError as error:
        sys.exit(str(error))
