"""Players of ScavengerMaze that keep no lasting map of the walls."""

from __future__ import annotations

import random
from collections import deque

from memenvs.engine import Observation
from memenvs.tasks.recall.scavenger_maze.players import Solver, objects_in, wanted_in, ways_to
from memenvs.tasks.recall.scavenger_maze.rules import HuntDials

RIGHT_HAND, LEFT_HAND = 1, -1
ARROWS = (-1j, 1, 1j, -1)  # each way as a step, with the column real and the row imaginary
Trip = tuple[int | None, int | None]  # from one object to another


class Walker:
    """Knows its heading and its trip. Ways count clockwise from the first observation's up."""

    def __init__(self, dials: HuntDials) -> None:
        self.dials = dials
        self.heading = 0
        self.trip: Trip = (None, None)
        self.moves = 0  # on this trip
        self.random = random.Random(0)

    def act(self, observation: Observation) -> int:
        up = 0 if self.dials.compass else self.heading
        if objects := objects_in(observation, self.dials):
            self.notice(objects, up)
        if (wanted := wanted_in(observation, self.dials)) != self.trip[1]:
            self.arrive()
            self.trip, self.moves = (self.trip[1], wanted), 0
        ways = [(up + way) % 4 for way in ways_to(objects.get(wanted), observation, self.dials)]
        self.heading = self.choose(ways)
        self.moves += 1
        return (self.heading - up) % 4

    def onward(self, ways: list[int], hand: int = RIGHT_HAND) -> list[int]:
        """The ways that do not lead back, from that hand to the other."""
        return [way for turn in (hand, 0, -hand) if (way := (self.heading + turn) % 4) in ways]

    def notice(self, objects: dict[int, int], up: int) -> None:
        """Called with the window's objects, if it has any, and the way that is up in it."""

    def arrive(self) -> None:
        """Called as a trip ends."""

    def choose(self, ways: list[int]) -> int:
        raise NotImplementedError


class Signposts(Walker):
    """Follows a wall, and keeps for each trip which way to set off and which hand to use.

    It changes hands after a trip that met a dead end, which finds the direct way if the maze has no
    loops. With a `stopwatch` it tries both hands on each trip instead, and keeps the quicker.
    """

    def __init__(self, dials: HuntDials, stopwatch: bool = False) -> None:
        super().__init__(dials)
        self.stopwatch = stopwatch
        self.underfoot: int | None = None
        self.met_dead_end = False
        self.left_by: dict[int, int] = {}  # by object
        self.set_off: dict[Trip, int] = {}
        self.hands: dict[Trip, int] = {}
        self.times: dict[tuple[Trip, int], int] = {}  # by trip and hand

    def notice(self, objects: dict[int, int], up: int) -> None:
        centre = self.dials.window**2 // 2
        self.underfoot = next((thing for thing, tile in objects.items() if tile == centre), None)
        if self.underfoot is not None:
            for other, way in self.left_by.items():
                self.set_off[other, self.underfoot] = way
                self.set_off.setdefault((self.underfoot, other), (self.heading + 2) % 4)

    def arrive(self) -> None:
        trip, hand = self.trip, self.hands.get(self.trip, RIGHT_HAND)
        if self.stopwatch:
            back = (trip[1], trip[0])  # the same walk backwards has the wall on the other hand
            self.times[trip, hand] = self.times[back, -hand] = self.moves
            for each in (trip, back):
                right, left = (self.times.get((each, h), 0) for h in (RIGHT_HAND, LEFT_HAND))
                self.hands[each] = RIGHT_HAND if right <= left else LEFT_HAND
        elif self.met_dead_end:
            self.hands[trip] = -hand
        self.met_dead_end = False

    def choose(self, ways: list[int]) -> int:
        if not self.moves and self.set_off.get(self.trip) in ways:
            way = self.set_off[self.trip]
        elif onward := self.onward(ways, self.hands.get(self.trip, RIGHT_HAND)):
            way = onward[-1 if self.dials.loops and self.random.random() < self._straying() else 0]
        else:
            way, self.met_dead_end = ways[0], self.moves > 0
        if self.underfoot is not None:
            self.left_by[self.underfoot], self.underfoot = way, None
        return way

    def _straying(self) -> float:
        """How often it lets go of the wall, lest it circle an island for ever."""
        if not self.stopwatch:
            return 0.1
        return 0.3 if self.moves > 2 * self.dials.size else 0.0


