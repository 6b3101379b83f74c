"""ScavengerMaze's dials and rules.

The maze is a flat array of `dials.side` x `dials.side` tiles, with a margin of wall as wide as the
window's reach, so that neither a move nor a look can leave it. Inside the margin, tiles with an
even row and column are junctions, which are always open, and the tiles between them are doors.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Dials,
    Observation,
    Part,
    State,
    array,
    below,
    chance,
    derived,
    dial,
    rule,
)
from memenvs.tasks.common import deal

WAYS = ("up", "right", "down", "left")
COLOURS = ("red", "green", "blue", "yellow", "purple", "cyan", "orange", "white")
WALL, FLOOR, FIRST_OBJECT = range(3)  # tiles; an object is FIRST_OBJECT + its colour


def strides(side: int) -> list[int]:
    """What a step up, right, down and left adds to an index into a flat square."""
    return [-side, 1, side, -1]


def window_offsets(side: int, radius: int) -> Array:
    """For each heading, the window's tiles row by row, as offsets into a flat square."""
    reach = np.arange(-radius, radius + 1)
    north_up = side * reach[:, None] + reach
    return np.array([np.rot90(north_up, heading).ravel() for heading in range(4)])


@dataclass(frozen=True)
class HuntDials(Dials):
    size: int = dial(9, "Tiles along a side, inside the outer wall. Odd.", low=5, high=63)
    objects: int = dial(3, "Coloured objects.", low=2, high=len(COLOURS))
    view_radius: int = dial(2, "How far the window reaches.", low=1, high=7)
    moves_per_tile: int = dial(6, "Moves in an episode, over `size` x `size`.", low=1, high=100)
    loops: float = dial(
        0.0, "Chance that each door left shut by a perfect maze is opened.", low=0.0, high=1.0
    )
    compass: bool = dial(True, "Keep north up. Otherwise the window turns with the player.")

    def check(self) -> None:
        if self.size % 2 == 0:
            raise ValueError(f"size must be odd, not {self.size}")

    @derived
    def all_moves(self) -> int:
        # No way is longer than the number of tiles, so the first object can always be reached.
        return self.moves_per_tile * self.size**2

    @derived
    def margin(self) -> int:
        return max(2, self.view_radius)  # the digger looks two tiles ahead

    @derived
    def side(self) -> int:
        return self.size + 2 * self.margin

    @derived
    def window(self) -> int:
        """Tiles along a side of the window."""
        return 2 * self.view_radius + 1

    @derived
    def wanted_start(self) -> int:
        """Where the flags for the wanted object begin in the observation."""
        return self.window**2 * (1 + self.top.objects)

    @derived
    def steps(self) -> Array:
        return np.array(strides(self.side))

    @derived
    def sights(self) -> Array:
        return window_offsets(self.side, self.view_radius)

    @derived
    def junctions(self) -> Array:
        lines = np.arange(self.margin, self.margin + self.size, 2)
        return (self.side * lines[:, None] + lines).ravel()

    @derived
    def is_junction(self) -> Array:
        return np.isin(np.arange(self.side**2), self.junctions)


