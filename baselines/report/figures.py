"""The report's pictures. An agent keeps its colour in all of them."""

from __future__ import annotations

import io
import math
import textwrap
import warnings

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from memenvs.baselines.benchmark.records import TaskKey
from memenvs.baselines.report.comparison import Comparison
from memenvs.baselines.report.markup import Figure
from memenvs.baselines.report.tables import kind_means, ranks

WIDTH = 9.0  # inches
MAX_PANELS = 48
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"),
    *("#5d3a9b", "#8c564b", "#999933", "#222222", "#e41a7c", "#1b7f79"),
)
_DASHES = ("-", "--", "-.", ":")
_GREY = "#8a8f98"


def all_figures(found: Comparison) -> dict[str, Figure]:
    """Each figure that has something to show, under the name of the table that it follows."""
    captions = {
        "ranking": "Interquartile mean of scaled scores, with 95% intervals.",
        "scores": "Learning curves: the mean score of training episodes, and its range over "
        "seeds. Dotted lines mark the memoryless policy and the solver.",
        "profile": "Mean scaled score by kind of memory.",
    }
    figures = {}
    with (
        matplotlib.rc_context({"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42}),
        warnings.catch_warnings(action="ignore", category=UserWarning),  # glyphs that a font lacks
    ):
        for name, draw in (("ranking", _ranking), ("scores", _curves), ("profile", _profile)):
            if canvas := draw(found):
                png, pdf = io.BytesIO(), io.BytesIO()
                canvas.savefig(png, format="png", dpi=130)
                canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
                figures[name] = Figure(captions[name], png.getvalue(), pdf.getvalue())
    return figures


def _ranking(found: Comparison) -> Canvas | None:
    ranked = ranks(found)
    if not ranked:
        return None
    canvas = Canvas((WIDTH, 0.7 + 0.3 * len(ranked)), layout="constrained")
    axes = _plain(canvas.subplots())
    for row, (agent, (value, interval)) in enumerate(ranked.items()):
        colour = _colour(found, agent)
        if interval:
            axes.barh(row, interval[1] - interval[0], 0.5, interval[0], color=colour, alpha=0.35)
        axes.plot(value, row, "o", color=colour)
    for end in (0, 1):
        axes.axvline(end, color=_GREY, linestyle=":")
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(ranked)), list(map(_short, ranked)))
    axes.set(ylim=(len(ranked) - 0.4, -0.6), xlabel="scaled score (memoryless 0, solver 1)")
    return canvas


def _curves(found: Comparison) -> Canvas | None:
    drawn = [key for key, entry in found.entries.items() if any(run.curve for run in entry.runs)]
    tasks = [task for task in found.tasks if any(task == other for other, _ in drawn)]
    if not tasks:
        return None
    shown = tasks[:MAX_PANELS]
    columns = len(shown) if len(shown) <= 3 else 2 if len(shown) == 4 else 3 + (len(shown) > 9)
    rows = math.ceil(len(shown) / columns)
    canvas = Canvas((WIDTH, 0.7 + rows * (2.6 if columns < 3 else 2.0)), layout="constrained")
    for place, task in enumerate(shown, 1):
        axes = _plain(canvas.add_subplot(rows, columns, place))
        _draw_task(axes, found, task)
        axes.set_title(textwrap.fill(task.label, 110 // columns, max_lines=3), fontsize=9)
        axes.set_ylabel("score" if (place - 1) % columns == 0 else "")
        axes.set_xlabel("steps" if place > len(shown) - columns else "")
    if len(shown) < len(tasks):
        canvas.supxlabel(f"The first {len(shown)} of {len(tasks)} tasks")
    _legend(canvas, found, [a for a in found.agents if any(a == other for _, other in drawn)])
    return canvas


def _draw_task(axes: Axes, found: Comparison, task: TaskKey) -> None:
    for agent in found.agents:
        curves = [np.array(run.curve) for run in found.entry(task, agent).runs if run.curve]
        if curves:
            steps, colour = max(curves, key=len)[:, 0], _colour(found, agent)
            scores = np.array([np.interp(steps, curve[:, 0], curve[:, 1]) for curve in curves])
            axes.fill_between(steps, scores.min(0), scores.max(0), color=colour, alpha=0.13, lw=0)
            marker = "o" if len(steps) == 1 else ""
            axes.plot(steps, scores.mean(0), color=colour, ls=_dashes(found, agent), marker=marker)
    if ends := found.anchors.get(task):
        for level in (ends.memoryless, ends.solver):
            axes.axhline(level, color=_GREY, linestyle=":", zorder=0)
        axes.set_ylim(-0.03, 1.05)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _profile(found: Comparison) -> Canvas | None:
    kinds = {kind: means for kind, (_, means) in kind_means(found).items() if means}
    if len(kinds) < 2:
        return None
    agents = [agent for agent in found.agents if any(agent in means for means in kinds.values())]
    canvas = Canvas((WIDTH, 3.0), layout="constrained")
    axes, width = _plain(canvas.subplots()), 0.8 / len(agents)
    for place, means in enumerate(kinds.values()):
        for agent, mean in means.items():
            middle = place - 0.4 + (agents.index(agent) + 0.5) * width
            axes.bar(middle, mean, 0.9 * width, color=_colour(found, agent))
    axes.axhline(0, color=_GREY, linewidth=0.8)
    axes.axhline(1, color=_GREY, linestyle=":")
    axes.set_xticks(range(len(kinds)), list(kinds))
    axes.set_ylabel("scaled score")
    _legend(canvas, found, agents)
    return canvas


def _legend(canvas: Canvas, found: Comparison, agents: list[str]) -> None:
    lines = [Line2D([], [], color=_colour(found, a), ls=_dashes(found, a), lw=2.5) for a in agents]
    labels = [f" {_short(agent)}" for agent in agents]  # a leading underscore would hide one
    columns = max(1, min(len(agents), 115 // (8 + max(map(len, labels)))))
    canvas.legend(lines, labels, loc="outside upper center", ncols=columns, frameon=False)


def _plain(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _colour(found: Comparison, agent: str) -> str:
    return _COLOURS[found.agents.index(agent) % len(_COLOURS)]


def _dashes(found: Comparison, agent: str) -> str:
    return _DASHES[found.agents.index(agent) // len(_COLOURS)]


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 48 else f"{name[:45]}..."
