"""A finished run's result.json."""

from __future__ import annotations

from typing import Any

from memenvs.baselines.language.report import ChatReport
from memenvs.evaluation.results import RESULT_FILE, result_record, summarise
from memenvs.support.records import read_stored, write_stored

_FIGURES = (
    *("score_interval", "moves", "invalid_moves", "memory_errors", "counts"),
    *("total_tokens", "peak_tokens", "tokens_estimated"),
)


def write_result(report: ChatReport) -> None:
    """Unless episodes are missing, or they are training episodes, whose score is no result."""
    run = report.run
    assert run is not None
    if len(report.finished) < report.episodes or run.seeds == "training":
        return
    path = report.folder / RESULT_FILE
    if path.exists() and read_stored("result", path)["episodes"] > len(report.finished):
        return  # a call that asks for fewer episodes leaves the larger result
    configuration = vars(report.configuration)
    record = result_record(
        summarise(list(report.finished.values())),
        agent=configuration["agent"],
        env_id=run.id,
        dials=run.dials,
        view="text",
        masks=run.moves == "choice",
        tuning=run.seeds == "tuning",
    )
    record |= {name: configuration[name] for name in ("algo", "settings", "options", "code")}
    if report.label != record["agent"]:
        record["name"] = report.label
    figures: dict[str, Any] = {k: getattr(run, k) for k in ("model", "memory", "memory_options")}
    record["chat"] = figures | {name: getattr(report, name) for name in _FIGURES}
    record |= {"usage": report.usage, "warnings": report.warnings}
    if run.stream:
        record["episode_scores"] = [episode.score for episode in report.finished.values()]
    write_stored("result", path, record)
