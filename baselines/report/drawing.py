"""What all figures share: each agent's colour, panels, the legend, and the two file formats."""

from __future__ import annotations

import contextlib
import io
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from memenvs.baselines.report.markup import Figure
from memenvs.baselines.results.records import Run
from memenvs.support.files import PathLike, write_atomically

WIDTH = 7.0  # inches: the text of a two-column paper
GREY = "#8a8f98"
PLAYER_LINES = {
    "solver": ("#009E73", "--"),
    "memoryless": ("#D55E00", "--"),
    "random": ("#777777", ":"),
}
# Relatives have related hues, and markers tell them apart without colour.
_BUILT_IN = {
    "mlp": ("#8f8f8f", "x"),
    "lstm": ("#0b5cad", "o"),
    "gru": ("#56b4e9", "s"),
    "transformer": ("#d9480f", "^"),
    "gtrxl": ("#f0a202", "v"),
    "hcam": ("#8c564b", "<"),
    "s5": ("#17becf", "P"),
    "mamba2": ("#00875a", "D"),
    "mingru": ("#8cc63f", ">"),
    "ffm": ("#9a8c00", "p"),
    "shm": ("#e08fc4", "h"),
    "deltanet": ("#6f3fb5", "d"),
    "sb3-ppo": ("#bdb29a", "+"),
    "sb3-recurrent-ppo": ("#7f8fd6", "X"),
}
_OTHER_COLOURS = ("#111111", "#e6007e", "#a50f15", "#004d4d", "#ff7f6b", "#3b0f70")
_OTHER_MARKERS = ("o", "s", "D", "^", "v", "P", "X")
_DASHES = ("-", "--", "-.", ":")
_SETTINGS: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **{f"{axis}tick.labelsize": 7 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}


class Style(NamedTuple):
    """How an agent looks in every figure of a report."""

    colour: str
    marker: str
    dashes: str
    weight: int  # -1 for a stored rival, 1 for an agent that was trained beside such, else 0

    @property
    def line(self) -> dict[str, Any]:
        """Keywords of `plot`."""
        width, size, alpha = {-1: (0.8, 2.6, 0.7), 0: (1.1, 3.0, 1), 1: (2.0, 4.4, 1)}[self.weight]
        return {
            "color": self.colour,
            "linestyle": self.dashes,
            "linewidth": width,
            "marker": self.marker,
            "markersize": size,
            "markeredgewidth": 0.7,
            "alpha": alpha,
            "zorder": 4 + self.weight,
        }

    def but(self, **changes: Any) -> dict[str, Any]:
        return self.line | changes

    def band(self, agents: int) -> dict[str, Any]:
        """Keywords of `fill_between`. The more bands overlap, the fainter each is."""
        alpha = 0.22 if self.weight > 0 else 0.16 if agents <= 5 else 0.08
        return {"color": self.colour, "alpha": alpha, "lw": 0, "zorder": 2.5 + self.weight}


def styles_of(runs: Iterable[Run]) -> dict[str, Style]:
    """By label. A built-in core has its own colour, and its further variants take spare ones."""
    agents = {run.label: run for run in sorted(runs, key=lambda run: -run.stored)}
    mixed = len({run.stored for run in agents.values()}) > 1
    spare = spare_looks()
    styles: dict[str, Style] = {}
    taken: set[tuple[str, bool]] = set()
    for label in sorted(agents, key=lambda a: (agents[a].stored, a != agents[a].agent, len(a), a)):
        core, stored = agents[label].agent, agents[label].stored
        weight = (-1 if stored else 1) if mixed else 0
        if core in _BUILT_IN and (core, stored) not in taken:
            twin = (core, not stored) in taken
            styles[label] = Style(*_BUILT_IN[core], "--" if twin else "-", weight)
            taken.add((core, stored))
        else:
            styles[label] = Style(*next(spare), weight)
    return styles


def spare_looks() -> Iterator[tuple[str, str, str]]:
    """Colours, markers and dashes without end, for agents that have none of their own."""
    dashes = (dashes for dashes in itertools.cycle(_DASHES) for _ in _OTHER_COLOURS)
    return zip(
        itertools.cycle(_OTHER_COLOURS), itertools.cycle(_OTHER_MARKERS), dashes, strict=False
    )


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    with (
        matplotlib.rc_context(_SETTINGS),
        warnings.catch_warnings(action="ignore", category=UserWarning),  # glyphs that a font lacks
    ):
        yield


def rendered(canvas: Canvas, after: str, caption: str) -> Figure:
    png, pdf = io.BytesIO(), io.BytesIO()
    canvas.savefig(png, format="png", dpi=200)
    canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Figure(after, caption, png.getvalue(), pdf.getvalue())


def save(canvas: Canvas, path: PathLike) -> Path:
    """Write one picture, in the format that its name asks for."""
    picture = io.BytesIO()
    canvas.savefig(picture, format=Path(path).suffix[1:].lower() or "png", dpi=150)
    write_atomically(path, picture.getvalue())
    return Path(path)


def panels(count: int, ylabel: str, height: float = 1.95) -> tuple[Canvas, list[Axes]]:
    """A canvas of the full width, with room for a legend."""
    columns = count if count <= 3 else 2 if count == 4 else 3 + (count > 12)
    rows = math.ceil(count / columns)
    canvas = Canvas(
        (WIDTH, 0.55 + rows * height * (1.3 if columns < 3 else 1)), layout="constrained"
    )
    found = [canvas.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in found[::columns]:
        axes.set_ylabel(ylabel)
    return canvas, found


def draw_seeds(
    axes: Axes, places: Sequence[float], seeds: Sequence[Sequence[float]], style: Style, agents: int
) -> None:
    """A line through the median of `seeds[place]`, and a band over their range."""
    axes.fill_between(places, [*map(min, seeds)], [*map(max, seeds)], **style.band(agents))
    axes.plot(places, [np.median(scores) for scores in seeds], **style.line)


def offsets(agents: Sequence[str], styles: Mapping[str, Style], room: float) -> dict[str, float]:
    """Small sideways shifts, so that agents with equal scores do not hide one another."""
    room = min(room, room / 6 * (len(agents) - 1))
    shifts = sorted(np.linspace(-room / 2, room / 2, len(agents)).tolist(), key=abs)
    return dict(zip(sorted(agents, key=lambda a: -styles[a].weight), shifts, strict=True))


def legend(canvas: Canvas, styles: Mapping[str, Style], agents: Iterable[str], **more: Any) -> None:
    """Above the panels, with the agents that were trained here first."""
    agents = sorted(agents, key=lambda agent: -styles[agent].weight)
    lines = [Line2D([], [], **styles[agent].but(**more)) for agent in agents]
    labels = [f" {short(agent)}" for agent in agents]  # a leading underscore would hide one
    for rows in range(1, len(labels) + 1):
        columns = np.array_split([len(label) + 6.5 for label in labels], -(-len(labels) // rows))
        if sum(map(max, columns)) <= 120:
            break
    drawn = canvas.legend(
        lines,
        labels,
        loc="outside upper center",
        ncols=len(columns),
        frameon=False,
        fontsize=7.5,
        handlelength=2.2,
        handletextpad=0.2,
        columnspacing=1.0,
    )
    for text, agent in zip(drawn.get_texts(), agents, strict=True):
        text.set_fontweight("bold" if styles[agent].weight > 0 else "normal")
    canvas.set_figheight(canvas.get_figheight() + 0.16 * max(0, rows - 2))


def short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 48 else f"{name[:22]}...{name[-23:]}"
