"""Find the move in a chatty reply, with the help of the task's own parser."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator

from memenvs.wrappers.text.replies import find_move

SEARCHED = 1500  # characters at the end of a reply
LONGEST_COMMAND = 10  # words
_SENTENCE_END = re.compile(r"[.!?]+(?:\s+|$)|\n")
_ASIDE = re.compile(
    r"\b(?:because|since|until|before|so that|rather than|instead of)\b[^,;]*", re.I
)
_DENIAL = re.compile(r"\b(?:not|never|cannot|\w+n['\u2019]t)\b.*?(?=[,;]|\bso\b|\bbut\b|$)", re.I)
_WORD = re.compile(r"\w+(?:['\u2019-]\w+)*")


def search_move(reply: str, canonical: Callable[[str], str | None]) -> str:
    """The command that a reply ends on. `canonical` gives a command's usual form, or None.

    A marked move (see `find_move`) that is a command wins. Failing that, the last JSON tool call
    or command in the prose does. What is in an `<action>` tag is never overruled from outside it.
    """
    marked = find_move(reply)
    if canonical(marked) is not None:
        return marked
    text = (marked if "<action" in reply.lower() else reply)[-SEARCHED:]
    for call in reversed(list(_json_objects(text))):
        if canonical(call) is not None:
            return call
    for sentence in reversed(_SENTENCE_END.split(text)):
        clauses = re.split("[,;]", _DENIAL.sub(",", _ASIDE.sub(",", sentence)))
        for clause in reversed(clauses):
            if command := _last_command(_WORD.findall(clause), canonical):
                return command
    return marked


def _last_command(words: list[str], canonical: Callable[[str], str | None]) -> str | None:
    for end in range(len(words), 0, -1):
        for start in range(max(0, end - LONGEST_COMMAND), end):
            phrase = " ".join(words[start:end])
            usual = canonical(phrase)
            # Short forms such as "i", "n" or "done" are commands when typed, but not in prose.
            if usual is not None and (end - start > 1 or usual.lower() == phrase.lower()):
                return usual
    return None


def _json_objects(text: str) -> Iterator[str]:
    position = 0
    while (start := text.find("{", position)) >= 0:
        try:
            position = json.JSONDecoder().raw_decode(text, start)[1]
            yield text[start:position]
        except (ValueError, RecursionError):
            position = start + 1
