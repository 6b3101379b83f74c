"""The reference players of ColorCubes."""

from __future__ import annotations

from collections import deque

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.common import FadingSum
from memenvs.tasks.rewriting.color_cubes.rules import Action, Cell, CubeDials, Sight, sight


def towards(here: Cell, goal: Cell) -> Action:
    if here[0] != goal[0]:
        return Action.DOWN if here[0] < goal[0] else Action.UP
    if here[1] != goal[1]:
        return Action.RIGHT if here[1] < goal[1] else Action.LEFT
    return Action.COLLECT


class Solver:
    """Keeps a map of the cubes, and corrects it at every jump."""

    def __init__(self, dials: CubeDials, overwrite: bool = True) -> None:
        self.dials = dials
        self.overwrite = overwrite
        self.cubes: dict[int, Cell] = {}
        self.target = 0

    def act(self, observation: Observation) -> int:
        seen = sight(observation, self.dials)
        if self.overwrite or not self.cubes:
            self.cubes |= seen.cubes
        if self.overwrite and seen.jump:
            self.follow_jump(seen, *seen.jump)
        if seen.target is not None:
            self.target = seen.target
        return towards(seen.agent, self.cubes[self.target])

    def follow_jump(self, seen: Sight, left: Cell, reached: Cell) -> None:
        self.cubes = {cube: reached if at == left else at for cube, at in self.cubes.items()}


class MovingAverage:
    """Keeps one fading sum of the observations, in which the latest flags are the strongest."""

    def __init__(self, dials: CubeDials) -> None:
        self.dials = dials
        self.trace = FadingSum(0.5)

    def act(self, observation: Observation) -> int:
        cubes, size = self.dials.top.cubes, self.dials.top.size
        trace = self.trace.add(observation)
        agent, *cells = trace[:-cubes].reshape(-1, 2, size).argmax(axis=2).tolist()
        return towards(agent, cells[trace[-cubes:].argmax()])


class LastSteps:
    """Keeps the first map, the target and its goal, and follows jumps in the last steps alone.

    It looks the goal up as a target is named, and can follow a cube only from the place where it
    began, or where one of those steps showed its colour or its collection.
    """

    def __init__(self, dials: CubeDials, steps: int) -> None:
        self.dials = dials
        self.recent: deque[tuple[Sight, int]] = deque(maxlen=steps)  # each with the target before
        self.first: dict[int, Cell] = {}
        self.target, self.goal = 0, (0, 0)

    def act(self, observation: Observation) -> int:
        seen = sight(observation, self.dials)
        self.first = self.first or seen.cubes
        self.recent.append((seen, self.target))
        if seen.target is not None:
            self.target, self.goal = seen.target, self.first[seen.target]
            for past, sought in self.recent:
                self.goal = past.cubes.get(self.target, self.goal)
                collected = past.target is not None and sought == self.target
                if past.jump and (collected or past.jump[0] == self.goal):
                    self.goal = past.jump[1]
        return towards(seen.agent, self.goal)


class OneHop(Solver):
    """Files a colourless jump only if the cube left the cell where it began or was collected."""

    def __init__(self, dials: CubeDials) -> None:
        super().__init__(dials)
        self.hopped: set[int] = set()

    def follow_jump(self, seen: Sight, left: Cell, reached: Cell) -> None:
        if seen.target is not None:
            self.cubes[self.target] = reached
            self.hopped.discard(self.target)
        for cube in [c for c, at in self.cubes.items() if at == left and c not in self.hopped]:
            self.cubes[cube] = reached
            self.hopped.add(cube)


def memoryless(observation: Observation, dials: CubeDials, random: np.random.Generator) -> int:
    """Takes one step towards a target that it can see, or any step off a cell just emptied."""
    seen = sight(observation, dials)
    if seen.target is None:
        return Action.COLLECT
    if seen.target in seen.cubes:
        return towards(seen.agent, seen.cubes[seen.target])
    if seen.jump and dials.cubes == 1:
        return towards(seen.agent, seen.jump[1])
    return Action.UP if seen.agent[0] else Action.DOWN


class RevealChaser:
    """Memoryless too: heads for the cube in sight, and paces on the spot when there is none."""

    def __init__(self, dials: CubeDials) -> None:
        self.dials = dials

    def act(self, observation: Observation) -> int:
        seen = sight(observation, self.dials)
        shown = [*seen.cubes.values(), *(seen.jump or ())[1:]]
        if seen.target in seen.cubes:
            shown = [seen.cubes[seen.target]]
        if shown:
            return towards(seen.agent, shown[0])
        return Action.LEFT if seen.agent[1] % 2 else Action.RIGHT


def ceiling(dials: CubeDials) -> float | None:
    single = dials.cubes == dials.phases == 1
    return (4 - 4 / dials.size) / (dials.size**2 - 1) if single else None
