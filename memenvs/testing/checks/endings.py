"""How episodes end: time limits, and what a native vector environment does next."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from memenvs.testing.listings import with_imports
from memenvs.testing.scripts import (
    Env,
    Fault,
    NotApplicable,
    Subject,
    Trace,
    ended,
    perform,
)
from memenvs.testing.snapshots import Snapshot, freeze, thaw

_LIMIT_NAMES = (
    "max_steps",
    "max_episode_steps",
    "max_episode_length",
    "max_cycles",
    "time_limit",
    "horizon",
)
_TRUE = {("bool", True), ("bool", "True"), ("bool_", "True")}
_PILE = 5  # episodes that must end at one length before it looks like a time limit


class _Episode(NamedTuple):
    start: int  # the place of its reset in the script
    steps: list[int]
    results: list[dict[str, Snapshot]]  # of its steps

    def ends(self, how: str) -> bool:
        return bool(self.results) and self.results[-1][how] in _TRUE


def time_limit(subject: Subject, trace: Trace) -> None:
    """Move the environment's own limit onto an ending, and into the middle of an episode."""
    with subject.fresh() as env:
        name = _limit_name(env)
    if name is None:
        raise NotApplicable(f"it has none of the settings {', '.join(_LIMIT_NAMES)}")
    seeded = [e for e in _episodes(trace) if trace.calls[e.start].argument is not None and e.steps]
    for episode in seeded[:1] + [e for e in seeded[1:] if e.ends("terminated")][:1]:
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


def hidden_time_limit(subject: Subject, traces: list[Trace]) -> None:
    """Episodes that all stop dead at one length, with nothing to show for it, have timed out."""
    with subject.fresh() as env:
        if name := _limit_name(env):
            raise NotApplicable(f"time_limit tests its {name} instead")
    episodes = [e for trace in traces if not trace.guided for e in _episodes(trace) if e.steps]
    longest = max((len(e.steps) for e in episodes), default=0)
    pile = [e for e in episodes if len(e.steps) == longest]
    if longest < 10 or len(pile) < _PILE or any(e.ends("truncated") for e in episodes):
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
            return
        actions = [c.argument for t in traces[::-1] for c in t.calls if c.method == "step"]
        envs.reset(seed=0)
        over = np.zeros(2, bool)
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
            over = now


def gymnasium(subject: Subject, traces: list[Trace]) -> None:
    from gymnasium.utils.env_checker import check_env

    with subject.fresh() as env:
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


def _limit_name(env: Env) -> str | None:
    """The setting that holds the environment's own time limit. TimeLimit's is right already."""
    if hasattr(getattr(env.unwrapped, "dials", None), "max_steps"):
        spec = env.spec
        whole = spec is not None and all(w.kwargs is not None for w in spec.additional_wrappers)
        return "max_steps" if whole else None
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
            if hasattr(env.unwrapped, name):
                setattr(env.unwrapped, name, limit)
            else:
                assert env.spec is not None
                keywords: dict[str, Any] = {name: limit}
                env = stack.enter_context(gym.make(env.spec, **keywords))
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
