"""The rules of StaleFacts. A slot is one person's topic: person * topics + topic."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any, NamedTuple

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Dials,
    Each,
    Observation,
    Part,
    State,
    array,
    below,
    between,
    chance,
    dial,
    rule,
)
from memenvs.tasks.common import deal

NONE = -1
FACT, DAYDREAM, ASK_STATE, ASK_PREMISE, ASK_CHOICE = range(5)
KINDS = 5


class Action(enum.IntEnum):
    CONTINUE = 0
    AGREE = 1
    OBJECT = 2
    FIRST = 3
    SECOND = 4
    NEITHER = 5
    UNKNOWN = 6
    VALUE = 7  # and one more for each further value


@dataclass(frozen=True)
class FactDials(Dials):
    people: int = dial(3, "People in the stream.", low=1, high=12)
    topics: int = dial(3, "Facts about each person.", low=2, high=4)
    values: int = dial(4, "Values that a fact can take.", low=2, high=8)
    questions: int = dial(12, "Questions in an episode.", low=1, high=1000)
    delay: int = dial(
        5, "Fewest statements between a change and a question on it.", low=1, high=1000
    )
    distractors: float = dial(0.3, "Chance that a statement is a daydream.", low=0, high=1)
    ties: float = dial(0.5, "Chance that a fact in passing is tied to another.", low=0, high=1)


def _per_slot(dials: FactDials) -> int:
    return dials.people * dials.topics


def _stock(dial: str) -> Any:
    """On a rung that uses only some of the top's people, topics or values, an order of them all."""
    return array(
        lambda dials: (size := getattr(dials.top, dial)) * (getattr(dials, dial) < size),
    )


class Stream(State):
    # What is being said now.
    kind: int
    slot: int
    value: int
    second_value: int
    tie: int  # a topic
    # The next question.
    asked_kind: int
    asked_slot: int
    asked_void: bool
    answer: int
    wait: int
    answered: int
    correct: int
    # The truth.
    latest: Array = array(_per_slot)
    former: Array = array(_per_slot)
    holds: Array = array(_per_slot, bool)
    parent: Array = array(_per_slot)  # the slot that a holding fact is tied to
    # What the player sees in place of each person, topic and value above. See `shown`.
    person_names: Array = _stock("people")
    topic_names: Array = _stock("topics")
    value_names: Array = _stock("values")


@rule
def shown(names: Array, number: int) -> int:
    return int(names[number]) if len(names) and number != NONE else number


@rule
def other_value(state: Stream, dials: FactDials, value: int) -> int:
    if value == NONE:
        return below(state, dials.values)
    return (value + between(state, 1, dials.values - 1)) % dials.values


@rule
def sibling(state: Stream, dials: FactDials, slot: int) -> int:
    """Another topic of the same person."""
    topic = slot % dials.topics
    return slot - topic + (topic + between(state, 1, dials.topics - 1)) % dials.topics


@rule
def rests_on(state: Stream, slot: int, support: int) -> bool:
    """Whether `slot` is `support`, or is tied to it through any chain."""
    while slot != NONE and slot != support:
        slot = state.parent[slot]
    return slot == support


@rule
def say(state: Stream, kind: int, slot: int, value: int) -> None:
    state.kind = kind
    state.slot = slot
    state.value = value
    state.second_value = state.tie = NONE


@rule
def state_fact(state: Stream, dials: FactDials, slot: int, support: int) -> None:
    """Give the slot a new value, tied to `support` if that still holds afterwards."""
    first = slot - slot % dials.topics
    for other in range(first, first + dials.topics):
        if rests_on(state, other, slot):
            state.holds[other] = False
    for other in range(first, first + dials.topics):
        if not state.holds[other]:
            state.parent[other] = NONE
    say(state, FACT, slot, other_value(state, dials, state.latest[slot]))
    if support != NONE and state.holds[support]:
        state.parent[slot] = support
        state.tie = support % dials.topics
    state.former[slot] = state.latest[slot]
    state.latest[slot] = state.value
    state.holds[slot] = True


