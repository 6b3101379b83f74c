"""Threads that play a run's waiting episodes: side by side, or one after another in a stream."""

from __future__ import annotations

import collections
import contextlib
import functools
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from memenvs.baselines.language.account import Budget, Stopped
from memenvs.baselines.language.folder import LASTING
from memenvs.baselines.language.models import EndpointUnusable, Model, RequestFailed
from memenvs.baselines.language.player import Player
from memenvs.baselines.language.setups import ChatSetup

LOSSES_TO_STOP = 8  # episodes in a row, with no good reply between: the endpoint is down
GRACE_SECONDS = 2.0  # after Ctrl-C, for replies that are on their way


class ChatThreads:
    """`finished` grows as episodes end. The budget says why the rest, if any, did not."""

    def __init__(
        self,
        plan: ChatSetup,
        model: Model | str,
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

    @property
    def waiting(self) -> Collection[int]:
        """The episodes that will be played, or played over."""
        return self._waiting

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
