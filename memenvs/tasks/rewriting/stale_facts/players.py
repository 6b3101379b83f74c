"""The solver of StaleFacts, and players whose memories each have one flaw."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.rewriting.stale_facts.rules import (
    ASK_CHOICE,
    ASK_PREMISE,
    ASK_STATE,
    FACT,
    NONE,
    Action,
    FactDials,
    Line,
    line_in,
)


def respond(line: Line, belief: int) -> int:
    """The action of a player who believes that the fact has this value, or NONE if void."""
    if line.kind == ASK_STATE:
        return Action.UNKNOWN if belief == NONE else Action.VALUE + belief
    if line.kind == ASK_PREMISE:
        return Action.AGREE if belief == line.value else Action.OBJECT
    if line.kind == ASK_CHOICE:
        gifts = {line.value: Action.FIRST, line.second_value: Action.SECOND}
        return gifts.get(belief, Action.NEITHER)
    return Action.CONTINUE


def memoryless(observation: Observation, dials: FactDials, random: np.random.Generator) -> int:
    """Every answer that fits is as good as any other."""
    return respond(line_in(observation, dials), NONE)


class Solver:
    """Keeps the facts that hold, and drops those that a change leaves without support."""

    def __init__(self, dials: FactDials, follows_ties: bool = True) -> None:
        self.dials = dials
        self.follows_ties = follows_ties
        self.facts: dict[tuple[int, int], Line] = {}

    def act(self, observation: Observation) -> int:
        return self.hear(line_in(observation, self.dials))

    def hear(self, line: Line) -> int:
        if line.kind == FACT:
            if self.follows_ties:
                self._void_dependants(line.person, line.topic)
            self.facts[line.person, line.topic] = line
        fact = self.facts.get((line.person, line.topic))
        return respond(line, fact.value if fact else NONE)

    def _void_dependants(self, person: int, support: int) -> None:
        for topic in range(self.dials.top.topics):
            if (fact := self.facts.get((person, topic))) and fact.tie == support:
                del self.facts[person, topic]
                self._void_dependants(person, topic)


# Whether a change voids a tied fact of the same person, given that person's facts by topic.
Voids = Callable[[Line, Line, Mapping[int, Line]], bool]


def is_any_change(fact: Line, change: Line, facts: Mapping[int, Line]) -> bool:
    """Any change will do, but for a further tie, which is too often harmless."""
    return change.tie == NONE


def is_any_support(fact: Line, change: Line, facts: Mapping[int, Line]) -> bool:
    return any(other.tie == change.topic for other in facts.values())


def is_tied_to(fact: Line, change: Line, facts: Mapping[int, Line]) -> bool:
    return fact.tie == change.topic


class Careless:
    """Keeps the latest facts, and drops a tied one by a rule of thumb; with none, at once."""

    def __init__(self, dials: FactDials, voids: Voids | None = None) -> None:
        self.dials, self.voids = dials, voids
        self.people: list[dict[int, Line]] = [{} for _ in range(dials.top.people)]

    def act(self, observation: Observation) -> int:
        line = line_in(observation, self.dials)
        facts = self.people[line.person]
        if line.kind == FACT:
            facts[line.topic] = line
            for topic in [t for t, fact in facts.items() if self._is_void(fact, line, facts)]:
                del facts[topic]
        fact = facts.get(line.topic)
        return respond(line, fact.value if fact else NONE)

    def _is_void(self, fact: Line, change: Line, facts: Mapping[int, Line]) -> bool:
        if fact.tie == NONE:
            return False
        return self.voids is None or (fact is not change and self.voids(fact, change, facts))


class NoValues:
    """Knows exactly which facts hold, and takes the first value on offer for those that do."""

    def __init__(self, dials: FactDials) -> None:
        self.solver = Solver(dials)

    def act(self, observation: Observation) -> int:
        line = line_in(observation, self.solver.dials)
        return self.solver.hear(line._replace(value=0, second_value=1))


class NeverOverwrite:
    """Believes the first thing that it hears on each topic."""

    def __init__(self, dials: FactDials) -> None:
        self.dials = dials
        self.values: dict[tuple[int, int], int] = {}

    def act(self, observation: Observation) -> int:
        line = line_in(observation, self.dials)
        if line.kind == FACT:
            self.values.setdefault((line.person, line.topic), line.value)
        return respond(line, self.values.get((line.person, line.topic), NONE))


def answer_from(facts: Iterable[Line], question: Line, dials: FactDials) -> int:
    """What the solver would answer if it had heard these lines alone."""
    if question.kind < ASK_STATE:
        return Action.CONTINUE
    solver = Solver(dials)
    for fact in facts:
        if fact.person == question.person:
            solver.hear(fact)
    return solver.hear(question)


class LastSteps:
    """Reasons perfectly, but only from the last few steps before the question."""

    def __init__(self, dials: FactDials, steps: int) -> None:
        self.dials = dials
        self.recent: deque[Line] = deque(maxlen=steps)

    def act(self, observation: Observation) -> int:
        line = line_in(observation, self.dials)
        action = answer_from(self.recent, line, self.dials)
        self.recent.append(line)
        return action


class LastFacts:
    """Reasons perfectly from each person's last few facts, or all since their last question."""

    def __init__(self, dials: FactDials, facts: int | None = None) -> None:
        self.dials, self.keeps_all = dials, facts is None
        self.people: dict[int, deque[Line]] = defaultdict(lambda: deque(maxlen=facts))

    def act(self, observation: Observation) -> int:
        line = line_in(observation, self.dials)
        facts = self.people[line.person]
        if line.kind == FACT:
            facts.append(line)
        action = self.answer(facts, line)
        if line.kind >= ASK_STATE and self.keeps_all:
            facts.clear()
        return action

    def answer(self, facts: deque[Line], line: Line) -> int:
        return answer_from(facts, line, self.dials)


class LastThree(LastFacts):
    """Takes each person's last three facts for the two ties and the change of a story."""

    def __init__(self, dials: FactDials) -> None:
        super().__init__(dials, 3)

    def answer(self, facts: deque[Line], line: Line) -> int:
        if len(facts) < 3:
            return respond(line, NONE)
        first, second, change = facts
        fact = first if line.topic == first.topic else second
        return respond(line, NONE if self.is_void(fact, first, change) else fact.value)

    def is_void(self, fact: Line, first: Line, change: Line) -> bool:
        return (first if fact.tie == first.topic else fact).tie == change.topic


class OneBit(LastThree):
    """The same values, but of the ties only whether the change hit the first one."""

    def is_void(self, fact: Line, first: Line, change: Line) -> bool:
        return first.tie == change.topic


class Fading:
    """Adds each fact to a trace that decays at one rate, and never erases anything."""

    RESOLUTION = 0.01

    def __init__(self, dials: FactDials) -> None:
        self.dials = dials
        # On tuning seeds this is within 0.02 of the best lifetime for each preset.
        lifetime = 4 * (dials.delay + dials.people * dials.topics)
        self.decay = self.RESOLUTION ** (1 / lifetime)
        self.traces = np.zeros((dials.top.people, dials.top.topics, dials.top.values))

    def act(self, observation: Observation) -> int:
        line = line_in(observation, self.dials)
        self.traces *= self.decay
        traces = self.traces[line.person, line.topic]
        if line.kind == FACT:
            traces[line.value] += 1
        return respond(line, int(traces.argmax()) if traces.max() > self.RESOLUTION else NONE)
