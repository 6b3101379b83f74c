"""The kinds of object, command and event in a text world."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import NamedTuple

DIRECTIONS = ("north", "east", "south", "west")
CUTS = ("slice", "dice", "chop")
HEATS = ("fry", "roast", "grill")
APPLIANCES = ("stove", "oven", "barbecue")  # one for each heat
METHODS = 3  # of cutting, and of heating

NOTHING = -1  # in place of a room, a fixture or a thing
HELD, LOOSE, FIRST_SLOT = range(3)  # where a visible thing is: carried, on no fixture, or on one


class Kind(enum.IntEnum):
    """The first four are fixtures, which never move. The rest are things."""

    SURFACE = 0
    CONTAINER = 1
    LOCKER = 2
    APPLIANCE = 3
    ITEM = 4
    KEY = 5
    FOOD = 6
    NOTE = 7  # can be read and carried
    NOTICE = 8  # can be read, and is pinned to a wall


class Verb(enum.IntEnum):
    LOOK = 0
    INVENTORY = 1
    GO = 2
    OPEN_DOOR = 3
    CLOSE_DOOR = 4
    OPEN = 5
    CLOSE = 6
    UNLOCK = 7
    TAKE = 8
    DROP = 9
    PUT = 10
    READ = 11
    CUT = 12
    HEAT = 13
    PREPARE = 14
    EAT = 15


class Event(enum.IntEnum):
    """What the last command did.

    From NO_EXIT on they are refusals. Those change nothing and name no subject, and a move names
    no direction: either would give a player without memory somewhere to keep a number.
    """

    BEGAN = 0
    LOOKED = 1
    CHECKED = 2
    ENTERED = 3
    OPENED_DOOR = 4
    CLOSED_DOOR = 5
    OPENED = 6
    CLOSED = 7
    UNLOCKED = 8
    WRONG_KEY = 9
    TOOK = 10
    DROPPED = 11
    PUT = 12
    READ = 13
    CUT = 14
    HEATED = 15
    PREPARED = 16
    ATE = 17
    NO_EXIT = 18
    DOOR_IN_WAY = 19
    NO_DOOR = 20
    NOT_HERE = 21
    NOT_HELD = 22
    ALREADY_HELD = 23
    HANDS_FULL = 24
    ALREADY_OPEN = 25
    ALREADY_CLOSED = 26
    IS_CLOSED = 27
    IS_LOCKED = 28
    NOT_LOCKED = 29
    NO_KEY = 30
    NO_KNIFE = 31
    NO_APPLIANCE = 32
    ALREADY_DONE = 33
    NOT_READY = 34


class Named(NamedTuple):
    name: str
    kind: Kind


class Command(NamedTuple):
    """One action. `subject` is a direction, fixture or thing; `target` a fixture or a method."""

    verb: Verb
    subject: int = 0
    target: int = 0


@dataclass(frozen=True)
class Stock:
    """What every world of a game holds. A position in these tuples is an index everywhere else."""

    rooms: tuple[str, ...]
    fixtures: tuple[Named, ...]  # those that hold things come first
    things: tuple[Named, ...]  # foods or keys come first, and notices last
    slots: int  # the most fixtures that hold things in one room
    writing_size: int  # numbers that a note's text takes in the observation
    extra_commands: tuple[tuple[str, Command], ...] = ()
