"""Scenes as English, and the way back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from memenvs.engine import LOST, PLAYING, WON
from memenvs.engine.words import join
from memenvs.tasks.text.world.dials import WorldDials
from memenvs.tasks.text.world.scene import Scene
from memenvs.tasks.text.world.terms import CUTS, DIRECTIONS, HEATS, NOTHING, Event, Kind, Named

CUT_ADJECTIVES = ("sliced", "diced", "chopped")
HEAT_ADJECTIVES = ("fried", "roasted", "grilled")

_EVENTS = {
    Event.LOOKED: "You look around.",
    Event.CHECKED: "You check what you are carrying.",
    Event.ENTERED: "You walk into the next room.",
    Event.OPENED_DOOR: "You open the door to the {subject}.",
    Event.CLOSED_DOOR: "You close the door to the {subject}.",
    Event.OPENED: "You open the {subject}.",
    Event.CLOSED: "You close the {subject}.",
    Event.UNLOCKED: "You unlock the {subject}. The key stays in the lock.",
    Event.WRONG_KEY: "The key does not fit the {subject}.",
    Event.TOOK: "You take the {subject}.",
    Event.DROPPED: "You drop the {subject}.",
    Event.PUT: "You put the {subject} {place}.",
    Event.READ: "You read the {subject}.",
    Event.CUT: "You {cut} the {subject}.",
    Event.HEATED: "You {heat} the {subject}.",
    Event.PREPARED: "You put the meal together.",
    Event.ATE: "You eat the meal.",
    Event.NO_EXIT: "You can't go that way.",
    Event.DOOR_IN_WAY: "You have to open the door first.",
    Event.NO_DOOR: "There is no door on that side.",
    Event.NOT_HERE: "You can't see that here.",
    Event.NOT_HELD: "You aren't carrying that.",
    Event.ALREADY_HELD: "You already have that.",
    Event.HANDS_FULL: "Your hands are full. Drop something first.",
    Event.ALREADY_OPEN: "That is already open.",
    Event.ALREADY_CLOSED: "That is already closed.",
    Event.IS_CLOSED: "That is closed. Open it first.",
    Event.IS_LOCKED: "That is locked.",
    Event.NOT_LOCKED: "That isn't locked.",
    Event.NO_KEY: "You aren't carrying a key.",
    Event.NO_KNIFE: "You need to be carrying the knife.",
    Event.NO_APPLIANCE: "The appliance for that is in another room.",
    Event.ALREADY_DONE: "It is too late for that. Each food is cut once and cooked once.",
    Event.NOT_READY: "You must be in the kitchen, carrying every ingredient cut and cooked.",
}
# The lines of other events follow from the event, its subject and the ending alone.
TOLD_FROM_SURROUNDINGS = frozenset({Event.PUT, Event.READ, Event.CUT, Event.HEATED})
_BLANKS = {
    "subject": "(?P<subject>.+?)",
    "place": "(?:on|in) the .+",
    "cut": f"(?:{'|'.join(CUTS)})",
    "heat": f"(?:{'|'.join(HEATS)})",
}
_CRUMBLES = "The paper crumbles to dust."


@dataclass(frozen=True)
class Story:
    """A game's own wording."""

    opening: str
    won: str
    lost: str
    rules: Callable[[Any], str]  # from the dials
    time_limit: Callable[[Any], int]  # from the dials
    commands: tuple[str, ...]  # beyond the shared ones
    write: Callable[[Scene, Any], str]  # the text of what has just been read
    read: Callable[[str, Scene, Any], list[int]]  # that text -> `Scene.writing`


def with_article(name: str) -> str:
    if name == "treasure":
        return "the treasure"
    return f"{'an' if name.startswith(('a', 'e', 'i', 'o', 'u', 'hour')) else 'a'} {name}"


def preposition(fixture: Named) -> str:
    return "on" if fixture.kind == Kind.SURFACE else "in"


def split_list(text: str) -> list[str]:
    """The inverse of `join`."""
    return re.split(", | and ", text)


