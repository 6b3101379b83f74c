"""Names for the numbers that `senses` writes, and their structure. Each game adds its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from memenvs.engine import Array, Each, Part, Structure
from memenvs.engine.structure import NO_COLUMN
from memenvs.tasks.text.world.dials import WorldDials
from memenvs.tasks.text.world.terms import DIRECTIONS, METHODS, Command, Event, Verb


def observed_parts(dials: WorldDials) -> list[Part]:
    """Every section but WRITING."""
    ways, fixtures, things = len(DIRECTIONS), len(dials.stock.fixtures), len(dials.stock.things)
    return [
        Part("event", len(Event), "What the last command did, one-hot"),
        Part("subject", dials.subjects, "The direction, furniture or thing that it was about"),
        Part("ending", 2, "Won, lost"),
        Part("room", dials.top.rooms, "The room that the player is in"),
        Part("exits", ways, "The ways out: north, east, south, west"),
        Part("doors", ways, "Those that have a door"),
        Part("closed_doors", ways, "Those whose door is closed"),
        Part("furniture", fixtures, "The pieces in this room"),
        Part("closed", fixtures, "Those that are closed"),
        Part("locked", fixtures, "Those that are locked"),
        Part("things", (dials.spots, things), "The things in hand, loose, and at each piece here"),
        Part("preparation", (dials.foods, 2, METHODS), "The cut and heat of each food in sight"),
    ]


def revealed_parts(dials: WorldDials) -> list[Part | Each]:
    return [
        Each(
            dials.top.rooms,
            Part("room_place", 2, "Each room's row and column, from 0 to 1"),
            Part("room_exits", len(DIRECTIONS), "Its ways out"),
            Part("room_closed_doors", len(DIRECTIONS), "Its closed doors"),
        ),
        Each(
            len(dials.stock.fixtures),
            Part("furniture_place", 2, "The row and column of each piece of furniture"),
            Part("furniture_closed", 1, "1 if it is closed"),
            Part("furniture_locked", 1, "1 if it is locked"),
        ),
        Each(
            len(dials.stock.things),
            Part("thing_place", 2, "The row and column of each thing that lies in a room"),
            Part("thing_lying", 1, "1 if it does"),
            Part("thing_carried", 1, "1 if it is carried"),
            Part("thing_furniture", 1, "The piece that it was last on or in, from 0 to 1"),
            Part("thing_found", 1, "1 if finding it has earned its point"),
        ),
    ]


def world_structure(
    dials: WorldDials,
    parts: Mapping[str, Array],
    of_things: Sequence[str] = (),
    of_furniture: Sequence[str] = (),
) -> Structure:
    """Things and furniture are the objects. A game names its own parts that describe them."""

    def table(count: int, first: Array, names: Sequence[str]) -> Array:
        """Side by side. A part that covers only the first objects has no column for the rest."""
        blocks = [parts[name][:count] for name in ("subject", *names) if name in parts]
        rows = [block.reshape(len(block), -1) for block in (first, *blocks)]
        return np.hstack(
            [np.pad(r, ((0, count - len(r)), (0, 0)), constant_values=NO_COLUMN) for r in rows]
        )

    stock = dials.stock
    return Structure(
        objects={
            "thing": table(len(stock.things), parts["things"].T, ["preparation", *of_things]),
            "furniture": table(
                len(stock.fixtures), parts["furniture"], ["closed", "locked", *of_furniture]
            ),
        },
        actions=[_about(name, command) for name, command in dials.commands.items()],
        hidden=dict.fromkeys(("recipe", "preparation", "homes", "thing_found"), "thing"),
    )


def _about(name: str, command: Command) -> tuple[str, dict[str, int]]:
    verb, subject, target = command
    if verb in (Verb.OPEN, Verb.CLOSE, Verb.UNLOCK):
        return name.split()[0], {"furniture": subject}
    if verb in (Verb.TAKE, Verb.DROP, Verb.READ, Verb.CUT, Verb.HEAT):
        return name.split()[0], {"thing": subject}
    return ("put", {"thing": subject, "furniture": target}) if verb == Verb.PUT else (name, {})
