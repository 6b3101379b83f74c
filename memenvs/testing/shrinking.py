"""Cut a failing script down until no smaller one that we try still fails.

Hypothesis shrinks well, but its examples are capped in size and mostly short, and a fault that
first shows after a thousand steps is what this kit is for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from memenvs.testing.scripts import (
    Call,
    Fault,
    NotApplicable,
    NothingToCheck,
    Subject,
    Trace,
    describe,
)
from memenvs.testing.snapshots import freeze

Replay = Callable[[Subject, Trace], None]
_BUDGET = 100_000  # calls; counted, not timed, so that a report is the same on any machine
_SEEDS = 10


def attempt(check: Replay, subject: Subject, trace: Trace) -> Fault | None:
    """Run a check on a trace. An exception in a replay that the plain run lacked is a fault."""
    try:
        check(subject, trace)
    except Fault as fault:
        return fault
    except NotApplicable:
        raise
    except Exception as error:
        return Fault(f"it raised {describe(error)}")
    return None


class Shrinker:
    """Holds the smallest failing script so far, and its fault."""

    def __init__(
        self, check: Replay, subject: Subject, trace: Trace, fault: Fault, simple: Sequence[Any]
    ) -> None:
        self.check = check
        self.subject = subject
        self.simple = [Call("step", action) for action in simple]
        self.calls = _up_to(trace, fault)
        self.fault = fault
        self._ranks = {freeze(action): rank for rank, action in reversed(list(enumerate(simple)))}
        self._tried: set[int] = set()
        self._limit = subject.spent + _BUDGET

    def run(self) -> None:
        passes = (self._episodes, self._repeats, self._seeds, self._chunks, self._actions)
        improved = True
        while improved:
            improved = False
            for candidates in passes:
                for calls in candidates():
                    if self.subject.spent > self._limit:
                        return
                    improved |= self._try(calls)

    def _try(self, calls: list[Call]) -> bool:
        # An unseeded first reset would draw a seed that no one could repeat.
        if not calls or calls[0].method != "reset" or calls[0].argument is None:
            return False
        if (key := hash(freeze(calls))) in self._tried:
            return False
        self._tried.add(key)
        trace = self.subject.record(calls)
        try:
            fault = attempt(self.check, self.subject, trace)
        except NothingToCheck:
            return False
        if fault is None or self._size(calls := _up_to(trace, fault)) >= self._size(self.calls):
            return False
        self.calls, self.fault = calls, fault
        return True

    def _size(self, calls: list[Call]) -> tuple[int, int, int]:
        actions = [freeze(call.argument) for call in calls if call.method == "step"]
        oddness = sum(self._ranks.get(action, len(self._ranks)) for action in actions)
        seeds = sum(call.argument or 0 for call in calls if call.method == "reset")
        return len(calls), oddness, seeds

    def _resets(self) -> list[int]:
        return [index for index, call in enumerate(self.calls) if call.method == "reset"]

    def _episodes(self) -> Iterator[list[Call]]:
        """Only the last few episodes; no steps in the earlier ones; no forks."""
        for count in (1, 2, 3):
            start = self._resets()[-count:][0]
            yield [Call("reset", self.calls[start].argument or 0), *self.calls[start + 1 :]]
        last = self._resets()[-1]
        yield [call for call in self.calls[:last] if call.method != "step"] + self.calls[last:]
        yield [call for call in self.calls if call.method != "fork"]

    def _repeats(self) -> Iterator[list[Call]]:
        """One action throughout."""
        for step in self.simple:
            yield [step if call.method == "step" else call for call in self.calls]

    def _seeds(self) -> Iterator[list[Call]]:
        """Small seeds, which may also reach the fault sooner."""
        for seed in (None, 0):
            rest = [Call("reset", seed) if c.method == "reset" else c for c in self.calls[1:]]
            yield [self.calls[0], *rest]
        last = self.calls[self._resets()[-1] + 1 :]
        for seed in range(max(_SEEDS, 300 // (len(last) + 1))):  # a short episode can try many
            if len(self.calls) > 1 or seed < self.calls[0].argument:
                yield [Call("reset", seed), *last]
        for place in (0, -1) if len(self._resets()) > 1 else ():
            for seed in range(_SEEDS):
                index = self._resets()[place]
                yield [*self.calls[:index], Call("reset", seed), *self.calls[index + 1 :]]

    def _chunks(self) -> Iterator[list[Call]]:
        """Without a run of calls, from long runs to single calls."""
        size = len(self.calls) // 2
        while size:
            end = len(self.calls)
            while end > 1:
                start = max(1, end - size)
                # Where all the calls are alike, deleting any run gives the same script.
                before = self.calls[max(1, start - size) : start]
                if freeze(before) != freeze(self.calls[start:end]):
                    yield self.calls[:start] + self.calls[end:]
                end = min(start, len(self.calls))
            size = 2 if size == 3 else size // 2

    def _actions(self) -> Iterator[list[Call]]:
        """A plainer action in one place."""
        index = 0
        while (index := index + 1) < len(self.calls):
            for rank, step in enumerate(self.simple[:3]):
                if index < len(self.calls) and self.calls[index].method == "step":
                    if rank >= self._ranks.get(freeze(self.calls[index].argument), rank + 1):
                        break
                    yield [*self.calls[:index], step, *self.calls[index + 1 :]]


def _up_to(trace: Trace, fault: Fault) -> list[Call]:
    return trace.calls[: None if fault.index is None else fault.index + 1]
