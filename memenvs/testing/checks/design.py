"""Checks of the task itself, which need a solver or a list of dials from the caller."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple

from memenvs.testing.listings import literal
from memenvs.testing.scripts import Env, Fault, NotApplicable, Subject, Trace, describe
from memenvs.testing.snapshots import Snapshot, freeze

_LEVELS = 300
_FORGETFUL_LEVELS = 30
_LEAK_LEVELS = 60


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


def info_leak(subject: Subject, traces: list[Trace]) -> None:
    """Look for an entry of `info` that turns a forgetful solver's move into the solver's own."""
    if not subject.needs_memory:
        raise NotApplicable("needs_memory=True was not given")
    turns = list(_turns(subject))
    keys = sorted({key for turn in turns for key in turn.info})
    if not turns or turns[-1].seed + 1 < _LEAK_LEVELS // 3:
        raise NotApplicable(f"it needs {_LEAK_LEVELS // 3} whole episodes; raise steps")
    if _predicts(turns, None):
        raise NotApplicable("the observation alone gives the solver's moves")
    for key in keys:
        if _predicts(turns, key):
            raise Fault(
                f"the current observation and info[{key!r}] give the solver's moves, on unseen "
                "levels too, so a player that reads it needs no memory"
            )


class _Turn(NamedTuple):
    seed: int
    info: dict[str, Snapshot]
    move: Snapshot
    forgetful_move: Snapshot | None


def _turns(subject: Subject) -> Iterator[_Turn]:
    """The solver's turns in whole episodes."""
    solver, left = subject.solver, subject.steps
    with subject.fresh() as env:
        for seed in range(_LEAK_LEVELS):
            observation, info = env.reset(seed=seed)
            solver.reset()
            played, over = [], False
            while not over:
                if (left := left - 1) < 0:
                    return
                seen, told = copy.deepcopy(observation), dict(freeze(dict(info))[1])
                action = solver.act(observation)
                played.append((seen, told, freeze(action)))
                observation, _, terminated, truncated, info = env.step(action)
                over = terminated or truncated
            for seen, told, move in played:
                forgetful_move = None
                with contextlib.suppress(Exception):  # mid-episode it may be at a loss
                    solver.reset()
                    forgetful_move = freeze(solver.act(seen))
                yield _Turn(seed, told, move, forgetful_move)


def _predicts(turns: list[_Turn], key: str | None) -> bool:
    """Whether a table of the earlier levels never errs, and covers most of the later turns."""
    levels = turns[-1].seed + 1
    table: dict[tuple[Snapshot | None, Snapshot | None], Snapshot] = {}
    needed = known = 0
    for turn in turns:
        situation = turn.forgetful_move, None if key is None else turn.info.get(key)
        if 2 * turn.seed >= levels and turn.move != turn.forgetful_move:
            needed += 1
            known += situation in table
        if table.setdefault(situation, turn.move) != turn.move:
            return False
    return known >= 0.9 * needed > 0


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
