"""The exam's published runs: `python -m tools.exam_plans DIR NAME... [--only AGENT...]`.

That trains what is not yet published under each name into DIR/NAME, or goes on with it.
"""

from __future__ import annotations

import argparse
import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.tuning import run_cells
from memenvs.baselines.benchmark.variants import Entrant, agents
from memenvs.baselines.config.settings import IMITATION, MEMORY_PPO
from memenvs.baselines.cores import CORES
from memenvs.baselines.exam import syllabus
from memenvs.baselines.exam.running import SEEDS
from memenvs.baselines.report.profile import EXAM_VERSION
from tools.parts import ROOT
from tools.runs import runs_of, stored

PROBES, TASKS = syllabus.STORED[EXAM_VERSION], syllabus.TASKS_STORED
SIZES, ABLATIONS, TASKS_AGAIN = "exam-sizes", "exam-ablations", "studies/exam-tasks-again"
NAMES = (PROBES, SIZES, ABLATIONS, TASKS, TASKS_AGAIN)
EXAMPLE = "example"  # the stored name of the manual's core

# Each of these cores with a smaller state and a larger one, on one probe.
SIZED_PROBE = "KeyedRecall"
STATE_SIZES = {"gru": ("hidden_size", 32, 128), "deltanet": ("hidden_size", 32, 128)}
STATE_SIZES |= {"mamba2": ("state_size", 2, 32), "s5": ("modes", 8, 128)}
COUNTED_TO = 32  # moves, in the ablation that then asks for twice as many
SLOW_CORE, SLOW_STEPS = "s5", 6_000_000  # it begins to bind only after the exam's usual budget


class Ablation(NamedTuple):
    probe: str
    agent: Entrant
    dials: Mapping[str, Any] = {}
    steps: int | None = None


def sized(core: str) -> list[Entrant]:
    option, *sizes = STATE_SIZES[core]
    return [Entrant(core, {option: size}, f"{core}-{option}={size}") for size in sizes]


ABLATED = (
    Ablation("SplitRecall", Entrant("transformer", {"layers": 1}, "transformer-1-layer")),
    Ablation("ShellGame", Entrant("deltanet", {"reflects": False}, "deltanet-positive")),
    Ablation("Tally", Entrant("lstm", name="lstm-short"), {"length": COUNTED_TO}),
    Ablation("Tally", Entrant("gru", name="gru-short"), {"length": COUNTED_TO}),
    *(
        Ablation(SIZED_PROBE, dataclasses.replace(one, name=f"{one.name}-long"), steps=SLOW_STEPS)
        for one in (Entrant(SLOW_CORE, name=SLOW_CORE), *sized(SLOW_CORE))
    ),
)


def example_core(folder: Path) -> str:
    """The core of docs/own-core.md, saved into this folder."""
    page = (ROOT / "docs" / "own-core.md").read_text("utf-8")
    (code,) = re.findall(r"file: my_core.py -->\n```python\n(.*?)```", page, re.DOTALL)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "my_core.py").write_text(code)
    return f"{folder / 'my_core.py'}:MyCore"


def planned(name: str, folder: Path) -> list[Cell]:
    """The cells to be published under a name. The manual's core is saved into the folder."""

    def probed(chosen: Sequence[Entrant], probes: Sequence[str], **own: Any) -> list[Cell]:
        sitting = syllabus.Sitting(algo=IMITATION, seeds=tuple(range(SEEDS["probes"])), **own)
        return syllabus.probe_cells(chosen, probes, sitting)

    if name == PROBES:
        example = dataclasses.replace(agents([example_core(folder)])[0], name=EXAMPLE)
        return probed([*agents(CORES), example], syllabus.PROBES)
    if name == SIZES:
        return probed([one for core in STATE_SIZES for one in sized(core)], [SIZED_PROBE])
    if name == ABLATIONS:
        return [
            cell
            for a in ABLATED
            for cell in probed([a.agent], [a.probe], dials=a.dials, steps=a.steps)
        ]
    count = SEEDS["tasks"]
    sitting = syllabus.Sitting(algo=MEMORY_PPO, seeds=tuple(range(count)))
    cells = syllabus.task_cells(agents(CORES), [*syllabus.TASKS], sitting)
    if name == TASKS:
        return cells
    first, seeds = stored(TASKS), tuple(range(count, 2 * count))
    return [
        dataclasses.replace(cell, seeds=seeds, learning_rates=(runs[-1].settings["learning_rate"],))
        for cell in cells
        if cell.config.core != "mlp" and (runs := runs_of(cell, first))
    ]


def train(out: Path, name: str, only: Sequence[str]) -> None:
    cells, done = planned(name, out), stored(name)
    wanted = [cell for cell in cells if not only or cell.folder.name in only]
    if failures := run_cells([c for c in wanted if not runs_of(c, done)], out / name, verbose=True):
        raise ValueError(f"{min(failures)} failed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=NAMES)
    parser.add_argument("--only", nargs="+", default=(), metavar="AGENT")
    given = parser.parse_args()
    for one in given.names:
        train(given.folder, one, given.only)
