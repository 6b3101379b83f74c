"""Finding the way, for the reference players: with a map, the last move, or no memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from memenvs.engine import Control, Observation
from memenvs.engine.task import Player
from memenvs.tasks.text.world.dials import WorldDials
from memenvs.tasks.text.world.scene import Scene, decode
from memenvs.tasks.text.world.terms import NOTHING, Event, Verb

RECENT = 6  # the rooms, or lists, that a control keeps
STRAYING = 0.4  # how often it leaves the wall, lest it go round in a circle for ever


class Explorer:
    """The map and the whereabouts of things, built from one episode's observations."""

    def __init__(self, dials: WorldDials) -> None:
        self.dials = dials
        self.scene = Scene()
        self.leads_to: dict[int, dict[int, int]] = {}  # room -> direction -> room, or NOTHING
        self.fixture_room: dict[int, int] = {}
        self.thing_room: dict[int, int] = {}  # where it was last seen lying
        self.places: dict[int, complex] = {}  # by counting moves; the room last seen comes last
        self.place, self.facing = 0j, 0
        self._heading = NOTHING

    def see(self, observation: Observation) -> Scene:
        """Take in the next observation."""
        scene = decode(observation, self.dials)
        if scene.event == Event.ENTERED and self._heading != NOTHING:
            self.place, self.facing = self.place + 1j**self._heading, self._heading
        is_new = self.places.pop(scene.room, None) is None
        self.places[scene.room] = self.place
        ways = self.leads_to.setdefault(scene.room, dict.fromkeys(scene.exits, NOTHING))
        if scene.event == Event.ENTERED and scene.room != self.scene.room:
            back = (self._heading + 2) % 4
            if self._heading != NOTHING and back in ways:  # a wrapper may have changed the move
                self.leads_to[self.scene.room][self._heading] = scene.room
                ways[back] = self.scene.room
        if is_new and self.dials.max_steps:
            self._join_neighbours(scene.room)
        self.fixture_room |= dict.fromkeys(scene.fixtures, scene.room)
        self.thing_room |= dict.fromkeys(scene.lying, scene.room)
        self.scene, self._heading = scene, NOTHING
        return scene

    def _join_neighbours(self, here: int) -> None:
        """In a hurry, work out which exits lead to known rooms, and save trying them."""
        rooms = {place: room for room, place in self.places.items()}
        for way in self.leads_to[here]:
            beyond, back = rooms.get(self.place + 1j**way), (way + 2) % 4
            if beyond is not None and self.leads_to[beyond].get(back) == NOTHING:
                self.leads_to[here][way], self.leads_to[beyond][back] = beyond, here

    def follow(self, action: int) -> None:
        """Another action was played than the one that was chosen."""
        verb, direction, _ = self.dials.meanings[action].tolist()
        self._heading = direction if verb == Verb.GO else NOTHING

    def towards(self, rooms: Collection[int]) -> int:
        """A step towards the nearest of these other rooms. NOTHING stands for any untried exit."""
        here = self.scene.room
        first_step = {here: NOTHING}
        queue = deque([here])
        while queue:
            room = queue.popleft()
            for direction, beyond in self.leads_to[room].items():
                heading = direction if room == here else first_step[room]
                if beyond in rooms and beyond != here:
                    self._heading = heading
                    return leave(self.scene, self.dials, heading)
                if beyond != NOTHING and beyond not in first_step:
                    first_step[beyond] = heading
                    queue.append(beyond)
        return self.dials.action(Verb.LOOK)

    def towards_fixture(self, fixture: int) -> int:
        """A step towards a fixture, or in search of it."""
        return self.towards([self.fixture_room.get(fixture, NOTHING)])


