"""Return misplaced things to their homes, which are drawn anew for each episode.

Question:
    Can a memory gather many arbitrary pairings, room by room, and apply each one much later?

Observation:
    The room that the player is in, its exits, its furniture and what can be seen on or in each
    piece, the inventory, and what the last command did. Each room has a list on its wall.
    Straight after `read`, every thing that belongs in this room and the piece that is its home.
    Nothing shows whether a move was right.

Actions:
    `go`, `open`, `close`, `read`, `take`, `drop` and `put`, each with its objects.

Reward:
    1 for lifting a thing that is not at home, and 1 for putting a thing at home. -1 for lifting a
    thing from its home, and -1 for putting one anywhere else, the floor too. So putting a thing
    down and lifting it again adds up to nothing.

Ending:
    Won when every thing is at home. Lost on earning -1 more than `mistakes` times, which keeps
    trial and error from replacing the lists. Score is points over 2 x `misplaced`, and at least 0.
    The time limit is 6 x (`rooms` + `misplaced`) + 2 x `containers` + 20 steps.

Notes:
    A thing's home is any piece of furniture with equal chance, so common sense does not help. A
    misplaced thing starts on any other piece with equal chance.

    The memoryless policy makes one sure move after each list. It also lifts things unread when
    most are misplaced, and in a single room it chooses what to lift so that the choice hints at
    where the thing goes.

    `split` changes the things and the furniture.

Source:
    Inspired by Cleaning in AriGraph (arXiv 2407.04363), whose scoring we follow. The default has
    its numbers of rooms, surfaces, containers, things and misplaced things, and its time limit.
    There the map is fixed, homes follow from common sense, and the game is never won or lost.
"""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Observation,
    Task,
    array,
    below,
    derived,
    dial,
    rule,
)
from memenvs.engine.words import counted, join
from memenvs.tasks.text.world import names
from memenvs.tasks.text.world.actions import conclude, perform, report, score
from memenvs.tasks.text.world.dials import (
    CLOSED,
    END,
    FIXTURES,
    LOOPS_HELP,
    ROOMS_HELP,
    WRITING,
    WorldDials,
)
from memenvs.tasks.text.world.explorer import Explorer, pick, wander
from memenvs.tasks.text.world.prose import Story, preposition, split_list
from memenvs.tasks.text.world.scene import Scene, decode
from memenvs.tasks.text.world.senses import (
    mask_world,
    observe_world,
    offer_look,
    reveal_world,
    revealed_size,
)
from memenvs.tasks.text.world.state import World, build_house, draw_order, install, stow
from memenvs.tasks.text.world.terms import NOTHING, Command, Event, Kind, Named, Stock, Verb
from memenvs.tasks.text.world.words import WorldWords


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
    home: Array = array(lambda dials: dials.things)  # thing -> its fixture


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
            home = state.home[thing]
            if state.fixture_room[home] == state.room:
                out[dials.starts[WRITING] + thing * dials.slots + state.fixture_slot[home]] = 1


@rule
def mask(observation: Observation, dials: CleaningDials, out: Array) -> None:
    mask_world(observation, dials, out)
    starts, first = dials.starts, dials.first_actions
    here, closed = observation[starts[FIXTURES] : starts[CLOSED]], observation[starts[CLOSED] :]
    for thing in range(dials.things):
        if out[first[Verb.DROP.value, thing]]:
            puts = out[first[Verb.PUT.value, thing] :]
            for fixture in range(len(here)):
                puts[fixture] = here[fixture] > closed[fixture]
    offer_look(dials, out)


@rule
def reveal(state: House, dials: CleaningDials, out: Observation) -> None:
    at, pieces = reveal_world(state, dials, out), len(state.fixture_room)
    for thing in range(dials.things):
        out[at + thing * pieces + state.home[thing]] = 1
    out[at + dials.things * pieces] = state.mistakes / (dials.mistakes + 1)


def listed(scene: Scene, dials: CleaningDials) -> dict[int, int]:
    """Thing -> home, from the list that has just been read."""
    entries = (divmod(offset, dials.slots) for offset in scene.writing)
    return {thing: scene.fixtures[slot] for thing, slot in entries}


def astray(scene: Scene, dials: CleaningDials, homes: dict[int, int]) -> list[int]:
    """The things in sight that do not belong where they are, given this room's list."""
    return [t for t, place in scene.lying.items() if t < dials.things and homes.get(t) != place]


class Solver:
    """Reads each list, lifts what is not on it, and delivers things once the house is explored."""

    def __init__(self, dials: CleaningDials) -> None:
        self.dials = dials
        self.map = Explorer(dials)
        self.homes: dict[int, int] = {}
        self.lists_read: set[int] = set()

    def act(self, observation: Observation) -> int:
        dials, scene = self.dials, self.map.see(observation)
        if scene.event == Event.READ:
            self.homes |= listed(scene, dials)
            self.lists_read.add(scene.room)
        if scene.room not in self.lists_read:
            return dials.action(Verb.READ, dials.things + scene.room)
        if scene.closed:
            return dials.action(Verb.OPEN, scene.closed[0])
        for thing in scene.held:
            if self.homes.get(thing) in scene.fixtures:
                return dials.action(Verb.PUT, thing, self.homes[thing])
        if strays := astray(scene, dials, self.homes):
            return dials.action(Verb.TAKE, strays[0])
        if self.map.unexplored():
            return self.map.towards([NOTHING])
        homes = [self.homes[thing] for thing in scene.held if thing in self.homes]
        return self.map.towards([self.map.fixture_room[home] for home in homes])


