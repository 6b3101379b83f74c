"""The report's pictures. An agent keeps its colour in all of them."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import EngFormatter, MaxNLocator

from memenvs.baselines.report import drawing
from memenvs.baselines.report.comparison import Comparison, Sweep, sweeps
from memenvs.baselines.report.drawing import GREY, WIDTH, Style
from memenvs.baselines.report.life_figures import life_figures
from memenvs.baselines.report.markup import Figure
from memenvs.baselines.report.profile_figures import profile_figures
from memenvs.baselines.report.profile_tables import suffixes
from memenvs.baselines.report.rung_figures import CAPTION, rung_figure
from memenvs.baselines.report.tables import kind_means, ranks
from memenvs.baselines.results.records import TaskKey, is_number

MAX_PANELS = 48
Styles = Mapping[str, Style]


def all_figures(found: Comparison) -> dict[str, Figure]:
    """Each figure that has something to show, by the name of its files."""
    ordinary = {
        "ranking": (_ranking, "Interquartile mean of scaled scores, with 95% intervals."),
        "scores": (
            _curves,
            "Learning curves: the mean score of training episodes, and its range over seeds. "
            "Dotted lines mark the memoryless policy and the solver.",
        ),
        "sweeps": (
            _sweeps,
            "Score against a dial: the median seed, and a band over the range of seeds. Agents "
            "were trained at each value, unless a panel says that they were trained once; those "
            "scores are greedy. A dotted line marks the memoryless policy.",
        ),
        "rungs": (rung_figure, CAPTION),
        "profile": (_profile, "Mean scaled score by kind of memory."),
    }
    styles = drawing.styles_of([*found.runs, *found.exam_runs])
    figures: dict[str, Figure] = {}
    with drawing.house_style():
        for exam, suffix in zip(found.profiles, suffixes(found.profiles), strict=True):
            figures |= profile_figures(exam, found.drawn(exam.runs), styles, suffix)
        for name, (draw, caption) in ordinary.items():
            if canvas := draw(found, styles):
                after = "scores" if name in ("sweeps", "rungs") else name
                figures[name] = drawing.rendered(canvas, after, caption)
        figures |= life_figures(found.lives)
    return figures


def _ranking(found: Comparison, styles: Styles) -> Canvas | None:
    ranked = ranks(found)
    if not ranked:
        return None
    canvas = Canvas((WIDTH, 0.6 + 0.22 * len(ranked)), layout="constrained")
    axes = canvas.subplots()
    for row, (agent, estimate) in enumerate(ranked.items()):
        style, (value, interval) = styles[agent], estimate.summary
        if interval:
            low, high = interval
            axes.barh(row, high - low, 0.5, low, color=style.colour, alpha=0.35)
        axes.plot(value, row, marker=style.marker, markersize=5, color=style.colour)
    for end in (0, 1):
        axes.axvline(end, color=GREY, linestyle=":", linewidth=1)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(ranked)), list(map(drawing.short, ranked)), fontsize=8)
    axes.set(ylim=(len(ranked) - 0.4, -0.6), xlabel="scaled score (memoryless 0, solver 1)")
    return canvas


def _curves(found: Comparison, styles: Styles) -> Canvas | None:
    drawn = [key for key, entry in found.entries.items() if any(run.curve for run in entry.runs)]
    tasks = [task for task in found.tasks if any(task == other for other, _ in drawn)]
    if not tasks:
        return None
    canvas, panels = _panels([task.label for task in tasks])
    for axes, task in zip(panels, tasks, strict=False):
        _draw_curves(axes, found, task, styles)
    agents = [agent for agent in found.agents if any(agent == other for _, other in drawn)]
    drawing.legend(canvas, styles, agents)
    return canvas


def _draw_curves(axes: Axes, found: Comparison, task: TaskKey, styles: Styles) -> None:
    for place, agent in enumerate(found.agents):
        curves = [np.array(run.curve) for run in found.entry(task, agent).runs if run.curve]
        if curves:
            steps, style = max(curves, key=len)[:, 0], styles[agent]
            scores = np.array([np.interp(steps, curve[:, 0], curve[:, 1]) for curve in curves])
            axes.fill_between(steps, scores.min(0), scores.max(0), **style.band(len(found.agents)))
            marked = (place % min(12, len(steps)), 12)
            axes.plot(steps, scores.mean(0), **style.line, markevery=marked)
    if ends := found.anchors.get(task):
        for level in (ends.memoryless, ends.solver):
            axes.axhline(level, color=GREY, linestyle=":", linewidth=1, zorder=0)
        axes.set_ylim(-0.03, 1.05)
    axes.set_xlim(left=0)
    axes.set_xlabel("steps")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _sweeps(found: Comparison, styles: Styles) -> Canvas | None:
    swept = sweeps(found)
    if not swept:
        return None
    canvas, panels = _panels([s.task + ", trained once" * (not s.retrained) for s in swept])
    for axes, sweep in zip(panels, swept, strict=False):
        _draw_sweep(axes, sweep, styles)
    drawing.legend(canvas, styles, [a for a in found.agents if any(a in s.scores for s in swept)])
    return canvas


def _draw_sweep(axes: Axes, sweep: Sweep, styles: Styles) -> None:
    values = [*sweep.values.values()]
    across: list[float]
    if not all(map(is_number, values)):
        across = [*range(len(values))]
    elif values[0] > 0 and values[-1] >= 8 * values[0] and values[1] >= 1.5 * values[0]:
        across = [*map(math.log2, values)]
    else:
        across = values
    places = dict(zip(sweep.values, across, strict=True))
    length = across[-1] - across[0]
    shifts = drawing.offsets([*sweep.scores], styles, 0.05 * length)
    for agent, points in sweep.scores.items():
        own = [value for value in places if value in points]
        shifted = [places[value] + shifts[agent] for value in own]
        drawing.draw_seeds(axes, shifted, [points[v] for v in own], styles[agent], len(shifts))
    floor = {places[v]: sweep.memoryless[v] for v in places if v in sweep.memoryless}
    axes.plot([*floor], [*floor.values()], color=GREY, linestyle=":", linewidth=1)
    ticks: dict[float, str] = {}
    for place, value in zip(across, values, strict=True):
        if not ticks or place - max(ticks) >= length / 12:  # closer ones would overlap
            ticks[place] = f"{value!s:.12}"
    axes.set_xticks([*ticks], [*ticks.values()])
    axes.set_xlabel(drawing.short(sweep.dial))
    low, high = axes.dataLim.intervaly
    if low >= 0 and high <= 1:
        axes.set_ylim(-0.03, 1.05)


def _profile(found: Comparison, styles: Styles) -> Canvas | None:
    kinds = {kind: means for kind, (_, means) in kind_means(found).items() if means}
    if len(kinds) < 2:
        return None
    agents = [agent for agent in found.agents if any(agent in means for means in kinds.values())]
    canvas, (axes,) = drawing.panels(1, "scaled score", 1.6)
    width = 0.8 / len(agents)
    for place, means in enumerate(kinds.values()):
        for agent, mean in means.items():
            middle, style = place - 0.4 + (agents.index(agent) + 0.5) * width, styles[agent]
            axes.bar(middle, mean, 0.9 * width, color=style.colour, alpha=0.6)
            axes.plot(middle, mean, **style.line)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.axhline(1, color=GREY, linestyle=":", linewidth=1)
    axes.set_xticks(range(len(kinds)), list(kinds), fontsize=8)
    drawing.legend(canvas, styles, agents)
    return canvas


def _panels(titles: list[str]) -> tuple[Canvas, list[Axes]]:
    canvas, panels = drawing.panels(min(len(titles), MAX_PANELS), "score", 1.75)
    room = 90 if len(panels) == 1 else 44 if len(panels) in (2, 4) else 30
    for axes, title in zip(panels, titles, strict=False):
        axes.set_title(textwrap.fill(title, room, max_lines=3), fontsize=7.5)
    if len(panels) < len(titles):
        canvas.supxlabel(f"The first {len(panels)} of {len(titles)} panels")
    return canvas, panels
