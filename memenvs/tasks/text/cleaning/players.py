"""Cleaning's solver and memoryless policy."""

from __future__ import annotations

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.text.cleaning.rules import CleaningDials
from memenvs.tasks.text.world.explorer import Explorer, pick, wander
from memenvs.tasks.text.world.scene import Scene, decode
from memenvs.tasks.text.world.terms import NOTHING, Event, Verb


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
