"""OrderRecall: one symbol or one question, beside the whole sequence."""

from __future__ import annotations

import math
from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import Block, Meter, Tile, cards, described
from memenvs.render.scenes import Scene
from memenvs.render.stencil import Stencil
from memenvs.tasks.recall.order_recall.rules import LETTERS, pair_in, spelt, symbol_in

MOST_SEGMENTS = 256  # a longer sequence is shown in part


def seen(setup: Setup, observation: Observation) -> list[Block]:
    if (symbol := symbol_in(observation, setup.dials)) is not None:
        tile = Tile("cube", style.SERIES[symbol % len(style.SERIES)], LETTERS[symbol])
        shown = cards([tile], "Now", side=130)
    else:
        pair = zip(pair_in(observation, setup.dials), ("left", "right"), strict=True)
        tiles = [Tile(label=spelt(segment), caption=side) for segment, side in pair]
        shown = cards(tiles, "Now", side=130)
    return [shown, described(setup, observation)]


def truth(setup: Setup, state: Any) -> list[Block]:
    dials = setup.dials
    showing = state.position // dials.width
    lit = {showing} if showing < dials.length else {state.left, state.right}
    first = min(lit) // MOST_SEGMENTS * MOST_SEGMENTS
    tiles = [
        Tile(
            label=spelt(state.sequence[index].tolist()),
            ground=style.LIT if index in lit else style.FLOOR,
            marked=index in lit,
            faded=index > showing,
        )
        for index in range(first, min(dials.length, first + MOST_SEGMENTS))
    ]
    sequence = cards(tiles, "The sequence", side=80, across=max(3, math.isqrt(3 * len(tiles) // 2)))
    return [sequence, Meter("Right answers", state.correct, dials.questions)]


def stencil(setup: Setup) -> Stencil:
    sheet, dials = Stencil(), setup.dials
    sheet.lamps(0, dials.symbols, style.SERIES, side=6)
    sheet.lamps(dials.symbols, 1)
    for place in range(2 * dials.width):
        sheet.lamps(dials.question_start + place * dials.symbols, dials.symbols, style.SERIES)
    return sheet


SCENE = Scene(seen, truth, stencil)
