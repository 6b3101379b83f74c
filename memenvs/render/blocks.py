"""What a scene is made of: plain data that can be drawn or printed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.style import Colour

if TYPE_CHECKING:
    from memenvs.render.stencil import Stencil


class Tile(NamedTuple):
    """One square: a ground, perhaps a shape on it, perhaps a short label on that."""

    shape: str | None = None
    colour: Colour = style.INK
    label: str = ""
    ground: Colour = style.FLOOR
    marked: bool = False  # with a heavy outline
    occupied: bool = False  # the agent stands on it
    faded: bool = False  # out of the agent's sight
    caption: str = ""  # below the tile


EMPTY = Tile()
WALL = Tile(ground=style.WALL)
FOG = Tile(ground=style.FOG)
AGENT = Tile("disc", style.INK, "@")


class Board(NamedTuple):
    """Rows of tiles. None leaves a hole."""

    rows: Sequence[Sequence[Tile | None]]
    title: str = ""
    side: int = 44  # of a tile in pixels, where there is room
    spaced: bool = False  # separate cards rather than one floor


class Text(NamedTuple):
    """A paragraph. Line breaks are kept."""

    text: str
    title: str = ""


class Table(NamedTuple):
    """Rows of words under a header row, which is left out if it is blank."""

    rows: Sequence[Sequence[str]]
    title: str = ""
    marked: Sequence[tuple[int, int]] = ()  # rows and columns of the cells that matter now
    faded: Sequence[tuple[int, int]] = ()
    struck: Sequence[tuple[int, int]] = ()  # crossed out


class Room(NamedTuple):
    """A room of a `Plan`."""

    row: int
    column: int
    name: str
    notes: str = ""
    here: bool = False


class Plan(NamedTuple):
    """Rooms, and passages between pairs of them, each with a label that may be empty."""

    rooms: Sequence[Room]
    passages: Sequence[tuple[int, int, str]]
    title: str = ""


class Beside(NamedTuple):
    """Two columns of blocks. The first gets `share` of the width."""

    first: Sequence[Block]
    second: Sequence[Block]
    share: float = 0.5
    title: str = ""


Block: TypeAlias = Board | Text | Table | Plan | Beside


class Panel(NamedTuple):
    heading: str
    blocks: Sequence[Block]


class Picture(NamedTuple):
    title: str
    status: str
    panels: Sequence[Panel]


@dataclass(frozen=True)
class Scene:
    """How one task looks. Only `truth` gets the state, so nothing else can leak it."""

    seen: Callable[[Setup, Observation], list[Block]]  # a team's has a row for each agent
    truth: Callable[[Setup, Any], list[Block]]
    stencil: Callable[[Setup], Stencil] | None = None  # the pixel view


def cards(tiles: Sequence[Tile | None], title: str = "", side: int = 44, across: int = 8) -> Board:
    """Separate tiles, `across` to a row."""
    rows = [tiles[first : first + across] for first in range(0, len(tiles), across)]
    return Board(rows or [[None]], title, side, spaced=True)


def grid(size: int, tiles: dict[int, Tile], rest: Tile = EMPTY, title: str = "") -> Board:
    """A square floor, whose cells are numbered row by row."""
    rows = [[tiles.get(row * size + column, rest) for column in range(size)] for row in range(size)]
    return Board(rows, title)


def with_agent(tile: Tile) -> Tile:
    """A tile on which the agent stands."""
    return tile._replace(occupied=True) if tile.shape or tile.label else AGENT


def swatch(name: str, shape: str = "disc") -> Tile:
    """A named colour, with its initial for those who cannot tell it from another."""
    return Tile(shape, style.NAMED[name], "Gy" if name == "grey" else name[0].upper())


def tally(label: str, count: int, total: int) -> Text:
    return Text(f"{label}: {count} of {total}.")


def described(setup: Setup, observation: Observation) -> Text:
    """The text view of an observation."""
    return Text(setup.words.describe(observation))
