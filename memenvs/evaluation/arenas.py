"""Where fixed episodes are played: any id, as one environment or as many side by side."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from memenvs import registry
from memenvs.engine import loops
from memenvs.engine.env import TaskEnv
from memenvs.engine.pool import Pool
from memenvs.engine.seeds import EVALUATION_START, FOREIGN_SEEDS
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.engine.views import View, view_name
from memenvs.evaluation.foreign import EnvSlots, stacked
from memenvs.evaluation.team_play import CrewEnv
from memenvs.registry import is_task
from memenvs.support.code import code_digest
from memenvs.support.records import as_json

MAX_FOREIGN_STEPS = 100_000  # an episode of another package's environment is cut off here

# Rewards, which episodes ended, and their scores (NaN if they have none) and successes.
Outcomes: TypeAlias = tuple[Array, Array, Array, Array]
Wrapper: TypeAlias = Callable[[Any], Any]  # a class, or any function from environment to wrapper


class Arena(Protocol):
    """Episodes that begin together. `alive` holds the places of those that are under way."""

    team: int  # agents in an episode
    most: int  # episodes at once

    def reset(self, seeds: range) -> None: ...

    def look(self, alive: Array) -> tuple[Any, Array | None]:
        """Observations and boolean masks, with a row for each agent."""

    def step(self, alive: Array, actions: Any) -> Outcomes: ...

    def close(self) -> None: ...


class Stage:
    """An id with its dials, view and wrappers. `setup` is None if the id is not a task's."""

    def __init__(
        self,
        env_id: str,
        dials: Mapping[str, Any],
        view: str | None = None,
        wrappers: Sequence[Wrapper] = (),
    ) -> None:
        self.id = registry.resolve(env_id)
        self.setup = setup = Setup(self.id, dials) if is_task(self.id) else None
        self.dials = setup.dial_values if setup else dict(dials)
        self.view = view_name(setup, view) if setup else view
        self.wrappers = wrappers
        if wrappers and setup and setup.team_shape:
            raise ValueError(f"{self.id} has several agents, and wrappers are for one")

    def make(self) -> Any:
        """One environment, with its wrappers."""
        return wrap(self.make_bare(), self.wrappers)

    def make_bare(self) -> Any:
        if self.setup is None:
            keywords: dict[str, Any] = self.dials | ({"view": self.view} if self.view else {})
            return gym.wrappers.TimeLimit(gym.make(self.id, **keywords), MAX_FOREIGN_STEPS)
        if self.setup.team_shape:
            return CrewEnv(self.setup, self.view)
        return TaskEnv(self.id, self.view, **self.dials)

    def spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        """One agent's observation space and action space."""
        env = self.make()
        env.close()
        return env.observation_space, env.action_space

    def offers_masks(self) -> bool:
        """Whether the environment rules actions out."""
        if self.setup is not None:
            return self.setup.task.mask is not None
        with contextlib.closing(GymArena(self, True)) as arena:
            arena.reset(range(1))
            discrete = isinstance(arena.slots.envs[0].action_space, Discrete | MultiDiscrete)
            return discrete and arena.slots.masks([0]) is not None

    def arena(self, masked: bool) -> Arena:
        if self.setup is None or self.wrappers:
            return GymArena(self, masked)
        return TaskArena(View(self.setup, self.view), masked)

    def env_seed(self, seed: int) -> int:
        """Outside our tasks, an episode's seed in 32 bits, with the three ranges still apart."""
        if self.setup is not None:
            return seed
        return (3 if seed >= EVALUATION_START else 2) * FOREIGN_SEEDS + seed % FOREIGN_SEEDS


