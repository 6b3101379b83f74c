"""OrderRecall's solver, its memoryless policy, and cheap memories."""

from __future__ import annotations

from collections import deque

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.recall.order_recall.rules import Action, OrderDials, pair_in, symbol_in


class Solver:
    """Keeps the segments in order, or only the last `span` of them."""

    def __init__(self, dials: OrderDials, span: int | None = None) -> None:
        self.dials = dials
        self.segments: deque[list[int]] = deque(maxlen=span)

    def act(self, observation: Observation) -> int:
        symbol = symbol_in(observation, self.dials)
        if symbol is None:
            left, right = map(self._place, pair_in(observation, self.dials))
            return Action.LEFT if left <= right else Action.RIGHT
        if observation[self.dials.top.symbols]:
            self.segments.append([])
        self.segments[-1].append(symbol)
        return Action.WAIT

    def _place(self, segment: list[int]) -> int:
        return self.segments.index(segment) if segment in self.segments else -1  # older than all


class BothEnds(Solver):
    """Keeps the first and the last `span` segments. Any other one came between them."""

    def __init__(self, dials: OrderDials, span: int) -> None:
        super().__init__(dials, span)
        self.span = span
        self.opening: list[list[int]] = []

    def act(self, observation: Observation) -> int:
        action = super().act(observation)
        if observation[self.dials.top.symbols] and len(self.opening) < self.span:
            self.opening.append(self.segments[-1])  # which the solver goes on filling
        return action

    def _place(self, segment: list[int]) -> int:
        if segment in self.opening:
            return self.opening.index(segment) - self.span - 1
        return super()._place(segment)


class FadingTrace:
    """Keeps a decaying count of each symbol, and takes the fainter segment for the earlier."""

    def __init__(self, dials: OrderDials) -> None:
        self.dials = dials
        self.trace = [0.0] * dials.top.symbols
        self.strength = 1.0

    def act(self, observation: Observation) -> int:
        symbol = symbol_in(observation, self.dials)
        if symbol is None:
            left, right = (
                sum(self.trace[symbol] for symbol in segment)
                for segment in pair_in(observation, self.dials)
            )
            return Action.LEFT if left <= right else Action.RIGHT
        # Writing ever harder orders the traces just as letting the old ones fade would.
        self.strength *= 1 + 3 / self.dials.showing_steps
        self.trace[symbol] += self.strength
        return Action.WAIT


class TimeSums:
    """Sums the times at which each symbol stood in each place, counted from the middle."""

    def __init__(self, dials: OrderDials) -> None:
        self.dials = dials
        self.sums = [[0.0] * dials.top.symbols for _ in range(dials.width)]
        self.seen = 0

    def act(self, observation: Observation) -> int:
        symbol = symbol_in(observation, self.dials)
        if symbol is None:
            left, right = (
                sum(self.sums[place][symbol] for place, symbol in enumerate(segment))
                for segment in pair_in(observation, self.dials)
            )
            return Action.LEFT if left <= right else Action.RIGHT
        segment, place = divmod(self.seen, self.dials.width)
        self.sums[place][symbol] += segment - (self.dials.length - 1) / 2
        self.seen += 1
        return Action.WAIT


def memoryless(observation: Observation, dials: OrderDials, random: np.random.Generator) -> int:
    return Action.LEFT if symbol_in(observation, dials) is None else Action.WAIT
