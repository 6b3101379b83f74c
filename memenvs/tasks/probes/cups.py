"""Cups that are moved about over a ball: the rules of ShellGame from version 1, and of Cycles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from memenvs.engine import Array, Control, Ladder, Observation, Part, below, rule
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted, join
from memenvs.render import style
from memenvs.render.blocks import FOG, Block, Board, Tile, described
from memenvs.render.scenes import Scene
from memenvs.render.stencil import Stencil
from memenvs.tasks.probes import picture
from memenvs.tasks.probes.controls import LastAction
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
    last_four,
    seen,
    show,
)
from memenvs.tasks.probes.shell_game import BALL, CUP, row_of_cups

# Their dials give the `rings` of cups that a move can turn, the table `sent`, and a `delay`.


def table_of(rings: Sequence[Sequence[int]], cups: int) -> Array:
    """[move, cup] -> where that cup goes. Each cup of a ring takes the next one's place."""
    table = np.tile(np.arange(cups), (len(rings), 1))
    for sent, ring in zip(table, rings, strict=True):
        sent[[*ring]] = np.roll(ring, -1)
    return table


@rule
def cups_of(dials: Any) -> int:
    return int(dials.sent.shape[1])


@rule
def play(state: Quiz, dials: Any, moves: int) -> None:
    ball, gap = below(state, cups_of(dials)), 1
    show(state, ball, NOTHING)
    for done in range(1, max(moves, 1) + 1):
        for _ in range(dials.delay):
            show(state, NOTHING, NOTHING)
        flag, gap = NOTHING, gap - 1
        if moves:
            move = below(state, len(dials.sent))
            ball, flag = int(dials.sent[move, ball]), cups_of(dials) + move
        if gap and done < moves:
            show(state, NOTHING, flag)
        else:
            ask(state, flag, ball, 2 * done > moves)
            gap = 1 + below(state, done // 4 + 1)


@rule
def ball_now(state: Quiz, dials: Any) -> int:
    ball = int(state.flags[0, 0])
    for flag in state.flags[: seen(state), 1]:
        if flag != NOTHING:
            ball = int(dials.sent[flag - cups_of(dials), ball])
    return ball


@rule
def reveal(state: Quiz, dials: Any, out: Observation) -> None:
    out[ball_now(state, dials)] = 1.0


def followed(dials: Any, observation: Observation, ball: int) -> int:
    for flag in flags_of(observation):
        ball = flag if flag < cups_of(dials) else int(dials.sent[flag - cups_of(dials), ball])
    return ball


class Solver:
    """Follows the ball."""

    def __init__(self, dials: Any) -> None:
        self.dials, self.ball = dials, 0

    def act(self, observation: Observation) -> int:
        self.ball = followed(self.dials, observation, self.ball)
        return self.ball if is_question(observation) else 0


class LatestMoves(Solver):
    """Keeps the first cup and the last four moves, and takes those for all."""

    def __init__(self, dials: Any) -> None:
        super().__init__(dials)
        self.kept: list[Observation] = []

    def act(self, observation: Observation) -> int:
        if flags_of(observation):
            self.kept = [*self.kept[:1], *self.kept[1:][-3:], observation.copy()]
        return [super(LatestMoves, self).act(each) for each in (*self.kept[:-1], observation)][-1]


class CupWords(QuizWords[Any]):
    aliases: ClassVar[Mapping[str, str]] = {"wait": "cup 1"} | {n: f"cup {n}" for n in "12345"}
    purpose = "to say where the ball is now"

    def explain(self) -> str:
        cups = cups_of(self.dials)
        return (
            f"{counted(cups, 'cup')} stand in a row, and are named by their places, 1 to {cups}. "
            "You are shown which one hides a ball, once. Then cups change places, and the ball "
            "moves with its cup."
        )

    def _moves(self, ending: str) -> dict[Flags, str]:
        found: dict[Flags, str] = {}
        for flag, (ring, sent) in enumerate(zip(self.dials.rings, self.dials.sent, strict=True)):
            turned = f"Cups go from {join(f'{cup + 1} to {sent[cup] + 1}' for cup in ring)}."
            swapped = f"Cups {ring[0] + 1} and {ring[1] + 1} change places."
            found[cups_of(self.dials) + flag,] = (turned if ring[2:] else swapped) + ending
        return found

    def statements(self) -> dict[Flags, str]:
        cups = range(cups_of(self.dials))
        return self._moves("") | {(cup,): f"The ball goes under cup {cup + 1}." for cup in cups}

    def questions(self) -> dict[Flags, str]:
        return {(): "Where is the ball?", **self._moves(" Where is the ball?")}


def _scene(rings: Sequence[Sequence[int]], cups: int) -> Scene:
    def card(flags: Flags, asks: bool) -> Tile:
        if not flags:
            return picture.ASKED if asks else FOG
        if flags[0] < cups:
            return BALL._replace(label=str(flags[0] + 1))
        label = "".join(str(cup + 1) for cup in rings[flags[0] - cups])
        return picture.ASKED._replace(label=label) if asks else Tile(label=label)

    def ball(setup: Setup, state: Any) -> Board:
        now = ball_now(state, setup.dials)
        return row_of_cups([BALL if cup == now else CUP for cup in range(cups)], "The ball")

    def shown(setup: Setup, observation: Observation) -> list[Block]:
        tiles = [CUP] * cups
        for flag in flags_of(observation):
            for cup in () if flag < cups else rings[flag - cups]:
                goal = setup.dials.sent[flag - cups, cup]
                tiles[cup] = Tile(label=f"to {goal + 1}", ground=style.LIT)
            if flag < cups:
                tiles[flag] = BALL
        return [row_of_cups(tiles), described(setup, observation, 18)]

    def stencil(setup: Setup) -> Stencil:
        sheet = Stencil()
        sheet.lamps(0, cups, [style.RED], ["disc"], picture.LAMP * 4 // cups)
        sheet.lamps(cups, len(rings))
        return picture.with_question(sheet, setup)

    return Scene(shown, picture.stream(card, ball), stencil)


def shared_fields(dials: Any, dial: str) -> dict[str, Any]:
    """What a `Task` of these dials has, but for its `reset`. `dial` counts the moves."""
    cups = cups_of(dials())
    return {
        "dials": dials,
        "presets": {"Easy": {dial: 2}, "Hard": {dial: 64}},
        "ladder": Ladder(dial, doubling(1, 64), True, lambda dials: dials.steps - 1),
        "actions": lambda dials: [f"cup {cup + 1}" for cup in range(cups)],
        "observation_parts": lambda dials: [
            Part("ball", cups, "The ball's cup, on the first step"),
            Part("move", len(dials.rings), "The cups that move, one-hot"),
            QUESTION,
        ],
        "hidden_parts": lambda dials: [Part("ball", cups, "The ball's cup now")],
        "reveal": reveal,
        "solver": Solver,
        "controls": {
            "latest_moves": Control(LatestMoves, "the first cup, and the last four moves"),
            "last_action": Control(
                lambda dials: LastAction(lambda seen, last: followed(dials, seen, last)),
                "only its last action",
            ),
            **last_four(Solver),
        },
        "ceiling": lambda dials: 1 / cups,
        "words": CupWords,
        "scene": _scene(dials.rings, cups),
    }
