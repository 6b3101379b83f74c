"""Cleaning's dials and compiled rules."""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import LOST, PLAYING, WON, Array, Observation, array, below, derived, dial, rule
from memenvs.tasks.text.world import names
from memenvs.tasks.text.world.actions import conclude, perform, report
from memenvs.tasks.text.world.dials import (
    CAPACITY_HELP,
    CLOSED,
    FIXTURES,
    LOOPS_HELP,
    ROOMS_HELP,
    THINGS,
    WRITING,
    WorldDials,
)
from memenvs.tasks.text.world.prose import preposition
from memenvs.tasks.text.world.senses import mask_world, observe_world, offer_look, reveal_world
from memenvs.tasks.text.world.state import (
    INDEX,
    World,
    build_house,
    choose,
    draw_order,
    drawn,
    install,
    nth,
    stow,
)
from memenvs.tasks.text.world.terms import NOTHING, Command, Event, Kind, Named, Stock, Verb


@dataclass(frozen=True)
class CleaningDials(WorldDials):
    rooms: int = dial(9, ROOMS_HELP, low=1, high=len(names.ROOMS))
    loops: int = dial(2, LOOPS_HELP, low=0, high=25)
    surfaces: int = dial(18, "Tables, shelves and the like.", low=2, high=32)
    containers: int = dial(5, "Chests and cupboards, which start closed.", low=0, high=12)
    things: int = dial(33, "Things that have a home.", low=1, high=48)
    misplaced: int = dial(11, "Things that start away from home.", low=1, high=48)
    mistakes: int = dial(2, "Moves that may cost a point without losing.", low=0, high=1000)
    capacity: int | None = dial(None, CAPACITY_HELP, low=1, high=48)
    spare: int = dial(
        0, "Places for furniture in the arrays, beyond the fullest room's.", low=0, high=8
    )

    def check(self) -> None:
        if self.misplaced > self.things:
            raise ValueError(
                f"misplaced must be at most things ({self.things}), not {self.misplaced}"
            )
        self.check_stock("rooms", "surfaces", "containers", "things")

    @derived
    def stock(self) -> Stock:
        if self.top is not self:
            return self.top.stock
        split, rooms = self.split, names.ROOMS[: self.rooms]
        fixtures = [Named(name, Kind.SURFACE) for name in names.SURFACES[split][: self.surfaces]]
        fixtures += [Named(n, Kind.CONTAINER) for n in names.CONTAINERS[split][: self.containers]]
        things = [Named(name, Kind.ITEM) for name in names.BELONGINGS[split][: self.things]]
        puts = [
            (f"put {thing.name} {preposition(home)} {home.name}", Command(Verb.PUT, index, target))
            for index, thing in enumerate(things)
            for target, home in enumerate(fixtures)
        ]
        slots = -(-len(fixtures) // self.rooms) + self.spare
        return Stock(
            rooms=rooms,
            fixtures=tuple(fixtures),
            things=(*things, *(Named(f"{room} list", Kind.NOTICE) for room in rooms)),
            slots=slots,
            writing_size=self.things * slots,  # for each thing, its home among this room's pieces
            extra_commands=tuple(puts),
        )

    @derived
    def slots(self) -> int:
        return self.stock.slots

    @derived
    def hands(self) -> int:
        return self.capacity or len(self.stock.things)


class House(World):
    home: Array = array(lambda dials: dials.portables, INDEX)  # thing -> its fixture, or NOTHING
    pieces: Array = drawn(lambda dials: dials.surfaces + dials.containers)
    things: Array = drawn(lambda dials: dials.things)


@rule
def reset(state: House, dials: CleaningDials) -> None:
    build_house(state, dials, 0)
    pieces, top = dials.surfaces + dials.containers, dials.top
    choose(state, state.pieces[: dials.surfaces], 0, top.surfaces, 0)
    choose(state, state.pieces[dials.surfaces :], top.surfaces, top.surfaces + top.containers, 0)
    choose(state, state.things, 0, top.things, 0)
    # Dealt round the rooms, so that none has more than `slots` pieces.
    draw_order(state, pieces)
    for index in range(pieces):
        room = nth(state.rooms, int(state.order[index]) % dials.rooms)
        install(state, dials, nth(state.pieces, index), room)
    for index in range(dials.rooms):
        room = nth(state.rooms, index)
        state.thing_room[dials.portables + room] = room
    draw_order(state, dials.things)
    state.home[:] = NOTHING
    for index in range(dials.things):
        thing, home = nth(state.things, index), below(state, pieces)
        state.home[thing] = nth(state.pieces, home)
        astray = 1 + below(state, pieces - 1) if state.order[index] < dials.misplaced else 0
        stow(state, thing, nth(state.pieces, (home + astray) % pieces))
    state.max_points = 2 * dials.misplaced


@rule
def step(state: House, dials: CleaningDials, action: int) -> tuple[float, int]:
    event = perform(state, dials, action)
    report(state, dials, action, event)
    if event != Event.TOOK and event != Event.PUT and event != Event.DROPPED:
        return 0.0, PLAYING
    at_home = state.thing_fixture[state.subject] == state.home[state.subject]
    if at_home != (event == Event.TOOK):
        # A thing is worth 2 at home, 1 in hand and 0 elsewhere, so full points is a tidy house.
        return conclude(state, 1, WON if state.points + 1 == state.max_points else PLAYING)
    state.mistakes += 1
    return conclude(state, -1, LOST if state.mistakes > dials.mistakes else PLAYING)


@rule
def observe(state: House, dials: CleaningDials, out: Observation) -> None:
    observe_world(state, dials, out)
    if state.event == Event.READ:
        for thing in range(dials.portables):
            home = int(state.home[thing])
            if home != NOTHING and state.fixture_room[home] == state.room:
                out[dials.starts[WRITING] + thing * dials.slots + state.fixture_slot[home]] = 1


@rule
def mask(observation: Observation, dials: CleaningDials, out: Array) -> None:
    if mask_world(observation, dials, out):
        _mask_puts(observation, dials, out)
    elif dials.rooms == 1:
        offer_look(dials, out)


@rule
def _mask_puts(observation: Observation, dials: CleaningDials, out: Array) -> None:
    starts, pieces = dials.starts, len(dials.fixture_kinds)
    here, closed = observation[starts[FIXTURES] :], observation[starts[CLOSED] :]
    held, puts = observation[starts[THINGS] :], out[dials.first_actions[Verb.PUT.value, 0] :]
    for thing in range(dials.portables):
        if held[thing] > 0:
            for fixture in range(pieces):
                puts[thing * pieces + fixture] = here[fixture] > closed[fixture]


@rule
def reveal(state: House, dials: CleaningDials, out: Observation) -> None:
    at, pieces = reveal_world(state, dials, out), len(state.fixture_room)
    for thing in range(dials.portables):
        if state.home[thing] != NOTHING:
            out[at + thing * pieces + int(state.home[thing])] = 1
    out[at + dials.portables * pieces] = state.mistakes / (dials.mistakes + 1)


def time_limit(dials: CleaningDials) -> int:
    trips = -(-dials.misplaced // dials.hands) - 1  # beyond the first
    return 6 * (dials.rooms + dials.misplaced) + 2 * (dials.containers + trips * dials.rooms) + 20
