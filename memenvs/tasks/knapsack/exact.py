"""The exact 0/1 knapsack, by dynamic programming over weight. A tie leaves the later item out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from memenvs.engine import Array, rule

# A cell packs a selection's total value, its size and its largest single value.
_SIZE_SHIFT = 20
_TOTAL_SHIFT = 31
_LARGEST_MASK = (1 << _SIZE_SHIFT) - 1
_SUMMARY_MASK = (1 << _TOTAL_SHIFT) - 1


def best_items(weights: Sequence[int], values: Sequence[int], capacity: int) -> list[int]:
    """The indices of a most valuable selection that fits."""
    room = min(capacity, sum(weights))
    best = np.zeros(room + 1, np.int64)
    improves = np.zeros((len(weights), room + 1), bool)
    for item, (weight, value) in enumerate(zip(weights, values, strict=True)):
        if weight <= room:
            with_item = best[: room + 1 - weight] + value
            improves[item, weight:] = with_item > best[weight:]
            np.maximum(best[weight:], with_item, out=best[weight:])
    chosen = []
    for item in reversed(range(len(weights))):
        if improves[item, room]:
            chosen.append(item)
            room -= weights[item]
    return chosen[::-1]


@rule
def greedy_value(weights: Array, values: Array, among: Array, capacity: int) -> int:
    """The value of taking each item that fits, the densest first, and of equals the heaviest."""
    left, total = among.copy(), 0
    while left.any():
        best = int(left.argmax())
        for item in range(best + 1, len(left)):
            lead = int(values[item]) * int(weights[best]) - int(values[best]) * int(weights[item])
            if left[item] and (lead > 0 or (lead == 0 and weights[item] > weights[best])):
                best = item
        left[best] = False
        if weights[best] <= capacity:
            capacity -= int(weights[best])
            total += int(values[best])
    return total


@rule
def best_summary(
    weights: Array, values: Array, among: Array, capacity: int
) -> tuple[int, int, int]:
    """Total value, size and largest value of what `best_items` picks where `among` is set."""
    # Allocated, not kept in the state: a task file's capacity is not known from the dials, and
    # every reset would have to clear a table of the largest possible size.
    cells = np.zeros(capacity + 1, np.int64)
    remaining = 0
    for item in range(len(among)):
        if among[item]:
            remaining += int(weights[item])
    for item in range(len(among)):
        if not among[item]:
            continue
        weight, value = int(weights[item]), int(values[item])
        remaining -= weight
        gain = (value << _TOTAL_SHIFT) + (1 << _SIZE_SHIFT)
        # The later items cannot lead from a lower cell to the last one.
        for room in range(capacity, max(weight, capacity - remaining) - 1, -1):
            here = np.uint64(room)  # unsigned, so that Numba does not test for a negative index
            without, below = cells[here], cells[np.uint64(room - weight)]
            with_item = below + gain + max(0, value - (below & _LARGEST_MASK))
            cells[here] = with_item if with_item > (without | _SUMMARY_MASK) else without
    last = int(cells[capacity])
    return last >> _TOTAL_SHIFT, (last & _SUMMARY_MASK) >> _SIZE_SHIFT, last & _LARGEST_MASK
