"""Several trials of one level as one episode, for in-context reinforcement learning."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from memenvs.engine.state import Array
from memenvs.engine.text_space import CHARACTERS, Prose
from memenvs.engine.vector import PoolVectorEnv
from memenvs.support.checks import checked_integer
from memenvs.wrappers import batches, masks
from memenvs.wrappers.batches import Info, Space, merge_info, select_info
from memenvs.wrappers.compiled import OWN, Features, append_own
from memenvs.wrappers.effects import LATER, AnyVectorWrapper, Site, checked_single
from memenvs.wrappers.streams import uniform

_PAUSE = "\nThis trial is over. Any command begins the next trial of the same level."
_OUTCOMES = {"score": "trial_score", "is_success": "trial_success"}


class _Trials:
    """What both forms keep for each slot: its level, its trial, and whether that is over."""

    def __init__(self, env: Any, trials: int) -> None:
        self.site = site = Site(env, "RepeatedTrials")
        self.last = checked_integer("trials", trials, 1, 1_000_000) - 1
        self.levels = np.zeros(site.size, np.uint64)
        self.trial = np.zeros(site.size, np.int64)
        self.over = np.zeros(site.size, bool)
        self.options: dict[int, Any] = {}  # of the slots that were reset with any
        self.features = None
        self.space: Space
        if isinstance(text := site.observations, spaces.Text):
            length = text.max_length + len(_PAUSE)
            characters = text.character_set | set(CHARACTERS)
            self.space = Prose(length)
            if len(characters) > len(CHARACTERS):
                self.space = spaces.Text(length, min_length=0, charset="".join(sorted(characters)))
        else:
            self.features = Features(site, append_own, "trial_over", [0], [1], own=1)
            self.space = self.features.space

    @property
    def paused(self) -> Array:
        """The slots between two trials."""
        paused: Array = self.over & (self.trial < self.last)
        return paused

    def new_levels(self, chosen: Array, seed: Any = None, options: Any = None) -> None:
        """A seeded slot plays the level of that seed, and the others draw one."""
        slots, streams = chosen.nonzero()[0], self.site.streams
        if seed is not None:
            streams.seed(*(seeded := batches.seeds_by_slot(seed, chosen)))
        self.levels[slots] = uniform(streams.counters, slots) * 2**32  # fits RandomState
        if seed is not None:
            self.levels[seeded[0]] = seeded[1]
        self.trial[slots] = 0
        self.over[slots] = False
        for slot in slots.tolist() if options or self.options else ():
            self.options.pop(slot, None)
            self.options |= {slot: options} if options else {}

    def by_options(self, chosen: Array) -> list[tuple[Info, Array]]:
        """Each set of reset options among these slots, and the slots that have it."""
        plain, groups = chosen.copy(), {}
        for slot, options in self.options.items():
            if chosen[slot]:
                if id(options) not in groups:
                    groups[id(options)] = options, np.zeros_like(chosen)
                groups[id(options)][1][slot], plain[slot] = True, False
        return [({}, plain)] * bool(np.count_nonzero(plain)) + [*groups.values()]

    def show(self, observations: Any, paused: Any) -> Any:
        if self.features is not None:
            self.features.notes[OWN] = paused
            return self.features.show(observations, LATER)
        if self.site.single:
            return observations + _PAUSE * paused
        pairs = zip(observations, paused.tolist(), strict=True)
        return tuple(text + _PAUSE * waits for text, waits in pairs)


class RepeatedTrials(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Plays one level `trials` times as one episode, by resetting with the same seed.

    A trial's last observation is shown, with a new last number set to 1 (in text, a sentence); the
    next action is ignored, and begins the next trial. `info["trial"]` counts from 0. A trial's
    `score` and `is_success` are reported as `trial_score` and `trial_success`, and the episode ends
    as its last trial does.
    """

    def __init__(self, env: gym.Env[Any, Any], *, trials: int = 2) -> None:
        self._trials = _Trials(checked_single(env, "RepeatedTrials"), trials)
        self._paused = False
        gym.utils.RecordConstructorArgs.__init__(self, trials=int(trials))
        gym.Wrapper.__init__(self, env)
        self.observation_space = self._trials.space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        if seed is None:
            self._trials.new_levels(np.ones(1, bool), None, options)
            return self._begin()
        first = self.env.reset(seed=seed, options=options)  # which refuses a wrong seed
        self._trials.new_levels(np.ones(1, bool), seed, options)
        return self._present(*first)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        trials = self._trials
        if self._paused:
            trials.trial[0] += 1
            observation, info = self._begin()
            return observation, 0.0, False, False, info
        observation, reward, terminated, truncated, info = self.env.step(action)
        paused = False
        if terminated or truncated:
            info = info | {new: info[old] for old, new in _OUTCOMES.items() if old in info}
            if paused := trials.trial.item() < trials.last:
                info = {key: value for key, value in info.items() if key not in _OUTCOMES}
                terminated = truncated = False
        observation, info = self._present(observation, info, paused)
        return observation, reward, terminated, truncated, info

    def _begin(self) -> tuple[Any, Info]:
        trials = self._trials
        first = self.env.reset(seed=trials.levels.item(), options=trials.options.get(0))
        return self._present(*first)

    def _present(self, observation: Any, info: Info, paused: bool = False) -> tuple[Any, Info]:
        self._paused, trials = paused, self._trials
        return trials.show(observation, paused), info | {"trial": trials.trial.item()}


