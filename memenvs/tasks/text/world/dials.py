"""The dials that the games share, and the numbering of observations and actions that follows.

An observation is made of the sections below, in order. Every number is 0 or 1.

    EVENT         one for each `Event`
    SUBJECT       the direction, fixture or thing that the event is about
    ENDING        won, lost
    ROOM          one for each room
    EXITS         for each direction: there is a way out
    DOORS         for each direction: it has a door
    CLOSED_DOORS  for each direction: the door is closed
    FIXTURES      for each fixture: it is in this room
    CLOSED        for each fixture: it is here, and closed
    LOCKED        for each fixture: it is here, and locked
    THINGS        for each spot, the things there: held, loose, on the room's first fixture, ...
    PREPARATION   for each food in sight: its three cuts, then its three heats
    WRITING       what has just been read, in the game's own layout
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from memenvs.engine import Array, Dials, derived, dial
from memenvs.tasks.text.world.names import ROOMS, SPLITS
from memenvs.tasks.text.world.terms import (
    DIRECTIONS,
    FIRST_SLOT,
    METHODS,
    NOTHING,
    Command,
    Event,
    Kind,
    Named,
    Stock,
    Verb,
)

EVENT, SUBJECT, ENDING, ROOM, EXITS, DOORS, CLOSED_DOORS = range(7)
FIXTURES, CLOSED, LOCKED, THINGS, PREPARATION, WRITING, END = range(7, 14)

ROOMS_HELP = "Rooms, joined at random on a square grid."
LOOPS_HELP = "Passages beyond those that join every room, as far as the grid has space for them."
DOORS_HELP = "The chance that a passage has a door. Doors start closed."
CAPACITY_HELP = "The most things that can be carried. None has no limit."


@dataclass(frozen=True)
class WorldDials(Dials):
    """A game adds its own dials and defines `stock`.

    The stock is that of `top`, so a low rung of a ladder plays with a random part of it.
    """

    rooms: int = dial(9, ROOMS_HELP, low=1, high=len(ROOMS))
    loops: int = dial(0, LOOPS_HELP, low=0, high=25)
    doors: float = dial(0.0, DOORS_HELP, low=0.0, high=1.0)
    rereadable: bool = dial(False, "Writing survives being read.")
    split: str = dial("train", "Which of three disjoint sets of names to use.", choices=SPLITS)

    @derived
    def stock(self) -> Stock:
        raise NotImplementedError

    @derived
    def hands(self) -> int:
        """The most things that can be carried."""
        return len(self.stock.things)

    @derived
    def split_index(self) -> int:
        return SPLITS.index(self.split)

    @derived
    def side(self) -> int:
        """Of the grid that the rooms lie on."""
        return int(np.ceil(self.rooms**0.5))

    @derived
    def fixture_kinds(self) -> Array:
        return np.array([fixture.kind for fixture in self.stock.fixtures], np.int64)

    @derived
    def thing_kinds(self) -> Array:
        return np.array([thing.kind for thing in self.stock.things], np.int64)

    @derived
    def foods(self) -> int:
        return sum(thing.kind == Kind.FOOD for thing in self.stock.things)

    @derived
    def portables(self) -> int:
        return sum(thing.kind != Kind.NOTICE for thing in self.stock.things)

    @derived
    def key_count(self) -> int:
        return sum(thing.kind == Kind.KEY for thing in self.stock.things)

    @derived
    def notes(self) -> Array:
        return np.flatnonzero(self.thing_kinds == Kind.NOTE)

    @derived
    def lids(self) -> Array:
        """The fixtures that open and close."""
        return np.flatnonzero(np.isin(self.fixture_kinds, (Kind.CONTAINER, Kind.LOCKER)))

    @derived
    def spots(self) -> int:
        """Rows of the THINGS section."""
        return FIRST_SLOT + self.stock.slots

    @derived
    def subjects(self) -> int:
        return max(len(DIRECTIONS), len(self.stock.fixtures), len(self.stock.things))

    @derived
    def starts(self) -> Array:
        """Where each section of the observation begins. `starts[END]` is its size."""
        stock = self.stock
        sizes = [len(Event), self.subjects, 2, len(stock.rooms)]
        sizes += [len(DIRECTIONS)] * 3 + [len(stock.fixtures)] * 3
        sizes += [len(stock.things) * self.spots, self.foods * 2 * METHODS, stock.writing_size]
        return np.cumsum([0, *sizes], dtype=np.int64)

    @derived
    def positions(self) -> list[tuple[int, int]]:
        """Index in the observation -> its section, and its index within that."""
        sizes = np.diff(self.starts).tolist()
        return [(section, at) for section, size in enumerate(sizes) for at in range(size)]

    @derived
    def commands(self) -> dict[str, Command]:
        """Every action's name and meaning, in the order of the action space."""
        stock = self.stock
        commands = {"look": Command(Verb.LOOK), "inventory": Command(Verb.INVENTORY)}
        ways = {"go {}": Verb.GO}
        if self.top.doors:
            ways |= {"open {} door": Verb.OPEN_DOOR, "close {} door": Verb.CLOSE_DOOR}
        for wording, verb in ways.items():
            commands |= {wording.format(way): Command(verb, i) for i, way in enumerate(DIRECTIONS)}
        portable = (Kind.ITEM, Kind.KEY, Kind.FOOD, Kind.NOTE)
        commands |= _each(Verb.UNLOCK, stock.fixtures, Kind.LOCKER)
        commands |= _each(Verb.OPEN, stock.fixtures, Kind.CONTAINER, Kind.LOCKER)
        commands |= _each(Verb.CLOSE, stock.fixtures, Kind.CONTAINER, Kind.LOCKER)
        commands |= _each(Verb.READ, stock.things, Kind.NOTE, Kind.NOTICE)
        commands |= _each(Verb.TAKE, stock.things, *portable)
        commands |= _each(Verb.DROP, stock.things, *portable)
        return commands | dict(stock.extra_commands)

    @derived
    def actions(self) -> dict[Command, int]:
        return {command: action for action, command in enumerate(self.commands.values())}

    @derived
    def meanings(self) -> Array:
        """Action -> verb, subject, target."""
        return np.array(list(self.commands.values()), np.int64)

    @derived
    def first_actions(self) -> Array:
        """Verb, subject -> the action with target 0, or NOTHING. Other targets follow in order."""
        table = np.full((len(Verb), self.subjects), NOTHING, np.int64)
        for (verb, subject, target), action in self.actions.items():
            if target == 0:
                table[verb, subject] = action
        return table

    def check_stock(self, *counts: str) -> None:
        """Raise ValueError if one of these dials asks for more than the stock holds."""
        for name in counts:
            if getattr(self, name) > (most := getattr(self.top, name)):
                raise ValueError(f"{name} must be at most the top rung's ({most})")

    def is_hurried(self, usual_limit: int) -> bool:
        """Whether `max_steps` is so far below the game's own limit that a map starts to pay."""
        return self.max_steps is not None and self.max_steps <= 0.4 * usual_limit

    def action(self, verb: Verb, subject: int = 0, target: int = 0) -> int:
        """The index of a command in the action space."""
        return self.actions[Command(verb, subject, target)]


def _each(verb: Verb, objects: tuple[Named, ...], *kinds: Kind) -> dict[str, Command]:
    return {
        f"{verb.name.lower()} {name}": Command(verb, index)
        for index, (name, kind) in enumerate(objects)
        if kind in kinds
    }
