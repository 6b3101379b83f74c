"""What the probes' pictures share: one step's card, beside the stream and what is to be held."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from memenvs.engine import Array, Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import FOG, Block, Board, Meter, Tile, cards, described, swatch
from memenvs.render.scenes import Scene
from memenvs.render.stencil import SMALLEST_SIDE, Stencil
from memenvs.tasks.probes import quiz
from memenvs.tasks.probes.quiz import COLOURS, FIRST_KEY, MARK, NOTHING, VALUES, Flags

ASKED = Tile(label="?", ground=style.LIT)
STRIP = 20  # steps of the stream in a frame
LAMP = SMALLEST_SIDE // VALUES  # pixels

Card = Callable[[Flags, bool], Tile]  # a step's raised flags, and whether it asks


def _item(flags: Flags, asks: bool) -> Tile:
    if not flags:
        return ASKED if asks else FOG
    tile = swatch(COLOURS[flags[0]])
    return tile._replace(ground=style.LIT, shape="diamond") if MARK in flags else tile


def _pair(flags: Flags, asks: bool) -> Tile:
    box = str(flags[-1] - FIRST_KEY + 1) if flags and flags[-1] >= FIRST_KEY else ""
    if flags and flags[0] < VALUES:
        return swatch(COLOURS[flags[0]])._replace(caption=box)
    return (ASKED if asks else Tile("box") if box else FOG)._replace(caption=box)


def _revealed(setup: Setup, state: Any) -> Array:
    out = np.zeros(setup.hidden_size, np.float32)
    setup.task.reveal(state, setup.dials, out)
    return out.reshape(-1, VALUES)


def _boxes(setup: Setup, state: Any) -> Board:
    keys, values = (each.tolist() for each in _revealed(setup, state).nonzero())
    tiles = [
        _pair((value, FIRST_KEY + key), False) for key, value in zip(keys, values, strict=True)
    ]
    return cards(tiles, "In the boxes", across=8 if len(tiles) <= 16 else 16)


def one_card(card: Card) -> Callable[[Setup, Observation], list[Block]]:
    def seen(setup: Setup, observation: Observation) -> list[Block]:
        tile = card(quiz.flags_of(observation), quiz.is_question(observation))
        return [cards([tile], side=130), described(setup, observation, 18)]

    return seen


def stream(card: Card, held: Callable[[Setup, Any], Board]) -> Callable[[Setup, Any], list[Block]]:
    def truth(setup: Setup, state: Any) -> list[Block]:
        now = quiz.seen(state) - 1
        first = now - now % STRIP
        tiles: list[Tile | None] = [None] * STRIP
        for time in range(first, min(first + STRIP, state.written)):
            flags = tuple(flag for flag in state.flags[time].tolist() if flag != NOTHING)
            tile = card(flags, state.answers[time] != NOTHING)
            tiles[time - first] = tile._replace(marked=time == now, faded=time > now)
        return [
            cards(tiles, "The stream", across=STRIP // 2),
            held(setup, state),
            Meter("Right answers that count", state.right, state.scored),
        ]

    return truth


def with_question(sheet: Stencil, setup: Setup) -> Stencil:
    box = (sheet.bottom + 1, 0, 3, SMALLEST_SIDE)
    sheet.fill(box)
    sheet.flag(setup.observation_size - 1, box, style.YELLOW)
    return sheet


def _colour_stencil(setup: Setup) -> Stencil:
    """The colours, then the mark or the keys."""
    sheet, others = Stencil(), setup.observation_size - VALUES - 1
    sheet.lamps(0, VALUES, [style.NAMED[colour] for colour in COLOURS], ["disc"], LAMP)
    sheet.lamps(VALUES, others, side=LAMP if others == 1 else 4)
    return with_question(sheet, setup)


def marked_cards(title: str) -> Scene:
    """The scene of a probe that shows coloured cards, of which the marked ones are to be held."""

    def held(setup: Setup, state: Any) -> Board:
        rows = [row for row in _revealed(setup, state) if row.any()]
        return cards([_item((int(row.argmax()), MARK), False) for row in rows], title)

    return Scene(one_card(_item), stream(_item, held), _colour_stencil)


BOXES = Scene(one_card(_pair), stream(_pair, _boxes), _colour_stencil)
