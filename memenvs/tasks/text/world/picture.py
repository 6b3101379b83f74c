"""What the text games share: the room's description, beside a plan of the house."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from memenvs.engine.setup import Setup
from memenvs.render.blocks import Block, Plan, Room, described
from memenvs.render.scenes import Scene
from memenvs.tasks.text.world.state import CARRIED, CLOSED_DOOR
from memenvs.tasks.text.world.terms import NOTHING


def scene(truth: Callable[[Setup, Any], list[Block]]) -> Scene:
    """A game's scene. What is seen is text, so there is no pixel view."""
    return Scene(lambda setup, seen: [described(setup, seen, 18)], truth, stencil=None)


def plan(setup: Setup, state: Any, notes: Mapping[int, list[str]]) -> Plan:
    """The rooms, each with the names of what matters in it."""
    dials = setup.dials
    rooms, passages = [], []
    built = [room for room, cell in enumerate(state.cell) if cell != NOTHING]
    for index, room in enumerate(built):
        name, (row, column) = dials.stock.rooms[room], divmod(int(state.cell[room]), dials.side)
        rooms.append(Room(row, column, name, ", ".join(notes.get(room, ())), room == state.room))
        for neighbour, door in zip(state.neighbour[room].tolist(), state.door[room], strict=True):
            if neighbour > room:
                passages.append(
                    (index, built.index(neighbour), "closed" * int(door == CLOSED_DOOR))
                )
    return Plan(rooms, passages)


def things_by_room(setup: Setup, state: Any, things: list[int]) -> dict[int, list[str]]:
    """The names of those of the things that lie in each room."""
    found: dict[int, list[str]] = {}
    for thing in things:
        if (room := int(state.thing_room[thing])) not in (CARRIED, NOTHING):
            found.setdefault(room, []).append(setup.dials.stock.things[thing].name)
    return found
