"""An order is shown once: find the object on its shelf and carry it to the right bin.

Question:
    Can a memory hold an instruction while it also steers a search?

Observation:
    Four planes of `size` x `size` cells: walls, shelves, bins and the player. Cells beyond `sight`
    are blank. Then the order, on the first step only: for each item a kind (one-hot colour,
    material and shape) and a one-hot bin. Then the kind on the shelf, or the label of the bin,
    where the player stands; nothing else tells shelves or bins apart. Last come two flags,
    "carrying" and "waiting". A lower rung's room lies in a corner of the top rung's planes.

Actions:
    North, south, west, east, and use, which takes from a shelf with empty hands and drops into a
    bin with full ones. Nothing has any effect during the first `delay` steps.

Reward:
    1 for taking the ordered object and 1 for delivering it. A step along a shortest way to the
    next of these earns `guidance`, and a step away costs as much.

Ending:
    Won when every item is delivered, in order. Lost on taking another object or using another bin.
    Score is the share of items delivered. The time limit is `delay`, plus for each item one step
    per cell and two per shelf and bin, plus two more per cell when `sight` is limited.

Notes:
    The order is gone before the player can move, so the position cannot serve as a notepad. A
    memoryless player therefore gets each item right with chance p = 1 / (`objects` x `bins`), or
    1 / `objects` when `goal_seed` ties each object to a bin, and its expected score is at most the
    mean of p, p^2, ... over the items. An object `in_hand` spares it the first guess of a shelf.

    With one item, the order is nearly all that has to be kept. The control `no_map` holds it and
    the cell that it is walking to. A map pays where several items are fetched with little in sight,
    as on Hard, or in few steps, as at the top of the ladder. Its lowest rungs may start with the
    object `in_hand`, so that matching a bin is learnt first. No rung has `guidance`.

    With its seed dials set, this task is the generator behind the Spatial, Object and Goal lifelong
    suites. Each kind has one home shelf whatever `object_seed` is, and an order always names its
    bin, so tasks that differ in their seeds do not contradict each other.

    `guidance` points at the answer. Set it to 0 if the agent gets the last reward as an input.

Source:
    Our own. Varying layout, objects and goals one at a time follows LIBERO (Liu and others).
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from memenvs.engine import Array, Control, Each, Ladder, Part, Structure, Task
from memenvs.tasks.recall.fetch import rules
from memenvs.tasks.recall.fetch.players import NoMap, Solver, ceiling, memoryless
from memenvs.tasks.recall.fetch.rules import VALUES, Action, FetchDials
from memenvs.tasks.recall.fetch.words import FetchWords


def time_limit(dials: FetchDials) -> int:
    cells = dials.size**2
    exploring = 2 * cells if dials.reach < dials.size - 1 else 0
    return dials.delay + dials.items * (cells + 2 * (dials.objects + dials.bins)) + exploring


def _planes(dials: FetchDials, **meanings: str) -> list[Part]:
    return [Part(name, dials.cells, f"{words}, row by row") for name, words in meanings.items()]


def _order(dials: FetchDials, when: str = "") -> Each:
    return Each(
        dials.top.items,
        Part("ordered_kind", (3, VALUES), f"Each item's colour, material and shape{when}"),
        Part("ordered_bin", dials.top.bins, f"Each item's bin{when}"),
    )


def observation_parts(dials: FetchDials) -> list[Part | Each]:
    return [
        *_planes(
            dials,
            walls="Walls in sight",
            shelves="Shelves in sight",
            bins="Bins in sight",
            player="The player's cell",
        ),
        _order(dials, ", on the first step"),
        Part("kind_here", (3, VALUES), "The kind on the shelf where the player stands"),
        Part("bin_here", dials.top.bins, "The label of the bin where the player stands"),
        Part("carrying", 1, "1 with an object in hand"),
        Part("waiting", 1, "1 during the delay"),
    ]


def structure(dials: FetchDials, parts: Mapping[str, Array]) -> Structure:
    side = dials.size

    def beside(ordered: str, here: str) -> Array:
        return np.column_stack([parts[ordered].reshape(dials.items, -1).T, parts[here].ravel()])

    return Structure(
        objects={
            "trait": beside("ordered_kind", "kind_here"),
            "label": beside("ordered_bin", "bin_here"),
        },
        planes=[parts[name].reshape(side, side) for name in ("walls", "shelves", "bins")],
        centre=parts["player"].reshape(side, side),
        radius=min(dials.sight or side, side - 1),
    )


def hidden_parts(dials: FetchDials) -> list[Part | Each]:
    return [
        *_planes(dials, walls="All walls", shelves="All shelves", bins="All bins"),
        *_planes(dials, target_shelf="This item's shelf", target_bin="This item's bin"),
        _order(dials),
        Part("item", dials.top.items, "The item that is due, one-hot"),
    ]


TASK = Task(
    name="Fetch",
    family="recall",
    kind=lambda dials: "search" if dials.items > 1 and dials.sight else "retention",
    doc=__doc__,
    dials=FetchDials,
    presets={
        "Easy": {
            "size": 5,
            "walls": 4,
            "objects": 3,
            "bins": 2,
            "delay": 1,
            "sight": None,
            "guidance": 0.2,
            "layout_seed": 0,
            "object_seed": 0,
        },
        "Hard": {
            "size": 9,
            "walls": 20,
            "objects": 8,
            "bins": 6,
            "items": 4,
            "delay": 20,
            "sight": 1,
        },
    },
    ladder=Ladder(
        "size, walls, objects, bins, items, delay, in_hand, max_steps",
        [
            (2, 0, 1, 2, 1, 1, 1.0, 30),
            (2, 0, 1, 2, 1, 1, 0.5, 30),
            (2, 0, 2, 2, 1, 1, 0.5, 30),
            (2, 0, 2, 2, 1, 1, 0.0, 30),
            (3, 0, 2, 2, 1, 1, 0.0, 60),
            (3, 0, 3, 3, 1, 2, 0.0, 80),
            (4, 1, 3, 3, 1, 3, 0.0, 110),
            (4, 2, 4, 3, 1, 3, 0.0, 120),
            (5, 3, 4, 3, 1, 3, 0.0, 140),
            (6, 5, 4, 3, 1, 3, 0.0, 160),
            (7, 8, 4, 3, 1, 3, 0.0, None),
            (7, 8, 4, 3, 2, 3, 0.0, 200),
            (7, 10, 5, 4, 2, 5, 0.0, 130),
            (7, 12, 6, 4, 3, 10, 0.0, 130),
            (7, 12, 8, 4, 4, 20, 0.0, 140),
        ],
        mark=[0.7, 0.7, 0.65, 0.6, 0.6, *[0.55] * 10],
    ),
    state=rules.Store,
    actions=lambda dials: [action.name.lower() for action in Action],
    observation_parts=observation_parts,
    hidden_parts=hidden_parts,
    structure=structure,
    time_limit=time_limit,
    max_return=lambda dials: 2 * dials.items * (1 + dials.guidance * dials.cells),
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    solver=Solver,
    memoryless=memoryless,
    controls={"no_map": Control(NoMap, "the order, and the cell that it is heading for")},
    ceiling=ceiling,
    words=FetchWords,
    scene="memenvs.tasks.recall.fetch.picture:SCENE",
)
