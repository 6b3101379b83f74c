"""One request to an OpenAI-compatible endpoint, and what each kind of failure means."""

from __future__ import annotations

import email.utils
import json
import math
import os
import re
import time
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memenvs.baselines.language.models import (
    EndpointUnusable,
    Reply,
    Request,
    RequestFailed,
    TryAgain,
    read_message,
)
from memenvs.support.checks import checked_integer, checked_number, require

FEWEST_REPLY_TOKENS = 16
LOWERED, MERGED = "lowered_reply_limit", "merged_system_message"
_LIMIT = re.compile(r"max_(new_|completion_|output_)?tokens|in the completion|output tokens", re.I)
_TOO_MANY = re.compile(r"context|too large|must be <=|must be less|at most|exceed", re.I)
_NO_SYSTEM = re.compile(
    r"system\b.{0,40}\bnot (supported|enabled|allowed)|not support.{0,20}\bsystem"
    r"|roles must alternate",
    re.I,
)
_OPTIONAL = ("parallel_tool_calls", "tool_choice")
_SHORTEST_SECRET = 8  # shorter keys are placeholders such as "none", and may be ordinary words
_OPENAI = "https://api.openai.com/v1"
_PLAIN_HEADERS = ("host", "accept", "content-", "connection", "user-agent", "x-stainless-")


def no_room_for_reply(complaint: str) -> bool:
    """Whether a refusal blames the limit on the reply's length."""
    return bool(_LIMIT.search(complaint) and _TOO_MANY.search(complaint))


class Dialect:
    """What one server has been found to want."""

    def __init__(self, reply_tokens: int) -> None:
        self._reply_tokens = reply_tokens
        self._limit_name = "max_tokens"
        self._refused_from: dict[int, int] = {}  # a limit -> the shortest prompt too long for it
        self._has_system = True
        self._unknown: set[str] = set()

    def fields(self, request: Request) -> tuple[dict[str, Any], tuple[str, ...]]:
        """What to send, and which of its changes could bear on a score."""
        limit, messages = self._reply_tokens, request.messages
        while request.size >= self._refused_from.get(limit, math.inf):
            limit //= 2
        merged = not self._has_system and len(messages) > 1 and messages[0]["role"] == "system"
        if merged:
            both = f"{messages[0]['content']}\n\n{messages[1]['content']}"
            messages = [{"role": "user", "content": both}, *messages[2:]]
        extras = {key: value for key, value in request.extras.items() if key not in self._unknown}
        adapted = (LOWERED,) * (limit < self._reply_tokens) + (MERGED,) * merged
        return {"messages": messages, self._limit_name: limit, **extras}, adapted

    def learn(self, complaint: str, request: Request, sent: Mapping[str, Any]) -> bool:
        """Take in a refusal, and say whether the request would now be sent in another form."""
        if no_room_for_reply(complaint):
            limit = sent.get("max_tokens") or sent["max_completion_tokens"]
            if limit // 2 < FEWEST_REPLY_TOKENS:
                return False
            self._refused_from[limit] = min(request.size, self._refused_from.get(limit, 2**63))
        elif "max_completion_tokens" in complaint:  # OpenAI's reasoning models
            self._limit_name = "max_completion_tokens"
        elif _NO_SYSTEM.search(complaint):  # Gemma's and some of Mistral's templates
            self._has_system = False
        else:
            self._unknown.update(name for name in _OPTIONAL if name in complaint)
        return self.fields(request)[0] != sent


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """Where a model is served, and how to ask it.

    The key stays in the variable `api_key_env`. Unless that is given, OPENAI_API_KEY goes to
    OpenAI and to the server in OPENAI_BASE_URL, and other servers get no key.
    """

    model: str
    base_url: str
    api_key_env: str | None = None
    temperature: float | None = None  # None leaves it to the server
    reply_tokens: int = 4096
    timeout: float = 120.0  # seconds, for each try
    retries: int = 5
    retry_wait: float = 1.0  # seconds before the first retry; it doubles each time

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise ValueError("model must name a model that the endpoint serves")
        # Neither message repeats the URL, which may hold a secret.
        try:
            url = urllib.parse.urlsplit(str(self.base_url))
            whole = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
        except ValueError:
            whole = False
        if not whole:
            raise ValueError("base_url must be a whole URL, such as http://127.0.0.1:8000/v1")
        if url.username or url.password or url.query:
            raise ValueError("base_url must hold no password or query; see api_key_env for a key")
        if self.temperature is not None:
            checked_number("temperature", self.temperature, 0.0, 10.0)
        checked_integer("reply_tokens", self.reply_tokens, 1, 1_000_000)
        checked_number("timeout", self.timeout, 0.01, 86_400.0)
        checked_integer("retries", self.retries, 0, 100)
        checked_number("retry_wait", self.retry_wait, 0.0, 60.0)


