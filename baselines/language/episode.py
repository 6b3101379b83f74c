"""Play one episode, going on from wherever its transcript stops."""

from __future__ import annotations

import collections
import logging
from typing import Any

from memenvs.baselines.language.account import Account, details
from memenvs.baselines.language.game import ChatGame
from memenvs.baselines.language.models import Reply
from memenvs.baselines.language.shortening import SHORTENED, PromptWatch
from memenvs.baselines.language.wording import WORDINGS, Wording
from memenvs.evaluation.results import checked_score
from memenvs.wrappers.text.base import NOW
from memenvs.wrappers.text.driver import Driver

_CODE_COUNTS = ("tool_calls", "characters_written", "missing_variable_errors")
_MEMORY_COUNTS = ("dropped_turns", "texts_over_limit")


class Conversation:
    """One episode between a game and a model."""

    def __init__(self, game: ChatGame, account: Account, moves: str, store: Driver | None) -> None:
        self.game, self.account, self._moves, self._store = game, account, moves, store
        self.wording: Wording | None = None  # from the reset on
        self._watch = PromptWatch()
        self._counts: collections.Counter[str] = collections.Counter()
        self.calls = 0

    def play(self, seed: int) -> dict[str, Any]:
        """Append to the transcript, and give the fields of its "end"."""
        game, total_reward, over = self.game, 0.0, False
        context, info = game.env.reset(seed=seed)
        self.wording = wording = WORDINGS[self._moves](game, info)
        tools = {"tools": wording.tools} if wording.tools else {}
        self.account.open(seed=seed, instructions=wording.instructions, **tools)
        while not over:
            context, reward, terminated, truncated, info = self._step(wording, context, info)
            self._counts["memory_errors"] += info["memory_errors"]
            total_reward += float(reward)
            over = terminated or truncated
        counts = {name: info[name] for name in _CODE_COUNTS if game.is_code}
        return {
            "context": context,
            "score": checked_score(game.id, info["score"]),
            "is_success": info["is_success"],
            "total_reward": total_reward,
            "turns": game.witness.turns,
            **{name: self._counts[name] for name in ("moves", "invalid_moves", "memory_errors")},
            "counts": counts | {name: info[name] for name in _MEMORY_COUNTS if info.get(name)},
            **({"questions": game.witness.asked} if game.witness.asked else {}),
            **self._memory_figures(context),
        }

    def _memory_figures(self, context: str) -> dict[str, Any]:
        if self._store is not None:
            stored = self._store.stored_characters()
            return {"memory": {**self._store.tally, "stored_characters": stored}}
        shown = context.rpartition(NOW)[0].partition("\n")[2].strip()
        return {"memory": {"stored_characters": len(shown)}} if self.game.witness.asked else {}

    def _step(
        self, wording: Wording, context: str, info: dict[str, Any]
    ) -> tuple[str, Any, bool, bool, Any]:
        self.calls += 1
        witness, idle = self.game.witness, info.get("idle", False)
        now = context.rpartition(NOW)[2] if idle else self.game.memory.now or ""
        witness.shown = context.rpartition(NOW)[0]
        text, fields = self.account.paid_reply(self.calls, now), None
        if text is None:
            reply = self.account.ask(wording.request(context, idle), may_be_empty=idle)
            text, fields = self._read(wording, reply, context, idle)

        def record(move: str, reward: float) -> None:
            invalid = witness.invalid and not idle
            self._counts.update(moves=int(not idle), invalid_moves=int(invalid))
            if fields is not None:
                self.account.write("turn", **fields, move=move, invalid=invalid, reward=reward)

        if idle:
            record("", 0.0)
        else:
            witness.on_move = record
        return self.game.env.step(text)

    def _read(
        self, wording: Wording, reply: Reply, context: str, idle: bool
    ) -> tuple[str, dict[str, Any]]:
        """The reply as the wrapper takes it, and the fields of its record."""
        text, in_form = wording.plain(reply, idle)
        fields: dict[str, Any] = {"turn": self.calls, "context": context, "reply": text}
        fields |= {"said": reply.text} if reply.text != text else {}
        fields |= {name: True for name, on in (("idle", idle), ("off_form", not in_form)) if on}
        fields |= {"reply_tokens": self.account.model.reply_tokens, **details(reply)}
        shortened = self._watch.is_shortened(wording.instructions, fields)
        if shortened and self.account.budget.first_time(SHORTENED):
            logging.getLogger("memenvs").warning("A prompt %s", SHORTENED)
        return text, fields
