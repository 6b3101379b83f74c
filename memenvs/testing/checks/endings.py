"""How episodes end: time limits, and what a native vector environment does next."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from memenvs.testing.checks.tasks import batch_of
from memenvs.testing.listings import with_imports
from memenvs.testing.scripts import (
    Env,
    Fault,
    NotApplicable,
    NothingToCheck,
    Subject,
    Trace,
    ended,
    layers,
    perform,
)
from memenvs.testing.snapshots import Snapshot, freeze, thaw
from memenvs.testing.teams import JointEnv

_LIMIT_NAMES = (
    "max_steps",
    "max_episode_steps",
    "max_episode_length",
    "max_cycles",
    "time_limit",
    "horizon",
)
_WRAPPED = "TimeLimit's max_episode_steps"
_TRUE = {("bool", True), ("bool", "True"), ("bool_", "True")}
_PILE = 5  # episodes that must end at one length before it looks like a time limit


class _Episode(NamedTuple):
    start: int  # the place of its reset in the script
    steps: list[int]
    results: list[dict[str, Snapshot]]  # of its steps

    def ends(self, how: str) -> bool:
        return bool(self.results) and self.results[-1][how] in _TRUE


def time_limit(subject: Subject, trace: Trace) -> None:
    """Move each time limit onto an ending, and into the middle of an episode."""
    with subject.fresh() as env:
        names = [_own_limit(env), *[_WRAPPED] * bool(_time_limits(env))]
    if not any(names):
        raise NotApplicable(f"it has no TimeLimit, and none of {', '.join(_LIMIT_NAMES)}")
    seeded = [e for e in _episodes(trace) if trace.calls[e.start].argument is not None and e.steps]
    chosen = seeded[:1] + [e for e in seeded[1:] if e.ends("terminated")][:1]
    moved = False
    for name, episode in itertools.product(filter(None, names), chosen):
        for limit in sorted({min(2, len(episode.steps) - 1), len(episode.steps)} - {0}):
            natural = episode.results[limit - 1]["terminated"] in _TRUE
            flags = _flags_at(subject, trace, episode, name, limit)
            story = f"with {name}={limit}, step {limit}"
            if flags is not None and flags[0] and not natural:
                message = f"{story} is only a time-out, but is reported as terminated"
                raise Fault(message, episode.steps[-1])
            if flags == (False, True) and natural:
                message = (
                    f"{story} ends the episode by its rules, but is reported as truncated only"
                )
                raise Fault(message, episode.steps[-1])
            moved |= flags == (False, True) and limit < len(episode.steps)
    if not moved:
        named = " or ".join(filter(None, names))
        raise NothingToCheck(f"moving {named} cut no episode short, or changed the game itself")


def hidden_time_limit(subject: Subject, traces: list[Trace]) -> None:
    """Episodes that all stop dead at one length, with nothing to show for it, have timed out."""
    with subject.fresh() as env:
        name = _own_limit(env)
    for trace in traces[:3] if name else ():
        with contextlib.suppress(NothingToCheck):  # then that setting is not its limit
            with contextlib.suppress(Fault):
                time_limit(subject, trace)
            raise NotApplicable(f"time_limit tests its {name} instead")
    episodes = [e for trace in traces if not trace.guided for e in _episodes(trace) if e.steps]
    longest = max((len(e.steps) for e in episodes), default=0)
    pile = [e for e in episodes if len(e.steps) == longest]
    if any(e.ends("truncated") for e in episodes):
        return
    if not any(e.ends("terminated") for e in episodes):
        raise NotApplicable("no episode ended; raise steps")
    if longest < 10 or len(pile) < _PILE:
        return
    if not all(e.ends("terminated") for e in pile) or _is_announced(pile):
        return
    earlier = {len(e.steps) for e in episodes if e.ends("terminated")} - {longest}
    uneventful = all(e.results[-1]["reward"] == e.results[-2]["reward"] for e in pile)
    if uneventful or len(earlier) >= 3:
        raise Fault(
            f"{len(pile)} episodes were terminated at step {longest}, none went further, and no "
            "observation announced it; a time-out should be truncated, not terminated"
        )


def autoreset(subject: Subject, traces: list[Trace]) -> None:
    """In a native vector environment, the step after an ending is a reset and nothing more."""
    with subject.fresh() as env:
        spec = env.spec
    if spec is None or spec.vector_entry_point is None or spec.additional_wrappers:
        raise NotApplicable("it has no native vector environment, or is wrapped")
    keywords = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
    envs = gym.make_vec(spec.id, 2, "vector_entry_point", **keywords)
    with contextlib.closing(envs):
        mode = envs.metadata.get("autoreset_mode")
        if mode is None:
            raise Fault("the vector environment's metadata does not give its autoreset_mode")
        if AutoresetMode(mode) is AutoresetMode.DISABLED:
            raise NotApplicable("its vector environment does not reset by itself")
        actions = [c.argument for t in traces[::-1] for c in t.calls if c.method == "step"]
        envs.reset(seed=0)
        over, endings = np.zeros(2, bool), 0
        for step, action in enumerate(actions[: subject.steps // 5], 1):
            empty: Any = gym.vector.utils.create_empty_array(envs.single_action_space, 2)
            batch = gym.vector.utils.concatenate(envs.single_action_space, [action] * 2, empty)
            _, rewards, terminated, truncated, info = envs.step(batch)
            now = np.logical_or(terminated, truncated)
            if AutoresetMode(mode) is AutoresetMode.SAME_STEP:
                if now.any() and "final_obs" not in info:
                    raise Fault(f"vector step {step} ends an episode, but gives no final_obs")
            elif (over & (now | (np.asarray(rewards) != 0))).any():
                raise Fault(
                    f"vector step {step} follows an ending and should only reset, but it has a "
                    "reward or ends an episode: a false transition"
                )
            over, endings = now, endings + over.sum()
        if not endings:
            raise NotApplicable("no episode of its vector environment ended; raise steps")


def gymnasium(subject: Subject, traces: list[Trace]) -> None:
    from gymnasium.utils.env_checker import check_env

    with subject.fresh() as env:
        if isinstance(env, JointEnv):
            raise NotApplicable("it is a team, which PettingZoo's parallel_api_test is for")
        try:
            check_env(env, skip_render_check=True, skip_close_check=True)
        except Exception as error:
            code = (
                "from gymnasium.utils.env_checker import check_env\n\n"
                f"check_env(({subject.source})(), skip_render_check=True)"
            )
            raise Fault(f"Gymnasium's own checker says: {error}", code=with_imports(code)) from None


def _episodes(trace: Trace) -> Iterator[_Episode]:
    episode = None
    for index, result in trace.results():
        if trace.calls[index].method == "reset":
            if episode:
                yield episode
            episode = _Episode(index, [], [])
        elif episode:
            episode.steps.append(index)
            episode.results.append(result)
    if episode:
        yield episode


def _time_limits(env: Env) -> list[Any]:
    return [layer for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit)]


def _own_limit(env: Env) -> str | None:
    """The setting that holds the environment's own time limit."""
    if hasattr(getattr(env.unwrapped, "dials", None), "max_steps"):
        return "max_steps"
    for name in (*_LIMIT_NAMES, *(f"_{name}" for name in _LIMIT_NAMES)):
        if type(inspect.getattr_static(env.unwrapped, name, None)) is int:
            return name
    return None


