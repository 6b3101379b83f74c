"""A script is a list of calls. Checks replay it in different ways and compare what comes back."""

from __future__ import annotations

import contextlib
import copy
import random
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np

from memenvs.testing.snapshots import Snapshot, difference, freeze

Env: TypeAlias = gym.Env[Any, Any]
Result: TypeAlias = dict[str, Any]  # what reset or step returned, by name
_NAMES = {
    "reset": ("observation", "info"),
    "step": ("observation", "reward", "terminated", "truncated", "info"),
}
_COST_OF_MAKING = 30  # in calls, for the shrinker's budget


class Call(NamedTuple):
    """ "reset" with a seed, "step" with an action, or "fork": where copies and frames are made."""

    method: str
    argument: Any = None


FORK = Call("fork")


class Fault(Exception):
    """A check failed; at this call of the script, if that is known."""

    def __init__(self, message: str, index: int | None = None, code: str = "") -> None:
        super().__init__(message)
        self.index = index
        self.code = code  # a reproduction, from a check that replays no script


class NotApplicable(Exception):
    """A check cannot run on this environment, for the reason given."""


class NothingToCheck(NotApplicable):
    """One script gave a check nothing to look at. If all do, it is skipped and not passed."""


@dataclass
class Trace:
    """A script as it was played on a fresh environment, and what each call returned."""

    calls: list[Call] = field(default_factory=list)
    snapshots: list[Snapshot | None] = field(default_factory=list)  # None for a fork
    error: Exception | None = None  # raised by the last call, which then has no snapshot
    guided: bool = False  # played by the solver

    def __iter__(self) -> Iterator[tuple[int, Call]]:
        """The calls that returned, with their places."""
        return enumerate(self.calls[: len(self.snapshots)])

    def results(self) -> Iterator[tuple[int, dict[str, Snapshot]]]:
        """The snapshot of each part of what every reset and step returned."""
        for index, snapshot in enumerate(self.snapshots):
            if snapshot is not None:
                yield index, dict(snapshot[1])

    def play(self, env: Env, call: Call) -> Result | None:
        """Make a call and record it. None for a fork, and for a call that raised."""
        self.calls.append(call)
        try:
            result = perform(env, call)
        except Exception as error:
            self.error = error
            return None
        self.snapshots.append(None if result is None else freeze(result))
        return result

    def expect(self, index: int, result: Result | None, story: str) -> None:
        """Raise Fault unless a replay gave what this trace holds."""
        expected = self.snapshots[index]
        if expected is not None and (got := freeze(result)) != expected:
            raise Fault(f"{story}: {difference(got, expected)}", index)


@dataclass
class Subject:
    """The environment under test, and what the caller knows about it."""

    make_env: Callable[..., Env]
    source: str = "make_env"  # how a reproduction spells `make_env`
    max_return: float | None = None
    solver: Any = None
    needs_memory: bool = False
    dials: dict[str, Any] = field(default_factory=dict)
    actions: Sequence[Any] = ()
    fingerprint: str | None = None
    steps: int = 0
    seed: int = 0
    spent: int = 0
    resources: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    workers: list[Any] = field(default_factory=list)

    @contextlib.contextmanager
    def fresh(self, global_seed: int = 0) -> Iterator[Env]:
        """A new environment. The global generators are pinned, so that only one check sees them."""
        self.spent += _COST_OF_MAKING
        seed_globals(global_seed)
        env = self.make_env()
        try:
            yield env
        finally:
            with contextlib.suppress(Exception):  # the "crash" check reports a failing close
                env.close()

    def record(self, calls: Iterable[Call]) -> Trace:
        """Play a script, leaving out steps that fall outside an episode."""
        trace = Trace()
        playing = False
        with self.fresh() as env:
            for call in calls:
                if call.method == "step" and not playing:
                    continue
                result = trace.play(env, call)
                if trace.error:
                    break
                playing = playing if result is None else not ended(result)
        self.spent += len(trace.calls)
        return trace


def perform(env: Env, call: Call, action: Any = None) -> Result | None:
    """Make one call. The environment gets its own copy of the action, unless one is given."""
    if call.method == "fork":
        return None
    returned: Any
    if call.method == "reset":
        returned = env.reset(seed=call.argument)
    elif action is not None:
        returned = env.step(action)
    else:
        plain = isinstance(call.argument, int | str)
        returned = env.step(call.argument if plain else copy.deepcopy(call.argument))
    names = _NAMES[call.method]
    if not isinstance(returned, tuple) or len(returned) != len(names):
        raise TypeError(f"{call.method} must return ({', '.join(names)}), not {returned!r:.80}")
    return dict(zip(names, returned, strict=True))


def ended(result: Result) -> bool:
    return bool(np.any(result.get("terminated")) or np.any(result.get("truncated")))


def describe(error: BaseException) -> str:
    words = " ".join(str(error).split())
    for frame in traceback.extract_tb(error.__traceback__)[-1:] if not words else ():
        words = f"`{frame.line}` ({frame.filename}, line {frame.lineno})"  # a bare assert
    return f"{type(error).__name__}: {words:.300}"


def layers(env: Env) -> Iterator[Env]:
    """An environment's wrappers from the outside in, and then itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def global_states() -> dict[str, Any]:
    """The state of each global random generator, by the name of its module."""
    states = {"random": random.getstate(), "numpy.random": np.random.get_state()}  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy()
    return states


def seed_globals(seed: int) -> None:
    unlikely = 2_718_281_828 + seed  # so that an environment's own reseeding shows
    random.seed(unlikely)
    np.random.seed(unlikely)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(unlikely)


@contextlib.contextmanager
def globals_kept() -> Iterator[None]:
    """Put the global generators back afterwards."""
    states = global_states()
    try:
        yield
    finally:
        random.setstate(states["random"])
        np.random.set_state(states["numpy.random"])  # noqa: NPY002
        if "torch" in states:
            torch = sys.modules["torch"]
            torch.set_rng_state(torch.from_numpy(states["torch"]))
