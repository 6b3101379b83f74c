"""What each call does, and what the player then sees."""

from __future__ import annotations

import numpy as np

from memenvs.engine import LOST, PLAYING, WON, Array, Observation, rule
from memenvs.tasks.knapsack.exact import best_summary
from memenvs.tasks.knapsack.state import (
    BUDGET,
    CAPACITY,
    CLASS,
    CLASS_SET,
    COUNT,
    EXACT_SCALE,
    ITEM,
    LOAD,
    MARK,
    MAX_CLASSES,
    VALUE,
    WEIGHT,
    Knapsack,
    KnapsackDials,
    Result,
)

HIDDEN_HEAD = 3  # capacity, load and score; then the allowed classes, then the items
HIDDEN_PER_ITEM = 7


@rule
def step(state: Knapsack, dials: KnapsackDials, action: int) -> tuple[float, int]:
    gain_before, inspected_before = gain(state, dials, state.held_value), state.inspected_count
    state.item = -1
    if action == dials.finish_action:
        result, over = Result.FINISHED, True
    elif action == dials.list_action:
        result, over = Result.LISTED, False
    elif dials.slots <= action < 2 * dials.slots:
        result = take(state, dials, action - dials.slots)
        over = dials.strict and result != Result.TAKEN
    elif dials.strict and state.taken_count > 0:
        result, over = Result.TOO_LATE, True
    elif action == dials.reveal_action:
        result, over = reveal_classes(state), False
    elif dials.strict and dials.reveal_first and not state.revealed and action < state.count:
        result, over, state.item = Result.NO_BUDGET, True, action
    else:
        result, over = inspect(state, dials, action), False
    state.result = result.value
    gained = gain(state, dials, state.held_value) - gain_before
    reward = gained / max(1, gain(state, dials, state.optimum))
    # One call late, so that a critic can foresee it, but only by remembering the allowed classes.
    reward += dials.find_reward * min(1.0, state.found_value / dials.max_value)
    state.found_value = 0
    new = state.inspected_count > inspected_before
    if new and state.revealed and state.allowed[state.item_classes[state.item]]:
        state.found_value = int(state.values[state.item])
    if not over:
        return reward, PLAYING
    return reward, WON if succeeded(state, dials) else LOST


@rule
def spend(state: Knapsack) -> bool:
    if state.budget == 0:
        return False
    state.budget -= 1
    return True


@rule
def reveal_classes(state: Knapsack) -> Result:
    if not spend(state):
        return Result.NO_BUDGET
    state.revealed = True
    return Result.REVEALED


@rule
def inspect(state: Knapsack, dials: KnapsackDials, item: int) -> Result:
    if item >= state.count:
        return Result.UNKNOWN_ITEM
    state.item = item
    free = state.inspected[item] and not dials.strict
    if not free and not spend(state):
        return Result.NO_BUDGET
    if not state.inspected[item]:
        state.inspected[item] = True
        state.inspected_count += 1
    return Result.INSPECTED


@rule
def take(state: Knapsack, dials: KnapsackDials, item: int) -> Result:
    if item >= state.count:
        return Result.UNKNOWN_ITEM
    state.item = item
    if state.taken[item]:
        return Result.ALREADY_TAKEN
    if dials.strict and not state.inspected[item]:
        return Result.NOT_INSPECTED
    if not state.allowed[state.item_classes[item]]:
        return Result.NOT_ALLOWED
    if state.load + int(state.weights[item]) > state.capacity:
        return Result.TOO_HEAVY
    state.taken[item] = True
    state.taken_count += 1
    state.load += int(state.weights[item])
    state.held_value += int(state.values[item])
    return Result.TAKEN


@rule
def gain(state: Knapsack, dials: KnapsackDials, value: int) -> int:
    """How much of a knapsack's value counts."""
    return max(0, value - int(state.par_value[0])) if dials.par > 0 else value


@rule
def score(state: Knapsack, dials: KnapsackDials) -> float:
    most = gain(state, dials, state.optimum)
    return gain(state, dials, state.held_value) / most if most else 1.0


@rule
def succeeded(state: Knapsack, dials: KnapsackDials) -> bool:
    if not dials.strict:
        return state.held_value == state.optimum
    # Without these two demands, one inspection and one take, or nothing at all, would do.
    if state.held_value == 0 or (state.budget > 0 and state.inspected_count < state.count):
        return False
    among = np.zeros(state.count, np.bool_)
    for item in range(state.count):
        among[item] = state.inspected[item] and state.allowed[state.item_classes[item]]
    return state.held_value == best_summary(state.weights, state.values, among, state.capacity)[0]