class Hunt(State):
    position: int  # an index into `tiles`
    heading: int  # which way is up in the window: 0 for north, then clockwise
    moved: int
    reached: int  # so requests[reached] is the wanted object
    most_reachable: int
    tiles: Array = array(lambda dials: dials.side**2, np.int8)
    places: Array = array(lambda dials: dials.objects + 1)  # of each object, then of the start
    # Junctions are two moves apart, so there is room for every request that can be made.
    requests: Array = array(lambda dials: dials.all_moves // 2 + 1, np.int8)
    trips: Array = array(lambda dials: (dials.objects, dials.objects + 1))  # object to place
    pending: Array = array(lambda dials: len(dials.junctions))  # scratch, like the next
    distances: Array = array(lambda dials: dials.side**2, np.int16)


@rule
def dig(state: Hunt, dials: HuntDials) -> None:
    """A perfect maze by depth-first search, and then the extra doors."""
    path, depth = state.pending, 0
    path[0] = dials.junctions[below(state, len(dials.junctions))]
    state.tiles[path[0]] = FLOOR
    while depth >= 0:
        here = path[depth]
        choices = chosen = 0
        for stride in dials.steps:
            beyond = here + 2 * stride
            if dials.is_junction[beyond] and state.tiles[beyond] == WALL:
                choices += 1
                if choices == 1 or below(state, choices) == 0:
                    chosen = stride
        if choices == 0:
            depth -= 1
        else:
            depth += 1
            path[depth] = here + 2 * chosen
            state.tiles[here + chosen] = state.tiles[here + 2 * chosen] = FLOOR
    if dials.loops > 0:
        for here in dials.junctions:
            for stride in (1, dials.side):
                if dials.is_junction[here + 2 * stride] and chance(state, dials.loops):
                    state.tiles[here + stride] = FLOOR


@rule
def measure_trips(state: Hunt, dials: HuntDials, thing: int) -> None:
    """The length of the shortest way from one object to each place, by breadth-first search."""
    for junction in dials.junctions:
        state.distances[junction] = -1
    queue, taken, added = state.pending, 0, 1
    queue[0] = state.places[thing]
    state.distances[queue[0]] = 0
    while taken < added:
        here = queue[taken]
        taken += 1
        for stride in dials.steps:
            beyond = here + 2 * stride
            if state.tiles[here + stride] != WALL and state.distances[beyond] < 0:
                state.distances[beyond] = int(state.distances[here]) + 2
                queue[added] = beyond
                added += 1
    for place in range(dials.objects + 1):
        state.trips[thing, place] = state.distances[state.places[place]]


@rule
def draw_requests(state: Hunt, dials: HuntDials) -> None:
    """Draw requests up to the first that shortest paths cannot meet in time."""
    at, wanted = dials.objects, below(state, dials.objects)
    moves = state.trips[wanted, at]
    state.requests[0] = wanted
    while moves <= dials.all_moves:
        state.most_reachable += 1
        at, wanted = wanted, (wanted + 1 + below(state, dials.objects - 1)) % dials.objects
        state.requests[state.most_reachable] = wanted
        moves += state.trips[wanted, at]


@rule
def reset(state: Hunt, dials: HuntDials) -> None:
    dig(state, dials)
    deal(state, state.pending)
    for place in range(dials.objects + 1):
        state.places[place] = dials.junctions[state.pending[place]]
    if dials.objects < dials.top.objects:
        deal(state, state.pending[: dials.top.objects])
    for thing in range(dials.objects):
        colour = state.pending[thing] if dials.objects < dials.top.objects else thing
        state.tiles[state.places[thing]] = FIRST_OBJECT + colour
    for thing in range(dials.objects):
        measure_trips(state, dials, thing)
    draw_requests(state, dials)
    state.position = state.places[dials.objects]


@rule
def step(state: Hunt, dials: HuntDials, action: int) -> tuple[float, int]:
    direction = (state.heading + action) % 4
    ahead = state.position + dials.steps[direction]
    if state.tiles[ahead] != WALL:
        state.position = ahead
        state.heading = 0 if dials.compass else direction
    found = state.position == state.places[state.requests[state.reached]]
    state.reached += found
    state.moved += 1
    reward = 1.0 if found else 0.0
    if state.moved < dials.all_moves:
        return reward, PLAYING
    return reward, WON if 2 * state.reached >= state.most_reachable else LOST


@rule
def colour_of(state: Hunt, thing: int) -> int:
    return int(state.tiles[state.places[thing]]) - FIRST_OBJECT


@rule
def observe(state: Hunt, dials: HuntDials, out: Observation) -> None:
    tiles, sights, position, heading = state.tiles, dials.sights, state.position, state.heading
    area = dials.window**2
    for sight in range(area):
        tile = int(tiles[position + sights[heading, sight]])
        out[sight] = tile == WALL
        if tile >= FIRST_OBJECT:
            out[(1 + tile - FIRST_OBJECT) * area + sight] = 1.0
    out[dials.wanted_start + colour_of(state, int(state.requests[state.reached]))] = 1.0


@rule
def mask(observation: Observation, dials: HuntDials, out: Array) -> None:
    centre = dials.window**2 // 2
    for way, stride in enumerate((-dials.window, 1, dials.window, -1)):
        out[way] = observation[centre + stride] == 0


@rule
def reveal(state: Hunt, dials: HuntDials, out: Observation) -> None:
    """The walls, the row and column of each object and of the player, the heading and the time."""
    size, colours = dials.top.size, dials.top.objects
    out[: size**2] = 1.0  # a lower rung's maze lies in a corner
    for row in range(dials.size):
        for column in range(dials.size):
            tile = state.tiles[(row + dials.margin) * dials.side + column + dials.margin]
            out[row * size + column] = tile == WALL
    for thing in range(dials.objects + 1):
        place = state.places[thing] if thing < dials.objects else state.position
        start = size**2 + 2 * size * (colour_of(state, thing) if thing < dials.objects else colours)
        out[start + place // dials.side - dials.margin] = 1.0
        out[start + size + place % dials.side - dials.margin] = 1.0
    start = size**2 + 2 * size * (colours + 1)
    out[start + state.heading] = 1.0
    out[start + 4] = state.moved / dials.all_moves


@rule
def score(state: Hunt, dials: HuntDials) -> float:
    return state.reached / state.most_reachable


def observation_parts(dials: HuntDials) -> list[Part]:
    window, colours = (dials.window, dials.window), dials.top.objects
    return [
        Part("walls", window, "The walls in the window"),
        Part("objects", (colours, dials.window**2), "The tile of each object in view"),
        Part("wanted", colours, "The object that is asked for"),
    ]


def hidden_parts(dials: HuntDials) -> list[Part]:
    size = dials.top.size
    return [
        Part("maze", (size, size), "The walls of the whole maze"),
        Part("places", (dials.top.objects, 2, size), "The row and the column of each object"),
        Part("position", (2, size), "The row and the column of the player"),
        Part("heading", len(WAYS), "The way that is up in the window: north, east, south or west"),
        Part("time", 1, "The share of the moves that have been made"),
    ]