class VectorRepeatedTrials(AnyVectorWrapper):
    """`RepeatedTrials` for a vector environment that takes a list of seeds and a `reset_mask`."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], *, trials: int = 2) -> None:
        self._mode = batches.autoreset_mode(envs, "RepeatedTrials")
        super().__init__(envs)
        self._trials = _Trials(envs, trials)
        self._inner = envs.single_observation_space
        self._masks = masks.method_of(envs)
        self._is_native = isinstance(envs.unwrapped, PoolVectorEnv)  # it takes an array of seeds
        # Whether a reset of some slots still shows the last observation of those that have ended.
        self._shows_last = isinstance(envs, PoolVectorEnv) and self._mode is AutoresetMode.NEXT_STEP
        self.single_observation_space = self._trials.space
        self.observation_space = batch_space(self._trials.space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._seen: Any = None  # the observations beneath, with each trial's last one kept

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        chosen = batches.reset_mask(options, self.num_envs)
        if self._seen is None and not chosen.all():
            raise gym.error.ResetNeeded("reset every environment once before using reset_mask")
        self.env.reset(seed=seed, options=options and dict(options))  # which refuses what is wrong
        own = {key: value for key, value in (options or {}).items() if key != "reset_mask"}
        self._trials.new_levels(chosen, seed, own)
        info = self._begin(chosen, {})
        return self._show(self._trials.paused), self._numbered(info, chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        # A slot that waits for a trial is stepped with the rest, and then reset to its level.
        trials, everyone = self._trials, self._everyone
        waiting, paused = trials.over, trials.paused
        if self._mode is AutoresetMode.DISABLED and (waiting & ~paused).any():
            raise gym.error.ResetNeeded("an episode is over; call reset before step")
        rewards, terminated, truncated, info = self._step_beneath(actions)
        trials.over = (terminated | truncated) & ~waiting
        trials.trial += paused
        if np.count_nonzero(waiting):
            trials.new_levels(waiting ^ paused)
            info = self._begin(waiting, info)
        paused = trials.paused
        finished, going = trials.over ^ paused, ~paused
        for old, new in _OUTCOMES.items():
            if old in info:
                values, given = info.pop(old), info.pop(f"_{old}", everyone)
                for key, present in (new, given & trials.over), (old, given & going):
                    if np.count_nonzero(present):
                        info[key], info[f"_{key}"] = values, present
        info = self._numbered(info, everyone)
        if self._mode is AutoresetMode.SAME_STEP and finished.any():
            slots, shown = finished.nonzero()[0], self._show(paused)
            finals = {
                "final_obs": batches.as_final(trials.space, shown, slots, self.num_envs),
                "final_info": info,
            }
            trials.new_levels(finished)
            info = self._numbered(self._begin(finished, info), everyone)
            info |= select_info(finals, finished)
        rewards = np.where(waiting, 0.0, rewards)
        return self._show(paused), rewards, terminated & finished, truncated & finished, info

    @property
    def action_masks(self) -> Callable[[], Any]:
        """Gives the masks of the environments beneath, if they have any."""
        return masks.offered(self._masks)

    def _step_beneath(self, actions: Any) -> tuple[Array, Array, Array, Info]:
        """Step as if nothing reset itself, and leave every slot able to step again."""
        self._seen, rewards, terminated, truncated, info = self.env.step(actions)
        over = np.logical_or(terminated, truncated)
        if self._mode is AutoresetMode.SAME_STEP and over.any():
            slots, info = over.nonzero()[0], dict(info)
            finals = batches.stack(self._inner, list(info.pop("final_obs")[slots]))
            self._seen = batches.put(self._inner, self._seen, slots, finals)
            last = select_info(info.pop("final_info"), over)
            del info["_final_obs"], info["_final_info"]
            info = merge_info(select_info(info, ~over), last)
        elif self._mode is AutoresetMode.DISABLED and over.any():
            self._seen = self._kept()
            self.env.reset(options={"reset_mask": over.copy()})
        return rewards, np.asarray(terminated), np.asarray(truncated), info

    def _begin(self, chosen: Array, info: Info) -> Info:
        """Reset these slots to their levels, and put their `info` in place of what was there."""
        trials, info = self._trials, select_info(info, ~chosen)
        for options, group in trials.by_options(chosen):
            seeds: Any = trials.levels.copy()
            if not self._is_native:
                seeds = [int(s) if due else None for s, due in zip(seeds, group, strict=True)]
            before = self._kept()
            self._seen, first = self.env.reset(
                seed=seeds, options={**options, "reset_mask": group.copy()}
            )
            if before is not None and not self._shows_last:
                slots = group.nonzero()[0]
                fresh = batches.take(self._inner, self._seen, slots)
                self._seen = batches.put(self._inner, before, slots, fresh)
            info = merge_info(info, select_info(first, group))
        return info

    def _show(self, paused: Array) -> Any:
        trials = self._trials
        is_flat = isinstance(trials.space, spaces.Box)
        return trials.show(self._seen if is_flat else copy.deepcopy(self._seen), paused)

    def _kept(self) -> Any:
        """The observations, safe from an environment that reuses its buffer."""
        return self._seen if self._is_native else copy.deepcopy(self._seen)

    def _numbered(self, info: Info, reported: Array) -> Info:
        return info | {"trial": self._trials.trial.copy(), "_trial": reported.copy()}
