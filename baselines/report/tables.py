"""A comparison as tables of plain text, which each format then escapes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from memenvs.baselines.report import statistics
from memenvs.baselines.report.comparison import NO_MASKS, OTHER, SOLVED, Comparison
from memenvs.baselines.report.grouping import Replicates
from memenvs.baselines.report.heights import height_tables
from memenvs.baselines.report.lives import lifelong
from memenvs.baselines.report.markup import (
    ABSENT,
    Table,
    bold_if,
    bold_note,
    counted,
    interval,
    mean_and_error,
    number,
    span,
)
from memenvs.baselines.report.pairs import Pair, all_pairs, pair_table
from memenvs.baselines.report.profile_tables import printed_tables, profile_tables, suffixes
from memenvs.baselines.report.statistics import RESAMPLES, Bootstrap, Scores, leaders
from memenvs.baselines.results.records import TaskKey, task_of
from memenvs.engine.task import KINDS
from memenvs.engine.words import join
from memenvs.evaluation.results import EPISODES, RUNG_EPISODES

PAGE_WIDTH = 100  # characters of a table that a page holds in type that can be read


def all_tables(found: Comparison) -> list[Table]:
    """Those that have something to show, in the order of a report."""
    tables = [
        table._replace(
            name=table.name + suffix, caption=table.caption.replace(".csv", f"{suffix}.csv")
        )
        for exam, suffix in zip(found.profiles, suffixes(found.profiles), strict=True)
        for table in profile_tables(exam)
    ]
    makers = (pairwise, scores, scaled_scores, profile, solved, costs, training)
    tables += (
        height_tables(found)
        + rankings(found)
        + [make(found) for make in makers]
        + [lifelong(found.lives)]
    )
    return [fitted(table) for table in tables if table.rows]


def main_tables(found: Comparison) -> list[Table]:
    """The few for a terminal."""
    tables = [table for exam in found.profiles for table in printed_tables(exam)]
    tables += [
        *height_tables(found),
        fitted(scores(found)),
        *rankings(found),
        lifelong(found.lives),
    ]
    return [table for table in tables if table.rows]


def fitted(table: Table) -> Table:
    """A table with a column for each agent gets a row for each instead, if that fits better."""

    def width(lines: Sequence[Sequence[str]]) -> int:
        return sum(max(map(len, column)) + 2 for column in zip(*lines, strict=True))

    lines = [table.header, *table.rows]
    header, *rows = turned = [[*column] for column in zip(*lines, strict=True)]
    if table.header[0] not in ("Task", "Kind") or width(lines) <= max(PAGE_WIDTH, width(turned)):
        return table
    return table._replace(header=["Agent", *header[1:]], rows=rows)


def ranks(found: Comparison) -> dict[str, Bootstrap]:
    """Each ranked agent's interquartile mean, best first."""
    means = {a: statistics.interquartile_mean(tasks) for a, tasks in _ranked(found).items()}
    return dict(sorted(means.items(), key=lambda item: -item[1].value))


def ranked_pairs(found: Comparison) -> list[Pair]:
    return all_pairs(_ranked(found), statistics.interquartile_mean)


def best_on(found: Comparison, task: TaskKey) -> set[str]:
    """The best mean score's agent, and those that cannot be told from it, among the rivals."""
    played = {a: scores for a in found.rivals if (scores := found.entry(task, a).scores)}
    return leaders({agent: statistics.mean([scores]) for agent, scores in played.items()})


def pairwise(found: Comparison) -> Table:
    stored = {run.label for run in found.runs if run.stored}
    return pair_table("pairs", "the ranking's IQM", ranked_pairs(found), stored)


def ranking(found: Comparison) -> Table:
    agents, tasks = found.common()
    rows, ranked = [], ranks(found)
    best = leaders(ranked)
    for agent, estimate in ranked.items():
        entries = [found.entry(task, agent) for task in tasks]
        scaled = [score for task in tasks for score in found.scaled(task, agent)]
        missing = sum(entry.missing for entry in entries)
        mark = " †" * any(entry.unequal for entry in entries)
        rows.append(
            [
                agent,
                bold_if(agent in best, number(estimate.value) + mark),
                interval(estimate.summary.interval),
                _solved(scaled),
                f"{len(scaled)}" + (f" ({missing} missing)" if missing else ""),
            ]
        )
    caption = (
        f"Interquartile mean (IQM) of scaled scores over {counted(len(tasks), 'task')}, with a "
        f"95% interval from {RESAMPLES:,} bootstrap samples of the seeds within each task."
    )
    caption += version_note(found)
    if len(tasks) < len(found.tasks):
        caption += f" Only tasks that these agents all have count: {_labels(tasks)}."
    if others := [agent for agent in found.rivals if agent not in agents]:
        caption += f" Not ranked, for lack of runs on them: {', '.join(others)}."
    if apart := [agent for league in found.leagues[1:] for agent in league]:
        caption += f" Agents that had other help are ranked apart: {', '.join(apart)}."
    caption += _aids_note(found, agents)
    if any("†" in row[1] for row in rows):
        caption += " † Unequal or unknown training budget on some task."
    header = ["Agent", "IQM", "95% interval", "Solved", "Runs"]
    return Table("ranking", "Ranking", caption + bold_note(rows), header, rows)


