"""Train and publish the reference agents of the default ids, with what stands beside them.

    python -m tools.agents train DIR [--only TASK...] [--roles ROLE...]
    python -m tools.agents publish [DIR]

`train` goes on where it stopped, and skips what is published already. `publish` stores the finished
runs and the weights of seed 0, and drops whatever a changed recipe has outdated.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from memenvs import registry
from memenvs.baselines.config.folder import CONFIG, MODEL
from memenvs.baselines.config.run import CURRICULUM, STRUCTURE, TEACHER, Parent, RunConfig
from memenvs.baselines.config.settings import IMITATION
from memenvs.baselines.networks.tensors import torch_threads
from memenvs.baselines.reference.shipped import AGENTS, RECIPES
from memenvs.baselines.results import published as stored
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.results.records import Results, Run
from memenvs.baselines.runs.agents import load_agent
from memenvs.baselines.runs.resolving import recipe_phases, resolve
from memenvs.baselines.runs.training import stored_config, train_phases, train_run
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.files import write_atomically
from tools.scores import built_in_ids

NAME = "agents"
SEEDS = (0, 1, 2)
REFERENCE, WIPED, PLAIN, SECOND, WITHOUT = "reference", "wiped", "plain", "second", "without"
ROLES = (REFERENCE, PLAIN, WITHOUT, SECOND)
SHIPPED_FILES = (CONFIG, MODEL, RESULT_FILE)
MAX_BYTES = 25_000_000  # of all shipped weights


class Job(NamedTuple):
    """One run to publish. A plain one has no phases until its budget is known."""

    id: str
    name: str
    seed: int
    phases: list[RunConfig]

    @property
    def folder(self) -> Path:
        name = self.name.replace(" ", "-")
        return Path("runs", self.id.removeprefix("memenvs/"), f"{name}-{self.seed}")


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
        kept = ("hidden_size", "structure", "object_size", "hidden_coef", "hidden_parts")
        change: dict[str, Any] = {
            "algo": "ppo",
            "settings": {name: first.settings[name] for name in kept},
            "curriculum": first.curriculum,
            "steps": sum(run.steps or 0 for run in phases),
        }
        return [resolve(dataclasses.replace(phases[-1], **change))]
    if aid == CURRICULUM:
        return [dataclasses.replace(run, curriculum={}) for run in phases]
    off = {"structure": False} if aid == STRUCTURE else {"hidden_coef": 0.0}
    return [dataclasses.replace(run, settings={**run.settings, **off}) for run in phases]


def jobs(env_id: str) -> Iterator[Job]:
    for seed in SEEDS:
        yield Job(env_id, REFERENCE, seed, recipe_phases(REFERENCE, id=env_id, seed=seed))
    phases = recipe_phases(REFERENCE, id=env_id)
    used = chained(phases).aids
    if used:
        yield Job(env_id, PLAIN, 0, [])
    for aid in used:
        yield Job(env_id, f"{WITHOUT} {aid}", 0, without(aid, phases))
    for path in RECIPES.glob(f"*/{env_id.partition('/')[2]}.toml"):
        yield Job(env_id, SECOND, 0, recipe_phases(path, id=env_id))


def plain_run(env_id: str, steps: int) -> RunConfig:
    """What `memenvs train` does with the reference agent's core."""
    core = recipe_phases(REFERENCE, id=env_id)[-1].core
    return resolve(RunConfig(id=env_id, core=core, steps=steps))


def plain_steps(env_id: str, seconds: float) -> int:
    """As many as take this long, by a short trial."""
    run = plain_run(env_id, 1)
    trial = dataclasses.replace(run, steps=60_000, tuning=True, episodes=1)
    for config in (dataclasses.replace(trial, steps=1), trial):  # the first compiles
        with tempfile.TemporaryDirectory() as folder:
            result = train_run(config, folder)
    return int(float(f"{seconds * result['steps'] / result['cpu_seconds']:.2g}"))


def run_of(job: Job, runs: Sequence[Run]) -> Run | None:
    """The first of these that is what the job would make."""
    for run in runs:
        if (run.id, run.name, run.seed, run.tuning) == (job.id, job.name, job.seed, False):
            phases = job.phases or [plain_run(job.id, run.budget or 1)]
            if (
                run.configuration == chained(phases).configuration
                and run.episodes == phases[-1].episodes
            ):
                return run
    return None


def published() -> list[Run]:
    return stored.stored_runs(NAME) if NAME in stored.stored_names() else []


def finished(folder: Path, env_id: str) -> list[Run]:
    done = [job for job in jobs(env_id) if (folder / job.folder / RESULT_FILE).exists()]
    return [dataclasses.replace(read_run(folder / job.folder), name=job.name) for job in done]


def train(folder: Path, only: Sequence[str], roles: Sequence[str]) -> None:
    """It works inside the folder, since a run records its parent's path."""
    folder.mkdir(parents=True, exist_ok=True)
    chosen = [one for one in ids() if not only or registry.entry(one).name in only]
    wanted = [j for role in roles for one in chosen for j in jobs(one) if j.name.startswith(role)]
    with contextlib.chdir(folder):
        for job in wanted:
            runs = [*finished(Path(), job.id), *published()]
            if run_of(job, runs):
                continue
            phases = job.phases
            if not phases and (job.folder / CONFIG).exists():
                phases = [stored_config(job.folder)]
            elif not phases:
                own = [run_of(one, runs) for one in jobs(job.id) if one.name == REFERENCE]
                seconds = median(run.cpu_seconds or 0 for run in own if run)
                phases = [plain_run(job.id, plain_steps(job.id, seconds))]
            result = train_phases(phases, job.folder, resume=True)
            print(f"{job.folder}: {result['score']:.3f}, {result['cpu_seconds']:.0f} s", flush=True)


def wiped(run: Run) -> Run:
    """The same agent, with its memory emptied before every step."""
    with torch_threads(1):
        found = load_agent(run.source).evaluate(greedy=False, wipe_every=1)
    figures: dict[str, Any] = {
        name: getattr(found, name)
        for name in ("score", "score_error", "success_rate", "greedy_score")
    }
    return dataclasses.replace(
        run, name=WIPED, options={"wipe_memory_every": 1}, curve=[], **figures
    )


def publish(folder: Path | None) -> None:
    before, kept = published(), []
    for env_id in ids():
        runs = [*before, *(finished(folder, env_id) if folder else [])]
        own = [run for job in jobs(env_id) if (run := run_of(job, runs))]
        home = AGENTS / env_id.removeprefix("memenvs/")
        first = next((run for run in own if (run.name, run.seed) == (REFERENCE, 0)), None)
        if first and first.stored:
            own += [run for run in before if (run.id, run.name) == (env_id, WIPED)]
        elif home.exists():
            shutil.rmtree(home)
        if first and not first.stored:
            own.append(wiped(first))
            for name in SHIPPED_FILES:
                write_atomically(home / first.agent / name, Path(first.source, name).read_bytes())
        kept += own
    stored.publish(NAME, Results(kept))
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
