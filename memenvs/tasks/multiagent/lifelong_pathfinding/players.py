"""The solver, the same planner with the goal alone, and the memoryless policy.

Each sees one agent's observations only.
"""

from __future__ import annotations

import bisect
import functools
import heapq
import itertools
from collections.abc import Callable

import numpy as np

from memenvs.engine import Array, Observation, rule
from memenvs.engine.compiler import compile_loop
from memenvs.tasks.multiagent.lifelong_pathfinding.world import (
    COLUMN,
    GOAL_COLUMN,
    GOAL_ROW,
    MAZE,
    ROW,
    Action,
    GridDials,
)

# Rows of an agent's notes, which have one entry for each cell of the map.
TERRAIN, CONGESTION, COST, FIRST_MOVE = range(4)
UNSEEN, FREE, WALL = range(3)
STEP_COST = 10
UNSEEN_COST = 15  # a little more, as an unseen cell may turn out to be a wall
CONGESTION_COST = 10  # for each sighting of another agent
GIVE_WAY = 0.3  # the chance, on each blocked step, that the solver backs away
LONGEST_RETREAT = 6
STEP_ASIDE = 0.2  # the chance that `GoalOnly` moves at random with another agent in view

MOVES = {Action.UP: (-1, 0), Action.DOWN: (1, 0), Action.LEFT: (0, -1), Action.RIGHT: (0, 1)}
BACK = (Action.WAIT, Action.DOWN, Action.UP, Action.RIGHT, Action.LEFT)

Place = tuple[int, int]


def places_in(observation: Observation, dials: GridDials) -> tuple[Place, Place | None]:
    """The agent's row and column, and the goal's if it is shown."""
    numbers = observation[dials.places_start : dials.map_start].tolist()
    here = round(numbers[ROW] * dials.height) - 1, round(numbers[COLUMN] * dials.width) - 1
    if not numbers[GOAL_ROW]:
        return here, None
    row, column = numbers[GOAL_ROW] * dials.height, numbers[GOAL_COLUMN] * dials.width
    return here, (round(row) - 1, round(column) - 1)


def free_moves(observation: Observation, dials: GridDials) -> list[Action]:
    """The moves that lead to neither a wall nor an agent."""
    window = dials.window
    centre = window**2 // 2
    return [
        action
        for action, (down, across) in MOVES.items()
        if not observation[cell := centre + down * window + across]
        and not observation[cell + window**2]
    ]


