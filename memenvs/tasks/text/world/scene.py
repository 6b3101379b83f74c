"""An observation as named fields, for prose, the parser, pictures and the reference players."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from memenvs.engine import LOST, PLAYING, WON, Observation
from memenvs.tasks.text.world.dials import (
    CLOSED,
    CLOSED_DOORS,
    DOORS,
    END,
    ENDING,
    EVENT,
    EXITS,
    FIXTURES,
    LOCKED,
    PREPARATION,
    ROOM,
    SUBJECT,
    THINGS,
    WRITING,
    WorldDials,
)
from memenvs.tasks.text.world.terms import FIRST_SLOT, HELD, LOOSE, METHODS, NOTHING, Event

_EVENTS = tuple(Event)


@dataclass(slots=True)
class Scene:
    """What the player sees. Numbers index `DIRECTIONS` and the tuples of `dials.stock`."""

    event: Event = Event.BEGAN
    subject: int = NOTHING
    ending: int = PLAYING
    room: int = 0
    exits: list[int] = field(default_factory=list)
    doors: list[int] = field(default_factory=list)
    closed_doors: list[int] = field(default_factory=list)
    fixtures: list[int] = field(default_factory=list)
    closed: list[int] = field(default_factory=list)
    locked: list[int] = field(default_factory=list)
    held: list[int] = field(default_factory=list)
    lying: dict[int, int] = field(default_factory=dict)  # thing -> its fixture, or NOTHING
    cuts: dict[int, int] = field(default_factory=dict)  # food -> method
    heats: dict[int, int] = field(default_factory=dict)
    writing: list[int] = field(default_factory=list)  # indices within the WRITING section

    def sees(self, thing: int) -> bool:
        return thing in self.lying or thing in self.held


def decode(observation: Observation, dials: WorldDials) -> Scene:
    """The scene that an observation shows."""
    ones: list[list[int]] = [[] for _ in range(END)]
    positions = dials.positions
    for index in (observation > 0.5).nonzero()[0].tolist():
        section, offset = positions[index]
        ones[section].append(offset)
    fixtures, things = ones[FIXTURES], len(dials.stock.things)
    held, lying = [], {}
    for offset in ones[THINGS]:
        spot, thing = divmod(offset, things)
        if spot == HELD:
            held.append(thing)
        else:
            lying[thing] = fixtures[spot - FIRST_SLOT] if spot >= FIRST_SLOT else NOTHING
    cuts: dict[int, int] = {}
    heats: dict[int, int] = {}
    for offset in ones[PREPARATION]:
        food, method = divmod(offset, 2 * METHODS)
        (cuts if method < METHODS else heats)[food] = method % METHODS
    return Scene(
        _EVENTS[ones[EVENT][0]],
        ones[SUBJECT][0] if ones[SUBJECT] else NOTHING,
        (WON, LOST)[ones[ENDING][0]] if ones[ENDING] else PLAYING,
        ones[ROOM][0],
        ones[EXITS],
        ones[DOORS],
        ones[CLOSED_DOORS],
        fixtures,
        ones[CLOSED],
        ones[LOCKED],
        held,
        lying,
        cuts,
        heats,
        ones[WRITING],
    )


def encode(scene: Scene, dials: WorldDials) -> Observation:
    """The observation that shows a scene."""
    spots = dict.fromkeys(scene.held, HELD)
    for thing, fixture in scene.lying.items():
        spots[thing] = LOOSE if fixture == NOTHING else FIRST_SLOT + scene.fixtures.index(fixture)
    ones = {
        EVENT: [scene.event.value],
        SUBJECT: [] if scene.subject == NOTHING else [scene.subject],
        ENDING: [] if scene.ending == PLAYING else [int(scene.ending == LOST)],
        ROOM: [scene.room],
        EXITS: scene.exits,
        DOORS: scene.doors,
        CLOSED_DOORS: scene.closed_doors,
        FIXTURES: scene.fixtures,
        CLOSED: scene.closed,
        LOCKED: scene.locked,
        THINGS: [spot * len(dials.stock.things) + thing for thing, spot in spots.items()],
        PREPARATION: [food * 2 * METHODS + cut for food, cut in scene.cuts.items()]
        + [food * 2 * METHODS + METHODS + heat for food, heat in scene.heats.items()],
        WRITING: scene.writing,
    }
    starts = dials.starts.tolist()
    observation = np.zeros(starts[END], np.float32)
    observation[[starts[section] + at for section, found in ones.items() for at in found]] = 1
    return observation
