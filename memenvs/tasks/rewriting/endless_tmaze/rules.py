"""The rules of EndlessTMaze, and the layout of its observation."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import NamedTuple

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Dials,
    Observation,
    State,
    array,
    below,
    between,
    chance,
    derived,
    dial,
    rule,
)
from memenvs.tasks.common import deal
from memenvs.tasks.rewriting.color_cubes.rules import COLORS

ENDLESS_STEPS = 1000  # the time limit when neither `corridors` nor `max_steps` is set
POSITION, CUE_LEFT, CUE_RIGHT, AT_JUNCTION = range(4)
NO_SIGN, CANCEL = 0, 3  # the other two signs are the turns that they point to
NO_COLOR = -1
SIGN, COLOR = range(2)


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
    cues: int = dial(
        1, "Colours of sign. With several, a junction names one.", low=1, high=len(COLORS)
    )
    depth: int = dial(
        1, "Signs of a colour that stay in place. Above 1, some are cancelled.", low=1, high=8
    )
    sign_chance: float = dial(0.0, "Chance of a sign on each cell along the way.", low=0, high=1)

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

    @derived
    def colors_shown(self) -> int:
        return self.top.cues if self.top.cues > 1 else 0

    @derived
    def pile_places(self) -> int:
        """Signs that the state view lists. A single one is the cue, which it has already."""
        places = self.top.cues * self.top.depth
        return places if places > 1 else 0

    @derived
    def piled(self) -> bool:
        """Whether there is more to keep than one cue for each corridor."""
        return self.pile_places > 0 or self.sign_chance > 0

    @derived
    def cancel_column(self) -> int:
        return AT_JUNCTION + self.top.show_junction

    @derived
    def color_column(self) -> int:
        return self.cancel_column + (self.top.depth > 1)


class Maze(State):
    position: int
    length: int
    cue: int  # the sign that counts for the colour last shown: at a junction, the action to take
    passed: int
    # These are empty unless `piled`.
    colors: Array = array(lambda dials: dials.top.cues * dials.piled)  # the first `cues` play
    piles: Array = array(lambda dials: (dials.top.cues * dials.piled, dials.depth))  # newest first
    here: Array = array(lambda dials: 2 * dials.piled)  # this cell's SIGN and COLOR


@rule
def post_sign(state: Maze, dials: MazeDials, color: int) -> int:
    """Cover the colour's sign with a new one, or cancel it if another lies beneath."""
    pile, last = state.piles[color], dials.depth - 1
    if last > 0 and pile[1] != NO_SIGN and chance(state, 0.5):
        for place in range(last):
            pile[place] = pile[place + 1]
        pile[last] = NO_SIGN
        return CANCEL
    for place in range(last, 0, -1):
        pile[place] = pile[place - 1]
    pile[0] = between(state, 1, 2)
    return int(pile[0])


@rule
def enter_cell(state: Maze, dials: MazeDials) -> None:
    sign, color = NO_SIGN, NO_COLOR
    if state.position == state.length:
        while color == NO_COLOR or state.piles[color, 0] == NO_SIGN:
            color = state.colors[below(state, dials.cues)]
    elif state.position == 0 or chance(state, dials.sign_chance):
        color = state.colors[below(state, dials.cues)]
        sign = post_sign(state, dials, color)
    state.here[SIGN], state.here[COLOR] = sign, color
    if color != NO_COLOR:
        state.cue = state.piles[color, 0]


@rule
def enter_corridor(state: Maze, dials: MazeDials) -> None:
    state.position = 0
    state.cue = between(state, 1, 2)
    state.length = dials.length
    if dials.shortest < dials.length:
        state.length = between(state, dials.shortest, dials.length)
    if dials.piled:
        enter_cell(state, dials)


@rule
def reset(state: Maze, dials: MazeDials) -> None:
    deal(state, state.colors)
    enter_corridor(state, dials)


@rule
def step(state: Maze, dials: MazeDials, action: int) -> tuple[float, int]:
    if state.position < state.length:
        turned = action != Action.FORWARD
        state.position += 1 - turned
        if dials.piled and not turned:
            enter_cell(state, dials)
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
    sign = state.here[SIGN] if dials.piled else (state.position == 0) * state.cue
    out[POSITION] = state.position / dials.length
    out[CUE_LEFT] = sign == Action.LEFT
    out[CUE_RIGHT] = sign == Action.RIGHT
    if dials.show_junction:
        out[AT_JUNCTION] = state.position == state.length
    if sign == CANCEL:
        out[dials.cancel_column] = 1.0
    if dials.colors_shown and state.here[COLOR] != NO_COLOR:
        out[dials.color_column + state.here[COLOR]] = 1.0


@rule
def reveal(state: Maze, dials: MazeDials, out: Observation) -> None:
    out[0] = state.cue == Action.LEFT
    out[1] = state.cue == Action.RIGHT
    out[2] = (state.length - state.position) / dials.length
    out[3] = score(state, dials)
    for place in range(dials.pile_places):
        color, level = divmod(place, dials.top.depth)
        if level < dials.depth and state.piles[color, level] != NO_SIGN:
            out[4 + 2 * place + (state.piles[color, level] == Action.RIGHT)] = 1.0


@rule
def score(state: Maze, dials: MazeDials) -> float:
    return min(1.0, state.passed / dials.most_corridors)


@rule
def survived(state: Maze, dials: MazeDials) -> bool:
    # Half, because probing for hidden junctions takes up to twice the steps; idling fails.
    return dials.endless and 2 * state.passed >= dials.most_corridors


def time_limit(dials: MazeDials) -> int:
    return ENDLESS_STEPS if dials.endless else 6 * (dials.length + 1) * dials.most_corridors


def max_return(dials: MazeDials) -> float:
    return dials.corridors or (dials.max_steps or ENDLESS_STEPS) // (dials.shortest + 1)


class Sight(NamedTuple):
    """An observation, taken apart."""

    position: int
    sign: int
    color: int  # of the sign, or the one that a junction names; NO_COLOR if none is shown
    junction: bool | None  # None where only a turn can tell


def sight(observation: Observation, dials: MazeDials) -> Sight:
    numbers = observation.tolist()
    position = round(numbers[POSITION] * dials.length)
    sign = Action.LEFT if numbers[CUE_LEFT] else Action.RIGHT if numbers[CUE_RIGHT] else NO_SIGN
    if dials.depth > 1 and numbers[dials.cancel_column]:
        sign = CANCEL
    colors = numbers[dials.color_column :]
    color = colors.index(1) if 1 in colors else NO_COLOR
    junction: bool | None = None
    if sign or position < dials.shortest:
        junction = False
    elif dials.show_junction or dials.colors_shown or position == dials.length:
        flagged = dials.show_junction and numbers[AT_JUNCTION] > 0
        junction = flagged or color != NO_COLOR or position == dials.length
    return Sight(position, sign, color, junction)


def may_be_junction(observation: Observation, dials: MazeDials) -> bool:
    return sight(observation, dials).junction is not False
