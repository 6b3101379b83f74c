"""A ball is shown under one of four cups. After each swap of two cups: where is it?

Question:
    Can a memory follow a hidden state through changes whose order matters?

Observation:
    Eleven flags: one for each cup, raised on the first step where the ball is; one for each of the
    six swaps; and one that asks the question, raised with every swap. With no swaps, the question
    is asked once, alone.

Actions:
    Name a cup. Actions on other steps do nothing.

Reward:
    +1 for each right answer, at once.

Ending:
    After the last swap. Score is the share of right answers in the second half of the swaps. The
    first half is a shorter game, so it is rewarded but not scored.

Notes:
    The ball's first cup is drawn evenly and independently of the swaps, and swaps only reorder the
    cups. So each cup is as likely as any other to a player that missed the first step, however
    many swaps it sees, and every memoryless policy scores one quarter.

    An agent that is fed its last action can keep the ball's place there instead of in its memory,
    as `last_action` does. Two swaps need no memory for order: `orderless` passes Easy.

Source:
    After the word problems over permutation groups (arXiv 2404.08819). With no swaps and a
    `delay`, after the object permanence task of arXiv 2105.14039.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from memenvs.engine import Array, Control, Dials, Ladder, Observation, Part, below, dial, rule
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted
from memenvs.render import style
from memenvs.render.blocks import FOG, Block, Board, Tile, cards, described
from memenvs.render.scenes import Scene
from memenvs.render.stencil import BRIGHT, Stencil
from memenvs.tasks.probes import picture
from memenvs.tasks.probes.controls import LastItem, last_action
from memenvs.tasks.probes.quiz import (
    NOTHING,
    QUESTION,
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

CUPS = 4
SWAPS = np.array(list(itertools.combinations(range(CUPS), 2)))  # their flags follow the cups'


@dataclass(frozen=True)
class ShellDials(Dials):
    swaps: int = dial(8, "Swaps of two cups.", low=0, high=4096)
    delay: int = dial(
        0,
        "Empty steps before each swap, or before the question if there is none.",
        low=0,
        high=1024,
    )

    width = CUPS + len(SWAPS) + 1

    @property
    def questions(self) -> int:
        return max(self.swaps, 1)

    @property
    def steps(self) -> int:
        return 1 + self.questions * (self.delay + 1)


@rule
def swapped(ball: int, swap: int) -> int:
    left, right = int(SWAPS[swap, 0]), int(SWAPS[swap, 1])
    return right if ball == left else left if ball == right else ball


@rule
def reset(state: Quiz, dials: ShellDials) -> None:
    ball = below(state, CUPS)
    show(state, ball, NOTHING)
    for done in range(1, max(dials.swaps, 1) + 1):
        for _ in range(dials.delay):
            show(state, NOTHING, NOTHING)
        if dials.swaps == 0:
            ask(state, NOTHING, ball, True)
        else:
            swap = below(state, len(SWAPS))
            ball = swapped(ball, swap)
            ask(state, CUPS + swap, ball, 2 * done > dials.swaps)


@rule
def ball_now(state: Quiz, dials: ShellDials) -> int:
    now = seen(state) - 1
    asked = now - now % (dials.delay + 1)
    return int(state.answers[asked]) if asked else int(state.flags[0, 0])


@rule
def reveal(state: Quiz, dials: ShellDials, out: Observation) -> None:
    out[ball_now(state, dials)] = 1.0


class Solver:
    """Follows the ball."""

    def __init__(self, dials: ShellDials) -> None:
        self.ball = 0

    def act(self, observation: Observation) -> int:
        for flag in flags_of(observation):
            self.ball = flag if flag < CUPS else swapped(self.ball, flag - CUPS)
        return self.ball if is_question(observation) else 0


class Orderless:
    """Keeps the first cup, the latest swap and counts of the others, and names the likeliest cup.

    Past `EXACT` counted swaps, which have too many orders to weigh, it names the first cup.
    """

    EXACT = 15

    def __init__(self, dials: ShellDials) -> None:
        self.first, self.counts = 0, [0] * len(SWAPS)

    def act(self, observation: Observation) -> int:
        ball = self.first
        for flag in flags_of(observation):
            if flag < CUPS:
                self.first = flag
            elif sum(self.counts) <= self.EXACT:
                ball = swapped(int(_endings(*self.counts)[self.first].argmax()), flag - CUPS)
                self.counts[flag - CUPS] += 1
        return ball


@functools.cache
def _endings(*counts: int) -> Array:
    """First cup, last cup -> the orders of these swaps that take the ball from one to the other."""
    orders = np.eye(CUPS) * (not any(counts))
    for last in np.flatnonzero(counts).tolist():
        before = _endings(*(count - (swap == last) for swap, count in enumerate(counts)))
        orders += before[:, [swapped(cup, last) for cup in range(CUPS)]]
    return orders


def point_at_ball(observation: Observation, last: int) -> int:
    for flag in flags_of(observation):
        last = flag if flag < CUPS else swapped(last, flag - CUPS)
    return last


class ShellWords(QuizWords[ShellDials]):
    aliases: ClassVar[Mapping[str, str]] = {
        "wait": "cup 1",
        **{str(cup): f"cup {cup}" for cup in range(1, CUPS + 1)},
    }
    purpose = "to say where the ball is now"

    def explain(self) -> str:
        return (
            "Four cups stand in a row, and are named by their places, 1 to 4. You are shown which "
            f"one hides a ball, once. Then come {counted(self.dials.swaps, 'swap')} of two cups, "
            "and the ball moves with its cup."
        )

    def statements(self) -> dict[Flags, str]:
        return {(cup,): f"The ball goes under cup {cup + 1}." for cup in range(CUPS)}

    def questions(self) -> dict[Flags, str]:
        swaps: dict[Flags, str] = {
            (CUPS + swap,): f"Cups {left + 1} and {right + 1} change places. Where is the ball?"
            for swap, (left, right) in enumerate(SWAPS)
        }
        return {(): "Where is the ball?", **swaps}


# The picture.
BALL = Tile("disc", style.RED)
CUP = Tile("arch", style.QUIET)


def _swap(flags: Flags, asks: bool) -> Tile:
    if not flags:
        return picture.ASKED if asks else FOG
    if flags[0] < CUPS:
        return BALL._replace(label=str(flags[0] + 1))
    return Tile(label="-".join(str(cup + 1) for cup in SWAPS[flags[0] - CUPS]))


def row_of_cups(tiles: Sequence[Tile], title: str = "") -> Board:
    numbered = [tile._replace(caption=str(cup + 1)) for cup, tile in enumerate(tiles)]
    return cards(numbered, title, side=72)


def _ball(setup: Setup, state: Any) -> Board:
    ball = ball_now(state, setup.dials)
    return row_of_cups([BALL if cup == ball else CUP for cup in range(CUPS)], "The ball")


def _seen_cups(setup: Setup, observation: Observation) -> list[Block]:
    tiles = [CUP] * CUPS
    for flag in flags_of(observation):
        if flag < CUPS:
            tiles[flag] = BALL
        else:
            left, right = SWAPS[flag - CUPS]
            tiles[left], tiles[right] = (Tile(way, ground=style.LIT) for way in ("right", "left"))
    return [row_of_cups(tiles), described(setup, observation, 18)]


def _cup_stencil(setup: Setup) -> Stencil:
    """The cups, and below them a bar between the two that change places."""
    sheet = Stencil()
    sheet.lamps(0, CUPS, [style.RED], ["disc"], picture.LAMP)
    top = sheet.bottom + 2
    for swap, (left, right) in enumerate(SWAPS.tolist()):
        sheet.flag(
            CUPS + swap,
            (top, left * picture.LAMP + 2, 6, (right - left) * picture.LAMP + 4),
            BRIGHT,
        )
    return picture.with_question(sheet, setup)


TASK = probe(
    name="ShellGame",
    kind=lambda dials: "tracking" if dials.swaps else "retention",
    doc=__doc__,
    dials=ShellDials,
    presets={"Easy": {"swaps": 2}, "Hard": {"swaps": 64}},
    ladder=Ladder("swaps", doubling(1, 64), True, lambda dials: dials.steps - 1),
    actions=lambda dials: [f"cup {cup + 1}" for cup in range(CUPS)],
    observation_parts=lambda dials: [
        Part("ball", CUPS, "The ball's cup, on the first step"),
        Part("swap", len(SWAPS), "The pair of cups that swap: 1-2, 1-3, 1-4, 2-3, 2-4 or 3-4"),
        QUESTION,
    ],
    hidden_parts=lambda dials: [Part("ball", CUPS, "The ball's cup now")],
    reset=reset,
    reveal=reveal,
    solver=Solver,
    controls={
        "first_cup": Control(LastItem, "where the ball began"),
        "orderless": Control(Orderless, "the first cup, the latest swap, and counts of the others"),
        "last_action": last_action(point_at_ball),
    },
    words=ShellWords,
    scene=Scene(_seen_cups, picture.stream(_swap, _ball), _cup_stencil),
)
