"""The one scheduler. It hands jobs to a pool, tells how they go, and starts what follows them."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent import futures
from pathlib import Path
from typing import NamedTuple, Self

import memenvs
from memenvs.baselines.benchmark import processes, worker
from memenvs.baselines.benchmark.jobs import Job, Needs, files_of
from memenvs.baselines.benchmark.processes import Answer, OnSteps, Workers
from memenvs.support.checks import checked_integer, require

MAX_WORKERS = 512


class Share(NamedTuple):
    """A job's part of all the work."""

    weight: float
    first: int  # the steps that it has taken already
    last: int


class Scheduler:
    """Jobs in the folders below `out`. Use it as a context manager: leaving stops the pool."""

    def __init__(
        self,
        out: Path,
        needs: Sequence[Needs],
        workers: int | None,
        cluster: str | None,
        say: Callable[[str], object],
        show: Callable[[float, float], object] | None = None,
    ) -> None:
        """`show(done, total)` hears how far the work has come."""
        self.out, self.say, self.show = out, say, show
        self.pool = _open_pool(workers, cluster, needs, say)
        self.failures: dict[Path, str] = {}
        self.shares: Mapping[Path, Share] = {}  # of every job that is to come
        self._done: dict[Path, float] = {}
        self._ended = 0
        self._threads = futures.ThreadPoolExecutor(self.pool.most)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.pool.close()
        self._threads.shutdown()

    def submit(self, job: Job) -> futures.Future[Answer]:
        """Start a job as soon as the pool has room. A failure is an answer too."""
        folder = job.folder and str((self.out / job.folder).resolve())
        message = job._asdict() | {"folder": folder, "version": memenvs.__version__}
        on_steps: OnSteps = functools.partial(self._advance, job.folder) if job.folder else int

        def attempt() -> Answer:
            try:
                return self.pool.run(message, on_steps)
            except Exception as error:  # such as a cluster that has gone
                return {"error": f"{type(error).__name__}: {error}"}

        return self._threads.submit(attempt)

    def run(
        self,
        jobs: Iterable[Job],
        outcome: Callable[[Path, Answer], str | None],
        following: Callable[[Path, list[Path]], Sequence[Job]] | None = None,
    ) -> None:
        """Carry out these jobs, and those that follow them, which go first.

        `outcome` says in a few words how a job ended, or None if it failed. `following` is given
        its folder and those of the jobs that have not ended.
        """
        waiting = collections.deque(jobs)
        active: dict[futures.Future[Answer], Job] = {}
        while waiting or active:
            while waiting and len(active) < self.pool.most:
                active[self.submit(waiting[0])] = waiting[0]
                waiting.popleft()
            for done in futures.wait(active, return_when=futures.FIRST_COMPLETED).done:
                folder, answer = active.pop(done).folder, done.result()
                assert folder is not None
                if (words := outcome(folder, answer)) is None:
                    self.fail(folder, reason_in(answer))
                else:
                    self._end(folder, words)
                if following is not None:
                    left = [job.folder for job in (*active.values(), *waiting) if job.folder]
                    waiting.extendleft(reversed(following(folder, left)))

    def fail(self, folder: Path, reason: str) -> None:
        self.failures[folder] = reason
        self._end(folder, f"FAILED: {reason}")

    def _end(self, folder: Path, words: str) -> None:
        self._advance(folder, 2**62)
        self._ended += 1
        self.say(f"[{self._ended}/{len(self.shares)}] {folder}: {words}")

    def _advance(self, folder: Path, steps: int) -> None:
        if self.show is not None and folder in self.shares:
            weight, first, last = self.shares[folder]
            self._done[folder] = weight * min(1.0, (steps - first) / max(1, last - first))
            self.show(sum([*self._done.values()]), sum(s.weight for s in self.shares.values()))


def reason_in(answer: Answer) -> str:
    """Why a job failed, on one line."""
    return " ".join(str(answer["error"]).split())[:400]


def _open_pool(
    workers: int | None, cluster: str | None, needs: Sequence[Needs], say: Callable[[str], object]
) -> Workers:
    if cluster is not None and workers is not None:
        raise ValueError("--workers counts local processes, so it does not go with --cluster")
    count = processes.usable_cpus() if workers is None else workers
    count = checked_integer("--workers", count, 1, MAX_WORKERS)
    if only_here := next((one.only_here for one in needs if one.only_here), None):
        cause = f"other processes cannot import {only_here}"
        remedy = "define it in a file of its own, and name a task as module:id"
        if cluster is not None:
            raise ValueError(f"{cause}; {remedy}")
        say(f"One run trains at a time, as {cause}. For more, {remedy}.")
        return worker.ThisProcess()
    if cluster is None:
        return processes.LocalPool(count)
    require("cluster", "distributed")
    from memenvs.baselines.benchmark.cluster import ClusterPool

    data = {name: path for one in needs for name, path in one.data.items()}
    return ClusterPool(cluster, files_of(part for one in needs for part in one.code), data, say)
