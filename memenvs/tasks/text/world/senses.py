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
from memenvs.tasks.text.world.state import CARRIED, CLOSED_DOOR, NO_DOOR, World
from memenvs.tasks.text.world.terms import FIRST_SLOT, LOOSE, NOTHING, Verb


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
    here, fixture_room, lids = out[starts[FIXTURES] :], state.fixture_room, dials.lids
    for fixture in range(len(fixture_room)):
        here[fixture] = fixture_room[fixture] == room
    for index in range(len(lids)):
        fixture = lids[index]
        present = fixture_room[fixture] == room
        out[starts[CLOSED] + fixture] = present & state.closed[fixture]
        out[starts[LOCKED] + fixture] = present & state.locked[fixture]
    things, thing_room = out[starts[THINGS] :], state.thing_room
    count = len(thing_room)
    for thing in range(count):
        things[thing] = thing_room[thing] == CARRIED
    for thing in range(count):
        if thing_room[thing] == room:
            holder = state.thing_fixture[thing]
            if holder == NOTHING:
                things[LOOSE * count + thing] = 1
            else:
                spot = FIRST_SLOT + int(state.fixture_slot[holder])
                things[spot * count + thing] = not state.closed[holder]


@rule
def holds(observation: Observation, dials: WorldDials, thing: int) -> bool:
    return bool(observation[dials.starts[THINGS] + thing] > 0)


@rule
def mask_world(observation: Observation, dials: WorldDials, out: Array) -> int:
    """Mark the shared commands that would not be refused, and return how many things are held.

    It reads the observation alone, so it cannot tell which key fits. `look` and `inventory` show
    nothing new and stay masked; a game in which nothing else may be possible calls `offer_look`.
    The loops avoid branches on what is in the room, which a processor cannot predict.
    """
    starts, first = dials.starts, dials.first_actions
    for direction in range(4):
        shut = observation[starts[CLOSED_DOORS] + direction]
        out[first[Verb.GO.value, direction]] = observation[starts[EXITS] + direction] > shut
        if dials.doors > 0:
            has_door = observation[starts[DOORS] + direction]
            out[first[Verb.OPEN_DOOR.value, direction]] = shut > 0
            out[first[Verb.CLOSE_DOOR.value, direction]] = has_door > shut
    has_key = False
    for key in range(dials.key_count):
        has_key |= holds(observation, dials, key)
    here, closed = observation[starts[FIXTURES] :], observation[starts[CLOSED] :]
    locked, lids = observation[starts[LOCKED] :], dials.lids
    for index in range(len(lids)):
        fixture = lids[index]
        out[first[Verb.OPEN.value, fixture]] = closed[fixture] > locked[fixture]
        out[first[Verb.CLOSE.value, fixture]] = here[fixture] > closed[fixture]
        if dials.key_count:
            out[first[Verb.UNLOCK.value, fixture]] = has_key & (locked[fixture] > 0)
    return _mask_things(observation, dials, out)


@rule
def _mask_things(observation: Observation, dials: WorldDials, out: Array) -> int:
    """Mark take, drop and read."""
    first, count, portables = dials.first_actions, len(dials.thing_kinds), dials.portables
    things = observation[dials.starts[THINGS] :]
    takes, drops = out[first[Verb.TAKE.value, 0] :], out[first[Verb.DROP.value, 0] :]
    carried = 0
    for thing in range(portables):
        drops[thing] = things[thing] > 0
        carried += int(things[thing] > 0)
    for spot in range(LOOSE, dials.spots):
        lying = things[spot * count :]
        for thing in range(portables):
            takes[thing] |= lying[thing] > 0
    notes = dials.notes
    for index in range(len(notes)):
        out[first[Verb.READ.value, notes[index]]] = takes[notes[index]] | drops[notes[index]]
    if portables < count:
        reads = out[first[Verb.READ.value, portables] :]
        pinned = things[LOOSE * count + portables :]
        for notice in range(count - portables):
            reads[notice] = pinned[notice] > 0
    if carried >= dials.hands:
        for thing in range(portables):
            takes[thing] = 0
    return carried


@rule
def offer_look(dials: WorldDials, out: Array) -> None:
    """Unmask `look` if nothing else is possible, so that a mask is never empty."""
    for action in range(len(out)):
        if out[action]:
            return
    out[dials.first_actions[Verb.LOOK.value, 0]] = 1


@rule
def reveal_world(state: World, dials: WorldDials, out: Observation) -> int:
    """Write the map and where everything is, and return the next free index."""
    at = 0
    for room in range(len(state.cell)):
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
    if room >= 0 and state.cell[room] != NOTHING:
        out[at] = (state.cell[room] // dials.side + 1) / dials.top.side
        out[at + 1] = (state.cell[room] % dials.side + 1) / dials.top.side
