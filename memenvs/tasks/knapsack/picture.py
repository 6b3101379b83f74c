"""OpaqueKnapsack: the last result, beside every item's hidden facts."""

from __future__ import annotations

import math
from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import Block, Meter, Tile, cards, described
from memenvs.render.scenes import Scene
from memenvs.tasks.knapsack.state import LETTERS

PER_PAGE = 40
KEY = "Class and value/weight of each item. Filled if allowed, dim until inspected."


def seen(setup: Setup, observation: Observation) -> list[Block]:
    return [described(setup, observation, 22)]


def _item(state: Any, item: int) -> Tile:
    kind = state.item_classes[item]
    return Tile(
        "cube" if state.allowed[kind] else None,
        style.BLUE,
        LETTERS[kind],
        style.LIT if state.taken[item] else style.FLOOR,
        marked=bool(state.taken[item]),
        badge="in" if state.taken[item] else "",
        occupied=item == state.item,
        faded=not state.inspected[item],
        caption=f"{state.values[item]}/{state.weights[item]}",
    )


def truth(setup: Setup, state: Any) -> list[Block]:
    first = max(0, state.item) // PER_PAGE * PER_PAGE if state.item < state.count else 0
    tiles = [_item(state, item) for item in range(first, min(state.count, first + PER_PAGE))]
    title = KEY if state.count <= PER_PAGE else f"Items from {first}. {KEY}"
    return [
        cards(tiles, title, side=56, across=max(4, math.isqrt(2 * len(tiles)) + 1)),
        Meter("Load", state.load, state.capacity),
        Meter("Value, of the best possible", state.held_value, state.optimum),
    ]


SCENE = Scene(seen, truth, stencil=None)
