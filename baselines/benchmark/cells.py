"""A cell of a plan: the runs of one agent on one task, and their folders."""

from __future__ import annotations

import dataclasses
import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from memenvs.baselines.config.run import RunConfig, is_own
from memenvs.baselines.results.records import Planned, Run, TaskKey
from memenvs.support.guard import differences

NEAR_TIE = 0.01  # of score
GRID = ("learning_rates", "tuning_seeds", "tuning_share", "growth")


@dataclass(frozen=True)
class Cell:
    """One agent on one task: a grid of tuning runs, and then a final run for each seed."""

    config: RunConfig  # of a final run, resolved; its seed and learning rate are replaced
    seeds: tuple[int, ...]
    learning_rates: tuple[float, ...]
    tuning_seeds: tuple[int, ...] = (100,)
    tuning_share: float = 0.5
    beside: str | None = None  # the stored results that hold its rivals
    # The values that its plan leaves to the defaults. Its folder goes on with them.
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)
    # Rates that the grid may gain past an end that wins. With a number, the choice is a wary one.
    growth: int | None = None

    def __post_init__(self) -> None:
        if len(self.learning_rates) > 1 and (both := set(self.seeds) & set(self.tuning_seeds)):
            raise ValueError(f"seed {min(both)} is also a tuning seed; change one of them")

    @property
    def task(self) -> TaskKey:
        return TaskKey.of(self.config.id, self.config.dials, self.config.code)

    @property
    def folder(self) -> Path:
        # The prefix keeps a class named GRU apart from gru where file names ignore case.
        config = self.config
        name = config.name or "own-" * is_own(config.core) + config.label
        return task_folder(config.id, config.dials) / name

    def on(self, device: str) -> Cell:
        return dataclasses.replace(self, config=dataclasses.replace(self.config, device=device))

    def planned(self) -> Planned:
        return Planned.of(self.config, self.seeds, self.beside)

    def differences(self, wanted: Cell) -> list[str]:
        """In words, how the runs of this stored cell differ from another's, but for their seeds."""
        was, now = (
            {key: getattr(cell, key) for key in GRID}
            | {"episodes": cell.config.episodes, "sweep": cell.config.sweep}
            for cell in (self, wanted)
        )
        held, other = (cell._at(0.0, 0).configuration for cell in (self, wanted))
        return held.differences(other) + differences(was, now)

    def tuning_runs(self) -> dict[Path, RunConfig]:
        """The grid, by folder. One learning rate needs none."""
        steps = math.ceil((self.config.steps or 0) * self.tuning_share)
        return {
            self.folder / "tuning" / f"rate-{rate}-seed-{seed}": dataclasses.replace(
                self._at(rate, seed), steps=steps, tuning=True
            )
            for rate in (self.learning_rates if len(self.learning_rates) > 1 else ())
            for seed in self.tuning_seeds
        }

    def final_runs(self, rate: float) -> dict[Path, RunConfig]:
        """A run for each seed, by folder."""
        return {self.folder / f"seed-{seed}": self._at(rate, seed) for seed in self.seeds}

    def all_runs(self) -> dict[Path, RunConfig]:
        """Tuning and final runs, before the final ones' learning rate is known."""
        return self.tuning_runs() | self.final_runs(self.learning_rates[0])

    def best_rate(self, grid: Sequence[Run]) -> float:
        """The rate with the best mean tuning score; of near ties, the one that learnt soonest.

        A wary choice goes by each rate's worst seed, and gives a near tie to the lower rate. A rate
        that lacks a seed has diverged, and is not chosen.
        """
        if not (close := self._leading_rates(grid)):
            raise ValueError("training diverged at every learning rate")
        if self.growth is not None:
            return min(close)
        curves = {rate: [s for run in runs for _, s in run.curve] for rate, runs in close.items()}
        return max(curves, key=lambda rate: fmean(curves[rate] or [0]))

    def grown(self, grid: Sequence[Run]) -> Cell | None:
        """The cell with one more rate, if one end of its grid wins outright and it may grow."""
        rates = self.learning_rates
        if not self.growth or len(rates) < 2:
            return None
        best = [*self._leading_rates(grid)] or [rates[0]]  # which is nearest, if all diverged
        if best not in ([rates[0]], [rates[-1]]):
            return None
        ratio = rates[1] / rates[0] if best[0] == rates[-1] else rates[0] / rates[1]
        wider = tuple(sorted((*rates, float(f"{best[0] * ratio:.4g}"))))
        return dataclasses.replace(self, learning_rates=wider, growth=self.growth - 1)

    def _leading_rates(self, grid: Sequence[Run]) -> dict[float, list[Run]]:
        runs = {
            rate: [run for run in grid if run.settings["learning_rate"] == rate]
            for rate in self.learning_rates
        }
        judged = fmean if self.growth is None else min
        scores = {
            rate: judged([*map(merit, own)])
            for rate, own in runs.items()
            if len(own) == len(self.tuning_seeds)
        }
        return {r: runs[r] for r in scores if scores[r] >= max(scores.values()) - NEAR_TIE}

    def _at(self, rate: float, seed: int) -> RunConfig:
        settings = {**self.config.settings, "learning_rate": rate}
        return dataclasses.replace(self.config, seed=seed, settings=settings)


def task_folder(env_id: str, dials: Mapping[str, Any]) -> Path:
    """The folder that holds a task's cells."""
    name = re.sub(r"[^\w=.-]+", "_", TaskKey.of(env_id, dials).label).lstrip("._")
    if len(name) > 100:
        name = f"{name[:80]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return Path(name)


def merit(run: Run) -> float:
    """What the grid compares: the score, or its mean over the run's sweep."""
    return fmean(point["score"] for point in run.sweep) if run.sweep else run.score
