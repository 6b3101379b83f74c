"""An array wrapper is written once, as an effect on a batch. Two adapters drive it.

A single environment is a batch of one, so both forms of a wrapper give the same numbers.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Protocol, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from memenvs.engine.state import Array
from memenvs.wrappers import batches
from memenvs.wrappers.batches import Info, Space
from memenvs.wrappers.streams import Streams

if TYPE_CHECKING:
    AnyVectorWrapper = VectorWrapper[Any, Any, Any, Any, Any]
else:  # it is generic only since Gymnasium 1.4
    AnyVectorWrapper = VectorWrapper

MAX_NUMBERS = 2**28  # that one wrapper may store for a batch


class Site:
    """What an effect is built for: the spaces beneath it, the batch size and its random streams."""

    def __init__(self, env: Any, name: str) -> None:
        single = not isinstance(env, VectorEnv)
        self.env = env
        self.name = name
        self.size: int = 1 if single else env.num_envs
        self.observations: Space = env.observation_space if single else env.single_observation_space
        self.actions: Space = env.action_space if single else env.single_action_space
        repeats = 0  # two of one wrapper must not draw the same numbers
        while isinstance(env, gym.Wrapper | VectorWrapper):
            repeats += type(env).__name__.removeprefix("Vector") == name
            env = env.env
        self.streams = Streams(self.size, f"{name} {repeats}")

    def box(self) -> spaces.Box:
        """The space of `arrays`: a Box as it is, and anything else flattened."""
        own = self.observations
        return own if isinstance(own, spaces.Box) else batches.flat_box(own, self.name)

    def arrays(self, observations: Any) -> Array:
        if isinstance(self.observations, spaces.Box):
            return np.asarray(observations)
        return batches.flatten(self.observations, observations)

    def reserve(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Zeros of this shape for every slot, or ValueError if that is too much to store."""
        if (count := self.size * int(np.prod(shape, dtype=object))) > MAX_NUMBERS:
            raise ValueError(
                f"{self.name} would store {count:,} numbers, and the limit is {MAX_NUMBERS:,}; "
                "use fewer environments or smaller settings"
            )
        return np.zeros((self.size, *shape), dtype)


class Effect(Protocol):
    """Turns the observations of some slots into members of `space`. It never alters its inputs."""

    @property
    def space(self) -> Space: ...

    def begin(self, slots: Array, observations: Any) -> Any:
        """For the first observations of episodes."""

    def advance(self, slots: Array, observations: Any, actions: Any, rewards: Array) -> Any:
        """For later ones, with what led to them."""


class Features:
    """Puts extra numbers with an observation: after a vector, or beside an image or text."""

    def __init__(self, site: Site, key: str, low: Array, high: Array) -> None:
        self._inner = inner = site.observations
        self._key = key
        extra = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        is_image = isinstance(inner, spaces.Box) and len(inner.shape) > 1
        self.space: Space
        if isinstance(inner, spaces.Dict):
            while self._key in inner.spaces:
                self._key += "_"
            self.space = spaces.Dict({**inner.spaces, self._key: extra})
        elif is_image or not batches.is_numeric(inner) or getattr(inner, "is_tokens", False):
            self.space = spaces.Dict({"observation": inner, key: extra})
        else:
            self.space = batches.flat_box(spaces.Tuple([inner, extra]), site.name)

    def join(self, observations: Any, extra: Array) -> Any:
        extra = extra.astype(np.float32)
        if isinstance(self.space, spaces.Box):
            return np.concatenate([batches.flatten(self._inner, observations), extra], axis=1)
        if isinstance(self._inner, spaces.Dict):
            return {**observations, self._key: extra}
        return {"observation": observations, self._key: extra}


def with_zero(box: spaces.Box) -> spaces.Box:
    """The box, widened to hold a blank observation."""
    zero = np.zeros(box.shape, box.dtype)
    dtype: Any = box.dtype
    return spaces.Box(np.minimum(box.low, zero), np.maximum(box.high, zero), box.shape, dtype)


