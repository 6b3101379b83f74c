"""What one server has been found to want, from the requests that it refused."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from memenvs.baselines.language.models import Request

FEWEST_REPLY_TOKENS = 16
LOWERED, MERGED = "lowered_reply_limit", "merged_system_message"
_LIMIT = re.compile(r"max[_ ]?(new_|completion_|output_)?tokens|(completion|output) tokens", re.I)
_NO_SYSTEM = re.compile(
    r"system\b.{0,40}\bnot (supported|enabled|allowed)|not support.{0,20}\bsystem"
    r"|roles must alternate",
    re.I,
)
_RENAMED = re.compile(r"\b(use|try)\W+max_completion_tokens|max_completion_tokens\W+instead", re.I)
_OPTIONAL = ("parallel_tool_calls", "tool_choice")


def may_be_too_large(status: int, complaint: str) -> bool:
    """Whether a lower limit on the reply might be taken.

    Servers word this in many ways, so any refusal that quotes a size counts, and trying decides.
    """
    said = re.sub(r"(?<=[0-9]),(?=[0-9]{3})", "", complaint)
    if status == 429:  # only a request that is over the whole allowance; others need to wait
        sizes = [
            re.search(rf"\b{word}\W{{1,3}}([0-9]{{1,12}})", said, re.I)
            for word in ("limit", "requested")
        ]
        return bool(sizes[0] and sizes[1] and int(sizes[0][1]) < int(sizes[1][1]))
    quoted = set(re.findall(r"(?<![\w-])[0-9]{3,9}(?![\w-])", said)) - {str(status)}
    named = bool(_LIMIT.search(said))
    return (
        status == 413
        or (named and status == 500)
        or (status in (400, 422) and bool(named or quoted))
    )


class Dialect:
    def __init__(self, reply_tokens: int) -> None:
        self._reply_tokens = reply_tokens
        self._limit_name = "max_tokens"
        self._refused_from: dict[int, float] = {}  # a limit -> the shortest prompt too long for it
        self._has_system = True
        self._unknown: set[str] = set()

    def limit_for(self, request: Request) -> int:
        limit = self._reply_tokens
        while request.size >= self._refused_from.get(limit, math.inf):
            limit //= 2
        return limit

    def fields(self, request: Request, limit: int) -> tuple[dict[str, Any], tuple[str, ...]]:
        """What to send, and which of its changes could bear on a score."""
        messages = request.messages
        merged = not self._has_system and len(messages) > 1 and messages[0]["role"] == "system"
        extras = {key: value for key, value in request.extras.items() if key not in self._unknown}
        adapted = (LOWERED,) * (limit < self._reply_tokens) + (MERGED,) * merged
        messages = without_system(messages) if merged else messages
        return {"messages": messages, self._limit_name: limit, **extras}, adapted

    def learn_form(
        self, complaint: str, request: Request, limit: int, sent: Mapping[str, Any]
    ) -> bool:
        """Take in a refusal, and say whether the request would now be sent in another form."""
        if _RENAMED.search(complaint):
            self._limit_name = "max_completion_tokens"  # OpenAI's reasoning models
        elif _NO_SYSTEM.search(complaint):  # Gemma's and some of Mistral's templates
            self._has_system = False
        else:
            self._unknown.update(name for name in _OPTIONAL if name in complaint)
        return self.fields(request, limit)[0] != sent

    def learn_limits(self, refused: Iterable[int], request: Request) -> None:
        """Call this once a lower limit was taken, which shows that these were the cause."""
        for limit in refused:
            self._refused_from[limit] = min(request.size, self._refused_from.get(limit, math.inf))


def without_system(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first two messages as one of the user's, for a template that has no system role."""
    both = f"{messages[0]['content']}\n\n{messages[1]['content']}"
    return [{"role": "user", "content": both}, *messages[2:]]
