"""Play episodes one after another, with a model or a script, and a guarded memory."""

from __future__ import annotations

import contextlib
import logging
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memenvs.baselines.language import readers
from memenvs.baselines.language.account import Account, Budget, Stopped
from memenvs.baselines.language.episode import Conversation
from memenvs.baselines.language.folder import CONTROL, LASTING
from memenvs.baselines.language.memories.llm import Messages
from memenvs.baselines.language.models import FunctionModel, Model, RequestFailed
from memenvs.baselines.language.secrets import secrets_in
from memenvs.baselines.language.setups import ChatSetup, Games
from memenvs.baselines.language.transcripts import Record, Transcript
from memenvs.wrappers.text.driver import Driver

SOLVER, READER = "solver", "reader"  # the scripts that can stand in for a model


class Store(Driver):
    """A run's memory. Each call is accounted for, and an exception in one loses the episode."""

    def __init__(self, player: Player, reflects: bool) -> None:
        super().__init__(None)
        self._player, self._reflects = player, reflects
        self._own_tokens = 0
        self._waited = 0.0  # for the model, in the present call
        with self._guard("__init__"):
            self.memory = player.plan.choice.new_store(self._llm)

    def end_episode(self, score: float) -> None:
        if self._reflects:
            super().end_episode(score)

    def call(self, method: str, *arguments: Any, most_texts: int | None = None) -> Any:
        self._waited = 0.0
        with self._guard(method):
            result = super().call(method, *arguments, most_texts=most_texts)
        self.tally[f"{method}_seconds"] -= min(self._waited, self.tally[f"{method}_seconds"])
        hide = self._player.model.secrets.hide
        return [hide(text, keep_words=True) for text in result] if method == "search" else result

    def _llm(self, messages: Messages, **extras: Any) -> str:
        """A lasting memory holds on to this, and each episode pays for its own calls."""
        started = self.clock()
        try:
            return self._player.account.llm(messages, **extras)
        finally:
            self._waited += self.clock() - started

    @contextlib.contextmanager
    def _guard(self, method: str) -> Iterator[None]:
        account, said, spent = self._player.account, None, 0
        try:
            try:
                yield
            finally:
                spent = int(getattr(self.memory, "tokens_used", 0)) - self._own_tokens
                self._own_tokens += spent
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}"
            said = account.model.secrets.hide(f"{type(error).__name__} in {where}: {error}")
        account.settle(spent)  # a failed call of the model comes first
        if said is not None:
            raise RequestFailed(f"the memory's {method} raised {' '.join(said.split()):.400}")


class Player:
    """Plays episodes in one thread, with a model or with a script of that name."""

    account: Account

    def __init__(
        self, plan: ChatSetup, model: Model | str, budget: Budget, folder: Path | None
    ) -> None:
        self.plan, self._budget, self._folder = plan, budget, folder
        self._script = model if isinstance(model, str) else None
        secrets = secrets_in(plan.choice.options)
        self.model = FunctionModel(self._scripted, secrets) if isinstance(model, str) else model
        self._games = Games(plan)
        self._store: Store | None = None
        self._episode: Conversation | None = None

    def play(self, number: int) -> Record:
        """Go on to an episode's end. One that has ended is only played over.

        A failure leaves an "error" in the transcript, and raises.
        """
        plan, stream, level = self.plan, self.plan.run.stream, self.plan.levels[number]
        self._game = game = self._games.at(level)
        self.account = Account(self.model, self._budget, Transcript(self._folder, number))
        self._episode = episode = None
        try:
            if plan.choice.store and self._store is None:
                # A control keeps nothing, so it need not pay to reflect.
                self._store = Store(self, reflects=stream != CONTROL)
                if stream:
                    self._store.reset()
            if self._store is not None:
                self._store.tally.clear()
            game.wrap(self._store, lasting=bool(stream))
            if self._script == SOLVER:
                game.follow_solver()
            self._episode = episode = Conversation(game, self.account, plan.run.moves, self._store)
            ending = episode.play(level.seed)
            if not self.account.has_ended:
                self.account.write("end", **ending)
            return ending
        except RequestFailed as failure:
            self.account.write("error", turn=episode.calls if episode else 0, message=str(failure))
            raise
        finally:
            if stream != LASTING:
                self._close_store()

    def close(self) -> None:
        self._close_store()
        self._games.close()

    def _close_store(self) -> None:
        """What was played stands, whatever happens here."""
        store, self._store = self._store, None
        if store is not None:
            self.account.failure = None
            try:
                store.close()
            except (RequestFailed, Stopped) as failure:
                logging.getLogger("memenvs").warning("After an episode, %s", failure)

    def _scripted(self, messages: Messages, **extras: Any) -> Any:
        game, reading = self._game, self._game.witness.reading
        wording = self._episode.wording if self._episode else None
        by_memory = wording is None or messages[0]["content"] != wording.instructions
        if self._script == READER and reading is not None:
            if by_memory:
                return reading.consult(messages)
            return readers.reply(reading, game.memory, messages[-1]["content"])
        if wording is None or by_memory:
            raise ValueError(f"this memory calls a model, and the {self._script} is none")
        return wording.saying(game.witness.advice)
