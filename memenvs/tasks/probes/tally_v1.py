"""A balance moves up and down from zero. Now and then, when it is small: what is it?

Ending:
    After a last question, which follows between three quarters and all of `length` moves. Score is
    the share of right answers after half of `length`. Earlier ones are rewarded but not scored.

Notes:
    The gap before a question is drawn afresh, from an eighth to three eighths of the moves made so
    far, and is at least four. So no clock tells when a question comes, or how much a leak has lost.

    Each answer is drawn first, evenly and independently, and the walk is then led to it by a detour
    that grows with the gap. So every memoryless policy scores one quarter.

    A counter that saturates or leaks fails on the upper rungs, even `leaks_slowly`. One that counts
    modulo 4 succeeds, as it must wherever there are four answers in a row.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from memenvs.engine import Array, Dials, Ladder, array, below, rule
from memenvs.tasks.probes.quiz import NOTHING, VALUES, ask, doubling
from memenvs.tasks.probes.tally import LOWEST, SHORTEST_GAP, TallyDials, Walk, walk
from memenvs.tasks.probes.tally import TASK as FIRST
from memenvs.tasks.probes.turns import in_turn
from memenvs.tasks.versions import next_version, redial


@dataclass(frozen=True)
class UnevenDials(Dials):
    length: int = redial(TallyDials, "length", 16, help="The most moves in the stream.")

    width = TallyDials.width

    @property
    def questions(self) -> int:
        moves, count = self.length, 0
        while moves >= SHORTEST_GAP:
            moves, count = moves - max(SHORTEST_GAP, moves // 8), count + 1
        return count

    @property
    def steps(self) -> int:
        return self.length + self.questions


class UnevenWalk(Walk):
    asked_after: Array = array(lambda dials: dials.questions, np.int16)  # moves, the last first


@rule
def reset(state: UnevenWalk, dials: UnevenDials) -> None:
    moves, count = max(SHORTEST_GAP, dials.length - below(state, dials.length // 4 + 1)), 0
    while moves >= SHORTEST_GAP:
        state.asked_after[count] = moves
        moves -= max(SHORTEST_GAP, moves // 8) + below(state, moves // 4 + 1)
        count += 1
    balance, made = 0, 0
    for index in range(count - 1, -1, -1):
        moves, target = int(state.asked_after[index]), LOWEST + below(state, VALUES)
        walk(state, moves - made, target - balance)
        ask(state, NOTHING, target - LOWEST, 2 * moves > dials.length)
        balance, made = target, moves


TASK = in_turn(
    next_version(
        FIRST,
        __doc__,
        dials=UnevenDials,
        presets={"Easy": {"length": 4}, "Hard": {"length": 512}},
        ladder=Ladder("length", doubling(4, 512), True, lambda dials: dials.steps - 1),
        state=UnevenWalk,
        reset=reset,
    )
)