class Homing(Walker):
    """Counts its moves, notes where it saw each object, and at a fork heads for the wanted one."""

    WHIMS = 0.2  # the share of forks at which it takes any way, lest it go round for ever

    def __init__(self, dials: HuntDials) -> None:
        super().__init__(dials)
        self.position = 0j
        self.places: dict[int | None, complex] = {}

    def notice(self, objects: dict[int, int], up: int) -> None:
        radius = self.dials.view_radius
        for thing, tile in objects.items():
            row, column = divmod(tile, self.dials.window)
            self.places[thing] = self.position + complex(column - radius, row - radius) * 1j**up

    def choose(self, ways: list[int]) -> int:
        ways = (self.moves and self.onward(ways)) or ways
        goal = self.places.get(self.trip[1])
        if len(ways) == 1:
            way = ways[0]
        elif goal is None or self.random.random() < self.WHIMS:
            way = self.random.choice(ways)
        else:
            way = min(ways, key=lambda way: abs(self.position + ARROWS[way] - goal))
        self.position += ARROWS[way]
        return way


class Trail(Homing):
    """Heads for the wanted object, but shuns its last `length` tiles, or those of this trip."""

    WHIMS = 0.05  # with a trail that is too short to get it out of a pocket

    def __init__(self, dials: HuntDials, length: int | None = None) -> None:
        super().__init__(dials)
        self.trail: deque[complex] = deque(maxlen=length)

    def arrive(self) -> None:
        self.trail.clear()

    def choose(self, ways: list[int]) -> int:
        self.trail.append(self.position)
        ways = (self.moves and self.onward(ways)) or ways
        if len(ways) == 1:
            way = ways[0]
        elif self.trail.maxlen and self.random.random() < self.WHIMS:
            way = self.random.choice(ways)
        else:
            way = min(ways, key=self._cost)
        self.position += ARROWS[way]
        return way

    def _cost(self, way: int) -> tuple[int, float]:
        tile, goal = self.position + ARROWS[way], self.places.get(self.trip[1])
        distance = 0 if goal is None else abs(tile - goal)
        return self.trail.count(tile), distance + self.random.random() / 10


class TripMap(Solver):
    """Plans as the solver does, and keeps where the objects lie, but walls for one trip only."""

    def act(self, observation: Observation) -> int:
        if wanted_in(observation, self.dials) != self.wanted:
            self.is_wall, self.views = {}, {}
        return super().act(observation)


class Routes(Walker):
    """Wanders, and keeps the shortest list of moves that it has made between each two objects."""

    def __init__(self, dials: HuntDials) -> None:
        super().__init__(dials)
        self.trails: dict[int, list[int]] = {}  # the moves since it last stood on each object
        self.routes: dict[Trip, list[int]] = {}
        self.ahead: list[int] = []  # the nearest last

    def notice(self, objects: dict[int, int], up: int) -> None:
        for thing, tile in objects.items():
            if tile == self.dials.window**2 // 2:
                self.trails.pop(thing, None)
                for other, trail in self.trails.items():
                    if len(trail) < len(self.routes.get((other, thing), [*trail, 0])):
                        self.routes[other, thing] = trail[::-1]
                        self.routes[thing, other] = [(way + 2) % 4 for way in trail]
                self.trails[thing] = []

    def choose(self, ways: list[int]) -> int:
        if not self.moves:
            self.ahead = [*self.routes.get(self.trip, ())]
        if self.ahead and self.ahead[-1] in ways:
            way = self.ahead.pop()
        else:  # it knows no route, or the window shows a shorter one
            way, self.ahead = self.random.choice(self.onward(ways) or ways), []
        for trail in self.trails.values():
            if trail and trail[-1] == (way + 2) % 4:
                trail.pop()
            else:
                trail.append(way)
        return way
