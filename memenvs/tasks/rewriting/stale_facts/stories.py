"""The rules of StaleFacts-v1: every person goes through one short story after another.

A story states two untied facts, then ties the other topics, and ends with a change to one of the
first two. The fact that is asked about rests on just one of them, and a coin picks which changes.
So nothing but the ties tells a story that voids the fact from one that does not.

With `sequel`, a story begins from the table as it stands, and is about any tied fact that holds,
however old. It needs an opening only if no fact of the drawn shape does.
"""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import (
    PLAYING,
    Array,
    array,
    below,
    between,
    chance,
    derived,
    dial,
    rule,
    shuffle,
)
from memenvs.tasks.rewriting.stale_facts.rules import (
    ASK_PREMISE,
    ASK_STATE,
    DAYDREAM,
    FACT,
    NONE,
    Action,
    FactDials,
    Stream,
    forget_all,
    mark,
    other_value,
    rests_on,
    say,
    shown,
    state_fact,
)
from memenvs.tasks.versions import redial

ROOTS = 2  # the untied facts that open a story


@dataclass(frozen=True)
class StoryDials(FactDials):
    topics: int = redial(FactDials, "topics", 4, low=ROOTS + 1)
    distractors: float = dial(0.3, "Chance that a daydream follows a fact.", low=0, high=1)
    ties: float = dial(
        0.5, "Chance that a story's two ties form a chain. Needs 4 topics.", low=0, high=1
    )
    decoys: float = dial(
        1.0, "Chance that a harmless change is real. Otherwise it is a daydream.", low=0, high=1
    )
    sequel: int = dial(
        0,
        "Above 0, facts outlive their story, and each story tells this many on other topics.",
        low=0,
        high=100,
    )
    false_premises: float = dial(
        0.0, "Chance that a question assumes a value other than the latest.", low=0, high=1
    )

    @derived
    def story_length(self) -> int:
        return self.topics + max(1, self.sequel)

    @derived
    def longest_stream(self) -> int:
        """Every story with all its daydreams, and every question after its longest wait."""
        stories = self.questions + self.people
        return 2 * stories * self.story_length + self.questions * (2 * self.delay + 1)


def _per_person(dials: StoryDials) -> int:
    return dials.people


def _per_fact(dials: StoryDials) -> tuple[int, int]:
    return dials.people, dials.story_length


class Stories(Stream):
    clock: int  # steps that have been spoken
    # Each person's story: the slots in the order of telling, and what each is tied to.
    slots: Array = array(_per_fact)
    supports: Array = array(_per_fact)
    told: Array = array(_per_person)
    subject: Array = array(_per_person)  # the slot that will be asked about
    due: Array = array(_per_person)  # the clock at which a finished story may be asked about


@rule
def plan_opening(state: Stories, dials: StoryDials, person: int, chain_chance: float) -> int:
    """A fact on every topic. Returns the place of the one that will be asked about."""
    slots, supports, last = state.slots[person], state.supports[person], dials.topics - 1
    for topic in range(dials.topics):
        slots[topic] = person * dials.topics + topic
    shuffle(state, slots[: dials.topics])
    for place in range(dials.story_length):
        supports[place] = NONE
    root = below(state, ROOTS)
    supports[ROOTS] = slots[root]
    subject = last
    if last > ROOTS:
        if chance(state, chain_chance):
            supports[last] = slots[ROOTS]
        else:
            supports[last] = slots[1 - root]
            subject = between(state, ROOTS, last)
    state.subject[person] = slots[subject]
    state.told[person] = 0
    return subject


@rule
def standing_fact(state: Stories, dials: StoryDials, person: int, chained: bool) -> int:
    """Any fact of the person that holds by a chain of two ties, or by one. NONE if none does."""
    found, count = NONE, 0
    for slot in range(person * dials.topics, (person + 1) * dials.topics):
        links, support = 0, state.parent[slot]
        while support != NONE:
            links, support = links + 1, state.parent[support]
        if links == 1 + chained:
            count += 1
            if below(state, count) == 0:
                found = slot
    return found


