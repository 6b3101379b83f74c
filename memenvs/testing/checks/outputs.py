"""Checks of what reset and step return."""

from __future__ import annotations

import contextlib
import math
import numbers
from typing import Any

import numpy as np
from gymnasium import spaces

from memenvs.testing.scripts import (
    Fault,
    NotApplicable,
    NothingToCheck,
    Subject,
    Trace,
    describe,
    perform,
)
from memenvs.testing.snapshots import Snapshot, form


def crash(subject: Subject, trace: Trace) -> None:
    if trace.error is not None:
        raise Fault(f"{trace.calls[-1].method} raised {describe(trace.error)}")
    if len(trace.calls) < 30:
        env = subject.make_env()
        for _, call in trace:
            perform(env, call)
        try:
            env.close()
            env.close()
        except Exception as error:
            raise Fault(f"calling close twice afterwards raised {describe(error)}") from error


def step_types(subject: Subject, trace: Trace) -> None:
    with subject.fresh() as env:
        for index, call in trace:
            for name, value in (perform(env, call) or {}).items():
                if name == "reward":
                    number = isinstance(value, numbers.Real) or np.shape(value) == ()
                    if value is None or not number or not math.isfinite(value):
                        raise Fault(f"reward is {value!r:.80}, not a finite number", index)
                elif name == "info" and not isinstance(value, dict):
                    raise Fault(f"info is {value!r:.80}, not a dict", index)
                elif name in ("terminated", "truncated") and type(value) not in (bool, np.bool_):
                    raise Fault(f"{name} is {value!r:.80}, not a bool", index)


def observation_space(subject: Subject, trace: Trace) -> None:
    with subject.fresh() as env:
        space = env.observation_space
        for index, call in trace:
            result = perform(env, call)
            if result and (problem := _misfit(space, result["observation"], "observation")):
                raise Fault(f"after {call.method}, {problem}", index)


def action_space(subject: Subject, trace: Trace) -> None:
    with subject.fresh() as env:
        for index, call in enumerate(trace.calls):
            if call.method == "step" and not env.action_space.contains(call.argument):
                space = f"{env.action_space!r:.200}"
                raise Fault(f"{call.argument!r:.80} is needed, but is not in {space}", index)


def reset_matches_step(subject: Subject, trace: Trace) -> None:
    first: dict[str, str] = {}
    for index, result in trace.results():
        method = trace.calls[index].method
        first.setdefault(method, _layout(result["observation"]))
        if len(first) == 2:
            varies = False
            with subject.fresh() as env, contextlib.suppress(NotImplementedError):  # a custom space
                varies = not env.observation_space.is_np_flattenable
            if varies:
                raise NotApplicable("its observations may vary in form")
            if first["reset"] != first["step"]:
                given = f"reset gives {first['reset']:.200}, but step gives {first['step']:.200}"
                raise Fault(f"{given}; build both with one function", index)
            return
    raise NothingToCheck("no step returned")


def info_types(subject: Subject, trace: Trace) -> None:
    _compare_info_types(trace, at_reset=False)


def reset_info_types(subject: Subject, trace: Trace) -> None:
    _compare_info_types(trace, at_reset=True)


def _misfit(space: spaces.Space[Any], value: Any, path: str) -> str:
    """Why the value is not exactly of the space, or ""."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        named = space.spaces if isinstance(space, spaces.Dict) else dict(enumerate(space.spaces))
        try:
            parts = [(part, value[key], f"{path}[{key!r}]") for key, part in named.items()]
        except (LookupError, TypeError):
            parts = []
        if problem := next(filter(None, (_misfit(*part) for part in parts)), ""):
            return problem
    elif isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        if not isinstance(value, np.ndarray) and not (
            isinstance(value, np.generic) and not space.shape
        ):
            return f"{path} is a {type(value).__name__}, but the space declares an array"
        if value.dtype != space.dtype:
            return f"{path} has dtype {value.dtype}, but the space declares {space.dtype}"
        if value.shape != space.shape:
            return f"{path} has shape {value.shape}, but the space declares {space.shape}"
        if isinstance(space, spaces.Box):
            inside = (value >= space.low) & (value <= space.high)
            if inside.all():
                return ""
            place = tuple(np.argwhere(np.atleast_1d(~inside))[0].tolist())[: value.ndim]
            bounds = f"{space.low[place]} to {space.high[place]}"
            return (
                f"{path}{list(place)} is {np.asarray(value)[place]}, outside the space's {bounds}"
            )
    return "" if space.contains(value) else f"{path} is {value!r:.200}, not in {space!r:.200}"


def _layout(snapshot: Snapshot) -> str:
    if snapshot[0] == "dict":
        return "{" + ", ".join(f"{key}: {_layout(part)}" for key, part in snapshot[1]) + "}"
    if snapshot[0] in ("list", "tuple"):
        return f"{snapshot[0]}({', '.join(map(_layout, snapshot[1]))})"
    return _kind(snapshot)


def _kind(snapshot: Snapshot) -> str:
    """The form, with Python's scalars and NumPy's taken as one."""
    name = form(snapshot)
    return name if snapshot[0] == "array" else name.removeprefix("u").rstrip("0123456789_")


def _compare_info_types(trace: Trace, at_reset: bool) -> None:
    """With `at_reset`, only an integer from reset against a float from step; otherwise the rest."""
    seen: dict[str, set[tuple[str, str]]] = {}
    for index, result in trace.results():
        method = trace.calls[index].method
        pending = [("info", result["info"])]
        while pending:
            path, snapshot = pending.pop()
            if snapshot[0] == "dict":
                pending += [(f"{path}[{key!r}]", part) for key, part in snapshot[1]]
            now = (method, _kind(snapshot))
            kinds = seen.setdefault(path, set())
            for before in () if now in kinds else sorted(kinds):
                placeholder = {before, now} == {("reset", "int"), ("step", "float")}
                if before[1] != now[1] and placeholder == at_reset:
                    raise Fault(
                        f"{path} is {before[1]} from {before[0]}, then {now[1]} from {method}; "
                        "a vector environment casts every value to the type of the first",
                        index,
                    )
            kinds.add(now)
    if len(seen) < 2:
        raise NothingToCheck("info is always empty")
