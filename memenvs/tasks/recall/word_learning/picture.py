"""WordLearning: the objects in view, and the names that were given."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import Block, Board, Meter, Speech, Text, Tile, cards, swatch
from memenvs.render.scenes import Scene
from memenvs.render.stencil import Stencil
from memenvs.tasks.recall.word_learning import rules

SHAPE_OF = {"cone": "up"}


def _object(thing: int, caption: str = "") -> Tile:
    if thing < rules.FAMILIAR:
        return Tile(label=rules.OBJECTS[thing], caption=caption)
    colour, shape = rules.OBJECTS[thing].split()
    return swatch(colour, SHAPE_OF.get(shape, shape))._replace(caption=caption)


def _shelf(tiles: list[Tile], title: str) -> Board:
    return cards(tiles, title, side=130, across=4 if len(tiles) <= 8 else 6)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    things, word, asking = rules.scene_in(observation, setup.dials)
    said = f"Lift the {rules.WORDS[word]}." if asking else f"This is a {rules.WORDS[word]}."
    return [_shelf([_object(thing) for thing in things], "In view"), Speech(said, 22)]


def truth(setup: Setup, state: Any) -> list[Block]:
    tiles = []
    for pair in range(setup.dials.words):
        word = rules.FAMILIAR + int(state.names[pair])
        tile = _object(rules.FAMILIAR + int(state.objects[pair]), rules.WORDS[word])
        tiles.append(tile._replace(ground=style.LIT, marked=True) if word == state.word else tile)
    note = "Familiar things are a distraction." if state.word < rules.FAMILIAR else ""
    right = Meter("Right answers", state.correct, setup.dials.asked)
    return [_shelf(tiles, "The names of this episode"), Text(note), right]


def stencil(setup: Setup) -> Stencil:
    sheet, kinds = Stencil(), setup.dials.kinds
    tiles = [_object(thing) for thing in range(kinds)]
    colours = [tile.colour if tile.shape else style.GREY for tile in tiles]
    sheet.lamps(0, kinds, colours, [tile.shape for tile in tiles], side=6)
    sheet.lamps(kinds, kinds)
    sheet.flag(2 * kinds, (sheet.bottom + 1, 0, 3, 36), style.YELLOW)
    return sheet


SCENE = Scene(seen, truth, stencil)
