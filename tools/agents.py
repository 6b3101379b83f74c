"""Train and publish the reference agents of the default ids, with what stands beside them.

    python -m tools.agents train DIR [--only TASK...] [--roles ROLE...]
    python -m tools.agents publish [DIR]

`train` goes on where it stopped, and skips what is published already. `publish` stores the finished
runs and the weights of seed 0, and drops whatever a changed recipe has outdated.
"""

from __future__ import annotations

import argparse
import dataclasses
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from memenvs import registry
from memenvs.baselines.config.folder import CONFIG
from memenvs.baselines.config.run import CURRICULUM, STRUCTURE, TEACHER, Parent, RunConfig
from memenvs.baselines.config.settings import IMITATION, OWN_NETWORK, SHAPE
from memenvs.baselines.networks.tensors import torch_threads
from memenvs.baselines.reference.shipped import AGENTS, RECIPES
from memenvs.baselines.results import published
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.results.records import Results, Run
from memenvs.baselines.runs.agents import load_agent
from memenvs.baselines.runs.resolving import recipe_phases, resolve
from memenvs.baselines.runs.training import stored_config, train_run
from memenvs.evaluation.results import RESULT_FILE
from tools.runs import run_of, ship, stored, train_recipes
from tools.scores import built_in_ids

NAME = "agents"
SEEDS = (0, 1, 2)
REFERENCE, WIPED, PLAIN, SECOND, WITHOUT = "reference", "wiped", "plain", "second", "without"
ROLES = (REFERENCE, PLAIN, WITHOUT, SECOND)
MAX_BYTES = 25_000_000  # of all shipped weights


class Trial(NamedTuple):
    """One run to publish. A plain one has no phases until its budget is known."""

    id: str
    name: str
    seed: int
    phases: list[RunConfig]

    @property
    def folder(self) -> Path:
        name = self.name.replace(" ", "-")
        return Path("runs", self.id.removeprefix("memenvs/"), f"{name}-{self.seed}")

    def run_in(self, runs: Sequence[Run]) -> Run | None:
        for run in (run for run in runs if (run.id, run.name) == (self.id, self.name)):
            if run_of(chained(self.phases or [plain_run(self.id, run.budget or 1)]), [run]):
                return run
        return None


def ids() -> list[str]:
    """Those that have a reference recipe, in the order of the registry."""
    return [one for one in built_in_ids() if (RECIPES / f"{one.partition('/')[2]}.toml").exists()]


def chained(phases: Sequence[RunConfig]) -> RunConfig:
    """The last of these runs, each the child of the one before."""
    parent = Parent(run=chained(phases[:-1])) if phases[1:] else None
    return dataclasses.replace(phases[-1], parent=parent)


def without(aid: str, phases: Sequence[RunConfig]) -> list[RunConfig]:
    """The same steps with one aid taken out. With no teacher, the task's usual PPO takes them."""
    if aid == TEACHER:
        first = next(run for run in phases if run.algo == IMITATION)
        kept = (*SHAPE, "base_width", "hidden_coef", "hidden_parts")
        change: dict[str, Any] = {
            "algo": "ppo",
            "settings": {name: first.settings[name] for name in kept},
            "curriculum": first.curriculum,
            "steps": sum(run.steps or 0 for run in phases),
        }
        return [resolve(dataclasses.replace(phases[-1], **change))]
    if aid == CURRICULUM:
        dials = phases[-1].dials
        return [dataclasses.replace(run, curriculum={}, mix={}, dials=dials) for run in phases]
    off = {"structure": False} if aid == STRUCTURE else {"hidden_coef": 0.0}
    return [resolve(run, {"settings": off}) for run in phases]


def trials(env_id: str) -> Iterator[Trial]:
    for seed in SEEDS:
        yield Trial(env_id, REFERENCE, seed, recipe_phases(REFERENCE, id=env_id, seed=seed))
    phases = recipe_phases(REFERENCE, id=env_id)
    if used := chained(phases).aids:
        yield Trial(env_id, PLAIN, 0, [])
    for aid in used:
        yield Trial(env_id, f"{WITHOUT} {aid}", 0, without(aid, phases))
    for path in RECIPES.glob(f"*/{env_id.partition('/')[2]}.toml"):
        yield Trial(env_id, SECOND, 0, recipe_phases(path, id=env_id))


def plain_run(env_id: str, steps: int) -> RunConfig:
    """What `memenvs train` does with the reference agent's core."""
    core = recipe_phases(REFERENCE, id=env_id)[-1].core
    return resolve(RunConfig(id=env_id, core=core, steps=steps, settings=OWN_NETWORK))


def timed_run(trial: Trial, out: Path) -> RunConfig:
    """A plain run of as many steps as take the reference agent's time, going by a short one."""
    if (out / trial.folder / CONFIG).exists():
        return stored_config(out / trial.folder)
    seconds = median(run.cpu_seconds or 0 for run in made(trial.id, out) if run.name == REFERENCE)
    for steps in (1, 60_000):  # the first compiles
        with tempfile.TemporaryDirectory() as folder:
            short = dataclasses.replace(plain_run(trial.id, steps), tuning=True, episodes=1)
            result = train_run(short, folder, curve=False)
    pace = result["steps"] / result["cpu_seconds"]
    return plain_run(trial.id, int(float(f"{seconds * pace:.2g}")))


def made(env_id: str, out: Path | None) -> list[Run]:
    """The run of each trial that has one: the published one, or else that in `out`."""
    planned, runs = [*trials(env_id)], stored(NAME)
    for trial in planned:
        if out and (out / trial.folder / RESULT_FILE).exists():
            runs.append(dataclasses.replace(read_run(out / trial.folder), name=trial.name))
    return [run for trial in planned if (run := trial.run_in(runs))]


def train(out: Path, only: Sequence[str], roles: Sequence[str]) -> None:
    chosen = [one for one in ids() if not only or registry.entry(one).name in only]
    for role in roles:
        done = [run for one in chosen for run in made(one, out)]
        wanted = [trial for one in chosen for trial in trials(one) if trial.name.startswith(role)]
        due = [trial for trial in wanted if not trial.run_in(done)]
        train_recipes({trial.folder: trial.phases or [timed_run(trial, out)] for trial in due}, out)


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
