"""One request to an OpenAI-compatible endpoint, and what each kind of failure means."""

from __future__ import annotations

import email.utils
import hashlib
import json
import os
import re
import time
import urllib.parse
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from memenvs.baselines.language.dialect import FEWEST_REPLY_TOKENS, Dialect, may_be_too_large
from memenvs.baselines.language.models import (
    EndpointUnusable,
    Reply,
    Request,
    RequestFailed,
    TryAgain,
    read_message,
)
from memenvs.baselines.language.secrets import Secrets
from memenvs.support.checks import checked_integer, checked_number, require

_OPENAI = "https://api.openai.com/v1"
_PLAIN_HEADERS = ("host", "accept", "content-", "connection", "user-agent", "x-stainless-")
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|credits?|balance|funds)", re.I)


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """Where a model is served, and how to ask it.

    The key stays in the variable `api_key_env`. Unless that is given, OPENAI_API_KEY goes to
    OpenAI and to the server in OPENAI_BASE_URL, and other servers get no key.
    """

    model: str
    base_url: str = field(repr=False)  # its path may be a secret
    api_key_env: str | None = field(default=None, repr=False)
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
        plain = {
            "reply_tokens": checked_integer("reply_tokens", self.reply_tokens, 1, 1_000_000),
            "timeout": checked_number("timeout", self.timeout, 0.01, 86_400.0),
            "retries": checked_integer("retries", self.retries, 0, 100),
            "retry_wait": checked_number("retry_wait", self.retry_wait, 0.0, 60.0),
        }
        if self.temperature is not None:
            number = checked_number("temperature", self.temperature, 0.0, 10.0)
            plain["temperature"] = self.temperature if type(self.temperature) is int else number
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    @property
    def root(self) -> str:
        return self.base_url.strip().rstrip("/").removesuffix("/chat/completions")

    @property
    def server(self) -> str:
        """A digest of the URL, by which a folder tells servers apart without storing one."""
        address = *_server(self.root), urllib.parse.urlsplit(self.root).path
        return hashlib.sha256(repr(address).encode()).hexdigest()[:8]


class Client:
    """Sends single requests, from any thread. Secrets are removed from all that comes back."""

    def __init__(self, endpoint: Endpoint, secrets: Iterable[str] = ()) -> None:
        require("language", "openai")
        import openai

        self.endpoint = endpoint
        self.reply_tokens: int | None = endpoint.reply_tokens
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
        in_path = re.findall(r"[^/]{20,}", urllib.parse.urlsplit(endpoint.root).path)
        self.secrets = Secrets([self._key, *in_path, *secrets])
        self._client = openai.OpenAI(
            base_url=endpoint.root,
            api_key=self._key or "none",
            timeout=endpoint.timeout,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks),
        )

    def ask(self, request: Request) -> Reply:
        """Send these messages and nothing else. One of the wrong form or size is put right."""
        dialect, limit = self._dialect, self._dialect.limit_for(request)
        refused: list[int] = []
        while True:
            fields, adapted = dialect.fields(request, limit)
            status, body, headers = self._send(fields)
            if status < 300:
                dialect.learn_limits(refused, request)
                return self._read(body, request)._replace(adapted=adapted)
            if status in (400, 422, 500) and dialect.learn_form(body, request, limit, fields):
                continue
            if not may_be_too_large(status, body) or _NO_CREDIT.search(body):
                raise self._failure(status, body, headers)
            if limit // 2 < FEWEST_REPLY_TOKENS:
                hint = f"also at --reply-tokens {limit}; if it is too long, choose a smaller memory"
                raise RequestFailed(f"{self._quoted(status, body)} ({hint})")
            refused.append(limit)
            limit //= 2

    def _send(self, fields: dict[str, Any]) -> tuple[int, str, Mapping[str, str]]:
        """The answer's status, body and headers. Some gateways put an error under status 200."""
        import openai

        endpoint = self.endpoint
        own: dict[str, Any] = {"model": endpoint.model}
        if endpoint.temperature is not None:
            own["temperature"] = endpoint.temperature
        try:
            answer = self._client.chat.completions.with_raw_response.create(**own, **fields)
        except openai.APITimeoutError:
            raise TryAgain(f"no answer within {endpoint.timeout:g} seconds") from None
        except openai.APIConnectionError as error:
            cause = self.secrets.hide(str(error.__cause__ or error))
            raise TryAgain(f"cannot reach the endpoint: {cause:.200}") from None
        except openai.APIStatusError as error:
            return error.status_code, error.response.text, error.response.headers
        return _status_in(answer.text), answer.text, answer.headers

    def close(self) -> None:
        self._client.close()

    def _strip_headers(self, request: Any) -> None:
        """The library adds headers from OpenAI's variables, which are for that server alone."""
        for name in [*request.headers]:
            if name == "authorization":  # a redirect to another server has lost it already
                request.headers[name] = f"Bearer {self._key or 'none'}"
            elif not name.startswith(_PLAIN_HEADERS):
                del request.headers[name]

    def _quoted(self, status: int, body: str) -> str:
        said = " ".join(self.secrets.hide(body[:100_000]).split())[:300]
        return f"HTTP {status}: {''.join(filter(str.isprintable, said))}"

    def _failure(self, status: int, body: str, headers: Mapping[str, str]) -> RequestFailed:
        message = self._quoted(status, body)
        if status in (401, 403):
            unsent = "no key was sent; name its variable with --api-key-env"
            hint = f"check the key in {self._variable}" if self._variable else unsent
            return EndpointUnusable(f"{message} ({hint})")
        if status in (404, 405):
            return EndpointUnusable(f"{message} (check the model, and the URL: most end in /v1)")
        if status == 402 or _NO_CREDIT.search(body):
            return EndpointUnusable(message)
        passing = status in (408, 409, 425, 429) or status >= 500
        if status == 429 and "token" in body.lower():
            message += " (a lower --reply-tokens or --concurrency takes less of the allowance)"
        if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
            return TryAgain(message, _asked_wait(headers))
        return RequestFailed(message)

    def _read(self, body: str, request: Request) -> Reply:
        try:
            completion = json.loads(body)
            choice = completion["choices"][0]
            ending = "error" if choice.get("error") else choice.get("finish_reason")
            reply = read_message(
                choice["message"] | {"finish_reason": ending}, request, self.secrets
            )
            return _with_usage(reply, completion.get("usage") or {})
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            shown = self.secrets.hide(body[:100_000])[:100]
            raise TryAgain(f"the answer is not a chat completion: {shown!a}") from None


def _status_in(body: str) -> int:
    """200, unless the body is an error. One that names no status is taken for a passing fault."""
    try:
        answer = json.loads(body)
        error = None if answer.get("choices") else answer["error"]
    except (ValueError, LookupError, AttributeError, RecursionError):
        return 200
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch("[45][0-9][0-9]", code):
        return int(code)
    return 200 if not error else 400 if "invalid_request" in str(error) else 502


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
