"""Matrix products whose left side is nearly all zeros: one-hot inputs, or masked actions."""

from __future__ import annotations

import numpy as np

from memenvs.baselines.networks.kernels.lanes import WIDTH, kernel, load, lowest_bit, nonzero, store
from memenvs.engine.state import Array

FEWEST_COLUMNS = 64
MOST_FILLED = 0.15  # of the numbers. Above this, the dense product is faster.


def is_sparse(x: Array) -> bool:
    """Judged by a few rows. A wrong guess costs only time."""
    return x.shape[1] > FEWEST_COLUMNS and bool(_filled(x) < MOST_FILLED)


@kernel
def _filled(x: Array) -> float:
    places, sample, count = np.empty(x.shape[1], np.int64), range(0, len(x), 1 + len(x) // 16), 0
    for row in sample:
        count += _find(x, row, places)
    return float(count / (len(sample) * x.shape[1]))


@kernel
def _find(x: Array, row: int, places: Array) -> int:
    """List the columns in which the row is not zero, and count them."""
    count = 0
    for first in range(0, x.shape[1], 3 * WIDTH):
        bits = 0
        for part in range(3):
            bits |= nonzero(load(x, (row, first + part * WIDTH))) << (part * WIDTH)
        while bits:
            places[np.uint64(count)] = first + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    return count


@kernel
def gather(x: Array, table: Array, bias: Array, out: Array) -> None:
    """out = x @ table + bias."""
    places = np.empty(x.shape[1], np.int64)
    for row in range(len(x)):
        count = _find(x, row, places)
        for j in range(0, len(bias), 2 * WIDTH):
            low, high = load(bias, (j,)), load(bias, (j + WIDTH,))
            for index in range(count):
                place = places[index]
                factor = x[row, np.uint64(place)]
                low += factor * load(table, (place, j))
                high += factor * load(table, (place, j + WIDTH))
            store(out, (row, j), low)
            store(out, (row, j + WIDTH), high)


@kernel
def scatter(x: Array, other: Array, sums: Array) -> None:
    """sums += x.T @ other."""
    places = np.empty(x.shape[1], np.int64)
    for row in range(len(x)):
        for index in range(_find(x, row, places)):
            place = places[index]
            factor = x[row, np.uint64(place)]
            for j in range(0, other.shape[1], WIDTH):
                store(sums, (place, j), load(sums, (place, j)) + factor * load(other, (row, j)))
