"""One tile as a surface."""

from __future__ import annotations

import functools

from memenvs.render import style
from memenvs.render.backend import pygame
from memenvs.render.blocks import AGENT, Tile
from memenvs.render.lettering import fitting, measure, write

SMALLEST_SHAPE = 6  # pixels; a smaller tile is a square of its colour
SMALLEST_LABEL = 9
SMALLEST_BADGE = 22


@functools.lru_cache(maxsize=2048)
def draw_tile(tile: Tile, side: int, card: bool) -> pygame.Surface:
    """A tile `side` pixels across: a rounded card, or a piece of a floor."""
    surface = pygame.Surface((side, side), pygame.SRCALPHA)
    whole, radius = surface.get_rect(), side // 7 if card else 0
    ground, colour = tile.ground, tile.colour
    if tile.faded:
        ground, colour = style.blend(ground, style.HAZE, 0.6), style.blend(colour, style.HAZE, 0.2)
    if side < SMALLEST_SHAPE:
        surface.fill(colour if tile.shape else ground)
        return surface
    pygame.draw.rect(surface, ground, whole, border_radius=radius)
    if tile.level:
        surface.set_clip((0, round(side * (1 - tile.level)), side, side))
        pygame.draw.rect(surface, colour, whole, border_radius=radius)
        surface.set_clip(None)
    if tile.ground != style.WALL:
        edge = style.blend(ground, style.legible_on(ground), 0.11)
        if card:
            pygame.draw.rect(surface, edge, whole, 1, radius)
        else:
            pygame.draw.lines(surface, edge, False, [(side - 1, 0), (side - 1,) * 2, (0, side - 1)])
    if tile.label == AGENT.label:
        _agent(surface, whole.inflate(-side // 5, -side // 5))
    else:
        _contents(surface, tile, colour)
    if tile.marked or tile.occupied:
        pygame.draw.rect(surface, style.INK, whole, max(1, min(3, side // 13)), radius)
    if tile.occupied:
        _agent(surface, pygame.Rect(1, side // 2 - 1, side // 2, side // 2))
    return surface


def _contents(surface: pygame.Surface, tile: Tile, colour: style.Colour) -> None:
    side, ink = surface.get_width(), style.INK
    if tile.shape is not None:
        inner = side - 2 * max(1, side // 8)
        box = pygame.Rect((side - inner) // 2, (side - inner) // 2, inner, inner)
        if style.legible_on(colour) == style.INK and side >= 24:  # pale colours need an outline
            for shift in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                _shape(surface, tile.shape, style.blend(colour, style.INK, 0.3), box.move(shift))
        _shape(surface, tile.shape, colour, box)
        if style.coverage(tile.shape, inner)[inner // 2, inner // 2] > 0.5:
            ink = style.legible_on(colour)
    if side < SMALLEST_LABEL:
        return
    room = side * (3 if tile.shape is None else 2.4) // 4
    size = fitting(tile.label, max(9, round(side * (0.42 if tile.shape else 0.36))), int(room))
    write(surface, tile.label, size, ink, center=(side // 2, side // 2 + 1 + side // 40))
    if tile.badge and side >= SMALLEST_BADGE:
        size = max(9, side // 6)
        pill = pygame.Rect(0, 0, max(size + 2, measure(tile.badge, size) + 4), size + 2)
        pill.topright = (side - 1 - side // 20, 1 + side // 20)
        pygame.draw.rect(surface, style.QUIET, pill, border_radius=size // 3)
        write(surface, tile.badge, size, style.PAGE, center=(pill.centerx, pill.centery + 1))


def _agent(surface: pygame.Surface, box: pygame.Rect) -> None:
    _shape(surface, "disc", style.PAGE, box.inflate(2, 2))
    _shape(surface, "disc", style.INK, box)
    eye = round(box.width * 0.22)
    for across in (-0.19, 0.19) if eye >= 2 else ():
        centre = (box.x + box.width * (0.5 + across), box.y + box.width * 0.42)
        corner = [round(place - eye / 2) for place in centre]
        _shape(surface, "disc", style.PAGE, pygame.Rect(corner, (eye, eye)))


def _shape(surface: pygame.Surface, shape: str, colour: style.Colour, box: pygame.Rect) -> None:
    sprite = pygame.Surface((box.width, box.width), pygame.SRCALPHA)
    sprite.fill(colour)
    pygame.surfarray.pixels_alpha(sprite)[:] = 255 * style.coverage(shape, box.width).T
    surface.blit(sprite, box)
