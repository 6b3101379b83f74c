"""Follow a chain of keys and notes through coloured lockers to the treasure.

Question:
    Can a memory hold one instruction through a search, and replace it at each link of a chain?

Observation:
    The room that the player is in, its exits, its locker and what can be seen in it, the
    inventory, and what the last command did. Straight after `read`, the colour that the note
    names. Each room has one locker of its own colour. The golden locker stands in the first
    room, where the first key and note lie on the floor.

Actions:
    `go`, `unlock`, `open`, `close`, `read`, `take` and `drop`, each with its object. `unlock` uses
    the key in hand, which stays in the lock, and is offered at every locked locker.

Reward:
    1 for each key when it is first picked up, and 1 for the treasure.

Ending:
    Won on taking the treasure. Lost on trying a key in a wrong lock more than `mistakes` times.
    Score is points over `keys` + 1. The time limit is 2 x `rooms` x (`keys` + 1) + 8 x `keys`
    steps, and at least 150.

Notes:
    A note names the locker that the key beside it opens, and never the room. That locker holds the
    next key and note. The last key is golden and needs no note.

    These ids need no map: the time limit allows a tour of the house for every key. The control
    `no_map` keeps the last note and its last move, and follows the wall. A map decides the score on
    the ladder's top rungs, which have a longer chain in a hurry. There it is not enough to know the
    bearing of each locker, or to map each search afresh.

    The memoryless policy carries each note to a locker that is fixed beforehand, and reads it
    there. If it names another colour, the policy tries the first locker that it meets and does not
    need for a later note. With `rereadable=True` it reads the note at every locker.

    `split` changes the lockers' colours and the furniture.

Source:
    Inspired by Treasure Hunt in AriGraph (arXiv 2407.04363), whose scoring we follow. The default
    has the rooms and keys of its base level, and Hard those reported for its hardest. Its middle
    level is `rooms=16, keys=5, loops=1`. Ours draws a new world on every reset, lets a note be
    read once, ends on a wrong key, and has furniture where the hardest level has junk: a player
    could write notes in what it carries.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Control,
    Ladder,
    Observation,
    Part,
    array,
    below,
    derived,
    dial,
    rule,
)
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted
from memenvs.render.blocks import Block, Speech
from memenvs.tasks.text.world import names
from memenvs.tasks.text.world import picture as house
from memenvs.tasks.text.world.actions import conclude, perform, report
from memenvs.tasks.text.world.columns import world_structure
from memenvs.tasks.text.world.dials import ROOMS_HELP, WRITING, WorldDials
from memenvs.tasks.text.world.explorer import Explorer, WallFollower, part_maps, wander
from memenvs.tasks.text.world.game import game
from memenvs.tasks.text.world.prose import Story
from memenvs.tasks.text.world.scene import Scene, decode
from memenvs.tasks.text.world.senses import mask_world, observe_world, reveal_world
from memenvs.tasks.text.world.state import (
    World,
    build_house,
    choose,
    draw_order,
    drawn,
    install,
    nth,
    stow,
)
from memenvs.tasks.text.world.terms import NOTHING, Event, Kind, Named, Stock, Verb

GOLDEN_LOCKER = 0  # fixtures: this, the coloured lockers, then the furniture
ABSENT = -2


@dataclass(frozen=True)
class HuntDials(WorldDials):
    rooms: int = dial(12, ROOMS_HELP, low=2, high=len(names.ROOMS))
    keys: int = dial(4, "Keys in the chain, the golden one too.", low=2, high=len(names.KEYS) + 1)
    furniture: int = dial(0, "Pieces of furniture that play no part.", low=0, high=32)
    mistakes: int = dial(0, "Wrong locks that may be tried without losing.", low=0, high=1000)
    lockers: int | None = dial(
        None, "Rooms that have a locker. None is all of them.", low=2, high=len(names.ROOMS)
    )

    def check(self) -> None:
        if self.keys > self.rooms:
            raise ValueError(f"keys must be at most rooms ({self.rooms}), not {self.keys}")
        if not self.keys <= self.locker_count <= self.rooms:
            raise ValueError(
                f"lockers must be from keys ({self.keys}) to rooms ({self.rooms}), "
                f"not {self.lockers}"
            )
        self.check_stock("rooms", "keys", "furniture", "locker_count")

    @derived
    def locker_count(self) -> int:
        return self.lockers or self.rooms

    @derived
    def stock(self) -> Stock:
        if self.top is not self:
            return self.top.stock
        colours = ["golden", *names.COLOURS[self.split][: self.locker_count - 1]]
        fixtures = [Named(f"{colour} locker", Kind.LOCKER) for colour in colours]
        fixtures += [Named(name, Kind.SURFACE) for name in names.SURFACES[self.split]]
        # Key k is thing k, and its note is thing `key_count` + k.
        metals = [*names.KEYS[: self.keys - 1], "golden"]
        things = [Named(f"{metal} key", Kind.KEY) for metal in metals]
        things += [Named(f"{look} note", Kind.NOTE) for look in names.NOTES[: self.keys - 1]]
        return Stock(
            rooms=names.ROOMS[: self.rooms],
            fixtures=tuple(fixtures[: self.locker_count + self.furniture]),
            things=(*things, Named("treasure", Kind.ITEM)),
            slots=1,
            writing_size=self.locker_count,
        )

    @derived
    def treasure(self) -> int:
        return 2 * self.key_count - 1

    @derived
    def golden_key(self) -> int:
        return self.key_count - 1


class Hunt(World):
    opens: Array = array(lambda dials: dials.key_count)  # key -> its locker, or NOTHING
    lockers: Array = drawn(lambda dials: dials.locker_count)
    metals: Array = drawn(lambda dials: dials.keys - 1)  # the keys before the golden one


@rule
def reset(state: Hunt, dials: HuntDials) -> None:
    build_house(state, dials, 0)
    stocked = dials.top.locker_count
    choose(state, state.lockers, 0, stocked, 1)
    choose(state, state.metals, 0, dials.golden_key, 0)
    draw_order(state, dials.rooms)
    for index in range(dials.locker_count):
        install(state, dials, nth(state.lockers, index), nth(state.rooms, int(state.order[index])))
    for piece in range(dials.furniture):
        install(state, dials, stocked + piece, nth(state.rooms, below(state, dials.rooms)))
    state.room = state.fixture_room[GOLDEN_LOCKER]
    state.opens[:] = NOTHING
    draw_order(state, dials.locker_count - 1)
    key = nth(state.metals, 0)
    state.thing_room[key] = state.thing_room[dials.key_count + key] = state.room
    for link in range(1, dials.keys):
        locker = nth(state.lockers, 1 + int(state.order[link - 1]))
        state.opens[key], state.key_for[locker] = locker, key
        key = nth(state.metals, link) if link < dials.keys - 1 else dials.golden_key
        stow(state, key, locker)
        if key != dials.golden_key:
            stow(state, dials.key_count + key, locker)
    state.opens[key], state.key_for[GOLDEN_LOCKER] = GOLDEN_LOCKER, key
    stow(state, dials.treasure, GOLDEN_LOCKER)
    state.max_points = dials.keys + 1


@rule
def step(state: Hunt, dials: HuntDials, action: int) -> tuple[float, int]:
    event = perform(state, dials, action)
    report(state, dials, action, event)
    points, ending, thing = 0, PLAYING, state.subject
    if event == Event.WRONG_KEY:
        state.mistakes += 1
        ending = LOST if state.mistakes > dials.mistakes else PLAYING
    elif event == Event.TOOK and dials.thing_kinds[thing] != Kind.NOTE and not state.found[thing]:
        state.found[thing] = True
        points, ending = 1, WON if thing == dials.treasure else PLAYING
    return conclude(state, points, ending)


@rule
def observe(state: Hunt, dials: HuntDials, out: Observation) -> None:
    observe_world(state, dials, out)
    if state.event == Event.READ:
        out[dials.starts[WRITING] + state.opens[state.subject - dials.key_count]] = 1


@rule
def mask(observation: Observation, dials: HuntDials, out: Array) -> None:
    mask_world(observation, dials, out)


@rule
def reveal(state: Hunt, dials: HuntDials, out: Observation) -> None:
    at = reveal_world(state, dials, out)
    for key in range(dials.key_count):
        if state.opens[key] != NOTHING:
            out[at + key * dials.top.locker_count + state.opens[key]] = 1
    out[at + dials.key_count * dials.top.locker_count] = state.mistakes / (dials.mistakes + 1)


def key_in_hand(scene: Scene, dials: HuntDials) -> int:
    return next((thing for thing in scene.held if thing < dials.key_count), NOTHING)


def locker_here(scene: Scene) -> int:
    """Without one, a piece of furniture or `ABSENT`, neither of which a note names."""
    return scene.fixtures[0] if scene.fixtures else ABSENT


def collect(scene: Scene, dials: HuntDials) -> int | None:
    """Open the locker here if it is unlocked, and take a key or the treasure."""
    locker = locker_here(scene)
    if locker in scene.closed and locker not in scene.locked:
        return dials.action(Verb.OPEN, locker)
    for thing in scene.lying:
        if dials.thing_kinds[thing] != Kind.NOTE:
            return dials.action(Verb.TAKE, thing)
    return None


class Solver:
    """Remembers what each note said and where each locker stands."""

    def __init__(self, dials: HuntDials, explorer: Explorer | None = None) -> None:
        self.dials = dials
        self.map = explorer or Explorer(dials)
        self.follow = self.map.follow
        self.opens = {dials.golden_key: GOLDEN_LOCKER}

    def act(self, observation: Observation) -> int:
        dials, scene = self.dials, self.map.see(observation)
        if scene.writing:
            self.opens[scene.subject - dials.key_count] = scene.writing[0]
        if (action := collect(scene, dials)) is not None:
            return action
        key = key_in_hand(scene, dials)
        if key == NOTHING:  # only if a move of ours was changed on its way
            return self.map.towards([NOTHING])
        if key not in self.opens:
            return dials.action(Verb.READ, dials.key_count + key)
        if self.opens[key] in scene.fixtures:
            return dials.action(Verb.UNLOCK, self.opens[key])
        return self.map.towards_fixture(self.opens[key])


class NoMap:
    """Remembers the last note and its last move, and tours the house for every key."""

    def __init__(self, dials: HuntDials) -> None:
        self.dials = dials
        self.walker = WallFollower(dials)
        self.follow = self.walker.follow
        self.clue = NOTHING

    def act(self, observation: Observation) -> int:
        dials, scene = self.dials, self.walker.see(decode(observation, self.dials))
        if scene.writing:
            self.clue = scene.writing[0]
        if (action := collect(scene, dials)) is not None:
            return action
        key, locker = key_in_hand(scene, dials), locker_here(scene)
        if key != NOTHING and dials.key_count + key in scene.lying and not scene.writing:
            return dials.action(Verb.READ, dials.key_count + key)
        if locker == (GOLDEN_LOCKER if key == dials.golden_key else self.clue):
            return dials.action(Verb.UNLOCK, locker)
        return self.walker.walk(scene)


def memoryless(observation: Observation, dials: HuntDials, random: np.random.Generator) -> int:
    """Reads each note at a locker fixed beforehand, and if it is not that one, tries another."""
    scene = decode(observation, dials)
    if (action := collect(scene, dials)) is not None:
        return action
    key, locker = key_in_hand(scene, dials), locker_here(scene)
    note, agreed = dials.key_count + key, 1 + key
    candidate = locker in scene.locked and locker != GOLDEN_LOCKER
    # The lockers agreed for later keys stay shut, if there are others, for those keys to use.
    spared = range(agreed, dials.keys if dials.keys < dials.locker_count else agreed + 1)
    if dials.locker_count < dials.top.locker_count:  # no colour is sure to be there
        agreed, spared = locker if candidate else NOTHING, range(0)
    if key == NOTHING:
        fits = False
    elif key == dials.golden_key:
        fits = locker == GOLDEN_LOCKER
    elif note in scene.lying:
        return dials.action(Verb.TAKE, note)
    elif note in scene.held and not scene.writing and (locker == agreed or dials.rereadable):
        return dials.action(Verb.READ, note)
    elif scene.writing or note in scene.held:
        fits = scene.writing == [locker]
    else:
        fits = candidate and locker not in spared
    return dials.action(Verb.UNLOCK, locker) if fits else wander(scene, dials, random)


def rules(dials: HuntDials) -> str:
    penalty = "If you try a key in the wrong lock, you lose."
    if dials.mistakes:
        tries = counted(dials.mistakes, "time")
        penalty = f"You may try a key in a wrong lock {tries}; once more and you lose."
    rooms = f"Each of the {dials.rooms} rooms has"
    if dials.locker_count < dials.rooms:
        rooms = f"Of the {dials.rooms} rooms, {dials.lockers} have"
    return (
        f"Find the treasure. {rooms} a locked locker, and the treasure "
        "is in the golden one, in the room where you start. On the floor there are a key and a "
        "note that says which locker the key opens. That locker holds the next key and note, and "
        "so on until you find the golden key, which opens the golden locker. To get into a "
        f"locker, carry its key, unlock it and then open it. {penalty} Each of the {dials.keys} "
        "keys earns a point when you take it, and taking the treasure earns one more and wins."
    )


def write_note(scene: Scene, dials: HuntDials) -> str:
    key = dials.stock.things[scene.subject - dials.key_count]
    return f"The {key.name} opens the {dials.stock.fixtures[scene.writing[0]].name}."


def read_note(text: str, scene: Scene, dials: HuntDials) -> list[int]:
    name = text.removesuffix(".").partition(" opens the ")[2]
    return [dials.stock.fixtures.index(Named(name, Kind.LOCKER))]


def time_limit(dials: HuntDials) -> int:
    return max(150, 2 * dials.rooms * (dials.keys + 1) + 8 * dials.keys)


STORY = Story(
    opening="The treasure hunt begins.",
    won="You have won!",
    lost="It snaps off in the lock, and you have lost.",
    rules=rules,
    time_limit=time_limit,
    commands=("unlock X",),
    write=write_note,
    read=read_note,
)


# The picture. Where the lockers are, and which one each key opens.
def truth(setup: Setup, state: Any) -> list[Block]:
    stock = setup.dials.stock
    lockers = {
        int(state.fixture_room[locker]): [stock.fixtures[locker].name.rpartition(" ")[0]]
        for locker in range(setup.dials.top.locker_count)
    }
    unused = [key for key in range(setup.dials.key_count) if state.thing_room[key] != NOTHING]
    step = "No key is left."
    if unused:
        step = f"The {stock.things[unused[0]].name} fits the "
        step += f"{stock.fixtures[state.opens[unused[0]]].name}."
    plan = house.plan(setup, state, lockers)._replace(title="Rooms and their lockers")
    return [plan, Speech(step, 15)]


TASK = game(
    name="TreasureHunt",
    kind=lambda dials: "search" if dials.is_hurried(time_limit(dials)) else "rewriting",
    doc=__doc__,
    dials=HuntDials,
    presets={
        "Easy": {"rooms": 5, "keys": 3},
        "Hard": {"rooms": 36, "keys": 7, "loops": 3, "furniture": 32},
    },
    state=Hunt,
    writing=lambda dials: Part(
        "note", dials.top.locker_count, "The locker that the note names, straight after `read`"
    ),
    hidden=lambda dials: [
        Part("opens", (dials.key_count, dials.top.locker_count), "For each key, its locker"),
        Part("mistakes", 1, "Mistakes made, over `mistakes` + 1"),
    ],
    structure=lambda dials, parts: world_structure(dials, parts, of_furniture=["note"]),
    max_return=lambda dials: dials.keys + 1,
    reset=reset,
    step=step,
    observe=observe,
    reveal=reveal,
    mask=mask,
    solver=Solver,
    memoryless=memoryless,
    controls={
        "no_map": Control(NoMap, "the last note, and its last move"),
        **part_maps(Solver, "the last note", Event.READ),
    },
    ladder=Ladder(
        "rooms, lockers, keys, loops, max_steps",
        [
            (4, None, 3, 0, 32),
            (5, None, 3, 0, 45),
            (6, None, 3, 0, 60),
            (7, None, 4, 0, 80),
            (9, None, 4, 0, 100),
            (12, None, 4, 0, None),
            (12, 12, 6, 2, 90),
            (14, 12, 8, 3, 95),
            (16, 12, 10, 4, 105),
            (20, 12, 12, 6, 120),
            (25, 12, 12, 8, 120),
            (30, 12, 12, 10, 125),
            (36, 12, 12, 12, 125),
            (36, 12, 12, 15, 120),
            (36, 12, 12, 18, 115),
        ],
        mark=[0.75, 0.72, 0.7, *[0.65] * 9, *[0.62] * 3],
    ),
    story=STORY,
    scene=house.scene(truth),
)
