"""A chain of T-mazes in which each new cue makes the last one wrong.

Question:
    Can a memory act on the latest cue, and not on those before it?

Observation:
    The position in the corridor over `length`, then "the cue is left" and "the cue is right".
    The cue shows only on a corridor's first cell. With `show_junction`, a fourth number is 1 at
    the junction.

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
    sum on every step, and turns by its sign. So success here does not show selective forgetting.
    Overwrite, a probe, asks for that.

Source:
    Shchendrigin, Cherepanov, Kovalev and Panov, arXiv 2601.15086. Observation, actions, rewards
    and time limit follow the first author's code of July 2025. The paper's web page gives -1 for
    a wrong turn where that code gives -0.01, hence the dial. Unlike that code, ours is seeded by
    `reset`, and reports an ending on the last allowed step as a termination.
"""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Control,
    Dials,
    Observation,
    Part,
    State,
    Task,
    Words,
    between,
    derived,
    dial,
    rule,
)
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted
from memenvs.render import style
from memenvs.render.blocks import (
    AGENT,
    EMPTY,
    FOG,
    Beside,
    Block,
    Board,
    Meter,
    Tile,
    cards,
    described,
)
from memenvs.render.scenes import Scene
from memenvs.render.stencil import Stencil
from memenvs.tasks.common import FadingSum

ENDLESS_STEPS = 1000  # the time limit when neither `corridors` nor `max_steps` is set
POSITION, CUE_LEFT, CUE_RIGHT, AT_JUNCTION = range(4)


class Action(enum.IntEnum):
    FORWARD = 0
    LEFT = 1
    RIGHT = 2


@dataclass(frozen=True)
class MazeDials(Dials):
    corridors: int | None = dial(
        5,
        f"Corridors to pass. None goes on until `max_steps` ({ENDLESS_STEPS:,} if that is None).",
        low=1,
        high=1000,
    )
    length: int = dial(10, "Steps from a cue to its junction.", low=1, high=10_000)
    min_length: int | None = dial(
        None,
        "Draw each corridor's length from this to `length`. None is fixed.",
        low=1,
        high=10_000,
    )
    wrong_turn_reward: float = dial(-0.01, "Reward for a wrong move.", low=-10.0, high=0.0)
    show_junction: bool = dial(False, "Add a flag that marks the junction.")

    def check(self) -> None:
        if self.shortest > self.length:
            raise ValueError(
                f"min_length must be at most length ({self.length}), not {self.shortest}"
            )

    @derived
    def shortest(self) -> int:
        return self.length if self.min_length is None else self.min_length

    @derived
    def endless(self) -> bool:
        return self.corridors is None

    @derived
    def most_corridors(self) -> int:
        if self.corridors is not None:
            return self.corridors
        mean_steps = (self.shortest + self.length) / 2 + 1
        return max(1, int((self.max_steps or ENDLESS_STEPS) / mean_steps))


class Maze(State):
    position: int
    length: int
    cue: int  # the action that passes this corridor's junction
    passed: int


@rule
def enter_corridor(state: Maze, dials: MazeDials) -> None:
    state.position = 0
    state.cue = between(state, 1, 2)
    state.length = dials.length
    if dials.shortest < dials.length:
        state.length = between(state, dials.shortest, dials.length)


@rule
def step(state: Maze, dials: MazeDials, action: int) -> tuple[float, int]:
    if state.position < state.length:
        turned = action != Action.FORWARD
        state.position += 1 - turned
        return 0.0 + turned * dials.wrong_turn_reward, PLAYING  # no branch to mispredict; no -0.0
    if action != state.cue:
        return dials.wrong_turn_reward, LOST
    state.passed += 1
    if state.passed == dials.most_corridors and not dials.endless:
        return 1.0, WON
    enter_corridor(state, dials)  # the old cue is now misleading
    return 1.0, PLAYING


@rule
def observe(state: Maze, dials: MazeDials, out: Observation) -> None:
    out[POSITION] = state.position / dials.length
    out[CUE_LEFT] = (state.position == 0) & (state.cue == Action.LEFT)
    out[CUE_RIGHT] = (state.position == 0) & (state.cue == Action.RIGHT)
    if dials.show_junction:
        out[AT_JUNCTION] = state.position == state.length


