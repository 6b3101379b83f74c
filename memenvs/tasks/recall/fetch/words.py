"""Fetch in English, with the room as a small map."""

from __future__ import annotations

import re
from typing import ClassVar

from memenvs.engine import Observation, Words
from memenvs.engine.words import counted
from memenvs.tasks.recall.fetch.rules import BIN_LABELS, COLOURS, MATERIALS, SHAPES, FetchDials
from memenvs.tasks.recall.fetch.scene import (
    Scene,
    attributes,
    cells_in_sight,
    kind_of,
    observation_of,
    scene_in,
)

CARRYING = "You are carrying an object."
EMPTY_HANDED = "Your hands are empty."
WAITING = "You cannot move yet."


def kind_name(kind: int) -> str:
    """Such as 'red glass key'."""
    colour, material, shape = attributes(kind)
    return f"{COLOURS[colour]} {MATERIALS[material]} {SHAPES[shape]}"


def _named_kind(name: str) -> int:
    colour, material, shape = name.split()
    return kind_of(COLOURS.index(colour), MATERIALS.index(material), SHAPES.index(shape))


class FetchWords(Words[FetchDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["n", "up", "go north", "move north"], "north"),
        **dict.fromkeys(["s", "down", "go south", "move south"], "south"),
        **dict.fromkeys(["w", "left", "go west", "move west"], "west"),
        **dict.fromkeys(["e", "right", "go east", "move east"], "east"),
        **dict.fromkeys(["take", "pick up", "drop", "deliver", "wait"], "use"),
    }

    def instructions(self) -> str:
        dials = self.dials
        head_start = "If you start with an object, it is the first item. " * (dials.in_hand > 0)
        return (
            f"You are shown an order of {counted(dials.items, 'item')}, once, and cannot move for "
            f"the first {counted(dials.delay, 'turn')}. For each item in turn, stand on the shelf "
            "that holds it and use the shelf, then stand on the named bin and use the bin. Taking "
            "another object or using another bin loses the game. You see what a shelf holds, or a "
            "bin's label, only while you stand on it. On the map north is up, @ is you, S a shelf, "
            f"B a bin, # a wall, . floor and ? out of sight. {head_start}"
            "Commands: north, south, west, east, use."
        )

    def describe(self, observation: Observation) -> str:
        dials = self.dials
        scene = scene_in(observation, dials)
        marks = dict.fromkeys(cells_in_sight(scene.position, dials), ".")
        for mark, cells in zip("#SB@", (*scene[:3], [scene.position]), strict=True):
            marks |= dict.fromkeys(cells, mark)
        lines = [
            " ".join(marks.get(row * dials.side + column, "?") for column in range(dials.side))
            for row in range(dials.side)
        ]
        if scene.order:
            items = (f"the {kind_name(kind)} to bin {BIN_LABELS[to]}" for kind, to in scene.order)
            lines.append(f"The order: bring {', then '.join(items)}.")
        if scene.kind_here is not None:
            lines.append(f"The shelf here holds a {kind_name(scene.kind_here)}.")
        if scene.bin_here is not None:
            lines.append(f"You are at bin {BIN_LABELS[scene.bin_here]}.")
        lines += [CARRYING] * scene.carrying + [WAITING] * scene.waiting or [EMPTY_HANDED]
        return "\n".join(lines)

    def read(self, text: str) -> Observation:
        marks = " ".join(re.findall(r"^[.#SB@? ]+$", text, re.MULTILINE)).split()
        walls, shelves, bins, (position,) = (
            [cell for cell, found in enumerate(marks) if found == mark] for mark in "#SB@"
        )
        order = re.findall(r"the (\w+ \w+ \w+) to bin (\w)", text)
        kind = re.search(r"here holds a ([\w ]+)", text)
        label = re.search(r"You are at bin (\w)", text)
        scene = Scene(
            walls,
            shelves + [position] * bool(kind),
            bins + [position] * bool(label),
            position,
            [(_named_kind(name), BIN_LABELS.index(to)) for name, to in order],
            _named_kind(kind[1]) if kind else None,
            BIN_LABELS.index(label[1]) if label else None,
            CARRYING in text,
            WAITING in text,
        )
        return observation_of(scene, self.dials)
