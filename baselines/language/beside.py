"""The reader's scorecards with our memories, played on the spot and stored nowhere."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from memenvs.baselines.language.account import Budget
from memenvs.baselines.language.catalogue import LIMITS
from memenvs.baselines.language.player import READER, Player
from memenvs.baselines.language.report import ChatReport
from memenvs.baselines.language.scorecard import Scorecard, scorecard_of
from memenvs.baselines.language.setups import ChatSetup, make_setup
from memenvs.baselines.language.transcripts import Record


def reference_memories(characters: int, k: int) -> dict[str, dict[str, Any]]:
    """Our memories with their options, for a budget of what is shown."""
    limits = {"characters": characters, "k": k}
    return {
        "window": {"characters": characters},
        "scratchpad": {"characters": characters},
        "retrieval": limits | {"chunk": 1},
        "graph": limits | {"depth": 4, "width": 20, "episodes": 0},
        "cupmem": limits,
    }


def read_episodes(plan: ChatSetup, numbers: Iterable[int]) -> list[Record]:
    """The "end" records of these episodes, as the reader plays them."""
    with contextlib.closing(Player(plan, READER, Budget(None, 0), None)) as player:
        return [player.play(number) for number in numbers]


def reference_scorecards(report: ChatReport) -> dict[str, Scorecard]:
    """The reader's, with each of our memories, on a run's finished episodes and at its budget.

    It is empty unless the task has a reader. A memory with no limit in characters is set beside
    those of 2,000. No model is asked.
    """
    run, own = report.run, report.scorecard
    if run is None or own is None or not own.kinds:
        return {}
    options: Mapping[str, Any] = run.memory_options
    characters = options.get("characters") or LIMITS["characters"]
    characters *= options["entries"] if run.memory == "notebook" else 1
    cards = {}
    for name, chosen in reference_memories(characters, options.get("k", LIMITS["k"])).items():
        played: dict[str, Any] = {
            key: getattr(run, key) for key in ("dials", "seeds", "seed", "trials", "merge_idle")
        }
        plan = make_setup(
            run.id,
            memory=name,
            memory_options=chosen,
            episodes=report.episodes,
            **played,
        )
        if card := scorecard_of(read_episodes(plan, report.finished)):
            cards[name] = card
    return cards
