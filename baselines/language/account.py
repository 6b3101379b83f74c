"""All that one episode pays for, entered in its transcript as soon as it is paid."""

from __future__ import annotations

import collections
import contextlib
import hashlib
import json
import random
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from memenvs.baselines.language.folder import Record, Transcript
from memenvs.baselines.language.memories.llm import Messages
from memenvs.baselines.language.models import (
    CUT_OFF,
    Model,
    Reply,
    Request,
    RequestFailed,
    TryAgain,
)
from memenvs.support.migrations import newest

LONGEST_WAIT = 60.0  # seconds between tries, whatever the server asks for


class Stopped(Exception):
    """The run is stopping; the episode can be resumed."""


class Budget:
    """Near the cap, requests go one at a time, so the total passes it by less than one request."""

    def __init__(self, cap: int | None, spent: int) -> None:
        self.cap = cap
        self.spent = spent
        self.stop_reason: str | None = None
        self.losses_in_a_row = 0  # episodes lost since the last good reply
        self._reserved = 0
        self._warned: set[str] = set()
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def request(self, most_tokens: int) -> Iterator[None]:
        """Wait for room for a request that may cost this much, or raise Stopped."""
        with self._changed:
            if (cap := self.cap) is not None:
                self._changed.wait_for(
                    lambda: not self._reserved or self.spent + self._reserved + most_tokens <= cap
                )
                if self.spent >= cap:
                    self.stop(f"the cap of {cap:,} tokens is reached")
            if self.stop_reason:
                raise Stopped
            self._reserved += most_tokens
        try:
            yield
        finally:
            with self._changed:
                self._reserved -= most_tokens
                self._changed.notify_all()

    def pay(self, tokens: int) -> None:
        with self._changed:
            self.spent += tokens

    def first_time(self, warning: str) -> bool:
        """Whether the run has yet to give this warning."""
        with self._changed:
            first = warning not in self._warned
            self._warned.add(warning)
        return first

    def pause(self, seconds: float) -> None:
        """Sleep, but not past the moment when the run stops."""
        with self._changed:
            self._changed.wait_for(lambda: self.stop_reason, seconds)

    def stop(self, reason: str) -> None:
        with self._changed:
            self.stop_reason = self.stop_reason or reason
            self._changed.notify_all()


class Account:
    """Asks the model for the player and for its memory, unless the transcript has the answer."""

    def __init__(self, model: Model, budget: Budget, transcript: Transcript) -> None:
        self.model, self.budget, self._transcript = model, budget, transcript
        self.records = transcript.read()
        self._started = any(record["type"] == "start" for record in self.records)
        self._opening: dict[str, Any] | None = None
        self._failure: Exception | None = None
        self._turns: dict[int, list[Record]] = collections.defaultdict(list)
        self._memory_replies: dict[str, list[str]] = collections.defaultdict(list)
        for record in reversed(self.records):
            if record["type"] == "turn":
                self._turns[record["turn"]].append(record)
            elif record["type"] == "memory" and "digest" in record:
                self._memory_replies[record["digest"]].append(record["reply"])

    def open(self, **fields: Any) -> None:
        """Give the fields of the "start" record, which waits until there is something to write."""
        self._opening = fields

    def write(self, kind: str, **fields: Any) -> None:
        if not self._started and self._opening is not None:
            self._transcript.append("start", format_version=newest("transcript"), **self._opening)
            self._started = True
        self._transcript.append(kind, **fields)

    def paid_reply(self, turn: int, now: str) -> str | None:
        """The reply that this turn already has.

        Episodes are seeded, so earlier replies lead to the same observation again. What the memory
        shows above it is not compared, since a store need not find the same things twice.
        """
        return next((r["reply"] for r in self._turns[turn] if r["context"].endswith(now)), None)

    def ask(self, request: Request, may_be_empty: bool = False, **marks: Any) -> Reply:
        """A whole reply, within the allowed number of tries. The caller records it."""
        model, budget = self.model, self.budget
        most_tokens = len(json.dumps(request)) + (model.reply_tokens or 0)
        tries = 0
        while True:
            tries += 1
            try:
                with budget.request(most_tokens):
                    reply = model.ask(request)
                    budget.pay(reply.tokens)
                self._check(reply, may_be_empty or model.reply_tokens is None, marks)
            except TryAgain as failure:
                if tries > model.retries:
                    raise RequestFailed(f"{failure} (try {tries} of {tries})") from None
                # The jitter keeps episodes that were refused together from returning together.
                jitter = random.SystemRandom().uniform(1, 1.5)
                backoff = model.retry_wait * 2 ** (tries - 1) * jitter
                budget.pause(min(LONGEST_WAIT, max(backoff, failure.wait)))
            else:
                budget.losses_in_a_row = 0
                return reply

    def llm(self, messages: Messages) -> str:
        """The model, as a memory calls it."""
        if not isinstance(messages, list) or not all(map(_is_message, messages)):
            form = '[{"role": "user", "content": "..."}]'
            raise ValueError(f"llm takes a list of messages, such as {form}, not {messages!r:.80}")
        digest = hashlib.sha256(json.dumps(messages, sort_keys=True).encode()).hexdigest()[:16]
        if earlier := self._memory_replies[digest]:
            return earlier.pop()
        try:
            reply = self.ask(Request(messages), may_be_empty=True, by="memory")
        except (RequestFailed, Stopped) as failure:
            self._failure = failure
            raise
        self.write("memory", digest=digest, messages=messages, reply=reply.text, **details(reply))
        return reply.text

    def settle(self, own_tokens: int) -> None:
        """After a memory's turn: enter what it spent by itself, and any failure that it hid."""
        if own_tokens > 0:
            self.budget.pay(own_tokens)
            self.write("memory", prompt_tokens=own_tokens, completion_tokens=0, estimated=False)
        if self._failure is not None:
            raise self._failure

    def _check(self, reply: Reply, may_be_empty: bool, marks: Mapping[str, Any]) -> None:
        if reply.finish_reason in CUT_OFF:
            self.write("cut", reply=reply.text, **details(reply), **marks)
            limit = "it used up reply_tokens; raise --reply-tokens"
            cause = limit if reply.finish_reason == "length" else "the server's filter stopped it"
            raise TryAgain(f"the reply was cut off: {cause}")
        if not (may_be_empty or reply.text.strip() or reply.tool_calls):
            self.write("empty", **details(reply), **marks)
            raise TryAgain("the reply was empty")


def details(reply: Reply) -> dict[str, Any]:
    """A record's fields for a reply, but for its text. Rare ones are left out while empty."""
    rare = ("tool_calls", "cached_tokens", "adapted")
    return {k: v for k, v in reply._asdict().items() if k != "text" and (v or k not in rare)}


def _is_message(message: Any) -> bool:
    return isinstance(message, dict) and all(
        isinstance(message.get(key), str) for key in ("role", "content")
    )
