"""Cleaning's solver, a player that keeps one list at a time, and its memoryless policy."""

from __future__ import annotations

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.text.cleaning.rules import CleaningDials
from memenvs.tasks.text.world.explorer import Explorer, WallFollower, pick, wander
from memenvs.tasks.text.world.scene import Scene, decode
from memenvs.tasks.text.world.terms import NOTHING, Command, Event, Kind, Verb


def listed(scene: Scene, dials: CleaningDials) -> dict[int, int]:
    """Thing -> home, from the list that has just been read."""
    entries = (divmod(offset, dials.slots) for offset in scene.writing)
    return {thing: scene.fixtures[slot] for thing, slot in entries}


def astray(scene: Scene, dials: CleaningDials, homes: dict[int, int]) -> list[int]:
    """The things in sight that do not belong where they are, given this room's list."""
    return [t for t, place in scene.lying.items() if t < dials.portables and homes.get(t) != place]


class Solver:
    """Reads each list, lifts what is not on it, and delivers things once the house is explored.

    Args:
        explorer: Its map, if that is not to be a whole one.
        lists: The most lists that it keeps. It forgets the oldest first.
    """

    def __init__(
        self, dials: CleaningDials, explorer: Explorer | None = None, lists: int | None = None
    ) -> None:
        self.dials = dials
        self.map = explorer or Explorer(dials)
        self.follow = self.map.follow
        self.most_lists = lists or dials.rooms
        self.lists: dict[int, dict[int, int]] = {}  # by room, the oldest first
        self.homes: dict[int, int] = {}  # from those lists
        self.unread = dials.rooms
        self.untidy: set[int] = set()  # rooms where it had no hand for a stray

    def act(self, observation: Observation) -> int:
        dials, scene = self.dials, self.map.see(observation)
        if scene.event == Event.READ and scene.room not in self.lists:
            self._learn(scene)
        notice = dials.portables + scene.room
        if notice in scene.lying and scene.room not in self.lists:
            return dials.action(Verb.READ, notice)
        if scene.closed:
            return dials.action(Verb.OPEN, scene.closed[0])
        for thing in scene.held:
            if self.homes.get(thing) in scene.fixtures:
                return dials.action(Verb.PUT, thing, self.homes[thing])
        strays = astray(scene, dials, self.homes) if scene.room in self.lists else []
        free = len(scene.held) < dials.hands
        if dials.capacity:  # a thing with no known home might block a hand for long
            strays.sort(key=lambda thing: thing not in self.homes)
        if strays and free:
            return dials.action(Verb.TAKE, strays[0])
        self.untidy = self.untidy | {scene.room} if strays else self.untidy - {scene.room}
        homes = [self.homes[thing] for thing in scene.held if thing in self.homes]
        goals = [self.map.fixture_room[home] for home in homes] + [*self.untidy] * free
        if self.unread > 0 and not (goals and self.most_lists < dials.rooms):
            goals = [NOTHING]
        return self.map.towards(goals)

    def _learn(self, scene: Scene) -> None:
        self.unread -= 1
        self.lists[scene.room] = listed(scene, self.dials)
        self.homes |= self.lists[scene.room]
        if len(self.lists) > self.most_lists:
            oldest = next(iter(self.lists))
            self.untidy.discard(oldest)
            for thing in self.lists.pop(oldest):
                del self.homes[thing]


class LastList:
    """Remembers the list of the room that it is in, and its last move."""

    def __init__(self, dials: CleaningDials) -> None:
        self.dials = dials
        self.walker = WallFollower(dials)
        self.follow = self.walker.follow
        self.homes: dict[int, int] | None = None

    def act(self, observation: Observation) -> int:
        dials, scene = self.dials, self.walker.see(decode(observation, self.dials))
        if scene.event in (Event.READ, Event.ENTERED):
            self.homes = listed(scene, dials) if scene.event == Event.READ else None
        if scene.closed:
            return dials.action(Verb.OPEN, scene.closed[0])
        if self.homes is None:
            if dials.portables + scene.room in scene.lying:
                return dials.action(Verb.READ, dials.portables + scene.room)
        elif due := [thing for thing in scene.held if thing in self.homes]:
            return dials.action(Verb.PUT, due[0], self.homes[due[0]])
        elif len(scene.held) < dials.hands and (strays := astray(scene, dials, self.homes)):
            return dials.action(Verb.TAKE, strays[0])
        return self.walker.walk(scene)


# The memoryless policy. A list is in view for one step, which pays for one sure move. To get a
# second, the policy lets its first step say which pair of things is misplaced: by what it shuts, or
# by what it lifts.
RING = 3  # in a single room, lifting one of this many things says that the next is misplaced too
CROWD = 4  # with this many things in sight, lifting the first says that the last is misplaced too


