"""The tables of docs/agents.md, from the stored runs. `python -m tools.pages` writes them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from statistics import median
from typing import Any

from memenvs import registry
from memenvs.baselines.config.run import STRUCTURE
from memenvs.baselines.results.records import Run
from memenvs.support.files import read_json
from tools import agents, scores
from tools.parts import table
from tools.runs import stored


@functools.cache
def _stored() -> tuple[list[Run], dict[str, Any]]:
    return stored(agents.NAME), read_json(scores.FILE)["scores"]


def runs(env_id: str, name: str = agents.REFERENCE) -> list[Run]:
    return [run for run in _stored()[0] if (run.id, run.name) == (env_id, name)]


def score(env_id: str, name: str = agents.REFERENCE) -> float | None:
    """The median of the seeds."""
    own = runs(env_id, name)
    return median(run.score for run in own) if own else None


def shipped_score(env_id: str) -> float | None:
    return next((run.score for run in runs(env_id) if run.seed == 0), None)


def closed(env_id: str, value: float) -> float:
    """The share of the gap from memoryless to solver."""
    ends = _stored()[1][env_id]
    return float((value - ends["memoryless"]) / (ends["solver"] - ends["memoryless"]))


def _link(env_id: str) -> str:
    title = registry.entry(env_id).title
    return f"[{title}](tasks/{title}.md)"


def results() -> str:
    rows: list[Sequence[Any]] = [
        (
            _link(one),
            f"`{own[0].agent}`" + ", structured" * (STRUCTURE in own[0].aids),
            score(one, role),
            f"{closed(one, score(one, role) or 0):z.0%}",
            min(run.score for run in own),
            f"{own[0].budget or 0:,}",
            f"{median(run.cpu_seconds or 0 for run in own):.0f}",
        )
        for one in agents.ids()
        for role in (agents.REFERENCE, agents.SECOND)
        if (own := runs(one, role))
    ]
    return table(("Task", "Core", "Score", "Gap closed", "Worst", "Steps", "CPU s"), rows)


def beside() -> str:
    """An ablation has a column once one of its runs is published."""
    named = {agents.WIPED: "Wiped", agents.UNCLIMBED: "No climb", agents.PLAIN: "No structure"}
    named = {role: name for role, name in named.items() if any(runs(i, role) for i in agents.ids())}
    rows: list[Sequence[Any]] = []
    for one in filter(runs, agents.ids()):
        ends = _stored()[1][one]
        best = max(ends["controls"], key=ends["controls"].get, default=None)
        control = best and f"{ends['controls'][best]:.2f} (`{best}`)"
        ablated = (score(one, role) for role in named)
        rows.append(
            (_link(one), ends["memoryless"], *ablated, control, shipped_score(one), ends["solver"])
        )
    return table(("Task", "Memoryless", *named.values(), "Best control", "Agent", "Solver"), rows)


def learnt() -> str:
    """The README's short table."""
    rows = [
        (
            _link(one).replace("(tasks/", "(docs/tasks/"),
            _stored()[1][one]["memoryless"],
            score(one),
            _stored()[1][one]["solver"],
        )
        for one in agents.ids()
    ]
    return table(("Task", "Memoryless", "PPO", "Solver"), rows)


def parts() -> dict[str, str]:
    return {"agents": results(), "beside": beside(), "learnt": learnt()}
