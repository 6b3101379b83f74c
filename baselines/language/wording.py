"""The three ways to ask for a move: in free text, as a tool call, or as one of a list."""

from __future__ import annotations

import contextlib
import copy
import json
from collections.abc import Mapping
from typing import Any

from memenvs.baselines.language.game import ChatGame
from memenvs.baselines.language.models import Reply, Request
from memenvs.tasks.knapsack.tools import Call, read_call
from memenvs.wrappers import Scratchpad
from memenvs.wrappers.text.base import GIVE_COMMAND
from memenvs.wrappers.text.replies import split_reply

MOVES = ("text", "tools", "choice")
MEMORY = "memory"  # the field for what a free reply would write beside its move
_MOVE_TOOL: dict[str, Any] = {
    "type": "function",
    "function": {
        "name": "move",
        "description": "Give one command to the game.",
        "parameters": {
            "type": "object",
            "properties": {"command": {"type": "string"}},
            "required": ["command"],
            "additionalProperties": False,
        },
    },
}


class Wording:
    """Free text. It is also the plain form into which the other two turn their replies."""

    keyword: str | None = None  # the field of a request that this way needs

    def __init__(self, game: ChatGame, info: Mapping[str, Any]) -> None:
        self.game = game
        self.instructions: str = info["instructions"]
        self.tools: list[dict[str, Any]] = []

    def request(self, context: str, idle: bool) -> Request:
        roles = {"system": self.instructions, "user": context}
        messages = [{"role": role, "content": content} for role, content in roles.items()]
        return Request(messages, self._extras(idle))

    def plain(self, reply: Reply, idle: bool) -> tuple[str, bool]:
        """The reply as a memory wrapper takes it, and whether it had the form asked for."""
        calls = (f"\n<action>{json.dumps(call)}</action>" for call in reply.tool_calls[:1])
        return reply.text + "".join(calls), True

    def saying(self, move: str) -> str | dict[str, Any]:
        """What a model would answer to make this move."""
        return written(self.game, move)

    def _extras(self, idle: bool) -> dict[str, Any]:
        return {}

    def _ask_for(self, form: str) -> None:
        where = f' Put what you write for your memory in "{MEMORY}".' * bool(self.game.memory.tags)
        self.instructions = self.instructions.removesuffix(GIVE_COMMAND) + form + where

    def _with_memory(self, schema: dict[str, Any]) -> dict[str, Any]:
        if not self.game.memory.tags:
            return schema
        properties = {MEMORY: {"type": "string"}, **schema["properties"]}
        return schema | {"properties": properties, "required": list(properties)}

    def _joined(self, move: str, notes: Any) -> str:
        memory = self.game.memory
        text = notes if isinstance(notes, str) and memory.tags else ""
        if text and isinstance(memory, Scratchpad) and not memory.tail:
            text = text if "<note>" in text else f"<note>{text}</note>"
        # The move comes last, so that it wins, unless it is the reply's end that is kept.
        parts = [text, f"<action>{move}</action>"]
        return "".join(parts[::-1] if getattr(memory, "tail", False) else parts)


class ToolCalls(Wording):
    """The task's own tools if it has some, and otherwise one that takes a command."""

    keyword = "tools"

    def __init__(self, game: ChatGame, info: Mapping[str, Any]) -> None:
        super().__init__(game, info)
        self._ask_for("Make your move with exactly one tool call.")
        self._own = "tools" in info
        self.tools = copy.deepcopy(info.get("tools", [_MOVE_TOOL]))
        for tool in self.tools:
            tool["function"]["parameters"] = self._with_memory(tool["function"]["parameters"])

    def plain(self, reply: Reply, idle: bool) -> tuple[str, bool]:
        call = reply.tool_calls[0] if reply.tool_calls else {}
        arguments = json_object(call.get("arguments") or {}) if call else None
        if arguments is None:
            return super().plain(reply, idle)[0], False
        notes = arguments.pop(MEMORY, "")
        own = json.dumps({"name": call.get("name"), "arguments": arguments})
        move = own if self._own else str(arguments.get("command", ""))
        return reply.text + self._joined(move, notes), True

    def saying(self, move: str) -> dict[str, Any]:
        name, arguments = "move", {"command": move}
        if self._own and isinstance(call := read_call(move), Call):
            name, arguments = call.tool, {"item_id": call.item_id} if call.item_id else {}
        return {"tool_calls": [{"function": {"name": name, "arguments": json.dumps(arguments)}}]}

    def _extras(self, idle: bool) -> dict[str, Any]:
        return {"tools": self.tools, "tool_choice": "required", "parallel_tool_calls": False}


class Choice(Wording):
    """A JSON object whose schema lists the commands. OpenAI, vLLM, llama.cpp and Ollama take it."""

    keyword = "response_format"

    def __init__(self, game: ChatGame, info: Mapping[str, Any]) -> None:
        super().__init__(game, info)
        self._ask_for('Answer with a JSON object that has your one command in "action".')

    def plain(self, reply: Reply, idle: bool) -> tuple[str, bool]:
        fields = json_object(split_reply(reply.text, ())[1]) or {}
        move = fields.get("action")
        if not isinstance(move, str):
            return super().plain(reply, idle)[0], False
        return self._joined(move, fields.get(MEMORY)), move in self._commands(idle)

    def saying(self, move: str) -> str:
        return json.dumps({"action": move})

    def _commands(self, idle: bool) -> list[str]:
        # After idle turns the environment already stands at the next, which must not show.
        return ["wait"] if idle else self.game.commands()

    def _extras(self, idle: bool) -> dict[str, Any]:
        properties = {"action": {"type": "string", "enum": self._commands(idle)}}
        schema = {"type": "object", "properties": properties, "required": ["action"]}
        named: dict[str, Any] = {"name": "move", "strict": True}
        named["schema"] = self._with_memory(schema) | {"additionalProperties": False}
        return {"response_format": {"type": "json_schema", "json_schema": named}}


WORDINGS: dict[str, type[Wording]] = dict(zip(MOVES, (Wording, ToolCalls, Choice), strict=True))


def written(game: ChatGame, move: str) -> str:
    """A reply in free text that makes this move."""
    return f"```python\n{move}\n```" if game.is_code else f"<action>{move}</action>"


def json_object(value: Any) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(value) if isinstance(value, str) else value
    return dict(value) if isinstance(value, dict) else None
