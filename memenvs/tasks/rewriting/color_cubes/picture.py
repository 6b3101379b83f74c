"""ColorCubes: the grid, dark but for what has just been shown."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import (
    EMPTY,
    FOG,
    Beside,
    Block,
    Board,
    Meter,
    Speech,
    Tile,
    cards,
    grid,
    swatch,
    with_agent,
)
from memenvs.render.scenes import Scene
from memenvs.render.stencil import BRIGHT, Stencil, cell_box, cell_side
from memenvs.tasks.rewriting.color_cubes import rules

LEFT_CELL = Tile("wrong", style.QUIET)
UNKNOWN_CUBE = Tile("cube", style.GREY, "?")


def _cube(cube: int) -> Tile:
    return swatch(rules.COLORS[cube], "cube")


def _floor(size: int, tiles: dict[int, Tile], agent: int, rest: Tile) -> Board:
    here = with_agent(tiles.get(agent, EMPTY))
    return grid(size, tiles | {agent: here}, rest)._replace(side=88)


def _target(cube: int | None) -> Board:
    return cards([FOG if cube is None else _cube(cube)], "Target", side=60)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    size, sight = setup.dials.size, rules.sight(observation, setup.dials)
    shown = {cell: _cube(cube) for cube, cell in sight.cubes.items()}
    if sight.jump is not None:
        shown |= {sight.jump[0]: LEFT_CELL, sight.jump[1]: UNKNOWN_CUBE}
    tiles = {row * size + column: tile for (row, column), tile in shown.items()}
    floor = _floor(size, tiles, sight.agent[0] * size + sight.agent[1], FOG)
    jumped = sight.jump is not None or 0 < len(sight.cubes) < setup.dials.cubes
    return [Beside([floor], [_target(sight.target)], 0.8), Speech("A cube has jumped." * jumped)]


def truth(setup: Setup, state: Any) -> list[Block]:
    tiles = {cell: _cube(cube) for cube, cell in enumerate(state.cells.tolist()) if cell >= 0}
    if state.jumped != rules.NOWHERE:
        tiles.setdefault(state.jumped_from, LEFT_CELL)
    floor = _floor(setup.dials.size, tiles, state.agent, EMPTY)
    collected = Meter("Collected", state.collected, setup.dials.phases)
    return [Beside([floor], [_target(state.target)], 0.8), collected]


def stencil(setup: Setup) -> Stencil:
    dials, sheet = setup.dials, Stencil()
    size, side = dials.size, cell_side(dials.size)
    sheet.fill((0, 0, size * side, size * side))
    cubes = [style.NAMED[name] for name in rules.COLORS[: dials.cubes]]
    colours = [BRIGHT, *cubes, style.PURPLE, style.GREY]  # the agent, cubes, and a colourless jump
    for place in range(rules.places(dials)):
        rows = 2 * size * place
        for cell in range(size**2):
            # The agent fills its cell, and a cube on the same one leaves it a white rim.
            box = cell_box(cell, size, side, inset=min(place, 1))
            sheet.flag(rows + cell // size, box, colours[place], gate=rows + size + cell % size)
    sheet.lamps(2 * size * rules.places(dials), dials.cubes, cubes, side=6)
    return sheet


SCENE = Scene(seen, truth, stencil)