class Client:
    """Sends single requests, from any thread. The key is removed from all that comes back."""

    def __init__(self, endpoint: Endpoint) -> None:
        require("language", "openai")
        import openai

        self.endpoint = endpoint
        self.reply_tokens: int | None = int(endpoint.reply_tokens)
        self.retries, self.retry_wait = endpoint.retries, endpoint.retry_wait
        homes = {_server(_OPENAI), _server(os.environ.get("OPENAI_BASE_URL", _OPENAI))}
        at_home = _server(endpoint.base_url) in homes
        self._variable = endpoint.api_key_env or ("OPENAI_API_KEY" if at_home else None)
        self._key = os.environ.get(self._variable, "").strip() if self._variable else ""
        if not self._key and endpoint.api_key_env is not None:
            # The name is not repeated, in case it is the key itself.
            raise ValueError("api_key_env must be the name of an environment variable that is set")
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError(f"the key in {self._variable} holds characters that no key has")
        hooks = {"request": [] if at_home else [self._strip_headers]}
        self._dialect = Dialect(endpoint.reply_tokens)
        self._client = openai.OpenAI(
            base_url=endpoint.base_url.rstrip("/").removesuffix("/chat/completions"),
            api_key=self._key or "none",
            timeout=endpoint.timeout,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks),
        )

    def ask(self, request: Request) -> Reply:
        """Send these messages and nothing else. A request of the wrong form is put right."""
        import openai

        endpoint = self.endpoint
        fields, adapted = self._dialect.fields(request)
        own: dict[str, Any] = {"model": endpoint.model}
        if endpoint.temperature is not None:
            own["temperature"] = endpoint.temperature
        try:
            body = self._client.chat.completions.with_raw_response.create(**own, **fields).text
        except openai.APITimeoutError:
            raise TryAgain(f"no answer within {endpoint.timeout:g} seconds") from None
        except openai.APIConnectionError as error:
            cause = self._clean(str(error.__cause__ or error))
            raise TryAgain(f"cannot reach the endpoint: {cause:.200}") from None
        except openai.APIStatusError as error:
            refused = error.status_code in (400, 422, 500)
            if refused and self._dialect.learn(error.response.text, request, fields):
                return self.ask(request)
            raise self._failure(error.response) from None
        return self._read(body, request)._replace(adapted=adapted)

    def close(self) -> None:
        self._client.close()

    def _strip_headers(self, request: Any) -> None:
        """The library adds headers from OpenAI's variables, which are for that server alone."""
        for name in [*request.headers]:
            if name == "authorization":  # a redirect to another server has lost it already
                request.headers[name] = f"Bearer {self._key or 'none'}"
            elif not name.startswith(_PLAIN_HEADERS):
                del request.headers[name]

    def _failure(self, response: Any) -> RequestFailed:
        status, text = response.status_code, self._clean(response.text)
        said = "".join(c for c in " ".join(text.split())[:300] if c.isprintable())
        message = f"HTTP {status}: {said}"
        if status in (401, 403):
            unsent = "no key was sent; name its variable with --api-key-env"
            hint = f"check the key in {self._variable}" if self._variable else unsent
            return EndpointUnusable(f"{message} ({hint})")
        if status in (404, 405):
            return EndpointUnusable(f"{message} (check the model, and the URL: most end in /v1)")
        if status == 402 or "insufficient_quota" in text:
            return EndpointUnusable(message)
        passing = status in (408, 409, 425, 429) or status >= 500
        if {"true": True, "false": False}.get(response.headers.get("x-should-retry"), passing):
            return TryAgain(message, _asked_wait(response.headers))
        if no_room_for_reply(text):
            hint = "even a tiny --reply-tokens leaves no room: choose a smaller memory"
            return RequestFailed(f"{message} ({hint})")
        return RequestFailed(message)

    def _read(self, body: str, request: Request) -> Reply:
        try:
            completion = json.loads(body)
            choice = completion["choices"][0]
            reply = read_message(choice["message"], request, self._clean)
            reply = _with_usage(reply, completion.get("usage") or {})
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            shown = self._clean(body)[:100]
            raise TryAgain(f"the answer is not a chat completion: {shown!a}") from None
        return reply._replace(finish_reason=self._clean(str(choice.get("finish_reason") or "")))

    def _clean(self, text: str) -> str:
        """Without the key, and without lone surrogates, which could not be sent back."""
        text = text.encode(errors="replace").decode()
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _server(url: str) -> tuple[str, str]:
    parts = urllib.parse.urlsplit(url.strip().lower())
    return parts.scheme, parts.netloc


def _with_usage(reply: Reply, usage: Mapping[str, Any]) -> Reply:
    """The server's counts, if it gave any. Some leave reasoning out of `completion_tokens`."""

    def count(name: str, within: str | None = None) -> int:
        value = ((usage.get(within) or {}) if within else usage).get(name)
        return value if type(value) is int and value >= 0 else -1

    prompt, completion = count("prompt_tokens"), count("completion_tokens")
    if prompt <= 0 or completion < 0:
        return reply
    reasoning = count("reasoning_tokens", "completion_tokens_details")
    completion += reasoning * (reasoning > completion)
    return reply._replace(
        prompt_tokens=prompt,
        completion_tokens=max(completion, count("total_tokens") - prompt),
        cached_tokens=max(0, count("cached_tokens", "prompt_tokens_details")),
        estimated=False,
    )


def _asked_wait(headers: Mapping[str, str]) -> float:
    """Seconds, from a header in milliseconds, in seconds or with a date; 0 if there is none."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked := headers.get(name, "")):
            return float(asked) * unit
    date = email.utils.parsedate_tz(asked)
    return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else 0.0
