"""Fetch's reference players. None knows what the seed dials stand for."""

from __future__ import annotations

import functools
from collections.abc import Container

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.recall.fetch.rules import Action, FetchDials, neighbour
from memenvs.tasks.recall.fetch.scene import cells_in_sight, scene_in


class Solver:
    """Keeps the order and a map, and visits the nearest place that could be the one it needs."""

    def __init__(self, dials: FetchDials) -> None:
        self.dials = dials
        self.order: list[tuple[int, int]] = []
        self.unseen = set(range(dials.cells))
        self.walls: set[int] = set()
        self.kinds: dict[int, int | None] = {}  # shelf's cell -> its kind, once visited
        self.labels: dict[int, int | None] = {}  # bin's cell -> its label, once visited

    def act(self, observation: Observation) -> int:
        scene = scene_in(observation, self.dials)
        self.order = scene.order or self.order
        if scene.waiting or not self.order:
            return Action.USE
        if self.unseen:
            self.unseen.difference_update(cells_in_sight(scene.position, self.dials))
            self.walls.update(scene.walls)
            self.kinds = dict.fromkeys(scene.shelves) | self.kinds
            self.labels = dict.fromkeys(scene.bins) | self.labels
        if scene.kind_here is not None:
            self.kinds[scene.position] = scene.kind_here
        if scene.bin_here is not None:
            self.labels[scene.position] = scene.bin_here

        places = self.labels if scene.carrying else self.kinds
        wanted = self.order[0][scene.carrying]
        if places.get(scene.position) == wanted:
            self.order = self.order[scene.carrying :]
            return Action.USE
        goals = {cell for cell, held in places.items() if held == wanted}
        goals = goals or {cell for cell, held in places.items() if held is None} or self.unseen
        return first_move(scene.position, goals, self.walls, self.dials.side)


class NoMap:
    """Keeps the order and the cell that it is heading for, but nothing that it has seen before."""

    def __init__(self, dials: FetchDials) -> None:
        self.dials = dials
        self.random = np.random.default_rng(0)
        self.order: list[tuple[int, int]] = []
        self.goal: int | None = None

    def act(self, observation: Observation) -> int:
        scene = scene_in(observation, self.dials)
        self.order = scene.order or self.order
        if scene.waiting or not self.order:
            return Action.USE
        here = scene.bin_here if scene.carrying else scene.kind_here
        if here == self.order[0][scene.carrying]:
            self.order, self.goal = self.order[scene.carrying :], None
            return Action.USE
        if self.goal is None or self.goal == scene.position or self.goal in scene.walls:
            # Going round the places in the order of their cells tries each without keeping any.
            places = scene.bins if scene.carrying else scene.shelves
            later = [cell for cell in places if cell > scene.position]
            starts_over = self.dials.sight is None and places
            self.goal = (later or places)[0] if later or starts_over else None
        if self.goal is None or (self.dials.sight and self.random.random() < 0.03):
            row, column = divmod(int(self.random.integers(self.dials.size**2)), self.dials.size)
            self.goal = row * self.dials.side + column
        return first_move(scene.position, [self.goal], scene.walls, self.dials.side)


def memoryless(observation: Observation, dials: FetchDials, random: np.random.Generator) -> int:
    """Uses the nearest shelf, then the nearest bin, and wanders while it sees none."""
    scene = scene_in(observation, dials)
    goals = scene.bins if scene.carrying else scene.shelves
    if scene.waiting or scene.position in goals:
        return Action.USE
    # A way round through unseen cells may be blocked, and a fixed policy would then pace for ever.
    if goals and (dials.sight is None or random.random() < 0.9):
        return first_move(scene.position, goals, scene.walls, dials.side)
    moves = [move for move, cell in _exits(dials.side)[scene.position] if cell not in scene.walls]
    return moves[int(random.random() * len(moves))]


def ceiling(dials: FetchDials) -> float:
    chance = 1 / (dials.objects * (dials.bins if dials.goal_seed is None else 1))
    first = dials.in_hand / (dials.bins if dials.goal_seed is None else 1)
    first += (1 - dials.in_hand) * chance
    return sum(first * chance**count for count in range(dials.items)) / dials.items


def first_move(start: int, goals: Container[int], walls: Container[int], size: int) -> int:
    """The first step of a shortest way to the nearest goal."""
    exits = _exits(size)
    firsts: dict[int, int] = {start: Action.USE}
    queue = [start]
    for cell in queue:
        for move, beside in exits[cell]:
            if beside not in firsts and beside not in walls:
                firsts[beside] = move if cell == start else firsts[cell]
                if beside in goals:
                    return firsts[beside]
                queue.append(beside)
    return Action.NORTH


@functools.cache
def _exits(size: int) -> list[list[tuple[int, int]]]:
    return [
        [(move, beside) for move in range(4) if (beside := neighbour(cell, move, size)) != cell]
        for cell in range(size * size)
    ]
