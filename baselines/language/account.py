"""All that one episode pays for, entered in its transcript as soon as it is paid."""

from __future__ import annotations

import collections
import contextlib
import hashlib
import json
import random
import threading
from collections.abc import Generator, Iterator, Mapping
from typing import Any

from memenvs.baselines.language.memories.llm import Messages
from memenvs.baselines.language.models import (
    REFUSAL,
    Model,
    Reply,
    Request,
    RequestFailed,
    TryAgain,
    is_whole,
)
from memenvs.baselines.language.transcripts import Transcript
from memenvs.wrappers.text.base import NOW

LONGEST_WAIT = 60.0  # seconds between tries, whatever the server asks for


class Stopped(Exception):
    """The run is stopping; the episode can be resumed."""


class Answer(str):
    """What `llm` returns. An asynchronous memory may await it."""

    def __await__(self) -> Generator[None, None, str]:
        yield from ()
        return str(self)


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
        self.has_ended = False
        self.failure: Exception | None = None  # of a memory's call, whatever the memory made of it
        self._opening: dict[str, Any] | None = None
        self._writing = threading.Lock()  # a memory may call from threads of its own
        self._turns: dict[tuple[int, str], str] = {}
        self._memory_replies: dict[str, list[str]] = collections.defaultdict(list)
        for record in transcript:
            self.has_ended |= record["type"] == "end"
            if record["type"] == "turn":
                self._turns[record["turn"], record["context"].rpartition(NOW)[2]] = record["reply"]
            elif record["type"] == "memory" and "digest" in record:
                self._memory_replies[record["digest"]].append(record["reply"])

    def open(self, **fields: Any) -> None:
        """Give the fields of the "start" record, which waits until there is something to write."""
        self._opening = fields

    def write(self, kind: str, **fields: Any) -> None:
        with self._writing:
            if not self._transcript.is_started and self._opening is not None:
                self._transcript.append("start", **self._opening)
            self._transcript.append(kind, **fields)

    def paid_reply(self, turn: int, now: str) -> str | None:
        """The reply that this turn already has.

        Episodes are seeded, so earlier replies lead to the same observation again. What the memory
        shows above it is not compared, since a store need not find the same things twice.
        """
        return self._turns.get((turn, now.rpartition(NOW)[2]))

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

    def llm(self, messages: Messages, **extras: Any) -> Answer:
        """The model, as a memory calls it."""
        try:
            return Answer(
                self._consult(messages, {k: v for k, v in extras.items() if v is not None})
            )
        except Exception as failure:
            self.failure = self.failure or failure
            raise

    def _consult(self, messages: Messages, extras: dict[str, Any]) -> str:
        if not isinstance(messages, list) or not all(map(_is_message, messages)):
            form = '[{"role": "user", "content": "..."}]'
            raise ValueError(f"llm takes a list of messages, such as {form}, not {messages!r:.80}")
        if extras.keys() - {"response_format"} or not all(
            isinstance(v, dict) for v in extras.values()
        ):
            raise ValueError(
                f"llm takes one keyword, response_format, as a dictionary; not {extras!r:.80}"
            )
        asked = json.dumps([messages, extras] if extras else messages, sort_keys=True)
        digest = hashlib.sha256(asked.encode()).hexdigest()[:16]
        if earlier := self._memory_replies[digest]:
            return earlier.pop(0)
        reply = self.ask(Request(messages, extras), may_be_empty=True, by="memory")
        sent = [m | {"content": self.model.secrets.hide(m["content"], True)} for m in messages]
        self.write("memory", digest=digest, messages=sent, reply=reply.text, **details(reply))
        return reply.text

    def settle(self, own_tokens: int) -> None:
        """After a memory's call: enter what it spent by itself, and any failure that it hid."""
        if own_tokens > 0:
            self.budget.pay(own_tokens)
            self.write("memory", prompt_tokens=own_tokens, completion_tokens=0, estimated=False)
        if self.failure is not None:
            raise self.failure

    def _check(self, reply: Reply, may_be_empty: bool, marks: Mapping[str, Any]) -> None:
        if not is_whole(ending := reply.finish_reason):
            self.write("cut", reply=reply.text, **details(reply), **marks)
            if ending == REFUSAL:
                raise RequestFailed(f"the model refused: {reply.text[:200]!a}")
            limit = "it used up reply_tokens; raise --reply-tokens"
            cause = limit if ending == "length" else f"the server ended it with {ending[:40]!a}"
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
