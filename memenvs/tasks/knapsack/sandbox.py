"""Where a model's Python runs, in a forked process too.

Between blocks, the variables exist only as a snapshot. So an episode can be copied and pickled,
and a block that breaks a limit, after which Monty vouches for nothing, is simply not kept.

Monty starts its threads once in a process, and a fork loses them. A forked child would wait for
them for ever, so it runs its interpreter in a new process instead.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from memenvs.support.checks import require
from memenvs.tasks.knapsack import interpreter
from memenvs.tasks.knapsack.interpreter import TOOL_ERRORS, Answer, Ask, Block, Outcome, send
from memenvs.tasks.knapsack.missing import explained

_running: weakref.WeakSet[Sandbox] = weakref.WeakSet()
_threads_lost = False


class Sandbox:
    """One worker process, started on first use. A copy or a fork starts its own."""

    def __init__(self, seconds: float, calls: int) -> None:
        require("language", "pydantic_monty")
        self.seconds = seconds
        self.calls = calls
        self._interpreter: interpreter.Interpreter | _Relay | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Sandbox, (self.seconds, self.calls)

    def run(
        self, code: str, tools: Mapping[str, Callable[..., Any]], snapshot: bytes | None, seed: int
    ) -> Outcome:
        """Run a block on the variables of `snapshot`, or on none. `seed` starts its `random`."""

        def ask(name: str, positional: list[Any], named: dict[str, Any]) -> Answer:
            try:
                return None, tools[name](*positional, **named)
            except tuple(TOOL_ERRORS.values()) as error:
                kinds = (key for key, kind in TOOL_ERRORS.items() if isinstance(error, kind))
                return next(kinds), str(error)

        if self._interpreter is None:
            kind = _Relay if _threads_lost else interpreter.Interpreter
            self._interpreter = kind(self.seconds, self.calls)
            self._stop = weakref.finalize(self, self._interpreter.close)
            _running.add(self)
        try:
            outcome = self._interpreter.run(Block(code, list(tools), snapshot, seed), ask)
        except BaseException:  # such as Ctrl-C, which leaves the block half run
            self.close()
            raise
        return explained(outcome, code)

    def close(self) -> None:
        if self._interpreter is not None:
            self._interpreter = None
            self._stop()


class _Relay:
    """An `Interpreter` in a new process."""

    def __init__(self, seconds: float, calls: int) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", interpreter.__file__, str(seconds), str(calls)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )

    def run(self, block: Block, ask: Ask) -> Outcome:
        send(self._process.stdin, tuple(block))
        while isinstance(message := pickle.load(self._process.stdout), list):
            send(self._process.stdin, ask(*message))
        return Outcome(*message)

    def close(self) -> None:
        # A later fork may hold the pipes open, so closing them would not end the process.
        with contextlib.suppress(OSError), self._process.stdin:
            send(self._process.stdin, None)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()


def _after_fork() -> None:
    """The parent's workers stay the parent's: the child must neither use nor end them."""
    global _threads_lost
    _threads_lost = "pydantic_monty" in sys.modules
    for sandbox in _running:
        if sandbox._interpreter is not None:
            sandbox._stop.detach()
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(sandbox._interpreter))  # never freed
            sandbox._interpreter = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
