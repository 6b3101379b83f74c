"""The calls as tools: their JSON schemas, and reading a call from text."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from memenvs.engine.words import normalise
from memenvs.tasks.knapsack.state import KnapsackDials

ITEM_TOOLS = ("inspect", "take_item")
_SPELLINGS = {
    "list_items": "list[ _]items|list",
    "inspect": "inspect[ _]item|inspect|examine|look at",
    "take_item": "take[ _]item|take|pick up",
    "reveal_classes": "reveal[ _]classes|reveal allowed classes|reveal",
    "finish": "finish|done|stop",
}


class Call(NamedTuple):
    """A tool's name, and its argument if it was given one."""

    tool: str
    item_id: str | None


def descriptions(dials: KnapsackDials) -> dict[str, str]:
    """What each tool does under these rules."""
    tools = {"list_items": "List the ids of all items. Free."}
    if dials.strict:
        tools["reveal_classes"] = "Show which classes may be taken. Costs one inspection."
        tools["inspect"] = (
            "Show an item's class, value and weight. Costs one inspection every time. "
            "After the first take, inspecting or revealing ends the episode."
        ) + " So does inspecting before the reveal." * dials.reveal_first
        tools["take_item"] = (
            "Put an item in the knapsack for good. It must have been inspected, be of an allowed "
            "class, fit and not be taken yet; otherwise the episode ends with what you hold."
        )
    else:
        tools["inspect"] = (
            "Show an item's class, value and weight, but not whether the class is allowed. "
            "Costs one inspection the first time; asking again about the same item is free."
        )
        tools["take_item"] = (
            "Put an item in the knapsack for good. Refused, at no cost, if its class is not "
            "allowed, it does not fit or it is already taken."
        )
    return tools | {"finish": "End the episode with what you hold."}


def schemas(dials: KnapsackDials) -> list[dict[str, Any]]:
    """The tools, as the `tools` argument of a chat completion takes them."""
    found = []
    for name, description in descriptions(dials).items():
        properties = {}
        if name in ITEM_TOOLS:
            properties["item_id"] = {"type": "string", "description": "An id such as item_3."}
        parameters = {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
        function = {"name": name, "description": description, "parameters": parameters}
        found.append({"type": "function", "function": function})
    return found


def read_call(text: str) -> Call | str | None:
    """The call in a command or a JSON tool call; a reply if that is faulty; None if neither."""
    bare = re.sub(r"^(<tool_call>|```(json)?)|(</tool_call>|```)$", "", text.strip("\ufeff \t\r\n"))
    if bare.lstrip().startswith(("{", "[")):
        return _read_json(bare)
    command = normalise(text)
    for tool, spelling in _SPELLINGS.items():
        argument = r"""[ (:]+(?:item_id ?= ?)?["']?([\w #]*\w)["']? ?\)?"""
        if found := re.fullmatch(rf"(?:{spelling})(?: ?\( ?\)|{argument})?", command):
            return Call(tool, found[1])
    return None


def _read_json(text: str) -> Call | str:
    try:
        call = json.loads(text)
        if isinstance(call, list):
            if len(call) != 1:
                return "Make one tool call at a time."
            call = call[0]
        if isinstance(call, dict) and isinstance(call.get("function"), dict):
            call = call["function"]
        if not isinstance(call, dict) or not isinstance(call.get("name"), str):
            return 'A tool call is a JSON object with "name" and "arguments".'
        keys = ("arguments", "input", "parameters", "args")  # as the providers name them
        arguments: object = next((call[key] for key in keys if call.get(key)), {})
        if isinstance(arguments, str):
            arguments = json.loads(arguments)
    except (ValueError, RecursionError):
        return "That tool call is not valid JSON."
    if not isinstance(arguments, dict) or set(arguments) - {"item_id"}:
        return 'The arguments must be a JSON object, with no other key than "item_id".'
    item_id = arguments.get("item_id")
    return Call(call["name"], None if item_id is None else str(item_id))
