"""A chain of T-mazes in which each new cue makes the last one wrong.

Question:
    Can a memory act on the latest cue, and not on those before it?

Observation:
    The position in the corridor over `length`, then "the cue is left" and "the cue is right".
    The cue shows only on a corridor's first cell. With `show_junction`, a fourth number is 1 at
    the junction. With `sign_chance`, later cells may carry signs too. Above a `depth` of 1 a flag
    says "cancel", and with several `cues` there is a flag for each colour.

Actions:
    Forward, left, right. A turn before the junction goes nowhere. When lengths vary and the
    junction is not shown, the only safe way to find it is to try the turn on every cell.

Reward:
    1 for the cued turn at a junction. `wrong_turn_reward` for any other turn, and for walking
    into the junction's wall.

Ending:
    Won after the last corridor; lost on any other move than the cued turn at a junction. The time
    limit is 6 x (`length` + 1) steps for each corridor. Score is corridors passed over the most
    possible. With `corridors=None` that is the number that fit in the time limit, at the mean
    length and with no step wasted, and reaching the limit with half of them passed is a success.

Notes:
    A memoryless player turns correctly half of the time, so its expected score over n corridors
    is at most (1 - 2^-n) / n. It reaches that when it can tell where junctions are.

    The control `moving_average` keeps a single number: it adds each cue as +1 or -1, halves the
    sum on every step, and turns by its sign. So the three ids do not show selective forgetting.

    The ladder does. Each colour has a pile of signs: a new one covers the last, and a cancel
    uncovers it again. A junction names the colour whose top sign counts, and piles last from one
    corridor to the next. On the top rungs that defeats fading sums, a window of 64 cells and piles
    of two. A window of 128 cells, or piles of three, close about half of the gap.

Source:
    Shchendrigin, Cherepanov, Kovalev and Panov, arXiv 2601.15086. Observation, actions, rewards
    and time limit follow the first author's code of July 2025. The paper's web page gives -1 for
    a wrong turn where that code gives -0.01, hence the dial. Unlike that code, ours is seeded by
    `reset`, and reports an ending on the last allowed step as a termination.
"""

from memenvs.engine import Control, Ladder, Part, Task
from memenvs.tasks.rewriting.endless_tmaze import players, rules
from memenvs.tasks.rewriting.endless_tmaze.rules import Action, Maze, MazeDials
from memenvs.tasks.rewriting.endless_tmaze.words import MazeWords

TASK = Task(
    name="EndlessTMaze",
    family="rewriting",
    kind=lambda dials: (
        "retention" if dials.corridors == 1 and not dials.sign_chance else "rewriting"
    ),
    doc=__doc__,
    dials=MazeDials,
    presets={
        "Easy": {"corridors": 3, "length": 5},
        "Hard": {"corridors": 20, "length": 200, "min_length": 20},
    },
    ladder=Ladder(
        "corridors, length, cues, depth, sign_chance",
        [
            (2, 2, 1, 1, 0.0),
            (3, 5, 1, 1, 0.0),
            (5, 10, 1, 1, 0.0),
            (5, 4, 1, 1, 0.5),
            (5, 4, 2, 1, 0.5),
            (8, 4, 2, 2, 0.5),
            (10, 4, 3, 2, 0.5),
            (10, 6, 3, 3, 0.5),
            (12, 8, 4, 3, 0.5),
            (16, 10, 4, 4, 0.5),
            (24, 12, 5, 4, 0.5),
            (40, 14, 6, 5, 0.5),
            (50, 16, 6, 6, 0.5),
            (60, 16, 8, 6, 0.5),
        ],
        mark=0.65,
    ),
    state=Maze,
    actions=lambda dials: [action.name.lower() for action in Action],
    observation_parts=lambda dials: [
        Part("position", 1, "Steps down the corridor, over `length`"),
        Part("cue", 2, "Left or right, on the first cell"),
        Part("junction", int(dials.top.show_junction), "1 at the junction"),
        Part("cancel", int(dials.top.depth > 1), "1 if the colour's latest sign is cancelled"),
        Part("color", dials.colors_shown, "The colour of the sign, or that the junction names"),
    ],
    hidden_parts=lambda dials: [
        Part("cue", 2, "The turn that passes this corridor: left or right"),
        Part("steps_left", 1, "To the junction, over `length`"),
        Part("score", 1, "The score so far"),
        Part(
            "piles",
            (dials.top.cues if dials.pile_places else 0, dials.top.depth, 2),
            "Each colour's signs, newest first: left or right",
        ),
    ],
    time_limit=rules.time_limit,
    max_return=rules.max_return,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    survived=rules.survived,
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={
        "never_overwrite": Control(players.NeverOverwrite, "the first cue of each colour"),
        "moving_average": Control(players.MovingAverage, "one fading sum of each colour's cues"),
        "undoing": Control(players.Undoing, "such a sum, which a cancel takes one sign off"),
        "last_64_cells": Control(lambda dials: players.LastCells(dials, 64), "the last 64 cells"),
        "last_8_signs": Control(
            lambda dials: players.LastSigns(dials, 8), "the last eight signs of each colour"
        ),
        "two_deep": Control(
            lambda dials: players.Solver(dials, depth=2), "the top two signs of each colour"
        ),
    },
    ceiling=players.ceiling,
    words=MazeWords,
    scene="memenvs.tasks.rewriting.endless_tmaze.picture:SCENE",
)
