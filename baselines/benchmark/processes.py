"""The worker processes of one machine."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

Message: TypeAlias = Mapping[str, Any]  # a job, with this release's version
Answer: TypeAlias = dict[str, Any]  # has "error" if the job failed
OnSteps: TypeAlias = Callable[[int], object]

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
# glibc would hand large tensors back to the system after each minibatch and fault them in again,
# which takes up to a sixth of the time of a core with a matrix for its state.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


class Workers(Protocol):
    """Somewhere to train. `run` blocks, and is called from up to `most` threads at once."""

    most: int

    def slots(self) -> int:
        """How many runs train at once, just now."""

    def run(self, job: Message, on_steps: OnSteps) -> Answer: ...

    def close(self) -> None: ...


class LocalPool:
    """Starts a worker for each call that finds none idle."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._all: list[_Worker] = []
        self._closed = False

    def slots(self) -> int:
        return self.most

    def run(self, job: Message, on_steps: OnSteps) -> Answer:
        with self._lock:
            if self._closed:
                return {"error": "interrupted"}
            if not self._idle:
                self._idle.append(_Worker())
                self._all += self._idle
            worker = self._idle.pop()
        answer = worker.ask(job, on_steps)
        with self._lock:
            if worker.process.poll() is None:
                self._idle.append(worker)
            elif not self._closed:
                self._all.remove(worker)
                worker.dismiss()
                worker.wait()
        return answer

    def close(self) -> None:
        """Stop the workers. Those in the middle of a run save it first."""
        with self._lock:
            self._closed = True
        for worker in self._all:
            worker.dismiss()
        for worker in self._all:
            worker.wait()


class _Worker:
    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        path = {"PYTHONPATH": os.pathsep.join(_search_path())}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "memenvs.baselines.benchmark.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=_KEEP_MEMORY | os.environ | _ONE_THREAD | path,
            start_new_session=True,  # Ctrl-C reaches only the parent, which then closes the input
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )

    def ask(self, job: Message, on_steps: OnSteps) -> Answer:
        assert self.process.stdin is not None and self.process.stdout is not None
        with contextlib.suppress(OSError, ValueError):  # the process has ended, or was dismissed
            self.process.stdin.write(json.dumps(job, default=os.fspath).encode() + b"\n")
            self.process.stdin.flush()
            for line in self.process.stdout:
                if not line.startswith(b'{"'):  # printed by a library while it was imported
                    continue
                message: Answer = json.loads(line)
                if message.get("done"):
                    return message
                on_steps(message["steps"])
        self.dismiss()
        status = self.process.wait()
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return {"error": f"its process {how}{self._last_words()}"}

    def dismiss(self) -> None:
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def wait(self) -> None:
        assert self.process.stdout is not None
        self.process.wait()
        self.process.stdout.close()
        self.log.close()

    def _last_words(self) -> str:
        with contextlib.suppress(ValueError, IndexError):
            self.log.seek(max(0, self.log.seek(0, os.SEEK_END) - 300))
            return ": " + self.log.read().decode(errors="replace").strip().splitlines()[-1]
        return ""


def _search_path() -> list[str]:
    """The worker imports what this process would, such as a user's "my_module:MyCore"."""
    return [os.path.abspath(folder) for folder in sys.path]


def usable_cpus() -> int:
    """The CPUs that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