@rule
def suits_question(state: Stream, slot: int) -> bool:
    if state.asked_void:
        return bool(state.latest[slot] != NONE and not state.holds[slot])
    return bool(state.holds[slot] and state.former[slot] != NONE)


@rule
def plan_question(state: Stream, dials: FactDials) -> None:
    """Draw the kind and the label first, so that labels are balanced whatever the stream holds."""
    state.asked_kind = ASK_STATE + below(state, 3)
    if state.asked_kind == ASK_STATE:
        state.asked_void = below(state, dials.values + 1) == 0
        state.answer = Action.UNKNOWN  # or the value, once that is settled
    elif state.asked_kind == ASK_PREMISE:
        state.answer = Action.AGREE + below(state, 2)
        state.asked_void = state.answer == Action.OBJECT and chance(state, 0.5)
    else:
        state.answer = Action.FIRST + below(state, 3)
        state.asked_void = state.answer == Action.NEITHER
    state.asked_slot = below(state, len(state.latest))  # kept if no slot suits yet
    suitable = 0
    for slot in range(len(state.latest)):
        if suits_question(state, slot):
            suitable += 1
            if below(state, suitable) == 0:
                state.asked_slot = slot
    state.wait = between(state, dials.delay, 2 * dials.delay)


@rule
def prepare_question(state: Stream, dials: FactDials) -> None:
    """One of the at most three facts that make the asked slot suit its question."""
    slot = state.asked_slot
    if not state.asked_void:
        state_fact(state, dials, slot, NONE)
        return
    if state.parent[slot] != NONE:
        state_fact(state, dials, state.parent[slot], NONE)
        return
    support = sibling(state, dials, slot)
    if state.kind == FACT and state.slot != slot:  # the support, stated on the last step
        support = state.slot
    if state.holds[support] and not rests_on(state, support, slot):
        state_fact(state, dials, slot, support)
    else:
        state_fact(state, dials, support, NONE)


@rule
def pass_time(state: Stream, dials: FactDials) -> None:
    """A statement that leaves the asked fact as it is."""
    slot = below(state, len(state.latest))
    if chance(state, dials.distractors) or rests_on(state, state.asked_slot, slot):
        say(state, DAYDREAM, below(state, len(state.latest)), below(state, dials.values))
    else:
        support = sibling(state, dials, slot) if chance(state, dials.ties) else NONE
        state_fact(state, dials, slot, support)


@rule
def ask(state: Stream, dials: FactDials) -> None:
    slot = state.asked_slot
    latest, former = state.latest[slot], state.former[slot]
    if state.asked_kind == ASK_STATE:
        say(state, ASK_STATE, slot, NONE)
        if not state.asked_void:
            state.answer = Action.VALUE + shown(state.value_names, latest)
    elif state.asked_kind == ASK_PREMISE:
        replaced = state.answer == Action.OBJECT and not state.asked_void
        say(state, ASK_PREMISE, slot, former if replaced else latest)
    else:
        rival = other_value(state, dials, latest) if state.asked_void else former
        latest_first = chance(state, 0.5) if state.asked_void else state.answer == Action.FIRST
        say(state, ASK_CHOICE, slot, latest if latest_first else rival)
        state.second_value = rival if latest_first else latest


@rule
def speak(state: Stream, dials: FactDials) -> None:
    if not suits_question(state, state.asked_slot):
        prepare_question(state, dials)
    elif state.wait > 0:
        state.wait -= 1
        pass_time(state, dials)
    else:
        ask(state, dials)


@rule
def forget_all(state: Stream) -> None:
    for slot in range(len(state.latest)):
        state.latest[slot] = state.former[slot] = state.parent[slot] = NONE
    state.kind = DAYDREAM
    deal(state, state.person_names)
    deal(state, state.topic_names)
    deal(state, state.value_names)


@rule
def reset(state: Stream, dials: FactDials) -> None:
    forget_all(state)
    plan_question(state, dials)
    speak(state, dials)


@rule
def mark(state: Stream, dials: FactDials, action: int) -> tuple[float, int]:
    """Count the action as an answer, if a question was asked."""
    reward = 0.0
    if state.kind >= ASK_STATE:
        state.answered += 1
        if action == state.answer:
            state.correct += 1
            reward = 1.0
        if state.answered == dials.questions:
            return reward, WON if state.correct == dials.questions else LOST
    return reward, PLAYING


