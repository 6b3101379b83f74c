"""A stencil says which pixels each observed number paints. One compiled loop applies any of them.

A stroke is one pixel that one number tints: its opacity is (number - start) x slope, kept between
0 and 1. That makes a flag a sprite, and a fraction a bar that fills by parts of a pixel.
"""

from __future__ import annotations

import numpy as np

from memenvs.engine import Array
from memenvs.render import style
from memenvs.render.style import Colour

SMALLEST_SIDE = 36  # what Stable-Baselines3's default convolutional network needs
DARK = (0, 0, 0)
DIM = (44, 48, 56)
BRIGHT = (255, 255, 255)

Box = tuple[int, int, int, int]  # top, left, height, width


class Stencil:
    """Drawn at its own size. A small one is centred in an image of the smallest allowed side."""

    def __init__(self, height: int, width: int) -> None:
        shape = max(height, SMALLEST_SIDE), max(width, SMALLEST_SIDE)
        self._top, self._left = (shape[0] - height) // 2, (shape[1] - width) // 2
        self.background = np.zeros((*shape, 3), np.uint8)
        self._pixels = np.arange(shape[0] * shape[1]).reshape(shape)
        self._strokes: list[Array] = []  # rows of number, pixel, start, slope, red, green, blue
        self.exact: list[Array] = []  # for each number, 16 pixels whose last bits spell it out

    def pixels(self, box: Box) -> Array:
        """The numbers of a box's pixels."""
        top, left = self._top + box[0], self._left + box[1]
        return self._pixels[top : top + box[2], left : left + box[3]]

    def fill(self, box: Box, colour: Colour = DIM) -> None:
        """Paint part of the background."""
        self.background.reshape(-1, 3)[self.pixels(box)] = colour

    def flag(
        self, number: int, box: Box, colour: Colour, shape: str | None = None, slope: float = 1.0
    ) -> None:
        """Paint a box, or a shape in a square one, as strongly as the number times `slope`."""
        pixels = self.pixels(box)
        if shape is not None:
            pixels = pixels[style.coverage(shape, box[2]) >= 0.45]
        self._add(number, pixels.ravel(), 0.0, slope, colour)

    def bar(self, number: int, box: Box, colour: Colour = BRIGHT, upright: bool = False) -> None:
        """Fill a box from the left, or from the top, as the number goes from 0 to 1."""
        self.fill(box)
        pixels = (self.pixels(box) if upright else self.pixels(box).T).ravel()
        self._add(number, pixels, np.arange(len(pixels)) / len(pixels), len(pixels), colour)

    def strokes(self, size: int) -> tuple[Array, Array, Array]:
        """Where each of `size` numbers' strokes begin, their pixels, and their other five values."""
        table = np.concatenate(self._strokes)
        table = table[np.argsort(table[:, 0], kind="stable")]
        firsts = np.searchsorted(table[:, 0], np.arange(size + 1))
        return firsts, table[:, 1].astype(np.int64), np.ascontiguousarray(table[:, 2:])

    def _add(
        self, number: int, pixels: Array, start: float | Array, slope: float, colour: Colour
    ) -> None:
        rows = np.empty((len(pixels), 7))
        rows[:] = number, 0, 0, slope, *colour
        rows[:, 1], rows[:, 2] = pixels, start
        self._strokes.append(rows)


def apply(observations: Array, firsts: Array, pixels: Array, strokes: Array, images: Array) -> None:
    """Paint each observation's strokes on its image, which holds the background."""
    for slot in range(len(observations)):
        for number in range(observations.shape[1]):
            value = np.float64(observations[slot, number])
            if value == 0:
                continue
            for stroke in range(firsts[number], firsts[number + 1]):
                opacity = min(1.0, (value - strokes[stroke, 0]) * strokes[stroke, 1])
                if opacity > 0:
                    for channel in range(3):
                        old = np.float64(images[slot, pixels[stroke], channel])
                        new = old + (strokes[stroke, 2 + channel] - old) * opacity
                        images[slot, pixels[stroke], channel] = int(new + 0.5)
