"""The pixel view: a small image that is a function of the observation alone."""

from __future__ import annotations

import numpy as np

from memenvs.engine import Array
from memenvs.engine.compiler import compile_loop
from memenvs.engine.setup import Setup
from memenvs.render import stencil
from memenvs.render.scenes import scene_of

MAX_NUMBERS = 100_000  # in an observation
MAX_BYTES = 2**33  # of one batch of images


class Painter:
    """Paints a task's observations. `shape` is that of one image."""

    def __init__(self, setup: Setup) -> None:
        make_stencil = scene_of(setup).stencil
        if make_stencil is None:
            raise ValueError(
                f"{setup.task.name} has no pixel view, as it is made of words and not of things "
                "to look at; use view='text' or view='array'"
            )
        if setup.observation_size > MAX_NUMBERS:
            raise ValueError(
                f"the pixel view paints at most {MAX_NUMBERS:,} numbers, and these dials give "
                f"{setup.observation_size:,}; use smaller ones or view='array'"
            )
        sheet = make_stencil(setup)
        background = sheet.background()
        self.shape: tuple[int, ...] = background.shape
        self._size = setup.observation_size
        self._background = background.reshape(1, -1, 3)
        self._strokes = sheet.strokes(self._size)
        self._exact = sheet.exact_pixels()
        self._apply = compile_loop(stencil.apply, "pixels", {})

    def paint(self, observations: Array) -> Array:
        """New uint8 images for observations of any leading shape."""
        if observations.shape[-1] != self._size:
            raise ValueError(f"expected {self._size} numbers each, not {observations.shape[-1]}")
        rows = np.ascontiguousarray(observations, np.float32).reshape(-1, self._size)
        if len(rows) * self._background.nbytes > MAX_BYTES:
            raise ValueError(
                f"{len(rows):,} images of shape {self.shape} pass the limit of "
                f"{MAX_BYTES // 2**30} GiB; use fewer environments"
            )
        images = self._background.repeat(len(rows), axis=0)
        self._apply(rows, images, *self._strokes)
        if len(self._exact):
            bits = (rows + np.float32(0)).view(np.uint32)  # adding zero makes -0.0 plain 0.0
            pairs = (bits[..., None] >> np.arange(0, 32, 2, dtype=np.uint32)) & 3
            images[:, self._exact, 2] = images[:, self._exact, 2] & 0b11111100 | pairs
        return images.reshape(observations.shape[:-1] + self.shape)