@rule
def plan_sequel(state: Stories, dials: StoryDials, person: int) -> None:
    """Retell two topics again and again: a lead, and a follower that is tied to it.

    To void the subject, the lead is its root. Otherwise it rests on neither, and if that leaves a
    single topic, that one plays both parts.
    """
    slots, supports = state.slots[person], state.supports[person]
    void = chance(state, 0.5)
    # Rules of thumb err on a chain that breaks and on a single tie that lasts, so both are common.
    chained = dials.topics > ROOTS + 1 and chance(state, dials.ties if void else dials.ties / 2)
    subject = standing_fact(state, dials, person, chained)
    if subject == NONE:
        place = plan_opening(state, dials, person, 1.0 * chained)
        subject, support, root = slots[place], supports[place], supports[ROOTS]
    else:
        state.subject[person], state.told[person] = subject, dials.topics  # with no opening
        support = state.parent[subject]
        root = state.parent[support]
    root = root if chained else support
    lead, follower = NONE, NONE
    for slot in range(person * dials.topics, (person + 1) * dials.topics):
        if slot not in (subject, support, root):
            lead, follower = slot, slot if lead == NONE else lead
    if chance(state, 0.5):
        lead, follower = follower, lead
    lead = root if void else lead
    for place in range(dials.topics, dials.story_length):
        left = dials.story_length - place  # it ends on both, which leaves a tie for a later sequel
        leads = place == dials.topics or left == 2 or (left > 2 and chance(state, 0.5))
        slots[place], supports[place] = (lead, NONE) if leads else (follower, lead)


@rule
def plan_story(state: Stories, dials: StoryDials, person: int) -> None:
    if dials.sequel:
        plan_sequel(state, dials, person)
    else:
        plan_opening(state, dials, person, dials.ties)
        state.slots[person, dials.topics] = state.slots[person, below(state, ROOTS)]  # the coin


@rule
def ask(state: Stories, dials: StoryDials, slot: int) -> None:
    """What is said does not depend on whether the fact holds. Only the answer does."""
    latest, former, holds = state.latest[slot], state.former[slot], state.holds[slot]
    kind = ASK_STATE + below(state, 3)
    say(state, kind, slot, NONE if kind == ASK_STATE else latest)
    if kind == ASK_STATE:
        value = shown(state.value_names, latest)
        state.answer = Action.VALUE.value + value if holds else Action.UNKNOWN.value
    elif kind == ASK_PREMISE:
        if dials.false_premises > 0 and chance(state, dials.false_premises):
            state.value, holds = other_value(state, dials, latest), False
        state.answer = Action.AGREE.value if holds else Action.OBJECT.value
    else:
        rival = other_value(state, dials, latest) if former == NONE else former
        place = below(state, 2)
        state.value, state.second_value = (rival, latest) if place else (latest, rival)
        state.answer = Action.FIRST.value + place if holds else Action.NEITHER.value


@rule
def tell(state: Stories, dials: StoryDials, person: int) -> None:
    place = state.told[person]
    slot = state.slots[person, place]
    may_be_dreamt = dials.decoys < 1 and place >= dials.topics
    harmless = may_be_dreamt and not rests_on(state, state.subject[person], slot)
    if harmless and not chance(state, dials.decoys):
        say(state, DAYDREAM, slot, other_value(state, dials, state.latest[slot]))
    else:
        state_fact(state, dials, slot, state.supports[person, place])
    state.told[person] += 1
    if state.told[person] == dials.story_length:
        state.due[person] = state.clock + 1 + between(state, dials.delay, 2 * dials.delay)


@rule
def speak(state: Stories, dials: StoryDials) -> None:
    """The question that is most overdue, or a daydream, or the next fact of somebody's story."""
    state.clock += 1
    asked, teller, tellers = NONE, NONE, 0
    for person in range(dials.people):
        if state.told[person] < dials.story_length:
            tellers += 1
            if below(state, tellers) == 0:
                teller = person
        elif state.due[person] <= (state.clock if asked == NONE else state.due[asked]):
            asked = person
    if asked != NONE:
        ask(state, dials, state.subject[asked])
        plan_story(state, dials, asked)
    elif teller == NONE or (state.kind == FACT and chance(state, dials.distractors)):
        say(state, DAYDREAM, below(state, len(state.latest)), below(state, dials.values))
    else:
        tell(state, dials, teller)


@rule
def reset(state: Stories, dials: StoryDials) -> None:
    forget_all(state)
    for person in range(dials.people):
        plan_story(state, dials, person)
    speak(state, dials)


@rule
def step(state: Stories, dials: StoryDials, action: int) -> tuple[float, int]:
    reward, outcome = mark(state, dials, action)
    if outcome == PLAYING:
        speak(state, dials)
    return reward, outcome
