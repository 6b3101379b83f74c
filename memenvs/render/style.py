"""The colours and shapes of every picture.

The colours are Okabe and Ito's set for colour-blind readers, with a purple added. Even so, no
frame tells two things apart by colour alone: a letter, a shape or a place goes with it.
The pixel views use these too, and are frozen: add a colour or shape rather than change one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from memenvs.engine import Array

Colour: TypeAlias = tuple[int, int, int]

PAGE = (255, 255, 255)
FLOOR = (255, 255, 255)
LINE = (208, 212, 218)
FOG = (48, 55, 72)  # what the agent cannot see
HAZE = (196, 203, 216)  # over what is there but out of its sight
WALL = (108, 120, 144)
QUIET = (92, 101, 117)
INK = (28, 32, 40)
LIT = (255, 243, 196)  # what matters now

BLUE = (0, 114, 178)
ORANGE = (230, 159, 0)
GREEN = (0, 158, 115)
PINK = (204, 121, 167)
YELLOW = (240, 228, 66)
RED = (213, 94, 0)
CYAN = (86, 180, 233)
PURPLE = (93, 58, 155)
GREY = (160, 166, 176)

NAMED = {
    "blue": BLUE,
    "orange": ORANGE,
    "green": GREEN,
    "pink": PINK,
    "yellow": YELLOW,
    "red": RED,
    "cyan": CYAN,
    "purple": PURPLE,
    "grey": GREY,
    "white": (232, 232, 226),
}
SERIES = (BLUE, ORANGE, GREEN, PINK, YELLOW, RED, CYAN, PURPLE)


class Look(NamedTuple):
    """The colours of one panel."""

    ground: Colour
    ink: Colour
    quiet: Colour
    accent: Colour


DARK = Look((26, 30, 41), (240, 243, 248), (164, 174, 194), CYAN)  # what the agent sees
LIGHT = Look((233, 237, 243), INK, QUIET, BLUE)  # what is really there


def blend(first: Colour, second: Colour, share: float) -> Colour:
    """`first` moved `share` of the way to `second`."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def legible_on(ground: Colour) -> Colour:
    """Ink or white, whichever reads better on this colour."""
    return INK if 0.3 * ground[0] + 0.59 * ground[1] + 0.11 * ground[2] > 135 else PAGE


def _star(x: Array, y: Array) -> Array:
    angle = np.abs((np.arctan2(x, -y) + np.pi / 5) % (2 * np.pi / 5) - np.pi / 5)
    return np.asarray(np.hypot(x, y) * (np.cos(angle) + 2.0 * np.sin(angle)) < 1.05)


def _key(x: Array, y: Array) -> Array:
    bow = np.abs(np.hypot(x + 0.5, y) - 0.35) < 0.16
    teeth = (np.abs(np.abs(x - 0.65) - 0.22) < 0.12) & (y > 0) & (y < 0.5)
    return np.asarray(bow | teeth | ((x > -0.1) & (np.abs(y) < 0.14)))


# Name -> its character in text, and the points of the square from -1 to 1 that it covers.
SHAPES: dict[str, tuple[str, Callable[[Array, Array], Array]]] = {
    "disc": ("o", lambda x, y: np.hypot(x, y) < 1),
    "dot": ("'", lambda x, y: np.hypot(x, y) < 0.4),
    "ring": ("O", lambda x, y: np.abs(np.hypot(x, y) - 0.8) < 0.2),
    "cube": ("=", lambda x, y: x**8 + y**8 < 0.55),
    "box": ("U", lambda x, y: np.abs(np.maximum(np.abs(x), np.abs(y)) - 0.8) < 0.15),
    "diamond": ("%", lambda x, y: np.abs(x) + np.abs(y) < 1.1),
    "star": ("*", _star),
    "cross": ("+", lambda x, y: np.minimum(np.abs(x), np.abs(y)) < 0.33),
    "wrong": ("x", lambda x, y: (np.abs(np.abs(x) - np.abs(y)) < 0.3) & (np.hypot(x, y) < 1)),
    "tick": ("y", lambda x, y: (np.abs(y - 0.55 + np.abs(x + 0.3)) < 0.28) & (np.abs(x) < 0.85)),
    "up": ("^", lambda x, y: (2 * np.abs(x) < y + 1) & (y < 0.8)),
    "down": ("v", lambda x, y: (2 * np.abs(x) < 1 - y) & (y > -0.8)),
    "left": ("<", lambda x, y: (2 * np.abs(y) < x + 1) & (x < 0.8)),
    "right": (">", lambda x, y: (2 * np.abs(y) < 1 - x) & (x > -0.8)),
    "arch": ("n", lambda x, y: np.abs(np.hypot(x, np.minimum(y, 0)) - 0.7) < 0.28),
    "wedge": ("/", lambda x, y: (x + y > 0) & (np.maximum(x, y) < 0.9)),
    "cup": ("u", lambda x, y: (np.abs(x) < 0.68 - 0.25 * y) & (np.abs(y) < 0.85)),
    "key": ("k", _key),
    "bin": ("_", lambda x, y: (np.abs(np.maximum(np.abs(x), y) - 0.85) < 0.15) & (y > -0.7)),
}


@functools.lru_cache(maxsize=512)
def coverage(shape: str, side: int) -> Array:
    """How much of each pixel of a square the shape covers, from 0 to 1."""
    fine = 4  # samples along each side of a pixel
    axis = (np.arange(side * fine) + 0.5) / (side * fine) * 2 - 1
    inside = SHAPES[shape][1](*np.meshgrid(axis, axis))
    return np.asarray(inside.reshape(side, fine, side, fine).mean(axis=(1, 3)))
