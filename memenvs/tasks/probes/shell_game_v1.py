"""A ball is shown under one of four cups. Then two cups swap, again and again. Where is it?

Observation:
    Eleven flags: one for each cup, raised on the first step where the ball is; one for each of the
    six swaps, which are 1-2, 1-3, 1-4, 2-3, 2-4 and 3-4; and one that asks the question, raised
    with some of the swaps. With no swaps, the question is asked once, alone.

Notes:
    The ball's first cup is drawn evenly and independently of the swaps, and swaps only reorder the
    cups. So every memoryless policy scores one quarter.

    The first four swaps all ask, and so does the last. Other questions come at random, up to a
    quarter of the swaps so far apart. So on a long game, a player cannot go on from its own last
    answer with a short memory.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from memenvs.engine import Array, derived, rule
from memenvs.tasks.probes import cups
from memenvs.tasks.probes.quiz import Quiz
from memenvs.tasks.probes.shell_game import CUPS, ShellDials
from memenvs.tasks.probes.shell_game import TASK as FIRST
from memenvs.tasks.probes.turns import in_turn
from memenvs.tasks.versions import next_version


@dataclass(frozen=True)
class SwapDials(ShellDials):
    rings = tuple(itertools.combinations(range(CUPS), 2))

    @derived
    def sent(self) -> Array:
        return cups.table_of(self.rings, CUPS)


@rule
def reset(state: Quiz, dials: SwapDials) -> None:
    cups.play(state, dials, dials.swaps)


TASK = in_turn(next_version(FIRST, __doc__, reset=reset, **cups.shared_fields(SwapDials, "swaps")))
