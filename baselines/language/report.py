"""What a run's transcripts add up to."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from memenvs.baselines.language.catalogue import ACROSS_EPISODES
from memenvs.baselines.language.curves import (
    CurvePoint,
    Mean,
    Scores,
    by_level,
    curve_of,
    gain_of,
    interval,
)
from memenvs.baselines.language.dialect import LOWERED, MERGED
from memenvs.baselines.language.folder import CONTROL, ChatRun
from memenvs.baselines.language.models import is_whole
from memenvs.baselines.language.scorecard import Scorecard, scorecard_of
from memenvs.baselines.language.setups import Levels, is_suite
from memenvs.baselines.language.shortening import SHORTENED, PromptWatch
from memenvs.baselines.language.transcripts import PAID, Record, Transcript, tokens_in
from memenvs.engine.players import ReferenceAgent
from memenvs.engine.setup import Setup
from memenvs.evaluation.drivers import play
from memenvs.evaluation.identity import Configuration
from memenvs.evaluation.results import RESULT_FILE, Episode, result_record, summarise
from memenvs.registry import is_task
from memenvs.support.records import read_stored, write_stored

# A count -> what a reader must know if it is not 0, and the mark on the run's name, if any.
_WARNINGS = {
    "empty_memories": (
        "In {} of the episodes no search found anything, so their scores are not the memory's. It "
        "may store nothing.",
        "found nothing",
    ),
    "unread_memories": (
        "In {} of the episodes the reader knew none of the sentences that the memory showed. It "
        "cannot read reworded facts, so those scores say nothing of them.",
        "not understood",
    ),
    "shortened_prompts": (f"In {{}} of the requests, the prompt {SHORTENED}", "prompts shortened"),
    "dropped_turns": (
        "The history passed a million characters, so {} of its oldest turns were dropped.",
        "turns dropped",
    ),
    "cut_replies_played": ("{} of the played replies had been cut off.", "replies cut"),
    "cut_replies": (
        "{} of the replies were cut off, and not played. Asking again favours short ones; a "
        "higher --reply-tokens avoids that.",
        "",
    ),
    "extra_tool_calls": ("A turn is one move, so {} extra tool calls were ignored.", ""),
    "off_form_replies": (
        "{} of the replies were not in the form asked for, and were read as free text. The server "
        "may not support these --moves.",
        "",
    ),
    LOWERED: ("{} of the requests had a lower --reply-tokens, to fit the server's context.", ""),
    MERGED: ("The server takes no system message, so {} requests joined it to the user's.", ""),
}
_FIGURES = (
    *("score_interval", "moves", "invalid_moves", "memory_errors", "counts"),
    *("total_tokens", "peak_tokens", "tokens_estimated"),
)


@dataclass(frozen=True, kw_only=True)
class ChatReport:
    """Scores and moves cover the finished episodes alone. Tokens cover every answered request."""

    folder: Path
    episodes: int  # asked for
    finished: Mapping[int, Episode]  # by episode number
    errors: Mapping[int, str]  # why each lost episode was lost
    stop_reason: str | None  # why the rest, if any, are unfinished
    score: float | None
    score_interval: tuple[float, float] | None  # 95%
    success_rate: float | None
    moves: int  # that the model made
    invalid_moves: int
    memory_errors: int
    counts: Mapping[str, int]  # the code environment's and the memory's, summed
    total_tokens: int  # the memory's included
    peak_tokens: int  # of one request, prompt and reply together
    tokens_estimated: bool  # nobody counted those of some request
    configuration: Configuration | None = None
    run: ChatRun | None = None
    usage: Mapping[str, int] = field(default_factory=dict)  # of calls, tokens and mishaps
    control: ChatReport | None = None  # of a stream: the same episodes, keeping nothing
    scorecard: Scorecard | None = None

    @property
    def complete(self) -> bool:
        return len(self.finished) == self.episodes and (not self.control or self.control.complete)

    @property
    def is_void(self) -> bool:
        """Whether no finished episode's score owes anything to the memory."""
        idle = self.usage.get("empty_memories", 0) + self.usage.get("unread_memories", 0)
        return 0 < len(self.finished) <= idle

    @property
    def calls(self) -> int:
        """Answered requests, the memory's included."""
        return self.usage.get("calls", 0)

    @property
    def memory_tokens(self) -> int:
        """The part of `total_tokens` that the memory spent."""
        return self.usage.get("memory_tokens", 0)

    @property
    def warnings(self) -> list[str]:
        """All that happened on the way that could bear on the score."""
        return [_WARNINGS[name][0].format(f"{count:,}") for name, count in self._mishaps()]

    @property
    def label(self) -> str:
        """The agent's name, marked if it did not get all that its memory promises."""
        assert self.configuration is not None
        marks = [mark for name, _ in self._mishaps() if (mark := _WARNINGS[name][1])]
        return ", ".join([self.configuration.agent[:-1], *marks]) + ")"

    @property
    def shortfall(self) -> str | None:
        """In words, why some episodes have no score. None if all have one."""
        missing = self.episodes - len(self.finished)
        if not missing:
            of_control = self.control and self.control.shortfall
            return f"in the control, {of_control}" if of_control else None
        causes = collections.Counter(self.errors.values())
        parts = [f"{count} lost ({cause})" for cause, count in causes.most_common(3)]
        if self.stop_reason and self.stop_reason not in causes:
            parts.append(f"stopped because {self.stop_reason}")
        return f"{missing} of {self.episodes} episodes have no score: {'; '.join(parts)}"

    def curve(self) -> list[CurvePoint]:
        """The score along the run: by trial if levels are repeated, and otherwise in five parts."""
        return curve_of(*self._beside_control())

    def gain(self) -> Mean | None:
        """Of a stream over its control, on the episodes that both have finished."""
        return gain_of(*self._beside_control())

    def reference_scores(self) -> dict[str, float]:
        """The memoryless player's and the solver's, on the finished episodes, if the id has any."""
        run = self.run
        if run is None or not self.finished or not (is_task(run.id) or is_suite(run.id)):
            return {}
        levels = Levels(run)
        seeds = collections.defaultdict(list)
        setups: dict[str, Setup] = {}
        for level in map(levels.__getitem__, self.finished):
            task = repr((level.id, level.dials))
            setups[task] = setups.get(task) or Setup(level.id, level.dials)
            seeds[task].append(level.seed)

        def played(name: str) -> Iterator[Episode]:
            for task, setup in setups.items():
                yield from play(ReferenceAgent(setup, name, "array"), setup, "array", seeds[task])

        return {name: summarise([*played(name)]).score for name in ("memoryless", "solver")}

    def _beside_control(self) -> tuple[Scores, Scores, int]:
        control = self.control.finished if self.control else {}
        return _scores(self.finished), _scores(control), self.run.trials if self.run else 1

    def _mishaps(self) -> list[tuple[str, int]]:
        counts = {**self.usage, **self.counts}
        return [(name, counts[name]) for name in _WARNINGS if counts.get(name)]


