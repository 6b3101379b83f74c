"""`reproduce`: run one check on calls that you make yourself."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any

from memenvs.testing.catalogue import CHECKS, checked_names
from memenvs.testing.scripts import FORK, Call, Env, NotApplicable, Subject
from memenvs.testing.search import session
from memenvs.testing.shrinking import attempt


class Recorder:
    """Passes calls to a real environment, `env`, and lists them for the check to replay."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.calls: list[Call] = []

    def reset(self, *, seed: int | None = None) -> Any:
        self.calls.append(Call("reset", seed))
        return self.env.reset(seed=seed)

    def step(self, action: Any) -> Any:
        self.calls.append(Call("step", copy.deepcopy(action)))
        return self.env.step(copy.deepcopy(action))

    def copy(self) -> None:
        """Mark where the "copy", "pickle" or "render" check does what it is named for."""
        self.calls.append(FORK)

    pickle = render = copy


@contextlib.contextmanager
def reproduce(
    make_env: Callable[..., Env], check: str, *, max_return: float | None = None
) -> Iterator[Recorder]:
    """Yield an environment to play; at the end, raise AssertionError if that play fails the check.

    Calls return what the real environment returns, and its exceptions come with their traceback.
    """
    __tracebackhide__ = True
    replay = CHECKS[checked_names(check)[0]].replay
    if replay is None:
        raise ValueError(f"{check} replays no script; run check_env(make_env, only={check!r})")
    subject = Subject(make_env, max_return=max_return)
    with session(subject):
        with subject.fresh() as env:
            recorder = Recorder(env)
            yield recorder
        trace = subject.record(recorder.calls)
        try:
            fault = attempt(replay, subject, trace)
        except NotApplicable as reason:
            raise ValueError(f"{check} cannot run: {reason}") from None
    if fault:
        raise AssertionError(f"{check}: {fault}")
