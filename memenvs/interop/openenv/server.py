"""An id under a memory, as an OpenEnv environment: replies go in, and whole contexts come out."""

from __future__ import annotations

import contextlib
import functools
import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI
from gymnasium.error import ResetNeeded
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import BeforeValidator, Field

import memenvs
from memenvs import registry
from memenvs.baselines.language.catalogue import MemoryLike, choose_memory
from memenvs.baselines.language.game import ChatGame
from memenvs.baselines.language.memories.llm import LLM
from memenvs.engine.seeds import checked_seed
from memenvs.support.checks import checked_integer

MAX_SESSIONS = 4096  # each has a thread


def _as_text(reply: Any) -> str:
    """Some clients decode a reply as JSON first, so that "3" arrives as a number."""
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return text.encode(errors="replace").decode()  # half a character could not be sent back


class Reply(Action):
    reply: Annotated[str, BeforeValidator(_as_text)] = Field(
        description="The model's whole reply: its move, and any edits to its memory"
    )


class Context(Observation):
    """Some clients show a model all of this, so it holds no counter and nothing else of `info`."""

    instructions: str = Field("", description="The rules of the task and the memory; on reset")
    text: str = Field(description="What the memory shows, and under it the current observation")
    score: float | None = Field(None, description="From 0 to 1, when the episode is done")


class Progress(State):
    """For the trainer, and never for the model."""

    id: str
    time_limit: int = Field(description="The most replies that an episode can take")
    invalid_moves: int = 0
    memory_errors: int = 0
    dropped_turns: int = 0


class TextEnvironment(Environment):
    """One client's game, with its own memory."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, make_game: Callable[[], ChatGame], env_id: str) -> None:
        super().__init__()
        self._game = game = make_game()
        limit = game.bare.settings.max_turns if game.is_code else game.bare.setup.time_limit
        self._start = self._progress = Progress(id=env_id, time_limit=limit)
        self._playing = False

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **others: Any
    ) -> Context:
        if others:
            raise ValueError(
                f"reset takes seed and episode_id, not {min(others)}; the id, its dials and the "
                "memory are chosen when the server starts"
            )
        progress = Progress(**self._start.model_dump() | {"episode_id": episode_id})
        text, info = self._game.env.reset(seed=None if seed is None else checked_seed(seed))
        self._progress, self._playing = progress, True
        return Context(instructions=info["instructions"], text=text)

    def step(self, action: Reply, timeout_s: float | None = None, **others: Any) -> Context:
        if not self._playing:
            raise ResetNeeded(
                "no episode is under way on this connection, so call reset; an episode lasts as "
                "long as its WebSocket, and HTTP's /step cannot go on with one"
            )
        text, reward, terminated, truncated, info = self._game.env.step(action.reply)
        self._playing = not (terminated or truncated)
        progress = self._progress
        progress.step_count += 1
        progress.invalid_moves += self._game.was_invalid(info)
        progress.memory_errors += info["memory_errors"]
        progress.dropped_turns = info.get("dropped_turns", 0)
        score = info.get("score")
        return Context(text=text, score=score, reward=float(reward), done=not self._playing)

    @property
    def state(self) -> Progress:
        return self._progress

    def get_metadata(self) -> EnvironmentMetadata:
        about = "A procedurally generated task that cannot be solved without memory"
        name, version = self._start.id, memenvs.__version__
        return EnvironmentMetadata(name=name, description=about, version=version)

    def close(self) -> None:
        self._game.env.close()


def make_app(
    id: str,
    memory: MemoryLike = "full",
    memory_options: Mapping[str, Any] | None = None,
    dials: Mapping[str, Any] | None = None,
    *,
    llm: LLM | None = None,
    sessions: int = 64,
) -> FastAPI:
    """An OpenEnv application for any id that `chat` plays, under a memory as `chat` takes it.

    Up to `sessions` clients may be connected at once, each with a game and a memory of its own.
    `llm` is the model for a memory that calls one, such as "graph".
    """
    env_id = registry.resolve(id)
    sessions = checked_integer("sessions", sessions, 1, MAX_SESSIONS)
    choice = choose_memory(memory, memory_options or {})
    if choice.needs_stream:
        raise ValueError(f"{choice.name} learns across episodes, and a served memory lasts for one")
    make_game = functools.partial(ChatGame, env_id, dict(dials or {}), choice, llm=llm)
    factory = functools.partial(TextEnvironment, make_game, env_id)
    # A mistake is named here, and the rules are compiled before any client waits for them.
    with contextlib.closing(factory()) as trial:
        trial.reset()
    app: FastAPI = create_fastapi_app(
        factory, Reply, Context, sessions, env_name="memenvs", state_cls=Progress
    )
    return app


@contextlib.contextmanager
def serving(app: FastAPI, port: int = 0) -> Iterator[str]:
    """Serve an application on loopback, from a thread, and give its URL. Port 0 is any free one."""
    # A client that is generating answers no ping, however long that takes.
    config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5, ws_ping_timeout=None)
    server = uvicorn.Server(config)
    # It listens from here on, so a client that comes before the thread is ready only waits.
    with socket.create_server(("127.0.0.1", checked_integer("port", port, 0, 65535))) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
