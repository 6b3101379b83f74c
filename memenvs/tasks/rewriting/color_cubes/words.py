"""ColorCubes in English."""

from __future__ import annotations

import re
from typing import ClassVar

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import counted
from memenvs.tasks.rewriting.color_cubes.rules import (
    COLORS,
    Cell,
    CubeDials,
    mark,
    observation_size,
    sight,
)


class CubeWords(Words[CubeDials]):
    aliases: ClassVar[dict[str, str]] = {
        **{
            f"{verb} {way}": way
            for verb in ("go", "move")
            for way in ("up", "down", "left", "right")
        },
        **{way[0]: way for way in ("up", "down", "left", "right")},
        **dict.fromkeys(["c", "take", "get", "pick up", "interact", "collect cube"], "collect"),
    }

    def instructions(self) -> str:
        dials = self.dials
        told = "which cube it was" if dials.show_colors else "only the cells, not the colour"
        return (
            f"You are on a dark grid of {dials.size} rows and {dials.size} columns; row 1 is at "
            f"the top and column 1 on the left. It holds {counted(dials.cubes, 'cube')}, "
            "shown once. A target is named, once: walk to its cell and collect it. Other cubes "
            f"sometimes jump, as does a collected one, and you are told {told}. Collect "
            f"{counted(dials.phases, 'target')} to win. Collecting on any other cell loses. "
            "Commands: up, down, left, right, collect."
        )

    def describe(self, observation: Observation) -> str:
        seen = sight(observation, self.dials)
        sentences = [f"You are at {_cell(seen.agent)}."]
        verb = "is at" if len(seen.cubes) == self.dials.cubes else "jumps to"
        sentences += [
            f"The {COLORS[cube]} cube {verb} {_cell(at)}." for cube, at in seen.cubes.items()
        ]
        if seen.jump:
            sentences.append(f"A cube jumps from {_cell(seen.jump[0])} to {_cell(seen.jump[1])}.")
        if seen.target is not None:
            sentences.append(f"Your target is the {COLORS[seen.target]} cube.")
        return " ".join(sentences)

    def read(self, text: str) -> Observation:
        dials, colors = self.dials, self.dials.top.cubes
        observation = np.zeros(observation_size(dials), np.float32)
        place = {"You are": 0, "from": colors + 1, "to": colors + 2}
        place |= {color: 1 + cube for cube, color in enumerate(COLORS)}
        subject = r"(\w+) cube (?:is at|jumps to)|(You are) at|(from|to)"
        pattern = rf"(?:{subject}) row (\d+), column (\d+)"
        for *names, row, column in re.findall(pattern, text):
            cell = (int(row) - 1) * dials.size + int(column) - 1
            mark(observation, dials, place["".join(names)], cell)
        if target := re.search(r"target is the (\w+)", text):
            observation[COLORS.index(target[1]) - colors] = 1
        return observation


def _cell(cell: Cell) -> str:
    return f"row {cell[0] + 1}, column {cell[1] + 1}"
