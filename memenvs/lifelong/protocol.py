"""The protocol: learn a block, evaluate every task, and repeat."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, TypeAlias

from gymnasium.vector import AutoresetMode

from memenvs.engine.seeds import checked_seed, training_seed
from memenvs.lifelong.checks import flag
from memenvs.lifelong.env import LifelongEnv
from memenvs.lifelong.evaluation import own_randomness, play_task
from memenvs.lifelong.folder import require_same_life, resume, store, stored_life, tidy
from memenvs.lifelong.learners import as_learner, describe, stored_bytes
from memenvs.lifelong.life import Curve, Life, Routing
from memenvs.lifelong.scenario import Block, Scenario
from memenvs.lifelong.stream import EpisodeRow, Stream
from memenvs.lifelong.suites import SuiteLike, make_suite
from memenvs.lifelong.summary import life_metrics
from memenvs.lifelong.vector import LifelongVectorEnv
from memenvs.support.files import PathLike
from memenvs.support.guard import locked
from memenvs.support.records import package_versions

_PACKAGES = {"numpy", "gymnasium", "numba", "torch", "stable_baselines3"}
OnProgress: TypeAlias = Callable[[Life, int], object]  # the life so far, and its steps


def run_life(
    method: Callable[..., Any],
    suite: SuiteLike,
    scenario: Scenario,
    *,
    out: PathLike | None = None,
    seed: int = 0,
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
    num_envs: int | None = None,
    observe_task: bool = False,
    masks: bool = False,
    view: str | None = None,
    tuning: bool = False,
    progress: OnProgress | None = None,
) -> Life:
    """Take `method(env, seed=seed, **options)` through a scenario, and return the record.

    The learner has `learn(steps)` and Stable-Baselines3's `predict`; docs/lifelong.md lists
    its optional hooks. `env` is a `LifelongEnv`, or with `num_envs` (by default the method's
    attribute of that name) a `LifelongVectorEnv` with same-step autoreset.

    With `out`, the life is stored after each block. The same call then goes on from the last one,
    or just returns a life that is complete. A folder that is in use, or that holds a life of
    another seed or `Life.configuration`, is refused. `tuning` evaluates on the tuning episodes.
    `progress(life, steps)` is called as the life goes on.
    """
    life = Life(
        method=name or str(getattr(method, "__name__", type(method).__name__)),
        options=dict(options or {}),
        seed=checked_seed(seed),
        suite=make_suite(suite),
        view=view or "array",
        observe_task=flag("observe_task", observe_task),
        masks=flag("masks", masks),
        scenario=scenario,
        num_envs=getattr(method, "num_envs", None) if num_envs is None else num_envs,
        episode_seeds="tuning" if tuning else "evaluation",
        task_information="none",
    )
    return live(life, method, out, progress)


def live(
    life: Life, method: Callable[..., Any], out: PathLike | None, progress: OnProgress | None = None
) -> Life:
    """`run_life`, from a record that says what to run and holds no scores yet."""
    started = time.process_time()
    with (
        contextlib.closing(_environment(life)) as env,
        contextlib.nullcontext() if out is None else locked(out) as folder,
    ):
        life.source, life.num_envs = folder, life.num_envs and env.stream.size
        _check_scenario(life)
        stored = None if folder is None else stored_life(life, folder)
        learner = _build(method, env, life)
        life.versions = package_versions(*sorted(_PACKAGES & {*sys.modules}))
        if folder is not None and stored is not None:
            require_same_life(stored, life, folder)
            if stored.complete:
                tidy(stored, folder)
                return stored
            if resume(learner, stored, folder):
                life = dataclasses.replace(stored, code=life.code)
        _Run(life, learner, env.stream, folder, progress, started).live()
    return life


def _environment(life: Life) -> LifelongEnv | LifelongVectorEnv:
    shared: dict[str, Any] = {n: getattr(life, n) for n in ("observe_task", "masks", "view")}
    if life.num_envs is None:
        return LifelongEnv(life.suite, **shared)
    mode = AutoresetMode.SAME_STEP
    return LifelongVectorEnv(life.suite, life.num_envs, autoreset_mode=mode, **shared)


def _build(method: Callable[..., Any], env: Any, life: Life) -> Any:
    """The learner, which `life` then describes."""
    # A learner that plays while it is built gets the first block's tasks.
    env.stream.assign(life.scenario.blocks[0].tasks, training_seed(life.seed))
    with own_randomness(training_seed(life.seed), env.stream.interface.action_space):
        learner = as_learner(method(env, seed=life.seed, **life.options))
    describe(learner, method, life)
    return learner


class _Run:
    """One process's part of a life."""

    def __init__(
        self,
        life: Life,
        learner: Any,
        stream: Stream,
        folder: Path | None,
        progress: OnProgress | None,
        started: float,
    ) -> None:
        self.life = life
        self.learner = learner
        self.stream = stream
        self.folder = folder
        self.progress = progress
        self.clock_origin = started - life.cpu_seconds

    def live(self) -> None:
        life, stream = self.life, self.stream
        if not life.scores:
            self.evaluate_all()
            self.store()
        for number in range(len(life.curves), len(life.scenario.blocks)):
            block = life.scenario.blocks[number]
            # Seeding each block afresh is what lets a resumed life equal an unbroken one.
            stream.assign(block.tasks, training_seed(life.seed, number, 0))
            log: list[EpisodeRow] = []
            stream.log = log
            with own_randomness(training_seed(life.seed, number, 1), stream.interface.action_space):
                curve = self.learn(block)
            life.episodes.append([row for row in log if row.task in block.tasks])
            self.evaluate_all()
            curve.scores.append([life.scores[-1][task] for task in block.tasks])
            life.curves.append(curve)
            if life.complete:
                self.conclude()
            self.store()

    def conclude(self) -> None:
        """Play every task greedily, and note which experts played if the learner has some."""
        life, routed = self.life, hasattr(self.learner, "routed_to")
        routes = [Counter[int]() for _ in life.suite.tasks]
        life.greedy_scores = [
            _mean(self.play(task, life.scenario.episodes, True, counts if routed else None))
            for task, counts in enumerate(routes)
        ]
        if routed:
            switches = [(int(steps), int(expert)) for steps, expert in self.learner.switches()]
            life.routing = Routing(switches, [sorted(counts.items()) for counts in routes])
        life.metrics = life_metrics(life)

    def learn(self, block: Block) -> Curve:
        """The block's curve, short of its last scores, which the evaluation after it gives."""
        life, stream, scenario = self.life, self.stream, self.life.scenario
        curve = Curve([0], [[life.scores[-1][task] for task in block.tasks]])
        first, studied = stream.total_steps, 0
        self.hook("set_task", block.tasks[0])
        self.hook("on_task_start", block.steps)
        for point in range(1, scenario.curve_points + 1):
            # Learners overshoot to whole rollouts, so ask only for what is still missing.
            missing = math.ceil(block.steps * point / scenario.curve_points) - curve.steps[-1]
            if missing <= 0:
                continue
            if hasattr(self.learner, "study"):
                studied += int(self.learner.study(block.tasks[0], missing))
            else:
                self.learner.learn(missing)
            taken = stream.total_steps - first + studied
            if not taken:
                raise ValueError(f"{life.method} took no step in the environment that it was given")
            if self.progress is not None:
                self.progress(life, life.steps + taken)
            if taken >= block.steps or point == scenario.curve_points:
                break
            played = [self.play(task, scenario.curve_episodes) for task in block.tasks]
            curve.steps.append(taken)
            curve.scores.append([_mean(rows) for rows in played])
        self.hook("on_task_end")
        curve.steps.append(stream.total_steps - first + studied)
        return curve

    def evaluate_all(self) -> None:
        life = self.life
        played = [self.play(task, life.scenario.episodes) for task in range(len(life.suite))]
        life.scores.append([_mean(rows) for rows in played])
        life.episodes.append([row for rows in played for row in rows])

    def play(
        self, task: int, episodes: int, greedy: bool = False, routes: Counter[int] | None = None
    ) -> list[EpisodeRow]:
        self.hook("set_task", task)
        tuning = self.life.episode_seeds == "tuning"
        interface = self.stream.interface
        return play_task(
            self.learner, interface, task, episodes, greedy=greedy, tuning=tuning, routes=routes
        )

    def store(self) -> None:
        self.life.stored_bytes = stored_bytes(self.learner)
        self.life.cpu_seconds = time.process_time() - self.clock_origin
        if self.folder is not None:
            store(self.life, self.learner, self.folder)

    def hook(self, name: str, *arguments: Any) -> Any:
        return getattr(self.learner, name)(*arguments) if hasattr(self.learner, name) else None


def _check_scenario(life: Life) -> None:
    if not isinstance(life.scenario, Scenario):
        raise ValueError(f"scenario must be a Scenario, not {life.scenario!r:.80}")
    highest = max(task for block in life.scenario.blocks for task in block.tasks)
    if highest >= len(life.suite):
        raise ValueError(
            f"the scenario has task {highest}, and the suite's tasks are 0 to {len(life.suite) - 1}"
        )


def _mean(rows: list[EpisodeRow]) -> float:
    return fmean(row.score for row in rows)
