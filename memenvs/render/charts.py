"""Tables and floor plans, laid out for a width and then painted."""

from __future__ import annotations

from collections.abc import Callable

from memenvs.render import style
from memenvs.render.backend import pygame
from memenvs.render.blocks import Plan, Table
from memenvs.render.lettering import measure, wrap, write

# A block's height, and a function that draws it with its top left corner at a point.
Laid = tuple[int, Callable[[pygame.Surface, int, int], None]]


def lay_table(table: Table, width: int, size: int) -> Laid:
    columns, headless = list(zip(*table.rows, strict=True)), not any(table.rows[0])
    size -= 1
    while True:
        widths = [max(measure(word, size) for word in column) + size // 2 + 4 for column in columns]
        if sum(widths) <= width or size <= 7:
            break
        size -= 1
    spare, pitch = max(0, width - sum(widths)) // len(widths), round(size * table.spacing)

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
                colour = style.WALL if faded else style.INK if row else style.QUIET
                write(surface, word, size, colour, midleft=(x + 5, cell.centery + 1))
                if struck:
                    end = (x + 6 + measure(word, size), cell.centery)
                    pygame.draw.line(surface, style.INK, (x + 4, cell.centery), end)
                x = cell.right

    return pitch * (len(table.rows) - headless), paint


def lay_plan(plan: Plan, width: int, scale: float) -> Laid:
    first_row = min(room.row for room in plan.rooms)
    first_column = min(room.column for room in plan.rooms)
    rows = max(room.row for room in plan.rooms) - first_row + 1
    columns = max(room.column for room in plan.rooms) - first_column + 1
    across, down = min(150, width // columns), round(100 * scale)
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
            pygame.draw.line(surface, style.WALL, start, end, 6)
            if label:
                door = pygame.Rect(0, 0, *((6, 26) if start[1] == end[1] else (26, 6)))
                door.center = boxes[first].union(boxes[second]).center
                pygame.draw.rect(surface, style.RED, door, border_radius=2)
        for room, box in zip(plan.rooms, boxes, strict=True):
            pygame.draw.rect(surface, style.LIT if room.here else style.FLOOR, box, border_radius=5)
            edge = style.INK if room.here else style.LINE
            pygame.draw.rect(surface, edge, box, 1 + room.here, 5)
            _fill_room(surface, room.name, room.notes, box.inflate(-6, -6))

    return down * rows - gap, paint


def _fill_room(surface: pygame.Surface, name: str, notes: str, box: pygame.Rect) -> None:
    for size in range(15, 6, -1):
        lines = [(line, style.INK) for line in wrap(name, size, box.width)]
        lines += [(line, style.BLUE) for line in wrap(notes, size, box.width) if line]
        narrow = all(measure(line, size) <= box.width for line, _ in lines)
        if narrow and len(lines) * (size + 1) <= box.height:
            break
    lines = lines[: max(1, box.height // size)]
    top = box.centery - len(lines) * (size + 1) // 2 + 1
    for index, (line, colour) in enumerate(lines):
        write(surface, line, size, colour, midtop=(box.centerx, top + index * (size + 1)))
