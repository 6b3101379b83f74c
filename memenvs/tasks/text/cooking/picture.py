"""Cooking: where the ingredients are, and the recipe with what has been done of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from memenvs.engine.setup import Setup
from memenvs.render.blocks import Block, Table
from memenvs.tasks.text.world import picture as house
from memenvs.tasks.text.world.terms import CUTS, HEATS, NOTHING


def truth(setup: Setup, state: Any) -> list[Block]:
    ingredients = np.flatnonzero((state.wanted != NOTHING).any(axis=1)).tolist()
    rows, done = [["recipe", "cut", "heat"]], []
    for food in ingredients:
        rows.append([setup.dials.stock.things[food].name])
        for stage, names in enumerate((CUTS, HEATS)):
            method = state.wanted[food, stage]
            rows[-1].append("-" if method == NOTHING else names[method])
            if state.done[food, stage] == method:
                done.append((len(rows) - 1, 1 + stage))
    plan = house.plan(setup, state, house.things_by_room(setup, state, ingredients))
    return [plan._replace(title="Rooms and ingredients"), Table(rows, struck=done)]


SCENE = house.scene(truth)
