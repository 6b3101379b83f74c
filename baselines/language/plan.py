"""Check a run's settings, before anything is paid for."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memenvs import registry
from memenvs.baselines.language.catalogue import MemoryChoice, MemoryLike, choose_memory
from memenvs.baselines.language.folder import CONTROL, LASTING, ChatRun
from memenvs.baselines.language.game import Game
from memenvs.baselines.language.levels import SEEDS, Level, Levels, is_suite, suite_dials
from memenvs.baselines.language.wording import MOVES
from memenvs.engine.seeds import MAX_EPISODES, checked_seed
from memenvs.support.ranges import checked_flag, checked_integer
from memenvs.wrappers import Memory


class Blank:
    """A store that keeps nothing."""

    def reset(self) -> None:
        pass

    def add(self, text: str) -> None:
        pass

    def search(self, query: str, k: int) -> list[str]:
        return []


@dataclass(frozen=True)
class Plan:
    """What is played and how it is shown. `run` does not name a model yet."""

    run: ChatRun
    choice: MemoryChoice
    levels: Levels
    episodes: int

    @property
    def control(self) -> Plan:
        """The same episodes, each with an empty memory."""
        return dataclasses.replace(self, run=dataclasses.replace(self.run, stream=CONTROL))

    def game(self, level: Level) -> Game:
        """With a stand-in for the store, which `Game.wrap` replaces."""
        store: Memory | None = Blank() if self.choice.store else None
        return Game(level.id, level.dials, self.choice, merge_idle=self.run.merge_idle, store=store)


def make_plan(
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
) -> Plan:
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
            "memrl, retrieval, graph or your own"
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
    plan = Plan(run, choice, Levels(run), int(episodes))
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

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._game: Game | None = None
        self._task: Any = None

    def at(self, level: Level) -> Game:
        if self._game is None or self._task != (level.id, level.dials):
            self.close()
            self._game, self._task = self._plan.game(level), (level.id, level.dials)
        return self._game

    def close(self) -> None:
        if self._game is not None:
            self._game.env.close()
