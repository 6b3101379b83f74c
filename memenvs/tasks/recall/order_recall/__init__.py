"""A long sequence goes by, and then pairs of its segments are shown: which came first?

Question:
    Does a memory keep when things happened, and not only what they were?

Observation:
    While the sequence runs, one flag per symbol for the current one, then a flag that marks the
    first symbol of a segment. After those comes the question: the left segment and the right
    one, each as one group of symbol flags per place. There is no clock.

Actions:
    Wait, or answer that the left or the right segment came first. The sequence runs on whatever
    the action, and a question stays until it is answered.

Reward:
    +1 for a right answer and -1 for a wrong one.

Ending:
    After the last question; won if every answer was right. Score is the share of right answers.
    The time limit is twice the steps that are needed, and 10 more.

Notes:
    No segment occurs twice, so every question has one answer. A fair coin puts the earlier segment
    on the left or the right. That balances the answers without letting a player count them off.
    The reverse order of the segments is just as likely as the true one, so a player that has not
    kept the sequence scores one half, whether or not it remembers the questions.

    The control `fading_trace` keeps one decaying number per symbol. That is enough when segments
    are single symbols, as in Easy, and not when they share symbols. The control `last_4_segments`
    keeps those and nothing older. On the default id every question has a segment near an end, so
    `both_ends` solves it. Hard and the ladder's top rungs defeat all of these.

Source:
    Inspired by SORT, the sequence order recall task of arXiv 2410.08133, which asks this of
    language models about excerpts of books. Here the symbols are random, and the segments that
    are asked about start at marked places.
"""

from __future__ import annotations

from memenvs.engine import Control, Ladder, Part, Task
from memenvs.tasks.recall.order_recall import players, rules
from memenvs.tasks.recall.order_recall.words import OrderWords

TASK = Task(
    name="OrderRecall",
    family="recall",
    kind="order",
    doc=__doc__,
    dials=rules.OrderDials,
    presets={
        "Easy": {"length": 6, "distance": 2, "symbols": 6},
        "Hard": {"length": 128, "distance": 8, "symbols": 8, "segment": 4, "questions": 16},
    },
    ladder=Ladder(
        "length, distance, spread, symbols, segment, questions",
        [
            (2, 1, 0, 4, 1, 1),
            (3, 1, 1, 4, 1, 3),
            (4, 1, 2, 4, 1, 5),
            (3, 1, 1, 4, 2, 3),
            (4, 2, 1, 4, 2, 4),
            (6, 3, 1, 4, 2, 6),
            (8, 4, 0, 4, 2, 6),
            (10, 4, 0, 4, 2, 9),
            (12, 4, 0, 4, None, 12),
            (16, 4, 0, 5, 2, 12),
            (24, 4, 0, 6, 2, 16),
            (32, 4, 0, 6, 3, 16),
            (48, 4, 0, 8, 3, 16),
            (80, 6, 0, 8, 3, 16),
            (128, 8, 0, 8, 4, 16),
        ],
        mark=0.76,
    ),
    state=rules.Order,
    actions=lambda dials: [action.name.lower() for action in rules.Action],
    observation_parts=lambda dials: [
        Part("symbol", dials.top.symbols, "The symbol that is going by, one-hot"),
        Part("new_segment", 1, "1 on the first symbol of a segment"),
        Part("left", (dials.top.width, dials.top.symbols), "The question's left segment"),
        Part("right", (dials.top.width, dials.top.symbols), "The question's right segment"),
    ],
    hidden_parts=lambda dials: [
        Part("progress", 1, "The share of the sequence that has gone by"),
        Part("answered", 1, "The share of the questions that are answered"),
        Part("places", 2, "Where the left and the right segment stood, from 0 to 1"),
        Part("left_first", 1, "1 if the left segment came first"),
    ],
    time_limit=lambda dials: 2 * (dials.showing_steps + dials.questions) + 10,
    max_return=lambda dials: dials.questions,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    mask=rules.mask,
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={
        "fading_trace": Control(players.FadingTrace, "one fading number for each symbol"),
        "last_4_segments": Control(
            lambda dials: players.Solver(dials, span=4), "the last four segments"
        ),
        "both_ends": Control(
            lambda dials: players.BothEnds(dials, 4), "the first four segments and the last four"
        ),
        "time_sums": Control(players.TimeSums, "one number for each symbol in each place"),
    },
    ceiling=lambda dials: 0.5,
    words=OrderWords,
    scene="memenvs.tasks.recall.order_recall.picture:SCENE",
)
