"""A task as an environment with gymnax 1.1's interface, whose state is a value."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NoReturn, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from memenvs import registry
from memenvs.engine.rules import LOST, TIMED_OUT, WON
from memenvs.engine.seeds import episode_seeds
from memenvs.engine.setup import Setup
from memenvs.engine.state import State, scalar_fields
from memenvs.interop.jax import kernel, spaces
from memenvs.interop.jax.calls import calls_for

Array: TypeAlias = jax.Array
_VIEWS = ("array", "state")
_NOT_IN_JAX = {
    "multiagent": "gymnax's interface is for one agent, so use PettingZoo",
    "lifelong": "it is a sequence of tasks, so make each of them or use gym.make_vec",
    "code": "its actions are programs, so use OpaqueKnapsack",
}
_ENGINE = scalar_fields(State)
_jitted = functools.partial(jax.jit, static_argnames="self")


@functools.partial(jax.tree_util.register_dataclass, data_fields=["memory"], meta_fields=["task"])
@dataclasses.dataclass(frozen=True)
class EnvState:
    """A game in progress, with its random stream. It is hidden state: keep it from the agent."""

    memory: Array  # the engine's row, as 32-bit words
    task: str = dataclasses.field(repr=False)  # the id and dials, so that no other task plays it

    @property
    def time(self) -> Array:
        """The steps taken in this episode."""
        return _field(self.memory, _ENGINE["elapsed"])

    def replace(self, **changes: Any) -> EnvState:
        """A copy with these fields changed."""
        return dataclasses.replace(self, **changes)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class EnvParams:
    """What may change without a new `make`. The dials may not, since they set array sizes."""

    max_steps_in_episode: int | Array  # from 1 to the task's own time limit

    def replace(self, **changes: Any) -> EnvParams:
        """A copy with these fields changed."""
        if dials := changes.keys() - {"max_steps_in_episode"}:
            raise TypeError(f"params has only max_steps_in_episode; give {min(dials)} to make")
        return dataclasses.replace(self, **changes)


def make(id: str, view: str = "array", **dials: Any) -> tuple[Environment, EnvParams]:
    """A single-agent task for JAX, and its default parameters, as `gymnax.make` gives them.

    Args:
        id: One of our ids, or that of a task which you have registered.
        view: "array", or "state" to add the hidden state to each observation.
        **dials: The task's dials, as for `gym.make`.
    """
    env = Environment(id, view, dials)
    return env, env.default_params


def evaluation_keys(episodes: int = 1000, tuning: bool = False) -> Array:
    """Keys for `reset` that begin the episodes on which `memenvs.evaluate` scores an agent."""
    words = [divmod(seed, 2**32) for seed in episode_seeds(episodes, tuning)]
    return jax.random.wrap_key_data(np.array(words, np.uint32), impl="threefry2x32")


class Environment:
    """What `make` returns. Each method is a pure function of one environment; `vmap` it for many.

    All chance comes from the key of `reset`, which seeds a stream that the state carries. The
    other methods take a key only because gymnax's do.
    """

    supports_transition_gradients = False
    transition_gradients_enabled = False

    def __init__(self, id: str, view: str, dials: Mapping[str, Any]) -> None:
        found = registry.entry(registry.resolve(id))
        if found.family in _NOT_IN_JAX:
            raise ValueError(f"{found.id} cannot be played in JAX: {_NOT_IN_JAX[found.family]}")
        if view not in _VIEWS:
            raise ValueError(
                f"in JAX, view must be 'array' or 'state', not {view!r}; "
                "gym.make_vec has text and pixels"
            )
        self._setup = setup = Setup(found.id, dials)
        self._reveals = view == "state"
        self._task = f"{setup.id} with {setup.dial_values if setup.on_ladder else setup.dials}"
        self._call = calls_for(setup, self._reveals)
        self.name = setup.id
        self.dials = setup.dials
        self.num_actions = len(setup.action_names)
        self.obs_shape = (setup.observation_size + self._reveals * setup.hidden_size,)
        self.default_params = EnvParams(min(setup.time_limit, 2**31 - 1))

    def __reduce__(self) -> tuple[Any, ...]:
        return Environment, (self.name, _VIEWS[self._reveals], self._setup.dial_values)

    @_jitted
    def reset(self, key: Array, params: EnvParams | None = None) -> tuple[Array, EnvState]:
        """The first observation and the state. `jax.random.key(n)` is Gymnasium's `seed=n`."""
        words = jax.random.key_data(key)
        if words.ndim != 1:
            raise ValueError(f"reset takes one key, not {words.shape[:-1]}; use jax.vmap for many")
        memory, seen = self._call(kernel.BEGIN, jnp.pad(words, (1, 0))[-2:])
        if rung := self._setup.rung:
            memory = memory.at[self._setup.layout.scalars["rung"][0] // 4].set(rung)
        return self._shown(memory, seen), EnvState(memory, self._task)

    @_jitted
    def step(
        self, key: Array, state: EnvState, action: int | Array, params: EnvParams | None = None
    ) -> tuple[Array, EnvState, Array, Array, Array, dict[str, Array]]:
        """Take an action, and begin a new episode if that ends this one.

        Returns (observation, state, reward, terminated, truncated, info). After an ending, the
        observation, the state and `info["action_mask"]` are the new episode's. The rest of `info`
        tells of the old one, whose last observation is `info["final_observation"]`.
        """
        memory, seen, reward, info = self._advance(state, action, params)
        info["final_observation"] = self._shown(memory, seen)
        memory, seen = self._call(kernel.RENEW, memory, seen)
        info["action_mask"] = self._mask(memory, seen)
        observation, state = self._shown(memory, seen), EnvState(memory, self._task)
        return observation, state, reward, info["terminated"], info["truncated"], info

    def reset_env(self, key: Array, params: EnvParams | None = None) -> tuple[Array, EnvState]:
        """The same as `reset`."""
        begun: tuple[Array, EnvState] = self.reset(key, params)
        return begun

    @_jitted
    def step_env(
        self, key: Array, state: EnvState, action: int | Array, params: EnvParams | None = None
    ) -> tuple[Array, EnvState, Array, Array, dict[str, Array]]:
        """`step` without the new episode: (observation, state, reward, terminated, info).

        Given a state that has ended, it ignores the action and begins the next episode.
        """
        memory, seen, reward, info = self._advance(state, action, params)
        info["action_mask"] = self._mask(memory, seen)
        observation, state = self._shown(memory, seen), EnvState(memory, self._task)
        return observation, state, reward, info["terminated"], info

    @_jitted
    def action_mask(self, state: EnvState) -> Array:
        """True for each action that is useful now; all true if the task has no mask."""
        return self._mask(*self._call(kernel.LOOK, self._memory(state)))

    @_jitted
    def get_obs(self, state: EnvState, params: EnvParams | None = None, key: Any = None) -> Array:
        """The observation of a state."""
        return self._shown(*self._call(kernel.LOOK, self._memory(state)))

    def observe(self, key: Array, state: EnvState, action: Any, params: Any = None) -> Array:
        """`get_obs`, under gymnax's newer name."""
        observation: Array = self.get_obs(state)
        return observation

    def is_terminated(self, state: EnvState, params: EnvParams | None = None) -> Array:
        """Whether a state from `step_env` has been won or lost."""
        outcome = _field(state.memory, _ENGINE["outcome"])
        return (outcome == WON) | (outcome == LOST)

    is_terminal = is_terminated

    def is_truncated(self, state: EnvState, params: EnvParams | None = None) -> Array:
        """Whether a state from `step_env` has met the time limit without being won or lost."""
        return _field(state.memory, _ENGINE["outcome"]) == TIMED_OUT

    def discount(self, state: EnvState, params: EnvParams | None = None) -> Array:
        """0 for a state that is terminated, and otherwise 1."""
        return (~self.is_terminated(state)).astype(np.float32)

    def action_space(self, params: EnvParams | None = None) -> Any:
        """A `Discrete` space."""
        return spaces.module().Discrete(self.num_actions)

    def observation_space(self, params: EnvParams | None = None) -> Any:
        """A `Box` of float32."""
        return spaces.module().Box(*self._setup.task.bounds, self.obs_shape, np.float32)

    def state_space(self, params: EnvParams | None = None) -> Any:
        """The shape of a state. Only `reset` and `step` make states that can be played."""
        kinds, words = spaces.module(), self._setup.layout.row_bytes // 4
        memory = kinds.Box(np.uint32(0), np.uint32(2**32 - 1), (words,), np.uint32)
        return kinds.Dict({"memory": memory, "time": kinds.Discrete(self._setup.time_limit + 1)})

    def with_transition_gradients(self) -> NoReturn:
        """Refused, as by gymnax's discrete environments."""
        raise ValueError(f"{self.name} does not support transition gradients")

    def _advance(
        self, state: EnvState, action: Any, params: EnvParams | None
    ) -> tuple[Array, Array, Array, dict[str, Array]]:
        limit = (params or self.default_params).max_steps_in_episode
        if jnp.result_type(limit).kind == "f":  # gymnax takes 1e3; a fraction is refused as -1
            limit = jnp.where(limit == jnp.floor(limit), limit, -1).astype(np.int32)
        memory, seen, reward, score, terminated, truncated, succeeded = self._call(
            kernel.STEP,
            self._memory(state),
            _one_integer("action", action),
            _one_integer("max_steps_in_episode", limit),
        )
        scalars = self._setup.layout.scalars
        info = {name: _field(memory, scalars[name]) for name in self._setup.public}
        info |= {"score": score, "is_success": succeeded}
        info |= {"terminated": terminated, "truncated": truncated}
        return memory, seen, reward, info | {"discount": (~terminated).astype(np.float32)}

    def _memory(self, state: EnvState) -> Array:
        """The row of a state. The rules do not check bounds, so it has to be their own."""
        if not isinstance(state, EnvState):
            raise TypeError(f"state must come from reset or step, not be a {type(state).__name__}")
        if state.task != self._task:
            raise ValueError(f"this is {self._task}, and the state is from {state.task}")
        memory, wanted = state.memory, (self._setup.layout.row_bytes // 4,)
        if memory.shape != wanted or memory.dtype != np.uint32:
            raise ValueError(
                f"one state is uint32 of shape {wanted}, not {memory.dtype} of shape "
                f"{memory.shape}; use jax.vmap for many"
            )
        return memory

    def _shown(self, memory: Array, seen: Array) -> Array:
        if not self._reveals:
            return seen
        return jnp.concatenate([seen, *self._call(kernel.REVEAL, memory)])

    def _mask(self, memory: Array, seen: Array) -> Array:
        if self._setup.task.mask is None:
            return jnp.ones(self.num_actions, bool)
        return self._call(kernel.MASK, seen, memory)[0] != 0


def _one_integer(name: str, given: Any) -> Array:
    """The value as an int32. One that does not fit becomes negative, which the kernel refuses."""
    value = jnp.asarray(given)
    if value.shape or value.dtype.kind not in "iub":
        raise ValueError(
            f"{name} must be one integer, not {value.dtype} of shape {value.shape}"
            + "; use jax.vmap for many" * bool(value.shape)
        )
    narrow = value.astype(np.int32)
    return jnp.where(narrow == value, narrow, -1) if value.dtype.itemsize > 4 else narrow


def _field(memory: Array, scalar: tuple[int, str, type]) -> Array:
    """A scalar of the state in 32 bits. The row has it in 64, which JAX lacks by default."""
    offset, _, kind = scalar
    low, high = memory[..., offset // 4], memory[..., offset // 4 + 1]
    if kind is not float:
        return low.astype(np.int32 if kind is int else bool)
    fraction = (high << 12 | low >> 20).astype(np.float32) * 2.0**-32
    size = jnp.ldexp(1 + fraction, (high >> 20 & 0x7FF).astype(np.int32) - 1023)
    return jnp.where(high >> 31, -size, size)
