"""A balance moves up and down from zero. Now and then, when it is small: what is it?

Question:
    Can a memory count exactly, with no leak and no ceiling?

Observation:
    Four flags: down by one, level, up by one, and the question, which has a step to itself. The
    balance is never shown.

Actions:
    Say -1, 0, 1 or 2. Actions on other steps do nothing.

Reward:
    +1 for each right answer, at once.

Ending:
    After `length` moves and a last question. Score is the share of right answers in the second half
    of the moves. The first half is a shorter stream, so it is rewarded but not scored.

Notes:
    The gap before a question is a quarter of the moves made so far, and at least four. Each answer
    is drawn first, evenly and independently, and the walk is then led to it by a detour that grows
    with the gap. So every memoryless policy scores one quarter. The last (gap - 3) / 2 moves,
    rounded down, are drawn without regard to the answer, and tell nothing about it.

    Questions are few because each one tells that the balance is small, and a run of them would
    give it away. A counter that saturates or leaks fast fails, but `leaks_slowly` all but passes
    Hard, so no id proves an exact count. One that counts modulo 4 succeeds, as it must wherever
    there are four answers in a row. `last_action` keeps that count in its free actions, so a
    network that is fed its last action can pass with no memory of its own.

Source:
    Ours. POPGym's CountRecall also asks for counts, but there they only rise.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from memenvs.engine import (
    Array,
    Control,
    Dials,
    Ladder,
    Observation,
    Part,
    array,
    below,
    derived,
    dial,
    rule,
)
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import FOG, Board, Tile, cards
from memenvs.render.scenes import Scene
from memenvs.render.stencil import BRIGHT, SMALLEST_SIDE, Stencil
from memenvs.tasks.probes import picture
from memenvs.tasks.probes.controls import last_action
from memenvs.tasks.probes.quiz import (
    NOTHING,
    QUESTION,
    VALUES,
    Flags,
    Quiz,
    QuizWords,
    ask,
    doubling,
    flags_of,
    is_question,
    probe,
    seen,
    show,
)

LOWEST = -1  # the balance that action 0 names
HIGHEST = LOWEST + VALUES - 1
LEVEL = 1  # a move's flag is LEVEL + its change
SHORTEST_GAP = 4
DRIFT = 6  # how much likelier a move is to follow the detour than to go against it
BITS = 14  # of the balance in the state view, in two's complement


@dataclass(frozen=True)
class TallyDials(Dials):
    length: int = dial(16, "Moves in the stream.", low=SHORTEST_GAP, high=4096)

    width = 4

    @derived
    def asked_after(self) -> Array:
        """How many moves come before each question."""
        moves, found = self.length, []
        while moves >= SHORTEST_GAP:
            found.append(moves)
            moves -= max(SHORTEST_GAP, moves // 4)
        return np.array(found[::-1])

    @property
    def questions(self) -> int:
        return len(self.asked_after)

    @property
    def steps(self) -> int:
        return self.length + self.questions


class Walk(Quiz):
    homeward: Array = array(lambda dials: dials.length, np.int8)


@rule
def reset(state: Walk, dials: TallyDials) -> None:
    balance, made = 0, 0
    for moves in dials.asked_after:
        target = LOWEST + below(state, VALUES)
        walk(state, int(moves) - made, target - balance)
        ask(state, NOTHING, target - LOWEST, 2 * int(moves) > dials.length)
        balance, made = target, int(moves)


@rule
def walk(state: Walk, moves: int, change: int) -> None:
    """Add moves that sum to `change`: out to one side, then back by moves drawn without it."""
    outward = 2 * below(state, 2) - 1
    free = (moves - (HIGHEST - LOWEST)) // 2  # the most that the earlier moves can always make up
    for index in range(free):
        draw = below(state, DRIFT + 2)
        move = 0 if draw == 0 else outward if draw == 1 else -outward
        state.homeward[index] = move
        change -= move
    lead(state, moves - free, change, outward)
    for index in range(free):
        show(state, LEVEL + int(state.homeward[index]), NOTHING)


@rule
def lead(state: Walk, moves: int, change: int, outward: int) -> None:
    """Add moves that sum to `change`, those that go `outward` mostly first."""
    level = (moves - change) % 2
    out = (moves - level + outward * change) // 2
    back = moves - level - out
    for _ in range(moves):
        draw = below(state, DRIFT * out + back + level)
        if draw < DRIFT * out:
            move, out = outward, out - 1
        elif draw < DRIFT * out + back:
            move, back = -outward, back - 1
        else:
            move, level = 0, level - 1
        show(state, LEVEL + move, NOTHING)


@rule
def balance_now(state: Walk) -> int:
    balance = 0
    for time in range(seen(state)):
        if state.flags[time, 0] != NOTHING:
            balance += int(state.flags[time, 0]) - LEVEL
    return balance


@rule
def reveal(state: Walk, dials: TallyDials, out: Observation) -> None:
    above_lowest = balance_now(state) - LOWEST
    for bit in range(BITS):
        out[bit] = (above_lowest >> bit) & 1


class Solver:
    """Counts. As a control, it saturates at `limit` or keeps only a share of its count a move."""

    def __init__(self, dials: TallyDials, limit: float = np.inf, keep: float = 1.0) -> None:
        self.limit, self.keep = limit, keep
        self.balance = 0.0

    def act(self, observation: Observation) -> int:
        for flag in flags_of(observation):
            balance = self.keep * self.balance + flag - LEVEL
            self.balance = max(-self.limit, min(balance, self.limit))
        if not is_question(observation):
            return 0
        return max(LOWEST, min(round(self.balance), HIGHEST)) - LOWEST


def count_aloud(observation: Observation, last: int) -> int:
    return (last + sum(flag - LEVEL for flag in flags_of(observation))) % VALUES


class TallyWords(QuizWords[TallyDials]):
    aliases: ClassVar[Mapping[str, str]] = {"wait": "-1", "+1": "1", "+2": "2"}

    def explain(self) -> str:
        return (
            "A balance starts at 0. Each turn it goes up by one, goes down by one, or stays level. "
            "It may go far either way, but you are asked for it only when it is -1, 0, 1 or 2."
        )

    def statements(self) -> dict[Flags, str]:
        return {(LEVEL - 1,): "Down by one.", (LEVEL,): "Level.", (LEVEL + 1,): "Up by one."}

    def questions(self) -> dict[Flags, str]:
        return {(): "What is the balance?"}


# The picture.
MOVES = (Tile("down", style.ORANGE), Tile("dot", style.QUIET), Tile("up", style.BLUE))


def _move(flags: Flags, asks: bool) -> Tile:
    return MOVES[flags[0]] if flags else picture.ASKED if asks else FOG


def _balance(setup: Setup, state: Any) -> Board:
    return cards([Tile(label=str(balance_now(state)))], "The balance", side=64)


def _move_stencil(setup: Setup) -> Stencil:
    sheet, colours = Stencil(), [style.ORANGE, BRIGHT, style.CYAN]
    sheet.lamps(0, len(MOVES), colours, [tile.shape for tile in MOVES], SMALLEST_SIDE // 3)
    return picture.with_question(sheet, setup)


TASK = probe(
    name="Tally",
    kind="evidence",
    doc=__doc__,
    dials=TallyDials,
    presets={"Easy": {"length": 4}, "Hard": {"length": 64}},
    ladder=Ladder("length", doubling(4, 64), True, lambda dials: dials.steps - 1),
    state=Walk,
    actions=lambda dials: [str(balance) for balance in range(LOWEST, HIGHEST + 1)],
    observation_parts=lambda dials: [Part("move", 3, "Down, level or up"), QUESTION],
    hidden_parts=lambda dials: [
        Part("balance", BITS, "The balance plus 1 in two's complement, the lowest bit first"),
    ],
    reset=reset,
    reveal=reveal,
    solver=Solver,
    controls={
        "saturates_at_three": Control(partial(Solver, limit=3), "a count from -3 to 3"),
        "leaks_a_tenth": Control(partial(Solver, keep=0.9), "a count that fades by a tenth a move"),
        "leaks_slowly": Control(partial(Solver, keep=0.995), "a count that fades by 0.005 a move"),
        "last_action": last_action(count_aloud, -LOWEST),
    },
    words=TallyWords,
    scene=Scene(picture.one_card(_move), picture.stream(_move, _balance), _move_stencil),
)