def make_report(folder: Path, run: ChatRun, episodes: int, stop_reason: str | None) -> ChatReport:
    ends: dict[int, Record] = {}
    errors = {}
    limits: set[int | None] = set()
    usage: collections.Counter[str] = collections.Counter()
    peak, estimated = 0, False
    for number in range(episodes):
        instructions, watch = "", PromptWatch()
        record: Record = {"type": ""}
        for record in Transcript(folder, number):
            instructions = record.get("instructions", instructions)
            if record["type"] in PAID:
                usage.update(_usage(record, instructions, watch))
            peak = max(peak, tokens_in(record) * ("finish_reason" in record))
            estimated |= bool(record.get("estimated"))
            if record["type"] == "turn":
                limits.add(record.get("reply_tokens"))
            if record["type"] == "end":
                ends[number] = record | {"context": ""}
        if record["type"] == "error" and number not in ends:
            errors[number] = record["message"]
    usage.update(_unused_memories(run, [*ends.values()]))
    finished = {
        number: Episode(end["score"], end["is_success"], end["total_reward"], end["turns"])
        for number, end in ends.items()
    }
    counts: collections.Counter[str] = collections.Counter()
    for end in ends.values():
        counts.update(end["counts"])
    # A resumed run may raise the limit on a reply, so the transcripts say what it was.
    limit = limits.pop() if len(limits) == 1 else sorted(limits, key=lambda tokens: tokens or 0)
    settings = {**run.configuration.settings, "reply_tokens": limit}
    return ChatReport(
        folder=folder,
        episodes=episodes,
        finished=finished,
        errors=errors,
        stop_reason=stop_reason,
        score=fmean(e.score for e in finished.values()) if finished else None,
        score_interval=interval(by_level(_scores(finished), run.trials)) if finished else None,
        success_rate=fmean(e.success for e in finished.values()) if finished else None,
        moves=sum(end["moves"] for end in ends.values()),
        invalid_moves=sum(end["invalid_moves"] for end in ends.values()),
        memory_errors=sum(end["memory_errors"] for end in ends.values()),
        counts=dict(counts),
        total_tokens=usage["prompt_tokens"] + usage["completion_tokens"],
        peak_tokens=peak,
        tokens_estimated=estimated,
        configuration=replace(run.configuration, settings=settings),
        run=run,
        usage=dict(+usage),
        scorecard=scorecard_of([*ends.values()]),
    )


