"""Checks that need other processes."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import subprocess
import sys
import warnings
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from memenvs.testing.listings import with_imports
from memenvs.testing.scripts import Fault, NotApplicable, Subject, Trace, describe
from memenvs.testing.snapshots import difference, freeze

# With this process that makes four, which all order a set of two alike one time in eight.
_HASH_SEEDS = (1, 2, 3)
_MOST_CALLS = 400
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    f"from {__name__} import serve; serve()"
)


def hash_seed(subject: Subject, trace: Trace) -> None:
    calls = [call for _, call in trace][:_MOST_CALLS]
    if not subject.workers:
        _start_workers(subject)
    for worker in subject.workers:
        _send(worker, calls)
    replies = [_receive(worker) for worker in subject.workers]
    subject.spent += len(calls) * len(replies)
    for index in range(len(calls)):
        for seed, snapshots in zip(_HASH_SEEDS, replies, strict=True):
            story = f"with PYTHONHASHSEED={seed} the episode differs; does a set's order decide it?"
            if index >= len(snapshots):
                raise Fault(f"{story} It ended or raised early", index)
            got, expected = snapshots[index], trace.snapshots[index]
            if expected is not None and got != expected:
                raise Fault(f"{story} There, {difference(got, expected)}", index)


def serve() -> None:
    """A worker's loop: build the environment, then answer each script with its snapshots."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the environment may print
    warnings.simplefilter("ignore")
    subject, problem = None, ""
    for recipe in pickle.load(sys.stdin.buffer):
        try:
            maker = pickle.loads(recipe)
            maker().close()
        except Exception as error:
            problem = problem or describe(error)
        else:
            subject, problem = Subject(maker), ""
            break
    answer: Any = problem
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(answer, replies)
            replies.flush()
            calls = pickle.load(sys.stdin.buffer)
            answer = subject and subject.record(calls).snapshots


def _start_workers(subject: Subject) -> None:
    import cloudpickle  # type: ignore[import-untyped]

    with subject.fresh() as env:  # the spec serves where an id was registered in this process only
        makers = [subject.make_env, *([functools.partial(gym.make, env.spec)] if env.spec else [])]
    recipes, problem = [], ""
    for maker in makers:
        try:
            recipes.append(cloudpickle.dumps(maker))
        except Exception as error:
            problem = describe(error)
    if not recipes:
        raise NotApplicable(f"make_env cannot be sent to another process: {problem}")
    workers = []
    for seed in _HASH_SEEDS:
        worker = subprocess.Popen(
            [sys.executable, "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONHASHSEED": str(seed)},
        )
        subject.resources.callback(_stop, worker)
        _send(worker, sys.path)
        workers.append(worker)
    for worker in workers:
        _send(worker, recipes)
    for problem in map(_receive, workers):
        if problem:
            raise NotApplicable(f"make_env does not work in a new process: {problem}")
    subject.workers += workers


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        worker.communicate(timeout=5)  # closing its input lets it end, and close what it started
    worker.kill()
    worker.wait()


def _send(worker: Any, message: Any) -> None:
    try:
        pickle.dump(message, worker.stdin)
        worker.stdin.flush()
    except OSError:
        raise NotApplicable("a second Python process ended early") from None


def _receive(worker: Any) -> Any:
    try:
        return pickle.load(worker.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise NotApplicable("a second Python process ended early") from None


def async_text(subject: Subject, traces: list[Trace]) -> None:
    with subject.fresh() as env:
        if not _has_text(env.observation_space):
            raise NotApplicable("no observation is Text")
        expected = env.reset(seed=0)[0]
        try:
            gym.vector.utils.create_shared_memory(env.observation_space)
        except Exception:
            return  # refusing is right; wrong values are not
    envs = gym.vector.AsyncVectorEnv([subject.make_env], shared_memory=True)
    try:
        got = next(gym.vector.utils.iterate(envs.observation_space, envs.reset(seed=0)[0]))
    finally:
        envs.close()
    if _texts(got) != _texts(expected):
        code = (
            f"envs = gym.vector.AsyncVectorEnv([{subject.source}], shared_memory=True)\n"
            "batch = envs.reset(seed=0)[0]\n"
            "envs.close()\n"
            "got = next(gym.vector.utils.iterate(envs.observation_space, batch))\n"
            f"np.testing.assert_equal(got, ({subject.source})().reset(seed=0)[0])"
        )
        wrong = difference(freeze(_texts(got)), freeze(_texts(expected)), "text")
        raise Fault(
            f"AsyncVectorEnv's shared memory silently gives wrong text ({wrong}); tell users to "
            "pass shared_memory=False, or use a space that refuses it",
            code=with_imports(code),
        )


def _has_text(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return any(map(_has_text, space.values() if isinstance(space, spaces.Dict) else space))
    return isinstance(space, spaces.Text)


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        return [text for part in value for text in _texts(part)]
    return [value] if isinstance(value, str) else []