@rule
def show_amount(out: Observation, dials: KnapsackDials, where: int, amount: int) -> None:
    """Once scaled for a network, and once exactly, as task files may pass the usual range."""
    if where <= COUNT:
        usual = dials.top.max_items
    elif where <= LOAD:
        usual = dials.top.usual_capacity
    else:
        usual = dials.top.max_weight if where == WEIGHT else dials.top.max_value
    out[where] = min(1.0, amount / usual)
    out[where + 1] = amount / EXACT_SCALE


@rule
def observe(state: Knapsack, dials: KnapsackDials, out: Observation) -> None:
    result, item = state.result, state.item
    out[result] = 1.0
    show_amount(out, dials, BUDGET, state.budget)
    if item >= 0:
        out[ITEM + item] = MARK
    if result <= Result.LISTED:
        show_amount(out, dials, COUNT, state.count)
    seen_all = state.budget == 0 or state.inspected_count == state.count
    if seen_all if dials.late_capacity else result == Result.START:
        show_amount(out, dials, CAPACITY, state.capacity)
    if result == Result.START:
        if not dials.strict:
            for other in range(state.count):
                out[CLASS_SET + int(state.item_classes[other])] = MARK
    elif result == Result.INSPECTED:
        out[CLASS + int(state.item_classes[item])] = MARK
        show_amount(out, dials, WEIGHT, int(state.weights[item]))
        show_amount(out, dials, VALUE, int(state.values[item]))
    elif result == Result.REVEALED:
        for index in range(MAX_CLASSES):
            out[CLASS_SET + index] = MARK if state.allowed[index] else 0.0
    elif result == Result.NOT_ALLOWED:
        out[CLASS + int(state.item_classes[item])] = MARK
    elif result == Result.TOO_HEAVY:
        show_amount(out, dials, CAPACITY, state.capacity)
        show_amount(out, dials, LOAD, state.load)
        show_amount(out, dials, WEIGHT, int(state.weights[item]))


@rule
def reveal(state: Knapsack, dials: KnapsackDials, out: Observation) -> None:
    out[0] = min(1.0, state.capacity / dials.top.usual_capacity)
    out[1] = state.load / max(1, state.capacity)
    out[2] = score(state, dials)
    for index in range(MAX_CLASSES):
        out[HIDDEN_HEAD + index] = state.allowed[index]
    for item in range(state.count):
        start = HIDDEN_HEAD + MAX_CLASSES + HIDDEN_PER_ITEM * item
        out[start] = 1.0
        out[start + 1] = int(state.item_classes[item]) / MAX_CLASSES
        out[start + 2] = state.allowed[state.item_classes[item]]
        # Half at the generator's maximum, and never cut off, so a task file's items stay distinct.
        weight, value = int(state.weights[item]), int(state.values[item])
        out[start + 3] = weight / (weight + dials.top.max_weight)
        out[start + 4] = value / (value + dials.top.max_value)
        out[start + 5] = state.inspected[item]
        out[start + 6] = state.taken[item]


@rule
def mask(observation: Observation, dials: KnapsackDials, out: Array) -> None:
    start = observation[Result.START.value] > 0
    listed = start or observation[Result.LISTED.value] > 0
    inspected = observation[Result.INSPECTED.value] > 0
    revealed = observation[Result.REVEALED.value] > 0
    may_inspect = may_take = may_finish = True
    if dials.strict:
        may_inspect = observation[BUDGET] > 0 and observation[Result.TAKEN.value] == 0
        may_take = not start
        may_finish = not (may_inspect and (start or inspected or revealed))  # nothing is held
        out[dials.reveal_action] = may_inspect and not revealed
    slots, most = dials.slots, dials.most_items
    count = int(float(observation[COUNT + 1]) * EXACT_SCALE) if listed else most
    named, inspections, takes = observation[ITEM:], out[:slots], out[slots:]
    retry = inspected or observation[Result.NO_BUDGET.value] > 0
    for item in range(min(count, most)):  # repeating the last call is never useful
        other = named[item] == 0
        inspections[item] = may_inspect & (other | (not retry))
        takes[item] = may_take & (other | retry)
    out[dials.finish_action] = may_finish
    out[dials.list_action] = not listed and dials.min_items < most
