"""Two scripted players of the code environment. They differ only in where their notes live."""

from __future__ import annotations

import json
from typing import Any

# Runs in the sandbox. `work` does as much as one turn's calls allow, and keeps all in `notes`.
PROGRAM = """
def best(items, room):
    table = {0: (0, [])}
    for name, item in items.items():
        for load, (value, names) in list(table.items()):
            load, value = load + item["weight"], value + item["value"]
            if load <= room and value > table.get(load, (0, []))[0]:
                table[load] = (value, names + [name])
    return sorted(max(table.values())[1], key=lambda n: items[n]["weight"] / items[n]["value"])

def work(notes):
    seen = notes["seen"]
    for _ in range(notes["calls"]):
        if "unseen" not in notes:
            notes["unseen"] = json.loads(list_items())
        elif notes["budget"] and notes["allowed"] is None:
            notes["allowed"] = json.loads(reveal_classes())
            notes["budget"] -= 1
        elif notes["budget"] and notes["unseen"]:
            name = notes["unseen"].pop()
            item = json.loads(inspect(name))
            notes["budget"] -= 1
            if item["class"] in notes["allowed"]:
                seen[name] = item
        else:
            notes["plan"] = notes["plan"] or best(seen, notes["room"])
            if not notes["plan"]:
                return finish()
            name = notes["plan"].pop(0)
            item = seen.pop(name)
            try:
                take_item(name)
                notes["room"] -= item["weight"]
            except ToolRuntimeException:
                seen = {n: i for n, i in seen.items() if i["class"] != item["class"]}
                notes["seen"], notes["plan"] = seen, []
"""


class PersistentAgent:
    """Defines its notes and functions once, and from then on relies on their being there."""

    def reset(self) -> None:
        """It keeps nothing outside the sandbox."""

    def act(self, observation: str) -> str:
        """The next block of code."""
        message = json.loads(observation)
        if "task" in message:
            return f"{PROGRAM}\nnotes = {_first_notes(message['task'])!r}\nwork(notes)"
        return "work(notes)"


class StatelessAgent:
    """Prints its notes each turn, and writes them and its functions out again in the next."""

    def reset(self) -> None:
        """It keeps nothing but what the last turn printed."""

    def act(self, observation: str) -> str:
        """The next block of code."""
        message = json.loads(observation)
        if "task" in message:
            notes = _first_notes(message["task"])
        elif message["observation"]["success"]:
            notes = json.loads(message["observation"]["output"])
        else:  # the notes were too long to print, and are gone
            return "finish()"
        printing = 'print(json.dumps(notes, separators=(",", ":")))'
        return f"{PROGRAM}\nnotes = {notes!r}\nwork(notes)\n{printing}"


def _first_notes(task: dict[str, Any]) -> dict[str, Any]:
    return {
        "calls": task["calls_per_turn"],
        "room": task["capacity"],
        "budget": task["inspect_budget"],
        "allowed": task.get("classes"),  # as far as is known; the strict rules have a call for it
        "seen": {},
        "plan": [],
    }
