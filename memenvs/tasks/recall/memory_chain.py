"""Some bits are shown once, and after a wait one of them is asked for.

Question:
    How long, and how much, can a memory simply hold? Nothing has to be overwritten or found.

Observation:
    One number per bit: +1 or -1 on the first step, then 0. Then one flag per bit, which marks the
    bit that is asked for on the last step. There is no clock.

Actions:
    Answer zero or one. Only the answer to the question counts.

Reward:
    +1 for the right answer and -1 for the wrong one.

Ending:
    The question comes `length` steps after the cue, and its answer ends the episode. Score is 1
    for the right answer and 0 for the wrong one. The time limit of 2 x (`length` + 1) + 10 steps
    matters only in the text view.

Notes:
    No action changes what is seen, and the last observation does not depend on the bits, so every
    memoryless policy scores one half.

    On a ladder, the cue takes `bits` of the top rung's places, drawn afresh, and the rest stay 0.

Source:
    After the memory_len and memory_size experiments of bsuite (Osband and others). There the cue
    shows twice, a clock runs and the query is a raw index; here the cue shows once, there is no
    clock and the query is one-hot.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Dials,
    Ladder,
    Observation,
    Part,
    State,
    Task,
    Words,
    array,
    below,
    dial,
    rule,
)
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted
from memenvs.render import style
from memenvs.render.blocks import FOG, Block, Board, Meter, Tile, cards, described, track
from memenvs.render.scenes import Scene
from memenvs.render.stencil import BRIGHT, Stencil, cell_box, cell_side
from memenvs.tasks.common import raised

DIGITS = "0-1"  # for -1, 0 and +1


@dataclass(frozen=True)
class ChainDials(Dials):
    length: int = dial(30, "Steps from the cue to the question.", low=1, high=100_000)
    bits: int = dial(1, "Bits in the cue.", low=1, high=256)


class Chain(State):
    position: int
    query: int
    correct: bool
    cue: Array = array(lambda dials: dials.top.bits, np.bool_)
    # On a low rung, the places that hold a bit.
    used: Array = array(lambda dials: dials.top.bits * (dials.bits < dials.top.bits), np.bool_)


@rule
def reset(state: Chain, dials: ChainDials) -> None:
    if dials.bits == dials.top.bits:
        for bit in range(dials.bits):
            state.cue[bit] = below(state, 2)
        state.query = below(state, dials.bits)
        return
    placed = 0
    while placed < dials.bits:  # the last place to be drawn is as likely to be any of them
        state.query = below(state, dials.top.bits)
        if not state.used[state.query]:
            state.used[state.query], state.cue[state.query] = True, below(state, 2)
            placed += 1


@rule
def is_blank(state: Chain, bit: int) -> bool:
    return len(state.used) > 0 and not state.used[bit]


@rule
def step(state: Chain, dials: ChainDials, action: int) -> tuple[float, int]:
    if state.position < dials.length:
        state.position += 1
        return 0.0, PLAYING
    state.correct = action == state.cue[state.query]
    return (1.0, WON) if state.correct else (-1.0, LOST)


@rule
def observe(state: Chain, dials: ChainDials, out: Observation) -> None:
    if state.position == 0:
        show_cue(state, dials, out)
    elif state.position == dials.length:
        out[dials.top.bits + state.query] = 1.0


@rule
def show_cue(state: Chain, dials: ChainDials, out: Observation) -> None:
    for bit in range(dials.top.bits):
        if not is_blank(state, bit):
            out[bit] = 1.0 if state.cue[bit] else -1.0


@rule
def reveal(state: Chain, dials: ChainDials, out: Observation) -> None:
    show_cue(state, dials, out)
    out[dials.top.bits] = state.position / dials.length


@rule
def score(state: Chain, dials: ChainDials) -> float:
    return 1.0 if state.correct else 0.0


def query_in(observation: Observation, dials: ChainDials) -> int | None:
    return raised(observation[dials.top.bits :])


class Solver:
    """Keeps the cue."""

    def __init__(self, dials: ChainDials) -> None:
        self.dials = dials
        self.cue = np.zeros(dials.top.bits, bool)

    def act(self, observation: Observation) -> int:
        if np.count_nonzero(cue := observation[: self.dials.top.bits]):
            self.cue = cue > 0
        query = query_in(observation, self.dials)
        return 0 if query is None else int(self.cue[query])


class ChainWords(Words[ChainDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["0", "answer 0", "answer zero", "wait", "z", "continue"], "zero"),
        **dict.fromkeys(["1", "answer 1", "answer one"], "one"),
    }

    def instructions(self) -> str:
        blanks = " among dashes, which count as places" * (self.dials.bits < self.dials.top.bits)
        return (
            f"You are shown a code of {counted(self.dials.bits, 'binary digit')}{blanks}, once. "
            "After "
            f"{counted(self.dials.length, 'turn')} you are asked for one digit of it, counted "
            "from the left. Commands: wait, to let a turn pass; zero or one, to answer."
        )

    def describe(self, observation: Observation) -> str:
        if np.count_nonzero(cue := observation[: self.dials.top.bits]):
            digits = (DIGITS[int(bit) + 1] for bit in cue.tolist())
            return f"The code is {' '.join(digits)}."
        query = query_in(observation, self.dials)
        return "Time passes." if query is None else f"What was digit {query + 1} of the code?"

    def read(self, text: str) -> Observation:
        places = self.dials.top.bits
        observation = np.zeros(2 * places, np.float32)
        if code := re.search(r"The code is ([-01 ]+)", text):
            observation[:places] = [DIGITS.index(digit) - 1 for digit in code[1].split()]
        elif query := re.search(r"What was digit (\d+)", text):
            observation[places + int(query[1]) - 1] = 1
        return observation

    def command(self, action: int, observation: Observation) -> str:
        waiting = action == 0 and query_in(observation, self.dials) is None
        return "wait" if waiting else self.action_names[action]


# The picture. A card for each bit.
BITS = (Tile("cube", style.ORANGE, "0"), Tile("disc", style.BLUE, "1"))
QUESTION = Tile(label="?", ground=style.LIT)


def _code(tiles: list[Tile]) -> Board:
    return cards(tiles, "The code", side=130, across=max(4, math.isqrt(len(tiles))))


def seen(setup: Setup, observation: Observation) -> list[Block]:
    cue = observation[: setup.dials.top.bits].tolist()
    tiles = [BITS[bit > 0] if bit else FOG for bit in cue]
    if (query := query_in(observation, setup.dials)) is not None:
        tiles[query] = QUESTION
    return [_code(tiles), described(setup, observation)]


def truth(setup: Setup, state: Any) -> list[Block]:
    tiles = [FOG if is_blank(state, at) else BITS[bit] for at, bit in enumerate(state.cue.tolist())]
    length = setup.dials.length
    chain = track(state.position, length, tiles[state.query], QUESTION)
    tiles[state.query] = tiles[state.query]._replace(ground=style.LIT, marked=True)
    return [
        _code(tiles),
        chain,
        Meter("Steps to the question", min(state.position, length), length),
    ]


def stencil(setup: Setup) -> Stencil:
    sheet, bits = Stencil(), setup.dials.top.bits
    across = math.isqrt(bits - 1) + 1
    side = max(5, cell_side(across))
    for bit in range(bits):
        box = cell_box(bit, across, side)
        sheet.fill(box)
        sheet.flag(bit, box, style.CYAN, "disc")
        sheet.flag(bit, box, style.ORANGE, "ring", slope=-1)
        sheet.flag(bits + bit, box, BRIGHT, "cross")
    return sheet


TASK = Task(
    name="MemoryChain",
    family="recall",
    kind="retention",
    doc=__doc__,
    dials=ChainDials,
    presets={"Easy": {"length": 8}, "Hard": {"length": 500, "bits": 16}},
    ladder=Ladder(
        "length, bits",
        [
            *((length, 1) for length in (1, 2, 4, 7, 12, 20, 30)),
            *((30, 2), (45, 3), (70, 4), (110, 6), (180, 8), (300, 12), (500, 16)),
        ],
        mark=0.75,
    ),
    state=Chain,
    actions=lambda dials: ["zero", "one"],
    observation_parts=lambda dials: [
        Part("cue", dials.top.bits, "+1 or -1 for each bit, on the first step"),
        Part("query", dials.top.bits, "The bit that is asked for, on the last step"),
    ],
    hidden_parts=lambda dials: [
        Part("cue", dials.top.bits, "+1 or -1 for each bit"),
        Part("position", 1, "Steps since the cue, over `length`"),
    ],
    bounds=(-1.0, 1.0),
    time_limit=lambda dials: 2 * (dials.length + 1) + 10,
    max_return=lambda dials: 1.0,
    reset=reset,
    step=step,
    observe=observe,
    reveal=reveal,
    score=score,
    solver=Solver,
    memoryless=lambda observation, dials, random: 0,
    ceiling=lambda dials: 0.5,
    words=ChainWords,
    scene=Scene(seen, truth, stencil),
)
