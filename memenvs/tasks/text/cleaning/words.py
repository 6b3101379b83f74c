"""Cleaning in words: its rules, and the text that is read."""

from __future__ import annotations

import re

from memenvs.engine.words import counted, join
from memenvs.tasks.text.cleaning.players import listed
from memenvs.tasks.text.cleaning.rules import CleaningDials, time_limit
from memenvs.tasks.text.world.prose import Story, preposition, split_list
from memenvs.tasks.text.world.scene import Scene
from memenvs.tasks.text.world.terms import Kind, Named


def explain(dials: CleaningDials) -> str:
    penalty = "The first such mistake loses the game."
    if dials.mistakes:
        penalty = f"You may make {counted(dials.mistakes, 'such mistake')}; one more and you lose."
    load = f"{counted(dials.capacity, 'thing')} at a time" if dials.capacity else None
    return (
        f"Tidy the house. It has {counted(dials.rooms, 'room')} and "
        f"{counted(dials.things, 'thing')}, each with a home on or in a piece of furniture, and "
        f"{dials.misplaced} of them {'is' if dials.misplaced == 1 else 'are'} misplaced. Homes "
        "cannot be guessed: a list in each room names everything that belongs in that room, and "
        "where. You earn a point for taking a misplaced thing and a point for putting a thing in "
        "its home. You lose a point for taking a thing from its home, and for putting or "
        f"dropping one anywhere else. {penalty} You can carry "
        f"{load or 'any number of things'}, and you win when everything is at home."
    )


def write_list(scene: Scene, dials: CleaningDials) -> str:
    homes, stock = listed(scene, dials), dials.stock
    sentences = []
    for fixture in scene.fixtures:
        if things := [stock.things[thing].name for thing in homes if homes[thing] == fixture]:
            home = stock.fixtures[fixture]
            verb = "belong" if things[1:] else "belongs"
            sentences.append(f"The {join(things)} {verb} {preposition(home)} the {home.name}.")
    return " ".join(sentences) or "Nothing belongs in this room."


def read_list(text: str, scene: Scene, dials: CleaningDials) -> list[int]:
    pieces = [dials.stock.fixtures[fixture].name for fixture in scene.fixtures]
    return [
        dials.stock.things.index(Named(name, Kind.ITEM)) * dials.slots + pieces.index(home)
        for things, home in re.findall(r"The (.+?) belongs? [io]n the (.+?)\.", text)
        for name in split_list(things)
    ]


STORY = Story(
    opening="The house needs tidying.",
    won="Everything is in its place. You have won!",
    lost="That was one mistake too many, and you have lost.",
    rules=explain,
    time_limit=time_limit,
    commands=("put X on Y", "put X in Y"),
    write=write_list,
    read=read_list,
)
