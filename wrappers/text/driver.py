"""Call a user's store: await it if need be, check what it gives, and count and time its work."""

from __future__ import annotations

import asyncio
import collections
import inspect
import itertools
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

MOST_OBJECTS = 3_000_000  # that are looked through for what a memory holds


class Driver:
    """Gives any store plain methods. Its coroutines all run on one event loop, which is its own."""

    clock: Callable[[], float] = time.perf_counter

    def __init__(self, memory: Any) -> None:
        self.memory = memory
        self.tally: dict[str, float] = collections.defaultdict(float)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Driver, (self.memory,)

    def reset(self) -> None:
        self.call("reset")

    def add(self, text: str) -> None:
        self.tally["given_characters"] += len(text)
        self.call("add", text)

    def search(self, query: str, k: int) -> list[str]:
        found: list[str] = self.call("search", query, k, most_texts=k)
        self.tally["found"] += len(found)
        return found

    def end_episode(self, score: float) -> None:
        if hasattr(self.memory, "end_episode"):
            self.call("end_episode", score)

    def stored_characters(self) -> int:
        """By the memory's own `stored`, or else of the strings that its attributes lead to."""
        if callable(getattr(self.memory, "stored", None)):
            return sum(map(len, self.call("stored", most_texts=10**9)))
        seen: set[int] = set()
        waiting, size = [self.memory], 0
        while waiting and len(seen) < MOST_OBJECTS:
            if id(thing := waiting.pop()) in seen:
                continue
            seen.add(id(thing))
            if isinstance(thing, str):
                size += len(thing)
            elif isinstance(thing, dict):
                waiting += [*thing, *thing.values()]
            elif isinstance(thing, list | tuple | set | frozenset | collections.deque):
                waiting += thing
            elif thing is self.memory or not (callable(thing) or inspect.ismodule(thing)):
                waiting += getattr(thing, "__dict__", {}).values()
        return size

    def close(self) -> None:
        closed, self._closed = self._closed, True
        try:
            if not closed and hasattr(self.memory, "close"):
                self.call("close")
        finally:
            if self._loop is not None:
                self._awaited(_cancel_others())
                self._loop.close()
                self._loop = None

    def call(self, method: str, *arguments: Any, most_texts: int | None = None) -> Any:
        started = self.clock()
        result = getattr(self.memory, method)(*arguments)
        while inspect.isawaitable(result) and not isinstance(result, str):
            result = self._awaited(result)
        if most_texts is not None:
            result = self._texts(method, result, most_texts)
        self.tally[f"{method}_calls"] += 1
        self.tally[f"{method}_seconds"] += self.clock() - started
        return result

    def _texts(self, method: str, found: Any, most: int) -> list[str]:
        if isinstance(found, AsyncIterable):
            found = self._awaited(_first(found, most))
        listed = isinstance(found, Iterable) and not isinstance(found, str | Mapping)
        texts = list(itertools.islice(found, most)) if listed else []
        if not listed or not all(isinstance(text, str) for text in texts):
            name = type(self.memory).__name__
            raise ValueError(f"{name}.{method} must return a list of strings, not {found!r:.80}")
        return [text.strip() for text in texts if text.strip()]

    def _awaited(self, work: Awaitable[Any]) -> Any:
        loop = self._loop = self._loop or asyncio.new_event_loop()
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # as in a notebook, whose thread cannot run a second loop
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(loop.run_until_complete, work).result()
        return loop.run_until_complete(work)


async def _first(texts: AsyncIterable[Any], most: int) -> list[Any]:
    found = []
    async for text in texts:
        found.append(text)
        if len(found) == most:
            break
    return found


async def _cancel_others() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
    await asyncio.get_running_loop().shutdown_asyncgens()
