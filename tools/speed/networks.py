"""What tasks, options and kernels cost in training: `python -m tools.speed.networks [PART...]`.

The parts are tasks, options, threads and kernels. The settings are those of `tools.speed.training`.
The status is 1 if a target is missed.
"""

from __future__ import annotations

import dataclasses
import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

from memenvs import registry
from memenvs.baselines.algorithms.imitation import Imitation
from memenvs.baselines.benchmark.variants import agents
from memenvs.baselines.config.settings import IMITATION
from memenvs.baselines.exam.syllabus import Sitting, probe_cells
from memenvs.baselines.networks.cores import gru, lstm
from memenvs.baselines.networks.kernels import (
    delta,
    dense,
    diagonal,
    hadamard,
    layers,
    recurrence,
    rms,
    selective,
)
from memenvs.baselines.networks.kernels.fused import Fused
from memenvs.baselines.networks.tensors import torch_threads
from memenvs.cli.common import print_table
from tools.speed.training import SETTINGS, cpu_seconds, one_rollout, ours

ROUNDS = 7
# The same steps in a rollout, as few long sequences: the shape of Hard ids.
LONG = dataclasses.replace(SETTINGS, n_envs=16, n_steps=256, batch_size=1024)
# Each kernel, and the core whose training it should speed up.
KERNELS: dict[str, tuple[str, list[Fused]]] = {
    "dense layers": ("lstm", [layers.encode, layers.head, dense._linear, dense._norm]),
    "LSTM": ("lstm", [lstm.lstm]),
    "GRU": ("gru", [gru.gru]),
    "S5, whose recurrence is also `scan`": ("s5", [diagonal.diagonal_layer, recurrence.recur]),
    "Hadamard memory": ("shm", [hadamard.calibrate]),
    "delta rule": ("deltanet", [delta.delta_rule]),
    "Mamba-2's recurrence": ("mamba2", [selective.select]),
    "Mamba-2's convolution and norms": ("mamba2", [selective.convolve, rms.rms_norm]),
}


def ratio(job: Callable[[], object], baseline: Callable[[], object]) -> float:
    own, other = cpu_seconds({"own": job, "other": baseline}, ROUNDS).values()
    return own / other


def training(core: str = "lstm", task: str | None = None, **settings: Any) -> Callable[[], object]:
    return one_rollout(ours(core, dataclasses.replace(SETTINGS, **settings), task))


def judged(title: str, ratios: dict[str, float], target: float, at_most: bool = True) -> bool:
    print_table(("", "ratio"), [(name, f"{found:.2f}") for name, found in ratios.items()], title)
    missed = [n for n, found in ratios.items() if (found > target if at_most else found < target)]
    print(f"target {target}: {'MISSED by ' + ', '.join(missed) if missed else 'met'}\n", flush=True)
    return not missed


def default_ids() -> list[str]:
    names = dict.fromkeys(registry.entry(one).name for one in registry.ids())
    return [one for one in map(registry.resolve, names) if registry.is_task(one)]


def tasks() -> bool:
    maze = training()
    ratios = {one: ratio(training(task=one), maze) for one in default_ids()}
    return judged("A step's cost, over the T-maze's", ratios, 2.5)


def options() -> bool:
    muon = {c: ratio(training(c, muon_scale=0.2), training(c)) for c in ("lstm", "transformer")}
    structured = {
        one: ratio(training("gru", one, structure=True), training("gru", one))
        for one in default_ids()
        if registry.entry(one).load().structure
    }
    met = judged("With Muon, over without", muon, 1.15)
    return judged("The structured network, over the plain one", structured, 3) and met


def threads() -> bool:
    """By the wall clock, so it needs two idle cores."""
    ratios = {}
    for core in ("lstm", "gru", "transformer"):
        job, seconds = training(core, hidden_size=256), []
        for count in (1, 2):
            with torch_threads(count):
                seconds.append(min(timeit.repeat(job, number=1, repeat=ROUNDS)))
        ratios[core] = seconds[0] / seconds[1]
    return judged("Speed on two threads at width 256, over one", ratios, 1.4, at_most=False)


def exam_round(core: str) -> Callable[[], object]:
    (cell,) = probe_cells(agents([core]), ["KeyedRecall"], Sitting(algo=IMITATION, seeds=(0,)))
    return Imitation(cell.config).iterate


def kernels() -> bool:
    accepts = Fused.accepts

    def without(off: list[Fused], job: Callable[[], object]) -> None:
        with mock.patch.object(Fused, "accepts", lambda f, *x: f not in off and accepts(f, *x)):
            job()

    ratios = {}
    for name, (core, off) in KERNELS.items():
        jobs = [one_rollout(ours(core, settings)) for settings in (SETTINGS, LONG)]
        jobs.append(exam_round(core))
        found = [ratio(partial(without, off, job), partial(without, [], job)) for job in jobs]
        ratios[name] = max(found)
    title = "Speed with a kernel over plain PyTorch, on the best of two rollouts and the exam"
    return judged(title, ratios, 1.5, at_most=False)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tasks, options, threads, kernels)}
    if {*sys.argv[1:]} - {*parts}:
        sys.exit(__doc__)
    with torch_threads(1):
        met = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(int(not all(met)))
