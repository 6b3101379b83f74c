"""Pairs of a key and a colour are shown once. Then each key's colour is asked for.

Notes:
    Each episode draws its keys afresh. Colours are drawn evenly and independently, of the keys and
    of each other. So every memoryless policy scores one quarter, and nothing can be learnt by
    elimination.

    There are four times as many keys as the exam's network is wide, so it cannot give each key a
    direction of its own. Nothing has to be erased: `plain_sums` passes, with four numbers a key.
"""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import Ladder
from memenvs.tasks.probes.keyed_recall import TASK as FIRST
from memenvs.tasks.probes.keyed_recall import RecallDials
from memenvs.tasks.probes.quiz import doubling
from memenvs.tasks.probes.turns import in_turn
from memenvs.tasks.versions import next_version, redial


@dataclass(frozen=True)
class ManyKeys(RecallDials):
    keys: int = redial(RecallDials, "keys", 256)


TASK = in_turn(
    next_version(
        FIRST,
        __doc__,
        dials=ManyKeys,
        presets={"Easy": {"pairs": 2}, "Hard": {"pairs": 256}},
        ladder=Ladder("pairs", doubling(1, 256), reach=lambda dials: dials.steps - 1),
    )
)
