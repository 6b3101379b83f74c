"""Scores along one dial: over the tasks of a plan's sweep, or from runs' own sweeps."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from memenvs.baselines.report.comparison import Comparison
from memenvs.baselines.report.naming import labelled
from memenvs.baselines.results.records import TaskKey, dial_order


@dataclass
class Sweep:
    """One dial of one task, with its other dials held."""

    task: str  # the label of what is held
    dial: str
    retrained: bool  # at each value; if not, these are greedy scores of one set of agents
    scores: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # [agent][value][seed]
    memoryless: dict[str, float] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, Any]:
        """The dial's values in order, under the JSON by which `scores` knows them."""
        found = {text: json.loads(text) for points in self.scores.values() for text in points}
        return dict(sorted(found.items(), key=lambda item: dial_order(item[1])))


def sweeps(found: Comparison) -> list[Sweep]:
    """Those on which some agent has two values or more, the longest first."""
    made: dict[tuple[TaskKey, str, bool], Sweep] = {}

    def sweep_of(task: TaskKey, dial: str, retrained: bool) -> Sweep:
        if retrained:
            others = {name: value for name, value in task.dials.items() if name != dial}
            task = TaskKey.of(task.id, others, task.files)
        return made.setdefault((task, dial, retrained), Sweep(task.label, dial, retrained))

    for (task, agent), entry in found.entries.items():
        for dial, value in task.shown.items() if entry.runs else ():
            sweep = sweep_of(task, dial, True)
            sweep.scores.setdefault(agent, {})[json.dumps(value)] = entry.scores
            if ends := found.anchors.get(task):
                sweep.memoryless[json.dumps(value)] = ends.memoryless
        for point in (point for run in entry.runs for point in run.sweep):
            for dial, value in point["dials"].items():
                held = [f"{k}={v}" for k, v in sorted(point["dials"].items()) if k != dial]
                sweep = sweep_of(task, labelled(dial, held), False)
                points = sweep.scores.setdefault(agent, {})
                points.setdefault(json.dumps(value), []).append(point["score"])
    real = [s for s in made.values() if any(len(points) > 1 for points in s.scores.values())]
    return sorted(real, key=lambda sweep: (-len(sweep.values), sweep.dial))
