"""A digest of fixed episodes, which changes when the rules do.

Users store it, so how it is made must never change: it takes nothing from the search, from
Gymnasium's samplers or from NumPy's.
"""

from __future__ import annotations

import hashlib
import random
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from memenvs.testing.scripts import Fault, NotApplicable, Subject, Trace

_EPISODES, _STEPS = 10, 60


def fingerprint(subject: Subject, traces: list[Trace]) -> None:
    try:
        found = _digest(subject)
    except Exception:
        if subject.fingerprint is None:
            raise NotApplicable("no fingerprint was given") from None
        raise
    if subject.fingerprint is None:
        raise NotApplicable(f"no fingerprint was given; these rules have {found!r}")
    if found != subject.fingerprint.strip().lower():
        raise Fault(
            f"fixed episodes now give {found!r}, not {subject.fingerprint!r:.40}; "
            "changed rules need a new version of the id"
        )


def _digest(subject: Subject) -> str:
    digest = hashlib.sha256()
    uniform = random.Random(0).random  # the one sequence that Python promises to keep
    examples = subject.actions
    with subject.fresh() as env:
        for seed in range(_EPISODES):
            digest.update(_plain(env.reset(seed=seed)[0]))
            for _ in range(_STEPS):
                if examples:
                    action = examples[int(uniform() * len(examples))]
                else:
                    action = _action(env.action_space, uniform)
                observation, reward, terminated, truncated, _ = env.step(action)
                digest.update(_plain([observation, reward, terminated, truncated]))
                if terminated or truncated:
                    break
    return digest.hexdigest()[:16]


def _action(space: spaces.Space[Any], uniform: Callable[[], float]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _action(space[key], uniform) for key in sorted(space.keys(), key=str)}
    if isinstance(space, spaces.Tuple):
        return tuple(_action(part, uniform) for part in space)
    if isinstance(space, spaces.Discrete):
        return int(space.start) + int(uniform() * space.n)
    if not isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        raise NotApplicable(f"for {type(space).__name__} actions it needs examples, as actions=")
    shares = np.reshape([uniform() for _ in np.ndindex(space.shape)], space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        return (space.start + np.floor(shares * space.nvec)).astype(space.dtype)
    if isinstance(space, spaces.MultiBinary):
        return (shares < 0.5).astype(np.int8)
    low = np.where(space.bounded_below, space.low, np.minimum(space.high, 1) - 2.0).astype(float)
    high = np.where(space.bounded_above, space.high, low + 2).astype(float)
    return np.asarray(low + shares * (high - low)).astype(space.dtype)


def _plain(value: Any) -> bytes:
    """Numbers are rounded, since their last bits differ between machines."""
    if isinstance(value, Mapping):
        value = [[str(key), value[key]] for key in sorted(value, key=str)]
    if isinstance(value, list | tuple):
        return b"[%b]" % b",".join(map(_plain, value))
    if isinstance(value, str):
        return value.encode(errors="replace")
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf":
        return b"?"
    return bytes((np.round(numbers.astype(float), 3) + 0.0).astype("<f4").tobytes())
