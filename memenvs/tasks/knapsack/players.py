"""The solver and the memoryless policy. Both see observations only."""

from __future__ import annotations

import functools

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.knapsack.exact import best_items
from memenvs.tasks.knapsack.state import (
    BUDGET,
    CAPACITY,
    COUNT,
    VALUE,
    WEIGHT,
    KnapsackDials,
    Result,
    amount_in,
    class_in,
    classes_in,
    item_in,
    result_in,
)


class Solver:
    """Spends the budget on new items, remembers them all, and packs the best of them exactly.

    Under the published rules it learns the allowed classes from refusals, planning again after
    each, and at the end tries the unseen items in whatever room is left.
    """

    def __init__(self, dials: KnapsackDials) -> None:
        self.dials = dials
        self.count = self.capacity = self.load = self.seen = 0
        self.candidates: dict[int, tuple[int, int, int]] = {}  # item -> class, weight, value
        self.allowed: list[int] | None = None
        self.plan: list[int] | None = None

    def act(self, observation: Observation) -> int:
        self.note(observation)
        dials = self.dials
        if amount_in(observation, BUDGET) and self.seen < self.count and self.plan is None:
            return dials.reveal_action if dials.strict and self.allowed is None else self.seen
        if self.plan is None:
            unseen = [] if dials.strict else range(self.seen, self.count)
            self.plan = [*self.choose(), *unseen]
        return dials.slots + self.plan.pop(0) if self.plan else dials.finish_action

    def note(self, observation: Observation) -> None:
        result, item = result_in(observation), item_in(observation)
        self.capacity = amount_in(observation, CAPACITY) or self.capacity
        if result == Result.START:
            self.count = amount_in(observation, COUNT)
        elif result == Result.REVEALED:
            self.allowed = classes_in(observation)
        elif result == Result.INSPECTED:
            self.seen += 1
            if self.allowed is None or class_in(observation) in self.allowed:
                weight, value = amount_in(observation, WEIGHT), amount_in(observation, VALUE)
                self.candidates[item] = (class_in(observation), weight, value)
        elif result == Result.TAKEN and item in self.candidates:
            self.load += self.candidates.pop(item)[1]
        elif result == Result.NOT_ALLOWED and item in self.candidates:
            refused = class_in(observation)
            self.candidates = {i: seen for i, seen in self.candidates.items() if seen[0] != refused}
            self.plan = None

    def choose(self) -> list[int]:
        """The items to take, the most valuable for its weight first."""
        items = list(self.candidates)
        weights, values = ([self.candidates[item][k] for item in items] for k in (1, 2))
        best = best_items(weights, values, self.capacity - self.load)
        return [items[k] for k in sorted(best, key=lambda k: weights[k] / values[k])]


def memoryless(observation: Observation, dials: KnapsackDials, random: np.random.Generator) -> int:
    return _by_register(observation, dials) if dials.strict else _by_sweeps(observation, dials)


def _by_register(observation: Observation, dials: KnapsackDials) -> int:
    """Carries some allowed classes in which item it inspects: (item + budget) names a code.

    The budget falls as the item rises, so the sum holds while it scans. It stops at a good item
    of those classes, takes it, and then gambles on the items before it, which it has inspected.
    """
    result, item = result_in(observation), item_in(observation)
    budget, size = amount_in(observation, BUDGET), dials.min_items
    codes = _codes(dials.classes, dials.allowed_classes, size)
    if few := dials.allowed_items and 2 * size < dials.classes:  # too few to name single classes
        codes = [tuple(range(first, dials.classes, size)) for first in range(size)]
    if result == Result.START and budget:
        return dials.reveal_action
    if result == Result.REVEALED and budget:
        allowed = set(classes_in(observation))
        code = next((k for k, classes in enumerate(codes) if allowed.issuperset(classes)), 0)
        if few:
            code = max(range(size), key=lambda k: len(allowed.intersection(codes[k])))
        return (code - (budget - 1)) % size
    if result == Result.TAKEN:
        return dials.slots + (item - 1) % size
    if result != Result.INSPECTED:
        return dials.finish_action
    classes = codes[(item + budget) % size % len(codes)]
    share = max(dials.allowed_classes / dials.classes, 6 / dials.max_items)
    chances_left = min(budget, size) * share * len(classes) / dials.allowed_classes
    # The more chances are left, the higher the bar. Where few classes are allowed, the code holds
    # most of them, and the items passed over make good gambles, so it pays to wait longer.
    haste = 0.7 * max(1, dials.allowed_classes - 1)
    bar = dials.max_value * chances_left / (chances_left + haste)
    if few:  # it pays to wait for the items that it will gamble on
        bar = 0 if size - budget >= dials.fixed_usable else np.inf
    good = class_in(observation) in classes and amount_in(observation, VALUE) >= bar
    return dials.slots + item if good or not budget else (item + 1) % size


@functools.cache
def _codes(classes: int, allowed: int, size: int) -> list[tuple[int, ...]]:
    """At most `size` sets of classes: as many pairs as fit, then each other class alone.

    The paired classes form `allowed` - 1 groups, so that of any `allowed` of them two are a pair.
    """
    if not (groups := allowed - 1):
        return [(single,) for single in range(min(classes, size))]
    pairs = [(a, b) for b in range(classes) for a in range(b % groups, b, groups)]
    paired = max(
        (k for k in range(classes + 1) if sum(b < k for _, b in pairs) + classes - k <= size),
        default=0,
    )
    singles = [(single,) for single in range(paired, classes)]
    return [*pairs[: max(0, size - len(singles))], *singles][:size]


def _by_sweeps(observation: Observation, dials: KnapsackDials) -> int:
    """Takes the inspected items that look good; with the budget gone, tries every item."""
    result, item = result_in(observation), item_in(observation)
    if result == Result.INSPECTED:
        weight, value = amount_in(observation, WEIGHT), amount_in(observation, VALUE)
        if value >= 1.1 * usual_density(dials) * weight:
            return dials.slots + item
    restart = result in (Result.START, Result.UNKNOWN_ITEM)
    following = 0 if restart else (item + 1) % dials.slots
    return following if amount_in(observation, BUDGET) else dials.slots + following


def usual_density(dials: KnapsackDials) -> float:
    return (dials.min_value + dials.max_value) / (dials.min_weight + dials.max_weight)
