"""Marked symbols come among unmarked ones. Then the marked ones are asked for, in order.

Observation:
    A flag for each symbol, one that marks an item, and one that asks for the next marked item. A
    question shows the marked item before that one. The first question shows none.

Actions:
    Name a symbol.

Notes:
    The marked items stand at random places, and no symbol is marked twice. So a question says
    where in the list it is, and a player need not count its own answers.

    Unmarked items are drawn from all the symbols. A memoryless policy can only avoid the symbol
    that the question shows, and scores about 1 / `symbols`. `next_shown` ignores the marks.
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
    Ladder,
    Observation,
    Part,
    array,
    below,
    dial,
    rule,
)
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted
from memenvs.render import style
from memenvs.render.blocks import FOG, Board, Tile, cards
from memenvs.render.scenes import Scene
from memenvs.render.stencil import Stencil
from memenvs.tasks.common import deal
from memenvs.tasks.probes import picture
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
from memenvs.tasks.probes.selective_copy import TASK as FIRST
from memenvs.tasks.probes.selective_copy import CopyDials
from memenvs.tasks.probes.turns import in_turn
from memenvs.tasks.versions import next_version

MARK, FIRST_SYMBOL = 0, 1  # flags


@dataclass(frozen=True)
class SymbolDials(CopyDials):
    symbols: int = dial(64, "Symbols that the items are drawn from.", low=2, high=127)

    def check(self) -> None:
        if self.items > self.symbols:
            raise ValueError(f"items ({self.items}) cannot be more than symbols ({self.symbols})")

    @property
    def width(self) -> int:  # type: ignore[override]
        return self.symbols + 2


class Symbols(Quiz):
    marked: Array = array(lambda dials: dials.symbols, np.int8)  # the first `items`, in order


@rule
def reset(state: Symbols, dials: SymbolDials) -> None:
    deal(state, state.marked)
    shown, done = dials.items * (dials.distractors + 1), 0
    for time in range(shown):
        if below(state, shown - time) < dials.items - done:
            show(state, MARK, FIRST_SYMBOL + int(state.marked[done]))
            done += 1
        else:
            show(state, NOTHING, FIRST_SYMBOL + below(state, dials.symbols))
    before = NOTHING
    for symbol in state.marked[: dials.items]:
        ask(state, before, int(symbol), True)
        before = FIRST_SYMBOL + int(symbol)


@rule
def next_due(state: Symbols, dials: SymbolDials) -> int:
    return max(0, state.position - dials.items * (dials.distractors + 1))


@rule
def marked_so_far(state: Symbols) -> int:
    return int((state.flags[: seen(state), 0] == MARK).sum())


@rule
def reveal(state: Symbols, dials: SymbolDials, out: Observation) -> None:
    if next_due(state, dials) < marked_so_far(state):
        out[state.marked[next_due(state, dials)]] = 1.0


class Solver:
    """Keeps what follows each marked symbol. As a control, only the `last` few, or any symbol's."""

    def __init__(self, dials: SymbolDials, last: int | None = None, marks: bool = True) -> None:
        self.follows: dict[int, int] = {}
        self.before, self.last, self.marks = NOTHING, last, marks

    def act(self, observation: Observation) -> int:
        symbol = max(flags_of(observation), default=MARK) - FIRST_SYMBOL
        if is_question(observation):
            return self.follows.get(symbol, int(symbol == 0))
        if observation[MARK] or not self.marks:
            self.follows[self.before], self.before = symbol, symbol
            if self.last and len(self.follows) > self.last:
                del self.follows[next(iter(self.follows))]
        return 0


class SymbolWords(QuizWords[SymbolDials]):
    aliases: ClassVar[Mapping[str, str]] = {"wait": "1"}

    def choices(self) -> str:
        return f"a number from 1 to {self.dials.symbols}"

    def explain(self) -> str:
        marked = counted(self.dials.items, "marked card")
        return (
            f"You are shown one numbered card a turn, with {marked} among them. Then you are asked "
            "for the marked cards' numbers, one a turn, in the order in which they came."
        )

    def statements(self) -> dict[Flags, str]:
        return {
            (*mark, FIRST_SYMBOL + symbol): f"A {kind} card with the number {name}."
            for symbol, name in enumerate(self.action_names)
            for kind, mark in (("plain", ()), ("marked", (MARK,)))
        }

    def questions(self) -> dict[Flags, str]:
        later: dict[Flags, str] = {
            (FIRST_SYMBOL + symbol,): f"Which marked card came after the {name}?"
            for symbol, name in enumerate(self.action_names)
        }
        return {(): "Which marked card came first?", **later}


def _card(flags: Flags, asks: bool) -> Tile:
    if not flags:
        return picture.ASKED if asks else FOG
    if asks:
        return picture.ASKED._replace(caption=f"> {flags[-1]}")
    tile = Tile(label=str(flags[-1]))
    return tile._replace(ground=style.LIT) if MARK in flags else tile


def _to_give(setup: Setup, state: Any) -> Board:
    due = state.marked[next_due(state, setup.dials) : marked_so_far(state)].tolist()
    return cards([_card((MARK, FIRST_SYMBOL + symbol), False) for symbol in due], "To give back")


def _stencil(setup: Setup) -> Stencil:
    sheet = Stencil()
    sheet.lamps(MARK, 1, [style.CYAN], side=picture.LAMP)
    sheet.lamps(FIRST_SYMBOL, setup.dials.symbols)
    return picture.with_question(sheet, setup)


TASK = in_turn(
    next_version(
        FIRST,
        __doc__,
        dials=SymbolDials,
        presets={"Easy": {"items": 2}, "Hard": {"items": 64}},
        ladder=Ladder("items", doubling(1, 64), reach=lambda dials: dials.steps - 1),
        state=Symbols,
        actions=lambda dials: [str(symbol + 1) for symbol in range(dials.symbols)],
        observation_parts=lambda dials: [
            Part("mark", 1, "1 on a marked item"),
            Part("symbol", dials.symbols, "The symbol that is shown, one-hot"),
            QUESTION,
        ],
        hidden_parts=lambda dials: [Part("next", dials.symbols, "The next item to be given")],
        reset=reset,
        reveal=reveal,
        solver=Solver,
        controls={
            "next_shown": Control(partial(Solver, marks=False), "what last followed each symbol"),
            "last_four_items": Control(partial(Solver, last=4), "the last four marked items"),
            **last_four(Solver),
        },
        memoryless=lambda observation, dials, random: int(
            is_question(observation) and observation[FIRST_SYMBOL]
        ),
        ceiling=lambda dials: (
            (1 / dials.symbols + (dials.items - 1) / (dials.symbols - 1)) / dials.items
        ),
        words=SymbolWords,
        scene=Scene(picture.one_card(_card), picture.stream(_card, _to_give), _stencil),
    )
)
