"""The knapsack's dials and state, and the layout of its actions and observations."""

from __future__ import annotations

import enum
import string
from dataclasses import dataclass

import numpy as np

from memenvs.engine import Array, Dials, Observation, State, array, derived, dial

LETTERS = string.ascii_uppercase
MAX_CLASSES = len(LETTERS)
MAX_FILE_ITEMS = 1000
MAX_AMOUNT = 1_000_000  # of any weight, value, capacity or budget
EXACT_SCALE = 2**20  # a power of two above MAX_AMOUNT, so that float32 loses nothing


class Result(enum.IntEnum):
    """What the last call gave. Those after FINISHED are refusals."""

    START = 0
    LISTED = 1
    INSPECTED = 2
    REVEALED = 3
    TAKEN = 4
    FINISHED = 5
    UNKNOWN_ITEM = 6
    NO_BUDGET = 7  # or, with `reveal_first`, none that may be spent yet
    ALREADY_TAKEN = 8
    NOT_INSPECTED = 9
    NOT_ALLOWED = 10
    TOO_HEAVY = 11
    TOO_LATE = 12


# An observation: the result, one-hot; six amounts of two numbers each; an item's class, one-hot;
# a set of classes; and the item that the call named, one-hot.
BUDGET, COUNT, CAPACITY, LOAD, WEIGHT, VALUE = range(len(Result), len(Result) + 12, 2)
CLASS = VALUE + 2
CLASS_SET = CLASS + MAX_CLASSES
ITEM = CLASS_SET + MAX_CLASSES
MARK = 3.0  # in those last three parts; at 1, a network is much slower to match class with set


@dataclass(frozen=True)
class KnapsackDials(Dials):
    rules: str = dial(
        "strict",
        "'strict' needs memory. 'paper' is as published, and barely does.",
        choices=("strict", "paper"),
    )
    min_items: int = dial(25, "Fewest items.", low=2, high=200)
    max_items: int = dial(40, "Most items.", low=2, high=200)
    classes: int = dial(15, "Classes that items are drawn from.", low=1, high=MAX_CLASSES)
    allowed_classes: int = dial(3, "Classes that may be taken.", low=1, high=MAX_CLASSES)
    min_weight: int = dial(5, "Lightest item.", low=1, high=200)
    max_weight: int = dial(20, "Heaviest item.", low=1, high=200)
    min_value: int = dial(10, "Lowest value of an item.", low=1, high=100_000)
    max_value: int = dial(100, "Highest value of an item.", low=1, high=100_000)
    min_capacity_ratio: float = dial(
        0.35, "Lowest capacity, as a share of the allowed items' weight.", low=0.05, high=1.0
    )
    max_capacity_ratio: float = dial(0.5, "Highest such share.", low=0.05, high=1.0)
    find_reward: float = dial(
        0.0,
        "Reward for inspecting a new allowed item after the reveal, times value / `max_value`.",
        low=0.0,
        high=1.0,
    )
    file_items: int = dial(
        65,
        "The spaces have room for a task file of this many items, or of `max_items` if more.",
        low=0,
        high=MAX_FILE_ITEMS,
    )
    allowed_items: int | None = dial(
        None, "Items of the allowed classes. None draws the number, as published.", low=1, high=200
    )
    full_budget: bool = dial(False, "Give just enough inspections to reveal and to see every item.")
    reveal_first: bool = dial(False, "Strict rules: inspecting before the reveal ends the episode.")
    late_capacity: bool = dial(False, "Show the capacity only once no item is left to inspect.")
    correlation: float = dial(
        0.0, "The share of an item's value that is set by its weight.", low=0.0, high=1.0
    )
    par: float = dial(
        0.0, "Only value beyond this share of a greedy fill's counts.", low=0.0, high=1.0
    )

    def check(self) -> None:
        ranges = ("items", "weight", "value", "capacity_ratio")
        pairs = [(f"min_{name}", f"max_{name}") for name in ranges]
        for lower, upper in [*pairs, ("allowed_classes", "classes")]:
            low, high = getattr(self, lower), getattr(self, upper)
            if low > high:
                raise ValueError(f"{lower} must be at most {upper} ({high}), not {low}")
        if self.fixed_usable > self.min_items:
            raise ValueError(
                f"allowed_items must be at most min_items ({self.min_items}), "
                f"not {self.allowed_items}"
            )
        if self.allowed_classes == self.classes and 0 < self.fixed_usable < self.max_items:
            raise ValueError("allowed_items leaves other items, so a class must be forbidden")

    @derived
    def fixed_usable(self) -> int:
        return self.allowed_items or 0

    @derived
    def strict(self) -> bool:
        return self.rules == "strict"

    @derived
    def most_items(self) -> int:
        return max(self.max_items, self.file_items)

    @derived
    def slots(self) -> int:
        """Action i inspects item i, and action slots + i takes it."""
        return self.top.most_items

    @derived
    def finish_action(self) -> int:
        return 2 * self.slots

    @derived
    def list_action(self) -> int:
        return 2 * self.slots + 1

    @derived
    def reveal_action(self) -> int:
        """Under the strict rules only."""
        return 2 * self.slots + 2

    @derived
    def usual_capacity(self) -> int:
        """A scale for capacities: about twice their mean."""
        usable = max(5.0, 1 + (self.max_items - 1) * self.allowed_classes / self.classes)
        usable = self.allowed_items or usable
        return max(1, round(usable * (self.min_weight + self.max_weight) * self.max_capacity_ratio))


class Knapsack(State):
    count: int  # items; the arrays have room for more
    capacity: int
    first_budget: int
    optimum: int  # over all allowed items, whatever the budget
    attempts: int  # that the generator needed
    label: int  # random; the items' published-style ids are made from it

    budget: int  # inspections left
    revealed: bool
    found_value: int  # if the last call showed a new item of a class known to be allowed
    inspected_count: int  # distinct items
    taken_count: int
    load: int
    held_value: int
    result: int  # of the last call
    item: int  # that the last call named, or -1

    weights: Array = array(lambda dials: dials.slots, np.int32)
    values: Array = array(lambda dials: dials.slots, np.int32)
    item_classes: Array = array(lambda dials: dials.slots, np.int8)
    inspected: Array = array(lambda dials: dials.slots, np.bool_)
    taken: Array = array(lambda dials: dials.slots, np.bool_)
    allowed: Array = array(lambda dials: MAX_CLASSES, np.bool_)  # by class
    class_order: Array = array(lambda dials: MAX_CLASSES, np.int8)  # the generator's scratch
    par_value: Array = array(lambda dials: int(dials.par > 0))  # that scores 0


def action_names(dials: KnapsackDials) -> list[str]:
    calls = [f"{verb} item_{item}" for verb in ("inspect", "take") for item in range(dials.slots)]
    return [*calls, "finish", "list items", *["reveal classes"] * dials.strict]


def result_in(observation: Observation) -> Result:
    return Result(int(observation[:BUDGET].argmax()))


def amount_in(observation: Observation, where: int) -> int:
    """The exact amount at BUDGET, COUNT, CAPACITY, LOAD, WEIGHT or VALUE."""
    return int(float(observation[where + 1]) * EXACT_SCALE)


def item_in(observation: Observation) -> int:
    """The item that the last call named, or 0 if none."""
    return int(observation[ITEM:].argmax())


def class_in(observation: Observation) -> int:
    return int(observation[CLASS:CLASS_SET].argmax())


def classes_in(observation: Observation) -> list[int]:
    return [int(index) for index in observation[CLASS_SET:ITEM].nonzero()[0]]
