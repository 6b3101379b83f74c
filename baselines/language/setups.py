"""Check a run's settings, before anything is paid for."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym

from memenvs import registry
from memenvs.baselines.language.catalogue import MemoryChoice, MemoryLike, choose_memory
from memenvs.baselines.language.folder import CONTROL, LASTING, ChatRun
from memenvs.baselines.language.game import ChatGame
from memenvs.baselines.language.wording import MOVES
from memenvs.engine.seeds import (
    EVALUATION_START,
    MAX_EPISODES,
    TUNING_START,
    checked_seed,
    training_seed,
)
from memenvs.lifelong.suites import SuiteTask, make_suite
from memenvs.support.checks import checked_flag, checked_integer
from memenvs.wrappers import Memory

SEEDS = ("evaluation", "tuning", "training")
_SUITE_DIALS = {"tasks": None, "suite_seed": 0, "episodes_per_task": 4}


class Level(NamedTuple):
    id: str
    dials: Mapping[str, Any]
    seed: int


def is_suite(env_id: str) -> bool:
    return env_id in registry.ids("lifelong")


def suite_dials(dials: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a lifelong id, with defaults. Any others go to each of its tasks."""
    return _SUITE_DIALS | dict(dials)


class Levels:
    """Seeds in order, each `trials` times. A suite's tasks take turns, and then begin again."""

    def __init__(self, run: ChatRun) -> None:
        self._trials, self._stay = run.trials, 1
        self._tasks: tuple[SuiteTask, ...] = (SuiteTask(run.id, run.dials),)
        if is_suite(run.id):
            dials = dict(run.dials)
            stay = dials.pop("episodes_per_task")
            self._stay = checked_integer("episodes_per_task", stay, 1, MAX_EPISODES)
            self._tasks = make_suite(gym.spec(run.id).kwargs["suite"], **dials).tasks
        starts = {"evaluation": EVALUATION_START, "tuning": TUNING_START}
        self._first_seed = starts.get(run.seeds) or training_seed(run.seed)

    def __getitem__(self, episode: int) -> Level:
        number = episode // self._trials
        task = self._tasks[number // self._stay % len(self._tasks)]
        return Level(task.id, task.dials, self._first_seed + number)


class Blank:
    """A store that keeps nothing."""

    def reset(self) -> None:
        pass

    def add(self, text: str) -> None:
        pass

    def search(self, query: str, k: int) -> list[str]:
        return []


@dataclass(frozen=True)
class ChatSetup:
    """What is played and how it is shown. `run` does not name a model yet."""

    run: ChatRun
    choice: MemoryChoice
    levels: Levels
    episodes: int

    @property
    def control(self) -> ChatSetup:
        """The same episodes, each with an empty memory."""
        return dataclasses.replace(self, run=dataclasses.replace(self.run, stream=CONTROL))

    def game(self, level: Level) -> ChatGame:
        """With a stand-in for the store, which `ChatGame.wrap` replaces."""
        store: Memory | None = Blank() if self.choice.store else None
        return ChatGame(
            level.id, level.dials, self.choice, merge_idle=self.run.merge_idle, store=store
        )


def make_setup(
    id: str,
    *,
    memory: MemoryLike,
    memory_options: Mapping[str, Any] | None = None,
    dials: Mapping[str, Any] | None = None,
    episodes: int = 20,
    seeds: str = "evaluation",
    seed: int = 0,
    moves: str = "text",
    merge_idle: bool = False,
    stream: bool = False,
    trials: int = 1,
) -> ChatSetup:
    """The keywords are those of `chat`."""
    env_id, choice = (
        registry.entry(registry.resolve(id)).id,
        choose_memory(memory, memory_options or {}),
    )
    for name, value, known in (("seeds", seeds, SEEDS), ("moves", moves, MOVES)):
        if value not in known:
            raise ValueError(f"{name} must be one of {', '.join(known)}, not {value!r:.80}")
    if checked_seed(seed) and seeds != "training":
        raise ValueError(f"seed picks among the training seeds, and the {seeds} seeds are fixed")
    stream = checked_flag("stream", stream) or choice.needs_stream
    if stream and choice.store is None:
        raise ValueError(
            f"the memory {choice.name!r} cannot last through a stream; choose exprag, reflexion, "
            "memrl, retrieval, graph, cupmem or your own"
        )
    run = ChatRun(
        id=env_id,
        dials=suite_dials(dials or {}) if is_suite(env_id) else dict(dials or {}),
        model="",
        memory=choice.name,
        memory_options=choice.recorded_options,
        temperature=None,
        seeds=seeds,
        seed=int(seed),
        moves=moves,
        merge_idle=checked_flag("merge_idle", merge_idle),
        stream=LASTING if stream else None,
        trials=checked_integer("trials", trials, 1, 1000),
    )
    if checked_integer("episodes", episodes, 1, MAX_EPISODES) % run.trials:
        raise ValueError(f"episodes counts every trial, so it must be a multiple of {run.trials}")
    plan = ChatSetup(run, choice, Levels(run), int(episodes))
    trial = plan.game(plan.levels[0])  # refuses bad settings, and compiles
    with trial.env:
        trial.env.reset(seed=0)
    if trial.is_code and moves != "text":
        raise ValueError("a move of the code environment is a program, so moves must be 'text'")
    if is_suite(env_id):
        return plan
    return dataclasses.replace(plan, run=dataclasses.replace(run, dials=trial.dials))


class Games:
    """One thread's environment, which is made again when a suite moves on to its next task."""

    def __init__(self, plan: ChatSetup) -> None:
        self._plan = plan
        self._game: ChatGame | None = None
        self._task: Any = None

    def at(self, level: Level) -> ChatGame:
        if self._game is None or self._task != (level.id, level.dials):
            self.close()
            self._game, self._task = self._plan.game(level), (level.id, level.dials)
        return self._game

    def close(self) -> None:
        if self._game is not None:
            self._game.env.close()
