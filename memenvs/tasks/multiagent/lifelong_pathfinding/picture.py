"""LifelongPathfinding: the first agents' windows, beside the whole map."""

from __future__ import annotations

from typing import Any

import numpy as np

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import EMPTY, WALL, Beside, Block, Board, Text, Tile, grid
from memenvs.render.scenes import Scene
from memenvs.render.stencil import BRIGHT, Stencil, cell_box, cell_side
from memenvs.tasks.multiagent.lifelong_pathfinding.players import places_in
from memenvs.tasks.multiagent.lifelong_pathfinding.world import cell_at, place_of

MOST_WINDOWS = 4
MOST_CELLS = 85  # along a side; of a larger map, the part around agent_0 is drawn
OTHER = Tile("disc", style.GREY)


def _agent(agent: int) -> Tile:
    return Tile("disc", style.SERIES[agent % len(style.SERIES)], str(agent))


def _goal(agent: int) -> Tile:
    return _agent(agent)._replace(shape="box", label=str(agent))


def _window(setup: Setup, agent: int, observation: Observation, extent: int) -> list[Block]:
    dials = setup.dials
    walls, agents, goal = observation[: dials.places_start].reshape(3, -1)
    tiles = dict.fromkeys(np.flatnonzero(walls).tolist(), WALL)
    tiles |= dict.fromkeys(np.flatnonzero(agents).tolist(), OTHER)
    tiles[dials.window**2 // 2] = _agent(agent)
    for cell in np.flatnonzero(goal).tolist():
        under = tiles.get(cell, EMPTY)
        square = _goal(agent)._replace(ground=style.HAZE if under == WALL else style.FLOOR)
        tiles[cell] = under._replace(marked=True) if under.shape else square
    (row, column), target = places_in(observation, dials)
    title = f"At {row + 1},{column + 1}"
    if target is not None:
        title += f"; goal {target[0] + 1},{target[1] + 1}"
    return [grid(dials.window, tiles, title=title)._replace(side=max(2, extent // dials.window))]


def seen(setup: Setup, observation: Observation) -> list[Block]:
    dials = setup.dials
    extent = 280 if len(observation) + dials.reveal_map <= 2 else 140  # pixels across a window
    windows = [
        _window(setup, agent, own, extent) for agent, own in enumerate(observation[:MOST_WINDOWS])
    ]
    if dials.reveal_map and max(dials.height, dials.width) <= MOST_CELLS:
        whole = observation[0, dials.map_start :].reshape(dials.height, dials.width).tolist()
        rows = [[WALL if wall else EMPTY for wall in row] for row in whole]
        windows[MOST_WINDOWS - 1 :] = [[Board(rows, "The map", max(1, extent // dials.height))]]
    if len(windows) == 1:
        return windows[0]
    windows.append([])
    return [Beside(windows[first], windows[first + 1]) for first in range(0, len(windows) - 1, 2)]


def _around(centre: int, side: int) -> range:
    first = max(0, min(centre - MOST_CELLS // 2, side - MOST_CELLS))
    return range(first, min(side, first + MOST_CELLS))


def truth(setup: Setup, state: Any) -> list[Block]:
    dials, walls = setup.dials, state.walls.tolist()
    tiles = {cell: _goal(agent) for agent, cell in enumerate(state.goal.tolist())}
    tiles |= {cell: _agent(agent) for agent, cell in enumerate(state.position.tolist())}
    centre = place_of(dials, int(state.position[0]))
    rows = []
    for row in _around(centre[0], dials.height):
        cells = (cell_at(dials, row, column) for column in _around(centre[1], dials.width))
        rows.append([tiles.get(cell, WALL if walls[cell] else EMPTY) for cell in cells])
    arrivals = Text(f"Squares are goals. Arrivals: {state.arrivals.sum()}")
    return [Board(rows, side=max(1, 306 // len(rows))), arrivals]


def stencil(setup: Setup) -> Stencil:
    dials, sheet = setup.dials, Stencil()
    area, side = dials.window**2, cell_side(dials.window)
    for cell in range(area):
        box = cell_box(cell, dials.window, side)
        sheet.flag(cell, box, style.WALL)
        sheet.flag(area + cell, box, style.CYAN)
        sheet.flag(2 * area + cell, cell_box(cell, dials.window, side, inset=1), style.ORANGE)
    for number, colour in enumerate((BRIGHT, BRIGHT, style.ORANGE, style.ORANGE)):
        sheet.bar(dials.places_start + number, (sheet.bottom + 1, 0, 2, 36), colour)
    top = sheet.bottom + 1
    for cell in range(dials.area * dials.reveal_map):
        row, column = divmod(cell, dials.width)
        sheet.flag(dials.map_start + cell, (top + row, column, 1, 1), BRIGHT)
    return sheet


SCENE = Scene(seen, truth, stencil)
