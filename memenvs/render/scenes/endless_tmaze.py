"""EndlessTMaze: the corridor runs to the right, so a left turn is up."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import (
    AGENT,
    EMPTY,
    FOG,
    Block,
    Board,
    Scene,
    Text,
    Tile,
    cards,
    described,
)
from memenvs.render.stencil import Stencil
from memenvs.tasks.rewriting import endless_tmaze as maze

MOST_CELLS = 20  # a longer corridor is drawn to scale
SIGNS = {
    maze.Action.LEFT: Tile("left", style.BLUE, caption="left"),
    maze.Action.RIGHT: Tile("right", style.ORANGE, caption="right"),
}


def _corridor(position: int, length: int, floor: Tile, arms: list[Tile | None]) -> Board:
    """The corridor, ending in the left and the right arm of its junction."""
    cells = min(length, MOST_CELLS)
    here = -(-position * (cells - 1) // max(1, length - 1)) if position < length else cells
    hole: list[Tile | None] = [None] * cells
    path = [AGENT if cell == max(here, min(position, 1)) else floor for cell in range(cells + 1)]
    return Board([[*hole, arms[0]], path, [*hole, arms[1]]], side=32)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    cue = maze.cue_in(observation)
    position = maze.position_in(observation, setup.dials)
    sign = SIGNS[cue] if cue else FOG._replace(caption="no sign")
    return [
        cards([sign], "Sign", side=72),
        _corridor(position, setup.dials.length, FOG, [FOG, FOG]),
        described(setup, observation),
    ]


def truth(setup: Setup, state: Any) -> list[Block]:
    way_on = Tile("tick", style.GREEN, ground=style.LIT)
    dead_end = Tile("wrong", style.RED)
    left = state.cue == maze.Action.LEFT
    arms: list[Tile | None] = [way_on, dead_end] if left else [dead_end, way_on]
    corridors = "" if setup.dials.endless else f" of {setup.dials.corridors}"
    return [
        cards([SIGNS[maze.Action(state.cue)]], "The latest sign", side=72),
        _corridor(state.position, state.length, EMPTY, arms),
        Text(f"Corridors passed: {state.passed}{corridors}."),
    ]


def stencil(setup: Setup) -> Stencil:
    sheet = Stencil(36, 36)
    sheet.flag(maze.CUE_LEFT, (1, 1, 16, 16), style.CYAN, "left")
    sheet.flag(maze.CUE_RIGHT, (1, 19, 16, 16), style.ORANGE, "right")
    sheet.bar(maze.POSITION, (22, 0, 10, 30))
    if setup.dials.show_junction:
        sheet.flag(maze.AT_JUNCTION, (18, 31, 18, 5), style.GREEN)
    return sheet


SCENE = Scene(seen, truth, stencil)
