"""The published distribution of tasks, drawn from our own random stream.

Only the allowed items decide whether an attempt is accepted, so they are drawn first, and the
others once, after the last attempt. That is the same distribution at a fraction of the cost.
"""

from __future__ import annotations

import math

import numpy as np

from memenvs.engine import Array, below, rule, uniform
from memenvs.tasks.knapsack.exact import best_summary, greedy_value
from memenvs.tasks.knapsack.state import Knapsack, KnapsackDials

MAX_ATTEMPTS = 200  # the last is kept whatever it is like, where the published generator fails
FEWEST_USABLE = 5
FEWEST_CHOSEN = 3
LARGEST_SHARE = 0.4  # of the optimum, for any one chosen item
SMALLEST_BUDGET = 5
_BITS = 46  # times the widest range, of values, this still fits 63 bits


@rule
def generate(state: Knapsack, dials: KnapsackDials) -> None:
    share = dials.allowed_classes / dials.classes
    usable = chosen = 0
    for attempt in range(1, MAX_ATTEMPTS + 1):
        state.attempts = attempt
        state.count = _pick(state, dials.min_items, dials.max_items)
        # The published generator's first item is always allowed.
        usable = dials.fixed_usable or 1 + _binomial(state, state.count - 1, share)
        if usable < FEWEST_USABLE and not dials.fixed_usable and attempt < MAX_ATTEMPTS:
            continue
        chosen, largest = _draw_usable(state, dials, usable)
        if dials.par > 0 and not set_par(state, dials, np.ones(usable, np.bool_)):
            continue
        varied = chosen >= FEWEST_CHOSEN and largest <= LARGEST_SHARE * state.optimum
        if varied or dials.fixed_usable:
            break
    expected_items = state.capacity / ((dials.min_weight + dials.max_weight) / 2)
    wanted = math.ceil(max(1.5 * expected_items / share, 1.1 * chosen))
    budget = max(SMALLEST_BUDGET, min(state.count, wanted))
    state.budget = state.first_budget = state.count + dials.strict if dials.full_budget else budget
    state.label = _pick(state, 0, 2**52)
    state.item = -1
    _draw_classes(state, dials)
    _mix_in_the_rest(state, dials, usable)


@rule
def set_par(state: Knapsack, dials: KnapsackDials, among: Array) -> bool:
    """Set the value that scores 0, always below the optimum. Can a greedy fill be beaten?"""
    greedy = greedy_value(state.weights, state.values, among, state.capacity)
    state.par_value[0] = max(0, min(int(dials.par * greedy), state.optimum - 1))
    return greedy < state.optimum


@rule
def tied(dials: KnapsackDials, value: int, weight: int) -> int:
    """Move a value towards the place in its range that the weight has in its own."""
    if dials.correlation == 0:
        return value
    place = (weight - dials.min_weight) / max(1, dials.max_weight - dials.min_weight)
    aim = dials.min_value + place * (dials.max_value - dials.min_value)
    return int(value + dials.correlation * (aim - value) + 0.5)


@rule
def _pick(state: Knapsack, low: int, high: int) -> int:
    """As `between`, without its division, which would be most of the generator's time."""
    return low + int(uniform(state) * (high - low + 1))


@rule
def _split(bits: int, low: int, high: int) -> tuple[int, int]:
    """A uniform integer from random bits, and the bits left over for another."""
    scaled = bits * (high - low + 1)
    return low + (scaled >> _BITS), scaled & ((1 << _BITS) - 1)


@rule
def _binomial(state: Knapsack, trials: int, share: float) -> int:
    """The number of successes, by inverting their distribution with one draw."""
    if share == 1:
        return trials
    left, mass, odds = uniform(state), (1 - share) ** trials, share / (1 - share)
    for successes in range(trials):
        if left < mass:
            return successes
        left -= mass
        mass *= odds * (trials - successes) / (successes + 1)
    return trials


@rule
def _draw_usable(state: Knapsack, dials: KnapsackDials, usable: int) -> tuple[int, int]:
    """Draw the first items and the capacity. Returns the optimum's size and largest value."""
    weights, values, among = state.weights, state.values, state.taken  # `taken` as scratch
    total, lightest = 0, dials.max_weight
    for item in range(usable):
        weight, rest = _split(below(state, 1 << _BITS), dials.min_weight, dials.max_weight)
        weights[item] = weight
        value, _ = _split(rest, dials.min_value, dials.max_value)
        values[item] = tied(dials, value, weight)
        among[item] = True
        total += weight
        lightest = min(lightest, weight)
    spread = dials.max_capacity_ratio - dials.min_capacity_ratio
    ratio = dials.min_capacity_ratio + uniform(state) * spread
    state.capacity = max(round(ratio * total), lightest)
    state.optimum, chosen, largest = best_summary(weights, values, among[:usable], state.capacity)
    for item in range(usable):
        among[item] = False
    return chosen, largest


@rule
def _draw_classes(state: Knapsack, dials: KnapsackDials) -> None:
    """Order the classes so that the allowed ones come first."""
    order = state.class_order
    for index in range(dials.classes):
        order[index] = index
    for index in range(dials.allowed_classes):
        other = _pick(state, index, dials.classes - 1)
        order[index], order[other] = order[other], order[index]
        state.allowed[order[index]] = True


@rule
def _mix_in_the_rest(state: Knapsack, dials: KnapsackDials, usable: int) -> None:
    """Give every item a class and a random place, drawing the forbidden ones on the way."""
    weights, values, classes = state.weights, state.values, state.item_classes
    order, allowed, last = state.class_order, dials.allowed_classes, dials.classes - 1
    for item in range(usable):
        place, rest = _split(below(state, 1 << _BITS), 0, item)
        rank, _ = _split(rest, 0, allowed - 1)
        weights[item], weights[place] = weights[place], weights[item]
        values[item], values[place] = values[place], values[item]
        classes[item], classes[place] = classes[place], order[rank]
    for item in range(usable, state.count):
        place, rest = _split(below(state, 1 << _BITS), 0, item)
        rank, rest = _split(rest, allowed, last)
        weight, rest = _split(rest, dials.min_weight, dials.max_weight)
        value, _ = _split(rest, dials.min_value, dials.max_value)
        value = tied(dials, value, weight)
        weights[item], values[item], classes[item] = weights[place], values[place], classes[place]
        weights[place], values[place], classes[place] = weight, value, order[rank]
