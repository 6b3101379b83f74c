"""Evidence that a task still needs memory when its idle turns are merged."""

from __future__ import annotations

import re
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from memenvs import registry
from memenvs.baselines.language.game import ChatGame
from memenvs.engine.players import ReferenceAgent
from memenvs.engine.seeds import episode_seeds
from memenvs.wrappers.text.base import NOW

WINDOW = 2  # turns
_MEMORIES: dict[str, dict[str, Any]] = {
    "none": {},
    "window": {"turns": WINDOW},
    "full": {},
    "scratchpad": {},
}


@dataclass(frozen=True)
class IdleCertificate:
    """Calls are the solver's, for one episode. Scores are with idle turns merged."""

    id: str
    turns: float  # and so the calls, without merging
    calls: float  # with a memory that the model does not write
    calls_with_notes: float  # with one that it does
    # With no memory, a window, the full history or an unused scratchpad, every decision had the
    # very context that it has without merging, and the solver had the same score.
    same_contexts: bool
    memoryless: float  # the task's memoryless policy, with no memory
    window: float  # a solver that knows only the last two turns
    full: float  # a solver that knows only what the full history shows


def certify_idle(id: str, episodes: int = 100, **dials: Any) -> IdleCertificate:
    """Play the first evaluation episodes with and without merging, and compare."""
    env_id, seeds = registry.resolve(id), episode_seeds(episodes)
    merged = {
        name: ChatGame(env_id, dials, name, o, merge_idle=True) for name, o in _MEMORIES.items()
    }
    calls, same = {}, True
    for name, game in merged.items():
        plain = ChatGame(env_id, dials, name, _MEMORIES[name])
        pairs = [(_solved(plain, seed), _solved(game, seed)) for seed in seeds]
        same &= all(ours.items() <= whole.items() for (whole, _), (ours, _) in pairs)
        calls["plain"], calls[name] = (fmean(pair[side][1] for pair in pairs) for side in (0, 1))
    readers = {"none": "memoryless", "window": "solver", "full": "solver"}
    scores = [_read(merged[name], player, seeds) for name, player in readers.items()]
    counts = calls["plain"], calls["full"], calls["scratchpad"]
    return IdleCertificate(env_id, *counts, same, *scores)


def _solved(game: ChatGame, seed: int) -> tuple[dict[int | str, Any], int]:
    """The context of each turn that the solver moved in, its score, and the number of calls."""
    game.follow_solver()
    context, info = game.env.reset(seed=seed)
    seen: dict[int | str, Any] = {}
    calls = 0
    while "score" not in info:
        calls += 1
        if not info.get("idle"):
            seen[game.witness.turns] = context
        context, *_, info = game.env.step(game.witness.advice)
    return seen | {"score": info["score"]}, calls


def _read(game: ChatGame, player: str, seeds: range) -> float:
    """The score of a player that starts afresh at each call, and is told the context's turns."""
    agent, guesser = (ReferenceAgent(game.bare.setup, p, "text") for p in (player, "memoryless"))
    scores = []
    for seed in seeds:
        context, info = game.env.reset(seed=seed)
        while "score" not in info:
            earlier, _, now = context.rpartition(NOW)
            agent.reset()
            shown = re.split(r"\n> .*\n", earlier.partition("\n")[2])[:-1]
            try:
                *_, move = map(agent.act, [*shown, now])
            except LookupError:  # a solver need not make sense of an episode's middle
                move = guesser.act(now)
            context, *_, info = game.env.step(move)
        scores.append(info["score"])
    return fmean(scores)
