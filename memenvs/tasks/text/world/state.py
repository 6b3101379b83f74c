"""A world's state, and the rules that build a new one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from memenvs.engine import Array, State, array, below, chance, rule
from memenvs.tasks.common import deal
from memenvs.tasks.text.world.dials import WorldDials
from memenvs.tasks.text.world.terms import NOTHING, Kind

INDEX = np.int8  # the dials allow under 128 of anything, and a small state stays in the cache
CARRIED = -2  # in place of a room
NO_DOOR, OPEN_DOOR, CLOSED_DOOR = range(3)


def _fixtures(dials: WorldDials) -> int:
    return len(dials.stock.fixtures)


def _things(dials: WorldDials) -> int:
    return len(dials.stock.things)


def drawn(count: Callable[[Any], int]) -> Any:
    """An array for `choose`: which of the stock are in play. It is empty if all of them are."""
    return array(lambda dials: count(dials) * (count(dials) < count(dials.top)), INDEX)


class World(State):
    room: int  # the player's
    carried: int  # how many things
    event: int
    subject: int  # of the event, or NOTHING
    ending: int  # PLAYING, WON or LOST
    mistakes: int
    points: int
    max_points: int

    rooms: Array = drawn(lambda dials: dials.rooms)
    # Row * side + column, with north in row 0. NOTHING for a room that is not in play.
    cell: Array = array(lambda dials: dials.top.rooms, INDEX)
    room_at: Array = array(lambda dials: dials.side**2, INDEX)  # by cell, or NOTHING
    neighbour: Array = array(lambda dials: (dials.top.rooms, 4), INDEX)  # by direction, or NOTHING
    door: Array = array(lambda dials: (dials.top.rooms, 4), INDEX)

    fixture_room: Array = array(_fixtures, INDEX)
    fixture_slot: Array = array(_fixtures, INDEX)  # its rank among the fixtures of its room
    closed: Array = array(_fixtures, bool)
    locked: Array = array(_fixtures, bool)
    key_for: Array = array(_fixtures, INDEX)  # the thing that unlocks it, or NOTHING

    thing_room: Array = array(_things, INDEX)  # or CARRIED, or NOTHING once it is gone
    thing_fixture: Array = array(_things, INDEX)  # what it is on or was taken from, or NOTHING
    found: Array = array(_things, bool)  # it has earned its point for being picked up

    order: Array = array(lambda dials: max(dials.rooms, dials.subjects), INDEX)  # see `draw_order`


@rule
def draw_order(state: World, count: int) -> None:
    """Put 0 to count - 1 at the front of `state.order`, shuffled."""
    deal(state, state.order[:count])


@rule
def choose(state: World, chosen: Array, first: int, end: int, fixed: int) -> None:
    """Fill an array with rising numbers from first to end - 1: `fixed` in a row, then at random."""
    filled = 0
    for number in range(first, end):
        missing = len(chosen) - filled
        if missing and (filled < fixed or below(state, end - number) < missing):
            chosen[filled] = number
            filled += 1


@rule
def nth(chosen: Array, index: int) -> int:
    """The place in the stock of one of the things that a `drawn` array has in play."""
    return int(chosen[index]) if len(chosen) else index


@rule
def build_house(state: World, dials: WorldDials, needed: int) -> None:
    """Lay out the rooms and stand the player in one. No fixture or thing is placed yet.

    The stock's first `needed` rooms are always among them, as far as there is space.
    """
    for _ in range(dials.split_index):  # so that one seed gives each split a different world
        below(state, 2)
    for cell in range(len(state.room_at)):
        state.room_at[cell] = NOTHING
    choose(state, state.rooms, 0, dials.top.rooms, needed)
    for room in range(len(state.cell)):
        state.cell[room] = NOTHING
        for direction in range(4):
            state.neighbour[room, direction] = NOTHING
    for fixture in range(len(state.fixture_room)):
        state.fixture_room[fixture] = state.key_for[fixture] = NOTHING
    for thing in range(len(state.thing_room)):
        state.thing_room[thing] = state.thing_fixture[thing] = NOTHING
    _grow_tree(state, dials)
    _add_loops(state, dials)
    state.room = nth(state.rooms, below(state, dials.rooms))
    state.subject = NOTHING


@rule
def install(state: World, dials: WorldDials, fixture: int, room: int) -> None:
    """Stand a fixture in a room, shut. Call it for the fixtures in order of their index."""
    for earlier in range(fixture):
        state.fixture_slot[fixture] += state.fixture_room[earlier] == room
    state.fixture_room[fixture] = room
    kind = dials.fixture_kinds[fixture]
    state.locked[fixture] = kind == Kind.LOCKER
    state.closed[fixture] = (kind == Kind.LOCKER) | (kind == Kind.CONTAINER)


@rule
def stow(state: World, thing: int, fixture: int) -> None:
    """Place a thing on or in a fixture."""
    state.thing_room[thing] = state.fixture_room[fixture]
    state.thing_fixture[thing] = fixture


@rule
def in_sight(state: World, thing: int) -> bool:
    """Whether a thing is carried, or in this room and not shut away."""
    if state.thing_room[thing] != state.room:
        return bool(state.thing_room[thing] == CARRIED)
    fixture = state.thing_fixture[thing]
    return bool(fixture == NOTHING or not state.closed[fixture])


@rule
def _grow_tree(state: World, dials: WorldDials) -> None:
    draw_order(state, dials.rooms)  # names say nothing about the layout
    for index in range(dials.rooms):
        state.order[index] = nth(state.rooms, int(state.order[index]))
    state.cell[state.order[0]] = below(state, len(state.room_at))
    state.room_at[state.cell[state.order[0]]] = state.order[0]
    built = 1
    while built < dials.rooms:
        room = int(state.order[below(state, built)])
        direction = below(state, 4)
        cell = _next_cell(state, dials, room, direction)
        if cell != NOTHING and state.room_at[cell] == NOTHING:
            state.cell[state.order[built]] = cell
            state.room_at[cell] = state.order[built]
            _join(state, dials, room, direction)
            built += 1


@rule
def _add_loops(state: World, dials: WorldDials) -> None:
    for _ in range(dials.loops):
        walls, chosen = 0, NOTHING
        for index in range(dials.rooms):
            room = nth(state.rooms, index)
            for direction in range(2):  # north and east, to meet each wall once
                cell = _next_cell(state, dials, room, direction)
                if cell != NOTHING and state.room_at[cell] != state.neighbour[room, direction]:
                    walls += 1
                    if below(state, walls) == 0:
                        chosen = 2 * room + direction
        if walls == 0:
            return
        _join(state, dials, chosen // 2, chosen % 2)


@rule
def _next_cell(state: World, dials: WorldDials, room: int, direction: int) -> int:
    row = int(state.cell[room]) // dials.side + int(direction == 2) - int(direction == 0)
    column = int(state.cell[room]) % dials.side + int(direction == 1) - int(direction == 3)
    if min(row, column) < 0 or max(row, column) >= dials.side:
        return NOTHING
    return row * dials.side + column


@rule
def _join(state: World, dials: WorldDials, room: int, direction: int) -> None:
    other = state.room_at[_next_cell(state, dials, room, direction)]
    back = (direction + 2) % 4
    state.neighbour[room, direction] = other
    state.neighbour[other, back] = room
    if chance(state, dials.doors):
        state.door[room, direction] = state.door[other, back] = CLOSED_DOOR
