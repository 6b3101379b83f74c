import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import psutil
import pytest

from memenvs.baselines.benchmark import cluster, read_runs
from memenvs.baselines.datasets import write_dataset
from memenvs.support import files

# In the middle of its first real run, this core names its Dask worker and waits to be killed.
TRAP = """
        if os.environ.get("TRAP") and torch.is_grad_enabled() and Path(os.environ["TRAP"]).exists():
            Path(os.environ["TRAP"]).rename(os.environ["TRAP"] + f"-{os.getppid()}")
            parent = os.getppid()
            while os.getppid() == parent:
                __import__("time").sleep(0.1)
            os._exit(1)
"""


def test_a_users_code_trains_as_it_does_here_though_a_worker_is_killed_midway(
    run_plan, plan, project, pool, tmp_path, monkeypatch
):
    forward = "def forward(self, x, state, starts):"
    Path("mine.py").write_text(Path("mine.py").read_text().replace(forward, forward + TRAP))
    plan('["squashed.py:Squashed"]', '["mine.py:Mine", "squashed.py:Squashed"]')
    assert run_plan(out="local")[0] == 0

    jobs, run = [], cluster.ClusterPool.run

    def arm_once_training_starts(self, job, on_steps):
        jobs.append(job)
        for name in ("layers.py", "chain.py", "lab/losses.py"):  # the workers must use copies
            Path(name).unlink(missing_ok=True)
        if job["folder"] and job["folder"].endswith("own-A2C-Mine/seed-0"):
            (tmp_path / "trap").touch()
        return run(self, job, on_steps)

    monkeypatch.setattr(cluster.ClusterPool, "run", arm_once_training_starts)
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, protocol="tcp://", **local) as scheduler:
        workers = [start_worker(scheduler.scheduler_address, tmp_path, name) for name in "ab"]
        try:
            scheduler.wait_for_workers(2, timeout=300)
            with ThreadPoolExecutor(1) as background:
                benchmark = background.submit(run_plan, "--cluster", scheduler.scheduler_address)
                while not (sprung := list(tmp_path.glob("trap-*"))) and not benchmark.done():
                    time.sleep(0.1)
                (victim,) = [one for one in workers if sprung[0].name == f"trap-{one.pid}"]
                victim.kill()
                status, text = benchmark.result()
        finally:
            for worker in workers:
                worker.terminate()
                worker.wait()

    assert status == 0, text
    assert victim.returncode == -signal.SIGKILL and len(jobs) == 2 + 4
    scores = {out: [(r.agent, r.seed, r.score) for r in read_runs(out)] for out in ("local", "out")}
    assert scores["out"] == scores["local"] and len(scores["out"]) == 4
    for path in Path("local").rglob("model.safetensors"):
        assert Path("out", *path.parts[1:]).read_bytes() == path.read_bytes()


def start_worker(address, tmp_path, name):
    """A worker in a folder of its own, where the plan's files are not."""
    (home := tmp_path / name).mkdir()
    options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    options += ["--dashboard-address", "127.0.0.1:0", "--memory-limit", "0"]
    return subprocess.Popen(
        [sys.executable, "-m", "distributed.cli.dask_worker", address, *options],
        cwd=home,
        env=os.environ | {"TRAP": str(tmp_path / "trap"), "TMPDIR": str(home)},
    )


def test_an_absent_scheduler_gets_one_line(run_plan, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as held:  # bound, so that nothing else answers, and not listening
        held.bind(("127.0.0.1", 0))
        status, text = run_plan("--cluster", f"tcp://127.0.0.1:{held.getsockname()[1]}")
    assert status == 2 and "cannot reach a Dask scheduler" in text


@pytest.fixture
def scheduler(plan, pool, tmp_path, monkeypatch):
    """A cluster inside this process. It runs the `pool` fixture's jobs, from the copies' folder."""
    here, run = Path.cwd(), pool.run

    def run_without_the_users_files(job, on_steps):
        (tmp_path / "data").rename(tmp_path / "hidden")
        try:
            return run(job, on_steps)
        finally:
            os.chdir(here)
            files.COPIES.clear()
            (tmp_path / "hidden").rename(tmp_path / "data")

    monkeypatch.setattr(pool, "run", run_without_the_users_files)
    monkeypatch.setattr(cluster, "LocalPool", lambda most: pool)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "data"))
    (tmp_path / "data").mkdir()
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", **local
    ) as made:
        yield made.scheduler_address


def test_a_map_reaches_the_workers_and_the_run_keeps_its_name(run_plan, plan, scheduler, tmp_path):
    Path("data/maps.yaml").write_text("rooms: |-\n  ..#\n  ...\n")
    name = f"{tmp_path}/data/maps.yaml:rooms"
    plan('["mlp", "gru"]\nseeds = 2', '["mlp"]\nseeds = 1')
    plan('"MemoryChain-Easy"', '"LifelongPathfinding-Easy"')
    plan("length = 2", f'map = "{name}", max_steps = 4')
    status, text = run_plan("--cluster", scheduler)
    assert status == 0, text
    (config,) = Path("out").rglob("config.json")
    assert json.loads(config.read_text())["run"]["dials"]["map"] == name


def test_a_dataset_reaches_the_workers_unless_it_is_too_large(
    run_plan, plan, scheduler, monkeypatch
):
    dataset = write_dataset("memenvs/MemoryChain-Easy-v0", "solver", 4, dials={"length": 2})
    plan('["mlp", "gru"]\nseeds = 2', '["mlp"]\nseeds = 1\nalgo = "imitation"')
    plan("n_steps = 8", f'dataset = "{dataset.id}"')
    status, text = run_plan("--cluster", scheduler)
    assert status == 0 and len(read_runs("out")) == 1, text
    monkeypatch.setattr(cluster, "MAX_DATA_BYTES", 100)
    status, text = run_plan("--cluster", scheduler, out="again")
    assert status != 0 and f"{dataset.id} is too large to send" in text


def test_a_client_that_is_killed_leaves_no_training_process(plan):
    def trainers():
        children = psutil.Process().children()
        mine = [c for c in children if c not in before and c.pid != client.pid]
        return [child for child in mine if child.status() != psutil.STATUS_ZOMBIE]

    def wait_until(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    before = psutil.Process().children()
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    one = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp://"}
    with distributed.LocalCluster(worker_dashboard_address="127.0.0.1:0", **one, **local) as found:
        words = ["benchmark", "plan.toml", "--out", "out", "--cluster", found.scheduler_address]
        with subprocess.Popen([sys.executable, "-m", "memenvs", *words]) as client:
            try:
                wait_until(trainers)
            finally:
                client.kill()
        wait_until(lambda: not trainers())


def test_equal_paths_on_two_windows_drives_get_two_places():
    from pathlib import PurePosixPath, PureWindowsPath

    from memenvs.baselines.benchmark.cluster import _relative

    paths = [*map(PureWindowsPath, ["C:/a/b.py", "D:/a/b.py", "//host/data/b.py"])]
    places = map(_relative, [*paths, PurePosixPath("/a/b.py")])
    assert list(places) == ["C/a/b.py", "D/a/b.py", "host/data/b.py", "a/b.py"]
