"""Training on an existing Dask cluster. The user's files travel, so no disk is shared."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePath
from typing import Any

import distributed

from memenvs.baselines.benchmark.processes import Answer, LocalPool, Message, OnSteps
from memenvs.baselines.config.folder import CHECKPOINT, CONFIG, MODEL
from memenvs.baselines.config.progress import PROGRESS
from memenvs.baselines.lifelong.methods import PICTURE
from memenvs.evaluation.results import RESULT_FILE
from memenvs.lifelong.life import LIFE_FILE
from memenvs.support.files import write_atomically

CONNECT_SECONDS = 10
MAX_DATA_BYTES = 2**30  # of all that a plan names; the scheduler holds it in memory
# In the order of writing: the result comes last, as it says that the run is finished.
# A life's record does the same for its logs and its learner.
_CARRIED = (
    *(CONFIG, PROGRESS, MODEL, CHECKPOINT, RESULT_FILE),
    *("episodes/*.csv", "learner-*/**/*", PICTURE, LIFE_FILE),
)

# On a cluster's machine: each benchmark's worker processes, and a folder for the user's files.
_guests: dict[str, tuple[LocalPool, tempfile.TemporaryDirectory[str]]] = {}
_guests_lock = threading.Lock()


class ClusterPool:
    """Each of the cluster's threads trains one run. Dask starts a lost machine's runs again."""

    most = 512  # jobs handed over at once; a cluster that scales on demand needs to see a queue

    def __init__(
        self,
        address: str,
        files: Collection[Path],
        data: Mapping[str, Path],
        say: Callable[[str], object],
    ) -> None:
        """`files` are code, which goes with each job. `data` goes to each worker once."""
        self._token = secrets.token_hex(8)
        self._copies, contents = _read_data(data, say)
        # Copies keep their places, so that imports find one another as they do here.
        self._sources = {_place(file): file.read_bytes() for file in files}
        folders = [Path(folder).resolve() for folder in sys.path]
        self._search = [_place(f) for f in folders if any(f in file.parents for file in files)]
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._waiting: set[distributed.Future[tuple[Answer, dict[str, bytes]]]] = set()
        try:
            self._client.register_plugin(_Delivery(self._token, contents), name=self._token)
            self._client.register_plugin(_Watch(self._token, self._client.id), name=self._token)
        except BaseException:
            self.close()
            raise

    def slots(self) -> int:
        return sum(self._client.nthreads().values())

    def run(self, job: Message, on_steps: OnSteps) -> Answer:
        folder = job["folder"] and Path(job["folder"])
        begun = _read_run(folder) if folder else {}
        luggage = _Luggage(job, self._sources, self._search, self._copies, begun)
        future = self._client.submit(_visit, self._token, luggage, pure=False)
        self._waiting.add(future)
        try:
            answer, made = future.result()
        finally:
            self._waiting.discard(future)
        if folder:
            _write_run(folder, made)
        return dict(answer)

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the cluster may be gone
            if self._client.status == "running":
                self._client.cancel(list(self._waiting))
                self._client.unregister_worker_plugin(self._token)
        self._client.close()


class _Delivery(distributed.WorkerPlugin):
    """Dask gives it to every worker, also to one that joins later."""

    def __init__(self, token: str, contents: dict[str, bytes]) -> None:
        self.token, self.contents = token, contents

    def setup(self, worker: Any) -> None:
        with _guests_lock:
            if self.token not in _guests:  # workers may share a process
                _guests[self.token] = LocalPool(1), tempfile.TemporaryDirectory(prefix="memenvs-")
            _write_copies(Path(_guests[self.token][1].name) / "files", self.contents)
        self.contents = {}

    def teardown(self, worker: Any) -> None:
        _leave(self.token)


class _Watch(distributed.SchedulerPlugin):
    """Takes a benchmark off the workers when its client has gone, however it went."""

    def __init__(self, token: str, client: str) -> None:
        self.token, self.client = token, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.loop.add_callback(self._end, scheduler)

    async def _end(self, scheduler: Any) -> None:
        scheduler.remove_plugin(self.token)
        if self.token in scheduler.worker_plugins:
            await scheduler.unregister_worker_plugin(None, self.token)


class _Luggage:
    """Opaque to Dask, which would otherwise search plain containers for tasks."""

    def __init__(
        self,
        job: Message,
        sources: dict[str, bytes],
        search: list[str],
        data: dict[str, str],
        run: dict[str, bytes],
    ) -> None:
        self.job, self.sources, self.search, self.data, self.run = job, sources, search, data, run
        self.directory = _place(Path.cwd())

    def unpack(self, copies: Path) -> dict[str, Any]:
        """Write the user's files below this folder, and give the job that names them there."""
        (copies / self.directory).mkdir(parents=True, exist_ok=True)
        _write_copies(copies, self.sources)
        return {
            **self.job,
            "directory": str(copies / self.directory),
            "search": [str(copies / place) for place in self.search],
            "copies": {name: str(copies / place) for name, place in self.data.items()},
        }


