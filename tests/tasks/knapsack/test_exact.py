import itertools

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memenvs.tasks.knapsack.exact import best_items, best_summary
from memenvs.tasks.knapsack.state import MAX_AMOUNT

VALUES = st.integers(0, 5) | st.integers(0, MAX_AMOUNT)  # small ones bring ties
ITEMS = st.lists(st.tuples(st.integers(0, 20), VALUES, st.booleans()), max_size=9)


@settings(max_examples=200)
@given(ITEMS, st.integers(0, 60))
@example([(1, MAX_AMOUNT, True)] * 9, 9)
def test_both_solvers_agree_with_brute_force(items, capacity):
    weights = [weight for weight, _, among in items if among]
    values = [value for _, value, among in items if among]
    optimum = max(
        sum(itertools.compress(values, bits))
        for bits in itertools.product((0, 1), repeat=len(values))
        if sum(itertools.compress(weights, bits)) <= capacity
    )
    chosen = best_items(weights, values, capacity)
    held = [values[item] for item in chosen]
    assert sum(held) == optimum and len(set(chosen)) == len(chosen)
    assert sum(weights[item] for item in chosen) <= capacity
    kinds = (np.int32, np.int32, bool)
    columns = [np.array([item[k] for item in items], kind) for k, kind in enumerate(kinds)]
    assert best_summary(*columns, capacity) == (optimum, len(held), max(held, default=0))


def test_a_tie_leaves_the_later_item_out():
    assert best_items([3, 3, 3], [7, 7, 7], 6) == [0, 1]
