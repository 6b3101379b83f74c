"""A marked cue, then unmarked items of the same kind, then: what was the cue?

Question:
    How far beyond the delays of its training can a memory hold one item, while others stream past?

Ending:
    After `questions` rounds, each with a fresh cue. Score is the share of questions answered right.

Notes:
    Each delay is drawn afresh, from above half of `delay` up to all of it. So only the mark tells
    which item is the cue, and no count of steps does.

    Every colour is drawn evenly and independently. All questions look the same, so every
    memoryless policy scores one quarter. So does any player that sees only half of `delay`.

    The exam trains on a `delay` of 4, 8 and 16, and on no rung of the ladder. A trace that fades is
    enough for those. `fading_sums` passes while float32 can hold its trace.

Source:
    After the flip-flop task (arXiv 2306.00946), with four values.
"""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import Ladder, Observation, below, rule
from memenvs.engine.words import counted
from memenvs.tasks.probes.distraction import TASK as FIRST
from memenvs.tasks.probes.distraction import DistractionDials, DistractionWords
from memenvs.tasks.probes.quiz import MARK, NOTHING, VALUES, Quiz, ask, doubling, seen, show
from memenvs.tasks.probes.turns import in_turn
from memenvs.tasks.versions import next_version, redial


@dataclass(frozen=True)
class DelayDials(DistractionDials):
    delay: int = redial(DistractionDials, "delay", 16, help="The most steps from cue to question.")
    questions: int = redial(DistractionDials, "questions", 2)


@rule
def reset(state: Quiz, dials: DelayDials) -> None:
    for _ in range(dials.questions):
        cue = below(state, VALUES)
        show(state, cue, MARK)
        for _ in range(dials.delay // 2 + below(state, (dials.delay + 1) // 2)):
            show(state, below(state, VALUES), NOTHING)
        ask(state, NOTHING, cue, True)


@rule
def reveal(state: Quiz, dials: DelayDials, out: Observation) -> None:
    time = seen(state) - 1
    while state.flags[time, 1] != MARK:
        time -= 1
    out[state.flags[time, 0]] = 1.0


class DelayWords(DistractionWords):
    def explain(self) -> str:
        return (
            "You are shown one card a turn. Remember the colour of the latest marked card: you "
            f"are asked for it within {counted(self.dials.delay, 'turn')}."
        )


TASK = in_turn(
    next_version(
        FIRST,
        __doc__,
        dials=DelayDials,
        presets={"Easy": {"delay": 4}, "Hard": {"delay": 1024}},
        ladder=Ladder(
            "delay", doubling(32, 1024), reach=lambda dials: dials.delay, trained=doubling(4, 16)
        ),
        reset=reset,
        reveal=reveal,
        words=DelayWords,
    )
)
