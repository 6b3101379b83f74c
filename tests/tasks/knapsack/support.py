"""A task small enough to work out by hand."""

import gymnasium as gym

ID = "memenvs/OpaqueKnapsack-v0"
# Classes A and B are allowed and the capacity is 10. The optimum is items 2 and 3: 90.
# Greed for value takes item 0, and then nothing else fits.
ITEMS = [("A", 8, 60), ("C", 1, 99), ("B", 5, 50), ("A", 5, 40), ("B", 4, 10)]


def record(items=ITEMS, capacity=10, budget=5, allowed=("A", "B")):
    """What a task file holds, for items given as (class, weight, value)."""
    table = {
        f"item_{index}": {"class": name, "weight": weight, "value": value}
        for index, (name, weight, value) in enumerate(items)
    }
    return {
        "family": "knapsack",
        "schema_version": "pythonformer.task.v1",
        "public": {
            "item_ids": list(table),
            "capacity": capacity,
            "allowed_classes": list(allowed),
            "inspect_budget": budget,
        },
        "private": {"items": table},
    }


def started(task=None, view="text", **dials):
    """An environment that plays the task, and what its reset returned."""
    env = gym.make(ID, view=view, **dials).unwrapped
    return env, *env.reset(seed=0, options={"task": task or record()})


def last_step(commands, task=None, **dials):
    """What the last of these commands returned. None of the others may end the episode."""
    env, *_ = started(task, **dials)
    *earlier, last = commands.split(", ")
    for command in earlier:
        assert "score" not in env.step(command)[4]
    return env.step(last)
