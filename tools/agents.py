"""Train and publish the reference agents of the default ids, with what stands beside them.

    python -m tools.agents train DIR [--only TASK...] [--roles ROLE...]
    python -m tools.agents publish [DIR]

`train` goes on where it stopped, and skips what is published already. `publish` stores the finished
runs and the weights of seed 0, and drops whatever changed settings have outdated.
"""

from __future__ import annotations

import argparse
import dataclasses
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memenvs import registry
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.networks.tensors import torch_threads
from memenvs.baselines.reference.shipped import AGENTS
from memenvs.baselines.results import published
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.results.records import Results, Run
from memenvs.baselines.runs.agents import load_agent
from memenvs.baselines.runs.resolving import resolve
from memenvs.engine.setup import Setup
from memenvs.evaluation.results import RESULT_FILE
from tools.runs import run_of, ship, stored, train_runs

NAME = "agents"
SEEDS = (0, 1, 2)
REFERENCE, SECOND, WIPED = "reference", "second", "wiped"
UNCLIMBED, PLAIN = "no-climb", "plain"
ROLES = (REFERENCE, SECOND, PLAIN, UNCLIMBED)
# On these, a recurrent agent and a transformer are both published.
PAIRED = {"EndlessTMaze", "ColorCubes", "StaleFacts", "TreasureHunt", "Cooking", "Cleaning"}
PAIRED |= {"OpaqueKnapsack"}
PLAIN_STEPS = 25_000_000  # a step without structure costs far less
MAX_BYTES = 25_000_000  # of all shipped weights


class Trial(NamedTuple):
    """One run to publish."""

    role: str
    config: RunConfig

    @property
    def folder(self) -> Path:
        return Path(self.config.id.removeprefix("memenvs/"), f"{self.role}-{self.config.seed}")

    def run_in(self, runs: Sequence[Run]) -> Run | None:
        return run_of(self.config, (run for run in runs if run.name == self.role))


def ids() -> list[str]:
    """The default id of each ladder, in the order of the registry."""
    ours = (registry.entry(one) for one in registry.ids(latest=True) if one.startswith("memenvs/"))
    return [entry.id for entry in ours if not entry.preset and registry.ladder_id(entry.id)]


def trials(env_id: str) -> Iterator[Trial]:
    def seeded(role: str, seeds: Sequence[int], **given: Any) -> list[Trial]:
        return [Trial(role, resolve({"id": env_id, "seed": seed}, given)) for seed in seeds]

    yield from (own := seeded(REFERENCE, SEEDS))
    usual = own[0].config
    if Setup(env_id).task.name in PAIRED:
        yield from seeded(
            SECOND, SEEDS, core="gru" if usual.core == "transformer" else "transformer"
        )
    if usual.settings["structure"]:
        yield from seeded(PLAIN, SEEDS[:1], settings={"structure": False}, steps=PLAIN_STEPS)
    yield from seeded(UNCLIMBED, SEEDS[:1], climb=False)


def made(env_id: str, out: Path | None) -> list[Run]:
    """The run of each trial that has one: the published one, or else that in `out`."""
    planned, runs = [*trials(env_id)], stored(NAME)
    for trial in planned:
        if out and (out / trial.folder / RESULT_FILE).exists():
            runs.append(dataclasses.replace(read_run(out / trial.folder), name=trial.role))
    return [run for trial in planned if (run := trial.run_in(runs))]


def train(out: Path, only: Sequence[str], roles: Sequence[str]) -> None:
    chosen = [one for one in ids() if not only or registry.entry(one).name in only]
    done = [run for one in chosen for run in made(one, out)]
    wanted = [t for role in roles for one in chosen for t in trials(one) if t.role == role]
    train_runs({trial.folder: trial.config for trial in wanted if not trial.run_in(done)}, out)


def wiped(run: Run) -> Run:
    """The same agent, with its memory emptied before every step."""
    with torch_threads(1):
        found = load_agent(run.source).evaluate(greedy=False, wipe_every=1)
    names = ("score", "score_error", "success_rate", "greedy_score")
    figures: dict[str, Any] = {name: getattr(found, name) for name in names}
    options = {"wipe_memory_every": 1}
    return dataclasses.replace(run, name=WIPED, options=options, curve=[], **figures)


def publish(out: Path | None) -> None:
    before, kept = stored(NAME), []
    for env_id in ids():
        own, home = made(env_id, out), AGENTS / env_id.removeprefix("memenvs/")
        first = next((run for run in own if (run.name, run.seed) == (REFERENCE, 0)), None)
        if first and first.stored:
            own += [run for run in before if (run.id, run.name) == (env_id, WIPED)]
        elif home.exists():
            shutil.rmtree(home)
        if first and not first.stored:
            own.append(wiped(first))
            ship(first, home / first.agent)
        kept += own
    published.publish(NAME, Results(kept))
    print(f"{NAME}: {len(kept)} runs. Now run `make assets docs`.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("train", "publish"))
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", nargs="+", default=(), metavar="TASK")
    parser.add_argument("--roles", nargs="+", default=ROLES, choices=ROLES)
    given = parser.parse_args()
    if given.action == "publish":
        publish(given.folder)
    else:
        train(given.folder or Path("."), given.only, given.roles)
