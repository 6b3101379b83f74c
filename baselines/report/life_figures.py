"""Lifelong methods side by side: over the life, on each task, and against what they store."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import EngFormatter, MaxNLocator

from memenvs.baselines.report import drawing, statistics
from memenvs.baselines.report.drawing import GREY, WIDTH, Style
from memenvs.baselines.report.lives import life_groups, task_scales
from memenvs.baselines.report.markup import Figure
from memenvs.baselines.results.published import STORED_MARK, contest_of, is_stored
from memenvs.engine.state import Array
from memenvs.lifelong.life import Life

MAX_FIGURES, MAX_METHODS, MAX_ROWS = 12, 40, 60
SMALLEST = 1e4  # bytes; the axis is linear below this, so that it can show 0
Methods = Mapping[str, Sequence[Life]]

_LOOKS = {
    "joint": ("#8f8f8f", "s", "--"),
    "experts": ("#bdb29a", "D", "--"),
    "finetune": ("#8c564b", "x", "-"),
    "clear": ("#0b5cad", "o", "-"),
    "packed": ("#c2188b", "h", "-"),
    "ewc": ("#00875a", "^", "-"),
    "packnet": ("#f0a202", "v", "-"),
    "tame": ("#d9480f", "P", "-"),
    "oer": ("#6f3fb5", "d", "-"),
    "oer-random": ("#17becf", "p", "-"),
    "cloning": ("#9a8c00", ">", "-"),
}
_CAPTION = (
    "Lifelong methods on {}. Lines and marks are means over seeds, and bands and bars their 95% "
    "bootstrap intervals. Lives that differ only in how much they may store are joined by a line "
    "in the lower left, and the other panels show the one that the legend names."
)
_SIZES = ("stored_limit", "reservoir_steps", "kept_steps")


def life_figures(lives: Sequence[Life]) -> dict[str, Figure]:
    """One for each set of lives that can be compared, by the name of its files."""
    contests: dict[tuple[object, ...], dict[str, Sequence[Life]]] = {}
    titles = {}
    for (suite, scenario, method), seeds in life_groups(lives).items():
        contest = contest_of(seeds[0])
        methods = contests.setdefault(contest, {})
        methods[f"{method}, {scenario}" if method in methods else method] = seeds
        titles[contest] = f"{suite}, {seeds[0].scenario.steps:,} steps"
    return {
        "lives" + f"-{number}" * (number > 1): drawing.rendered(
            compared(methods), "lifelong", _CAPTION.format(titles[contest])
        )
        for number, (contest, methods) in enumerate([*contests.items()][:MAX_FIGURES], 1)
    }


def compared(methods: Methods) -> Canvas:
    """The figure for the replicates of each method, by label."""
    families = _families(dict([*methods.items()][:MAX_METHODS]))
    shown = {label: sizes[0] for label, sizes in families.items()}
    first, styles = next(iter(shown.values()))[0], _styles(shown)
    names = first.suite.task_names[:MAX_ROWS]
    canvas = Canvas((WIDTH, max(4.2, 1 + 0.2 * len(names))), layout="constrained")
    panels = canvas.subplot_mosaic([["life", "tasks"], ["bytes", "tasks"]])
    shifts = drawing.offsets([*shown], styles, 0.62)
    for label, seeds in shown.items():
        _over_the_life(panels["life"], seeds, styles[label], len(shown))
        _on_each_task(panels["tasks"], seeds, styles[label], shifts[label])
        _against_bytes(panels["bytes"], families[label], styles[label])
    score = "score" if task_scales(first) is None else "scaled score"
    panels["life"].set(xlabel="steps", ylabel=f"mean {score} on all tasks", xlim=(0, None))
    panels["life"].xaxis.set_major_locator(MaxNLocator(4))
    panels["bytes"].set_xscale("symlog", linthresh=SMALLEST, linscale=0.4)
    panels["bytes"].set(xlabel="bytes stored beyond one network", ylabel=f"final mean {score}")
    panels["bytes"].set_xlim(-SMALLEST / 2, 2 * max(SMALLEST, panels["bytes"].dataLim.x1))
    for name in ("life", "bytes"):
        panels[name].xaxis.set_major_formatter(EngFormatter(sep=""))
    panels["tasks"].set_yticks(range(len(names)), [*map(drawing.short, names)])
    panels["tasks"].set(xlabel=f"final {score}", ylim=(len(names) - 0.5, -0.5))
    for row in range(0, len(names), 2):
        panels["tasks"].axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.1, linewidth=0)
    drawing.legend(canvas, styles, shown)
    return canvas


def _families(methods: Methods) -> dict[str, list[Sequence[Life]]]:
    """Configurations that differ only in a size, under the label of the one with fewest options."""
    families: dict[str, list[Sequence[Life]]] = {}
    labels: dict[str, str] = {}
    for label in sorted(methods, key=lambda label: len(methods[label][0].options)):
        own = methods[label][0].configuration
        rest = {name: value for name, value in own.options.items() if name not in _SIZES}
        key = repr((own.agent, sorted(rest.items()), own.settings, own.code))
        families.setdefault(labels.setdefault(key, label), []).append(methods[label])
    return {label: families[label] for label in methods if label in families}


def _styles(methods: Methods) -> dict[str, Style]:
    mixed = len({is_stored(seeds[0]) for seeds in methods.values()}) > 1
    looks, spare = dict(_LOOKS), drawing.spare_looks()
    return {
        label: Style(
            *(looks.pop(seeds[0].method.removesuffix(STORED_MARK), None) or next(spare)),
            (-1 if is_stored(seeds[0]) else 1) * mixed,
        )
        for label, seeds in sorted(methods.items(), key=lambda pair: not is_stored(pair[1][0]))
    }


def _scores(seeds: Sequence[Life]) -> Array:
    """A table [seed, blocks learnt, task]."""
    scores, scales = np.array([life.scores for life in seeds]), task_scales(seeds[0])
    return scores if scales is None else (scores - scales[0]) / scales[1]


def _intervals(table: Array) -> tuple[Array, Array, Array]:
    """For each column of [seed, column]: the mean, and the ends of its interval."""
    found = [statistics.mean([column.tolist()]).summary for column in table.T]
    ends = np.array([one.interval or (one.value, one.value) for one in found])
    return np.array([one.value for one in found]), ends[:, 0], ends[:, 1]


def _over_the_life(axes: Axes, seeds: Sequence[Life], style: Style, methods: int) -> None:
    steps = np.cumsum([0, *(block.steps for block in seeds[0].scenario.blocks)])
    means, lows, highs = _intervals(_scores(seeds).mean(2))
    axes.fill_between(steps, lows, highs, **style.band(methods))
    axes.plot(steps, means, **style.but(markevery=max(1, len(steps) // 6)))


def _on_each_task(axes: Axes, seeds: Sequence[Life], style: Style, shift: float) -> None:
    means, lows, highs = _intervals(_scores(seeds)[:, -1, :MAX_ROWS])
    rows = np.arange(len(means)) + shift
    axes.hlines(rows, lows, highs, style.colour, linewidth=0.7, alpha=0.6)
    axes.plot(means, rows, **style.but(linestyle=""))


def _against_bytes(axes: Axes, sizes: Sequence[Sequence[Life]], style: Style) -> None:
    points = sorted(
        (
            fmean(life.stored_bytes or 0 for life in seeds),
            *map(np.ndarray.item, _intervals(_scores(seeds)[:, -1].mean(1, keepdims=True))),
        )
        for seeds in sizes
        if all(life.stored_bytes is not None for life in seeds)
    )
    if points:
        stored, means, lows, highs = zip(*points, strict=True)
        axes.vlines(stored, lows, highs, style.colour, linewidth=0.9)
        axes.plot(stored, means, **style.but(markersize=4.5))
