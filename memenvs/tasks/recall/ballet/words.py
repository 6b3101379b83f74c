"""Ballet in English."""

from __future__ import annotations

import re
from typing import ClassVar

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import join
from memenvs.tasks.recall.ballet.players import scene_in
from memenvs.tasks.recall.ballet.rules import (
    CENTRE,
    COLUMN,
    DANCES,
    DIRECTIONS,
    HOME,
    NAME,
    PLACES,
    ROUTINES,
    ROW,
    SIDE,
    BalletDials,
)

# Other words than the spots', so that "the north dancer" and its pose cannot be confused.
POSES = (
    *("up-left", "up", "up-right"),
    *("left", "home", "right"),
    *("down-left", "down", "down-right"),
)
_SHORT = ("n", "ne", "e", "se", "s", "sw", "w", "nw")


class BalletWords(Words[BalletDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["z", "watch", "next", "continue"], "wait"),
        **{
            verb + spelling: direction
            for direction, short in zip(DIRECTIONS, _SHORT, strict=True)
            for spelling in (
                short,
                direction,
                *(re.sub("(?<=th)(?=.)", gap, direction) for gap in " -"),
            )
            for verb in ("", "go ", "move ", "step ")
        },
    }

    def instructions(self) -> str:
        dials = self.dials
        dances = "\n".join(
            f"{name}: {', '.join(POSES[place] for place in routine[: dials.moves])}"
            for name, routine in zip(list(DANCES)[: dials.repertoire], ROUTINES, strict=False)
        )
        who = f"{dials.dancers} of them will" if dials.extras else "One after another they"
        return (
            f"You stand at row {CENTRE + 1}, column {CENTRE + 1} of a stage of {SIDE} by {SIDE} "
            f"cells; row 1 is the north and column 1 the west. {dials.cast} dancers stand three "
            f"steps from you, each in a different direction. {who} dance, and you "
            "cannot move. Then a dance is named: step onto the dancer that did it. Stepping onto "
            f"any other loses the game. Commands: wait, {', '.join(DIRECTIONS)}. These are the "
            f"dances, as a dancer's pose on each turn:\n{dances}"
        )

    def describe(self, observation: Observation) -> str:
        scene = scene_in(observation)
        text = f"The dancers' spots are {join(DIRECTIONS[spot] for spot in scene.places)}."
        if scene.dance is not None:
            return (
                f"{text} You are at row {scene.row + 1}, column {scene.column + 1}. "
                f"Go to the dancer that did the {list(DANCES)[scene.dance]}."
            )
        for spot, place in scene.places.items():
            if place != HOME:
                return f"{text} The {DIRECTIONS[spot]} dancer's pose is {POSES[place]}."
        return f"{text} Every dancer's pose is home."

    def read(self, text: str) -> Observation:
        observation = np.zeros(NAME + self.dials.repertoire, np.float32)
        poses = dict(re.findall(r"The (\w+) dancer's pose is ([a-z-]+)", text))
        spots = re.search(r"spots are ([a-z, ]+)\.", text)
        for spot in re.split(", | and ", spots[1]) if spots else ():
            observation[DIRECTIONS.index(spot) * PLACES + POSES.index(poses.get(spot, "home"))] = 1
        row = column = CENTRE
        if choice := re.search(
            r"row (\d), column (\d)\. Go to the dancer that did the (.+)\.", text
        ):
            row, column = int(choice[1]) - 1, int(choice[2]) - 1
            observation[NAME + list(DANCES).index(choice[3])] = 1
        observation[[ROW + row, COLUMN + column]] = 1
        return observation
