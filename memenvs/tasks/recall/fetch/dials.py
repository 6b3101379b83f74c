"""Fetch's dials, its actions, and where things lie in its observation."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from memenvs.engine import Dials, derived, dial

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
    size: int = dial(7, "Cells along each side of the room.", low=3, high=32)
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

    def check(self) -> None:
        if self.walls > self.cells // 4:
            raise ValueError(
                f"walls must be at most {self.cells // 4} at size {self.size}, not {self.walls}"
            )
        if self.objects + self.bins > (room := self.cells - self.walls):
            raise ValueError(
                f"objects and bins need {self.objects + self.bins} cells, "
                f"and size and walls leave {room}"
            )

    @derived
    def cells(self) -> int:
        return self.size * self.size

    @derived
    def reach(self) -> int:
        return self.size if self.sight is None else self.sight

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
        return KIND_SIZE + self.bins

    @derived
    def order_at(self) -> int:
        return 4 * self.cells

    @derived
    def here_at(self) -> int:
        return self.order_at + self.items * self.item_size

    @derived
    def flags_at(self) -> int:
        """Where "carrying" is; "waiting" follows it."""
        return self.here_at + self.item_size


def _stream(seed: int | None, purpose: int) -> int:
    """A random stream's counter for a seed dial, or 0 for the episode's own stream."""
    return 0 if seed is None else seed + (purpose << 32)