def _flags_at(
    subject: Subject, trace: Trace, episode: _Episode, name: str, limit: int
) -> tuple[bool, bool] | None:
    """The last step's flags under this limit; None if the limit is part of the game itself."""
    with subject.fresh() as env, contextlib.ExitStack() as stack:
        try:
            spec = env.spec
            if name == _WRAPPED:
                _time_limits(env)[0]._max_episode_steps = limit
            elif hasattr(env.unwrapped, name):
                setattr(env.unwrapped, name, limit)
            elif spec and all(layer.kwargs is not None for layer in spec.additional_wrappers):
                keywords: dict[str, Any] = {name: limit}
                env = stack.enter_context(gym.make(spec, **keywords))
            else:  # a task under wrappers that cannot be made again
                batch_of(env).limits[2] = limit
            perform(env, trace.calls[episode.start])
            for step, (index, expected) in enumerate(
                zip(episode.steps, episode.results, strict=True), 1
            ):
                result = perform(env, trace.calls[index]) or {}
                if freeze(result["observation"]) != expected["observation"]:
                    return None  # the player can see the limit, so reaching it is a true ending
                if step == limit:
                    return bool(result["terminated"]), bool(result["truncated"])
                if ended(result):
                    break
        except Exception:
            return None  # not every limit need be allowed
    return None


def _is_announced(pile: list[_Episode]) -> bool:
    """Whether some number of the last observations is the same in all, and new in each."""
    numbers = [np.array([_numbers(r["observation"]) for r in e.results], object) for e in pile]
    if any(each.ndim != 2 or each.shape != numbers[0].shape for each in numbers):
        return True  # observations of varying form: no verdict
    stacked = np.stack(numbers)  # episode, step, number
    for last in (-1, -2):
        marks = stacked[0, last]
        shared = (stacked[:, last] == marks).all(0)
        if (shared & (stacked[:, :-2] != marks).all((0, 1))).any():
            return True
    return False


def _numbers(snapshot: Snapshot) -> list[object]:
    if snapshot[0] == "array":
        return list(thaw(snapshot).ravel()[:1024].tolist())
    if snapshot[0] in ("dict", "list", "tuple"):
        parts = [part[1] if snapshot[0] == "dict" else part for part in snapshot[1]]
        return [number for part in parts for number in _numbers(part)]
    return [snapshot[1]]
