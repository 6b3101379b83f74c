"""How high agents climb ladders, and which cheap memories they leave behind."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from memenvs import registry
from memenvs.baselines.report import statistics
from memenvs.baselines.report.comparison import Comparison
from memenvs.baselines.report.markup import ABSENT, Table, bold_if, bold_note, number, span
from memenvs.baselines.report.statistics import Bootstrap, leaders
from memenvs.baselines.results.ladders import stored_certificates
from memenvs.baselines.results.records import Run, TaskKey
from memenvs.evaluation.certificate import Certificate
from memenvs.evaluation.identity import preset_dials

LEAD = 0.1  # of a rung's gap, by which every seed must beat a cheap memory


def climbers(found: Comparison) -> dict[TaskKey, dict[str, list[Run]]]:
    """For each ladder that has results, each agent's runs."""
    ladders: dict[TaskKey, dict[str, list[Run]]] = {}
    for (task, agent), entry in found.entries.items():
        if any(run.rungs for run in entry.runs):
            ladders.setdefault(task, {})[agent] = entry.runs
    return ladders


def heights(found: Comparison) -> dict[str, dict[str, float]]:
    """{agent: {task: the mean height of its seeds}}"""
    table: dict[str, dict[str, float]] = {}
    for task, column in climbers(found).items():
        for agent, runs in column.items():
            table.setdefault(agent, {})[ladder_name(task)] = fmean(run.score for run in runs)
    return table


def ladder_name(task: TaskKey) -> str:
    """Its task's name, unless a dial is turned."""
    plain = registry.is_task(task.id) and task.dials == preset_dials(task.id)
    return registry.entry(task.id).name if plain else task.label


def passed(runs: Sequence[Run], rungs: Sequence[Certificate]) -> dict[str, int | None]:
    """For each control, the first rung on which every seed clearly beats it, if there is one."""

    def beaten(control: str, place: int) -> bool:
        rung = rungs[place]
        bar = max(rung.controls[control], rung.memoryless) + LEAD * rung.gap
        return all(r.rungs[place].score - 2 * r.rungs[place].score_error > bar for r in runs)

    return {
        control: next((place for place in range(len(rungs)) if beaten(control, place)), None)
        for control in rungs[0].controls
    }


def height_tables(found: Comparison) -> list[Table]:
    """Those that have rows."""
    return [table for table in (_heights(found), _controls(found)) if table.rows]


def _heights(found: Comparison) -> Table:
    ladders = climbers(found)
    scores = [{a: [r.score for r in runs] for a, runs in own.items()} for own in ladders.values()]
    columns = [{a: statistics.mean([seeds]) for a, seeds in own.items()} for own in scores]
    header = ["Agent", *map(ladder_name, ladders)]
    agents = [*dict.fromkeys(agent for column in columns for agent in column)]
    if len(ladders) > 1:
        whole = [agent for agent in agents if all(agent in own for own in scores)]
        columns.append({a: statistics.mean([own[a] for own in scores]) for a in whole})
        header.append("Mean")
    unequal = [{a for a in own if found.entry(task, a).unequal} for task, own in ladders.items()]
    agents.sort(key=lambda a: -columns[-1][a].value if a in columns[-1] else 1)

    def cell(agent: str, column: dict[str, Bootstrap], best: set[str], marked: set[str]) -> str:
        if agent not in column:
            return ABSENT
        value, ends = column[agent].summary
        text = number(value) + (f" ({number(ends[0])} to {number(ends[1])})" if ends else "")
        return bold_if(agent in best, text + " †" * (agent in marked))

    marks = [*unequal, set().union(*unequal)]
    shown = [*zip(columns, map(leaders, columns), marks, strict=False)]
    rows = [[agent, *(cell(agent, *column) for column in shown)] for agent in agents]
    runs = [run for own in ladders.values() for seeds in own.values() for run in seeds]
    caption = (
        "The mean over a ladder's rungs of the scaled score, where the memoryless policy is 0 and "
        "the solver 1. In brackets is a 95% interval from resampling the seeds, of which an agent "
        f"has {span(len(seeds) for own in scores for seeds in own.values())}. Runs took "
        f"{span(run.budget for run in runs)} steps."
    )
    caption += bold_note(rows) + " † Another budget than most have on that ladder." * any(unequal)
    return Table("heights", "Heights", caption, header, rows)


def _controls(found: Comparison) -> Table:
    rows = []
    for task, column in climbers(found).items():
        rungs = stored_certificates(task.id, task.dials) if registry.is_task(task.id) else []
        own = {agent: runs for agent, runs in column.items() if not runs[0].stored} or column
        for agent, runs in own.items() if rungs and rungs[0].controls else ():
            first = passed(runs, rungs)
            done = [f"{name} (rung {rung})" for name, rung in first.items() if rung is not None]
            left = [name for name, rung in first.items() if rung is None]
            rows.append([agent, ladder_name(task), *(", ".join(x) or "none" for x in (done, left))])
    caption = (
        "A cheap memory is passed on the first rung where every seed beats both it and the "
        f"memoryless policy by {LEAD:.0%} of the gap to the solver, and by two standard errors "
        "more. Each task's page says what they remember."
    )
    header = ["Agent", "Ladder", "Passed", "Not passed"]
    return Table("cheap-memories", "Cheap memories", caption, header, rows)
