"""What every probe shares. Its `reset` writes the whole stream; the rules here only read it out.

So no action can change what is seen. An observation is a row of flags, of which a step raises at
most two, and the last flag as well if it asks a question.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Control,
    Dials,
    Observation,
    Part,
    State,
    Task,
    Words,
    array,
    rule,
)
from memenvs.engine.dials import D
from memenvs.engine.task import Player
from memenvs.engine.words import join
from memenvs.tasks.common import Window

COLOURS = ("red", "green", "blue", "yellow")
VALUES = len(COLOURS)  # an item's value is one of the first four flags
MARK = FIRST_KEY = VALUES  # after the values comes one mark, or a flag for each key
NOTHING = -1  # in place of a flag or an answer

Flags = tuple[int, ...]

COLOUR = Part("colour", VALUES, "The colour that is shown, one-hot")
QUESTION = Part("question", 1, "1 when an answer is asked for")


class Quiz(State):
    position: int
    written: int  # steps that `reset` has written so far
    scored: int  # questions that count towards the score
    right: int  # those of them that were answered right
    flags: Array = array(lambda dials: (dials.steps, 2), np.int16)
    answers: Array = array(lambda dials: dials.steps, np.int8)
    counts: Array = array(lambda dials: dials.steps, np.bool_)


@rule
def show(state: Quiz, first: int, second: int) -> None:
    """Add a step that raises these flags and asks nothing."""
    state.flags[state.written, 0] = first
    state.flags[state.written, 1] = second
    state.answers[state.written] = NOTHING
    state.written += 1


@rule
def ask(state: Quiz, flag: int, expected: int, counts: bool) -> None:
    """Add a question. Every question is rewarded, but only one that `counts` is scored."""
    show(state, NOTHING, flag)
    state.answers[state.written - 1] = expected
    state.counts[state.written - 1] = counts
    state.scored += counts


@rule
def seen(state: Quiz) -> int:
    """How many steps have been observed, the current one included."""
    return min(state.position + 1, state.written)


@rule
def answer(state: Quiz, dials: Dials) -> int:
    return int(state.answers[state.position]) if state.position < state.written else NOTHING


@rule
def step(state: Quiz, dials: Dials, action: int) -> tuple[float, int]:
    right = action == answer(state, dials)
    if right and state.counts[state.position]:
        state.right += 1
    state.position += 1
    reward = 1.0 if right else 0.0
    if state.position < state.written:
        return reward, PLAYING
    return reward, WON if state.right == state.scored else LOST


@rule
def observe(state: Quiz, dials: Dials, out: Observation) -> None:
    if state.position == state.written:
        return
    for slot in range(2):
        if state.flags[state.position, slot] != NOTHING:
            out[state.flags[state.position, slot]] = 1.0
    if state.answers[state.position] != NOTHING:
        out[len(out) - 1] = 1.0


@rule
def score(state: Quiz, dials: Dials) -> float:
    return state.right / state.scored


def is_question(observation: Observation) -> bool:
    return bool(observation[-1])


def flags_of(observation: Observation) -> Flags:
    """The raised flags in rising order, the question's left out."""
    return tuple(observation[:-1].nonzero()[0].tolist())


class QuizWords(Words[D]):
    """Words from a table with one sentence for each observation."""

    aliases: ClassVar[Mapping[str, str]] = {"wait": COLOURS[0]}
    purpose = "to answer"  # of every command but "wait"
    warning = ""

    @abc.abstractmethod
    def explain(self) -> str:
        """The rules, without the commands."""

    @abc.abstractmethod
    def statements(self) -> dict[Flags, str]:
        """What a step that asks nothing says, by its raised flags."""

    @abc.abstractmethod
    def questions(self) -> dict[Flags, str]:
        """What a question says, by its other raised flags."""

    @cached_property
    def _sentences(self) -> tuple[dict[Flags, str], dict[Flags, str]]:
        return {(): "Nothing happens.", **self.statements()}, self.questions()

    @cached_property
    def _meanings(self) -> dict[str, list[int]]:
        return {
            sentence: [*flags, *[-1] * asks]
            for asks, table in enumerate(self._sentences)
            for flags, sentence in table.items()
        }

    def choices(self) -> str:
        return join(self.action_names, "or")

    def instructions(self) -> str:
        commands = f"wait, to let a turn pass; {self.choices()}, {self.purpose}"
        return f"{self.explain()} {self.warning}Commands: {commands}."

    def describe(self, observation: Observation) -> str:
        return self._sentences[is_question(observation)][flags_of(observation)]

    def read(self, text: str) -> Observation:
        dials: Any = self.dials
        observation = np.zeros(dials.width, np.float32)
        observation[self._meanings[text.rpartition("\n")[2]]] = 1
        return observation

    def command(self, action: int, observation: Observation) -> str:
        waiting = action == 0 and not is_question(observation)
        return "wait" if waiting else self.action_names[action]


def last_four(solver: Callable[[Any], Player]) -> dict[str, Control]:
    """The control that every probe has."""
    window = Control(lambda dials: Window(solver, dials, is_question), "the last four observations")
    return {"last_four_steps": window}


def probe(solver: Callable[[Any], Player], controls: dict[str, Control], **own: Any) -> Task[Any]:
    """A `Task` with the shared rules. Its dials give `steps`, `questions` (at most) and `width`."""
    shared: dict[str, Any] = {
        "family": "probe",
        "state": Quiz,
        "actions": lambda dials: COLOURS,
        "observation_size": lambda dials: dials.width,
        "time_limit": lambda dials: 2 * dials.steps + 10,
        "max_return": lambda dials: float(dials.questions),
        "step": step,
        "observe": observe,
        "score": score,
        "answer": answer,
        "solver": solver,
        "controls": controls | last_four(solver),
        "memoryless": lambda observation, dials, random: 0,
        "ceiling": lambda dials: 1 / VALUES,
    }
    return Task(**shared | own)


def doubling(low: int, high: int) -> tuple[int, ...]:
    """low, twice low, and so on up to high."""
    return tuple(low << power for power in range((high // low).bit_length()))
