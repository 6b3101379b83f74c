"""The exam's pictures: score against rung, and capacity against state size."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from memenvs.baselines.report import drawing
from memenvs.baselines.report.drawing import GREY, Style
from memenvs.baselines.report.markup import Figure
from memenvs.baselines.report.profile import PASS, Outcome, Probe, Profile
from memenvs.baselines.report.profile_tables import conditions

Column = Mapping[str, Outcome]


def profile_figures(
    profile: Profile, shown: Sequence[str], styles: Mapping[str, Style], suffix: str
) -> dict[str, Figure]:
    """By the names of their files. Only the agents that are `shown` get a line."""
    columns = [
        (probe, {a: own[probe.name] for a, own in profile.outcomes.items() if probe.name in own})
        for probe in profile.probes
    ]
    columns = [(probe, column) for probe, column in columns if column]
    caption = (
        "Scaled score at each rung: the median seed, and a band over the range of seeds. The "
        f"memoryless ceiling is 0, and a rung is passed from the dashed line at {PASS:.0%}. No "
        "agent was trained on a shaded rung."
    )
    lines = [(p, {a: one for a, one in column.items() if a in shown}) for p, column in columns]
    canvas = _ladders([(probe, column) for probe, column in lines if column], styles)
    drawing.legend(canvas, styles, shown, markerfacecolor="none")
    caption += conditions(profile, shown)
    figures = {f"ladders{suffix}": drawing.rendered(canvas, f"capacities{suffix}", caption)}

    sized = [
        (probe, known)
        for probe, column in columns
        if (known := {agent: one for agent, one in column.items() if one.state_size is not None})
    ]
    if any(len(column) > 1 for _, column in sized):
        canvas, panels = drawing.panels(len(sized), "", 1.75)
        heads = _heads(profile, [column for _, column in sized])
        for axes, (probe, column) in zip(panels, sized, strict=True):
            _draw_sizes(axes, probe, column, styles, heads)
        canvas.supxlabel("state size (numbers kept per environment)", fontsize=8)
        agents = [agent for agent, head in heads.items() if agent == head]
        drawing.legend(canvas, styles, agents, linestyle="", markersize=5, markerfacecolor="none")
        caption = (
            "Capacity against state size, with a line over the range of single seeds. Equal points "
            "lie inside one another. The grey steps are the best capacity at or below each size."
        ) + " A dotted line joins the sizes of one core." * (len(agents) < len(heads))
        caption += conditions(profile)
        figures[f"state-size{suffix}"] = drawing.rendered(canvas, f"exam-sizes{suffix}", caption)
    return figures


def _ladders(columns: Sequence[tuple[Probe, Column]], styles: Mapping[str, Style]) -> Canvas:
    canvas, panels = drawing.panels(len(columns), "scaled score", 2.1)
    outcomes = [one for _, column in columns for one in column.values()]
    lowest = min(
        min(seed) for one in outcomes for seed in (*one.scores, [0, *one.untrained_scores])
    )
    for axes, (probe, column) in zip(panels, columns, strict=True):
        _draw_ladder(axes, column, styles)
        axes.set_yticks([0, 0.5, PASS, 1], ["0", "0.5", f"{PASS}", "1"])
        axes.set(xlabel=probe.dial, ylim=(lowest - 0.04, 1.05))
        axes.set_title(drawing.short(f"{probe.name}: {probe.dial}"), fontweight="bold")
        axes.xaxis.labelpad = 2
    return canvas


def _draw_ladder(axes: Axes, column: Column, styles: Mapping[str, Style]) -> None:
    for agent, one in reversed([*column.items()]):  # the best on top
        style, places = styles[agent], [*map(_octave, one.rungs)]
        by_rung = [*zip(*one.scores, strict=True)]
        drawing.draw_seeds(axes, places, by_rung, style, len(column))
        # Hollow markers of several sizes keep ties visible.
        size = 3 + 4.5 * [*column].index(agent) / len(column)
        hollow: dict[str, Any] = {"markersize": size, "markerfacecolor": "none"}
        axes.lines[-1].set(**hollow)
        if scores := one.untrained_scores:
            place, ends = places[-1] + 1, [median(by_rung[-1]), median(scores)]
            thin = style.but(linewidth=0.7 * style.line["linewidth"], marker="", linestyle=":")
            axes.plot([places[-1], place], ends, **thin)
            upright = style.but(linewidth=0.8, marker="", linestyle="-", alpha=0.4)
            axes.plot([place] * 2, [min(scores), max(scores)], **upright)
            axes.plot(place, ends[1], **style.but(**hollow))

    trained = {rung for one in column.values() for rung in one.trained}
    rungs = sorted({r for one in column.values() for r in (*one.rungs, one.untrained_rung) if r})
    places = [*map(_octave, rungs)]
    axes.set_xticks(places, [*map(str, rungs)], fontsize=6 if rungs[-1] > 128 else None)
    axes.set_xlim(places[0] - 0.5, places[-1] + 0.5)
    if beyond := [_octave(rung) for rung in rungs if rung > max(trained)]:
        axes.axvspan(beyond[0] - 0.5, beyond[-1] + 0.5, color="#eceef1", lw=0, zorder=0)
    axes.axhline(PASS, color="#444444", linestyle=(0, (4, 3)), linewidth=0.6, zorder=1)
    axes.axhline(0, color=GREY, linewidth=0.5, zorder=1)


def _heads(profile: Profile, columns: Sequence[Column]) -> dict[str, str]:
    """Whose look each agent has: its plain core's, if size alone tells all its variants apart."""
    cores = {run.label: run.agent for run in profile.runs}
    drawn = [agent for agent in profile.outcomes if any(agent in column for column in columns)]

    def apart(core: str) -> bool:
        kin = [agent for agent in drawn if cores[agent] == core]
        sizes = [[column[a].state_size for a in kin if a in column] for column in columns]
        kinds = {(run.stored, run.budget) for run in profile.runs if run.label in kin}
        return core in kin and len(kinds) == 1 and all(len({*own}) == len(own) for own in sizes)

    return {agent: cores[agent] if apart(cores[agent]) else agent for agent in drawn}


