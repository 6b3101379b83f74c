"""Fetch's dials and rules. A cell is row * `dials.side` + column."""

from __future__ import annotations

import enum
from dataclasses import dataclass

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Dials,
    Observation,
    State,
    array,
    below,
    chance,
    derived,
    dial,
    rule,
)
from memenvs.tasks.common import deal

COLOURS = ("red", "green", "blue", "yellow")
MATERIALS = ("wooden", "glass", "steel", "paper")
SHAPES = ("key", "ball", "cup", "box")
BIN_LABELS = "ABCDEFGH"
VALUES = 4  # of each attribute; a kind is the three attributes as a number in base 4
KINDS = VALUES**3
KIND_SIZE = 3 * VALUES  # observed numbers

WALLS, SHELVES, BINS, PLAYER = range(4)  # the observation's planes
MAX_SEED = 2**32 - 1


class Action(enum.IntEnum):
    NORTH = 0
    SOUTH = 1
    WEST = 2
    EAST = 3
    USE = 4


@dataclass(frozen=True)
class FetchDials(Dials):
    size: int = dial(7, "Cells along each side of the room.", low=2, high=32)
    walls: int = dial(8, "Wall cells. They never cut the room in two.", low=0, high=256)
    objects: int = dial(4, "Shelves, each with its own kind of object.", low=1, high=8)
    bins: int = dial(3, "Labelled bins.", low=1, high=len(BIN_LABELS))
    items: int = dial(1, "Deliveries in the order.", low=1, high=16)
    delay: int = dial(3, "Steps from the order to the first move that counts.", low=1, high=10_000)
    sight: int | None = dial(
        2, "How many cells away the room is seen. None shows all of it.", low=1, high=32
    )
    guidance: float = dial(0.0, "Reward for a step towards the next target.", low=0.0, high=1.0)
    layout_seed: int | None = dial(
        None, "Fixes walls, shelves and bins. None draws them each episode.", low=0, high=MAX_SEED
    )
    object_seed: int | None = dial(
        None, "Fixes the kinds on the shelves. None draws them each episode.", low=0, high=MAX_SEED
    )
    goal_seed: int | None = dial(
        None,
        "Fixes the bin that each object is ordered to. None orders any to any.",
        low=0,
        high=MAX_SEED,
    )
    in_hand: float = dial(
        0.0, "Chance that the player starts with the first object in hand.", low=0.0, high=1.0
    )

    def check(self) -> None:
        if self.walls > (most := self.size**2 // 4):
            raise ValueError(f"walls must be at most {most} at size {self.size}, not {self.walls}")
        if self.objects + self.bins > (room := self.size**2 - self.walls):
            raise ValueError(
                f"objects and bins need {self.objects + self.bins} cells, "
                f"and size and walls leave {room}"
            )

    @derived
    def side(self) -> int:
        """Of the planes. A lower rung's room lies in their corner, and the rest is wall."""
        return self.top.size

    @derived
    def cells(self) -> int:
        return self.side * self.side

    @derived
    def reach(self) -> int:
        return self.side if self.sight is None else self.sight

    @derived
    def layout_stream(self) -> int:
        return _stream(self.layout_seed, 1)

    @derived
    def object_stream(self) -> int:
        return _stream(self.object_seed, 2)

    @derived
    def goal_stream(self) -> int:
        return _stream(self.goal_seed, 3)

    @derived
    def item_size(self) -> int:
        """The numbers that show a kind and a bin."""
        return KIND_SIZE + self.top.bins

    @derived
    def order_at(self) -> int:
        return 4 * self.cells

    @derived
    def here_at(self) -> int:
        return self.order_at + self.top.items * self.item_size

    @derived
    def flags_at(self) -> int:
        """Where "carrying" is; "waiting" follows it."""
        return self.here_at + self.item_size


def _stream(seed: int | None, purpose: int) -> int:
    """A random stream's counter for a seed dial, or 0 for the episode's own stream."""
    return 0 if seed is None else seed + (purpose << 32)


# What a cell of the plan holds: shelf i is SHELF + i, and bin j is BIN + j.
FLOOR, WALL, SHELF, BIN = 0, 1, 2, 10
# The eight cells around one, in a circle; the even ones share a side with it.
RING_ROWS = (-1, -1, 0, 1, 1, 1, 0, -1)
RING_COLUMNS = (0, 1, 1, 1, 0, -1, -1, -1)


class Store(State):
    position: int
    waited: int
    carrying: bool
    delivered: int
    plan: Array = array(lambda dials: dials.cells, np.int8)
    kinds: Array = array(lambda dials: dials.objects)  # on each shelf
    destinations: Array = array(lambda dials: dials.objects)  # each shelf's bin, with goal_seed
    ordered_shelves: Array = array(lambda dials: dials.items)
    ordered_bins: Array = array(lambda dials: dials.items)
    distances: Array = array(lambda dials: dials.cells, np.int16)  # to the target, with guidance
    queue: Array = array(lambda dials: dials.cells, np.int16)  # scratch


@rule
def reset(state: Store, dials: FetchDials) -> None:
    # A seed dial lends the state a stream of its own, so fixed and fresh rooms share one generator.
    own = state.stream
    if dials.layout_stream:
        state.stream = dials.layout_stream
    build_room(state, dials)
    label_bins(state, dials)
    if not dials.layout_stream:
        own = state.stream
    state.stream = own
    if dials.object_stream:
        state.stream = dials.object_stream
    stock_shelves(state, dials)
    if not dials.object_stream:
        own = state.stream
    if dials.goal_stream:
        state.stream = dials.goal_stream
        for shelf in range(dials.objects):
            state.destinations[shelf] = below(state, dials.bins)
    state.stream = own

    state.position = below(state, dials.cells)
    while state.plan[state.position] == WALL:
        state.position = below(state, dials.cells)
    for item in range(dials.items):
        shelf = state.ordered_shelves[item] = below(state, dials.objects)
        state.ordered_bins[item] = below(state, dials.bins)
        if dials.goal_stream:
            state.ordered_bins[item] = state.destinations[shelf]
        state.ordered_bins[item] = state.queue[state.ordered_bins[item]]
    state.carrying = dials.in_hand > 0 and chance(state, dials.in_hand)
    measure_distances(state, dials)


@rule
def label_bins(state: Store, dials: FetchDials) -> None:
    """Leaves each bin's label in the queue. A lower rung's are any of the top rung's."""
    labels = state.queue[: dials.top.bins]
    for label in range(len(labels)):
        labels[label] = label
    if dials.bins < len(labels):
        deal(state, labels)
        for cell in range(dials.cells):
            if state.plan[cell] >= BIN:
                state.plan[cell] = BIN + int(labels[int(state.plan[cell]) - BIN])


@rule
def build_room(state: Store, dials: FetchDials) -> None:
    if dials.size < dials.side:
        state.plan[:] = WALL
        for row in range(dials.size):
            state.plan[row * dials.side :][: dials.size] = FLOOR
    deal(state, state.queue)
    walls = furniture = 0
    for turn in range(dials.cells):
        cell = int(state.queue[turn])
        if state.plan[cell] == WALL:
            continue
        if furniture < dials.objects:
            state.plan[cell] = SHELF + furniture
            furniture += 1
        elif furniture < dials.objects + dials.bins:
            state.plan[cell] = BIN + furniture - dials.objects
            furniture += 1
        elif walls < dials.walls and can_walk_around(state, dials, cell):
            state.plan[cell] = WALL
            walls += 1


@rule
def can_walk_around(state: Store, dials: FetchDials, cell: int) -> bool:
    """Whether the cell's open sides stay joined through the ring around it."""
    ring = 0
    for place in range(8):
        row = cell // dials.side + RING_ROWS[place]
        column = cell % dials.side + RING_COLUMNS[place]
        inside = 0 <= row < dials.side and 0 <= column < dials.side
        if inside and state.plan[row * dials.side + column] != WALL:
            ring |= 1 << place
    ring |= ring << 8
    groups = 0
    for side in range(0, 8, 2):
        # A group ends at an open side that is not joined to the next through their corner.
        if (ring >> side) & 1 and (ring >> side) & 7 != 7:
            groups += 1
    return groups <= 1


@rule
def stock_shelves(state: Store, dials: FetchDials) -> None:
    for shelf in range(dials.objects):
        kind = below(state, KINDS)
        while home_shelf(kind, dials) != shelf:
            kind = below(state, KINDS)
        state.kinds[shelf] = kind


@rule
def home_shelf(kind: int, dials: FetchDials) -> int:
    return (kind // VALUES**2 + kind // VALUES % VALUES + kind % VALUES) % dials.objects


@rule
def target(state: Store) -> int:
    """What the plan holds where the next use belongs."""
    if state.carrying:
        return BIN + int(state.ordered_bins[state.delivered])
    return SHELF + int(state.ordered_shelves[state.delivered])


@rule
def neighbour(cell: int, action: int, size: int) -> int:
    """The cell that a move leads to, walls aside; the same cell at the room's edge."""
    if action == Action.NORTH:
        return cell - size if cell >= size else cell
    if action == Action.SOUTH:
        return cell + size if cell + size < size * size else cell
    if action == Action.WEST:
        return cell - 1 if cell % size else cell
    return cell + 1 if (cell + 1) % size else cell


@rule
def measure_distances(state: Store, dials: FetchDials) -> None:
    if dials.guidance == 0:
        return
    wanted = target(state)
    for cell in range(dials.cells):
        state.distances[cell] = -1
        if state.plan[cell] == wanted:
            state.distances[cell] = 0
            state.queue[0] = cell
    done, found = 0, 1
    while done < found:
        cell = int(state.queue[done])
        done += 1
        for move in range(4):
            beside = neighbour(cell, move, dials.side)
            if state.distances[beside] < 0 and state.plan[beside] != WALL:
                state.distances[beside] = int(state.distances[cell]) + 1
                state.queue[found] = beside
                found += 1


@rule
def step(state: Store, dials: FetchDials, action: int) -> tuple[float, int]:
    if state.waited < dials.delay:
        state.waited += 1
        return 0.0, PLAYING
    if action != Action.USE:
        return walk(state, dials, action), PLAYING
    here = int(state.plan[state.position])
    if here < SHELF or (here >= BIN) != state.carrying:
        return 0.0, PLAYING
    if here != target(state):
        return 0.0, LOST
    state.delivered += state.carrying
    state.carrying = not state.carrying
    if state.delivered == dials.items:
        return 1.0, WON
    measure_distances(state, dials)
    return 1.0, PLAYING


@rule
def walk(state: Store, dials: FetchDials, action: int) -> float:
    beside = neighbour(state.position, action, dials.side)
    if state.plan[beside] == WALL:
        return 0.0
    closer = int(state.distances[state.position]) - int(state.distances[beside])
    state.position = beside
    return dials.guidance * closer


@rule
def observe(state: Store, dials: FetchDials, out: Observation) -> None:
    show_room(state, dials, dials.reach, out)
    out[PLAYER * dials.cells + state.position] = 1.0
    if state.waited == 0:
        show_order(state, dials, dials.order_at, out)
    here = int(state.plan[state.position])
    if here >= BIN:
        out[dials.here_at + KIND_SIZE + here - BIN] = 1.0
    elif here >= SHELF:
        show_kind(int(state.kinds[here - SHELF]), dials.here_at, out)
    out[dials.flags_at] = state.carrying
    out[dials.flags_at + 1] = state.waited < dials.delay


@rule
def show_room(state: Store, dials: FetchDials, reach: int, out: Observation) -> None:
    row, column = state.position // dials.side, state.position % dials.side
    for seen_row in range(max(0, row - reach), min(dials.side, row + reach + 1)):
        for seen_column in range(max(0, column - reach), min(dials.side, column + reach + 1)):
            cell = seen_row * dials.side + seen_column
            held = state.plan[cell]
            out[WALLS * dials.cells + cell] = held == WALL
            out[SHELVES * dials.cells + cell] = (held >= SHELF) & (held < BIN)
            out[BINS * dials.cells + cell] = held >= BIN


@rule
def show_order(state: Store, dials: FetchDials, start: int, out: Observation) -> None:
    for item in range(dials.items):
        at = start + item * dials.item_size
        show_kind(int(state.kinds[state.ordered_shelves[item]]), at, out)
        out[at + KIND_SIZE + state.ordered_bins[item]] = 1.0


@rule
def show_kind(kind: int, at: int, out: Observation) -> None:
    out[at + kind // VALUES**2] = 1.0
    out[at + VALUES + kind // VALUES % VALUES] = 1.0
    out[at + 2 * VALUES + kind % VALUES] = 1.0


@rule
def reveal(state: Store, dials: FetchDials, out: Observation) -> None:
    """The whole room, planes for the current item's shelf and bin, the order, and the progress."""
    show_room(state, dials, dials.side, out)
    item = min(state.delivered, dials.items - 1)
    for cell in range(dials.cells):
        out[3 * dials.cells + cell] = state.plan[cell] == SHELF + state.ordered_shelves[item]
        out[4 * dials.cells + cell] = state.plan[cell] == BIN + state.ordered_bins[item]
    show_order(state, dials, 5 * dials.cells, out)
    out[5 * dials.cells + dials.top.items * dials.item_size + item] = 1.0


@rule
def score(state: Store, dials: FetchDials) -> float:
    return state.delivered / dials.items
