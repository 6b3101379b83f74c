"""The text view: a few sentences and a small map in characters."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from memenvs.engine import Array, Observation, Words
from memenvs.engine.words import counted
from memenvs.tasks.multiagent.lifelong_pathfinding.players import places_in
from memenvs.tasks.multiagent.lifelong_pathfinding.rules import write_goal, write_place
from memenvs.tasks.multiagent.lifelong_pathfinding.world import ROW, GridDials, cell_at


class GridWords(Words[GridDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["z", "stay"], "wait"),
        **dict.fromkeys(["u", "north", "go up", "move up"], "up"),
        **dict.fromkeys(["d", "south", "go down", "move down"], "down"),
        **dict.fromkeys(["l", "west", "go left", "move left"], "left"),
        **dict.fromkeys(["r", "east", "go right", "move right"], "right"),
    }

    def __init__(self, dials: GridDials, action_names: Sequence[str]) -> None:
        super().__init__(dials, action_names)
        self.max_length += dials.reveal_map * (dials.area + dials.height)

    def instructions(self) -> str:
        dials = self.dials
        shown = "" if dials.reveal_goals else " Each goal is told once only."
        return (
            f"You are on a grid of {counted(dials.height, 'row')} and "
            f"{counted(dials.width, 'column')}, counted from 1 at the top left, with "
            f"{counted(dials.agents - 1, 'other agent')}. Reach as many goals as you can in "
            f"{counted(dials.horizon, 'step')}; each arrival brings a new one.{shown} In the "
            "picture of your surroundings, @ is you, A another agent, # a wall and . a free cell. "
            "Agents cannot share a cell or swap places. Commands: up, down, left, right, wait."
        )

    def describe(self, observation: Observation) -> str:
        dials = self.dials
        here, goal = places_in(observation, dials)
        text = f"You are at row {here[0] + 1}, column {here[1] + 1}."
        if goal is not None:
            text += f" Your goal is row {goal[0] + 1}, column {goal[1] + 1}."
        walls, agents, _ = observation[: dials.places_start].reshape(3, dials.window, dials.window)
        around = np.where(walls, "#", np.where(agents, "A", "."))
        around[dials.radius, dials.radius] = "@"
        text += f" Around you:\n{_lines(around)}"
        if dials.reveal_map:
            whole = observation[dials.map_start :].reshape(dials.height, dials.width)
            text += f"\nThe whole map:\n{_lines(np.where(whole, '#', '.'))}"
        return text

    def read(self, text: str) -> Observation:
        dials = self.dials
        places = re.findall(r"row (\d+), column (\d+)", text)
        here, *goal = (cell_at(dials, int(row) - 1, int(column) - 1) for row, column in places)
        cells = np.array(list("".join(re.findall(r"^[#.A@]+$", text, re.MULTILINE))))
        around, whole = np.split(cells, [dials.window**2])
        observation = np.zeros(dials.map_start + len(whole), np.float32)
        observation[: 2 * len(around)] = np.concatenate(
            [around == "#", np.isin(around, ["A", "@"])]
        )
        observation[dials.map_start :] = whole == "#"
        write_place(dials, here, observation, dials.places_start + ROW)
        if goal:
            write_goal(dials, here, goal[0], observation)
        return observation


def _lines(characters: Array) -> str:
    return "\n".join(map("".join, characters.tolist()))
