"""The generated parts of docs/results.md. `python -m tools.publish` writes them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from memenvs.baselines.report import tables
from memenvs.baselines.report.comparison import Comparison, compare
from memenvs.baselines.report.markup import ABSENT, Table, markdown_table, number
from memenvs.baselines.report.statistics import standard_error
from memenvs.baselines.results.published import version_for
from memenvs.baselines.results.records import Results, Run

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
PART = re.compile(r"(<!-- results: ([\w-]+) -->\n).*?(<!-- end of results -->)", re.DOTALL)
# Success rates with one corridor, from the paper's web page. It gives 0.5 as approximate.
PAPER_SUCCESS = {"mlp": 0.5, "lstm": 1.0, "gtrxl": 0.5, "ffm": 1.0, "shm": 1.0}
MARGIN = 0.1  # of success rate, within which two figures agree


def fill(results: Mapping[str, Results], shipped: Sequence[Run]) -> str:
    """The page, with the text between its markers made anew."""
    found = {name: compare(part) for name, part in results.items()}
    parts = {
        name: (_defaults if "defaults" in name else _plan)(plan) for name, plan in found.items()
    }
    parts["status"] = _status(found)
    parts["paper"] = paper(found["rewriting"].runs)
    parts["memoryless"] = memoryless([*found.values()])
    for name, version in (("weights", "-v0"), ("weights-v1", "-v1")):
        beside = results["coverage" if version == "-v0" else f"defaults{version}"].runs
        own = [run for run in shipped if run.id.endswith(version)]
        parts[name] = _weights(own, version_for(beside))
    return PART.sub(lambda part: f"{part[1]}{parts[part[2]]}\n{part[3]}", PAGE.read_text("utf-8"))


def _status(found: Mapping[str, Comparison]) -> str:
    rows = []
    for name, plan in found.items():
        runs, entries = plan.runs, plan.entries.values()
        missing = sum(entry.missing for entry in entries)
        untuned = sum(len(entry.runs) for entry in entries if not entry.tuned)
        minutes = sum(run.cpu_seconds or 0 for run in (*runs, *plan.tuning)) / 60
        rows.append([name, str(len(runs)), str(missing), str(untuned), f"{minutes:.0f}"])
    header = ["Name", "Runs published", "Runs missing", "Published without a grid", "CPU minutes"]
    caption = "CPU minutes are the training time of what is published, tuning runs included."
    return markdown_table(Table("", "", caption, header, rows))


def _plan(found: Comparison) -> str:
    if not found.runs:
        return "**No run of this plan is published.**"
    ranked = [tables.ranking(found)] if len(found.common()[0]) > 1 else []
    shown = [tables.scores(found), *ranked, tables.training(found), tables.costs(found)]
    return "\n\n".join(markdown_table(tables.fitted(table)) for table in shown)


def _defaults(found: Comparison) -> str:
    rows = [
        [
            task.label,
            agent,
            ", ".join(f"{run.seed}: {number(run.score)}" for run in entry.runs),
            f"{entry.steps:,}",
            f"{fmean(run.cpu_seconds or 0 for run in entry.runs):.0f}",
        ]
        for (task, agent), entry in found.entries.items()
    ]
    header = ["Task", "Agent", "Seed: score", "Steps", "CPU s per run"]
    caption = "No learning-rate grid was run for these."
    return markdown_table(Table("", "", caption, header, rows)) if rows else "**None.**"


def paper(runs: Sequence[Run]) -> str:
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
    return markdown_table(Table("", "", caption, ["The paper", "Ours", "We"], rows))


def memoryless(plans: Sequence[Comparison]) -> str:
    """Whether a trained mlp beats the memoryless policy anywhere, which would mean a leak."""
    checked, beaten = set(), []
    for found in plans:
        for task, ends in found.anchors.items():
            if ends and (runs := found.entry(task, "mlp").runs):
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


def _weights(runs: Sequence[Run], version: int) -> str:
    if not runs:
        return "**No weights ship with this release.**"
    found = compare(Results([*runs]), version)
    table = tables.scores(found)
    rows = [[cell.partition(" (1)")[0] for cell in row] for row in table.rows]
    caption = "The score of each shipped agent." + tables.version_note(found)
    return markdown_table(Table("", "", caption, table.header, rows))
