"""Fetch, and so the lifelong suites: the room, and the order that was shown once."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import EMPTY, FOG, WALL, Block, Board, Speech, Tile, grid, with_agent
from memenvs.render.scenes import Scene
from memenvs.render.stencil import BRIGHT, Stencil, cell_box, cell_side
from memenvs.tasks.recall.fetch import rules
from memenvs.tasks.recall.fetch.scene import attributes, cells_in_sight, scene_in
from memenvs.tasks.recall.fetch.words import kind_name

SHAPE_OF = {"ball": "disc", "box": "cube"}
SHELF = Tile("cube", style.GREY, "?")


def _thing(kind: int) -> Tile:
    colour, material, shape = attributes(kind)
    hue, name = rules.COLOURS[colour], rules.SHAPES[shape]
    initials = hue[0].upper() + rules.MATERIALS[material][0]
    return Tile(SHAPE_OF.get(name, name), style.NAMED[hue], badge=initials)


def _bin(index: int | None) -> Tile:
    return Tile("bin", style.PURPLE, "?" if index is None else rules.BIN_LABELS[index])


def _room(size: int, tiles: dict[int, Tile], position: int, rest: Tile) -> Board:
    tiles[position] = with_agent(tiles[position])
    return grid(size, tiles, rest)._replace(side=max(1, 266 // size))


def _order(items: list[tuple[int, int]]) -> str:
    return "; ".join(f"{kind_name(kind)} to bin {rules.BIN_LABELS[to]}" for kind, to in items)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    scene = scene_in(observation, setup.dials)
    tiles = dict.fromkeys(cells_in_sight(scene.position, setup.dials), EMPTY)
    for cells, tile in ((scene.walls, WALL), (scene.shelves, SHELF), (scene.bins, _bin(None))):
        tiles |= dict.fromkeys(cells, tile)
    notes = [f"Order: {_order(scene.order)}."] if scene.order else []
    if scene.kind_here is not None:
        tiles[scene.position] = _thing(scene.kind_here)
        notes.append(f"On this shelf: {kind_name(scene.kind_here)}.")
    if scene.bin_here is not None:
        tiles[scene.position] = _bin(scene.bin_here)
        notes.append(f"This is bin {rules.BIN_LABELS[scene.bin_here]}.")
    notes += ["You carry something."] * scene.carrying + ["You cannot move yet."] * scene.waiting
    return [_room(setup.dials.side, tiles, scene.position, FOG), Speech(" ".join(notes), 15)]


def truth(setup: Setup, state: Any) -> list[Block]:
    in_sight, tiles = set(cells_in_sight(state.position, setup.dials)), {}
    for cell, held in enumerate(state.plan.tolist()):
        tile = WALL if held == rules.WALL else EMPTY
        if held >= rules.BIN:
            tile = _bin(held - rules.BIN)
        elif held >= rules.SHELF:
            tile = _thing(int(state.kinds[held - rules.SHELF]))
        tiles[cell] = tile._replace(faded=cell not in in_sight)
    kinds = state.kinds[state.ordered_shelves].tolist()
    left = list(zip(kinds, state.ordered_bins.tolist(), strict=True))[state.delivered :]
    order = Speech(f"To do: {_order(left)}." if left else "All delivered.", 15)
    for cell, held in enumerate(state.plan.tolist()) if left else ():
        if held in (rules.SHELF + state.ordered_shelves[state.delivered], rules.BIN + left[0][1]):
            tiles[cell] = tiles[cell]._replace(ground=style.LIT, marked=True, faded=False)
    return [_room(setup.dials.side, tiles, state.position, EMPTY), order]


def stencil(setup: Setup) -> Stencil:
    dials, sheet = setup.dials, Stencil()
    side = cell_side(dials.side)
    sheet.fill((0, 0, dials.side * side, dials.side * side))
    colours = (style.WALL, style.ORANGE, style.CYAN, BRIGHT)  # in the order of the planes
    for number in range(dials.order_at):
        plane, cell = divmod(number, dials.cells)
        box = cell_box(cell, dials.side, side, inset=int(plane == rules.PLAYER))
        sheet.flag(number, box, colours[plane])
    hues = [style.NAMED[name] for name in rules.COLOURS]
    lamps = [*hues, *[style.GREY] * rules.VALUES, *[BRIGHT] * rules.VALUES]
    lamps += [style.CYAN] * dials.top.bins
    for first in range(dials.order_at, dials.flags_at, dials.item_size):
        sheet.lamps(first, dials.item_size, lamps)
    sheet.lamps(dials.flags_at, 2, (style.YELLOW, style.PINK))
    return sheet


SCENE = Scene(seen, truth, stencil)
