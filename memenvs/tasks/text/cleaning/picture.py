"""Cleaning: where the misplaced things are, and where each belongs."""

from __future__ import annotations

from typing import Any

from memenvs.engine.setup import Setup
from memenvs.render.blocks import Block, Table
from memenvs.tasks.text.world import picture as house
from memenvs.tasks.text.world.state import CARRIED

MOST_LISTED = 3


def truth(setup: Setup, state: Any) -> list[Block]:
    stock = setup.dials.stock
    astray = [
        thing
        for thing, home in enumerate(state.home.tolist())
        if state.thing_fixture[thing] != home or state.thing_room[thing] == CARRIED
    ]
    astray.sort(key=lambda thing: bool(state.thing_room[thing] != CARRIED))
    rows = [["misplaced", "home", "room"]]
    for thing in astray[:MOST_LISTED]:
        home = state.home[thing]
        room = stock.rooms[state.fixture_room[home]]
        rows.append([stock.things[thing].name, stock.fixtures[home].name, room])
    rows += [["", "", ""]] * (1 + MOST_LISTED - len(rows))
    plan = house.plan(setup, state, house.things_by_room(setup, state, sorted(astray)))
    return [plan._replace(title=f"Misplaced things: {len(astray)}"), Table(rows)]


SCENE = house.scene(truth)