def rankings(found: Comparison) -> list[Table]:
    """One for each league."""
    tables = [ranking(found)]
    for league in found.set_apart():
        had = found.help[league.agents[0]]
        name = "unmasked" if had == (NO_MASKS,) else "aided"
        earlier = sum(table.name.startswith(name) for table in tables)
        name += f"-{earlier + 1}" * bool(earlier)
        tables.append(ranking(league)._replace(name=name, title=f"Ranking with {join(had)}"))
    return tables


def scores(found: Comparison) -> Table:
    table = _grid(found, found.tasks, lambda task, agent: found.entry(task, agent).scores)
    for task, row in zip(found.tasks, table, strict=True):
        ends = found.anchors.get(task)
        row += [number(ends.memoryless), number(ends.solver)] if ends else [ABSENT] * 2
    caption = "Mean score ± its standard error over seeds (number of runs)." + _legend(found)
    caption += _aids_note(found, found.agents) + version_note(found) + bold_note(table)
    return Table(
        "scores", "Scores", caption, ["Task", *found.agents, "Memoryless", "Solver"], table
    )


def scaled_scores(found: Comparison) -> Table:
    caption = "The same runs, scaled so that the memoryless policy is 0 and the solver is 1."
    caption += version_note(found)
    rows = _grid(found, _scalable(found), found.scaled)
    return Table(
        "scaled", "Scaled scores", caption + bold_note(rows), ["Task", *found.agents], rows
    )


def kind_means(found: Comparison) -> dict[str, tuple[int, dict[str, float]]]:
    """For each kind of memory: how many tasks, and the mean of each agent that has them all."""
    means = {}
    for kind in (*KINDS, OTHER):
        if tasks := [task for task in _scalable(found) if found.kind(task) == kind]:
            agents = [a for a in found.agents if all(found.scaled(task, a) for task in tasks)]
            scaled = {a: fmean(fmean(found.scaled(task, a)) for task in tasks) for a in agents}
            means[kind] = len(tasks), scaled
    return means


def profile(found: Comparison) -> Table:
    rows = [
        [kind, str(count), *(number(means[a]) if a in means else ABSENT for a in found.agents)]
        for kind, (count, means) in kind_means(found).items()
    ]
    caption = "Mean scaled score by kind of memory. A dash: the agent lacks a task of that kind."
    caption += version_note(found)
    return Table("profile", "Profile", caption, ["Kind", "Tasks", *found.agents], rows)


def solved(found: Comparison) -> Table:
    rows = [
        [task.label, *(_solved(found.scaled(task, agent)) for agent in found.agents)]
        for task in _scalable(found)
    ]
    caption = f"Runs with a scaled score of {SOLVED} or more." + version_note(found)
    return Table("solved", "Seeds solved", caption, ["Task", *found.agents], rows)


def costs(found: Comparison) -> Table:
    rows = []
    for agent in found.agents:
        runs = [run for run in found.runs if run.label == agent]
        timed = [(run.cpu_seconds, run.steps) for run in runs if run.cpu_seconds and run.steps]
        seconds = sum(seconds for seconds, _ in timed)
        pace = f"{sum(steps for _, steps in timed) / seconds:,.0f}" if timed else ABSENT
        mean = f"{seconds / len(timed):,.0f}" if timed else ABSENT
        sizes = [span(run.parameters for run in runs), span(run.state_size for run in runs)]
        rows += [[agent, *sizes, mean, pace]] if runs else []
    caption = (
        "Parameters of the whole network, numbers of state per environment, and the cost of "
        "training. CPU time compares only between runs on one machine."
    )
    header = ["Agent", "Parameters", "State size", "CPU s per run", "Steps per CPU s"]
    return Table("costs", "Size and cost", caption, header, rows)


def training(found: Comparison) -> Table:
    def cell(entry: Replicates) -> str:
        if entry.steps is None:
            return "unknown" if entry.runs else ABSENT
        rate = entry.runs[0].settings.get("learning_rate")
        grid = "" if entry.tuned else " (no grid)"
        return f"{entry.steps / 1000:,.0f}k" + ("" if rate is None else f" at {rate}{grid}")

    rows = [
        [task.label, *(cell(found.entry(task, agent)) for agent in found.agents)]
        for task in found.tasks
        if task in found.anchors
    ]
    caption = (
        "Training steps and learning rate. The rate was chosen from a grid on tuning seeds, "
        "except where it says that no grid was run."
    )
    return Table("training", "Training", caption, ["Task", *found.agents], rows)


