"""EndlessTMaze in English."""

from __future__ import annotations

import re
from typing import ClassVar

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import counted
from memenvs.tasks.rewriting.color_cubes.rules import COLORS
from memenvs.tasks.rewriting.endless_tmaze.rules import (
    CANCEL,
    NO_COLOR,
    Action,
    MazeDials,
    sight,
)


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
            if not dials.show_junction and not dials.colors_shown:
                length += ", and you cannot see the junction: try the turn before each step forward"
        return (
            f"Pass {goal}. {self._signs()} The way to the junction is {length}. "
            "Turning too early does no harm beyond a small penalty. At the junction, the wrong "
            "turn or a step forward loses the game. Commands: forward, left, right."
        )

    def _signs(self) -> str:
        dials = self.dials
        if not dials.piled:
            return (
                "A sign at the start of each corridor says which way to turn at its junction, and "
                "only the latest sign counts."
            )
        colored = (
            " Signs have colours, and each junction names the colour that counts there: follow the "
            "latest sign of that colour, even if it was in an earlier corridor."
        )
        cancelled = (
            " When the latest sign is cancelled, it is gone for good, and the one before it"
            f"{' of that colour' if dials.colors_shown else ''} becomes the latest again."
        )
        return (
            "Signs on the way say which way to turn at a junction."
            + (colored if dials.colors_shown else " Only the latest sign counts.")
            + (cancelled if dials.depth > 1 else "")
        )

    def describe(self, observation: Observation) -> str:
        seen = sight(observation, self.dials)
        color = "" if seen.color == NO_COLOR else f"{COLORS[seen.color]} "
        steps = counted(seen.position, "step")
        place = f"{steps} down the corridor" if seen.position else "at the start of a corridor"
        text = f"You are {place}."
        if seen.sign == CANCEL:
            return f"{text} The latest {color}sign is cancelled."
        if seen.sign:
            article = "An" if color.startswith("o") else "A"
            return f"{text} {article} {color}sign points {Action(seen.sign).name.lower()}."
        if seen.junction:
            return f"{text} This is the junction." + f" Follow the {color}sign." * bool(color)
        return text

    def read(self, text: str) -> Observation:
        dials, top = self.dials, self.dials.top
        steps = re.search(r"(\d+) steps? down", text)
        numbers = [int(steps[1]) / dials.length if steps else 0]
        numbers += ["points left" in text, "points right" in text]
        numbers += [dials.show_junction and "is the junction" in text] * top.show_junction
        numbers += ["is cancelled" in text] * (top.depth > 1)
        numbers += [f" {color} sign" in text for color in COLORS[: dials.colors_shown]]
        return np.array(numbers, np.float32)
