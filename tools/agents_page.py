"""The tables of docs/agents.md, from the stored runs. `python -m tools.pages` writes them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from statistics import median
from typing import Any

from memenvs import registry
from memenvs.baselines.config.run import AIDS, TEACHER
from memenvs.baselines.results.records import Run
from memenvs.support.files import read_json
from tools import agents, scores
from tools.parts import table
from tools.runs import stored

NOT_RUN = "not run"


@functools.cache
def _stored() -> tuple[list[Run], dict[str, Any]]:
    return stored(agents.NAME), read_json(scores.FILE)["scores"]


def runs(env_id: str, name: str) -> list[Run]:
    return [run for run in _stored()[0] if (run.id, run.name) == (env_id, name)]


def score(env_id: str, name: str = agents.REFERENCE) -> float | None:
    """The median of the seeds."""
    own = runs(env_id, name)
    return median(run.score for run in own) if own else None


def shipped_score(env_id: str) -> float | None:
    return next((run.score for run in runs(env_id, agents.REFERENCE) if run.seed == 0), None)


def closed(env_id: str, value: float) -> float:
    """The share of the gap from memoryless to solver."""
    ends = _stored()[1][env_id]
    return float((value - ends["memoryless"]) / (ends["solver"] - ends["memoryless"]))


def _seconds(own: Sequence[Run]) -> str:
    return f"{median(run.cpu_seconds or 0 for run in own):.0f}"


def _link(env_id: str) -> str:
    title = registry.entry(env_id).title
    return f"[{title}](tasks/{title}.md)"


def _teacher(run: Run) -> str | None:
    phases = run.config.lineage if run.config else []
    return next((f"`{p.settings['teacher']}`" for p in phases if "teacher" in p.settings), None)


def _trained() -> list[tuple[str, list[Run]]]:
    return [(one, own) for one in agents.ids() if (own := runs(one, agents.REFERENCE))]


def results() -> str:
    rows: list[Sequence[Any]] = [
        (
            _link(one),
            f"`{own[0].agent}`",
            score(one),
            f"{closed(one, score(one) or 0):z.0%}",
            ", ".join(f"{run.score:.2f}" for run in own),
            f"{own[0].budget or 0:,}",
            _seconds(own),
        )
        for one, own in _trained()
    ]
    return table(("Task", "Core", "Score", "Gap closed", "Seeds", "Steps", "CPU s"), rows)


def beside() -> str:
    rows: list[Sequence[Any]] = []
    for one, own in _trained():
        ends, plain = _stored()[1][one], runs(one, agents.PLAIN) if own[0].aids else own[:1]
        best = max(ends["controls"], key=ends["controls"].get, default=None)
        rows.append(
            (
                _link(one),
                ends["memoryless"],
                score(one, agents.WIPED),
                f"{plain[0].score:.2f} ({_seconds(plain)} s)" if plain else NOT_RUN,
                best and f"{ends['controls'][best]:.2f} (`{best}`)",
                own[0].score,
                ends["solver"],
            )
        )
    header = "Task", "Memoryless", "Wiped", "Plain PPO", "Best control", "Agent", "Solver"
    return table(header, rows)


def ablations() -> str:
    def cell(env_id: str, first: Run, aid: str) -> str | None:
        if aid not in first.aids:
            return None
        found = score(env_id, f"{agents.WITHOUT} {aid}")
        if found is None:
            return NOT_RUN
        mattered = closed(env_id, first.score) - closed(env_id, found) >= 0.1
        return f"**{found:.2f}**" if mattered else f"{found:.2f}"

    rows: list[Sequence[Any]] = [
        (
            _link(one),
            _teacher(own[0]),
            own[0].score,
            *(cell(one, own[0], aid) for aid in AIDS),
        )
        for one, own in _trained()
        if own[0].aids
    ]
    return table(("Task", TEACHER.capitalize(), "Agent", *(f"No {aid}" for aid in AIDS)), rows)


def seconds() -> str:
    rows: list[Sequence[Any]] = []
    for one, _ in _trained():
        if any(trial.name == agents.SECOND for trial in agents.trials(one)):
            own, found = runs(one, agents.SECOND), score(one, agents.SECOND)
            figures = (
                [found, f"{closed(one, found):z.0%}", _seconds(own)]
                if found is not None
                else [NOT_RUN, None, None]
            )
            rows.append((_link(one), score(one), *figures))
    return table(("Task", "Recurrent", "Transformer", "Gap closed", "CPU s"), rows)


def parts() -> dict[str, str]:
    return {"agents": results(), "beside": beside(), "ablations": ablations(), "seconds": seconds()}
