"""A process that trains the runs it is sent, one JSON line each, until its input closes.

Runs get processes of their own, on a cluster too, so that a crash costs one run and CPU seconds
count one run. The process is kept for the next run, as importing torch takes seconds.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import memenvs
from memenvs.baselines.benchmark.processes import Answer, OnSteps
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.lifelong import run_method
from memenvs.baselines.runs.training import Progress, train_run
from memenvs.support.files import COPIES

PACE_ROLLOUTS = 4
PACE_SECONDS = 0.5
SECONDS_TO_SAVE = 20.0  # after the input closes


class _Stop(Exception):
    """Ends training after the current update. The trainer saves a checkpoint first."""


class ThisProcess:
    """A pool of one, for code that another process cannot import, such as a notebook's."""

    most = 1
    _closed = False

    def slots(self) -> int:
        return 1

    def run(self, job: Mapping[str, Any], on_steps: Callable[[int], object]) -> dict[str, Any]:
        def report(steps: int) -> None:
            if self._closed:
                raise _Stop("interrupted")
            on_steps(steps)

        return attempt(job, report)

    def close(self) -> None:
        self._closed = True


def main() -> None:
    """Answer each job with {"steps": n} lines, and then one line that has "done"."""
    jobs_in, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # a core's own prints must not pass for answers
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    jobs: queue.Queue[bytes] = queue.Queue()
    closed = threading.Event()

    def listen() -> None:
        for line in jobs_in:
            jobs.put(line)
        closed.set()
        jobs.put(b"")
        time.sleep(SECONDS_TO_SAVE)
        os._exit(1)

    def answer(**message: Any) -> None:
        answers.write(json.dumps(message).encode() + b"\n")

    def report(steps: int) -> None:
        if closed.is_set():
            raise _Stop("interrupted")
        answer(steps=steps)

    threading.Thread(target=listen, daemon=True).start()
    while (line := jobs.get()) and not closed.is_set():
        answer(done=True, **attempt(json.loads(line), report))
    os._exit(0)  # everything is saved, and tearing torch down takes a second


def attempt(job: Mapping[str, Any], report: OnSteps) -> dict[str, Any]:
    """`perform`, with a failure as an answer."""
    try:
        return perform(job, report)
    except Exception as error:
        plain = isinstance(error, ValueError | OSError | FloatingPointError | _Stop)
        reason = str(error) if plain else f"{type(error).__name__}: {error}"
        return {"error": reason, "diverged": isinstance(error, FloatingPointError)}


def perform(job: Mapping[str, Any], report: OnSteps) -> dict[str, Any]:
    """Carry a job out."""
    if job["version"] != memenvs.__version__:
        raise ValueError(f"the worker has memenvs {memenvs.__version__}, not {job['version']}")
    if "directory" in job:  # on a cluster, the copies of the user's files
        os.chdir(job["directory"])
        COPIES.update(job["copies"])
        sys.path += [folder for folder in job["search"] if folder not in sys.path]
    return WORK[job["kind"]](job["config"], job["folder"], report)


def _train(config: dict[str, Any], folder: str, report: OnSteps) -> Answer:
    train_run(
        RunConfig(**config),
        folder,
        resume=True,
        on_progress=lambda progress: report(progress.steps),
        wait=2 * SECONDS_TO_SAVE,  # the worker of a killed benchmark may still be saving
        curve=False,
    )
    return {}


def _live(config: dict[str, Any], folder: str, report: OnSteps) -> Answer:
    run_method(**config, out=folder, progress=lambda life, steps: report(steps))
    return {}


def _pace(config: dict[str, Any], no_folder: None, report: OnSteps) -> Answer:
    """Time a few rollouts of a run."""
    marks = [(0, 0.0)]

    def mark(progress: Progress) -> None:
        marks.append((progress.steps, progress.row["cpu_seconds"]))
        slow = len(marks) > 2 and marks[-1][1] - marks[1][1] > PACE_SECONDS
        if slow or len(marks) > PACE_ROLLOUTS or progress.steps >= progress.total_steps:
            raise _Stop

    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(_Stop):
        train_run(RunConfig(**config), folder, on_progress=mark)
    first = marks[min(1, len(marks) - 2)]  # the first rollout pays for warming up
    return {"seconds_per_step": (marks[-1][1] - first[1]) / (marks[-1][0] - first[0])}


WORK: dict[str, Callable[..., Answer]] = {"run": _train, "life": _live, "pace": _pace}


if __name__ == "__main__":
    main()
