"""What the runner asks of a model, and any Python function as one."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from memenvs.baselines.language.memories.llm import Messages
from memenvs.baselines.language.secrets import Secrets

CHARACTERS_PER_TOKEN = 4  # where nobody has counted
# The values of `finish_reason` for a reply that the model ended itself. Some servers give none.
_WHOLE = (
    "",
    "stop",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "stop_sequence",
    "end_turn",
)
REFUSAL = "refusal"


class Request(NamedTuple):
    """`extras` are further fields of a chat completion, such as `tools`."""

    messages: Messages
    extras: Mapping[str, Any] = {}

    @property
    def size(self) -> int:
        """In characters."""
        return sum(len(message["content"]) for message in self.messages)


class Reply(NamedTuple):
    """What the model said, which may be nothing, and what it cost."""

    text: str
    tool_calls: list[dict[str, Any]]  # each with "name" and "arguments"
    reasoning: str
    finish_reason: str
    prompt_tokens: int
    completion_tokens: int  # reasoning included
    estimated: bool
    cached_tokens: int = 0  # among the prompt's
    adapted: tuple[str, ...] = ()  # how the request was changed, so that the server would take it

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class RequestFailed(Exception):
    """Trying again will not help this episode."""


class TryAgain(RequestFailed):
    """A passing fault. `wait` is how many seconds the server asked for."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


class EndpointUnusable(RequestFailed):
    """No episode can go on: a wrong key, model or address."""


class Model(Protocol):
    """Answers single requests, from any thread."""

    reply_tokens: int | None  # the limit on a reply; None for a function, which may say nothing
    retries: int
    retry_wait: float
    secrets: Secrets

    def ask(self, request: Request) -> Reply: ...

    def close(self) -> None: ...


class FunctionModel:
    """A function from messages to a reply's text, or to a whole assistant message."""

    reply_tokens: int | None = None
    retries, retry_wait = 0, 0.0

    def __init__(self, function: Callable[..., Any], secrets: Iterable[str] = ()) -> None:
        self.function, self.secrets = function, Secrets(secrets)

    def require(self, keyword: str) -> None:
        """Refuse a function that could not be told of the tools, or of the reply's form."""
        try:
            inspect.signature(self.function).bind([], **{keyword: None})
        except TypeError:
            raise ValueError(f"for this run, the model must take the keyword {keyword}") from None

    def ask(self, request: Request) -> Reply:
        extras = {k: v for k, v in request.extras.items() if k in ("tools", "response_format")}
        for keyword in extras:
            self.require(keyword)
        said = self.function([dict(message) for message in request.messages], **extras)
        if not isinstance(said, str | Mapping):
            raise ValueError(f"the model must return its reply as a string, not {said!r:.80}")
        message = {"content": said} if isinstance(said, str) else said
        return read_message(message, request, self.secrets)

    def close(self) -> None:
        pass


def read_message(message: Mapping[str, Any], request: Request, secrets: Secrets) -> Reply:
    """An assistant message as a reply, with tokens estimated from its length."""

    def clean(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {clean(key): clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [*map(clean, value)]
        return secrets.hide(value, keep_words=True) if isinstance(value, str) else value

    text, ending = message.get("content") or "", str(message.get("finish_reason") or "")
    if isinstance(text, list):
        text = "".join(part.get("text") or "" for part in text)
    if message.get(REFUSAL):
        text, ending = str(message[REFUSAL]), REFUSAL
    calls = [clean(dict(call["function"])) for call in message.get("tool_calls") or []]
    reasoning = str(message.get("reasoning_content") or message.get("reasoning") or "")
    written = len(text + reasoning) + sum(len(str(call)) for call in calls)
    counts = tokens_for(request.size), tokens_for(written)
    return Reply(clean(text), calls, clean(reasoning), clean(ending), *counts, estimated=True)


def is_whole(finish_reason: str) -> bool:
    """Any reason that we do not know, such as vLLM's "abort" or "repetition", is not."""
    return finish_reason.lower() in _WHOLE


def tokens_for(characters: int) -> int:
    return math.ceil(characters / CHARACTERS_PER_TOKEN)
