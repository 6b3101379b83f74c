"""The report's CSV files, with figures at full precision."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from memenvs.baselines.report.comparison import SOLVED, Comparison, sweeps
from memenvs.baselines.report.lives import life_groups, scaled_performance
from memenvs.baselines.report.profile_tables import profile_sheets, suffixes
from memenvs.baselines.report.statistics import leaders, standard_error
from memenvs.baselines.report.tables import best_on, ranked_pairs, ranks
from memenvs.baselines.results.records import Run, task_of

_RUN_COLUMNS = (
    *("score", "score_error", "greedy_score", "success_rate", "episodes", "episode_seeds"),
    *("view", "steps", "cpu_seconds", "parameters", "state_size", "source"),
)


def all_sheets(found: Comparison) -> dict[str, str]:
    """The text of each sheet that has rows, by name."""
    finals = [*found.runs, *found.exam_runs]
    ranked = ranks(found)
    best = leaders(ranked)
    ranking = [
        {"agent": agent, "iqm": value, "low": ends and ends[0], "high": ends and ends[1]}
        | {"best": agent in best}
        for agent, (value, ends) in ((agent, one.summary) for agent, one in ranked.items())
    ]
    swept = [
        {"task": sweep.task, "dial": sweep.dial, "value": value, "retrained": sweep.retrained}
        | {"agent": agent, "score": score}
        for sweep in sweeps(found)
        for agent, points in sweep.scores.items()
        for text, value in sweep.values.items()
        for score in points.get(text, ())
    ]
    curves = [
        _who(run) | {"steps": steps, "score": score} for run in finals for steps, score in run.curve
    ]
    lives = [
        dict(zip(("suite", "scenario", "method"), key, strict=True))
        | {"seed": life.seed, "steps": life.steps, "cpu_seconds": life.cpu_seconds}
        | {"task_information": life.task_information, "stored_bytes": life.stored_bytes}
        | life.metrics
        | {"scaled_performance": scaled_performance(life)}
        for key, seeds in life_groups(found.lives).items()
        for life in seeds
    ]
    sheets = {
        "runs": [_run_row(found, run) for run in (*finals, *found.tuning)],
        "summary": _summary(found),
        "ranking": ranking,
        "pairs": [pair.row() for pair in ranked_pairs(found)],
        "sweeps": swept,
        "rungs": [
            _who(run) | {"rung": number, **vars(rung), "scaled_score": rung.scaled}
            for run in found.runs
            for number, rung in enumerate(run.rungs)
        ],
        "curves": curves,
        "lifelong": lives,
    }
    for exam, suffix in zip(found.profiles, suffixes(found.profiles), strict=True):
        sheets |= {name + suffix: rows for name, rows in profile_sheets(exam).items()}
    return {name: _text(rows) for name, rows in sheets.items() if rows}


def _who(run: Run) -> dict[str, Any]:
    return {"task": task_of(run).label, "agent": run.label, "seed": run.seed}


def _run_row(found: Comparison, run: Run) -> dict[str, Any]:
    ends = found.anchors.get(task_of(run)) if not run.tuning else None
    return (
        _who(run)
        | {"scaled_score": ends and ends.scale(run.score)}
        | {column: getattr(run, column) for column in _RUN_COLUMNS}
        | {"learning_rate": run.settings.get("learning_rate"), "id": run.id}
        | {key: json.dumps(getattr(run, key)) for key in ("dials", "core_options", "wrappers")}
        | {"core": run.agent, "algo": run.algo, "budget": run.budget}
        | {key: json.dumps(getattr(run, key)) for key in ("options", "mix", "code")}
        | {"curriculum": json.dumps(run.config.curriculum if run.config else {})}
        | {"aids": ", ".join(run.aids), "masks": run.masks}
    )


def _summary(found: Comparison) -> list[dict[str, Any]]:
    rows, best = [], {task: best_on(found, task) for task in found.tasks}
    for (task, agent), entry in found.entries.items():
        ends, scaled = found.anchors.get(task), found.scaled(task, agent)
        rows.append(
            {
                "task": task.label,
                "agent": agent,
                "kind": found.kind(task),
                "runs": len(entry.runs),
                "missing": entry.missing,
                "score": fmean(entry.scores) if entry.runs else None,
                "score_error": standard_error(entry.scores),
                "scaled_score": fmean(scaled) if scaled else None,
                "solved": sum(score >= SOLVED for score in scaled) if scaled else None,
                "memoryless": ends and ends.memoryless,
                "solver": ends and ends.solver,
                "steps": entry.steps,
                "unequal_budget": entry.unequal,
                "tuned": entry.tuned,
                "best": agent in best[task],
            }
        )
    return rows


def _text(rows: Sequence[Mapping[str, Any]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    lines: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(text).writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
