"""The rules of ColorCubes, and the layout of its observation."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import NamedTuple

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Dials,
    Observation,
    State,
    array,
    below,
    chance,
    dial,
    rule,
)

COLORS = ("blue", "orange", "green", "pink", "yellow", "red", "cyan", "white")
NOWHERE = -1


class Action(enum.IntEnum):
    UP = 0
    DOWN = 1
    LEFT = 2
    RIGHT = 3
    COLLECT = 4


@dataclass(frozen=True)
class CubeDials(Dials):
    size: int = dial(5, "Cells along a side of the grid.", low=2, high=32)
    cubes: int = dial(3, "Cubes, each of its own colour.", low=1, high=len(COLORS))
    phases: int = dial(5, "Targets to collect.", low=1, high=1000)
    jump_chance: float = dial(0.3, "Chance on each move that another cube jumps.", low=0, high=1)
    show_colors: bool = dial(True, "Whether a jump shows the cube's colour.")

    def check(self) -> None:
        if self.cubes > self.size**2 - 2:
            raise ValueError(f"cubes must be at most {self.size**2 - 2} when size is {self.size}")


class Grid(State):
    """A cell is row * size + column."""

    agent: int
    target: int
    collected: int
    map_shown: bool
    target_shown: bool
    jumped: int  # the cube that has just jumped, or NOWHERE
    jumped_from: int
    cells: Array = array(lambda dials: dials.top.cubes)  # NOWHERE for a colour that is not in play


@rule
def free_cell(state: Grid, dials: CubeDials) -> int:
    while True:
        cell = below(state, dials.size * dials.size)
        taken = cell == state.agent
        for cube in range(len(state.cells)):
            taken = taken or state.cells[cube] == cell
        if not taken:
            return cell


@rule
def cube_after(state: Grid, cube: int, skipped: int) -> int:
    """The next cube in play after this one and `skipped` more, going round the colours."""
    while skipped >= 0:
        cube = cube + 1 if cube + 1 < len(state.cells) else 0
        skipped -= int(state.cells[cube] != NOWHERE)
    return cube


@rule
def other_cube(state: Grid, dials: CubeDials) -> int:
    return cube_after(state, state.target, below(state, max(1, dials.cubes - 1)))


@rule
def jump(state: Grid, dials: CubeDials, cube: int) -> None:
    state.jumped = cube
    state.jumped_from = state.cells[cube]
    state.cells[cube] = free_cell(state, dials)


@rule
def reset(state: Grid, dials: CubeDials) -> None:
    state.agent = below(state, dials.size * dials.size)
    colors, wanted = len(state.cells), dials.cubes
    for cube in range(colors):
        state.cells[cube] = NOWHERE
    for cube in range(colors):
        if wanted == colors - cube or below(state, colors - cube) < wanted:
            state.cells[cube] = free_cell(state, dials)
            wanted -= 1
    state.target = cube_after(state, NOWHERE, below(state, dials.cubes))
    state.map_shown = state.target_shown = True
    state.jumped = NOWHERE


@rule
def step(state: Grid, dials: CubeDials, action: int) -> tuple[float, int]:
    state.map_shown = state.target_shown = False
    state.jumped = NOWHERE
    if action != Action.COLLECT:
        row, column = divmod(state.agent, dials.size)
        row += int(action == Action.DOWN) - int(action == Action.UP)
        column += int(action == Action.RIGHT) - int(action == Action.LEFT)
        if 0 <= row < dials.size and 0 <= column < dials.size:
            state.agent = row * dials.size + column
        if dials.cubes > 1 and chance(state, dials.jump_chance):
            jump(state, dials, other_cube(state, dials))
        return 0.0, PLAYING
    if state.agent != state.cells[state.target]:
        return 0.0, LOST
    state.collected += 1
    if state.collected == dials.phases:
        return 1.0, WON
    jump(state, dials, state.target)
    state.target = other_cube(state, dials)
    state.target_shown = True
    return 1.0, PLAYING


# An observation is a run of places, each a one-hot row and a one-hot column, and then the target's
# colour. Place 0 is the agent, then come the cubes, then the two ends of a colourless jump.


@rule
def places(dials: CubeDials) -> int:
    return 1 + dials.top.cubes + (0 if dials.top.show_colors else 2)


@rule
def mark(out: Observation, dials: CubeDials, place: int, cell: int) -> None:
    if cell != NOWHERE:
        out[2 * place * dials.top.size + cell // dials.size] = 1.0
        out[(2 * place + 1) * dials.top.size + cell % dials.size] = 1.0


@rule
def observe(state: Grid, dials: CubeDials, out: Observation) -> None:
    mark(out, dials, 0, state.agent)
    for cube in range(len(state.cells)):
        if state.map_shown or (cube == state.jumped and dials.show_colors):
            mark(out, dials, 1 + cube, state.cells[cube])
    if state.jumped != NOWHERE and not dials.show_colors:
        mark(out, dials, 1 + dials.top.cubes, state.jumped_from)
        mark(out, dials, 2 + dials.top.cubes, state.cells[state.jumped])
    if state.target_shown:
        out[2 * dials.top.size * places(dials) + state.target] = 1.0


@rule
def reveal(state: Grid, dials: CubeDials, out: Observation) -> None:
    for cube in range(len(state.cells)):
        mark(out, dials, cube, state.cells[cube])
    out[2 * dials.top.size * dials.top.cubes + state.target] = 1.0
    out[(2 * dials.top.size + 1) * dials.top.cubes] = score(state, dials)


@rule
def score(state: Grid, dials: CubeDials) -> float:
    return state.collected / dials.phases


def observation_size(dials: CubeDials) -> int:
    return 2 * dials.top.size * places(dials) + dials.top.cubes


Cell = tuple[int, int]


class Sight(NamedTuple):
    """An observation, taken apart."""

    agent: Cell
    cubes: dict[int, Cell]  # those shown with their colour
    jump: tuple[Cell, Cell] | None  # a colourless one
    target: int | None


def sight(observation: Observation, dials: CubeDials) -> Sight:
    size, colors = dials.top.size, dials.top.cubes
    span = 2 * size
    lit = observation.nonzero()[0].tolist()
    target = lit.pop() - span * places(dials) if len(lit) % 2 else None
    pairs = zip(lit[::2], lit[1::2], strict=True)
    cells = {row // span - 1: (row % size, column % size) for row, column in pairs}
    jumped = (cells.pop(colors), cells.pop(colors + 1)) if colors in cells else None
    return Sight(cells.pop(-1), cells, jumped, target)