def notes(found: Comparison) -> list[str]:
    """What a reader should know before trusting the tables."""
    runs, lines = [*found.runs, *found.exam_runs], [*found.notes]
    missing = sum(entry.missing for entry in found.entries.values())
    for exam in found.profiles:
        missing += sum(one.missing for own in exam.outcomes.values() for one in own.values())
        missing += sum(sum(own.values()) for own in exam.unfinished.values())
    if missing:
        lines.append(f"Missing: {counted(missing, 'planned run')}.")
    if unequal := [task for (task, _), entry in found.entries.items() if entry.unequal]:
        lines.append(f"Training budgets are unequal or unknown on {_labels(unequal)}.")
    grids = {(task, e.tuned) for (task, _), e in found.entries.items() if e.runs and e.steps}
    if uneven := [task for task in found.tasks if {(task, True), (task, False)} <= grids]:
        lines.append(f"Only some agents had a learning-rate grid on {_labels(uneven)}.")
    odd = (run for run in found.runs if not (run.rungs and run.episodes == RUNG_EPISODES))
    if short := dict.fromkeys(run.label for run in odd if run.episodes != EPISODES):
        lines.append(f"Not scored on the protocol's {EPISODES:,} episodes: {', '.join(short)}.")
    if views := dict.fromkeys(
        f"{r.label} ({r.view})" for r in runs if r.view not in ("array", None)
    ):
        lines.append(f"Played another view than the array: {', '.join(views)}.")
    rules = {(task_of(run), run.code["task"]) for run in runs if "task" in run.code}
    if edited := [task for task in found.tasks if sum(task == other for other, _ in rules) > 1]:
        lines.append(f"The task's code was changed between runs on {_labels(edited)}.")
    if runs and runs[0].wrappers:
        lines.append(f"Every run has the wrappers {runs[0].wrappers}; the anchors have none.")
    if fresh := [task for task, ends in found.anchors.items() if ends and ends.version is None]:
        lines.append(f"Memoryless and solver scores were measured just now for {_labels(fresh)}.")
    if version := version_note(found):
        lines.append(version.strip())
    if unscaled := [task for task in found.anchors if task not in _scalable(found)]:
        lines.append(f"No gap from memoryless to solver to scale by on {_labels(unscaled)}.")
    return lines


def version_note(found: Comparison) -> str:
    """A sentence for every caption that rests on the reference scores: tables travel alone."""
    versions = sorted({ends.version for ends in found.anchors.values() if ends and ends.version})
    listed = join(map(str, versions))
    return f" Stored memoryless and solver scores are of version {listed}." if versions else ""


def _aids_note(found: Comparison, agents: Iterable[str]) -> str:
    listed = [f"{agent}: {join(found.help[agent])}" for agent in agents if found.help[agent]]
    return f" Help of {'; of '.join(listed)}." if listed else ""


def _ranked(found: Comparison) -> dict[str, Scores]:
    agents, tasks = found.common()
    return {agent: [found.scaled(task, agent) for task in tasks] for agent in agents}


def _grid(
    found: Comparison, tasks: Sequence[TaskKey], values: Callable[[TaskKey, str], list[float]]
) -> list[list[str]]:
    best = {task: best_on(found, task) for task in tasks}

    def cell(task: TaskKey, agent: str) -> str:
        entry = found.entry(task, agent)
        if not entry.runs:
            return "missing" if entry.missing else ABSENT
        count = len(entry.runs)
        runs = f"{count} of {count + entry.missing}" if entry.missing else count
        text = f"{mean_and_error(values(task, agent))} ({runs})" + " †" * entry.unequal
        return bold_if(agent in best[task], text)

    return [[task.label, *(cell(task, agent) for agent in found.agents)] for task in tasks]


def _legend(found: Comparison) -> str:
    entries = found.entries.values()
    text = " Missing runs were planned and have no result." * any(e.missing for e in entries)
    return text + " † Unequal or unknown training budget." * any(e.unequal for e in entries)


def _scalable(found: Comparison) -> list[TaskKey]:
    return [task for task in found.tasks if any(found.scaled(task, a) for a in found.agents)]


def _solved(scaled: Sequence[float]) -> str:
    return f"{sum(score >= SOLVED for score in scaled)}/{len(scaled)}" if scaled else ABSENT


def _labels(tasks: Iterable[TaskKey]) -> str:
    return "; ".join(task.label for task in dict.fromkeys(tasks))
