"""Collect named cubes on a dark grid while the other cubes jump to new cells.

Question:
    Can a memory keep the latest place of each cube? On Hard, where jumps show no colour, can it
    also follow which cube has moved?

Observation:
    The agent's row and column, always. The target's colour, once, as each phase begins. The row
    and column of every cube on the first step; after that only of a cube that has just jumped.
    With `show_colors` off, a jump shows the cell that was left and the cell that was reached, and
    the player must work out which cube it was. All are one-hot.

Actions:
    Up, down, left, right, collect. Walls block the way; cubes do not.

Reward:
    1 for collecting on the target's cell. That cube then jumps, and another is named.

Ending:
    Won after the last phase; lost on collecting anywhere else, so sweeping the grid is no use.
    The time limit is 4 x `size` steps for each phase. Score is the share of phases finished.

Notes:
    The current target never jumps, but a later target may have jumped many times since the map
    was shown. Easy has one cube and one phase, and is the control that needs retention only.

    While jumps show colours, each cube has flags of its own, so nothing has to be erased. The
    control `moving_average` halves one sum of the observations on every step, and reads off each
    cube's strongest row and column. It fails only with `show_colors` off, as on the ladder above
    the default id. On the top rungs a cube waits so long to be named that a window of 64 steps,
    which solves Hard, fails too. One of 128 steps closes most of the gap.

    With one phase and one cube, a memoryless player's only notepad is the cell that its first move
    reaches, so it wins at most when the cube starts next to it: (4 - 4/size) / (size^2 - 1). The
    `reveal_chaser` control is the memoryless policy that walks towards whatever is shown and
    paces on the spot otherwise. It is why a jump shows neither the whole map nor the target.

Source:
    Inspired by Color-Cubes of Shchendrigin, Cherepanov, Kovalev and Panov, arXiv 2601.15086. Easy,
    default and Hard stand for its Trivial, Medium and Extreme. We do not have its settings: all
    sizes, the jump chance, the time limit and what an update shows are our own.
"""

import numpy as np

from memenvs.engine import Control, Ladder, Part, Structure, Task
from memenvs.tasks.rewriting.color_cubes.players import (
    LastSteps,
    MovingAverage,
    OneHop,
    RevealChaser,
    Solver,
    ceiling,
    memoryless,
)
from memenvs.tasks.rewriting.color_cubes.rules import (
    Action,
    CubeDials,
    Grid,
    observe,
    reset,
    reveal,
    score,
    step,
)
from memenvs.tasks.rewriting.color_cubes.words import CubeWords


def kind(dials: CubeDials) -> str:
    if dials.cubes == dials.phases == 1:
        return "retention"
    return "rewriting" if dials.show_colors or dials.cubes == 1 else "tracking"


TASK = Task(
    name="ColorCubes",
    family="rewriting",
    kind=kind,
    doc=__doc__,
    dials=CubeDials,
    presets={
        "Easy": {"cubes": 1, "phases": 1},
        "Hard": {"size": 7, "cubes": 5, "phases": 10, "show_colors": False},
    },
    ladder=Ladder(
        "size, cubes, phases, jump_chance, show_colors",
        [
            (3, 1, 1, 0.3, True),
            (3, 1, 3, 0.3, True),
            (3, 2, 3, 0.3, True),
            (4, 2, 3, 0.3, True),
            (4, 3, 4, 0.3, True),
            (5, 3, 5, 0.3, True),
            (5, 3, 3, 0.05, False),
            (5, 3, 4, 0.15, False),
            (5, 3, 5, 0.3, False),
            (6, 4, 8, 0.3, False),
            (7, 5, 10, 0.3, False),
            (7, 6, 18, 0.45, False),
            (8, 7, 40, 0.6, False),
            (8, 8, 44, 0.6, False),
            (8, 8, 56, 0.75, False),
        ],
        mark=0.6,
    ),
    state=Grid,
    actions=lambda dials: [action.name.lower() for action in Action],
    observation_parts=lambda dials: [
        Part("agent", (2, dials.top.size), "Its row and column, one-hot"),
        Part(
            "cubes",
            (dials.top.cubes, 2, dials.top.size),
            "The row and column of each cube that is shown",
        ),
        Part(
            "jump",
            (0 if dials.top.show_colors else 2, 2, dials.top.size),
            "The two ends of a colourless jump",
        ),
        Part("target", dials.top.cubes, "The target's colour, as a phase begins"),
    ],
    hidden_parts=lambda dials: [
        Part("cubes", (dials.top.cubes, 2, dials.top.size), "Each cube's row and column, one-hot"),
        Part("target", dials.top.cubes, "The target's colour"),
        Part("score", 1, "The score so far"),
    ],
    structure=lambda dials, parts: Structure(
        objects={"cube": np.c_[parts["cubes"].reshape(dials.cubes, -1), parts["target"]]},
        hidden={"cubes": "cube", "target": "cube"},
    ),
    time_limit=lambda dials: 4 * dials.size * dials.phases,
    max_return=lambda dials: dials.phases,
    reset=reset,
    step=step,
    observe=observe,
    reveal=reveal,
    score=score,
    solver=Solver,
    memoryless=memoryless,
    controls={
        "never_overwrite": Control(
            lambda dials: Solver(dials, overwrite=False), "the target, and where the cubes began"
        ),
        "reveal_chaser": Control(RevealChaser, "nothing"),
        "moving_average": Control(MovingAverage, "one fading sum of the observations"),
        "last_16_steps": Control(
            lambda dials: LastSteps(dials, 16), "where the cubes began, and the last 16 steps"
        ),
        "last_64_steps": Control(
            lambda dials: LastSteps(dials, 64), "where the cubes began, and the last 64 steps"
        ),
        "one_hop": Control(OneHop, "a map, but only each cube's first jump since it was collected"),
    },
    ceiling=ceiling,
    words=CubeWords,
    scene="memenvs.tasks.rewriting.color_cubes.picture:SCENE",
)