class RecentRooms(Explorer):
    """A map of the last few rooms only, and the bearing of each landmark that it has met.

    It counts its moves, and so can tell which exits lead to a room that it knows, and shun them.
    At the event `until`, it forgets every room but the one that it is in.
    """

    def __init__(
        self,
        dials: WorldDials,
        size: int,
        landmarks: Collection[int] = (),
        until: Event | None = None,
    ) -> None:
        super().__init__(dials)
        self.size, self.landmarks, self.until = size, landmarks, until
        self.bearings: dict[int, complex] = {}
        self.random = np.random.default_rng(0)

    def see(self, observation: Observation) -> Scene:
        scene = super().see(observation)
        if scene.room in self.landmarks:
            self.bearings[scene.room] = self.place
        while len(self.places) > (1 if scene.event == self.until else self.size):
            oldest = next(iter(self.places))
            del self.places[oldest], self.leads_to[oldest]
            for ways in self.leads_to.values():
                ways |= {way: NOTHING for way, room in ways.items() if room == oldest}
        return scene

    def towards(self, rooms: Collection[int]) -> int:
        scene = self.scene
        known = [room for room in rooms if room in self.places and room != scene.room]
        if known or not scene.exits:
            return super().towards(known)
        ages = {place: age for age, place in enumerate(self.places.values(), 1)}
        goals = [self.bearings[room] for room in rooms if room in self.bearings]
        straying = self.random.random() < STRAYING

        def cost(way: int) -> tuple[float, ...]:
            beyond = self.place + 1j**way
            distance = min((abs(goal - beyond) for goal in goals), default=0)
            turn = self.random.random() if straying else (self.facing + 1 - way) % 4
            return ages.get(beyond, 0), distance * (not straying), turn

        self._heading = scene.subject if scene.event == Event.OPENED_DOOR else NOTHING
        if self._heading == NOTHING:
            self._heading = min(scene.exits, key=cost)
        return leave(scene, self.dials, self._heading)


def part_maps(
    solver: Callable[[Any, Explorer], Player],
    kept: str,
    trip_ends: Event,
    landmarks: Collection[int] = (),
) -> dict[str, Control]:
    """A game's solver with less than a map. It still has what `kept` says, and the landmarks."""
    recent = f"a map of the last {RECENT} rooms"
    return {
        "recent_rooms": Control(
            lambda dials: solver(dials, RecentRooms(dials, RECENT, landmarks)),
            f"{kept}, and {recent}",
        ),
        "bearings": Control(
            lambda dials: solver(dials, RecentRooms(dials, RECENT, range(dials.top.rooms))),
            f"{kept}, {recent}, and the bearing of everything that it has seen",
        ),
        "one_trip": Control(
            lambda dials: solver(dials, RecentRooms(dials, dials.rooms, landmarks, trip_ends)),
            f"{kept}, and a map of the present trip",
        ),
    }


class WallFollower:
    """Walks with its right hand on the wall, which takes no memory but that of its last move."""

    def __init__(self, dials: WorldDials) -> None:
        self.dials = dials
        self.straying = min(0.5, dials.loops / dials.rooms)  # lest it circle an island for ever
        self.random = np.random.default_rng(0)
        self.heading = self._last_move = 0

    def see(self, scene: Scene) -> Scene:
        """Take in the next scene."""
        if scene.event == Event.ENTERED:
            self._last_move = self.heading
        return scene

    def follow(self, action: int) -> None:
        """Another action was played than the one that was chosen."""
        verb, direction, _ = self.dials.meanings[action].tolist()
        self.heading = direction if verb == Verb.GO else self._last_move

    def walk(self, scene: Scene) -> int:
        ways = [way for turn in (1, 0, 3, 2) if (way := (self.heading + turn) % 4) in scene.exits]
        if not ways:
            return self.dials.action(Verb.LOOK)
        way = ways[len(ways) > 2 and self.random.random() < self.straying]
        if way not in scene.closed_doors:
            self.heading = way
        return leave(scene, self.dials, way)


def leave(scene: Scene, dials: WorldDials, direction: int) -> int:
    """Go that way, opening the door first."""
    return dials.action(Verb.OPEN_DOOR if direction in scene.closed_doors else Verb.GO, direction)


def wander(scene: Scene, dials: WorldDials, random: np.random.Generator) -> int:
    """Walk without a map. Doors serve as a notepad: one still closed has not been tried."""
    if scene.event == Event.OPENED_DOOR:
        return leave(scene, dials, scene.subject)
    if not scene.exits:
        return dials.action(Verb.LOOK)
    return leave(scene, dials, pick(scene.closed_doors or scene.exits, random))


def pick(choices: Sequence[int], random: np.random.Generator) -> int:
    return choices[int(random.random() * len(choices))]