def _usage(record: Record, instructions: str, watch: PromptWatch) -> collections.Counter[str]:
    """The tokens of a record that was paid for, and whatever went wrong with its call."""
    is_call = "finish_reason" in record  # and not a memory's own count
    by_memory = "memory" in (record["type"], record.get("by"))
    usage = collections.Counter[str](record.get("adapted", ()))
    usage.update(
        calls=int(is_call),
        prompt_tokens=record["prompt_tokens"],
        completion_tokens=record["completion_tokens"],
        cached_tokens=record.get("cached_tokens", 0),
        memory_calls=int(is_call and by_memory),
        memory_tokens=tokens_in(record) * by_memory,
    )
    cut = not is_whole(record.get("finish_reason", ""))
    usage["cut_replies_played" if record["type"] == "turn" else "cut_replies"] += cut
    if record["type"] == "turn":
        usage["extra_tool_calls"] += len(record.get("tool_calls", ())[1:])
        usage["off_form_replies"] += record.get("off_form", False)
        usage["shortened_prompts"] += watch.is_shortened(instructions, record)
    elif "messages" in record:
        sent = "".join(message["content"] for message in record["messages"])
        usage["shortened_prompts"] += PromptWatch().is_shortened(sent, record | {"context": ""})
    return usage


def _unused_memories(run: ChatRun, ends: list[Record]) -> dict[str, int]:
    """The episodes in which a store gave nothing, or nothing that the reader could use."""
    stores = [end for end in ends if end.get("memory", {}).get("add_calls")]
    found = [end for end in stores if end["memory"].get("found")]
    # A memory of earlier episodes has nothing to give at first, nor ever in a control.
    expected = run.stream == CONTROL or run.memory in ACROSS_EPISODES or (run.stream and found)
    unread = [end for end in found if not any(read for *_, read in end.get("questions", ()))]
    return {
        "empty_memories": 0 if expected else len(stores) - len(found),
        "unread_memories": len(unread) * (run.model == "reader" and not run.servers),
    }


def _scores(finished: Mapping[int, Episode]) -> dict[int, float]:
    return {number: episode.score for number, episode in finished.items()}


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
    if report.scorecard:
        record["chat"]["scorecard"] = asdict(report.scorecard)
    record |= {"usage": report.usage, "warnings": report.warnings}
    if run.stream:
        record["episode_scores"] = [episode.score for episode in report.finished.values()]
    write_stored("result", path, record)