@rule
def reveal(state: Maze, dials: MazeDials, out: Observation) -> None:
    out[0] = state.cue == Action.LEFT
    out[1] = state.cue == Action.RIGHT
    out[2] = (state.length - state.position) / dials.length
    out[3] = score(state, dials)


@rule
def score(state: Maze, dials: MazeDials) -> float:
    return min(1.0, state.passed / dials.most_corridors)


@rule
def survived(state: Maze, dials: MazeDials) -> bool:
    # Half, because probing for hidden junctions takes up to twice the steps; idling fails.
    return dials.endless and 2 * state.passed >= dials.most_corridors


def position_in(observation: Observation, dials: MazeDials) -> int:
    return round(float(observation[POSITION]) * dials.length)


def cue_in(observation: Observation) -> Action | None:
    if observation[CUE_LEFT] or observation[CUE_RIGHT]:
        return Action.LEFT if observation[CUE_LEFT] else Action.RIGHT
    return None


def may_be_junction(observation: Observation, dials: MazeDials) -> bool:
    if dials.show_junction:
        return bool(observation[AT_JUNCTION])
    return position_in(observation, dials) >= dials.shortest


class Solver:
    """Keeps the latest cue, and tries it once on each cell that may be the junction."""

    def __init__(self, dials: MazeDials, overwrite: bool = True) -> None:
        self.dials = dials
        self.overwrite = overwrite
        self.cue: Action | None = None
        self.tried = False

    def act(self, observation: Observation) -> int:
        if self.cue is None or self.overwrite:
            self.cue = cue_in(observation) or self.cue
        self.tried = not self.tried and may_be_junction(observation, self.dials)
        return self.cue if self.tried and self.cue else Action.FORWARD


class MovingAverage(Solver):
    """Takes its cue from the sign of one number, which halves on every step."""

    def __init__(self, dials: MazeDials) -> None:
        super().__init__(dials, overwrite=False)
        self.trace = FadingSum(0.5)

    def act(self, observation: Observation) -> int:
        leaning = self.trace.add(observation.item(CUE_LEFT) - observation.item(CUE_RIGHT))
        self.cue = Action.LEFT if leaning > 0 else Action.RIGHT
        return super().act(observation)


def memoryless(observation: Observation, dials: MazeDials, random: np.random.Generator) -> int:
    """Guesses the turn. Where the junction is uncertain, it trades probing against the clock."""
    if not may_be_junction(observation, dials):
        return Action.FORWARD
    cells_left = dials.length - position_in(observation, dials)
    if cells_left and not dials.show_junction and random.random() < _walking_chance(dials):
        return Action.FORWARD
    return Action.LEFT


def _walking_chance(dials: MazeDials) -> float:
    # A memoryless player seldom passes two corridors, so it can spend the whole time limit on
    # about that many. Each step forward on an uncertain cell risks the junction's wall.
    uncertain_cells = (dials.length - dials.shortest) / 2
    return min(0.5, (uncertain_cells / (dials.max_steps or time_limit(dials))) ** 0.5 / 2)


def ceiling(dials: MazeDials) -> float:
    return float((1 - 2.0**-dials.most_corridors) / dials.most_corridors)


def time_limit(dials: MazeDials) -> int:
    return ENDLESS_STEPS if dials.endless else 6 * (dials.length + 1) * dials.most_corridors


def max_return(dials: MazeDials) -> float:
    return dials.corridors or (dials.max_steps or ENDLESS_STEPS) // (dials.shortest + 1)


class MazeWords(Words[MazeDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["f", "go forward", "walk", "walk forward", "move forward"], "forward"),
        **dict.fromkeys(["l", "turn left", "go left"], "left"),
        **dict.fromkeys(["r", "turn right", "go right"], "right"),
    }

    def instructions(self) -> str:
        dials = self.dials
        goal = (
            counted(dials.corridors, "corridor") if dials.corridors else "corridor after corridor"
        )
        length = counted(dials.length, "step")
        if dials.shortest < dials.length:
            length = f"{dials.shortest} to {length}"
            if not dials.show_junction:
                length += ", and you cannot see the junction: try the turn before each step forward"
        return (
            f"Pass {goal}. A sign at the start of each corridor says which way to turn at its "
            f"junction, and only the latest sign counts. The way to the junction is {length}. "
            "Turning too early does no harm beyond a small penalty. At the junction, the wrong "
            "turn or a step forward loses the game. Commands: forward, left, right."
        )

    def describe(self, observation: Observation) -> str:
        if cue := cue_in(observation):
            return f"You are at the start of a corridor. A sign points {cue.name.lower()}."
        dials = self.dials
        position = position_in(observation, dials)
        text = f"You are {counted(position, 'step')} down the corridor."
        visible = may_be_junction(observation, dials) and dials.show_junction
        return f"{text} This is the junction." if visible or position == dials.length else text

    def read(self, text: str) -> Observation:
        steps = re.search(r"(\d+) steps? down", text)
        numbers = [int(steps[1]) / self.dials.length if steps else 0]
        numbers += ["points left" in text, "points right" in text, "is the junction" in text]
        return np.array(numbers[: 3 + self.dials.show_junction], np.float32)


