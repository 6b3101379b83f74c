"""Pack a knapsack with items whose class, value and weight show once, at a cost.

Question:
    Can a memory keep a short list of the best items that it has seen, each with its number? The
    list grows from Easy to Hard. At the top of the ladder, can it keep most of the table, and plan?

Observation:
    The last call's result and the inspections left. Reset shows the capacity and the item count.
    In order: the kind of result, one-hot; budget, item count, capacity, load, weight and value,
    each once over its usual maximum (cut off at 1) and once exactly, over 2^20; an item's class,
    one-hot; a set of classes; and the item that the call named, one-hot. Those last three mark
    with 3, not 1, which a network learns from faster. What the result does not mention is 0.

Actions:
    Inspect an item, take an item, finish, list the items, and under the strict rules reveal the
    allowed classes. Revealing costs one inspection, and so does inspecting an item again. Only
    inspected items can be taken, and the first take ends inspection. The spaces have room for
    `file_items` items, so some actions name an item that does not exist.

Reward:
    A taken item's value over the exact optimum. With `par`, that share of a greedy fill's value is
    first taken off both, and only tasks on which that fill can be beaten are drawn. The fill takes
    each allowed item that fits, the most valuable for its weight first.

    Easy also pays `find_reward`, with the call after the find, so that PPO learns to reveal and
    inspect. That never counts towards the score, but it does tell an agent that sees its rewards
    which items were allowed. No rung of the ladder pays it.

Ending:
    On finishing, and under the strict rules on a refused take or on inspecting after a take. What
    is held always counts: score is its value over the exact optimum. The optimum ignores the
    budget, so without `full_budget` no player can always score 1. Under the strict rules, success
    is spending the budget (or inspecting every item) and holding the best positive value that the
    inspected items allow. Under the published rules it is holding the optimum.

Notes:
    `rules="paper"` barely tests memory: repeat inspections and refused takes are free, and any
    item can be taken unseen. The control `blind` just tries to take them all. docs/knapsack.md
    compares the rules, and covers JSON tool calls, the code environment and task files.

    Under the strict rules the three ids do not need the whole table either. The control `best_four`
    keeps the four allowed items with the most value for their weight, and takes each that fits.
    The control `one_bit` keeps one bit for each item. Neither plans.

    The top three rungs of the ladder need most of it. Only value beyond a greedy fill counts,
    values follow weights, and the capacity comes last, so an item can rarely be judged on sight.
    The best sixteen of rung 13's 24 allowed items, packed exactly, score about 0.65. So does the
    whole table with a greedy fill and one swap, so a good score needs no exact plan.

    On the low rungs an agent must reveal first, or PPO settles on taking an item at random. Their
    masks leave out the items that cannot exist, and a trainer that ignores masks is slow to start.

Source:
    May et al., "Agents Learn Their Runtime", arXiv 2603.01209. The generator's distribution, the
    published rules and the score follow the authors' code; we did not have the paper's text. The
    default id has that code's "easy" sizes, and Hard its "medium" ones. The strict rules, Easy,
    the ladder, the shuffled item order and the seeding of the allowed classes are ours.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from memenvs.engine import Array, Control, Each, Ladder, Part, Structure, Task
from memenvs.tasks.knapsack import controls, players, rules
from memenvs.tasks.knapsack.generator import generate
from memenvs.tasks.knapsack.scripted import PersistentAgent, StatelessAgent
from memenvs.tasks.knapsack.state import (
    MARK,
    MAX_CLASSES,
    Knapsack,
    KnapsackDials,
    Result,
    action_names,
)
from memenvs.tasks.knapsack.task_file import export_task, play_task
from memenvs.tasks.knapsack.words import KnapsackWords

__all__ = ["PersistentAgent", "StatelessAgent", "export_task"]


def observation_parts(dials: KnapsackDials) -> list[Part]:
    amounts = {
        "budget": "Inspections left",
        "count": "The number of items",
        "capacity": "The capacity",
        "load": "The weight held",
        "weight": "The item's weight",
        "value": "The item's value",
    }
    return [
        Part("result", len(Result), "What the last call gave, one-hot"),
        *(Part(name, 2, f"{words}: scaled, then exact") for name, words in amounts.items()),
        Part("item_class", MAX_CLASSES, "The item's class"),
        Part("classes", MAX_CLASSES, "A set of classes, such as the allowed ones"),
        Part("item", dials.slots, "The item that the call named"),
    ]


def structure(dials: KnapsackDials, parts: Mapping[str, Array]) -> Structure:
    verbs = [(verb, {"item": item}) for verb in ("inspect", "take") for item in range(dials.slots)]
    return Structure(
        objects={"class": np.c_[parts["item_class"], parts["classes"]], "item": parts["item"]},
        actions=[*verbs, *((name, {}) for name in action_names(dials)[len(verbs) :])],
        hidden={"allowed_classes": "class"}
        | dict.fromkeys(("exists", "allowed", "weight", "value", "inspected", "taken"), "item"),
    )


def hidden_parts(dials: KnapsackDials) -> list[Part | Each]:
    return [
        Part("capacity", 1, "The capacity, over its usual maximum"),
        Part("load", 1, "The weight held, over the capacity"),
        Part("score", 1, "The score so far"),
        Part("allowed_classes", MAX_CLASSES, "1 for each class that may be taken"),
        Each(
            dials.slots,
            Part("exists", 1, "1 for each item that exists"),
            Part("item_class", 1, f"Its class, over {MAX_CLASSES}"),
            Part("allowed", 1, "1 if its class is allowed"),
            Part("weight", 1, "Its weight w, as w / (w + `max_weight`)"),
            Part("value", 1, "Its value v, as v / (v + `max_value`)"),
            Part("inspected", 1, "1 if it has been inspected"),
            Part("taken", 1, "1 if it has been taken"),
        ),
    ]


TASK = Task(
    name="OpaqueKnapsack",
    family="knapsack",
    kind="binding",
    doc=__doc__,
    dials=KnapsackDials,
    presets={
        "Easy": {
            "min_items": 12,
            "max_items": 12,
            "classes": 6,
            "allowed_classes": 2,
            "find_reward": 0.5,
            "file_items": 0,
        },
        "Hard": {
            "min_items": 80,
            "max_items": 120,
            "classes": 26,
            "allowed_classes": 5,
            "max_weight": 50,
            "max_value": 500,
            "min_capacity_ratio": 0.4,
            "max_capacity_ratio": 0.6,
        },
    },
    ladder=Ladder(
        "min_items, max_items, file_items, allowed_items, allowed_classes, min_capacity_ratio, "
        "max_capacity_ratio, reveal_first, full_budget, late_capacity, correlation, par",
        [
            (2, 2, 0, 1, 2, 1.0, 1.0, True, True, False, 0.0, 0.0),
            (3, 3, 0, 1, 2, 1.0, 1.0, True, True, False, 0.0, 0.0),
            (3, 4, 0, 2, 3, 1.0, 1.0, True, True, False, 0.0, 0.0),
            (4, 6, 0, 2, 3, 0.8, 1.0, True, True, False, 0.0, 0.0),
            (6, 9, 0, 3, 3, 0.7, 1.0, True, True, False, 0.0, 0.0),
            (9, 13, 0, 4, 3, 0.6, 0.9, True, True, False, 0.0, 0.0),
            (13, 19, 0, 5, 3, 0.5, 0.7, True, True, False, 0.0, 0.0),
            (18, 28, 0, 7, 3, 0.4, 0.6, True, True, False, 0.0, 0.0),
            (25, 40, 65, None, 3, 0.35, 0.5, False, False, False, 0.0, 0.0),
            (25, 40, 65, 11, 3, 0.3, 0.6, False, True, True, 0.3, 0.3),
            (25, 40, 65, 14, 3, 0.2, 0.8, False, True, True, 0.6, 0.6),
            (25, 40, 65, 17, 3, 0.2, 0.8, False, True, True, 0.7, 0.88),
            (30, 40, 65, 20, 3, 0.2, 0.8, False, True, True, 0.7, 0.97),
            (35, 40, 65, 24, 3, 0.2, 0.8, False, True, True, 0.7, 1.0),
            (40, 45, 65, 28, 3, 0.2, 0.8, False, True, True, 0.7, 1.0),
            (45, 50, 65, 32, 3, 0.2, 0.8, False, True, True, 0.7, 1.0),
        ],
        mark=[0.78, 0.72, 0.68, 0.66, *[0.6] * 5, *[0.55] * 7],
    ),
    state=Knapsack,
    actions=action_names,
    observation_parts=observation_parts,
    hidden_parts=hidden_parts,
    structure=structure,
    time_limit=lambda dials: 3 * dials.slots + 10,
    max_return=lambda dials: 1.0 + dials.find_reward * dials.slots,
    reset=generate,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    mask=rules.mask,
    bounds=(0.0, MARK),
    survived=rules.succeeded,
    options={"task": play_task},
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={
        "best_four": Control(
            lambda dials: controls.Greedy(dials, 4),
            "the allowed classes, the room left, and the best four items",
        ),
        "one_bit": Control(controls.OneBit, "the allowed classes, and one bit for each item"),
        "blind": Control(controls.Blind, "nothing"),
        "best_twelve": Control(
            lambda dials: controls.Shortlist(dials, 12),
            "the allowed classes, the capacity, and the best twelve items",
        ),
        "close_calls": Control(
            lambda dials: controls.CloseCalls(dials, 8),
            "the allowed classes, the room left, one bit for each item, and eight items in doubt",
        ),
        "bundles": Control(
            lambda dials: controls.Bundles(dials, 8),
            "the allowed classes, the capacity, and eight bundles of items with their totals",
        ),
        "weights_only": Control(
            controls.WeightsOnly, "the allowed classes, the capacity, and each item's weight"
        ),
        "greedy": Control(
            lambda dials: controls.Greedy(dials, dials.slots), "the whole table, but does not plan"
        ),
    },
    words=KnapsackWords,
    scene="memenvs.tasks.knapsack.picture:SCENE",
)
