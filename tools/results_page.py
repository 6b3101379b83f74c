"""The generated parts of docs/results.md. `python -m tools.publish` writes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean

from memenvs.baselines.reference.shipped import WEIGHTS
from memenvs.baselines.report import tables
from memenvs.baselines.report.comparison import Comparison, compare
from memenvs.baselines.report.markup import ABSENT, Table, number
from memenvs.baselines.report.statistics import standard_error
from memenvs.baselines.results.anchors import anchors
from memenvs.baselines.results.folders import read_runs
from memenvs.baselines.results.published import published
from memenvs.baselines.results.records import Run, task_of

PLANS = ("quick", "rewriting")  # those whose results are stored
# Success rates with one corridor, from the paper's web page. It gives 0.5 as approximate.
PAPER_SUCCESS = {"mlp": 0.5, "lstm": 1.0, "gtrxl": 0.5, "ffm": 1.0, "shm": 1.0}
LEARNT = 0.8  # of the gap from memoryless to solver
MARGIN = 0.1  # of success rate, within which two figures agree


def parts() -> dict[str, str | Table]:
    plans = {name: compare(published(name)) for name in PLANS}
    return {
        "rewriting": tables.fitted(tables.scores(plans["rewriting"])),
        "paper": paper(plans["rewriting"].runs),
        "memoryless": memoryless([*plans.values()]),
        "weights": _weights(read_runs(WEIGHTS)),
    }


def paper(runs: Sequence[Run]) -> Table:
    """The paper's findings beside our success rates, with a verdict by a stated rule."""

    def success(agent: str, corridors: int, *uniform: bool) -> float | None:
        rates = [
            [
                run.success_rate or 0.0
                for run in runs
                if (run.agent, run.dials["corridors"]) == (agent, corridors)
                and (run.dials["min_length"] is not None) == drawn
            ]
            for drawn in uniform or (False, True)
        ]
        return fmean(map(fmean, rates)) if all(rates) else None

    rows = []

    def finding(claim: str, figures: Mapping[str, float | None], holds: bool) -> None:
        known = [f"{name} {number(value)}" for name, value in figures.items() if value is not None]
        complete = len(known) == len(figures)
        verdict = ("agree" if holds else "DISAGREE") if complete else "runs missing"
        rows.append([claim, ", ".join(known) or ABSENT, verdict])

    for agent, rate in PAPER_SUCCESS.items():
        ours = success(agent, 1)
        claim = f"One corridor: {agent} succeeds at {'about ' * (rate < 1)}{rate}"
        finding(claim, {agent: ours}, abs((ours or 0) - rate) <= MARGIN)
    five = {agent: success(agent, 5) for agent in PAPER_SUCCESS}
    best = max(rate or 0 for rate in five.values())
    finding(
        "Several corridors: lstm is the most reliable", five, (five["lstm"] or 0) > best - MARGIN
    )
    for agent in ("ffm", "shm"):
        fixed, uniform = success(agent, 5, False), success(agent, 5, True)
        works, degrades = (fixed or 0) >= 1 - MARGIN, (uniform or 0) < (fixed or 0) - MARGIN
        finding(f"Several corridors: {agent} works at a fixed length", {"fixed": fixed}, works)
        both = {"fixed": fixed, "uniform": uniform}
        finding(f"Several corridors: {agent} degrades at uniform lengths", both, degrades)
    for agent in ("gtrxl", "mlp"):
        both = {"fixed": success(agent, 5, False), "uniform": success(agent, 5, True)}
        fails = all((rate or 0) < 1 - MARGIN for rate in both.values())
        finding(f"Several corridors: {agent} gives no stable result", both, fails)
    caption = (
        "Our figures are mean success rates over seeds, and over fixed and uniform lengths unless "
        f"they say which; several corridors are five. Rates within {MARGIN} count as equal, and "
        f"an agent works, or is stable, from {1 - MARGIN}."
    )
    return Table("", "", caption, ["The paper", "Ours", "We"], rows)


def memoryless(plans: Sequence[Comparison]) -> str:
    """Whether a trained mlp beats the memoryless policy anywhere, which would mean a leak."""
    checked, beaten = set(), []
    for found in plans:
        for task, ends in found.anchors.items():
            runs = [run for run in found.runs if (task_of(run), run.agent) == (task, "mlp")]
            if ends and runs:
                checked.add(task)
                scores = [run.score for run in runs]
                # Both figures are means over 1,000 episodes, and the mlp's is also over seeds.
                noise = 2**0.5 * max(run.score_error or 0 for run in runs)
                if fmean(scores) > ends.memoryless + 3 * max(noise, standard_error(scores) or 0):
                    beaten.append(f"{task.label} ({fmean(scores):.2f} to {ends.memoryless:.2f})")
    if not checked:
        return "No `mlp` run is published, so this has not been checked."
    return (
        f"Tasks with published `mlp` runs: {len(checked)}. Those on which it beats that policy by "
        f"over three standard errors: {'; '.join(beaten) or 'none'}."
    )


def _weights(runs: Sequence[Run]) -> str:
    """Only those that fall short, since most match the solver."""
    short = [
        f"`{run.agent}` on {task_of(run).label} ({run.score:.2f}, solver {ends.solver:.2f})"
        for run in runs
        if (ends := anchors(task_of(run)))
        and run.score - ends.memoryless < LEARNT * (ends.solver - ends.memoryless)
    ]
    closing = f"Of the {len(runs)}, {len(runs) - len(short)} close {LEARNT:.0%} of the gap."
    return f"{closing} The others:\n\n" + "\n".join(f"- {one}" for one in short)
