"""CueRelay: what each member has before it, and the two things to be remembered."""

from __future__ import annotations

from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import style
from memenvs.render.blocks import (
    FOG,
    Beside,
    Block,
    Scene,
    Text,
    Tile,
    cards,
    described,
    swatch,
    tally,
)
from memenvs.render.stencil import Stencil
from memenvs.tasks.multiagent import cue_relay as relay


def _colour(action: int, shape: str) -> Tile:
    return swatch(relay.COLOURS[action - 1], shape) if action else FOG


def seen(setup: Setup, observation: Observation) -> list[Block]:
    blocks: list[Block] = []
    for own in observation:
        title, shape = ("Scout", "star") if own[relay.SCOUT] else ("Runner", "disc")
        card = cards([_colour(relay.colour_in(own), shape)], side=100)
        blocks.append(Beside([card], [described(setup, own)], 0.36, title))
    return blocks


def truth(setup: Setup, state: Any) -> list[Block]:
    coming = "gate" if state.heading_to_gate else "next cue" if state.cues_left else "meeting"
    wait = Text(f"Steps to the {coming}: {state.steps_left}.")
    right = tally("Right gates", state.right, state.passed)
    return [
        Beside([cards([_colour(state.cue, "star")], side=100)], [wait], 0.36, "The latest cue"),
        Beside(
            [cards([_colour(state.signal, "disc")], side=100)], [right], 0.36, "The last signal"
        ),
    ]


def stencil(setup: Setup) -> Stencil:
    sheet = Stencil()
    shapes = ("star", "disc", "cross", "arch", "tick", "wrong")  # in the order of the flags
    sheet.lamps(0, relay.FIRST_COLOUR, shapes=shapes, side=9)
    colours = [style.NAMED[name] for name in relay.COLOURS]
    sheet.lamps(relay.FIRST_COLOUR, setup.dials.colours, colours, side=9)
    return sheet


SCENE = Scene(seen, truth, stencil)
