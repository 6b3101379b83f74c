"""Keep keys and passwords out of all that a run writes or prints."""

from __future__ import annotations

import base64
import html
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

HIDDEN = "[key]"
PIECE = 12  # so many characters of a secret are hidden too, since servers cut what they echo
_NAME = re.compile(
    r"(api|access|secret|private|auth)[_-]?key|token$|secret|passw|credential|^auth(orization)?$",
    re.I,
)
# A name such as "mem0_key" may also be "sort_key", so there the value decides.
_MAYBE, _RANDOM = re.compile(r"(key|pass|pwd|auth)$", re.I), re.compile(r"(?=\S*[0-9])\S{12,}")
_VALUE = re.compile(r"(?<=://)[^/@\s]+(?=@)|\b(?:sk|pk|hf|m0)[-_][\w-]{12,}|(?<=^Bearer )\S+")
_ASSIGNED = re.compile(r"([\w-]+)=([^&;\s]+)")  # in a URL's query, or a connection string
# One character as JSON, a URL or HTML spells it, however often it has been escaped.
_ESCAPE = re.compile(
    r"\\{1,8}(?:u00|x)([0-9a-f]{2})|%(?:25)*([0-9a-f]{2})|&(?:amp;)*(#?\w{1,8};)|\\{1,8}(\W)", re.I
)


class Secrets:
    """Hides these strings, and the keys in the environment that a memory's own client may use."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        named = (value for name, value in os.environ.items() if _is_secret(name, value))
        secrets = {
            *filter(None, known),
            *(value for value in named if len(value) >= PIECE and not os.path.isabs(value)),
        }
        # Base64 spells a string in three ways, by where it begins.
        coded = (
            base64.b64encode(f"{' ' * n}{s}".encode(errors="replace"))
            for s in secrets
            for n in range(3)
        )
        secrets |= {text.decode()[4:-4] for text in coded if len(text) >= PIECE + 8}
        self._pieces = {
            secret[start : start + PIECE].lower()
            for secret in secrets
            for start in range(max(1, len(secret) - PIECE + 1))
        }

    def hide(self, text: str, keep_words: bool = False) -> str:
        """The text without them, and without lone surrogates, which could not be sent or printed.

        `keep_words` spares a short key that is one word or number. It is a placeholder such as
        "none", and in a model's reply it may be the move.
        """
        text = text.encode(errors="replace").decode()
        if not self._pieces:
            return text
        plain = re.compile(rf"[a-z]{{1,{PIECE - 1}}}|[0-9]{{1,4}}")
        spans = []
        for spelt, starts in ((text, range(len(text) + 1)), _unescaped(text)):
            lower = spelt.encode("ascii", "replace").decode().lower()
            for piece in self._pieces:
                if piece in lower and not (keep_words and plain.fullmatch(piece)):
                    found = re.finditer(f"(?={re.escape(piece)})", lower)
                    spans += [(starts[f.start()], starts[f.start() + len(piece)]) for f in found]
        parts, done = [], -1
        for start, end in sorted(spans):
            parts += [text[max(done, 0) : start], HIDDEN] * (start > done)
            done = max(done, end)
        return "".join([*parts, text[max(done, 0) :]])


def _unescaped(text: str) -> tuple[str, list[int]]:
    """The text with its escapes undone, and where each of its characters begins, and its end."""
    parts, done = [], 0
    starts: list[int] = []
    for found in _ESCAPE.finditer(text):
        digits, entity = found[1] or found[2], html.unescape(f"&{found[3]}")
        letter = chr(int(digits, 16)) if digits else found[4] or entity[0]
        parts += [text[done : found.start()], letter]
        starts += range(done, found.start() + 1)
        done = found.end()
    return "".join([*parts, text[done:]]), [*starts, *range(done, len(text) + 1)]


def _is_secret(name: str, value: str) -> bool:
    return bool(_NAME.search(name) or (_MAYBE.search(name) and _RANDOM.fullmatch(value)))


def secrets_in(value: Any, name: str = "") -> Iterator[str]:
    """Among a memory's options, at any depth: what its name or its form shows to be a secret."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from secrets_in(item, str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, name)
    elif isinstance(value, str) and _is_secret(name, value):
        yield value
    elif isinstance(value, str):
        for found in _VALUE.findall(value):
            yield from (found, found.rpartition(":")[2])
        yield from (v for key, v in _ASSIGNED.findall(value) if key == "key" or _is_secret(key, v))


def without_secrets(value: Any, name: str = "") -> Any:
    """Options as a folder may store them. So a run goes on after its key has been changed."""
    if isinstance(value, Mapping):
        return {key: without_secrets(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(item, name) for item in value]
    for secret in filter(None, secrets_in(value, name)):
        value = value.replace(secret, HIDDEN)
    return value
