"""A life as one picture: the task-by-block heat map, and each task's curve."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, MaxNLocator

from memenvs.baselines.report import drawing
from memenvs.lifelong.life import Life
from memenvs.support.files import PathLike

MAX_LABELLED = 12  # with more tasks or blocks than this, cells hold no numbers
MAX_NAMED = 24  # with more tasks than this, rows have numbers and no names
MAX_PANELS = 10  # with more tasks than this, their curves share one panel


def draw_life(life: Life, path: PathLike) -> None:
    """Write a PNG. Outlined cells and shaded spans are where a task was being learnt."""
    tasks = len(life.suite)
    panels = tasks if tasks <= MAX_PANELS else 1
    rows = min(tasks, MAX_NAMED)
    figure = Figure(figsize=(11, max(3.6, 0.8 * panels + 0.6, 0.25 * rows)), layout="constrained")
    figure.suptitle(f"{life.method} on {life.suite.name}, seed {life.seed}", parse_math=False)
    grid = figure.add_gridspec(panels, 2, width_ratios=(1, 1.15))
    every = [score for curve in life.curves for row in curve.scores for score in row]
    every += [score for row in life.scores for score in row]
    limits = min(0.0, *every), max(1.0, *every)
    _heat_map(figure, figure.add_subplot(grid[:, 0]), life, limits)
    axes = [figure.add_subplot(grid[panel, 1]) for panel in range(panels)]
    for task in range(tasks):
        _curve(axes[task % panels], life, task, shaded=panels == tasks)
    margin = (limits[1] - limits[0]) * 0.08
    for panel, axis in enumerate(axes):
        axis.set(xlim=(0, life.steps or 1), ylim=(limits[0] - margin, limits[1] + margin))
        axis.set_ylabel(f"task {panel}" if panels == tasks else "score")
        axis.xaxis.set_major_formatter(EngFormatter(sep=""))
        axis.tick_params(labelbottom=axis is axes[-1])
        axis.spines[["top", "right"]].set_visible(False)
    shading = " (shaded: in training)" * (panels == tasks)
    axes[0].set_title(f"Score over the life{shading}", fontsize="medium")
    axes[-1].set_xlabel("training steps")
    drawing.save(figure, path)


def _heat_map(figure: Figure, axis: Any, life: Life, limits: tuple[float, float]) -> None:
    scores = np.array(life.scores).T
    image = axis.imshow(scores, cmap="viridis", vmin=limits[0], vmax=limits[1], aspect="auto")
    figure.colorbar(image, ax=axis, label="score")
    axis.set(xlabel="blocks learnt", ylabel="task")
    axis.set_title("Score after each block (outlined: just learnt)", fontsize="medium")
    for ruler in (axis.xaxis, axis.yaxis):
        ruler.set_major_locator(MaxNLocator(MAX_LABELLED, integer=True, min_n_ticks=1))
    if len(scores) <= MAX_NAMED:
        names = [name[:40] for name in life.suite.task_names]
        axis.set_yticks(range(len(names)), names, fontsize="small", parse_math=False)
        axis.set_ylabel("")
    for column, block in enumerate(life.scenario.blocks[: len(life.curves)], 1):
        for task in block.tasks:
            corner = (column - 0.5, task - 0.5)
            axis.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor="red", linewidth=1.5))
    if max(scores.shape) <= MAX_LABELLED:
        for (task, column), score in np.ndenumerate(scores):
            colour = "black" if image.norm(score) > 0.6 else "white"
            text = f"{score:.2f}" if abs(score) < 10 else f"{score:.0f}"
            axis.text(column, task, text, ha="center", va="center", color=colour, fontsize="small")


def _curve(axis: Any, life: Life, task: int, shaded: bool) -> None:
    colour = colormaps["tab10"](task % 10)
    points, start = [(0, life.scores[0][task])], 0
    for block, curve, after in zip(
        life.scenario.blocks, life.curves, life.scores[1:], strict=False
    ):
        end = start + curve.steps[-1]
        if task in block.tasks:
            place = block.tasks.index(task)
            inside = zip(curve.steps[1:-1], curve.scores[1:-1], strict=True)
            points += [(start + steps, row[place]) for steps, row in inside]
            if shaded:
                axis.axvspan(start, end, color=colour, alpha=0.12, linewidth=0)
        points.append((end, after[task]))
        start = end
    axis.plot(*zip(*points, strict=True), color=colour, marker=".", markersize=4, linewidth=1.3)