class SingleForm(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Drives an effect on one environment."""

    def __init__(self, env: gym.Env[Any, Any], effect: Any, **options: Any) -> None:
        name = type(self).__name__
        if isinstance(env, VectorEnv):
            raise TypeError(f"for a vector environment, use memenvs.wrappers.vector.{name}")
        plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in options.items()}
        gym.utils.RecordConstructorArgs.__init__(self, **plain)  # so that a spec goes to JSON
        gym.Wrapper.__init__(self, env)
        self._site = Site(env, name)
        self._effect = effect(self._site, **options)
        self._slots = np.zeros(1, int)
        self.observation_space = self._effect.space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._site.streams.seed(*batches.seeds_by_slot(seed, np.ones(1, bool)))
        shown = self._effect.begin(self._slots, self._batch(observation))
        return batches.take(self.observation_space, shown, 0), self._info(info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(self._action(action))
        actions = batches.stack(self.action_space, [action])
        rewards = np.array([reward], float)
        shown = self._effect.advance(self._slots, self._batch(observation), actions, rewards)
        shown = batches.take(self.observation_space, shown, 0)
        return shown, reward, terminated, truncated, self._info(info)

    def _batch(self, observation: Any) -> Any:
        return batches.stack(self._site.observations, [observation])

    def _action(self, action: Any) -> Any:
        """The action for the environment beneath."""
        return action

    def _info(self, info: Info) -> Info:
        return info


class VectorForm(AnyVectorWrapper):
    """Drives an effect on a vector environment, in any autoreset mode."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], effect: Any, **options: Any) -> None:
        name = type(self).__name__.removeprefix("Vector")
        self._mode = batches.autoreset_mode(envs, name)
        super().__init__(envs)
        self._site = Site(envs, name)
        self._effect = effect(self._site, **options)
        self.single_observation_space = self._effect.space
        self.observation_space = batch_space(self._effect.space, self.num_envs)
        self._all = np.arange(self.num_envs)
        self._over = np.zeros(self.num_envs, bool)
        self._shown: Any = None  # for the slots that a reset_mask leaves alone

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        chosen = batches.reset_mask(options, self.num_envs)
        if self._shown is None and not chosen.all():
            raise gym.error.ResetNeeded("reset every environment once before using reset_mask")
        observations, info = self.env.reset(seed=seed, options=options and dict(options))
        self._site.streams.seed(*batches.seeds_by_slot(seed, chosen))
        self._over &= ~chosen
        return self._keep(self._begin(self._shown, chosen, observations)), self._info(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions(actions))
        over = np.logical_or(terminated, truncated)
        inner, outer = self._site.observations, self.single_observation_space
        if self._mode is AutoresetMode.SAME_STEP and over.any():
            slots = over.nonzero()[0]
            finals = batches.stack(inner, list(info["final_obs"][slots]))
            last = batches.put(inner, observations, slots, finals)
            shown = self._effect.advance(self._all, last, actions, rewards)
            info = info | {"final_obs": batches.as_final(outer, shown, slots, self.num_envs)}
            shown = self._begin(shown, over, observations)
        elif self._mode is AutoresetMode.NEXT_STEP and self._over.any():
            shown = self._shown
            if (slots := (~self._over).nonzero()[0]).size:
                seen = batches.take(inner, observations, slots)
                taken = batches.take(self.single_action_space, actions, slots)
                moved = self._effect.advance(slots, seen, taken, rewards[slots])
                shown = batches.put(outer, shown, slots, moved)
            shown = self._begin(shown, self._over, observations)
        else:
            shown = self._effect.advance(self._all, observations, actions, rewards)
        self._over = over
        return self._keep(shown), rewards, terminated, truncated, self._info(info)

    def action_masks(self) -> Array:
        """The masks of the environments beneath; vector wrappers pass no attribute on."""
        return masks_of(self.env)

    def _begin(self, shown: Any, chosen: Array, observations: Any) -> Any:
        if chosen.all():
            return self._effect.begin(self._all, observations)
        if not (slots := chosen.nonzero()[0]).size:
            return shown
        first = self._effect.begin(
            slots, batches.take(self._site.observations, observations, slots)
        )
        return batches.put(self.single_observation_space, shown, slots, first)

    def _keep(self, shown: Any) -> Any:
        self._shown = copy.deepcopy(shown)
        return shown

    def _actions(self, actions: Any) -> Any:
        """The actions for the environments beneath."""
        return actions

    def _info(self, info: Info) -> Info:
        return info


def masks_of(envs: Any) -> Array:
    """The action masks of the first layer of a vector environment that has them."""
    while not hasattr(envs, "action_masks") and isinstance(envs, VectorWrapper):
        envs = envs.env
    if hasattr(envs, "action_masks") or not hasattr(envs, "call"):
        return np.asarray(envs.action_masks())
    return np.stack(envs.call("action_masks"))
