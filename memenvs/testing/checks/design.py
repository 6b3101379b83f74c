"""Checks of the task itself, which need a solver or a list of dials from the caller."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterator

from memenvs.testing.listings import literal
from memenvs.testing.scripts import Env, Fault, NotApplicable, Subject, Trace, describe

_LEVELS = 300
_FORGETFUL_LEVELS = 30


def variants(subject: Subject) -> Iterator[Subject]:
    """The subject with each of its dials turned."""
    for name, value in subject.dials.items():
        yield dataclasses.replace(
            subject,
            make_env=functools.partial(subject.make_env, **{name: value}),
            source=f"lambda: make_env({name}={literal(value)})",
            steps=max(1, subject.steps // 4),
            solver=None,
            dials={},
        )


def dials(subject: Subject, traces: list[Trace]) -> None:
    if not subject.dials:
        raise NotApplicable("no dials were given")
    for (name, value), turned in zip(subject.dials.items(), variants(subject), strict=True):
        if all(turned.record(trace.calls).snapshots == trace.snapshots for trace in traces):
            calls = sum(len(trace.calls) for trace in traces)
            raise Fault(f"{name}={value!r} changes nothing in {calls:,} calls")


def winnable(subject: Subject, traces: list[Trace]) -> None:
    if subject.solver is None:
        raise NotApplicable("no solver was given")
    with subject.fresh() as env:
        limit = subject.spent + 10 * subject.steps
        for seed in range(_LEVELS):
            try:
                problem = "" if _wins(subject, env, seed) else "does not win"
            except Exception as error:
                problem = f"meets {describe(error)} on"
            if problem:
                raise Fault(
                    f"the solver {problem} the level of seed {seed}", code=_replay(subject, seed)
                )
            if subject.spent > limit:
                return


def needs_memory(subject: Subject, traces: list[Trace]) -> None:
    if not subject.needs_memory:
        raise NotApplicable("needs_memory=True was not given")
    with subject.fresh() as env:
        won = False
        with contextlib.suppress(Exception):  # a solver that starts mid-episode may be at a loss
            won = all(_wins(subject, env, s, forgetful=True) for s in range(_FORGETFUL_LEVELS))
    if won:
        raise Fault(
            f"reset before every step, the solver still wins {_FORGETFUL_LEVELS} levels of "
            f"{_FORGETFUL_LEVELS}: the current observation gives the answer away"
        )


def _wins(subject: Subject, env: Env, seed: int, forgetful: bool = False) -> bool:
    observation, info = env.reset(seed=seed)
    total = 0.0
    for step in range(max(100_000, subject.steps)):
        if forgetful or not step:
            subject.solver.reset()
        observation, reward, terminated, truncated, info = env.step(subject.solver.act(observation))
        total += float(reward)
        subject.spent += 1
        if terminated or truncated:
            return bool(info.get("is_success", total > 0))
    return False


def _replay(subject: Subject, seed: int) -> str:
    return (
        f"env = {subject.source}()\n"
        f"observation, info = env.reset(seed={seed})\n"
        "solver.reset()\n"
        "total, over = 0, False\n"
        "while not over:\n"
        "    observation, reward, terminated, truncated, info = env.step(solver.act(observation))\n"
        "    total, over = total + reward, terminated or truncated\n"
        'assert info.get("is_success", total > 0)'
    )
