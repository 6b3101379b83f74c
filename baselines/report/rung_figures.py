"""Score against rung: agents beside the players of a ladder's certificates."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from memenvs import registry
from memenvs.baselines.report import drawing
from memenvs.baselines.report.comparison import Comparison
from memenvs.baselines.report.drawing import Style
from memenvs.baselines.report.heights import climbers, ladder_name
from memenvs.baselines.results.ladders import stored_certificates
from memenvs.engine.setup import Setup
from memenvs.evaluation.results import RungScore
from memenvs.support.files import PathLike

CAPTION = (
    "Score on each rung of a ladder: the median seed, and a band over the range of seeds. Thin "
    "grey lines are players with a cheap memory: at most four, from the best to the worst."
)
_MARKERS = "osD^vP<>Xph*"
_COLOURS = ("#CC79A7", "#E69F00", "#56B4E9", "#8C564B", "#6F3FB5", "#9A8C00", "#17BECF")


def draw_rungs(
    path: PathLike,
    env_id: str,
    agents: Mapping[str, Sequence[RungScore]] | None = None,
    **dials: Any,
) -> Path:
    """Write a ladder's figure. `agents` gives the `rungs` of each one's evaluation, by name."""
    env_id, looks = registry.resolve(env_id), drawing.spare_looks()
    seeds = {name: [rungs] for name, rungs in (agents or {}).items()}
    with drawing.house_style():
        canvas, (axes,) = drawing.panels(1, "score")
        axes.set_title(env_id, loc="left")
        _draw(axes, env_id, dials, seeds, {name: Style(*next(looks), 1) for name in seeds})
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=7)
        return drawing.save(canvas, path)


def rung_figure(found: Comparison, styles: Mapping[str, Style]) -> Canvas | None:
    """A panel for each ladder on which a report has runs."""
    if not (ladders := climbers(found)):
        return None
    shown = found.drawn(run for own in ladders.values() for runs in own.values() for run in runs)
    columns = 1 + (len(ladders) > 3)
    rows = math.ceil(len(ladders) / columns)
    canvas = Canvas((drawing.WIDTH, 0.5 + 2.4 * rows), layout="constrained")
    for place, (task, column) in enumerate(ladders.items(), 1):
        axes = canvas.add_subplot(rows, columns, place)
        axes.set_title(ladder_name(task), loc="left", fontweight="bold")
        seeds = {a: [run.rungs for run in runs] for a, runs in column.items() if a in shown}
        _draw(axes, task.id, task.dials, seeds, styles, few=True)
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.3)}
        lines = [line for line in axes.lines if not line.get_label().startswith(("_", " "))]  # type: ignore[attr-defined]
        axes.legend(handles=lines, **below, ncols=7 // columns, frameon=False, fontsize=6)
    drawing.legend(canvas, styles, shown)
    return canvas


def _draw(
    axes: Axes,
    env_id: str,
    dials: Mapping[str, Any],
    agents: Mapping[str, Sequence[Sequence[RungScore]]],
    styles: Mapping[str, Style],
    few: bool = False,
) -> None:
    """With `few`, colour is left to the agents."""
    ours = env_id.startswith("memenvs/") and registry.is_task(env_id)
    stored = stored_certificates(env_id, dials) if ours else []
    ends: Sequence[Any] = next((seeds[0] for seeds in agents.values()), stored)
    if not ends:
        raise ValueError(f"{env_id} has no stored certificates at these dials; give an agent")
    stored, places = stored if len(stored) == len(ends) else [], range(len(ends))
    for agent, seeds in agents.items():
        scores = [[rung.score for rung in rungs] for rungs in zip(*seeds, strict=True)]
        drawing.draw_seeds(axes, places, scores, styles[agent], len(agents))
        axes.lines[-1].set_label(f" {drawing.short(agent)}")
    for name in ("solver", "memoryless"):
        colour, dashes = drawing.PLAYER_LINES[name]
        line = [getattr(one, name) for one in ends]
        axes.plot(line, dashes, color=colour, label=name, lw=1.6, zorder=2.5)
    controls = sorted(stored[-1].controls, key=lambda n: -stored[-1].controls[n]) if stored else []
    if few:
        controls.sort(key=lambda name: -sum(one.controls[name] for one in stored))
        useful = [
            n for n in controls if sum(one.controls[n] - one.memoryless for one in stored) > 0
        ]
        spread = np.linspace(0, len(useful) - 1, min(4, len(useful))).round()
        controls = [useful[int(place)] for place in spread]
    colours = itertools.cycle(("#555555",) if few else _COLOURS)
    for name, colour, marker in zip(controls, colours, itertools.cycle(_MARKERS)):
        look: dict[str, Any] = {"color": colour, "marker": marker, "ms": 2.5, "mfc": "white"}
        axes.plot([one.controls[name] for one in stored], lw=0.7, mew=0.6, label=name, **look)
    default = Setup(env_id).default_rung if ours else None
    axes.set_xticks(places, [f"{place}" + "\ndefault id" * (place == default) for place in places])
    axes.set(xlabel="rung", ylabel="score", ylim=(-0.03, 1.05))
