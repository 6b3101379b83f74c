"""What a world shows: the observation, the action mask and the "state" view's extra numbers."""

from __future__ import annotations

from memenvs.engine import LOST, WON, Array, Observation, rule
from memenvs.tasks.text.world.dials import (
    CLOSED,
    CLOSED_DOORS,
    DOORS,
    ENDING,
    EVENT,
    EXITS,
    FIXTURES,
    LOCKED,
    ROOM,
    SUBJECT,
    THINGS,
    WorldDials,
)
from memenvs.tasks.text.world.state import CARRIED, CLOSED_DOOR, NO_DOOR, World, in_sight
from memenvs.tasks.text.world.terms import FIRST_SLOT, HELD, LOOSE, NOTHING, Kind, Verb


@rule
def observe_world(state: World, dials: WorldDials, out: Observation) -> None:
    """Fill every section but PREPARATION and WRITING."""
    starts = dials.starts
    out[starts[EVENT] + state.event] = 1
    if state.subject != NOTHING:
        out[starts[SUBJECT] + state.subject] = 1
    out[starts[ENDING]] = state.ending == WON
    out[starts[ENDING] + 1] = state.ending == LOST
    room = state.room
    out[starts[ROOM] + room] = 1
    for direction in range(4):
        out[starts[EXITS] + direction] = state.neighbour[room, direction] != NOTHING
        out[starts[DOORS] + direction] = state.door[room, direction] != NO_DOOR
        out[starts[CLOSED_DOORS] + direction] = state.door[room, direction] == CLOSED_DOOR
    fixture_room, thing_room = state.fixture_room, state.thing_room
    for fixture in range(len(fixture_room)):
        if fixture_room[fixture] == room:
            out[starts[FIXTURES] + fixture] = 1
            out[starts[CLOSED] + fixture] = state.closed[fixture]
            out[starts[LOCKED] + fixture] = state.locked[fixture]
    things, spots = out[starts[THINGS] :], dials.spots
    for thing in range(len(thing_room)):
        if thing_room[thing] == CARRIED:
            things[thing * spots + HELD] = 1
        elif thing_room[thing] == room and in_sight(state, thing):
            holder = state.thing_fixture[thing]
            spot = LOOSE if holder == NOTHING else FIRST_SLOT + int(state.fixture_slot[holder])
            things[thing * spots + spot] = 1


@rule
def holds(observation: Observation, dials: WorldDials, thing: int) -> bool:
    return bool(observation[dials.starts[THINGS] + thing * dials.spots + HELD] > 0)


@rule
def mask_world(observation: Observation, dials: WorldDials, out: Array) -> None:
    """Mark the shared commands that would not be refused.

    It reads the observation alone, so it cannot tell which key fits. `look` and `inventory` show
    nothing new and stay masked; a game in which nothing else may be possible calls `offer_look`.
    """
    starts, first = dials.starts, dials.first_actions
    for direction in range(4):
        shut = observation[starts[CLOSED_DOORS] + direction] > 0
        if observation[starts[EXITS] + direction] > 0 and not shut:
            out[first[Verb.GO.value, direction]] = 1
        if dials.doors > 0 and observation[starts[DOORS] + direction] > 0:
            out[first[Verb.OPEN_DOOR.value if shut else Verb.CLOSE_DOOR.value, direction]] = 1
    has_key = _mask_things(observation, dials, out)
    here = observation[starts[FIXTURES] : starts[FIXTURES + 1]]
    for fixture in range(len(here)):
        if here[fixture] > 0:
            verb = Verb.OPEN if observation[starts[CLOSED] + fixture] > 0 else Verb.CLOSE
            if observation[starts[LOCKED] + fixture] > 0:
                verb = Verb.UNLOCK
            if first[verb.value, fixture] != NOTHING and (has_key or verb != Verb.UNLOCK):
                out[first[verb.value, fixture]] = 1


@rule
def _mask_things(observation: Observation, dials: WorldDials, out: Array) -> bool:
    """Mark take, drop and read, and return whether a key is in hand."""
    first, kinds, spots = dials.first_actions, dials.thing_kinds, dials.spots
    things = observation[dials.starts[THINGS] : dials.starts[THINGS + 1]]
    carried, has_key = 0, False
    if dials.hands < len(kinds):
        for thing in range(len(kinds)):
            carried += int(things[thing * spots + HELD] > 0)
    for index in range(len(things)):
        if things[index] > 0:
            thing, spot = divmod(index, spots)
            if first[Verb.READ.value, thing] != NOTHING:
                out[first[Verb.READ.value, thing]] = 1
            if kinds[thing] == Kind.NOTICE:
                continue
            if spot == HELD:
                out[first[Verb.DROP.value, thing]] = 1
                has_key |= kinds[thing] == Kind.KEY
            elif carried < dials.hands:
                out[first[Verb.TAKE.value, thing]] = 1
    return has_key


@rule
def offer_look(dials: WorldDials, out: Array) -> None:
    """Unmask `look` if nothing else is possible, so that a mask is never empty."""
    for action in range(len(out)):
        if out[action]:
            return
    out[dials.first_actions[Verb.LOOK.value, 0]] = 1


def revealed_size(dials: WorldDials) -> int:
    """The numbers that `reveal_world` writes."""
    return 10 * dials.rooms + 4 * len(dials.stock.fixtures) + 6 * len(dials.stock.things)


@rule
def reveal_world(state: World, dials: WorldDials, out: Observation) -> int:
    """Write the map and where everything is, and return the next free index."""
    at = 0
    for room in range(dials.rooms):
        _locate(state, dials, room, out, at)
        for direction in range(4):
            out[at + 2 + direction] = state.neighbour[room, direction] != NOTHING
            out[at + 6 + direction] = state.door[room, direction] == CLOSED_DOOR
        at += 10
    for fixture in range(len(state.fixture_room)):
        _locate(state, dials, int(state.fixture_room[fixture]), out, at)
        out[at + 2] = state.closed[fixture]
        out[at + 3] = state.locked[fixture]
        at += 4
    for thing in range(len(state.thing_room)):
        _locate(state, dials, int(state.thing_room[thing]), out, at)
        out[at + 2] = state.thing_room[thing] >= 0
        out[at + 3] = state.thing_room[thing] == CARRIED
        out[at + 4] = (state.thing_fixture[thing] + 1) / len(state.fixture_room)
        out[at + 5] = state.found[thing]
        at += 6
    return at


@rule
def _locate(state: World, dials: WorldDials, room: int, out: Observation, at: int) -> None:
    if room >= 0:
        out[at] = (state.cell[room] // dials.side + 1) / dials.side
        out[at + 1] = (state.cell[room] % dials.side + 1) / dials.side
