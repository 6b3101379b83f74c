"""ScavengerMaze: the window, beside the whole maze with the window lit."""

from __future__ import annotations

from typing import Any

import numpy as np

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import (
    AGENT,
    EMPTY,
    WALL,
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
from memenvs.render.stencil import Stencil, cell_box, cell_side
from memenvs.tasks.recall.scavenger_maze import rules
from memenvs.tasks.recall.scavenger_maze.players import wanted_in

HEADINGS = ("up", "right", "down", "left")


def _wanted(thing: int) -> Board:
    return cards([swatch(rules.COLOURS[thing], "diamond")], "Wanted", side=60)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    dials = setup.dials
    area = dials.window**2
    tiles = dict.fromkeys(np.flatnonzero(observation[:area]).tolist(), WALL)
    for number in np.flatnonzero(observation[area : dials.wanted_start]).tolist():
        tiles[number % area] = swatch(rules.COLOURS[number // area], "diamond")
    tiles[area // 2] = with_agent(tiles.get(area // 2, EMPTY))
    thing = wanted_in(observation, dials)
    view = Beside([grid(dials.window, tiles)], [_wanted(thing)], 0.8)
    return [view, Speech(f"Find the {rules.COLOURS[thing]} one.")]


def truth(setup: Setup, state: Any) -> list[Block]:
    dials, held = setup.dials, state.tiles.tolist()
    in_view = set((state.position + dials.sights[0]).tolist())
    player = AGENT if dials.compass else Tile(HEADINGS[state.heading])

    def tile_at(index: int) -> Tile:
        tile = WALL if held[index] == rules.WALL else player if index == state.position else EMPTY
        if held[index] >= rules.FIRST_OBJECT:
            tile = swatch(rules.COLOURS[held[index] - rules.FIRST_OBJECT], "diamond")
            tile = tile._replace(occupied=index == state.position)
        return tile._replace(faded=index not in in_view)

    lines = range(dials.margin - 1, dials.side - dials.margin + 1)
    maze = Board([[tile_at(row * dials.side + column) for column in lines] for row in lines])
    found = Meter("Objects reached, of the most possible", state.reached, state.most_reachable)
    wanted = held[state.places[state.requests[state.reached]]] - rules.FIRST_OBJECT
    return [Beside([maze], [_wanted(wanted)], 0.8), found]


def stencil(setup: Setup) -> Stencil:
    dials, sheet = setup.dials, Stencil()
    area, side = dials.window**2, cell_side(dials.window)
    colours = [style.NAMED[name] for name in rules.COLOURS[: dials.objects]]
    for number in range(dials.wanted_start):
        plane, cell = divmod(number, area)
        colour, shape = (colours[plane - 1], "disc") if plane else (style.WALL, None)
        sheet.flag(number, cell_box(cell, dials.window, side), colour, shape)
    sheet.lamps(dials.wanted_start, dials.objects, colours, side=6)
    return sheet


SCENE = Scene(seen, truth, stencil)
