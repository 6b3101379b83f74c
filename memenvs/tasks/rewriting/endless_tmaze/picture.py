"""EndlessTMaze: the corridor runs up the page to its junction."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import (
    AGENT,
    EMPTY,
    FOG,
    Beside,
    Block,
    Board,
    Meter,
    Tile,
    cards,
    described,
)
from memenvs.render.scenes import Scene
from memenvs.render.stencil import Stencil
from memenvs.tasks.rewriting.color_cubes.rules import COLORS
from memenvs.tasks.rewriting.endless_tmaze import rules
from memenvs.tasks.rewriting.endless_tmaze.rules import NO_COLOR, Action

MOST_CELLS = 16  # a longer corridor is drawn to scale
SIGNS = {
    rules.NO_SIGN: FOG._replace(caption="none"),
    Action.LEFT: Tile("left", style.BLUE, caption="left"),
    Action.RIGHT: Tile("right", style.ORANGE, caption="right"),
    rules.CANCEL: Tile("wrong", style.RED, caption="cancel"),
}


def _sign(sign: int, color: int) -> Tile:
    if color == NO_COLOR:
        return SIGNS[sign]
    tile = SIGNS[sign] if sign else Tile("disc", label="?")
    return tile._replace(colour=style.NAMED[COLORS[color]], caption=COLORS[color])


def _corridor(position: int, length: int, floor: Tile, arms: tuple[Tile, Tile]) -> Board:
    cells = min(length, MOST_CELLS)
    here = position * cells // length
    path = [AGENT if cell == here else floor for cell in range(cells, -1, -1)]
    junction = [arms[0], floor, path[0], floor, arms[1]]
    stem = ([None, None, tile, None, None] for tile in path[1:])
    return Board([junction, *stem], side=min(40, 270 // (cells + 1)))


def _piles(dials: rules.MazeDials, state: Any) -> Board:
    rows = [
        [
            _sign(sign, color if dials.colors_shown else NO_COLOR)._replace(
                caption="", faded=level > 0
            )
            if sign
            else EMPTY
            for level, sign in enumerate(state.piles[color].tolist())
        ]
        for color in sorted(state.colors[: dials.cues].tolist())
    ]
    return Board(rows, "Signs, newest first", side=32)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    sight = rules.sight(observation, setup.dials)
    sign = cards([_sign(sight.sign, sight.color)], "Sign", side=120)
    corridor = _corridor(sight.position, setup.dials.length, FOG, (FOG, FOG))
    return [Beside([corridor], [sign], share=0.58), described(setup, observation)]


def truth(setup: Setup, state: Any) -> list[Block]:
    dials = setup.dials
    way_on, dead_end = Tile("tick", style.GREEN), Tile("wrong", style.RED)
    arms = (way_on, dead_end) if state.cue == Action.LEFT else (dead_end, way_on)
    signs = cards([SIGNS[state.cue]], "The latest sign", side=120)
    if dials.piled:
        signs = _piles(dials, state)
        if state.position < state.length:  # the turn is not settled yet
            arms = (EMPTY, EMPTY)
    passed = Meter("Corridors passed", state.passed, dials.most_corridors)
    corridor = _corridor(state.position, state.length, EMPTY, arms)
    return [Beside([corridor], [signs], share=0.58), passed]


def stencil(setup: Setup) -> Stencil:
    dials, sheet = setup.dials, Stencil()
    sheet.flag(rules.CUE_LEFT, (1, 1, 16, 16), style.CYAN, "left")
    sheet.flag(rules.CUE_RIGHT, (1, 19, 16, 16), style.ORANGE, "right")
    sheet.bar(rules.POSITION, (22, 0, 10, 30))
    if dials.show_junction:
        sheet.flag(rules.AT_JUNCTION, (18, 31, 18, 5), style.GREEN)
    if dials.depth > 1:
        sheet.flag(dials.cancel_column, (1, 10, 16, 16), style.RED, "wrong")
    sheet.lamps(dials.color_column, dials.colors_shown, [style.NAMED[name] for name in COLORS])
    return sheet


SCENE = Scene(seen, truth, stencil)
