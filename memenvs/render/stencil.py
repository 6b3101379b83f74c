"""A stencil says which pixels each observed number paints. One compiled loop applies any of them.

A stroke is one pixel that one number tints: its opacity is (number - start) x slope, kept between
0 and 1. That makes a flag a sprite, and a fraction a bar that fills by parts of a pixel.

Stored models depend on these images, so an id's stencil is frozen like its rules.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memenvs.engine import Array
from memenvs.render import style
from memenvs.render.style import Colour

# Stable-Baselines3's default convolutional network needs 36 pixels each way, and is blind to
# the last rows and columns of a side that is not 36 plus a multiple of 8.
SMALLEST_SIDE = 36
STRIDE = 8
DIM = (44, 48, 56)
BRIGHT = (255, 255, 255)
ALWAYS = -1

Box = tuple[int, int, int, int]  # top, left, height, width


class Strokes(NamedTuple):
    """Sorted by number: those of number i are from firsts[i] to firsts[i + 1]."""

    firsts: Array
    pixels: Array
    gates: Array  # another number, without which the stroke is left out; or ALWAYS
    ramps: Array  # start and slope
    colours: Array


class Stencil:
    """The image is as large as what is drawn on it, padded with black."""

    def __init__(self) -> None:
        self.bottom = 0  # the first row below all that has been drawn
        self._right = 0
        self._fills: list[Box] = []
        self._strokes: list[Array] = []  # rows of number, gate, row, column, ramp and colour
        self.exact: list[Box] = []  # for each number, 4 x 4 pixels whose last bits spell it out

    def fill(self, box: Box) -> None:
        """Make part of the background dim, not black."""
        self._cover(box)
        self._fills.append(box)

    def flag(
        self,
        number: int,
        box: Box,
        colour: Colour,
        shape: str | None = None,
        *,
        slope: float = 1.0,
        gate: int = ALWAYS,
    ) -> None:
        """Paint a box, or a shape in a square one, as strongly as the number times `slope`."""
        inside = np.ones(box[2:]) if shape is None else style.coverage(shape, box[2]) >= 0.45
        self._add(number, gate, box, np.argwhere(inside), 0.0, slope, colour)

    def bar(self, number: int, box: Box, colour: Colour = BRIGHT) -> None:
        """Fill a box from the left as the number goes from 0 to 1."""
        self.fill(box)
        places = np.argwhere(np.ones(box[2:]).T)[:, ::-1]
        count = len(places)
        self._add(number, ALWAYS, box, places, np.arange(count) / count, count, colour)

    def lamps(
        self,
        first: int,
        count: int,
        colours: Sequence[Colour] = (BRIGHT,),
        shapes: Sequence[str | None] = (None,),
        side: int = 4,
    ) -> None:
        """Below the rest, a square for each of `count` flags. Colours and shapes repeat."""
        top, across = self.bottom, max(SMALLEST_SIDE, self._right) // side
        for index in range(count):
            box = (top + index // across * side + 1, index % across * side, side - 1, side - 1)
            self.fill(box)
            self.flag(
                first + index, box, colours[index % len(colours)], shapes[index % len(shapes)]
            )

    def background(self) -> Array:
        image = np.zeros((_padded(self.bottom), self._width, 3), np.uint8)
        for top, left, height, width in self._fills:
            image[top : top + height, left : left + width] = DIM
        return image

    def exact_pixels(self) -> Array:
        square = (np.arange(4)[:, None] * self._width + np.arange(4)).ravel()
        return np.array([top * self._width + left + square for top, left, _, _ in self.exact], int)

    def strokes(self, size: int) -> Strokes:
        """The strokes of an observation of `size` numbers."""
        table = np.concatenate(self._strokes)
        table = table[np.argsort(table[:, 0], kind="stable")]
        numbers, gates, rows, columns = table[:, :4].T.astype(np.int64, order="C")
        firsts = np.searchsorted(numbers, np.arange(size + 1))
        pixels = rows * self._width + columns
        return Strokes(firsts, pixels, gates, table[:, 4:6].copy(), table[:, 6:].copy())

    @property
    def _width(self) -> int:
        return _padded(self._right)

    def _cover(self, box: Box) -> None:
        self.bottom = max(self.bottom, box[0] + box[2])
        self._right = max(self._right, box[1] + box[3])

    def _add(
        self,
        number: int,
        gate: int,
        box: Box,
        places: Array,
        start: float | Array,
        slope: float,
        colour: Colour,
    ) -> None:
        self._cover(box)
        rows = np.empty((len(places), 9))
        rows[:] = number, gate, box[0], box[1], 0, slope, *colour
        rows[:, 2:4] += places
        rows[:, 4] = start
        self._strokes.append(rows)


def _padded(side: int) -> int:
    return max(SMALLEST_SIDE, side + (SMALLEST_SIDE - side) % STRIDE)


def cell_box(cell: int, across: int, side: int, inset: int = 0) -> Box:
    """One cell of a grid at the top left of the image, less `inset` pixels all round."""
    row, column = divmod(cell, across)
    return row * side + inset, column * side + inset, side - 2 * inset, side - 2 * inset


def cell_side(across: int) -> int:
    """Pixels to a cell, so that a grid fills the smallest image and a cell has room for a mark."""
    return max(4, SMALLEST_SIDE // across)


def apply(
    observations: Array,
    images: Array,
    firsts: Array,
    pixels: Array,
    gates: Array,
    ramps: Array,
    colours: Array,
) -> None:
    """Paint each observation's strokes on its image, which holds the background."""
    for slot in range(len(observations)):
        for number in range(observations.shape[1]):
            value = np.float64(observations[slot, number])
            if value == 0:
                continue
            for stroke in range(firsts[number], firsts[number + 1]):
                opacity = min(1.0, (value - ramps[stroke, 0]) * ramps[stroke, 1])
                gate, pixel = gates[stroke], pixels[stroke]
                if opacity > 0 and (gate == ALWAYS or observations[slot, gate] != 0):
                    for channel in range(3):
                        old = np.float64(images[slot, pixel, channel])
                        new = old + (colours[stroke, channel] - old) * opacity
                        images[slot, pixel, channel] = int(new + 0.5)