@rule
def step(state: Stream, dials: FactDials, action: int) -> tuple[float, int]:
    reward, outcome = mark(state, dials, action)
    if outcome == PLAYING:
        if state.kind >= ASK_STATE:
            plan_question(state, dials)
        speak(state, dials)
    return reward, outcome


@rule
def part_sizes(dials: FactDials) -> tuple[int, int, int, int, int, int]:
    """The one-hot parts of an observation, in the order of `Line`."""
    top = dials.top
    return KINDS, top.people, top.topics, top.values, top.values, top.topics


@rule
def write_line(line: tuple[int, ...], dials: FactDials, out: Observation) -> None:
    start = 0
    for part, size in enumerate(part_sizes(dials)):
        if line[part] != NONE:
            out[start + line[part]] = 1.0
        start += size


@rule
def observe(state: Stream, dials: FactDials, out: Observation) -> None:
    person, topic = divmod(state.slot, dials.topics)
    line = (
        state.kind,
        shown(state.person_names, person),
        shown(state.topic_names, topic),
        shown(state.value_names, state.value),
        shown(state.value_names, state.second_value),
        shown(state.topic_names, state.tie),
    )
    write_line(line, dials, out)


@rule
def reveal(state: Stream, dials: FactDials, out: Observation) -> None:
    top = dials.top
    for slot in range(len(state.latest)):
        person, topic = divmod(slot, dials.topics)
        row = shown(state.person_names, person) * top.topics + shown(state.topic_names, topic)
        start = row * (top.values + top.topics)
        if state.holds[slot]:
            out[start + shown(state.value_names, state.latest[slot])] = 1.0
        if state.parent[slot] != NONE:
            tie = shown(state.topic_names, state.parent[slot] % dials.topics)
            out[start + top.values + tie] = 1.0


@rule
def mask(observation: Observation, dials: FactDials, out: Array) -> None:
    first, last = 0, 0  # continue
    if observation[ASK_STATE]:
        first, last = Action.UNKNOWN.value, Action.UNKNOWN + dials.top.values
    elif observation[ASK_PREMISE]:
        first, last = Action.AGREE.value, Action.OBJECT.value
    elif observation[ASK_CHOICE]:
        first, last = Action.FIRST.value, Action.NEITHER.value
    for action in range(first, last + 1):
        out[action] = 1


@rule
def score(state: Stream, dials: FactDials) -> float:
    return state.correct / dials.questions


def action_names(dials: FactDials) -> list[str]:
    named = [action.name.lower() for action in Action if action != Action.VALUE]
    return named + [f"value {value + 1}" for value in range(dials.top.values)]


def observation_size(dials: FactDials) -> int:
    return sum(part_sizes(dials))


def observation_parts(dials: FactDials) -> list[Part]:
    meanings = {
        "kind": "A fact, a daydream, or a question on what holds, on a premise or on a choice",
        "person": "Whom it is about",
        "topic": "What it is about",
        "value": "The value that is stated, assumed or offered first",
        "second_value": "The value that is offered second",
        "tie": "The topic that the fact is tied to, if any",
    }
    sizes = zip(Line._fields, part_sizes(dials), strict=True)
    return [Part(name, size, meanings[name]) for name, size in sizes]


def hidden_parts(dials: FactDials) -> list[Each]:
    top = dials.top
    value = Part("facts", top.values, "For each person's topics in turn, the value that holds")
    tie = Part("ties", top.topics, "The topic that each of those facts is tied to")
    return [Each(_per_slot(top), value, tie)]


class Line(NamedTuple):
    """An observation, taken apart. An absent part is NONE."""

    kind: int
    person: int
    topic: int
    value: int = NONE
    second_value: int = NONE
    tie: int = NONE


def line_in(observation: Observation, dials: FactDials) -> Line:
    lit = observation.nonzero()[0].tolist()
    parts, start = [], 0
    for size in part_sizes(dials):
        parts.append(lit.pop(0) - start if lit and lit[0] < start + size else NONE)
        start += size
    return Line(*parts)
