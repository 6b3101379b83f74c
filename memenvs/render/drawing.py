"""A picture as a frame. Every frame has the same size, and a crowded panel shrinks to fit."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

import numpy as np

from memenvs.engine import Array
from memenvs.render import style
from memenvs.render.backend import pygame
from memenvs.render.blocks import Beside, Block, Board, Meter, Panel, Picture, Speech, Table, Text
from memenvs.render.charts import Laid, lay_plan, lay_table
from memenvs.render.lettering import fitting, measure, wrap, write
from memenvs.render.style import Look
from memenvs.render.tiles import draw_tile

SIZE = (768, 432)  # multiples of 16, which video encoders want
MARGIN = 12
HEADER = 40
FOOT = 60  # the least height of a panel's foot, so that what is above it holds still
TEXT_SIZE = 16
SCALES = tuple(percent / 100 for percent in range(100, 4, -2))


def draw(picture: Picture, size: tuple[int, int] = SIZE) -> pygame.Surface:
    """The picture on a new surface. It needs no display."""
    surface = pygame.Surface(size, depth=32)
    surface.fill(style.PAGE)
    middle = HEADER // 2 + 2
    write(surface, picture.title, 20, midleft=(MARGIN + 2, middle))
    write(surface, picture.status, 15, style.QUIET, midright=(size[0] - MARGIN - 2, middle))
    if picture.move:
        left = max(size[0] // 3, measure(picture.title, 20) + 2 * MARGIN)
        move = f"> {picture.move}"
        letters = fitting(move, 16, size[0] - left - measure(picture.status, 15) - 3 * MARGIN)
        write(surface, move, letters, style.BLUE, midleft=(left, middle))
    for panel, area in zip(picture.panels, panel_areas(len(picture.panels), size), strict=True):
        draw_panel(surface, panel, area)
    return surface


def panel_areas(count: int, size: tuple[int, int] = SIZE) -> list[pygame.Rect]:
    """Where the panels of a frame lie."""
    width, height = (size[0] - MARGIN) // count - MARGIN, size[1] - HEADER - MARGIN
    return [pygame.Rect(MARGIN + i * (width + MARGIN), HEADER, width, height) for i in range(count)]


def draw_panel(surface: pygame.Surface, panel: Panel, area: pygame.Rect) -> None:
    look, blocks = panel.look, list(panel.blocks)
    pygame.draw.rect(surface, look.ground, area, border_radius=12)
    write(surface, panel.heading, 16, look.accent, topleft=(area.x + MARGIN, area.y + MARGIN))
    inside = pygame.Rect(area.x + MARGIN, area.y + 38, area.width - 2 * MARGIN, area.height - 50)
    foot: list[Block] = []
    while len(blocks) > 1 and isinstance(blocks[-1], Speech | Meter):
        foot.insert(0, blocks.pop())
    surface.set_clip(area)
    if foot:
        height, paint = _fit(foot, inside.width, inside.height // 3, look)
        paint(surface, inside.x, inside.bottom - height)
        inside.height -= max(FOOT, height + 8)
    height, paint = _fit(blocks, inside.width, inside.height, look)
    paint(surface, inside.x, inside.y + max(0, inside.height - height) // 2)
    surface.set_clip(None)


def to_array(surface: pygame.Surface) -> Array:
    """A surface as uint8 of shape (height, width, 3)."""
    pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
    return pixels.reshape(surface.get_height(), surface.get_width(), 3).copy()


def _fit(blocks: Sequence[Block], width: int, height: int, look: Look) -> Laid:
    def fits(scale: float) -> bool:
        return _stack(blocks, width, scale, look)[0] <= height

    largest = bisect.bisect_left(SCALES, True, hi=len(SCALES) - 1, key=fits)
    return _stack(blocks, width, SCALES[largest], look)


def _stack(blocks: Sequence[Block], width: int, scale: float, look: Look) -> Laid:
    parts = [part for block in blocks for part in _lay_out(block, width, scale, look)][:-1]

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        for height, paint_part in parts:
            paint_part(surface, left, top)
            top += height

    return sum(height for height, _ in parts), paint


def _lay_out(block: Block, width: int, scale: float, look: Look) -> list[Laid]:
    shrink = min(1.0, scale / 0.7) ** 0.7  # boards give way before words do
    size = max(9, round(TEXT_SIZE * shrink))
    title = [_text(block.title, width, max(9, size - 2), look.quiet)] if block.title else []
    if isinstance(block, Board):
        body = _board(block, width, scale, size, look)
    elif isinstance(block, Table):
        body = lay_table(block, width, size)
    elif isinstance(block, Text):
        body = _text(block.text, width, size, look.ink)
    elif isinstance(block, Speech):
        body = _speech(block.text, width, max(9, round(block.size * shrink)))
    elif isinstance(block, Meter):
        body = _meter(block, width, look)
    elif isinstance(block, Beside):
        body = _beside(block, width, scale, look)
    else:
        body = lay_plan(block, width, scale)
    gap = 6 if isinstance(block, Meter) else round(16 * scale)
    return [*title, body, (gap, lambda surface, left, top: None)]


def _beside(pair: Beside, width: int, scale: float, look: Look) -> Laid:
    split = round(width * pair.share)
    first_height, paint_first = _stack(pair.first, split - MARGIN // 2, scale, look)
    second_height, paint_second = _stack(pair.second, width - split - MARGIN // 2, scale, look)
    height = max(first_height, second_height)

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        paint_first(surface, left, top + (height - first_height) // 2)
        paint_second(surface, left + split + MARGIN // 2, top + (height - second_height) // 2)

    return height, paint


def _text(text: str, width: int, size: int, colour: style.Colour) -> Laid:
    lines, pitch = wrap(text, size, width), round(size * 1.35)

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        for index, line in enumerate(lines):
            write(surface, line, size, colour, midtop=(left + width // 2, top + index * pitch))

    return pitch * len(lines), paint


def _speech(text: str, width: int, size: int) -> Laid:
    padding, pitch = size * 2 // 3, round(size * 1.25)
    lines = wrap(text, size, width - 2 * padding)
    widest = max(measure(line, size) for line in lines)
    bubble = pygame.Rect(0, 0, widest + 2 * padding, pitch * len(lines) + size - 2)

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        if widest:
            bubble.midtop = (left + width // 2, top)
            pygame.draw.rect(
                surface, style.FLOOR, bubble, border_radius=12, border_bottom_left_radius=2
            )
        for index, line in enumerate(lines):
            corner = (bubble.x + padding, top + size // 2 + 2 + index * pitch)
            write(surface, line, size, topleft=corner)

    return bubble.height, paint


def _meter(meter: Meter, width: int, look: Look) -> Laid:
    share = min(1.0, meter.reached / max(1, meter.total))

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        write(surface, meter.label, 13, look.quiet, topleft=(left, top))
        count = f"{meter.reached:,} of {meter.total:,}"
        write(surface, count, 13, look.ink, topright=(left + width, top))
        for colour, length in ((style.HAZE, width), (look.accent, round(width * share))):
            pygame.draw.rect(surface, colour, (left, top + 16, length, 6), border_radius=3)

    return 22, paint


def _board(board: Board, width: int, scale: float, text_size: int, look: Look) -> Laid:
    columns = max(map(len, board.rows))
    captions = [tile.caption for row in board.rows for tile in row if tile and tile.caption]
    widest = max(captions, key=len, default="")
    gap = max(1, round(min(8 * scale, width / columns / 7))) if board.spaced else 0
    side = max(1, int(scale * min(board.side, (width + gap) // columns - gap)))
    caption_size = fitting(widest, min(text_size, max(11, side // 5)), width // columns - 4)
    across = side + gap
    if board.spaced:
        across = max(across, min(measure(widest, caption_size) + 8, width // columns))
    down = side + gap + (caption_size + 3 if captions else 0)

    def paint(surface: pygame.Surface, left: int, top: int) -> None:
        left += (width - across * (columns - 1) - side) // 2
        for row, tiles in enumerate(board.rows):
            for column, tile in enumerate(tiles):
                if tile is not None:
                    x, y = left + column * across, top + row * down
                    surface.blit(draw_tile(tile, side, board.spaced), (x, y))
                    below = (x + side // 2, y + side + 3)
                    write(surface, tile.caption, caption_size, look.quiet, midtop=below)

    return down * len(board.rows) - gap, paint