def memoryless(observation: Observation, dials: CleaningDials, random: np.random.Generator) -> int:
    scene = decode(observation, dials)
    unread = dials.portables + scene.room in scene.lying
    if scene.event == Event.READ:
        command = _first_move(scene, dials)
    else:
        command = _before_reading(scene, dials, random) if unread else _next_move(scene, dials)
    return dials.action(*command) if command else wander(scene, dials, random)


def _before_reading(scene: Scene, dials: CleaningDials, random: np.random.Generator) -> Command:
    """Open everything, so that whatever is shut later is a signal."""
    if scene.closed:
        return Command(Verb.OPEN, scene.closed[0])
    in_sight = _in_sight(scene, dials)
    worth_lifting = _lifts_unread(dials) and len(scene.held) < dials.hands
    if worth_lifting and in_sight and scene.event != Event.PUT:
        return Command(Verb.TAKE, pick(in_sight, random))
    if scene.closed_doors and len(in_sight) > 1:
        return Command(Verb.OPEN_DOOR, scene.closed_doors[0])
    return Command(Verb.READ, dials.portables + scene.room)


def _first_move(scene: Scene, dials: CleaningDials) -> Command | None:
    homes, in_sight = listed(scene, dials), _in_sight(scene, dials)
    strays = sorted(astray(scene, dials, homes), reverse=True)
    if _uses_ring(dials):
        strays = [t for t in strays if _ring(scene, dials).get(t) in strays] or strays
    elif not dials.rereadable and len(scene.held) + 1 < dials.hands:
        if len(in_sight) >= CROWD and in_sight[0] in strays:
            if in_sight[-1] in strays:
                return Command(Verb.TAKE, in_sight[0])
            strays.pop()  # lifting it would say what is not so
        for place, signal in enumerate(_signals(scene, dials)):
            shut = signal.subject if signal.verb == Verb.CLOSE else None
            left = [thing for thing in in_sight if scene.lying[thing] != shut]
            if _named(place, left) in strays and left[-1] in strays:
                return signal
    for thing in scene.held:
        if thing in homes:
            return Command(Verb.PUT, thing, homes[thing])
    return Command(Verb.TAKE, strays[0]) if strays else None


def _next_move(scene: Scene, dials: CleaningDials) -> Command | None:
    """Shutting a door or container means: lift the thing that it names, and then the last."""
    in_sight = _in_sight(scene, dials)
    if scene.event in (Event.CLOSED, Event.CLOSED_DOOR):
        shut = Command(
            Verb.CLOSE if scene.event == Event.CLOSED else Verb.CLOSE_DOOR, scene.subject
        )
        signals = _signals(scene, dials)
        thing = _named(signals.index(shut), in_sight) if shut in signals else None
        return None if thing is None else Command(Verb.TAKE, thing)
    if scene.event != Event.TOOK or not in_sight:
        return None
    if _uses_ring(dials):
        follower = _ring(scene, dials).get(scene.subject) if len(scene.held) == 1 else None
        return None if follower is None else Command(Verb.TAKE, follower)
    first_of_crowd = len(in_sight) >= CROWD - 1 and scene.subject < in_sight[0]
    signalled = first_of_crowd or scene.closed or scene.closed_doors
    return Command(Verb.TAKE, in_sight[-1]) if signalled and scene.subject < in_sight[-1] else None


def _named(place: int, in_sight: list[int]) -> int | None:
    """The thing that the signal at this place in `_signals` stands for. It is never the last."""
    place += len(in_sight) >= CROWD
    return in_sight[place] if place < len(in_sight) - 1 else None


def _lifts_unread(dials: CleaningDials) -> bool:
    """Whether most things are misplaced, and one wrong guess does not end the game."""
    safe = dials.mistakes > 0 or dials.misplaced == dials.things
    return safe and 2 * dials.misplaced > dials.things


def _uses_ring(dials: CleaningDials) -> bool:
    """With two or more strays in sight, there is a pair in the ring, or else one outside it."""
    read_once = dials.rooms == 1 and not dials.rereadable
    return read_once and dials.misplaced >= 2 and not _lifts_unread(dials)


def _ring(scene: Scene, dials: CleaningDials) -> dict[int, int]:
    """Each of the first things in the room -> the next."""
    ring = sorted(scene.held + _in_sight(scene, dials))[:RING]
    return dict(zip(ring, ring[1:] + ring[:1], strict=True))


def _signals(scene: Scene, dials: CleaningDials) -> list[Command]:
    lids = [piece for piece in scene.fixtures if dials.fixture_kinds[piece] == Kind.CONTAINER]
    doors = [Command(Verb.CLOSE_DOOR, direction) for direction in scene.doors]
    return [*doors, *(Command(Verb.CLOSE, piece) for piece in lids)]


def _in_sight(scene: Scene, dials: CleaningDials) -> list[int]:
    return sorted(thing for thing in scene.lying if thing < dials.portables)
