"""A long story in which most events swap two facts, so that only a current record can follow it.

Question:
    Can a memory keep a small world current, when no event says what it leaves behind?

Observation:
    A page of events, or one question. People move between towns, things are sold, and ships come
    and go. A move or a sale overwrites the one before. A cancellation voids the last sale, and a
    storm voids every arrival at a port. Most events are swaps: two people exchange their towns,
    two things their owners, or two ports their ships. Each kind of event has four wordings.

    In the array view an event is three integers: its kind, its subject, and a place, a person, a
    number of ships or the other side of a swap. A question is four: its kind and what it names.
    The rest is 0.

Notes:
    The first events introduce every subject: each person, thing and place. After that, half of
    them are busy at any time and the others rest, and they take turns at random. Questions begin
    after a quarter of the pages. They prefer a subject that has changed since it was introduced or
    last asked about, and has then been quiet for `rest` / 2 pages or more.

    A swap is between two busy subjects, and names no value. So the last event about a subject
    usually says only that it took what another had at that moment, and that other one has since
    gone through dozens of events. A memory must work out each event when it comes, or else keep a
    long stretch of every subject's past. `last_lines` keeps eight events about each, and
    `many_lines` 32. Both still tell who has gone longest without moving.
    [Outgrowing a context](../chronicle.md) compares language agents' memories on this task.

    No rule favours one name or one count of ships over another, and a question is chosen without
    looking at its answer. So all answers that fit are equally likely, which proves the ceiling.
"""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import (
    PLAYING,
    Array,
    Control,
    Each,
    Observation,
    Part,
    array,
    below,
    chance,
    dial,
    rule,
)
from memenvs.tasks.text.chronicle import TASK as FIRST
from memenvs.tasks.text.chronicle import controls, words
from memenvs.tasks.text.chronicle.rules import (
    EVENT_SIZE,
    LONGEST_STAY,
    NONE,
    SWAP_FLEETS,
    SWAP_HOMES,
    SWAP_OWNERS,
    ChronicleDials,
    Story,
    asks_next,
    begin,
    happen,
    mark,
)
from memenvs.tasks.text.chronicle.rules import reveal as reveal_facts
from memenvs.tasks.versions import next_version


@dataclass(frozen=True)
class SwapDials(ChronicleDials):
    swaps: float = dial(
        0.8, "Chance that an event is a swap, if a busy subject has another value.", low=0, high=1
    )


class Swaps(Story):
    order: Array = array(lambda dials: dials.subjects)  # as `changed`, but never equal for two


@rule
def group_of(dials: SwapDials, subject: int) -> tuple[int, int, int]:
    """The first subject of its kind, the first of the next kind, and their kind of swap."""
    if subject < dials.people:
        return 0, dials.people, SWAP_HOMES
    if subject < dials.first_place:
        return dials.people, dials.first_place, SWAP_OWNERS
    return dials.first_place, dials.subjects, SWAP_FLEETS


@rule
def partner(state: Swaps, dials: SwapDials, subject: int, first: int, end: int) -> int:
    """Any busy subject from `first` to `end` whose value is another, or NONE."""
    busy, values = state.cast[: dials.subjects // 2], state.value
    own, count = values[subject], 0
    for other in busy:  # with no branch, since each would be a coin toss
        count += (first <= other) & (other < end) & (values[other] != own)
    if not count:
        return NONE
    left, place = below(state, count), -1
    while left >= 0:
        other = busy[place := place + 1]
        left -= (first <= other) & (other < end) & (values[other] != own)
    return int(busy[place])


@rule
def write_page(state: Swaps, dials: SwapDials) -> None:
    page, values = state.page, state.value
    for start in range(0, len(page), EVENT_SIZE):
        new = state.told < dials.subjects
        subject = int(state.cast[state.told if new else below(state, dials.subjects // 2)])
        first, end, kind = group_of(dials, subject)
        swapping = not new and chance(state, dials.swaps)
        other = partner(state, dials, subject, first, end) if swapping else NONE
        state.told += 1
        if other == NONE:
            page[start], page[start + 1], page[start + 2] = happen(state, dials, subject, new)
        else:
            page[start], page[start + 1], page[start + 2] = kind, subject - first, other - first
            values[subject], values[other] = values[other], values[subject]
            state.former[subject] = state.former[other] = NONE
            state.changed[other], state.order[other] = state.told, 2 * state.told + 1
            state.unasked[other] = True
        state.changed[subject], state.order[subject] = state.told, 2 * state.told
        state.unasked[subject] = not new
    state.turned += 1


@rule
def speak(state: Swaps, dials: SwapDials) -> None:
    if not asks_next(state, dials):
        write_page(state, dials)
    elif state.question[0] == LONGEST_STAY:
        for person in state.question[1:]:
            if state.order[person] < state.order[state.answer - dials.first_person]:
                state.answer = dials.first_person + person


@rule
def reset(state: Swaps, dials: SwapDials) -> None:
    begin(state, dials)
    speak(state, dials)


@rule
def step(state: Swaps, dials: SwapDials, action: int) -> tuple[float, int]:
    reward, outcome = mark(state, dials, action)
    if outcome == PLAYING:
        speak(state, dials)
    return reward, outcome


@rule
def reveal(state: Swaps, dials: SwapDials, out: Observation) -> None:
    reveal_facts(state, dials, out)
    order = state.order[: dials.people]
    for person in range(dials.people):
        out[dials.subjects + dials.things + person] = (order < order[person]).sum()


def observation_parts(dials: SwapDials) -> list[Part | Each]:
    assert FIRST.observation_parts is not None
    kinds = "1 to 7: move, move to a person, sale, cancellation, dock, sail, storm"
    event = Each(
        dials.events,
        Part("event", 1, f"{kinds}; 8 to 10: a swap of homes, owners or ships"),
        Part("subject", 1, "The person who moves, the thing that changes hands, or the port"),
        Part("value", 1, "The new town, its resident, the buyer, the ships, or the other side"),
    )
    return [*FIRST.observation_parts(dials)[:-1], event]


TASK = next_version(
    FIRST,
    __doc__,
    dials=SwapDials,
    state=Swaps,
    observation_parts=observation_parts,
    reset=reset,
    step=step,
    reveal=reveal,
    controls={
        **FIRST.controls,
        "many_lines": Control(
            lambda dials: controls.LastLines(dials, 32), "the last 32 events about each subject"
        ),
    },
    words=words.VariedWords,
)
