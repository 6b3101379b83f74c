"""The text view of a game: its prose and its parser behind the engine's interface."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from memenvs.engine import Observation, Words
from memenvs.engine.words import counted
from memenvs.tasks.text.world.dials import ROOM, WorldDials
from memenvs.tasks.text.world.parser import Parser
from memenvs.tasks.text.world.prose import TOLD_FROM_SURROUNDINGS, Prose, Story
from memenvs.tasks.text.world.scene import decode, encode

# The description that follows a reply still opens with the last move's event.
_UNCHANGED = "All is as it was:"
_KEPT_SURROUNDINGS = 512


class WorldWords(Words[Any]):
    def __init__(self, dials: WorldDials, action_names: Sequence[str], story: Story) -> None:
        super().__init__(dials, action_names)
        commands = ["go north (or east, south, west)"]
        if dials.doors:
            commands += ["open north door", "close north door"]
        commands += ["open X", "close X", "read X", "take X", "drop X", *story.commands]
        usage = f"Commands: {', '.join(commands)}, examine X, look, inventory."
        # A fixture is named at most three times in a description, and a thing twice.
        mentions = 3 * len(dials.stock.fixtures) + 2 * len(dials.stock.things)
        self.max_length = max(self.max_length, 600 + 40 * mentions)
        self._prose = Prose(dials, story)
        self._parser = Parser(dials, self._prose, usage)
        self._event_size = int(dials.starts[ROOM])  # the event, its subject and the ending
        self._events: dict[bytes, str] = {}
        self._surroundings: dict[bytes, str] = {}
        self._exact = {name: action for action, name in enumerate(action_names)}
        self._instructions = f"{story.rules(dials)}\n{_shared_rules(dials, story)}\n{usage}"

    def instructions(self) -> str:
        return self._instructions

    def describe(self, observation: Observation) -> str:
        # Play keeps coming back to the same events and surroundings, though seldom to both at once.
        raw = observation.tobytes()
        split = self._event_size * observation.itemsize
        happened, seen = raw[:split], raw[split:]
        event, surroundings = self._events.get(happened), self._surroundings.get(seen)
        if event is None or surroundings is None:
            scene = decode(observation, self.dials)
            if event is None:
                event = self._prose.write_event(scene)
                if scene.event not in TOLD_FROM_SURROUNDINGS:
                    self._events[happened] = event
            if surroundings is None:
                if len(self._surroundings) >= _KEPT_SURROUNDINGS:
                    self._surroundings.clear()
                surroundings = self._surroundings[seen] = self._prose.write_surroundings(scene)
        return f"{event}\n{surroundings}"

    def read(self, text: str) -> Observation:
        try:
            return encode(self._prose.read(text), self.dials)
        except (ValueError, LookupError):
            raise ValueError(
                f"not a description from this game with these dials and split: {text!r:.80}"
            ) from None

    def parse(self, text: str, observation: Observation) -> int | str:
        if text in self._exact:
            return self._exact[text]
        parsed = self._parser.parse(text, decode(observation, self.dials))
        return f"{parsed} {_UNCHANGED}" if isinstance(parsed, str) else parsed


def _shared_rules(dials: WorldDials, story: Story) -> str:
    rules = []
    if not dials.rereadable:
        rules.append("Paper crumbles when you read it, so remember what it says.")
    if dials.doors and dials.rooms > 1:
        rules.append("A closed door must be opened before you can go through it.")
    moves = counted(dials.max_steps or story.time_limit(dials), "move")
    rules.append("You see only the room that you are in. Type one command at a time.")
    rules.append(f"You have {moves}, and whatever you type uses one.")
    return " ".join(rules)