def memoryless(observation: Observation, dials: CleaningDials, random: np.random.Generator) -> int:
    """Spends each list on one sure move, and otherwise takes only bets that favour it."""
    scene = decode(observation, dials)
    if scene.closed:
        return dials.action(Verb.OPEN, scene.closed[0])
    unread = dials.things + scene.room in scene.lying
    in_sight = [thing for thing in scene.lying if thing < dials.things]
    if scene.event == Event.READ:
        homes = listed(scene, dials)
        for thing in scene.held:
            if thing in homes:
                return dials.action(Verb.PUT, thing, homes[thing])
        if strays := astray(scene, dials, homes):
            hinting = [thing for thing in strays if homes.get(thing) == _hinted(thing, scene)]
            return dials.action(Verb.TAKE, (hinting or strays)[0])
    elif unread and 2 * dials.misplaced > dials.things and in_sight and scene.event != Event.PUT:
        return dials.action(Verb.TAKE, pick(in_sight, random))
    elif unread:
        return dials.action(Verb.READ, dials.things + scene.room)
    elif scene.event == Event.TOOK and dials.rooms == 1 and _hint_is_likely(scene, dials):
        return dials.action(Verb.PUT, scene.subject, _hinted(scene.subject, scene))
    return wander(scene, dials, random)


def _hint_is_likely(scene: Scene, dials: CleaningDials) -> bool:
    """Whether, more often than not, some misplaced thing's home is the one that it hints at."""
    return (1 - 1 / len(scene.fixtures)) ** dials.misplaced < 0.5


def _hinted(thing: int, scene: Scene) -> int:
    return scene.fixtures[thing % len(scene.fixtures)] if scene.fixtures else NOTHING


def rules(dials: CleaningDials) -> str:
    penalty = "The first such mistake loses the game."
    if dials.mistakes:
        penalty = f"You may make {counted(dials.mistakes, 'such mistake')}; one more and you lose."
    return (
        f"Tidy the house. It has {counted(dials.rooms, 'room')} and "
        f"{counted(dials.things, 'thing')}, each with a home on or in a piece of furniture, and "
        f"{dials.misplaced} of them {'is' if dials.misplaced == 1 else 'are'} misplaced. Homes "
        "cannot be guessed: a list in each room names everything that belongs in that room, and "
        "where. You earn a point for taking a misplaced thing and a point for putting a thing in "
        "its home. You lose a point for taking a thing from its home, and for putting or "
        f"dropping one anywhere else. {penalty} You can carry any number of things, and you win "
        "when everything is at home."
    )


def write_list(scene: Scene, dials: CleaningDials) -> str:
    homes, stock = listed(scene, dials), dials.stock
    sentences = []
    for fixture in scene.fixtures:
        if things := [stock.things[thing].name for thing in homes if homes[thing] == fixture]:
            home = stock.fixtures[fixture]
            verb = "belong" if things[1:] else "belongs"
            sentences.append(f"The {join(things)} {verb} {preposition(home)} the {home.name}.")
    return " ".join(sentences) or "Nothing belongs in this room."


def read_list(text: str, scene: Scene, dials: CleaningDials) -> list[int]:
    pieces = [dials.stock.fixtures[fixture].name for fixture in scene.fixtures]
    return [
        dials.stock.things.index(Named(name, Kind.ITEM)) * dials.slots + pieces.index(home)
        for things, home in re.findall(r"The (.+?) belongs? [io]n the (.+?)\.", text)
        for name in split_list(things)
    ]


STORY = Story(
    opening="The house needs tidying.",
    won="Everything is in its place. You have won!",
    lost="That was one mistake too many, and you have lost.",
    rules=rules,
    commands=("put X on Y", "put X in Y"),
    write=write_list,
    read=read_list,
)

TASK = Task(
    name="Cleaning",
    family="text",
    doc=__doc__,
    dials=CleaningDials,
    presets={
        "Easy": {"rooms": 1, "surfaces": 3, "containers": 0, "things": 4, "misplaced": 2},
        "Hard": {
            "rooms": 16,
            "loops": 3,
            "doors": 0.5,
            "surfaces": 32,
            "containers": 12,
            "things": 48,
            "misplaced": 20,
        },
    },
    state=House,
    actions=lambda dials: list(dials.commands),
    observation_size=lambda dials: int(dials.starts[END]),
    hidden_size=lambda dials: revealed_size(dials) + dials.things * len(dials.stock.fixtures) + 1,
    time_limit=lambda dials: 6 * (dials.rooms + dials.misplaced) + 2 * dials.containers + 20,
    max_return=lambda dials: 2 * dials.misplaced,
    reset=reset,
    step=step,
    observe=observe,
    reveal=reveal,
    score=score,
    mask=mask,
    public=("points", "max_points"),
    solver=Solver,
    memoryless=memoryless,
    words=functools.partial(WorldWords, story=STORY),
)
