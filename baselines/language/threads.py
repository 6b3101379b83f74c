"""Threads that play a run's waiting episodes: side by side, or one after another in a stream."""

from __future__ import annotations

import collections
import contextlib
import functools
import threading
import time
import types
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from memenvs.baselines.language.account import Account, Budget, Stopped
from memenvs.baselines.language.episode import Conversation
from memenvs.baselines.language.folder import CONTROL, LASTING, Transcript
from memenvs.baselines.language.memories.llm import Messages
from memenvs.baselines.language.models import EndpointUnusable, FunctionModel, Model, RequestFailed
from memenvs.baselines.language.setups import ChatSetup, Games

LOSSES_TO_STOP = 8  # episodes in a row, with no good reply between: the endpoint is down
GRACE_SECONDS = 2.0  # after Ctrl-C, for replies that are on their way


class Player:
    """Plays episodes in one thread. With no model, the task's solver plays."""

    def __init__(self, plan: ChatSetup, model: Model | None, budget: Budget, folder: Path) -> None:
        self._plan, self._budget, self._folder = plan, budget, folder
        self._model = model or FunctionModel(self._as_the_solver)
        self._solves = model is None
        self._games = Games(plan)
        self._store: Any = None

    def play(self, number: int) -> None:
        plan, stream = self._plan, self._plan.run.stream
        level = plan.levels[number]
        game = self._games.at(level)
        self._account = Account(self._model, self._budget, Transcript(self._folder, number))
        if plan.choice.store and (self._store is None or stream != LASTING):
            self._store = plan.choice.new_store(self._llm)
            if stream:
                self._store.reset()
        store = self._store
        if stream == CONTROL:  # it keeps nothing, so it need not pay to reflect
            store = types.SimpleNamespace(reset=store.reset, add=store.add, search=store.search)
        game.wrap(store, lasting=bool(stream))
        if self._solves:
            game.follow_solver()
        self._episode = Conversation(game, self._account, plan.run.moves, self._store)
        self._episode.play(level.seed)

    def close(self) -> None:
        self._games.close()

    def _llm(self, messages: Messages) -> str:
        """A lasting memory holds on to this, and each episode pays for its own calls."""
        if self._solves:
            raise ValueError("this memory calls a model, and the solver is none")
        return self._account.llm(messages)

    def _as_the_solver(self, messages: Messages, **extras: Any) -> Any:
        return self._episode.wording.saying(self._episode.game.witness.advice)


class ChatThreads:
    """`finished` grows as episodes end. The budget says why the rest, if any, did not."""

    def __init__(
        self,
        plan: ChatSetup,
        model: Model | None,
        budget: Budget,
        folder: Path,
        done: Collection[int],
    ) -> None:
        self._make_player = functools.partial(Player, plan, model, budget, folder)
        self._budget, self._in_order = budget, plan.run.stream == LASTING
        self.finished = {number for number in done if number < plan.episodes}
        # A lasting memory is built up again by playing the finished episodes over.
        again = self._in_order and len(self.finished) < plan.episodes
        self._waiting = collections.deque(n for n in range(plan.episodes) if again or n not in done)
        self._crash: BaseException | None = None

    def run(self, concurrency: int, progress: Callable[[], object]) -> None:
        # Daemons, so that Ctrl-C need not wait for a slow server.
        count = min(1 if self._in_order else concurrency, len(self._waiting))
        threads = [threading.Thread(target=self._work, daemon=True) for _ in range(count)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(0.2)
                    progress()
        except BaseException:
            self._budget.stop("interrupted")
            deadline = time.monotonic() + GRACE_SECONDS
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(0.0, deadline - time.monotonic()))
            raise
        if self._crash is not None:
            raise self._crash

    def _work(self) -> None:
        try:
            with contextlib.closing(self._make_player()) as player, contextlib.suppress(Stopped):
                while not self._budget.stop_reason:
                    try:
                        number = self._waiting.popleft()
                    except IndexError:
                        break
                    self._play(player, number)
        except BaseException as crash:
            self._crash = crash
            self._budget.stop("crashed")

    def _play(self, player: Player, number: int) -> None:
        budget = self._budget
        try:
            player.play(number)
            self.finished.add(number)
        except EndpointUnusable as failure:
            budget.stop(str(failure))
        except RequestFailed:
            budget.losses_in_a_row += 1
            if self._in_order:
                budget.stop("a stream cannot go on past a lost episode")
            elif budget.losses_in_a_row >= LOSSES_TO_STOP:
                budget.stop(f"{LOSSES_TO_STOP} episodes in a row were lost")