@rule
def take_notes(observation: Observation, notes: Array, radius: int, here: Place) -> None:
    """Add the walls and agents in view to the notes."""
    _, height, width = notes.shape
    window = 2 * radius + 1
    if len(observation) > 3 * window**2 + 4:  # the map is revealed
        for cell in range(height * width):
            wall = observation[3 * window**2 + 4 + cell]
            notes[TERRAIN, cell // width, cell % width] = WALL if wall else FREE
    for row in range(max(0, here[0] - radius), min(height, here[0] + radius + 1)):
        for column in range(max(0, here[1] - radius), min(width, here[1] + radius + 1)):
            seen = (row - here[0] + radius) * window + column - here[1] + radius
            notes[TERRAIN, row, column] = WALL if observation[seen] else FREE
            if observation[window**2 + seen] and (row, column) != here:
                notes[CONGESTION, row, column] += CONGESTION_COST


def plan(
    observation: Observation, notes: Array, radius: int, row: int, column: int, goal: Place
) -> int:
    """Take notes, and return the first move of the cheapest path to the goal, found by A*."""
    take_notes(observation, notes, radius, (row, column))
    _, height, width = notes.shape
    notes[COST].fill(0)  # 0: not reached
    notes[COST, row, column] = 1
    notes[FIRST_MOVE, row, column] = 0
    area = height * width
    frontier = [row * width + column]  # estimated cost x area + cell
    while frontier:
        row, column = divmod(heapq.heappop(frontier) % area, width)
        first_move = int(notes[FIRST_MOVE, row, column])
        if (row, column) == goal:
            return first_move
        for move in range(1, 5):
            down, across = row + (0, -1, 1, 0, 0)[move], column + (0, 0, 0, -1, 1)[move]
            inside = 0 <= down < height and 0 <= across < width
            if not inside or notes[TERRAIN, down, across] == WALL:
                continue
            cost = int(notes[COST, row, column] + notes[CONGESTION, down, across])
            cost += STEP_COST if notes[TERRAIN, down, across] == FREE else UNSEEN_COST
            if notes[COST, down, across] == 0 or cost < notes[COST, down, across]:
                notes[COST, down, across] = cost
                notes[FIRST_MOVE, down, across] = first_move or move
                cost += STEP_COST * (abs(goal[0] - down) + abs(goal[1] - across))
                heapq.heappush(frontier, cost * area + down * width + across)
    return 0


@functools.cache
def compiled_plan() -> Callable[..., int]:
    compiled: Callable[..., int] = compile_loop(plan, "LifelongPathfinding", {})
    return compiled


def blank_notes(dials: GridDials) -> Array:
    return np.zeros((4, dials.height, dials.width), np.int64)


class Solver:
    """Keeps its goal, the walls that it has seen, and where it saw others on this journey."""

    def __init__(self, dials: GridDials) -> None:
        self.dials = dials
        self.notes = blank_notes(dials)
        self.goal: Place | None = None
        self.last_place: Place | None = None
        self.last_action: int = Action.WAIT
        self.retreat = 0  # steps left of backing away

    def act(self, observation: Observation) -> int:
        here, goal = places_in(observation, self.dials)
        if self.last_place is None:  # no two agents start alike, so no two back away in step
            self.random = np.random.default_rng(here)
        if goal is not None and goal != self.goal:
            self.goal = goal
            self.notes[CONGESTION] = 0
            self.retreat = 0
        numbers = np.asarray(observation, np.float32)
        action = compiled_plan()(numbers, self.notes, self.dials.radius, *here, self.goal or here)
        blocked = here == self.last_place
        if blocked and not self.retreat and self.random.random() < GIVE_WAY:
            self.retreat = 1 + int(self.random.random() * LONGEST_RETREAT)
        if self.retreat:
            action = self.back_away(observation, blocked)
        self.last_place, self.last_action = here, action
        return action

    def back_away(self, observation: Observation, blocked: bool) -> int:
        """Walk on without turning round. Costs cannot free two agents that meet at a dead end."""
        self.retreat -= 1
        behind = Action.WAIT if blocked else BACK[self.last_action]
        moves = [move for move in free_moves(observation, self.dials) if move != behind]
        return moves[int(self.random.random() * len(moves))] if moves else Action.WAIT


class GoalOnly:
    """Keeps its goal, and plans on blank notes. Near another agent it sometimes moves at random."""

    def __init__(self, dials: GridDials) -> None:
        self.dials = dials
        self.goal: Place | None = None

    def act(self, observation: Observation) -> int:
        dials, area = self.dials, self.dials.window**2
        here, shown = places_in(observation, dials)
        if self.goal is None:  # as for the solver, no two agents share their random numbers
            self.random = np.random.default_rng(here)
        self.goal = shown or self.goal or here
        if self.random.random() < STEP_ASIDE and observation[area : 2 * area].sum() > 1:
            moves = free_moves(observation, dials) or [Action.WAIT]
            return moves[int(self.random.random() * len(moves))]
        numbers = np.asarray(observation, np.float32)
        return compiled_plan()(numbers, blank_notes(dials), dials.radius, *here, self.goal)


# The memoryless policy. It loses its goal after one step, so it does rounds that pass many cells.
# The walls and the position stand in for a kept heading. The weights were searched for on the
# tuning seeds.
WANDER = 0.15  # the chance of a random move, to leave traps, where the goal is always shown
ALONG_WALL = 40.0  # how much a move with a wall on the left is favoured
# On an open map the rounds follow rings, each at one distance from the border.
CLOCKWISE, ANTICLOCKWISE, INWARD = 7.0, 0.2, 2.7
# In a maze they go round each island of wall, and so the other way round the whole.
DEAD_END, CLOCKWISE_ON_BORDER, CLOCKWISE_INSIDE = 0.02, 0.01, 0.6


def memoryless(observation: Observation, dials: GridDials, random: np.random.Generator) -> int:
    here, goal = places_in(observation, dials)
    in_maze = dials.generator == MAZE
    if goal is not None and (random.random() >= WANDER if dials.reveal_goals else in_maze):
        numbers = np.asarray(observation, np.float32)
        return compiled_plan()(numbers, blank_notes(dials), dials.radius, *here, goal)
    moves = free_moves(observation, dials)
    if not moves:
        return Action.WAIT
    if goal is not None and not dials.reveal_goals:
        return min(moves, key=lambda move: _remoteness(_after(move, here), goal, dials))
    appeal = _in_maze if in_maze else _in_the_open
    weights = [1 if goal else appeal(move, here, observation, dials) for move in moves]
    shares = list(itertools.accumulate(weights))
    return moves[bisect.bisect(shares, random.random() * shares[-1])]


def _remoteness(place: Place, goal: Place, dials: GridDials) -> tuple[int, int]:
    """The one step that knows the goal is best spent on getting onto its ring."""
    steps = abs(place[0] - goal[0]) + abs(place[1] - goal[1])
    return abs(_ring(place, dials) - _ring(goal, dials)), steps


def _in_the_open(move: Action, here: Place, observation: Observation, dials: GridDials) -> float:
    weight = _by_the_wall(move, observation, dials)
    if deeper := _ring(_after(move, here), dials) - _ring(here, dials):
        return weight * (INWARD if deeper > 0 else 1)
    return weight * (CLOCKWISE if _is_clockwise(move, here, dials) else ANTICLOCKWISE)


def _in_maze(move: Action, here: Place, observation: Observation, dials: GridDials) -> float:
    weight = _by_the_wall(move, observation, dials)
    ahead, left = _offsets(move, dials)
    beyond = dials.window**2 // 2 + ahead
    if dials.radius > 1 and all(observation[beyond + way] for way in (ahead, left, -left)):
        weight *= DEAD_END
    if not _is_clockwise(move, here, dials):
        return weight
    on_border = _ring(here, dials) == _ring(_after(move, here), dials) == 0
    return weight * (CLOCKWISE_ON_BORDER if on_border else CLOCKWISE_INSIDE)


def _by_the_wall(move: Action, observation: Observation, dials: GridDials) -> float:
    ahead, left = _offsets(move, dials)
    beside = dials.window**2 // 2 + left
    return ALONG_WALL if observation[beside] or observation[beside + ahead] else 1


def _offsets(move: Action, dials: GridDials) -> tuple[int, int]:
    """In the window: to the cell ahead of a move, and to the one on its left."""
    down, across = MOVES[move]
    return down * dials.window + across, down - across * dials.window


def _is_clockwise(move: Action, here: Place, dials: GridDials) -> bool:
    return move in (
        Action.RIGHT if 2 * here[0] < dials.height - 1 else Action.LEFT,
        Action.DOWN if 2 * here[1] > dials.width - 1 else Action.UP,
    )


def _after(move: Action, here: Place) -> Place:
    return here[0] + MOVES[move][0], here[1] + MOVES[move][1]


def _ring(place: Place, dials: GridDials) -> int:
    return min(*place, dials.height - 1 - place[0], dials.width - 1 - place[1])
