"""Watch the dancers, wait, and then go to the one that did the named dance.

Question:
    Can a memory hold a summary of each dancer's moves through a delay? Which dance matters is told
    only at the end, so all of them must be kept.

Observation:
    The stage is 9 x 9 cells, with a spot three cells from the centre in each of eight directions,
    clockwise from north. Each spot has nine flags, row by row, for where its dancer stands in the
    3 x 3 cells around it; none is raised for an empty spot. Then come one flag per row and one per
    column for the player, and one flag per dance, which names the wanted one once the show is
    over. There is no clock.

Actions:
    A step in one of the eight directions, clockwise from north, or wait. The player stands at the
    centre and cannot move until a dance is named.

Reward:
    1 for stepping onto the dancer that did the named dance.

Ending:
    The dancers take turns, with `delay` steps from each last move to the next first move or to
    the naming. Stepping onto any dancer ends the episode. Score is 1 for the right one and 0 for
    any other. The time limit allows 100 steps after the show.

Notes:
    The player is held still during the show, so its position cannot serve as a notepad. After the
    show, what is seen does not depend on who did what, so a memoryless player scores at most
    1 / `dancers`.

    The control `last_dance` keeps only that one, which is enough with two dancers. The control
    `orderless` keeps the cells that each dancer stood on but not their order, and so mixes up
    dances that differ only in their direction. The control `moving_average` keeps one fading sum of
    the observations. Each spot has flags of its own, and fading only scales them, so their
    proportions still tell the dance. Success here therefore shows no memory for a sequence.
    OrderRecall and SelectiveCopy ask for that.

Source:
    The ballet task of Lampinen and others, arXiv 2105.14039. The stage, the 13 dances, the timing
    and the reward follow their code, whose levels have 2, 4 or 8 dancers and a delay of 16 or 48.
    There the player sees pixels, dancers have a colour and a shape, and there is no wait action.
    The time limit and the dials `repertoire` and `moves` are ours.
"""

from __future__ import annotations

from memenvs.engine import Control, Ladder, Part, Structure, Task
from memenvs.tasks.recall.ballet import players, rules
from memenvs.tasks.recall.ballet.words import BalletWords

__all__ = ["TASK"]

TASK = Task(
    name="Ballet",
    family="recall",
    kind="retention",
    doc=__doc__,
    dials=rules.BalletDials,
    presets={
        "Easy": {"dancers": 2, "delay": 2, "repertoire": 4, "moves": 4},
        "Hard": {"dancers": 8, "delay": 48},
    },
    ladder=Ladder(
        "dancers, extras, moves, delay",
        [
            *((1, 1, 4, 1), (2, 0, 4, 1), (2, 0, 4, 3), (3, 0, 4, 2), (3, 0, 6, 3), (3, 0, 8, 5)),
            *((3, 0, 12, 9), (3, 0, 16, 16), (4, 0, 16, 16), (5, 0, 16, 20), (6, 0, 16, 26)),
            *((7, 0, 16, 36), (8, 0, 16, 48), (8, 0, 16, 100)),
        ],
        mark=[0.78] * 3 + [0.72] * 5 + [0.65] * 6,
    ),
    state=rules.Show,
    actions=lambda dials: [*rules.DIRECTIONS, "wait"],
    observation_parts=lambda dials: [
        Part("dancers", (rules.SPOTS, rules.PLACES), "For each spot, where its dancer stands"),
        Part("player", (2, rules.SIDE), "Its row and column, one-hot"),
        Part("named_dance", dials.repertoire, "The wanted dance, after the show"),
    ],
    hidden_parts=lambda dials: [
        Part("target", rules.SPOTS, "The spot of the wanted dancer"),
        Part("dances", (rules.SPOTS, dials.repertoire), "For each spot, its dance"),
        Part("progress", 1, "The share of the show that is over"),
    ],
    structure=lambda dials, parts: Structure(
        objects={"spot": parts["dancers"]},
        actions=[*(("step", {"spot": spot}) for spot in range(rules.SPOTS)), ("wait", {})],
        hidden={"target": "spot", "dances": "spot"},
    ),
    time_limit=lambda dials: dials.show_steps + 100,
    max_return=lambda dials: 1.0,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    mask=rules.mask,
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={
        "moving_average": Control(players.MovingAverage, "one fading sum of the observations"),
        "last_dance": Control(
            lambda dials: players.Solver(dials, only_last=True), "the last dance"
        ),
        "orderless": Control(
            lambda dials: players.Solver(dials, ordered=False),
            "the cells that each dancer stood on, in no order",
        ),
    },
    ceiling=lambda dials: 1 / dials.cast,
    words=BalletWords,
    scene="memenvs.tasks.recall.ballet.picture:SCENE",
)
