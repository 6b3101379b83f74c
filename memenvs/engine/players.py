"""A task's reference players, behind one interface: `reset()` and `act(observation)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from memenvs.engine.setup import Setup
from memenvs.engine.state import Observation
from memenvs.engine.task import Player
from memenvs.engine.views import view_name
from memenvs.support.checks import checked_integer


class Agent(Protocol):
    """Anything that plays: `reset` before each episode, then `act` on each observation."""

    def reset(self) -> object: ...

    def act(self, observation: Any) -> Any: ...


class ReferenceAgent:
    """One of a task's own players in a given view. It never sees the environment."""

    def __init__(self, setup: Setup, name: str, view: str | None = None, seed: int = 0) -> None:
        known = player_names(setup)
        if name not in known:
            raise ValueError(f"{setup.task.name} has no player {name!r}; it has {', '.join(known)}")
        self.setup = setup
        self.name = name
        self.view = view_name(setup, view)
        if self.view == "pixels":
            raise ValueError(
                "reference players read the 'array', 'state' or 'text' view, not pixels"
            )
        self._random = np.random.default_rng(seed)
        self.reset()

    def reset(self, rung: int | None = None) -> None:
        """Forget the last episode. On an id that climbs, it needs the next one's `info["rung"]`."""
        task, played = self.setup.task, self.setup
        if played.climbs and rung is not None:
            played = played.rungs[checked_integer("rung", rung, 0, played.top)]
        self._played = played
        makers: dict[str, Callable[[Any], Player]] = {"solver": task.solver, **task.controls}
        self._player = makers[self.name](played.dials) if self.name in makers else None

    def act(self, observation: Any) -> Any:
        """An integer action, or in the text view a command."""
        if self._played.climbs:
            raise ValueError(
                f"a player of {self.setup.id} must know its rung: make it with rung=, or begin "
                "each episode with agent.reset(info['rung'])"
            )
        if isinstance(observation, str) != (self.view == "text"):
            wanted = "text" if isinstance(observation, str) else "array"
            raise ValueError(f"this agent plays the {self.view} view; make it with view={wanted!r}")
        if self.view == "text":
            numbers = self._played.words.read(observation)
            return self._played.words.command(self._choose(numbers), numbers)
        size = self.setup.observation_size
        expected = size + (self.view == "state") * self.setup.hidden_size
        if len(observation) != expected:
            raise ValueError(
                f"this agent expects {expected} numbers, not {len(observation)}; "
                "give it the same id, view and dials as the environment"
            )
        return self._choose(observation[:size])

    def _choose(self, observation: Observation) -> int:
        if self._player is not None:
            return int(self._player.act(observation))
        if self.name == "memoryless":
            return int(self.setup.task.memoryless(observation, self._played.dials, self._random))
        if self.setup.task.mask is None:
            return int(self._random.random() * len(self.setup.action_names))
        useful = self._played.masks(observation).nonzero()[0]
        return int(useful[int(self._random.random() * len(useful))])


def player_names(setup: Setup) -> list[str]:
    """The reference players of a task. "random" picks evenly among unmasked actions."""
    return ["random", "memoryless", "solver", *setup.task.controls]


def solver(id: str, view: str | None = None, **dials: Any) -> Agent:
    """The task's solver, which remembers but sees observations only."""
    return ReferenceAgent(Setup(id, dials), "solver", view)


def memoryless(id: str, view: str | None = None, **dials: Any) -> Agent:
    """The best policy we know that acts on the current observation alone. It may be randomised."""
    return ReferenceAgent(Setup(id, dials), "memoryless", view)
