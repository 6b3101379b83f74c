"""What a report adds for language agents: intervals, tokens, and the curves of streams."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from memenvs.baselines.language.curves import CurvePoint, Mean, Scores, curve_of, gain_of
from memenvs.baselines.language.folder import CONTROL, LASTING
from memenvs.baselines.language.scorecard import Scorecard, side_by_side
from memenvs.baselines.report import drawing, markup
from memenvs.baselines.report.comparison import Comparison
from memenvs.baselines.report.markup import ABSENT, Table
from memenvs.baselines.results.records import Run, TaskKey
from memenvs.support.records import convert


@dataclass(frozen=True)
class _Figures:
    score_interval: tuple[float, float]
    moves: int
    invalid_moves: int
    total_tokens: int
    peak_tokens: int
    tokens_estimated: bool
    scorecard: Scorecard | None = None


@dataclass(frozen=True)
class _Result:
    """What result.json holds beyond a `Run`."""

    chat: _Figures
    usage: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    episode_scores: list[float] = field(default_factory=list)


class _Row(NamedTuple):
    task: TaskKey
    label: str
    run: Run
    result: _Result

    @property
    def score(self) -> Mean:
        return Mean(self.run.score, *self.result.chat.score_interval)

    @property
    def tokens(self) -> float:
        """For each episode."""
        return self.result.chat.total_tokens / max(1, self.run.episodes)

    @property
    def scores(self) -> Scores:
        return dict(enumerate(self.result.episode_scores))


class _Stream(NamedTuple):
    row: _Row
    curve: list[CurvePoint]
    gain: Mean | None


def chat_document(found: Comparison) -> markup.Document | None:
    """The page of the language agents among these runs, if there are any."""
    rows = [
        _Row(task, label, run, convert(run.details, _Result, run.source))
        for (task, label), entry in found.entries.items()
        for run in entry.runs
        if run.algo == "chat" and "total_tokens" in run.details.get("chat", ())
    ]
    if not rows:
        return None
    streams = list(_streams(rows))
    styles = drawing.styles_of(replace(row.run, name=row.label) for row in rows)
    tables = [_costs_table(rows), *_scorecards(rows)]
    with drawing.house_style():
        figures = {"tokens": _tokens_figure(rows, styles, found)}
        if streams:
            tables.append(_streams_table(streams))
            figures["streams"] = _streams_figure(streams, styles)
    notes = [f"{r.label} on {r.task.label}: {note}" for r in rows for note in r.result.warnings]
    return markup.Document(tables, figures, notes, {})


def _streams(rows: Sequence[_Row]) -> Iterator[_Stream]:
    by_folder = {Path(row.run.source): row for row in rows}
    for folder, row in by_folder.items():
        if row.run.settings.get("stream") == LASTING and row.scores:
            control = by_folder.get(folder / CONTROL)
            sides = row.scores, control.scores if control else {}, row.run.settings.get("trials", 1)
            yield _Stream(row, curve_of(*sides), gain_of(*sides))


def _costs_table(rows: Sequence[_Row]) -> Table:
    def cells(row: _Row) -> list[str]:
        chat, usage, episodes = row.result.chat, row.result.usage, max(1, row.run.episodes)
        return [
            f"{row.task.label}: {row.label}",
            str(row.run.episodes),
            str(row.score),
            f"{chat.invalid_moves / max(1, chat.moves):.0%}",
            f"{usage.get('calls', chat.moves) / episodes:,.1f}",
            f"{'~' * chat.tokens_estimated}{row.tokens:,.0f}",
            f"{usage['memory_tokens'] / episodes:,.0f}" if "memory_tokens" in usage else ABSENT,
            f"{chat.peak_tokens:,}",
        ]

    header = ["Run", "Episodes", "Score", "Invalid", "Calls", "Tokens", "By the memory", "Peak"]
    caption = (
        "The mean score, with its 95% interval over episodes. Calls and tokens are for one "
        "episode, the memory's included. The peak is the tokens of the largest request. A ~ marks "
        "tokens that were estimated from characters."
    )
    return Table("language", "Language agents", caption, header, [*map(cells, rows)])


def _scorecards(rows: Sequence[_Row]) -> Iterator[Table]:
    caption = (
        "The share of right answers by kind of question, and by the turns since its fact changed. "
        "Times are for one call, and characters for one episode."
    )
    for number, task in enumerate(dict.fromkeys(row.task for row in rows)):
        own = [
            (r.label, card) for r in rows if r.task == task and (card := r.result.chat.scorecard)
        ]
        if own:
            cells = [[cell or ABSENT for cell in row] for row in side_by_side([c for _, c in own])]
            header = ["Figure", *(label for label, _ in own)]
            yield Table(
                f"scorecard-{number + 1}", f"Scorecard: {task.label}", caption, header, cells
            )


def _streams_table(streams: Sequence[_Stream]) -> Table:
    rows = [
        [f"{row.task.label}: {row.label}", str(row.score), *ends, str(gain or ABSENT)]
        for row, curve, gain in streams
        for ends in [(str(curve[0].score), str(curve[-1].score))]
    ]
    header = ["Run", "Score", "At the start", "At the end", "Gain over the control"]
    caption = (
        "One memory lasts through the episodes. The control plays the same ones, each with an "
        "empty memory. The start and the end are the first and last fifth, or the first and last "
        "trial of each level. Brackets hold 95% intervals."
    )
    return Table("streams", "Streams", caption, header, rows)


def _tokens_figure(
    rows: Sequence[_Row], styles: Mapping[str, drawing.Style], found: Comparison
) -> markup.Figure:
    tasks = list(dict.fromkeys(row.task for row in rows))
    canvas, panels = drawing.panels(len(tasks), "Score")
    for axes, task in zip(panels, tasks, strict=True):
        own = [row for row in rows if row.task == task]
        for row in own:
            look = styles[row.label].but(linestyle="", markersize=4.5)
            _draw(axes, [max(1.0, row.tokens)], [row.score], look)
        if anchors := found.anchors.get(task):
            for level in (anchors.memoryless, anchors.solver):
                axes.axhline(level, color=drawing.GREY, linewidth=0.7, linestyle=":")
        tokens = [max(1.0, row.tokens) for row in own]
        axes.set(xscale="log", xlim=(min(tokens) / 1.6, max(tokens) * 1.6))
        axes.set(title=drawing.short(task.label), xlabel="Tokens for an episode")
        if max(tokens) < 50 * min(tokens):
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
    drawing.legend(canvas, styles, styles, linestyle="", markersize=4.5)
    caption = (
        "Score against tokens, with 95% intervals. The dotted lines are the memoryless policy and "
        "the solver."
    )
    return drawing.rendered(canvas, "language", caption)


def _streams_figure(
    streams: Sequence[_Stream], styles: Mapping[str, drawing.Style]
) -> markup.Figure:
    canvas, panels = drawing.panels(len(streams), "Score")
    for axes, (row, curve, _) in zip(panels, streams, strict=True):
        places = range(len(curve))
        _draw(axes, [*places], [point.score for point in curve], styles[row.label].line)
        if controls := [point.control for point in curve if point.control]:
            look = {"color": drawing.GREY, "marker": "x", "markersize": 3, "linewidth": 0.9}
            _draw(axes, [place + 0.08 for place in places][: len(controls)], controls, look)
        units, spans = zip(*(point.label.split(" ", 1) for point in curve), strict=True)
        axes.set_xticks(places, [span.replace(" to ", "-") for span in spans])
        title = f"{drawing.short(row.task.label)}\n{drawing.short(row.label)}"
        axes.set(title=title, xlabel=units[0].capitalize())
    caption = "The score along each stream, with 95% intervals. Grey is its control."
    return drawing.rendered(canvas, "streams", caption)


def _draw(axes: Axes, places: list[float], means: list[Mean], look: Mapping[str, Any]) -> None:
    values, lows, highs = zip(*means, strict=True)
    axes.vlines(places, lows, highs, color=look["color"], linewidth=0.8, alpha=0.7)
    axes.plot(places, values, **look)
    axes.set_ylim(-0.04, 1.04)
