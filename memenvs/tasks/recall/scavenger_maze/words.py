"""ScavengerMaze in English, with the window drawn in characters."""

from __future__ import annotations

import re
from typing import ClassVar

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import join
from memenvs.tasks.recall.scavenger_maze.players import objects_in, wanted_in
from memenvs.tasks.recall.scavenger_maze.rules import COLOURS, WAYS, HuntDials, strides

LETTERS = "".join(colour[0].upper() for colour in COLOURS)


class HuntWords(Words[HuntDials]):
    aliases: ClassVar[dict[str, str]] = {
        alias: way for way in WAYS for alias in (way[0], f"go {way}", f"move {way}")
    }

    def instructions(self) -> str:
        dials = self.dials
        objects = join(
            f"{colour} ({letter})"
            for colour, letter in zip(COLOURS[: dials.top.objects], LETTERS, strict=False)
        )
        among = "" if dials.objects == dials.top.objects else ", from among these"
        turning = (
            "The view never turns."
            if dials.compass
            else "The view turns with you: after each move, the way that you went is up."
        )
        return (
            f"You are in a maze of {dials.size} by {dials.size} tiles with {dials.objects} "
            f"objects{among}: {objects}. Step onto the one that is asked for, and another is asked "
            "for. Nothing in the maze moves. "
            f"Reach as many as you can in {dials.all_moves} moves. You "
            f"see the tiles around you: @ is you, # a wall and . the floor. {turning} "
            f"Commands: {', '.join(WAYS)}."
        )

    def describe(self, observation: Observation) -> str:
        dials = self.dials
        window, centre = dials.window, dials.window**2 // 2
        marks = ["#" if wall else "." for wall in observation[: window**2]]
        underfoot = ""
        for thing, sight in objects_in(observation, dials).items():
            marks[sight] = LETTERS[thing]
            if sight == centre:
                underfoot = f"You stand on the {COLOURS[thing]} object. "
        marks[centre] = "@"
        rows = (" ".join(marks[start : start + window]) for start in range(0, window**2, window))
        ways = (
            way
            for way, stride in zip(WAYS, strides(window), strict=True)
            if marks[centre + stride] != "#"
        )
        return "\n".join(rows) + (
            f"\n{underfoot}You can go {join(ways, 'or')}. "
            f"Find the {COLOURS[wanted_in(observation, dials)]} object."
        )

    def read(self, text: str) -> Observation:
        dials = self.dials
        area = dials.window**2
        observation = np.zeros(dials.wanted_start + dials.top.objects, np.float32)
        rows = re.findall(r"^(?:[#.@A-Z] )+[#.A-Z]$", text, re.MULTILINE)
        for sight, mark in enumerate("".join(rows).replace(" ", "")):
            observation[sight] = mark == "#"
            if mark in LETTERS:
                observation[(1 + LETTERS.index(mark)) * area + sight] = 1
        if underfoot := re.search(r"You stand on the (\w+)", text):
            observation[(1 + COLOURS.index(underfoot[1])) * area + area // 2] = 1
        if wanted := re.search(r"Find the (\w+)", text):
            observation[dials.wanted_start + COLOURS.index(wanted[1])] = 1
        return observation
