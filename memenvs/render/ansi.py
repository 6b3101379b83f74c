"""A picture as plain text, with its panels side by side."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Sequence

from memenvs.render import style
from memenvs.render.blocks import (
    Beside,
    Block,
    Board,
    Meter,
    Picture,
    Plan,
    Speech,
    Table,
    Text,
    Tile,
)

PANEL_WIDTH = 46  # characters; a wider board or table widens its panel


def to_text(picture: Picture) -> str:
    """The picture as lines of ASCII, without escape codes, so that it can go in a log."""
    columns = []
    for panel in picture.panels:
        columns.append([panel.heading, "-" * len(panel.heading), *stacked(panel.blocks)])
    widths = [max(PANEL_WIDTH, *map(len, lines)) for lines in columns]
    body = (
        " | ".join(line.ljust(width) for line, width in zip(row, widths, strict=True)).rstrip()
        for row in itertools.zip_longest(*columns, fillvalue="")
    )
    return "\n".join([f"{picture.title}   {picture.status}", *body]) + "\n"


def stacked(blocks: Sequence[Block]) -> list[str]:
    """The lines of some blocks, one below the other."""
    lines: list[str] = []
    for block in blocks:
        lines += [*textwrap.wrap(block.title, PANEL_WIDTH), *_lines(block), ""]
    return lines


def _lines(block: Block) -> list[str]:
    if isinstance(block, Beside):
        return stacked([*block.first, *block.second])[:-1]
    if isinstance(block, Meter):
        return [f"{block.label}: {block.reached} of {block.total}"]
    if isinstance(block, Text | Speech):
        paragraphs = block.text.split("\n")
        return [line for text in paragraphs for line in textwrap.wrap(text, PANEL_WIDTH)]
    if isinstance(block, Table):
        dimmed = {*block.faded, *block.struck}
        cells = [
            [
                _emphasised(word, (row, column) in block.marked, (row, column) in dimmed)
                for column, word in enumerate(words)
            ]
            for row, words in enumerate(block.rows)
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return [" ".join(map(str.ljust, row, widths)) for row in cells]
    return _plan(block) if isinstance(block, Plan) else _board(block)


def _emphasised(word: str, marked: bool, faded: bool = False) -> str:
    word = f"({word})" if faded else word
    return f"[{word}]" if marked else word


def _board(board: Board) -> list[str]:
    tiles = [tile for row in board.rows for tile in row if tile]
    captions = any(tile.caption for tile in tiles)
    room = 2 * (board.spaced and any(tile.faded for tile in tiles))  # for brackets
    width = max([1, *(max(len(_glyph(tile)) + room, len(tile.caption)) for tile in tiles)])
    lines = []
    for row in board.rows:
        # A mark takes the spaces on either side, so that columns stay in line.
        line = [" "] * (1 + (width + 1) * len(row))
        for column, tile in enumerate(row):
            first = 1 + (width + 1) * column
            line[first : first + width] = (_glyph(tile) if tile else "").center(width)
            if tile and tile.faded and board.spaced:
                line[first : first + width] = f"({_glyph(tile)})".center(width)
            if tile and (tile.marked or tile.occupied):
                line[first - 1], line[first + width] = "[", "]"
        lines.append("".join(line))
        if captions:
            lines.append("".join(f" {tile.caption if tile else '':^{width}}" for tile in row))
    return lines


def _glyph(tile: Tile) -> str:
    if tile.shape is not None and not (tile.shape == "disc" and tile.label):
        return style.SHAPES[tile.shape][0] + tile.label + tile.badge
    return tile.label or {style.WALL: "#", style.FOG: "~"}.get(tile.ground, ".")


def _plan(plan: Plan) -> list[str]:
    exits: list[list[str]] = [[] for _ in plan.rooms]
    for first, second, label in plan.passages:
        for start, end in ((first, second), (second, first)):
            exits[start].append(plan.rooms[end].name + (f" ({label})" if label else ""))
    lines = []
    for room, ways in zip(plan.rooms, exits, strict=True):
        notes = f": {room.notes}" if room.notes else ""
        onward = f" -> {', '.join(ways)}" if ways else ""
        text = f"{_emphasised(room.name, room.here)}{notes}{onward}"
        lines += textwrap.wrap(text, PANEL_WIDTH, subsequent_indent="  ")
    return lines