class TaskArena:
    """Episodes of a task in one native pool. A team's reward is the mean over its members."""

    def __init__(self, view: View, masked: bool) -> None:
        if view.setup.climbs:
            raise ValueError(f"this plays fixed episodes, so choose a rung of {view.setup.id}")
        self.view, self.team = view, view.setup.team_size
        self.masked = masked and view.setup.task.mask is not None
        self.most = max(1, 4096 // self.team)

    def reset(self, seeds: range) -> None:
        self.pool = Pool(self.view, len(seeds))
        self.pool.reset(seeds[0], {})

    def look(self, alive: Array) -> tuple[Any, Array | None]:
        pool, setup = self.pool, self.view.setup
        rows = pool.arrays.reshape(pool.size, self.team, -1)[alive]
        masks = setup.masks(rows).reshape(len(alive) * self.team, -1) != 0 if self.masked else None
        return self.view.show(pool.batch, rows, slots=alive), masks

    def step(self, alive: Array, actions: Any) -> Outcomes:
        everyone = np.zeros(self.pool.batch.shape, np.int64)  # finished slots play on, unwatched
        everyone[alive] = np.reshape(actions, (-1, *self.view.setup.team_shape))
        _, rewards, flags, scores, _ = self.pool.advance(everyone, reset_ended=True)
        shares = rewards[alive].reshape(len(alive), -1).mean(axis=1)
        return shares, flags[loops.ENDED, alive], scores[alive], flags[loops.SUCCEEDED, alive]

    def close(self) -> None:
        pass


class GymArena:
    """Episodes in a Gymnasium environment each."""

    team = 1
    most = 64

    def __init__(self, stage: Stage, masked: bool) -> None:
        self.stage, self.masked, self.slots = stage, masked, EnvSlots(lambda slot: stage.make())

    def reset(self, seeds: range) -> None:
        for slot, seed in enumerate(seeds):
            self.slots.reset(slot, self.stage.env_seed(seed))

    def look(self, alive: Array) -> tuple[Any, Array | None]:
        slots = self.slots
        seen = stacked(slots.envs[0].observation_space, [slots.observations[s] for s in alive])
        return seen, slots.masks(alive) if self.masked else None

    def step(self, alive: Array, actions: Any) -> Outcomes:
        moves = self.slots.step(alive, actions)
        return moves.rewards, moves.terminated | moves.truncated, moves.scores, moves.successes > 0

    def close(self) -> None:
        self.slots.close()


def wrap(env: Any, wrappers: Sequence[Wrapper]) -> Any:
    """The environment inside these wrappers, of which the first is innermost."""
    for wrapper in wrappers:
        if isinstance(wrapper, gym.Env) or not callable(wrapper):
            raise TypeError(
                "a wrapper is given as a class or a function of the environment, such as "
                f"functools.partial(Flicker, probability=0.2), not {wrapper!r:.80}"
            )
        if not isinstance(env := wrapper(env), gym.Env):
            raise TypeError(f"the wrapper {wrapper!r:.80} returned no Gymnasium environment")
    return env


def describe_wrappers(env: Any, wrappers: Sequence[Wrapper]) -> tuple[list[Any], str | None]:
    """The name and arguments of each wrapper, and a digest of those that the user wrote."""
    described: list[Any] = []
    code: list[Any] = []
    for wrapper in wrappers:
        inner, env = env, wrap(env, [wrapper])
        given = wrapper.keywords if isinstance(wrapper, functools.partial) else {}
        layer, place = env, len(described)
        while layer is not inner and isinstance(layer, gym.Wrapper):  # a function may add several
            # Without Gymnasium's record of the arguments, a new wrapper's attributes stand in.
            known = getattr(layer, "_saved_kwargs", None)
            arguments = _attributes(layer) | given if known is None else known
            described.insert(place, {"name": type(layer).__name__, "arguments": arguments})
            code += [type(layer), *filter(callable, arguments.values())]
            layer = layer.env
    own = [part for part in code if not _module(part).startswith(("gymnasium", "numpy"))]
    return as_json(described), code_digest(*own)


def _attributes(layer: Any) -> dict[str, Any]:
    inherited = vars(gym.Wrapper(layer.env))
    return {
        name: value
        for name, value in vars(layer).items()
        if name not in inherited and isinstance(value, int | float | str | tuple)
    }


def _module(thing: Any) -> str:
    return str(getattr(thing, "__module__", ""))