class Prose:
    """Writes a scene on four lines: the event, the room, the ways out and the inventory."""

    def __init__(self, dials: WorldDials, story: Story) -> None:
        self.dials = dials
        self.story = story
        self.stock = stock = dials.stock
        self._events = {Event.BEGAN: story.opening, **_EVENTS}
        self._patterns = {
            event: re.compile(re.sub(r"\\{(\w+)\\}", lambda at: _BLANKS[at[1]], re.escape(text)))
            for event, text in self._events.items()
        }
        self._subjects = dict.fromkeys(Event, tuple(thing.name for thing in stock.things))
        for event in (Event.OPENED, Event.CLOSED, Event.UNLOCKED, Event.WRONG_KEY):
            self._subjects[event] = tuple(fixture.name for fixture in stock.fixtures)
        self._subjects[Event.OPENED_DOOR] = self._subjects[Event.CLOSED_DOOR] = DIRECTIONS
        self._things = [with_article(thing.name) for thing in stock.things]
        self._fixtures = [with_article(fixture.name) for fixture in stock.fixtures]
        self._places = [f"{preposition(fixture)} the {fixture.name}" for fixture in stock.fixtures]
        self._has_lid = [kind in (Kind.CONTAINER, Kind.LOCKER) for _, kind in stock.fixtures]
        self._pinned = [kind == Kind.NOTICE for _, kind in stock.things]
        self._thing_index = {name: index for index, (name, _) in enumerate(stock.things)}
        self._fixture_index = {name: index for index, (name, _) in enumerate(stock.fixtures)}
        self._ways: dict[tuple[int, ...], str] = {}  # at most 4^4 lines

    def write_surroundings(self, scene: Scene) -> str:
        """All lines but the first."""
        held = self.things(scene.held, scene) if scene.held else "nothing"
        ways = (*scene.exits, NOTHING, *scene.doors, NOTHING, *scene.closed_doors)
        if ways not in self._ways:
            self._ways[ways] = _write_ways(scene)
        return f"{self._write_room(scene)}\n{self._ways[ways]}\nYou are carrying {held}."

    def things(self, things: Iterable[int], scene: Scene) -> str:
        """'a knife and a diced fried onion'."""
        if not scene.cuts and not scene.heats:
            return join([self._things[thing] for thing in things])
        return join([self._food(thing, scene) for thing in things])

    def _food(self, thing: int, scene: Scene) -> str:
        name = self.stock.things[thing].name
        if thing in scene.heats:
            name = f"{HEAT_ADJECTIVES[scene.heats[thing]]} {name}"
        if thing in scene.cuts:
            name = f"{CUT_ADJECTIVES[scene.cuts[thing]]} {name}"
        return with_article(name)

    def write_event(self, scene: Scene) -> str:
        """The first line."""
        text, subject = self._events[scene.event], scene.subject
        if subject != NOTHING:
            text = text.format(
                subject=self._subjects[scene.event][subject],
                place=self._places[scene.lying.get(subject, 0)],
                cut=CUTS[scene.cuts.get(subject, 0)],
                heat=HEATS[scene.heats.get(subject, 0)],
            )
            if scene.event == Event.READ:
                text += f' It says: "{self.story.write(scene, self.dials)}"'
                text += "" if self.dials.rereadable else f" {_CRUMBLES}"
        if scene.ending != PLAYING:
            text += f" {self.story.won if scene.ending == WON else self.story.lost}"
        return text

    def _write_room(self, scene: Scene) -> str:
        text = f"You are in the {self.stock.rooms[scene.room]}."
        contents: dict[int, list[int]] = {}
        for thing, fixture in scene.lying.items():
            if not self._pinned[thing]:
                contents.setdefault(fixture, []).append(thing)
        if scene.fixtures:
            fixtures = [self._fixture(each, scene, each in contents) for each in scene.fixtures]
            text += f" You see {join(fixtures)}."
        for fixture in (*scene.fixtures, NOTHING):
            if things := contents.get(fixture):
                place = "On the floor" if fixture == NOTHING else self._places[fixture].capitalize()
                text += f" {place} {'are' if things[1:] else 'is'} {self.things(things, scene)}."
        for thing in scene.lying:
            if self._pinned[thing]:
                text += f" Pinned to the wall is {self._things[thing]}."
        return text

    def _fixture(self, fixture: int, scene: Scene, filled: bool) -> str:
        if not self._has_lid[fixture]:
            return self._fixtures[fixture]
        name = self.stock.fixtures[fixture].name
        if fixture in scene.closed:
            return f"a locked {name}" if fixture in scene.locked else f"a closed {name}"
        return f"an open {name}" if filled else f"an empty {name}"

    def read(self, text: str) -> Scene:
        """The scene behind a text. A parser's reply above it is ignored."""
        event, room, ways, inventory = text.splitlines()[-4:]
        scene = Scene()
        self._read_room(room, scene)
        _read_ways(ways, scene)
        held = inventory.removeprefix("You are carrying ").removesuffix(".")
        scene.held = [] if held == "nothing" else self._read_things(held, scene)
        self._read_event(event, scene)
        return scene

    def _read_event(self, line: str, scene: Scene) -> None:
        for ending, words in ((WON, self.story.won), (LOST, self.story.lost)):
            if line.endswith(words):
                scene.ending, line = ending, line.removesuffix(f" {words}")
        line, _, quoted = line.partition(' It says: "')
        for event, pattern in self._patterns.items():
            if match := pattern.fullmatch(line):
                scene.event = event
                if pattern.groups:
                    scene.subject = self._subjects[event].index(match["subject"])
                if quoted:
                    scene.writing = self.story.read(quoted.partition('"')[0], scene, self.dials)
                return
        raise ValueError(f"this game never says {line!r:.80}")

    def _read_room(self, line: str, scene: Scene) -> None:
        where, *sentences = line.removesuffix(".").split(". ")
        scene.room = self.stock.rooms.index(where.removeprefix("You are in the "))
        for sentence in sentences:
            if sentence.startswith("You see "):
                for phrase in split_list(sentence.removeprefix("You see ")):
                    self._read_fixture(phrase, scene)
            else:
                place, things = re.split(" is | are ", sentence)
                fixture = self._fixture_index.get(place.partition(" the ")[2], NOTHING)
                scene.lying |= dict.fromkeys(self._read_things(things, scene), fixture)

    def _read_fixture(self, phrase: str, scene: Scene) -> None:
        name = phrase.partition(" ")[2]
        condition = ""
        if name not in self._fixture_index:
            condition, _, name = name.partition(" ")
        fixture = self._fixture_index[name]
        scene.fixtures.append(fixture)
        if condition in ("closed", "locked"):
            scene.closed.append(fixture)
        if condition == "locked":
            scene.locked.append(fixture)

    def _read_things(self, text: str, scene: Scene) -> list[int]:
        things = []
        for phrase in split_list(text):
            words = phrase.split()[1:]
            cut = CUT_ADJECTIVES.index(words.pop(0)) if words[0] in CUT_ADJECTIVES else None
            heat = HEAT_ADJECTIVES.index(words.pop(0)) if words[0] in HEAT_ADJECTIVES else None
            things.append(self._thing_index[" ".join(words)])
            if heat is not None:
                scene.heats[things[-1]] = heat
            if cut is not None:
                scene.cuts[things[-1]] = cut
        return things


def _write_ways(scene: Scene) -> str:
    if not scene.exits:
        return "There is no way out."
    ways = join([DIRECTIONS[way] for way in scene.exits])
    text = f"Exits lead {ways}." if scene.exits[1:] else f"The only exit leads {ways}."
    opened = [way for way in scene.doors if way not in scene.closed_doors]
    for condition, doors in (("closed", scene.closed_doors), ("open", opened)):
        if doors:
            sides = join([DIRECTIONS[way] for way in doors])
            noun, verb = ("doors", "are") if doors[1:] else ("door", "is")
            text += f" The {noun} to the {sides} {verb} {condition}."
    return text


def _read_ways(line: str, scene: Scene) -> None:
    for number, sentence in enumerate(line.split(". ")):
        ways = [way for way, name in enumerate(DIRECTIONS) if name in sentence]
        (scene.doors if number else scene.exits).extend(ways)
        if "closed" in sentence:
            scene.closed_doors = ways
