"""Cleaning's dials and compiled rules."""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import LOST, PLAYING, WON, Array, Observation, array, below, derived, dial, rule
from memenvs.tasks.text.world import names
from memenvs.tasks.text.world.actions import conclude, perform, report
from memenvs.tasks.text.world.dials import (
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
from memenvs.tasks.text.world.state import INDEX, World, build_house, draw_order, install, stow
from memenvs.tasks.text.world.terms import Command, Event, Kind, Named, Stock, Verb


@dataclass(frozen=True)
class CleaningDials(WorldDials):
    rooms: int = dial(9, ROOMS_HELP, low=1, high=len(names.ROOMS))
    loops: int = dial(2, LOOPS_HELP, low=0, high=25)
    surfaces: int = dial(18, "Tables, shelves and the like.", low=2, high=32)
    containers: int = dial(5, "Chests and cupboards, which start closed.", low=0, high=12)
    things: int = dial(33, "Things that have a home.", low=1, high=48)
    misplaced: int = dial(11, "Things that start away from home.", low=1, high=48)
    mistakes: int = dial(2, "Moves that may cost a point without losing.", low=0, high=1000)

    def check(self) -> None:
        if self.misplaced > self.things:
            raise ValueError(
                f"misplaced must be at most things ({self.things}), not {self.misplaced}"
            )

    @derived
    def stock(self) -> Stock:
        split, rooms = self.split, names.ROOMS[: self.rooms]
        fixtures = [Named(name, Kind.SURFACE) for name in names.SURFACES[split][: self.surfaces]]
        fixtures += [Named(n, Kind.CONTAINER) for n in names.CONTAINERS[split][: self.containers]]
        things = [Named(name, Kind.ITEM) for name in names.BELONGINGS[split][: self.things]]
        puts = [
            (f"put {thing.name} {preposition(home)} {home.name}", Command(Verb.PUT, index, target))
            for index, thing in enumerate(things)
            for target, home in enumerate(fixtures)
        ]
        slots = -(-len(fixtures) // self.rooms)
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


class House(World):
    home: Array = array(lambda dials: dials.things, INDEX)  # thing -> its fixture


@rule
def reset(state: House, dials: CleaningDials) -> None:
    build_house(state, dials)
    pieces = len(state.fixture_room)
    # Dealt round the rooms, so that none has more than `slots` pieces.
    draw_order(state, pieces)
    for fixture in range(pieces):
        install(state, dials, fixture, int(state.order[fixture]) % dials.rooms)
    for room in range(dials.rooms):
        state.thing_room[dials.things + room] = room
    draw_order(state, dials.things)
    for thing in range(dials.things):
        home = below(state, pieces)
        state.home[thing] = home
        astray = 1 + below(state, pieces - 1) if state.order[thing] < dials.misplaced else 0
        stow(state, thing, (home + astray) % pieces)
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
        for thing in range(dials.things):
            home = int(state.home[thing])
            if state.fixture_room[home] == state.room:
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
    for thing in range(dials.things):
        if held[thing] > 0:
            for fixture in range(pieces):
                puts[thing * pieces + fixture] = here[fixture] > closed[fixture]


@rule
def reveal(state: House, dials: CleaningDials, out: Observation) -> None:
    at, pieces = reveal_world(state, dials, out), len(state.fixture_room)
    for thing in range(dials.things):
        out[at + thing * pieces + int(state.home[thing])] = 1
    out[at + dials.things * pieces] = state.mistakes / (dials.mistakes + 1)


def time_limit(dials: CleaningDials) -> int:
    return 6 * (dials.rooms + dials.misplaced) + 2 * dials.containers + 20
