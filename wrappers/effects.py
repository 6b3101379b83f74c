"""An array wrapper is written once, as an effect. Two adapters drive it.

A single environment is a batch of one, so both forms of a wrapper give the same numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from memenvs.engine.state import Array
from memenvs.wrappers import batches, masks
from memenvs.wrappers.batches import Info, Space
from memenvs.wrappers.streams import Streams

if TYPE_CHECKING:
    AnyVectorWrapper = VectorWrapper[Any, Any, Any, Any, Any]
else:  # it is generic only since Gymnasium 1.4
    AnyVectorWrapper = VectorWrapper

MAX_NUMBERS = 2**28  # that one wrapper may store for a batch
LATER, FIRST, UNCHANGED = range(3)  # what a slot's observation is, in its episode


class Site:
    """What an effect is built for: the spaces beneath it, the batch size and its random streams."""

    def __init__(self, env: Any, name: str) -> None:
        self.single = single = not isinstance(env, VectorEnv)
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
        """The observations' space: a Box as it is, and anything else flattened."""
        own = self.observations
        return own if isinstance(own, spaces.Box) else batches.flat_box(own, self.name)

    def flat(self, space: Space, values: Any) -> Array:
        """One member of a space, or a batch, as a row or rows of numbers."""
        flatten: Any = spaces.flatten if self.single else batches.flatten
        return flatten(space, values)  # type: ignore[no-any-return]

    def reserve(self, count: int, dtype: Any) -> Array:
        """So many zeros for every slot, or ValueError if that is too much to store."""
        if (total := self.size * int(count)) > MAX_NUMBERS:
            raise ValueError(
                f"{self.name} would store {total:,} numbers, and the limit is {MAX_NUMBERS:,}; "
                "use fewer environments or smaller settings"
            )
        return np.zeros((self.size, count), dtype)


class Effect:
    """Turns observations into members of `space`. It never alters its inputs.

    Actions, rewards, observations and masks are one environment's or a batch's, as the site is.
    """

    space: Space
    actions: Space | None = None  # if they differ from those beneath
    alters_masks = False

    def act(self, actions: Any) -> Any:
        """The actions for the environment beneath."""
        return actions

    def note(self, actions: Any, rewards: Any) -> None:
        """Hear what led to the next observations."""

    def show(self, observations: Any, phases: Any) -> Any:
        """`phases` is LATER or FIRST for all, or has an entry for each slot."""
        raise NotImplementedError

    def mask(self, given: Any) -> Any:
        """With `alters_masks`, the mask that goes with what was last shown."""
        return given

    def info(self, info: Info) -> Info:
        """With `alters_masks`, the `info` that goes with what was last shown."""
        return info


class _Form:
    """What both adapters do alike."""

    def _build(self, env: Any, name: str, effect: Any, options: dict[str, Any]) -> None:
        self._site = Site(env, name)
        self._effect: Any = effect(self._site, **options)
        passes = self._effect.alters_masks or not self._site.single  # vectors pass nothing on
        self._masks = masks.method_of(env) if passes else None

    @property
    def action_masks(self) -> Callable[[], Any]:
        """Gives the masks that go with the latest observation, if there are any beneath."""
        return masks.offered(self._masks and self._own_masks)

    def _own_masks(self) -> Any:
        return self._effect.mask(masks.offered(self._masks)())


def checked_single(env: Any, name: str) -> Any:
    if isinstance(env, VectorEnv):
        raise TypeError(f"for a vector environment, use memenvs.wrappers.vector.{name}")
    return env


class SingleForm(_Form, gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Drives an effect on one environment."""

    def __init__(self, env: gym.Env[Any, Any], effect: Any, **options: Any) -> None:
        name = type(self).__name__
        plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in options.items()}
        gym.utils.RecordConstructorArgs.__init__(self, **plain)  # so that a spec goes to JSON
        gym.Wrapper.__init__(self, checked_single(env, name))
        self._build(env, name, effect, options)
        self.observation_space = self._effect.space
        if self._effect.actions is not None:
            self.action_space = self._effect.actions

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._site.streams.seed(*batches.seeds_by_slot(seed, np.ones(1, bool)))
        effect = self._effect
        return effect.show(observation, FIRST), effect.info(info) if effect.alters_masks else info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        effect = self._effect
        observation, reward, terminated, truncated, info = self.env.step(effect.act(action))
        effect.note(action, reward)
        shown = effect.show(observation, LATER)
        if effect.alters_masks:
            info = effect.info(info)
        return shown, reward, terminated, truncated, info


class VectorForm(_Form, AnyVectorWrapper):
    """Drives an effect on a vector environment, in any autoreset mode."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], effect: Any, **options: Any) -> None:
        name = type(self).__name__.removeprefix("Vector")
        self._mode = batches.autoreset_mode(envs, name)
        AnyVectorWrapper.__init__(self, envs)
        self._build(envs, name, effect, options)
        self.single_observation_space = self._effect.space
        self.observation_space = batch_space(self._effect.space, self.num_envs)
        if self._effect.actions is not None:
            self.single_action_space = self._effect.actions
            self.action_space = batch_space(self._effect.actions, self.num_envs)
        self._over = np.zeros(self.num_envs, bool)
        self._started = False

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        chosen = batches.reset_mask(options, self.num_envs)
        if not (self._started or chosen.all()):
            raise gym.error.ResetNeeded("reset every environment once before using reset_mask")
        observations, info = self.env.reset(seed=seed, options=options and dict(options))
        self._site.streams.seed(*batches.seeds_by_slot(seed, chosen))
        self._over, self._started = self._over & ~chosen, True
        shown = self._effect.show(observations, np.where(chosen, FIRST, UNCHANGED))
        return shown, self._effect.info(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        effect = self._effect
        observations, rewards, terminated, truncated, info = self.env.step(effect.act(actions))
        effect.note(actions, rewards)
        over = np.logical_or(terminated, truncated)
        phases: Any = self._over if self._mode is AutoresetMode.NEXT_STEP else LATER
        if self._mode is AutoresetMode.SAME_STEP and over.any():
            info = info | self._finals(observations, over.nonzero()[0], info)
            phases = np.where(over, FIRST, UNCHANGED)
        self._over = over
        return effect.show(observations, phases), rewards, terminated, truncated, effect.info(info)

    def _finals(self, observations: Any, ended: Array, info: Info) -> Info:
        """Move every slot on, those that ended to their last observations."""
        inner, effect = self._site.observations, self._effect
        finals = batches.stack(inner, info["final_obs"][ended].tolist())
        shown = effect.show(batches.put(inner, observations, ended, finals), LATER)
        return {
            "final_obs": batches.as_final(effect.space, shown, ended, self.num_envs),
            "final_info": effect.info(info["final_info"]),
        }
