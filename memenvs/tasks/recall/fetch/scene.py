"""Fetch's observation with names, for its players, words and picture."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.recall.fetch.rules import KIND_SIZE, VALUES, FetchDials


class Scene(NamedTuple):
    """What one observation shows. Cells are row * side + column, and a kind is 0 to 63."""

    walls: list[int]
    shelves: list[int]
    bins: list[int]
    position: int
    order: list[tuple[int, int]]  # kind and bin; empty after the first step
    kind_here: int | None
    bin_here: int | None
    carrying: bool
    waiting: bool


def scene_in(observation: Observation, dials: FetchDials) -> Scene:
    """Read an array observation."""
    planes: list[list[int]] = [[], [], [], []]
    rows: list[list[int]] = [[] for _ in range(dials.top.items + 1)]  # the order, then "here"
    for index in observation[: dials.flags_at].nonzero()[0].tolist():
        if index < dials.order_at:
            planes[index // dials.cells].append(index % dials.cells)
        else:
            row, place = divmod(index - dials.order_at, dials.item_size)
            rows[row].append(place)
    *items, here = rows
    walls, shelves, bins, (position,) = planes
    return Scene(
        walls,
        shelves,
        bins,
        position,
        [(_kind(item), item[3] - KIND_SIZE) for item in items if item],
        _kind(here) if len(here) == 3 else None,
        here[0] - KIND_SIZE if len(here) == 1 else None,
        bool(observation[dials.flags_at]),
        bool(observation[dials.flags_at + 1]),
    )


def observation_of(scene: Scene, dials: FetchDials) -> Observation:
    """The inverse of `scene_in`."""
    out = np.zeros(dials.flags_at + 2, np.float32)
    for plane, cells in enumerate((scene.walls, scene.shelves, scene.bins, [scene.position])):
        out[[plane * dials.cells + cell for cell in cells]] = 1
    rows: dict[int, tuple[int | None, int | None]] = dict(enumerate(scene.order))
    rows[dials.top.items] = (scene.kind_here, scene.bin_here)
    for row, (kind, label) in rows.items():
        at = dials.order_at + row * dials.item_size
        if kind is not None:
            out[[at + VALUES * place + value for place, value in enumerate(attributes(kind))]] = 1
        if label is not None:
            out[at + KIND_SIZE + label] = 1
    out[dials.flags_at :] = scene.carrying, scene.waiting
    return out


def attributes(kind: int) -> tuple[int, int, int]:
    """A kind's colour, material and shape."""
    return kind // VALUES**2, kind // VALUES % VALUES, kind % VALUES


def kind_of(colour: int, material: int, shape: int) -> int:
    """The inverse of `attributes`."""
    return (colour * VALUES + material) * VALUES + shape


def cells_in_sight(position: int, dials: FetchDials) -> list[int]:
    """The cells that the planes show from a position."""
    rows, columns = (
        range(max(0, middle - dials.reach), min(dials.side, middle + dials.reach + 1))
        for middle in divmod(position, dials.side)
    )
    return [row * dials.side + column for row in rows for column in columns]


def _kind(places: list[int]) -> int:
    return kind_of(*(place % VALUES for place in places[:3]))
