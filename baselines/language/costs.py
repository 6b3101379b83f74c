"""What a run would cost, found by letting scripts play it. No model is asked."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from memenvs.baselines.language.catalogue import STORES
from memenvs.baselines.language.game import ChatGame
from memenvs.baselines.language.memories.llm import Messages
from memenvs.baselines.language.models import tokens_for
from memenvs.baselines.language.setups import Blank, ChatSetup, Games, make_setup
from memenvs.baselines.language.wording import WORDINGS, written
from memenvs.support.checks import checked_flag
from memenvs.wrappers import Notebook, Scratchpad

SAMPLE = 5  # episodes that the solver plays


class Cost(NamedTuple):
    """Of a whole run, its control included. Four characters count as a token."""

    calls: int
    tokens: int  # of the prompts, and of replies that hold only the move and the notes
    peak_tokens: int  # of one request


@dataclass(frozen=True)
class Estimate:
    """A model's cost usually lies between these two, and its reasoning comes on top."""

    solver: Cost  # if it plays as the solver does
    time_limit: Cost  # if every episode lasts until its time limit
    unknown: str | None  # what else the run will cost


def estimate(id: str, *, control: bool = True, **settings: Any) -> Estimate:
    """The calls and tokens of a run. The keywords are those of `chat` that say what is played.

    Each memory is taken to show as much as its limit allows. A memory of your own is not run.
    """
    plan = make_setup(id, **settings)
    copies = 2 if checked_flag("control", control) and plan.run.stream else 1
    ours = any(plan.choice.store is store for store, _ in STORES.values())
    unknown = None
    if plan.choice.store and not ours:
        unknown = "whatever your memory spends on model calls"
    elif plan.choice.name == "graph":
        unknown = "the graph's replies, and a second call on each turn whose facts touch known ones"
    elif plan.choice.name == "cupmem":
        unknown = "the facts in its calls, and further calls on each turn that changes one"
    elif plan.choice.name in ("reflexion", "memrl"):
        unknown = "the lessons that the model writes"
    spread = sorted({plan.episodes * place // SAMPLE for place in range(SAMPLE)})
    solver = _cost(plan, spread, copies, ours, lambda game: game.witness.advice)
    stalling = _cost(plan, [0], copies, ours, lambda game: "pass" if game.is_code else "?")
    return Estimate(solver, stalling, unknown)


class _Filler:
    """Finds all that it was given, up to the limit. `real` hears of turns, to make its calls."""

    def __init__(self, real: Any, characters: int, full: bool) -> None:
        self._real, self._characters, self._size = real, characters, characters * full

    def reset(self) -> None:
        pass

    def add(self, text: str) -> None:
        self._size += len(text)
        self._real.add(text)

    def search(self, query: str, k: int) -> list[str]:
        self._real.search(query, k)
        return ["x" * min(self._size, self._characters)]

    def end_episode(self, score: float) -> None:
        if hasattr(self._real, "end_episode"):
            self._real.end_episode(score)


def _cost(
    plan: ChatSetup, numbers: list[int], copies: int, ours: bool, move: Callable[[ChatGame], str]
) -> Cost:
    sizes: list[int] = []

    def llm(messages: Messages) -> str:
        sizes.append(sum(len(message["content"]) for message in messages))
        return ""

    choice, lasting = plan.choice, bool(plan.run.stream)
    # An embedding function may cost money.
    free = replace(choice, options={k: v for k, v in choice.options.items() if k != "embed"})
    calls_model = ours and choice.name in ("graph", "cupmem", "reflexion", "memrl")
    with contextlib.closing(Games(plan)) as games:
        for number in numbers:
            game = games.at(level := plan.levels[number])
            if choice.store:
                real = free.new_store(llm) if calls_model else Blank()
                game.wrap(_Filler(real, choice.options["characters"], lasting), lasting)
            game.follow_solver()
            context, info = game.env.reset(seed=level.seed)
            wording, notes = WORDINGS[plan.run.moves](game, info), _full_notes(game)
            tools = len(json.dumps(wording.tools)) * bool(wording.tools)
            while "score" not in info:
                reply = notes + written(game, move(game))
                sizes.append(len(wording.instructions) + tools + len(context) + len(reply))
                context, *_, info = game.env.step(reply)
    scale = copies * plan.episodes / len(numbers)
    tokens = [tokens_for(size) for size in sizes]
    return Cost(round(scale * len(tokens)), round(scale * sum(tokens)), max(tokens))


def _full_notes(game: ChatGame) -> str:
    if isinstance(game.memory, Scratchpad):
        return f"<note>{'x' * game.memory.characters}</note>"
    if isinstance(game.memory, Notebook):
        return f"<add>{'x' * game.memory.characters}</add>"
    return ""
