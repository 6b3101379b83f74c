"""Players of the knapsack that keep less than the table of items, or do not plan."""

from __future__ import annotations

import itertools

from memenvs.engine import Observation
from memenvs.tasks.knapsack.generator import tied
from memenvs.tasks.knapsack.players import Solver, usual_density
from memenvs.tasks.knapsack.state import KnapsackDials, Result, item_in, result_in


class OneBit(Solver):
    """Keeps the allowed classes, but of each item only whether it looked worth taking."""

    def choose(self) -> list[int]:
        least = 0.8 * usual_density(self.dials)
        return [i for i, (_, weight, value) in self.candidates.items() if value >= least * weight]


class WeightsOnly(Solver):
    """Keeps no value, and packs exactly as if each item had the mean value for its weight."""

    def choose(self) -> list[int]:
        middle = (self.dials.min_value + self.dials.max_value) // 2
        for item, (kind, weight, _) in self.candidates.items():
            self.candidates[item] = (kind, weight, tied(self.dials, middle, weight))
        return super().choose()


class Shortlist(Solver):
    """Keeps the items with the most value for their weight, and packs those exactly."""

    def __init__(self, dials: KnapsackDials, length: int) -> None:
        super().__init__(dials)
        self.length = length

    def note(self, observation: Observation) -> None:
        super().note(observation)
        if len(self.candidates) > self.length:
            self.make_room()

    def make_room(self) -> None:
        del self.candidates[min(self.candidates, key=self.density)]

    def density(self, item: int) -> float:
        _, weight, value = self.candidates[item]
        return value / weight


class Greedy(Shortlist):
    """Takes each item of its shortlist that fits, the most valuable for its weight first."""

    def choose(self) -> list[int]:
        chosen, room = [], self.capacity - self.load
        for item in sorted(self.candidates, key=self.density, reverse=True):
            if (weight := self.candidates[item][1]) <= room:
                chosen.append(item)
                room -= weight
        return chosen


class CloseCalls(Shortlist):
    """Settles the clearest item for good, in or out, and packs the few in doubt exactly."""

    def __init__(self, dials: KnapsackDials, length: int) -> None:
        super().__init__(dials, length)
        self.sure: list[int] = []
        self.sure_weight = 0

    def make_room(self) -> None:
        dials = self.dials
        usable = dials.allowed_items or self.count * dials.allowed_classes / dials.classes
        total = usable * (dials.min_weight + dials.max_weight) / 2
        # A capacity that is too small for the sure items is worse than one that is too large.
        guess = total * (0.6 * dials.min_capacity_ratio + 0.4 * dials.max_capacity_ratio)
        in_doubt = sum(weight for _, weight, _ in self.candidates.values())
        to_come = total * (1 - self.seen / self.count)
        if (self.capacity or guess) - self.sure_weight > 0.45 * (in_doubt + to_come):
            self.sure.append(max(self.candidates, key=self.density))
            self.sure_weight += self.candidates.pop(self.sure[-1])[1]
        else:
            super().make_room()

    def choose(self) -> list[int]:
        sure, self.sure = self.sure, []
        self.load, self.sure_weight = self.load + self.sure_weight, 0
        return sure + (super().choose() if self.load <= self.capacity else [])


class Bundles(Shortlist):
    """Ties items of like value for their weight together, and packs the bundles exactly."""

    def __init__(self, dials: KnapsackDials, length: int) -> None:
        super().__init__(dials, length)
        self.tied: dict[int, list[int]] = {}  # the other items of a candidate's bundle

    def make_room(self) -> None:
        held, order = self.candidates, sorted(self.candidates, key=self.density)
        kept, other = min(itertools.pairwise(order), key=lambda two: sum(held[i][1] for i in two))
        (kind, weight, value), (_, more_weight, more_value) = held[kept], held.pop(other)
        held[kept] = (kind, weight + more_weight, value + more_value)
        self.tied[kept] = [*self.tied.get(kept, ()), other, *self.tied.pop(other, ())]

    def choose(self) -> list[int]:
        return [item for first in super().choose() for item in (first, *self.tied.get(first, ()))]


class Blind:
    """Inspects nothing and tries to take every item, which the strict rules refuse at once."""

    def __init__(self, dials: KnapsackDials) -> None:
        self.dials = dials

    def act(self, observation: Observation) -> int:
        result = result_in(observation)
        item = 0 if result == Result.START else item_in(observation) + 1
        done = result == Result.UNKNOWN_ITEM or item == self.dials.slots
        return self.dials.finish_action if done else self.dials.slots + item