def _draw_sizes(
    axes: Axes, probe: Probe, column: Column, styles: Mapping[str, Style], heads: Mapping[str, str]
) -> None:
    """Both axes are logarithmic, with a place of its own for 0."""
    rungs = [0, *sorted({rung for one in column.values() for rung in one.rungs} - {0})]
    sizes = {agent: one.state_size or 0 for agent, one in column.items()}
    decades = [math.log10(size) for size in sizes.values() if size] or [1.0]
    first, last = math.floor(min(decades) + 0.3), math.ceil(max(decades) - 0.3)
    nothing = min(*decades, first) - 0.7
    joined: dict[str, list[tuple[float, int]]] = {}
    for agent, one in column.items():
        across = math.log10(sizes[agent]) if sizes[agent] else nothing
        tied = [a for a in column if (sizes[a], column[a].capacity) == (sizes[agent], one.capacity)]
        style, ends = styles[heads[agent]], [rungs.index(rung) for rung in one.capacity_range]
        upright = style.but(linewidth=0.8, marker="", linestyle="-", alpha=0.5)
        axes.plot([across] * 2, ends, **upright)
        point = style.but(markersize=4.5 + 3 * tied.index(agent), markerfacecolor="none", alpha=1)
        axes.plot(across, rungs.index(one.capacity), **point)
        joined.setdefault(heads[agent], []).append((across, rungs.index(one.capacity)))
    for head, points in joined.items():
        if len(points) > 1:
            dotted = styles[head].but(linewidth=0.9, marker="", linestyle=":")
            axes.plot(*zip(*sorted(points), strict=True), **dotted)
    frontier = sorted((size, column[agent].capacity) for agent, size in sizes.items() if size)
    reached = [*itertools.accumulate((rungs.index(found) for _, found in frontier), max)]
    steps = [math.log10(size) for size, _ in frontier]
    axes.step(steps, reached, where="post", color=GREY, linewidth=0.6, zorder=1)
    ticks = {float(power): _thousands(10**power) for power in range(first, last + 1)}
    ticks |= {nothing: "0"} if 0 in sizes.values() else {}
    axes.set_xticks([*ticks], [*ticks.values()])
    axes.set_yticks(range(len(rungs)), [*map(str, rungs)])
    axes.set(ylim=(-0.5, len(rungs) - 0.5), ylabel=f"capacity ({probe.dial})")
    axes.margins(x=0.08)
    axes.grid(axis="y", color="#eceef1", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.set_title(drawing.short(probe.name), fontweight="bold")


def _octave(rung: int) -> float:
    return math.log2(rung) if rung > 0 else -1.0


def _thousands(count: int) -> str:
    return (
        str(count) if count < 1000 else f"{count // 1000}k" if count < 1e6 else f"{count // 10**6}M"
    )
