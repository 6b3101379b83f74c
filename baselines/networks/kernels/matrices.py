"""Matrix products that a compiled loop can call.

Numba's own `np.dot` goes to SciPy's BLAS, whose threads ignore `torch.set_num_threads`, and a BLAS
rearranges the weights again at every step of a sequence. Here `pack` does that once.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from memenvs.baselines.networks.kernels.lanes import WIDTH, kernel, load, load_whole, spread, store
from memenvs.baselines.networks.kernels.sparse import gather, is_sparse, scatter
from memenvs.engine.state import Array

PANEL = 2 * WIDTH  # columns; with four rows, the eight sums stay in registers
BLOCK = 64  # rows that stay in the cache while every panel passes over them
STRETCH = 256  # rows whose gradients stay in the next larger cache


@kernel
def _bytes_to_cache_line(array: Array) -> int:
    return -np.int64(array.ctypes.data) % 64  # type: ignore[return-value]


def empty(*shape: int) -> Array:
    """An array of float32 that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(math.prod(shape) + 16, np.float32)
    return np.ndarray(shape, np.float32, spare, _bytes_to_cache_line(spare))


def zeros(*shape: int) -> Array:
    array = empty(*shape)
    array.fill(0)
    return array


def rows(array: Array) -> Array:
    """The array with all its leading axes as one."""
    return array.reshape(-1, array.shape[-1])


@kernel
def _fill(panels: Array, matrix: Array, transpose: bool) -> None:
    for panel in range(len(panels)):
        first = panel * PANEL
        if transpose:
            columns = min(PANEL, len(matrix) - first)
            for k in range(matrix.shape[1]):
                store(panels, (panel, k, 0), spread(0))
                store(panels, (panel, k, WIDTH), spread(0))
                for column in range(columns):
                    panels[panel, k, column] = matrix[np.uint64(first + column), k]
        else:
            for k in range(len(matrix)):
                store(panels, (panel, k, 0), load(matrix, (k, first)))
                store(panels, (panel, k, WIDTH), load(matrix, (k, first + WIDTH)))


def pack(matrix: Array, transpose: bool = False) -> Array:
    """The right-hand side of `multiply`: the matrix in panels of columns, padded with zeros."""
    depth, columns = matrix.shape[::-1] if transpose else matrix.shape
    panels = empty(-(-columns // PANEL), depth, PANEL)
    _fill(panels, np.ascontiguousarray(matrix), transpose)
    return panels


@kernel
def multiply(left: Array, panels: Array, start: Array, out: Array, transpose: bool) -> None:
    """out = start + left @ right, or left.T @ right. `start` is one row, or may be `out` itself."""
    last, last_start = len(out) - 1, len(start) - 1
    depth = len(left) if transpose else left.shape[1]
    down, along = (1, left.shape[1]) if transpose else (left.shape[1], 1)
    flat = left.reshape(left.size)
    for block in range(0, len(out), BLOCK):
        for panel in range(len(panels)):
            j0, j1 = panel * PANEL, panel * PANEL + WIDTH
            for a in range(block, min(block + BLOCK, len(out)), 4):
                # At the lower edge the last row is worked out several times over.
                b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
                row = min(a, last_start)
                a0, a1 = load(start, (row, j0)), load(start, (row, j1))
                row = min(b, last_start)
                b0, b1 = load(start, (row, j0)), load(start, (row, j1))
                row = min(c, last_start)
                c0, c1 = load(start, (row, j0)), load(start, (row, j1))
                row = min(d, last_start)
                d0, d1 = load(start, (row, j0)), load(start, (row, j1))
                for k in range(depth):
                    r0, r1 = (
                        load_whole(panels, (panel, k, 0)),
                        load_whole(panels, (panel, k, WIDTH)),
                    )
                    x = flat[np.uint64(a * down + k * along)]
                    a0, a1 = a0 + x * r0, a1 + x * r1
                    x = flat[np.uint64(b * down + k * along)]
                    b0, b1 = b0 + x * r0, b1 + x * r1
                    x = flat[np.uint64(c * down + k * along)]
                    c0, c1 = c0 + x * r0, c1 + x * r1
                    x = flat[np.uint64(d * down + k * along)]
                    d0, d1 = d0 + x * r0, d1 + x * r1
                store(out, (a, j0), a0)
                store(out, (a, j1), a1)
                store(out, (b, j0), b0)
                store(out, (b, j1), b1)
                store(out, (c, j0), c0)
                store(out, (c, j1), c1)
                store(out, (d, j0), d0)
                store(out, (d, j1), d1)


def product(x: Array, panels: Array, bias: Array) -> Array:
    """x @ right + bias."""
    out = empty(len(x), len(bias))
    multiply(x, panels, bias[None], out, False)
    return out


class Product:
    """x @ right + bias for many x, which skips their zeros if they are mostly zeros."""

    def __init__(self, right: Array, bias: Array) -> None:
        self.right, self.bias = right, bias
        self.sparse: bool | None = None  # the first x decides

    @functools.cached_property
    def _arranged(self) -> Array:
        if not self.sparse:
            return pack(self.right) if self.right.flags.c_contiguous else pack(self.right.T, True)
        table = empty(*self.right.shape)
        table[:] = self.right
        return table

    def __call__(self, x: Array) -> Array:
        if self.sparse is None:
            self.sparse = is_sparse(x)
        if not self.sparse:
            return product(x, self._arranged, self.bias)
        gather(x, self._arranged, self.bias, out := empty(len(x), len(self.bias)))
        return out


def linear(x: Array, weight: Array, bias: Array) -> Array:
    """x @ weight.T + bias."""
    return product(x, pack(weight, True), bias)


def input_gradient(gradient: Array, weight: Array) -> Array:
    """gradient @ weight."""
    return Product(np.ascontiguousarray(weight), zeros(weight.shape[1]))(gradient)


def weight_gradient(gradient: Array, x: Array) -> Array:
    """gradient.T @ x."""
    if is_sparse(gradient):
        scatter(gradient, x, total := zeros(gradient.shape[1], x.shape[1]))
        return total
    # A narrow x would leave most of a panel empty.
    if x.shape[1] < min(PANEL, gradient.shape[1]) or is_sparse(x):
        return np.ascontiguousarray(weight_gradient(x, gradient).T)
    sums = WeightGradient(gradient.shape[1], x.shape[1])
    sums.add(gradient, x)
    return sums.total


class WeightGradient:
    """A running sum of gradient.T @ x."""

    def __init__(self, outputs: int, inputs: int) -> None:
        self.total = zeros(outputs, inputs)
        self._panels = empty(-(-inputs // PANEL), STRETCH, PANEL)

    def add(self, gradient: Array, x: Array) -> None:
        for first in range(0, len(x), STRETCH):
            block = slice(first, first + STRETCH)
            _fill(self._panels, x[block], False)
            multiply(gradient[block], self._panels, self.total, self.total, True)


def stretches_backwards(time: int, batch: int) -> list[slice]:
    """Runs of steps with about `STRETCH` rows each, the last first."""
    length = max(1, STRETCH // batch)
    return [slice(max(0, end - length), end) for end in range(time, 0, -length)]


@kernel
def add_rows(rows: Array, sums: Array) -> None:
    for row in range(len(rows)):
        for j in range(0, len(sums), WIDTH):
            store(sums, (j,), load(sums, (j,)) + load(rows, (row, j)))


def bias_gradient(gradient: Array) -> Array:
    """The sum of the rows."""
    sums = zeros(gradient.shape[1])
    add_rows(gradient, sums)
    return sums
