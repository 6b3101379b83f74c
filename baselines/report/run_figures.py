"""Pictures of a single run: its learning curve, and its score against a dial."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import EngFormatter

from memenvs.baselines.config.folder import CURVE, RUNGS
from memenvs.baselines.config.progress import read_progress
from memenvs.baselines.report import drawing
from memenvs.baselines.report.rung_figures import draw_rungs
from memenvs.baselines.results.anchors import known_anchors
from memenvs.baselines.results.folders import read_run, thin
from memenvs.baselines.results.records import is_number, task_of
from memenvs.evaluation.certificate import PLAYERS

POINTS = 150  # rounds are pooled until a curve has about this many
_BLUE = "#0072B2"


def draw_curve(folder: Path, references: Mapping[str, float] | None = None) -> Path:
    """Write a finished run's training score over time, with its final score.

    The reference players' scores are the stored ones, unless others are given. A ladder's run also
    gets its score on each rung drawn.
    """
    run = read_run(folder)
    if run.rungs:
        draw_rungs(folder / RUNGS, run.id, {run.label: run.rungs}, **run.dials)
    elif not references and (known := known_anchors(task_of(run), [run])):
        references = {player: getattr(known, player) for player in PLAYERS}
    references = references or {}
    with drawing.house_style():
        canvas, (axes,) = drawing.panels(1, "score")
        if points := thin(read_progress(folder), POINTS):
            climbed = run.rungs or (run.config and run.config.climb)
            label = "share of the ladder climbed" if climbed else "training episodes"
            axes.plot(*zip(*points, strict=True), color=_BLUE, label=label)
        label, own_steps = (
            f"{'height' if run.rungs else 'evaluation'}: {run.score:.3f}",
            points[-1][0] if points else run.steps or 0,
        )
        axes.plot(own_steps, run.score, "o", color=_BLUE, label=label, zorder=3)
        for name, score in reversed([*references.items()]):
            colour, dashes = drawing.PLAYER_LINES[name]
            axes.axhline(
                score, color=colour, linestyle=dashes, label=f"{name}: {score:.3f}", zorder=1
            )
        axes.set(xlabel="steps", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter())
        title = f"{run.label} on {run.id}, seed {run.seed}"
        return _save(canvas, title, bool(references or run.rungs), folder / CURVE)


def draw_sweep(
    path: Path,
    title: str,
    swept: Mapping[str, Sequence[Any]],
    points: Sequence[tuple[Mapping[str, Any], Mapping[str, float]]],
    trained_at: Mapping[str, Any],
) -> Path:
    """Write scores against the dial with most values, in a panel for each setting of the rest.

    A point is its dials, and each player's score there.
    """
    dial = max(swept, key=lambda name: len(swept[name]))
    panels: dict[str, list[tuple[Any, Mapping[str, float]]]] = {}
    for dials, scores in points:
        heading = ", ".join(f"{name}={dials[name]}" for name in swept if name != dial)
        panels.setdefault(heading, []).append((dials[dial], scores))
    with drawing.house_style():
        canvas, grid = drawing.panels(len(panels), "score")
        for axes, (heading, own) in zip(grid, panels.items(), strict=True):
            axes.set(title=heading, xlabel=dial)
            _draw_lines(axes, own, trained_at.get(dial))
        return _save(canvas, title, "solver" in points[0][1], path)


def _draw_lines(
    axes: Axes, points: Sequence[tuple[Any, Mapping[str, float]]], trained_at: Any
) -> None:
    values = [value for value, _ in points]
    numeric = all(map(is_number, values))
    places = values if numeric else [*range(len(values))]
    order, colours = np.argsort(places), iter([_BLUE, "#CC79A7"])
    for name in points[0][1]:
        scores = [own[name] for _, own in points]
        colour, dashes = drawing.PLAYER_LINES.get(name) or (next(colours), "-")
        style: dict[str, Any] = {
            "color": colour,
            "linestyle": dashes,
            "marker": "" if name in drawing.PLAYER_LINES else "o",
        }
        axes.plot(np.take(places, order), np.take(scores, order), label=name, **style)
    if numeric and min(values) > 0 and max(values) >= 8 * min(values):
        axes.set_xscale("log")
        axes.minorticks_off()
    if numeric and is_number(trained_at):
        axes.axvline(trained_at, color="#BBBBBB", label=f"trained at {trained_at}", zorder=0)
    axes.set_xticks(places, [*map(str, values)])


def _save(canvas: Canvas, title: str, unit_scores: bool, path: Path) -> Path:
    for axes in canvas.axes if unit_scores else ():
        axes.set_ylim(-0.03, 1.03)
    canvas.suptitle(title, x=0.01, ha="left")
    canvas.legend(
        *canvas.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    return drawing.save(canvas, path)