# The picture. The corridor runs up the page to its junction.
MOST_CELLS = 16  # a longer corridor is drawn to scale
SIGNS = {
    Action.LEFT: Tile("left", style.BLUE, caption="left"),
    Action.RIGHT: Tile("right", style.ORANGE, caption="right"),
}


def _corridor(position: int, length: int, floor: Tile, arms: tuple[Tile, Tile]) -> Board:
    cells = min(length, MOST_CELLS)
    here = position * cells // length
    path = [AGENT if cell == here else floor for cell in range(cells, -1, -1)]
    junction = [arms[0], floor, path[0], floor, arms[1]]
    stem = ([None, None, tile, None, None] for tile in path[1:])
    return Board([junction, *stem], side=min(40, 270 // (cells + 1)))


def seen(setup: Setup, observation: Observation) -> list[Block]:
    cue = cue_in(observation)
    position = position_in(observation, setup.dials)
    sign = cards([SIGNS[cue] if cue else FOG._replace(caption="none")], "Sign", side=120)
    corridor = _corridor(position, setup.dials.length, FOG, (FOG, FOG))
    return [Beside([corridor], [sign], share=0.58), described(setup, observation)]


def truth(setup: Setup, state: Any) -> list[Block]:
    way_on, dead_end = Tile("tick", style.GREEN), Tile("wrong", style.RED)
    arms = (way_on, dead_end) if state.cue == Action.LEFT else (dead_end, way_on)
    sign = cards([SIGNS[Action(state.cue)]], "The latest sign", side=120)
    passed = Meter("Corridors passed", state.passed, setup.dials.most_corridors)
    corridor = _corridor(state.position, state.length, EMPTY, arms)
    return [Beside([corridor], [sign], share=0.58), passed]


def stencil(setup: Setup) -> Stencil:
    sheet = Stencil()
    sheet.flag(CUE_LEFT, (1, 1, 16, 16), style.CYAN, "left")
    sheet.flag(CUE_RIGHT, (1, 19, 16, 16), style.ORANGE, "right")
    sheet.bar(POSITION, (22, 0, 10, 30))
    if setup.dials.show_junction:
        sheet.flag(AT_JUNCTION, (18, 31, 18, 5), style.GREEN)
    return sheet


TASK = Task(
    name="EndlessTMaze",
    family="rewriting",
    kind=lambda dials: "retention" if dials.corridors == 1 else "rewriting",
    doc=__doc__,
    dials=MazeDials,
    presets={
        "Easy": {"corridors": 3, "length": 5},
        "Hard": {"corridors": 20, "length": 200, "min_length": 20},
    },
    state=Maze,
    actions=lambda dials: [action.name.lower() for action in Action],
    observation_parts=lambda dials: [
        Part("position", 1, "Steps down the corridor, over `length`"),
        Part("cue", 2, "Left or right, on the first cell"),
        Part("junction", int(dials.show_junction), "1 at the junction"),
    ],
    hidden_parts=lambda dials: [
        Part("cue", 2, "The turn that passes this corridor: left or right"),
        Part("steps_left", 1, "To the junction, over `length`"),
        Part("score", 1, "The score so far"),
    ],
    time_limit=time_limit,
    max_return=max_return,
    reset=enter_corridor,
    step=step,
    observe=observe,
    reveal=reveal,
    score=score,
    survived=survived,
    solver=Solver,
    memoryless=memoryless,
    controls={
        "never_overwrite": Control(lambda dials: Solver(dials, overwrite=False), "the first cue"),
        "moving_average": Control(MovingAverage, "one fading sum of the cues"),
    },
    ceiling=ceiling,
    words=MazeWords,
    scene=Scene(seen, truth, stencil),
)
