"""Store runs with the package, and refresh docs/results.md: `python -m tools.publish [DIR...]`.

A plan takes each of its cells that is whole, whichever command made the runs. A run on an Easy id
with seed 0 and the defaults of `memenvs train` ships as that id's weights. Each run that is left
out is named, with the reason.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.plans import Selection, load_plan
from memenvs.baselines.reference import shipped
from memenvs.baselines.results.folders import read_folders
from memenvs.baselines.results.records import Run
from memenvs.baselines.runs.agents import load_agent
from memenvs.baselines.runs.resolving import resolve
from tools import results_page
from tools.parts import filled, write
from tools.runs import publish_cells, run_of, ship
from tools.scores import built_in_ids

# Of these plans, only a part is published.
PARTS = {"rewriting": Selection(tasks=("corridors=1,length=10", "corridors=5,length=10"))}
SHIPPED_CORES = ("lstm", "transformer")


def published_cells(plan: str) -> list[Cell]:
    return load_plan(plan, PARTS.get(plan, Selection()))


def ship_easy(run: Run) -> str | None:
    """Ship its weights in place of those of its id and core. Or else, say why not."""
    if run.id not in built_in_ids() or "-Easy-" not in run.id or run.agent not in SHIPPED_CORES:
        return "no such weights ship"
    config = resolve({"id": run.id, "core": run.agent})
    if not run_of(config, [run]):
        return [*run.configuration.differences(config.configuration), "its seeds differ"][0]
    again = load_agent(run.source).evaluate(greedy=False)
    if abs(again.score - run.score) > 0.005 + (run.score_error or 0):
        return "its weights no longer earn its score"
    ship(run, shipped.WEIGHTS / run.id.removeprefix("memenvs/") / run.agent)
    return None


def publish(folders: Sequence[str]) -> None:
    new = read_folders(folders).runs
    plans = results_page.PLANS
    kept = {run.source for one in plans for run in publish_cells(one, published_cells(one), new)}
    for run in new:
        if run.source not in kept and (reason := ship_easy(run)):
            print(f"left out {run.source}: it is in no whole cell of a plan, and {reason}")


if __name__ == "__main__":
    try:
        if sys.argv[1:]:
            publish(sys.argv[1:])
        write(filled(results_page.parts()))
    except ValueError as error:
        sys.exit(str(error))
