"""Ballet's reference players."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memenvs.engine import Array, Observation
from memenvs.tasks.common import FadingSum, raised
from memenvs.tasks.recall.ballet.rules import (
    COLUMN,
    HOME,
    NAME,
    PLACES,
    ROUTINES,
    ROW,
    SPOT_CELLS,
    SPOTS,
    STEPS,
    WAIT,
    BalletDials,
    on_stage,
)

DECAY = 0.99  # of the moving average, on every step


class Scene(NamedTuple):
    """An observation, decoded."""

    places: dict[int, int]  # of each spot that has a dancer
    row: int
    column: int
    dance: int | None  # the one that is named


def scene_in(observation: Observation) -> Scene:
    flags: list[int] = observation.nonzero()[0].tolist()
    dance = flags.pop() - NAME if flags[-1] >= NAME else None
    *dancers, row, column = flags
    return Scene(dict(divmod(flag, PLACES) for flag in dancers), row - ROW, column - COLUMN, dance)


@functools.lru_cache(maxsize=4096)
def step_towards(spot: int, row: int, column: int, occupied: tuple[int, ...]) -> int:
    """The step that ends nearest to a spot without landing on another dancer."""
    others = [SPOT_CELLS[other].tolist() for other in occupied if other != spot]
    ends = STEPS + np.array([row, column])
    safe = [way for way in range(SPOTS) if on_stage(row, column, way)]
    safe = [way for way in safe if ends[way].tolist() not in others]
    return min(safe, key=lambda way: int(((ends[way] - SPOT_CELLS[spot]) ** 2).sum()))


class Solver:
    """Keeps the places that each dancer went through, and matches them with the named dance."""

    def __init__(self, dials: BalletDials, only_last: bool = False, ordered: bool = True) -> None:
        self.dials = dials
        self.only_last = only_last
        self.ordered = ordered
        self.trails: dict[int, list[int]] = {}  # by spot; a dancer at home may just be resting

    def act(self, observation: Observation) -> int:
        scene = scene_in(observation)
        if scene.dance is not None:
            spot = self._dancer_of(scene.dance, list(scene.places))
            return step_towards(spot, scene.row, scene.column, tuple(scene.places))
        for spot, place in scene.places.items():
            if place != HOME:
                if self.only_last and spot not in self.trails:
                    self.trails.clear()
                self.trails.setdefault(spot, []).append(place)
        return WAIT

    def _dancer_of(self, dance: int, spots: Sequence[int]) -> int:
        wanted = [place for place in ROUTINES[dance, : self.dials.moves].tolist() if place != HOME]
        for spot, trail in self.trails.items():
            if trail == wanted or (not self.ordered and set(trail) == set(wanted)):
                return spot
        return next((spot for spot in spots if spot not in self.trails), spots[0])


class MovingAverage:
    """Keeps one fading sum of the observations, and compares its proportions with the dance's."""

    def __init__(self, dials: BalletDials) -> None:
        self.moves = dials.moves
        self.trace = FadingSum(DECAY)

    def act(self, observation: Observation) -> int:
        trace = self.trace.add(observation[:ROW])
        if (dance := raised(observation[NAME:])) is None:
            return WAIT
        fading = DECAY ** np.arange(self.moves)[::-1]
        wanted = _proportions(np.bincount(ROUTINES[dance, : self.moves], fading, PLACES))
        seen = _proportions(trace.reshape(SPOTS, PLACES))
        return int(np.abs(seen - wanted).sum(axis=1).argmin())  # action i leads to spot i


def _proportions(traces: Array) -> Array:
    away = np.delete(traces, HOME, axis=-1)  # a dancer at home may just be resting
    shares: Array = away / (away.sum(axis=-1, keepdims=True) + 1e-30)
    return shares


def memoryless(observation: Observation, dials: BalletDials, random: np.random.Generator) -> int:
    """Goes to the first dancer clockwise from north, which is as good a guess as any."""
    scene = scene_in(observation)
    if scene.dance is None:
        return WAIT
    return step_towards(min(scene.places), scene.row, scene.column, tuple(scene.places))
