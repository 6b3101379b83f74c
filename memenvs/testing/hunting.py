"""Hunt for an episode that passes its bounds, after Go-Explore (arXiv 1901.10995).

Walkers play at random. Every state that is new goes into an archive, and a step that ends an
episode is judged and then taken back. Now and then walkers jump to archived states, most often to
those that have been paid most and left least.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from memenvs.engine.state import Array

# (the path before, an action), and at its root (None, a seed). Paths share their beginnings.
Path: TypeAlias = tuple[Any, Any]
_STRIDE = 6  # steps between jumps
_MOST_STATES = 2**14
_MOST_BYTES = 2**26
_FIGURES = RETURN, PAYMENTS, LENGTH, JUMPS = range(4)


class Moves(NamedTuple):
    rewards: Array
    ended: Array
    timed_out: Array
    scores: Array  # where the episode has ended; 0 if the environment has no score from 0 to 1
    keys: list[int]  # equal for equal states


class World(Protocol):
    """Environments that can go back: by writing to `states`, or else by replaying a path."""

    states: Array

    def begin(self, slot: int, seed: int) -> None: ...

    def choose(self, paths: Array) -> list[Any]:
        """An action for each slot, at the end of its path."""

    def move(self, paths: Array) -> Moves:
        """Play the last action of each path."""


class Quarry(Exception):
    """An episode that passes its bounds."""

    def __init__(self, path: Path) -> None:
        self.actions: list[Any] = []
        while path[0] is not None:
            self.actions.append(path[1])
            path = path[0]
        self.actions.reverse()
        self.seed: int = path[1]


def out_of_bounds(most: float, returns: Any, ended: Any, scores: Any) -> Any:
    """A later penalty may take a small lead back, so an unfinished episode gets slack."""
    most += 1e-6 * max(1.0, abs(most))
    wrong_score = np.logical_not((scores >= -1e-9) & (scores <= 1 + 1e-9))
    return (returns > most + abs(most) + 1) | (ended & ((returns > most) | wrong_score))


class _Places(NamedTuple):
    states: Array
    paths: Array
    figures: Array

    @classmethod
    def of(cls, states: Array) -> _Places:
        return cls(states, np.empty(len(states), object), np.zeros((len(states), len(_FIGURES))))

    def put(self, here: Any, other: _Places, there: Any) -> None:
        for own, theirs in zip(self, other, strict=True):
            own[here] = theirs[there]


class Hunt:
    """The archive, and the ways to add to it. They raise `Quarry`."""

    def __init__(self, world: World, most: float, random: np.random.Generator) -> None:
        self.world, self.most, self.random = world, most, random
        width = world.states.shape[1]
        room = max(4 * len(world.states), min(_MOST_STATES, _MOST_BYTES // max(1, width)))
        self.archive = _Places.of(np.empty((room, width), np.uint8))
        self.count = 0
        self.soonest: dict[tuple[int, float], float] = {}  # by state and payments

    def follow(self, lone: World, seed: int, steps: int) -> int:
        """Archive an episode of a world of one slot, such as a solver's. Returns its length."""
        walker = _Places.of(lone.states)
        self._begin(lone, walker, 0, seed)
        for step in range(1, steps + 1):
            if self._step(lone, walker).ended[0]:
                return step
        return steps

    def roam(self, steps: int) -> None:
        world, random = self.world, self.random
        walkers = _Places.of(world.states)
        size = len(walkers.paths)
        for slot in range(size):
            if slot <= size // 16:
                self._begin(world, walkers, slot, int(random.integers(1000)))
            else:
                walkers.put(slot, walkers, slot % (size // 16 + 1))
        lasting = np.arange(size) % 8 == 3  # these play on to the time limit
        spent = np.zeros(size, bool)
        for step in range(1, steps + 1):
            before = _Places(*(part.copy() for part in walkers))
            moves = self._step(world, walkers)
            walkers.put(moves.ended, before, moves.ended)
            spent |= moves.timed_out
            if step % _STRIDE or not self.count:
                continue
            ahead = walkers.figures[:, RETURN] > self.most  # it has only to finish
            leaving = (spent | (~lasting & ~ahead & (random.random(size) < 0.5))).nonzero()[0]
            walkers.put(leaving, self.archive, self._targets(step // _STRIDE, len(leaving)))
            spent[:] = False
            if len(leaving) and random.random() < size / 64:
                self._begin(world, walkers, int(leaving[0]), int(random.integers(2**20)))

    def _begin(self, world: World, walkers: _Places, slot: int, seed: int) -> None:
        world.begin(slot, seed)
        walkers.paths[slot], walkers.figures[slot] = (None, seed), 0

    def _step(self, world: World, walkers: _Places) -> Moves:
        paths, figures = walkers.paths, walkers.figures
        longer = zip(paths.tolist(), world.choose(paths), strict=True)
        paths[:] = np.fromiter(longer, object, len(paths))
        moves = world.move(paths)
        figures[:, RETURN] += moves.rewards
        figures[:, PAYMENTS] += moves.rewards > 0
        figures[:, LENGTH] += 1
        if (wrong := out_of_bounds(self.most, figures[:, RETURN], *moves[1:4:2])).any():
            raise Quarry(paths[wrong.argmax()])
        new, soonest = [], self.soonest
        columns = moves.ended.tolist(), moves.keys, *figures[:, PAYMENTS:JUMPS].T.tolist()
        for slot, (ended, key, payments, length) in enumerate(zip(*columns, strict=True)):
            if not ended and length < soonest.get((key, payments), math.inf):
                soonest[key, payments] = length
                new.append(slot)
        if self.count + len(new) > len(self.archive.paths):
            self._thin()
        self.archive.put(slice(self.count, self.count + len(new)), walkers, new)
        self.archive.figures[self.count : self.count + len(new), JUMPS] = 0
        self.count += len(new)
        return moves

    def _order(self, turn: int) -> Array:
        """The archive, best first. Step costs mislead by return, and cycles by payments."""
        figures = self.archive.figures[: self.count]
        merit = (figures[:, PAYMENTS], figures[:, RETURN].round(1), 0)[turn % 3]
        return np.argsort(figures[:, JUMPS] + self.random.random(self.count) - 1e7 * merit)

    def _targets(self, turn: int, count: int) -> Array:
        """As many from the best ten as from the next ninety, and so on."""
        ranks = (self.count ** self.random.random(count)).astype(int) - 1
        targets: Array = self._order(turn)[ranks]
        np.add.at(self.archive.figures[:, JUMPS], targets, 1)
        return targets

    def _thin(self) -> None:
        kept = np.unique([self._order(turn)[: self.count // 6] for turn in range(3)])
        self.archive.put(slice(len(kept)), self.archive, kept)
        self.count = len(kept)
        if len(self.soonest) > 32 * _MOST_STATES:
            self.soonest.clear()
