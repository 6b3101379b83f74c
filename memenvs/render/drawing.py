"""A picture as a frame. Every frame has the same size, and a crowded panel shrinks to fit."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from memenvs.engine import Array
from memenvs.render import style
from memenvs.render.backend import pygame
from memenvs.render.blocks import Beside, Block, Board, Picture, Plan, Table, Text, Tile
from memenvs.render.lettering import fitting, measure, wrap, write

SIZE = (768, 432)  # multiples of 16, which video encoders want
MARGIN = 12
HEADER = 40
TEXT_SIZE = 16
SCALES = (1.0, 0.92, 0.84, 0.76, 0.68, 0.6, 0.52, 0.44, 0.36, 0.28, 0.2, 0.1)
SMALLEST_SHAPE = 6  # pixels; a smaller tile is a square of its colour

# A block's height, and a function that draws it with its top left corner at a point.
Laid = tuple[int, Callable[[pygame.Surface, int, int], None]]


def draw(picture: Picture, size: tuple[int, int] = SIZE) -> pygame.Surface:
    """The picture on a new surface. It needs no display."""
    surface = pygame.Surface(size, depth=32)
    surface.fill(style.PAGE)
    write(surface, picture.title, 20, midleft=(MARGIN + 2, HEADER // 2 + 2))
    write(surface, picture.status, 15, style.QUIET, midright=(size[0] - MARGIN, HEADER // 2 + 2))
    width = (size[0] - MARGIN) // len(picture.panels) - MARGIN
    for index, panel in enumerate(picture.panels):
        area = pygame.Rect(MARGIN + index * (width + MARGIN), HEADER, width, size[1] - HEADER)
        area.height -= MARGIN
        pygame.draw.rect(surface, style.PANEL, area, border_radius=10)
        write(surface, panel.heading, 16, style.BLUE, topleft=(area.x + MARGIN, area.y + MARGIN))
        inside = pygame.Rect(area.x + MARGIN, area.y + 38, width - 2 * MARGIN, area.height - 48)
        _draw_blocks(surface, panel.blocks, inside)
    return surface


def to_array(surface: pygame.Surface) -> Array:
    """A surface as uint8 of shape (height, width, 3)."""
    pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
    return pixels.reshape(surface.get_height(), surface.get_width(), 3).copy()


def _draw_blocks(surface: pygame.Surface, blocks: Sequence[Block], area: pygame.Rect) -> None:
    for scale in SCALES:
        height, paint = _stack(blocks, area.width, scale)
        if height <= area.height:
            break
    surface.set_clip(area.inflate(MARGIN, MARGIN))
    paint(surface, area.x, area.y)
    surface.set_clip(None)


def _stack(blocks: Sequence[Block], width: int, scale: float) -> Laid:
    parts = [part for block in blocks for part in _lay_out(block, width, scale)][:-1]

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        for height, paint_part in parts:
            paint_part(surface, left, top)
            top += height

    return sum(height for height, _ in parts), paint


def _beside(pair: Beside, width: int, scale: float) -> Laid:
    split = round(width * pair.share)
    first_height, paint_first = _stack(pair.first, split - MARGIN, scale)
    second_height, paint_second = _stack(pair.second, width - split, scale)

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        paint_first(surface, left, top)
        paint_second(surface, left + split, top)

    return max(first_height, second_height), paint


def _lay_out(block: Block, width: int, scale: float) -> list[Laid]:
    size = max(9, round(TEXT_SIZE * scale**0.6))  # words shrink more slowly than boards
    title = [_text(block.title, width, max(9, size - 2), style.QUIET)] if block.title else []
    if isinstance(block, Board):
        body = _board(block, width, scale, size)
    elif isinstance(block, Table):
        body = _table(block, width, size)
    elif isinstance(block, Text):
        body = _text(block.text, width, size, style.INK)
    elif isinstance(block, Beside):
        body = _beside(block, width, scale)
    else:
        body = _plan(block, width, scale)
    return [*title, body, (round(MARGIN * scale), lambda surface, left, top: None)]


def _text(text: str, width: int, size: int, colour: style.Colour) -> Laid:
    lines, pitch = wrap(text, size, width), round(size * 1.3)

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        for index, line in enumerate(lines):
            write(surface, line, size, colour, topleft=(left, top + index * pitch))

    return pitch * len(lines), paint


def _board(board: Board, width: int, scale: float, text_size: int) -> Laid:
    columns = max(map(len, board.rows))
    captions = [tile.caption for row in board.rows for tile in row if tile and tile.caption]
    widest = max(captions, key=len, default="")
    gap = max(1, round(min(8 * scale, width / columns / 7))) if board.spaced else 0
    side = max(1, min(round(board.side * scale), (width + gap) // columns - gap))
    caption_size = fitting(widest, text_size - 3, width // columns - 4)
    across = max(side + gap, min(measure(widest, caption_size) + 8, width // columns))
    down = side + gap + (caption_size + 3 if captions else 0)

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        left += (across - gap - side) // 2 if board.spaced else (width - across * columns) // 2
        for row, tiles in enumerate(board.rows):
            for column, tile in enumerate(tiles):
                if tile is not None:
                    x, y = left + column * across, top + row * down
                    surface.blit(_tile(tile, side, board.spaced), (x, y))
                    below = (x + side // 2, y + side + 3)
                    write(surface, tile.caption, caption_size, style.QUIET, midtop=below)

    return down * len(board.rows), paint


@functools.lru_cache(maxsize=2048)
def _tile(tile: Tile, side: int, card: bool) -> pygame.Surface:
    surface = pygame.Surface((side, side), pygame.SRCALPHA)
    whole, radius = surface.get_rect(), side // 7 if card else 0
    ground, colour = tile.ground, tile.colour
    if tile.faded:
        ground, colour = style.blend(ground, style.FOG, 0.55), style.blend(colour, style.FOG, 0.3)
    if side < SMALLEST_SHAPE:
        surface.fill(colour if tile.shape else ground)
        return surface
    pygame.draw.rect(surface, ground, whole, border_radius=radius)
    if card:
        pygame.draw.rect(surface, style.LINE, whole, 1, radius)
    elif tile.ground != style.WALL:
        pygame.draw.lines(surface, style.blend(ground, style.INK, 0.1), False, _corner(side))
    ink = colour
    if tile.shape is not None:
        inner = side - 2 * max(1, side // 9)
        cover = style.coverage(tile.shape, inner)
        shape = pygame.Surface((inner, inner), pygame.SRCALPHA)
        shape.fill(colour)
        pygame.surfarray.pixels_alpha(shape)[:] = 255 * cover.T
        surface.blit(shape, shape.get_rect(center=whole.center))
        ink = style.legible_on(colour) if cover[inner // 2, inner // 2] > 0.5 else style.INK
    if side >= 11 and tile.label != "@":  # the agent's disc needs its label only in text
        size = fitting(tile.label, max(9, round(side * 0.45)), side * 3 // 4)
        write(surface, tile.label, size, ink, center=(side // 2, side // 2 + 1))
    if tile.occupied:
        pygame.draw.circle(surface, style.PAGE, (side * 0.22, side * 0.78), side * 0.22)
        pygame.draw.circle(surface, style.INK, (side * 0.22, side * 0.78), side * 0.17)
    if tile.marked or tile.occupied:
        pygame.draw.rect(surface, style.INK, whole, max(1, side // 13), radius)
    return surface


def _corner(side: int) -> list[tuple[int, int]]:
    return [(side - 1, 0), (side - 1, side - 1), (0, side - 1)]


def _table(table: Table, width: int, size: int) -> Laid:
    columns, headless = list(zip(*table.rows, strict=True)), not any(table.rows[0])
    size -= 1
    while True:
        widths = [max(measure(word, size) for word in column) + size // 2 + 4 for column in columns]
        if sum(widths) <= width or size <= 7:
            break
        size -= 1
    spare, pitch = max(0, width - sum(widths)) // len(widths), round(size * 1.5)

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        top -= pitch * headless
        body = (left, top + pitch, width, pitch * (len(table.rows) - 1))
        pygame.draw.rect(surface, style.FLOOR, body, border_radius=4)
        for row, words in enumerate(table.rows):
            x = left
            for column, word in enumerate(words):
                cell = pygame.Rect(x, top + row * pitch, widths[column] + spare, pitch)
                if (row, column) in table.marked:
                    pygame.draw.rect(surface, style.LIT, cell, border_radius=4)
                    pygame.draw.rect(surface, style.INK, cell, 1, 4)
                struck = (row, column) in table.struck
                faded = struck or (row, column) in table.faded
                colour = style.GREY if faded else style.INK if row else style.QUIET
                write(surface, word, size, colour, midleft=(x + 5, cell.centery + 1))
                if struck:
                    end = (x + 6 + measure(word, size), cell.centery)
                    pygame.draw.line(surface, style.INK, (x + 4, cell.centery), end)
                x = cell.right

    return pitch * (len(table.rows) - headless), paint


def _plan(plan: Plan, width: int, scale: float) -> Laid:
    first_row = min(room.row for room in plan.rooms)
    first_column = min(room.column for room in plan.rooms)
    rows = max(room.row for room in plan.rooms) - first_row + 1
    columns = max(room.column for room in plan.rooms) - first_column + 1
    across, down = min(150, width // columns), round(84 * scale)
    gap = max(4, min(14, across // 7, down // 4))

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        left += (width - across * columns + gap) // 2
        boxes = [
            pygame.Rect(
                left + (room.column - first_column) * across,
                top + (room.row - first_row) * down,
                across - gap,
                down - gap,
            )
            for room in plan.rooms
        ]
        for first, second, label in plan.passages:
            start, end = boxes[first].center, boxes[second].center
            # A passage with a door that is not open is a thick bar, any other a thin line.
            colour, thickness = (style.RED, down // 3) if label else (style.WALL, 3)
            pygame.draw.line(surface, colour, start, end, thickness)
        for room, box in zip(plan.rooms, boxes, strict=True):
            pygame.draw.rect(surface, style.LIT if room.here else style.FLOOR, box, border_radius=5)
            edge = style.INK if room.here else style.LINE
            pygame.draw.rect(surface, edge, box, 1 + room.here, 5)
            _fill_room(surface, room.name, room.notes, box.inflate(-6, -6))

    return down * rows, paint


def _fill_room(surface: pygame.Surface, name: str, notes: str, box: pygame.Rect) -> None:
    for size in range(13, 6, -1):
        lines = [(line, style.INK) for line in wrap(name, size, box.width)]
        lines += [(line, style.BLUE) for line in wrap(notes, size, box.width) if line]
        narrow = all(measure(line, size) <= box.width for line, _ in lines)
        if narrow and len(lines) * (size + 1) <= box.height:
            break
    lines = lines[: max(1, box.height // size)]
    top = box.centery - len(lines) * (size + 1) // 2 + 1
    for index, (line, colour) in enumerate(lines):
        write(surface, line, size, colour, midtop=(box.centerx, top + index * (size + 1)))