def _place(path: Path) -> str:
    """Where the copy of a path lies, below a benchmark's folder on another machine."""
    return _relative(path.resolve())


def _relative(whole: PurePath) -> str:
    """An absolute path as a relative one. On Windows, its drive or share becomes a folder."""
    return "/".join([*re.findall(r"[\w.$-]+", whole.drive), *whole.parts[1:]])


def _read_data(
    data: Mapping[str, Path], say: Callable[[str], object]
) -> tuple[dict[str, str], dict[str, bytes]]:
    """The place of each name's copy, and each place's content. Links to data keep their names."""
    places: dict[str, str] = {}
    contents: dict[str, bytes] = {}
    room = MAX_DATA_BYTES
    for name, path in data.items():
        whole = path.resolve() if path.suffix == ".py" else Path(os.path.abspath(path))
        files = [file for file in (whole, *whole.rglob("*")) if file.is_file()]
        new = {_relative(file): file for file in files}
        new = {place: file for place, file in new.items() if place not in contents}
        if (size := sum(file.stat().st_size for file in new.values())) > room:
            say(f"{name} is too large to send, so the workers must have it under that name.")
            continue
        room -= size
        places[name] = _relative(whole)
        contents |= {place: file.read_bytes() for place, file in new.items()}
    return places, contents


def _write_copies(folder: Path, contents: Mapping[str, bytes]) -> None:
    for place, content in contents.items():
        if not (folder / place).exists():
            write_atomically(folder / place, content)


def _read_run(folder: Path) -> dict[str, bytes]:
    paths = (path for pattern in _CARRIED for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write_run(folder: Path, contents: Mapping[str, bytes]) -> None:
    for name, content in contents.items():
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"a run's files lie in its folder, and {name!r:.80} does not")
        write_atomically(folder / name, content)


def _visit(token: str, luggage: _Luggage) -> tuple[Answer, dict[str, bytes]]:
    """Runs on the cluster: do one job in a temporary folder, and send its files back."""
    with _guests_lock:
        pool, home = _guests[token]  # none once the benchmark has left
        job = luggage.unpack(Path(home.name) / "files")
    with tempfile.TemporaryDirectory(dir=home.name) as folder:
        _write_run(Path(folder), luggage.run)
        answer = pool.run(job | {"folder": job["folder"] and folder}, lambda steps: None)
        return answer, _read_run(Path(folder))


def _leave(token: str) -> None:
    """Runs on the cluster: end a benchmark's processes, off the worker's event loop."""
    with _guests_lock:
        guest = _guests.pop(token, None)

    def tidy() -> None:
        if guest is not None:
            guest[0].close()
            guest[1].cleanup()

    threading.Thread(target=tidy, daemon=True).start()
