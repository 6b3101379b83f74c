"""Take a model's reply apart: its reasoning, its memory tags and its move."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

REASONING = ("think", "thinking", "reasoning")
_MOVES = ("action", "move", "command")
_FENCE = "```"
_BLOCK = re.compile(r"^[ \t]*```([\w+-]*)[ \t]*\n(.*?)(?:```[ \t]*$|\Z)", re.M | re.S)
_LABEL = re.compile(
    r"\b(?:action|move|command|answer)[*_]{0,2}[ \t]{0,8}:[*_]{0,2}\s{0,8}(\S.*)", re.I
)
_BOXED = re.compile(r"\\boxed\{(?:\\text\w{0,4}\{)?([^{}]{1,1000})\}")
_QUOTED = re.compile(r"`([^`\n]{1,1000})`|\*\*([^*\n]{1,1000})\*\*")


class Tag(NamedTuple):
    """`<name attributes>text</name>`."""

    name: str
    attributes: str
    text: str


def split_reply(reply: str, names: Sequence[str], code: bool = False) -> tuple[list[Tag], str]:
    """The tags of these names in order, and the rest of the reply without its reasoning.

    A tag that is never closed ends with its line; reasoning that is never closed takes the rest.
    With `code`, a fenced block is left alone, so that a program may contain anything.
    """
    reply = reply.replace("\r\n", "\n").replace("\r", "\n")
    known = "|".join((*REASONING, *names))
    start = re.compile(rf"<(/?)({known})(?![\w-])([^<>]{{0,4000}})>" + f"|{_FENCE}" * code, re.I)
    closers = {name: re.compile(rf"</{name}\s*>", re.I) for name in (*REASONING, *names)}
    never_closed: set[str] = set()  # remembered, so that the scan stays linear
    tags: list[Tag] = []
    rest: list[str] = []
    position = 0
    while found := start.search(reply, position):
        if found[0] == _FENCE:
            end = reply.find(_FENCE, found.end())
            end = len(reply) if end < 0 else end + len(_FENCE)
            rest.append(reply[position:end])
            position = end
            continue
        rest += [reply[position : found.start()], "\n"]
        name, attributes, position = found[2].lower(), found[3].strip(), found.end()
        if found[1]:
            if name in REASONING:  # some chat templates open the reasoning in the prompt
                tags, rest = [], []
            continue
        text = ""
        if not attributes.endswith("/"):
            closer = None if name in never_closed else closers[name].search(reply, position)
            if closer:
                end, after = closer.span()
            else:
                never_closed.add(name)
                end = -1 if name in REASONING else reply.find("\n", position)
                end = after = len(reply) if end < 0 else end
                if name not in REASONING and (following := start.search(reply, position, end)):
                    end = after = following.start()
            text, position = reply[position:end], after
        if name not in REASONING:
            tags.append(Tag(name, attributes.removesuffix("/").strip(), text))
    return tags, "".join([*rest, reply[position:]])


def find_move(reply: str, *, code: bool = False) -> str:
    """The move in a chatty reply, or "" if it has none.

    In order: the last `<action>` tag, the last fenced block, a JSON object that is the whole reply,
    the last `Action:` label or `\\boxed{}`, and the last line (or what it sets in backticks or
    bold). With `code` the move is a program: all fenced Python blocks, or else the whole reply.
    """
    tags, rest = split_reply(reply, _MOVES, code)
    if tags:
        rest = tags[-1].text
    blocks = _BLOCK.findall(rest)
    if code:
        programs = [text for kind, text in blocks if kind.lower() in ("py", "python", "python3")]
        programs = programs or [text for kind, text in blocks if not kind] or [rest]
        return "\n".join(textwrap.dedent(program).strip() for program in programs)
    rest = (blocks[-1][1] if blocks else rest).strip()
    if (tags and not blocks) or _is_json(rest):
        return rest
    marked = _LABEL.findall(rest) or _BOXED.findall(rest) or rest.splitlines() or [""]
    line: str = marked[-1].strip()
    quoted = [] if _is_json(line) else _BOXED.findall(line) or _QUOTED.findall(line)
    return "".join(quoted[-1]).strip() if quoted else line


def _is_json(text: str) -> bool:
    try:
        return text.startswith("{") and isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
