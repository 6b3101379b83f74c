"""memenvs chat"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro
from rich.console import Console

from memenvs import registry
from memenvs.cli.common import Id, Rung, Settings, id_and_dials, parse_settings, print_table

if TYPE_CHECKING:
    from memenvs.baselines.language import ChatReport, Estimate

Options = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="NAME=VALUE")]


def main(
    id: Id,
    *,
    memory: str,
    model: str | None = None,
    base_url: str | None = None,
    episodes: int = 20,
    concurrency: int | None = None,
    token_cap: int | None = None,
    out: Path | None = None,
    settings: Settings = (),
    rung: Rung = None,
    turns: int | None = None,
    characters: int | None = None,
    entries: int | None = None,
    tail: bool = False,
    option: Options = (),
    moves: Literal["text", "tools", "choice"] = "text",
    merge_idle: bool = False,
    stream: bool = False,
    trials: int = 1,
    control: bool = True,
    seeds: Literal["evaluation", "tuning", "training"] = "evaluation",
    seed: int = 0,
    estimate: bool = False,
    export: Path | None = None,
    min_score: float = 0.0,
    system_role: bool = True,
    allow_evaluation: bool = False,
    beside: bool = True,
    same_model: bool = False,
    pay_again: bool = False,
    temperature: float | None = None,
    reply_tokens: int = 4096,
    timeout: float = 120.0,
    retries: int = 5,
    retry_wait: float = 1.0,
    api_key_env: str | None = None,
) -> int:
    """Let a language model play. Run it again to resume.

    Args:
        memory: All that the model is shown of earlier turns: none, full, window, scratchpad,
            notebook, prune, retrieval, graph, cupmem, exprag, reflexion, memrl or
            my_file.py:MyMemory.
        model: The model's name at the endpoint. With no endpoint: my_file.py:function, solver, or
            reader, a script that plays Chronicle and StaleFacts from what the memory shows.
        base_url: An OpenAI-compatible endpoint, such as http://127.0.0.1:8000/v1. No default.
        episodes: How many episodes to play.
        concurrency: Episodes played at once: 4 at an endpoint, and otherwise 1.
        token_cap: Start no request once the run has cost this many tokens, resumes included.
        out: The run's folder. By default, one under runs/ that is named for the settings.
        turns: The latest turns that are shown: by a window (8), or beside what a search finds.
        characters: The size of the window, note (500), notebook entry (200) or prunable history,
            or of what a search may show.
        entries: For notebook: the most entries (20).
        tail: For scratchpad: carry the end of the last reply in place of a note.
        option: Any other option of the memory, such as k=5. May be repeated.
        moves: Ask for moves in free text, as native tool calls, or as a choice among the commands.
        merge_idle: Spend no call on a turn that offers no decision.
        stream: Play the episodes in order, with one memory that lasts through them.
        trials: Play each level this many times in a row.
        control: After a stream, play its episodes again, each with an empty memory.
        seeds: Which episodes to play.
        seed: Picks among the training seeds.
        estimate: Print the calls and tokens that the run would take, and ask no model.
        export: Also write the finished episodes to this file, as chat-format JSON Lines.
        min_score: Export only the episodes that scored at least this.
        system_role: Export the instructions as a system message, which a few templates refuse.
        allow_evaluation: Export evaluation episodes, which must not be trained on.
        beside: Set a scorecard beside the reader's with our memories. That takes only CPU time.
        same_model: Go on with a run that was played at another URL.
        pay_again: Go on although your memory will spend again through a client of its own.
        temperature: By default, the server's.
        reply_tokens: The most tokens in one reply, reasoning included.
        timeout: Seconds to wait for an answer.
        retries: Further tries after a rate limit, time-out, server fault, or empty or cut reply.
        retry_wait: Seconds before the first retry. It doubles each time, up to a minute.
        api_key_env: The environment variable that holds this server's key. OpenAI gets
            OPENAI_API_KEY unless this is given, and other servers get no key.
    """
    from memenvs.baselines import language
    from memenvs.baselines.language.exports import check_export
    from memenvs.engine.words import counted
    from memenvs.support.checks import checked_number

    named, dials = id_and_dials(id, settings, rung)
    env_id = registry.entry(named).id
    options = {"turns": turns, "characters": characters, "entries": entries, "tail": tail or None}
    options = {name: value for name, value in options.items() if value is not None}
    played: dict[str, Any] = {
        "memory": memory,
        "memory_options": options | parse_settings(option, "--option"),
        "dials": dials,
        "episodes": episodes,
        "seeds": seeds,
        "seed": seed,
        "moves": moves,
        "merge_idle": merge_idle,
        "stream": stream,
        "trials": trials,
        "control": control,
    }
    if estimate:
        _print_estimate(
            language.estimate(env_id, **played), f"{counted(episodes, 'episode')} of {env_id}"
        )
        return 0
    if model is None:
        raise ValueError("name a model with --model, or ask for an --estimate")
    endpoint: language.Endpoint | str = model
    if base_url is not None:
        endpoint = language.Endpoint(
            model=model,
            base_url=base_url,
            api_key_env=api_key_env,
            temperature=temperature,
            reply_tokens=reply_tokens,
            timeout=timeout,
            retries=retries,
            retry_wait=retry_wait,
        )
    elif model not in ("solver", "reader") and ".py:" not in model:
        raise ValueError("give --base-url, unless --model is my_file.py:function, solver or reader")
    elif temperature is not None:
        raise ValueError("--temperature is sent to an endpoint, so it needs --base-url")
    checked_number("min_score", min_score, 0.0, 1.0)
    if export is not None:
        check_export(export, seeds, allow_evaluation)
    with Console(stderr=True).status("starting") as status:
        report = language.chat(
            env_id,
            endpoint,
            **played,
            concurrency=concurrency,
            token_cap=token_cap,
            out=out,
            same_model=same_model,
            pay_again=pay_again,
            progress=lambda done, tokens: status.update(f"{done} episodes done, {tokens:,} tokens"),
        )
    _print_report(report, f"{report.label} on {env_id}, {seeds} episodes")
    if report.scorecard:
        _print_scorecards(report, beside)
    _print_ending(report)
    if export is not None:
        chosen = {"system_role": system_role, "allow_evaluation": allow_evaluation}
        lines = language.export(report.folder, export, min_score=min_score, **chosen)
        print(f"Exported {lines:,} calls to {export}")
    if not report.complete:
        remedy = "Run the command again to go on from there."
        print(f"memenvs: {report.shortfall}. {remedy}", file=sys.stderr)
    elif report.is_void:
        print("memenvs: the memory was of no use in any episode; see the warning.", file=sys.stderr)
    return 0 if report.complete and not report.is_void else 1


def _print_estimate(found: Estimate, title: str) -> None:
    cases = {"as the solver does": found.solver, "until every time limit": found.time_limit}
    rows = [(case, *(f"{figure:,}" for figure in cost)) for case, cost in cases.items()]
    print_table(["if the model plays", "calls", "tokens", "peak tokens in a request"], rows, title)
    print("\nFour characters count as a token. A model's reasoning comes on top of these.")
    if found.unknown:
        print(f"Also left out: {found.unknown}.")


def _print_report(report: ChatReport, title: str) -> None:
    print_table(["figure", "value"], _rows(report), title)
    if report.run and (report.run.stream or report.run.trials > 1) and report.finished:
        print()
        print_table(["along the run", "score (95% interval)", "control"], report.curve())


def _print_scorecards(report: ChatReport, beside: bool) -> None:
    from memenvs.baselines.language import reference_scorecards
    from memenvs.baselines.language.scorecard import side_by_side

    assert report.scorecard is not None
    with Console(stderr=True).status("the reader plays our memories; --no-beside skips that"):
        ours = reference_scorecards(report) if beside else {}
    print()
    title = "Scorecard" + ", beside the reader with our memories at the same budget" * bool(ours)
    print_table(["", "this run", *ours], side_by_side([report.scorecard, *ours.values()]), title)


def _print_ending(report: ChatReport) -> None:
    print()
    for warning in report.warnings:
        print(f"Warning: {warning}")
    for warning in report.control.warnings if report.control else ():
        print(f"Warning, in the control: {warning}")
    print(f"Transcripts are in {report.folder}")


def _rows(report: ChatReport) -> list[tuple[str, Any]]:
    rows: list[tuple[str, Any]] = [
        ("episodes finished", f"{len(report.finished)} of {report.episodes}"),
        ("episodes lost to errors", len(report.errors)),
    ]
    if report.score_interval is not None:
        low, high = report.score_interval
        references, gain = report.reference_scores(), report.gain()
        rows += [
            ("score", f"{report.score:.3f} (95% interval {low:.3f} to {high:.3f})"),
            *([("gain over the control", gain)] if gain else []),
            *((f"{name} on the same episodes", score) for name, score in references.items()),
            ("success rate", report.success_rate),
            ("invalid moves", f"{report.invalid_moves:,} of {report.moves:,}"),
            ("refused memory operations", report.memory_errors),
            *((name.replace("_", " "), f"{count:,}") for name, count in report.counts.items()),
        ]
    note = " (estimated, at four characters each)" * report.tokens_estimated
    parts = {
        "of them spent by the memory": report.memory_tokens,
        "of them cached": report.usage.get("cached_tokens"),
        "tokens of the control": report.control and report.control.total_tokens,
    }
    return [
        *rows,
        ("calls", f"{report.calls:,}"),
        ("total tokens", f"{report.total_tokens:,}{note}"),
        *((name, f"{count:,}") for name, count in parts.items() if count),
        ("peak tokens in a request", f"{report.peak_tokens:,}"),
    ]
