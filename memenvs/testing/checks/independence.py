"""Checks that an episode depends on its seed and actions, and on nothing else."""

from __future__ import annotations

import contextlib
import copy
import pickle
from collections.abc import Callable

from gymnasium.utils import EzPickle

from memenvs.testing.scripts import (
    Call,
    Env,
    Fault,
    NotApplicable,
    NothingToCheck,
    Subject,
    Trace,
    describe,
    ended,
    global_states,
    globals_kept,
    perform,
    seed_globals,
)
from memenvs.testing.snapshots import difference, freeze, scribble
from memenvs.testing.teams import JointEnv

_LEAD = 8  # calls that an original makes before its copy does
_CLOSE_WATCH = 30  # calls during which a second environment acts at every turn


def seeding(subject: Subject, trace: Trace) -> None:
    with subject.fresh() as env:
        for index, call in trace:
            trace.expect(index, perform(env, call), "two new environments disagree on equal calls")


def global_random(subject: Subject, trace: Trace) -> None:
    seed_globals(1)
    before = global_states()
    with subject.fresh(global_seed=1) as env:
        for index, call in trace:
            story = "the episode changes with the seed of a global generator; use self.np_random"
            trace.expect(index, perform(env, call), story)
        for name, state in global_states().items():
            if name in before and freeze(state) != freeze(before[name]):
                raise Fault(f"the global generator of {name} is reseeded or drawn from")


def leftover_state(subject: Subject, trace: Trace) -> None:
    seeded = [i for i, call in trace if call.method == "reset" and call.argument is not None]
    spans = list(zip(seeded, [*seeded[1:], len(trace.snapshots)], strict=False))[1:]
    if not spans:
        raise NothingToCheck("no script had a second seeded reset; raise steps")
    for start, end in spans[:2] + spans[2:][-3:]:
        with subject.fresh() as env:
            for index in range(start, end):
                story = "after a seeded reset, a new environment differs from a used one"
                trace.expect(index, perform(env, trace.calls[index]), story)


def reused_buffers(subject: Subject, trace: Trace) -> None:
    with subject.fresh() as env:
        kept = [perform(env, call) for _, call in trace]
        for result, snapshot in zip(kept, trace.snapshots, strict=True):
            if snapshot is not None and (now := freeze(result)) != snapshot:
                story = "a later call overwrote what an earlier one returned; return copies"
                raise Fault(f"{story}: {difference(now, snapshot)}")


def exposed_state(subject: Subject, trace: Trace) -> None:
    with subject.fresh() as env:
        for index, call in trace:
            action = copy.deepcopy(call.argument)
            result = perform(env, call, action)
            if freeze(action) != freeze(call.argument):
                raise Fault("step changed the caller's action in place", index)
            story = "writing to an earlier observation, info or action changed the environment"
            trace.expect(index, result, story)
            scribble([result, action])


def isolation(subject: Subject, trace: Trace) -> None:
    steps = [call for _, call in trace if call.method == "step"][::-1]
    with subject.fresh() as other, subject.fresh() as env:
        playing = False
        for index, call in trace:
            story = "using a second environment changed this one; they share state"
            trace.expect(index, perform(env, call), story)
            if index < _CLOSE_WATCH or index % 16 == 0:
                going_on = playing and steps and index % 7
                own = steps[index % len(steps)] if going_on else Call("reset", 10_000 + index)
                with globals_kept(), contextlib.suppress(Exception):
                    playing = False
                    playing = not ended(perform(other, own) or {})


def copying(subject: Subject, trace: Trace) -> None:
    _follow_copies(subject, trace, copy.deepcopy, "copy.deepcopy")


def pickling(subject: Subject, trace: Trace) -> None:
    def through_pickle(env: Env) -> Env:
        dumps = pickle.dumps
        if "<locals>" in type(env.unwrapped).__qualname__:  # defined in a test: not its fault
            import cloudpickle  # type: ignore[import-untyped]

            dumps = cloudpickle.dumps
        restored: Env = pickle.loads(dumps(env))
        return restored

    _follow_copies(subject, trace, through_pickle, "pickle")


def _follow_copies(subject: Subject, trace: Trace, clone: Callable[[Env], Env], name: str) -> None:
    """At each fork, let the original run ahead, then play on with the copy."""
    if not any(call.method == "fork" for _, call in trace):
        raise NothingToCheck("no script got as far as a copy")
    with subject.fresh() as env, contextlib.ExitStack() as copies:
        for index, call in trace:
            if call.method != "fork":
                try:
                    result = perform(env, call)
                except Exception as error:
                    raise Fault(f"after {name}, the copy raised {describe(error)}", index) from None
                trace.expect(index, result, f"after {name}, the copy plays another game")
                continue
            with globals_kept():
                if env.render_mode in ("rgb_array", "ansi"):
                    with contextlib.suppress(Exception):  # the "render" check reports that
                        env.render()
            try:
                twin = clone(env)
            except Exception as error:
                raise Fault(f"{name} raised {describe(error)}", index) from None
            copies.callback(twin.close)
            inner = (env.team if isinstance(env, JointEnv) else env).unwrapped
            if type(inner).__getstate__ is EzPickle.__getstate__:
                raise NotApplicable(
                    "it inherits EzPickle, whose copies are made anew by the constructor and so "
                    "lose the episode by design"
                )
            with globals_kept():
                for ahead in range(index + 1, min(index + 1 + _LEAD, len(trace.snapshots))):
                    story = f"{name} changed the original"
                    trace.expect(ahead, perform(env, trace.calls[ahead]), story)
            env = twin
