"""Frozen evaluation: a learner plays fixed episodes, and is the same afterwards."""

from __future__ import annotations

import contextlib
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import Space

from memenvs.engine import loops
from memenvs.engine.seeds import episode_seeds
from memenvs.engine.state import Array
from memenvs.evaluation.agents import Predictor
from memenvs.evaluation.arenas import Outcomes
from memenvs.evaluation.drivers import play_batched
from memenvs.evaluation.results import scored
from memenvs.lifelong.interface import Interface
from memenvs.lifelong.stream import EpisodeRow, Schedule, Stream

FOREIGN_LIMIT = 10_000  # steps of an episode of another package's environment


@contextlib.contextmanager
def own_randomness(seed: int, space: Space[Any]) -> Iterator[None]:
    """Seed the generators that a learner may share with us, and put them back afterwards."""
    torch = sys.modules.get("torch")
    sampler = space.np_random.bit_generator
    before = random.getstate(), np.random.get_state(), sampler.state  # noqa: NPY002
    # Reading a GPU's random state would start it.
    gpus = [torch.cuda.current_device()] if torch and torch.cuda.is_initialized() else []
    with torch.random.fork_rng(gpus) if torch else contextlib.nullcontext():
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        sampler.state = np.random.PCG64(seed).state
        if torch:
            torch.default_generator.manual_seed(seed)
            if gpus:
                torch.cuda.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])  # noqa: NPY002
            sampler.state = before[2]


def play_task(
    learner: Any,
    interface: Interface,
    task: int,
    episodes: int,
    *,
    greedy: bool = False,
    tuning: bool = False,
    routes: Counter[int] | None = None,
) -> list[EpisodeRow]:
    """One episode of the task for each fixed seed, in the order of the seeds.

    `routes` gains the steps that each of the learner's experts played.
    """
    player, seeds = _Learner(learner, greedy, interface, routes), episode_seeds(episodes, tuning)
    arena = _SuiteArena(interface, task)
    with own_randomness(task, interface.action_space), contextlib.closing(arena):
        played = play_batched(player, arena, seeds, arena.most)
    played = scored(interface.suite.tasks[task].id, played)
    return [EpisodeRow(task, one.score, one.total_reward, one.length) for one in played]


class _Learner(Predictor):
    """Without `narrow_state`, it is asked about finished episodes too, so that its state fits."""

    def __init__(
        self, learner: Any, greedy: bool, interface: Interface, routes: Counter[int] | None
    ) -> None:
        super().__init__(learner, greedy)
        self.interface, self.routes = interface, routes

    def begin(self, seeds: range, team: int) -> None:
        self.reset()
        self.shown, self.alive = self.interface.blank(len(seeds)), np.arange(len(seeds))

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        self.shown[self.alive], count = observation, len(self.shown)
        shown = tuple(self.shown) if self.interface.is_text else self.shown.copy()
        masks = None
        if action_mask is not None:
            masks = np.ones((count, action_mask.shape[1]), bool)
            masks[self.alive] = action_mask
        actions = self.interface.checked_actions(self.ask(shown, count, masks), count)
        if self.routes is not None:
            self.routes.update(np.asarray(self.model.routed_to(self.state))[self.alive].tolist())
        return actions[self.alive]

    def keep(self, rows: Array) -> None:
        self.alive = self.alive[rows]
        if hasattr(self.model, "narrow_state"):
            self.state = self.model.narrow_state(self.state, self.alive)
            self.shown, self.alive = self.shown[self.alive], np.arange(len(self.alive))


class _SuiteArena:
    """One task of a suite, in the suite's shared spaces."""

    team, most = 1, 1000

    def __init__(self, interface: Interface, task: int) -> None:
        self.interface, self.task = interface, task
        self.close: Callable[[], None] = lambda: None

    def reset(self, seeds: range) -> None:
        self.close()
        suite, size = self.interface.suite, len(seeds)
        self.stream = stream = Stream(self.interface, size, Schedule(len(suite), 1, None, 1))
        self.close = stream.close
        stream.time_limit = FOREIGN_LIMIT if suite.tasks[self.task].setup() is None else None
        stream.assign([self.task], seeds[0])
        stream.begin(np.arange(size))
        self.actions = np.full(size, "", object) if stream.is_text else np.zeros(size, np.int64)

    def look(self, alive: Array) -> tuple[Any, Array | None]:
        masks = self.stream.masks
        return self.stream.observations[alive], None if masks is None else masks[alive]

    def step(self, alive: Array, actions: Any) -> Outcomes:
        self.actions[alive] = actions
        rewards, flags, scores = (part[..., alive] for part in self.stream.step(self.actions, True))
        return rewards, flags[loops.ENDED], scores, flags[loops.SUCCEEDED]
