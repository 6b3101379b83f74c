"""OpaqueKnapsack: the last result, beside every item's hidden facts."""

from __future__ import annotations

from typing import Any

import numpy as np

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render.blocks import (
    Block,
    Scene,
    Table,
    Text,
    described,
)
from memenvs.tasks.knapsack.state import LETTERS

PER_PAGE = 40
ACROSS = 4


def seen(setup: Setup, observation: Observation) -> list[Block]:
    return [described(setup, observation)]


def truth(setup: Setup, state: Any) -> list[Block]:
    first = max(0, state.item) // PER_PAGE * PER_PAGE if state.item < state.count else 0
    items = range(first, min(state.count, first + PER_PAGE))
    rows = [[""] * ACROSS for _ in range(1 + -(-len(items) // ACROSS))]
    taken, unseen = [], []
    for index, item in enumerate(items):
        row, column = 1 + index // ACROSS, index % ACROSS
        letter = LETTERS[state.item_classes[item]]
        rows[row][column] = f"{item}: {letter} {state.values[item]}/{state.weights[item]}"
        taken += [(row, column)] * bool(state.taken[item])
        unseen += [(row, column)] * (not state.inspected[item])
    allowed = ", ".join(LETTERS[index] for index in np.flatnonzero(state.allowed))
    title = "Item: class value/weight. Grey until inspected, boxed once taken."
    return [
        Table(rows, title, marked=taken, faded=unseen),
        Text(
            f"Allowed classes: {allowed}.\nLoad {state.load} of {state.capacity}. "
            f"Value {state.held_value} of the best {state.optimum}."
        ),
    ]


SCENE = Scene(seen, truth)
