"""Ballet's stage, dances, dials and rules."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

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
    derived,
    dial,
    rule,
)
from memenvs.tasks.common import deal

DIRECTIONS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
STEPS = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])
SPOTS = WAIT = len(DIRECTIONS)  # spot i lies in direction i, and action i steps that way
SIDE = 9
CENTRE = SIDE // 2
SPOT_CELLS = CENTRE + 3 * STEPS  # row and column

DANCES = {  # each digit is a direction
    "clockwise circle": "0244660022446602",
    "anticlockwise circle": "0644220066442206",
    "up and down": "0440" * 4,
    "left and right": "2662" * 4,
    "falling diagonal": "7337" * 4,
    "rising diagonal": "1551" * 4,
    "clockwise plus": "04264062" * 2,
    "anticlockwise plus": "04624026" * 2,
    "clockwise cross": "15375173" * 2,
    "anticlockwise cross": "73513715" * 2,
    "zee": "1662251552266151",
    "chevron down": "7431051514570373",
    "chevron up": "3075415150134737",
}
PLACES = 9  # the 3 x 3 cells around a spot, row by row
HOME = 4
# ROUTINES[dance, k] is the dancer's place after k + 1 moves.
ROUTINES = np.array(
    [HOME + np.cumsum(STEPS[list(map(int, moves))] @ (3, 1)) for moves in DANCES.values()]
)

# Where each part of the observation begins, after the places of the spots.
ROW = SPOTS * PLACES
COLUMN = ROW + SIDE
NAME = COLUMN + SIDE


@dataclass(frozen=True)
class BalletDials(Dials):
    dancers: int = dial(
        3, "Dancers who take a turn, each with a different dance.", low=1, high=SPOTS
    )
    delay: int = dial(16, "Steps from a dance's last move to what comes next.", low=1, high=10_000)
    repertoire: int = dial(len(DANCES), "Dances to draw from.", low=2, high=len(DANCES))
    moves: int = dial(
        16, "Moves of each dance that are shown. A dancer cut short jumps home.", low=4, high=16
    )
    extras: int = dial(0, "More dancers, who stand still throughout.", low=0, high=SPOTS - 1)

    def check(self) -> None:
        if not 2 <= self.cast <= SPOTS:
            raise ValueError(
                f"dancers + extras must be from 2 to {SPOTS}, not {self.dancers} + {self.extras}"
            )
        if self.repertoire < self.dancers:
            raise ValueError(
                f"repertoire must be at least dancers ({self.dancers}), not {self.repertoire}"
            )

    @derived
    def cast(self) -> int:
        """All who stand on the stage."""
        return self.dancers + self.extras

    @derived
    def turn_steps(self) -> int:
        """From one dancer's first move to the next one's."""
        return self.moves - 1 + self.delay

    @derived
    def show_steps(self) -> int:
        return self.dancers * self.turn_steps


class Show(State):
    frame: int  # stops at the end of the show
    row: int
    column: int
    target: int  # a dancer
    correct: bool
    # Dancer i goes on in turn i, stands on spots[i] and does dances[i]. The extras' spots follow.
    spots: Array = array(lambda dials: SPOTS)
    dances: Array = array(lambda dials: dials.repertoire)


@rule
def reset(state: Show, dials: BalletDials) -> None:
    deal(state, state.spots)
    deal(state, state.dances)
    state.target = below(state, dials.dancers)
    state.row = state.column = CENTRE


@rule
def step(state: Show, dials: BalletDials, action: int) -> tuple[float, int]:
    if state.frame < dials.show_steps:
        state.frame += 1
        return 0.0, PLAYING
    if action == WAIT or not on_stage(state.row, state.column, action):
        return 0.0, PLAYING
    state.row += STEPS[action, 0]
    state.column += STEPS[action, 1]
    for dancer in range(dials.cast):
        spot = state.spots[dancer]
        if state.row == SPOT_CELLS[spot, 0] and state.column == SPOT_CELLS[spot, 1]:
            state.correct = dancer == state.target
            return (1.0, WON) if state.correct else (0.0, LOST)
    return 0.0, PLAYING


@rule
def on_stage(row: int, column: int, direction: int) -> bool:
    """Whether a step from this cell stays on the stage."""
    return bool(0 <= row + STEPS[direction, 0] < SIDE and 0 <= column + STEPS[direction, 1] < SIDE)


@rule
def observe(state: Show, dials: BalletDials, out: Observation) -> None:
    turn, beat = divmod(state.frame, dials.turn_steps)
    for dancer in range(dials.cast):
        dancing = dancer == turn < dials.dancers and beat < dials.moves
        place = ROUTINES[state.dances[dancer], beat] if dancing else HOME
        out[state.spots[dancer] * PLACES + place] = 1.0
    out[ROW + state.row] = 1.0
    out[COLUMN + state.column] = 1.0
    out[NAME + state.dances[state.target]] = state.frame == dials.show_steps


@rule
def mask(observation: Observation, dials: BalletDials, out: Array) -> None:
    named = False
    for dance in range(dials.repertoire):
        named |= observation[NAME + dance] > 0
    row = column = 0
    for line in range(SIDE):
        row += line * (observation[ROW + line] > 0)
        column += line * (observation[COLUMN + line] > 0)
    for direction in range(SPOTS):
        out[direction] = named and on_stage(row, column, direction)
    out[WAIT] = not named


@rule
def reveal(state: Show, dials: BalletDials, out: Observation) -> None:
    out[state.spots[state.target]] = 1.0
    for dancer in range(dials.dancers):
        out[SPOTS + state.spots[dancer] * dials.repertoire + state.dances[dancer]] = 1.0
    out[SPOTS * (dials.repertoire + 1)] = state.frame / dials.show_steps


@rule
def score(state: Show, dials: BalletDials) -> float:
    return 1.0 if state.correct else 0.0
