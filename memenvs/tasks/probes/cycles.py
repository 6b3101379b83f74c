"""A ball is shown under one of five cups. Then three cups move in a ring, again and again.

Question:
    Can a memory follow a hidden state through changes that one reflection cannot make?

Observation:
    26 flags: one for each cup, raised on the first step where the ball is; one for each of the 20
    moves; and one that asks where the ball is, raised with some of the moves. The moves are the
    sets of three cups in rising order, each turned to the right and then to the left.

Ending:
    After the last move. Score is the share of right answers in the second half of the moves. The
    first half is a shorter game, so it is rewarded but not scored.

Notes:
    This is [ShellGame](ShellGame-v1.md) with other moves, and its questions come as they do there.
    Every memoryless policy scores one fifth.

    A swap is a reflection, which one step of the delta rule can make. A ring of three needs two.
    These moves make up the alternating group on five things, which is not solvable.

Source:
    After the word problems over permutation groups (arXiv 2404.08819), and DeltaProduct
    (arXiv 2502.10297).
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from memenvs.engine import Array, Dials, derived, dial, rule
from memenvs.tasks.probes import cups, shell_game
from memenvs.tasks.probes.quiz import Quiz
from memenvs.tasks.probes.shell_game import ShellDials
from memenvs.tasks.probes.turns import in_turn
from memenvs.tasks.versions import next_version, redial

CUPS = 5


@dataclass(frozen=True)
class CycleDials(Dials):
    moves: int = dial(8, "Moves of three cups.", low=1, high=4096)
    delay: int = redial(ShellDials, "delay", 0, help="Empty steps before each move.")

    rings = tuple(
        ring
        for a, b, c in itertools.combinations(range(CUPS), 3)
        for ring in ((a, b, c), (a, c, b))
    )
    width = CUPS + len(rings) + 1
    steps = ShellDials.steps

    @property
    def questions(self) -> int:
        return self.moves

    @derived
    def sent(self) -> Array:
        return cups.table_of(self.rings, CUPS)


@rule
def reset(state: Quiz, dials: CycleDials) -> None:
    cups.play(state, dials, dials.moves)


TASK = in_turn(
    next_version(
        shell_game.TASK,
        __doc__,
        name="Cycles",
        version=0,
        kind="tracking",
        reset=reset,
        **cups.shared_fields(CycleDials, "moves"),
    )
)
