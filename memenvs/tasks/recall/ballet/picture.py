"""Ballet: the stage, and beside it who does which dance."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import EMPTY, Block, Board, Speech, Table, Tile, grid, with_agent
from memenvs.render.scenes import Scene
from memenvs.render.stencil import BRIGHT, Stencil, cell_box, cell_side
from memenvs.tasks.recall.ballet import rules
from memenvs.tasks.recall.ballet.players import scene_in

DANCE_NAMES = tuple(rules.DANCES)
SPOT_LABELS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")


def _cell(spot: int, place: int) -> int:
    row, column = rules.SPOT_CELLS[spot].tolist()
    return int((row + place // 3 - 1) * rules.SIDE + column + place % 3 - 1)


def _stage(places: dict[int, int], row: int, column: int, trails: dict[int, Tile]) -> Board:
    tiles = dict(trails)
    for spot, place in places.items():
        tiles[_cell(spot, place)] = Tile("disc", style.SERIES[spot], SPOT_LABELS[spot])
    player = row * rules.SIDE + column
    tiles[player] = with_agent(tiles.get(player, EMPTY))
    return grid(rules.SIDE, tiles)._replace(side=30)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    scene = scene_in(observation)
    order = "Watch the dancers."
    if scene.dance is not None:
        order = f"Go to the one that danced the {DANCE_NAMES[scene.dance]}."
    return [_stage(scene.places, scene.row, scene.column, {}), Speech(order)]


def truth(setup: Setup, state: Any) -> list[Block]:
    dials = setup.dials
    turn, beat = divmod(state.frame, dials.turn_steps)
    places = dict.fromkeys(state.spots[: dials.cast].tolist(), rules.HOME)
    trails, rows = {}, [["", ""]]
    for dancer in range(dials.dancers):
        spot, routine = int(state.spots[dancer]), rules.ROUTINES[state.dances[dancer]].tolist()
        places[spot] = routine[beat] if dancer == turn and beat < dials.moves else rules.HOME
        for place in routine[: dials.moves if dancer < turn else beat * (dancer == turn)]:
            trails[_cell(spot, place)] = Tile("dot", style.SERIES[spot])
        rows.append([SPOT_LABELS[spot], DANCE_NAMES[state.dances[dancer]]])
    table = Table(rows, marked=[(state.target + 1, 1)])
    return [_stage(places, state.row, state.column, trails), table]


def stencil(setup: Setup) -> Stencil:
    sheet, side = Stencil(), cell_side(rules.SIDE)
    sheet.fill((0, 0, rules.SIDE * side, rules.SIDE * side))
    for number in range(rules.ROW):
        spot, place = divmod(number, rules.PLACES)
        sheet.flag(number, cell_box(_cell(spot, place), rules.SIDE, side), style.SERIES[spot])
    for cell in range(rules.SIDE**2):
        row, column = divmod(cell, rules.SIDE)
        box = cell_box(cell, rules.SIDE, side, inset=1)
        sheet.flag(rules.ROW + row, box, BRIGHT, gate=rules.COLUMN + column)
    sheet.lamps(rules.NAME, setup.dials.repertoire, style.SERIES)
    return sheet


SCENE = Scene(seen, truth, stencil)
