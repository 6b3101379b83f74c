"""What commands do to a world. Each helper returns the event; the games award the points."""

from __future__ import annotations

from memenvs.engine import rule
from memenvs.tasks.text.world.dials import WorldDials
from memenvs.tasks.text.world.state import CARRIED, CLOSED_DOOR, NO_DOOR, OPEN_DOOR, World, in_sight
from memenvs.tasks.text.world.terms import NOTHING, Event, Kind, Verb


@rule
def perform(state: World, dials: WorldDials, action: int) -> Event:
    """Carry out any command but the kitchen's."""
    verb, subject = dials.meanings[action, 0], int(dials.meanings[action, 1])
    if verb == Verb.GO:
        return _go(state, subject)
    if (verb == Verb.OPEN_DOOR) | (verb == Verb.CLOSE_DOOR):
        return _swing_door(state, subject, verb == Verb.CLOSE_DOOR)
    if (verb == Verb.OPEN) | (verb == Verb.CLOSE):
        return _swing_lid(state, subject, verb == Verb.CLOSE)
    if verb == Verb.UNLOCK:
        return _unlock(state, dials, subject)
    if verb == Verb.TAKE:
        return _take(state, dials, subject)
    if (verb == Verb.DROP) | (verb == Verb.PUT):
        fixture = int(dials.meanings[action, 2]) if verb == Verb.PUT else NOTHING
        return _put(state, subject, fixture)
    if verb == Verb.READ:
        return _read(state, dials, subject)
    return Event.LOOKED if verb == Verb.LOOK else Event.CHECKED


@rule
def report(state: World, dials: WorldDials, action: int, event: Event) -> None:
    """Record what an action did, for the next observation."""
    state.event = event.value
    has_subject = Event.OPENED_DOOR.value <= event.value <= Event.HEATED.value
    state.subject = dials.meanings[action, 1] if has_subject else NOTHING


@rule
def conclude(state: World, points: int, ending: int) -> tuple[float, int]:
    """Add the points, and return what a `step` rule returns."""
    state.points += points
    state.ending = ending
    return float(points), ending


@rule
def score(state: World, dials: WorldDials) -> float:
    return max(0, state.points) / state.max_points


@rule
def use_up(state: World, thing: int) -> None:
    """Take a thing out of the world."""
    state.carried -= state.thing_room[thing] == CARRIED
    state.thing_room[thing] = NOTHING


@rule
def _go(state: World, direction: int) -> Event:
    if state.neighbour[state.room, direction] == NOTHING:
        return Event.NO_EXIT
    if state.door[state.room, direction] == CLOSED_DOOR:
        return Event.DOOR_IN_WAY
    state.room = state.neighbour[state.room, direction]
    return Event.ENTERED


@rule
def _swing_door(state: World, direction: int, closing: bool) -> Event:
    door = CLOSED_DOOR if closing else OPEN_DOOR
    if state.door[state.room, direction] == NO_DOOR:
        return Event.NO_DOOR
    if state.door[state.room, direction] == door:
        return Event.ALREADY_CLOSED if closing else Event.ALREADY_OPEN
    state.door[state.room, direction] = door
    state.door[state.neighbour[state.room, direction], (direction + 2) % 4] = door
    return Event.CLOSED_DOOR if closing else Event.OPENED_DOOR


@rule
def _swing_lid(state: World, fixture: int, closing: bool) -> Event:
    if state.fixture_room[fixture] != state.room:
        return Event.NOT_HERE
    if state.closed[fixture] == closing:
        return Event.ALREADY_CLOSED if closing else Event.ALREADY_OPEN
    if state.locked[fixture]:
        return Event.IS_LOCKED
    state.closed[fixture] = closing
    return Event.CLOSED if closing else Event.OPENED


@rule
def _unlock(state: World, dials: WorldDials, fixture: int) -> Event:
    if state.fixture_room[fixture] != state.room:
        return Event.NOT_HERE
    if not state.locked[fixture]:
        return Event.NOT_LOCKED
    event = Event.NO_KEY
    for thing in range(len(state.thing_room)):
        if state.thing_room[thing] == CARRIED and dials.thing_kinds[thing] == Kind.KEY:
            event = Event.WRONG_KEY
            if thing == state.key_for[fixture]:
                state.locked[fixture] = False
                use_up(state, thing)  # spent keys in hand would make a notepad
                return Event.UNLOCKED
    return event


@rule
def _take(state: World, dials: WorldDials, thing: int) -> Event:
    if state.thing_room[thing] == CARRIED:
        return Event.ALREADY_HELD
    if not in_sight(state, thing):
        return Event.NOT_HERE
    if state.carried >= dials.hands:
        return Event.HANDS_FULL
    state.thing_room[thing] = CARRIED
    state.carried += 1
    return Event.TOOK


@rule
def _put(state: World, thing: int, fixture: int) -> Event:
    if state.thing_room[thing] != CARRIED:
        return Event.NOT_HELD
    if fixture != NOTHING:
        if state.fixture_room[fixture] != state.room:
            return Event.NOT_HERE
        if state.closed[fixture]:
            return Event.IS_CLOSED
    state.thing_room[thing] = state.room
    state.thing_fixture[thing] = fixture
    state.carried -= 1
    return Event.DROPPED if fixture == NOTHING else Event.PUT


@rule
def _read(state: World, dials: WorldDials, thing: int) -> Event:
    if not in_sight(state, thing):
        return Event.NOT_HERE
    if not dials.rereadable:
        use_up(state, thing)
    return Event.READ
