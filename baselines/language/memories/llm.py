"""The model that a memory may call, and how our memories read its answers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from memenvs.wrappers.text.replies import split_reply

Messages: TypeAlias = list[dict[str, str]]
LLM: TypeAlias = Callable[[Messages], str]
LONGEST_NAME = 7  # words


def consult(llm: LLM, task: str, material: str) -> str:
    """The model's answer, without its reasoning."""
    reply = llm([{"role": "system", "content": task}, {"role": "user", "content": material}])
    return split_reply(reply, ())[1].strip()


def listed_facts(answer: str, most_parts: int) -> list[list[str]]:
    """The lines that have three parts or more, between commas or bars."""
    lines = (re.sub(r"^\s*(?:[0-9]+[.)]|[-*])\s", "", line) for line in re.split(r"[\n;]", answer))
    facts = (re.split(r"[,|]", line, maxsplit=most_parts - 1) for line in lines)
    whole = (parts for parts in facts if len(parts) >= 3 and all(map(plain_name, parts[:3])))
    return [[part.strip() for part in parts] for parts in whole]


def numbers_after(label: str, answer: str) -> set[int]:
    """Only a plain list counts: a number inside a sentence may be part of a fact."""
    rest = answer.lower().rpartition(label)[2]
    plain = re.match(r"[\s:*]*((?:[0-9]{1,9}\b|[, ]|and)*)[.* ]*$", rest, re.M)
    return {int(digits) for digits in re.findall("[0-9]+", plain[1] if plain else "")}


def plain_name(text: str) -> str:
    """Lower case, with no punctuation, and no "the" or possessive ending."""
    words = re.findall(r"(?<!\w)-[0-9]+|\w+", re.sub(r"'s\b", "", text.lower()))
    return " ".join(word for word in words if word != "the")


def names_in(text: str, longest: int) -> Iterator[str]:
    """Every run of up to so many words, as a plain name."""
    words = plain_name(text).split()
    for length in range(1, min(longest, LONGEST_NAME) + 1):
        yield from map(" ".join, zip(*(words[start:] for start in range(length)), strict=False))
