"""StaleFacts: one line of talk beside the table of what still holds."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render.blocks import Block, Meter, Table, Text, described
from memenvs.render.scenes import Scene
from memenvs.tasks.rewriting.stale_facts import rules
from memenvs.tasks.rewriting.stale_facts.rules import shown
from memenvs.tasks.rewriting.stale_facts.words import PEOPLE, TOPICS


def seen(setup: Setup, observation: Observation) -> list[Block]:
    return [described(setup, observation, 26)]


def truth(setup: Setup, state: Any) -> list[Block]:
    dials = setup.dials
    topics = [TOPICS[shown(state.topic_names, topic)] for topic in range(dials.topics)]
    people = [PEOPLE[shown(state.person_names, person)] for person in range(dials.people)]
    rows = [["", *(topic.noun for topic in topics)]]
    void, ties = [], []
    for person, name in enumerate(people):
        rows.append([name])
        for column, topic in enumerate(topics, start=1):
            slot = person * dials.topics + column - 1
            latest = shown(state.value_names, state.latest[slot])
            value = "-" if latest == rules.NONE else topic.values[latest]
            rows[-1].append(value)
            if not state.holds[slot] and value != "-":
                void.append((person + 1, column))
            elif state.holds[slot] and state.parent[slot] != rules.NONE:
                support = topics[state.parent[slot] % dials.topics]
                ties.append(f"{name}'s {topic.noun} on {support.noun}")
    person, column = divmod(state.slot, dials.topics)
    now, spacing = [(person + 1, column + 1)], 2.4 if dials.people <= 4 else 1.5
    return [
        Table(rows, "Facts; ended ones are struck out", now, struck=void, spacing=spacing),
        Text("; ".join(ties) or "None", "Facts that rest on another"),
        Meter("Right answers", state.correct, dials.questions),
    ]


SCENE = Scene(seen, truth, stencil=None)
