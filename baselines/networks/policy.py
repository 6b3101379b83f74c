"""The network: an encoder, a memory core, and one head for the action and the value."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from memenvs.baselines.config.settings import Settings
from memenvs.baselines.networks.acting import Actor, compiled_actor
from memenvs.baselines.networks.actions import Categorical, distribution_for
from memenvs.baselines.networks.block import mixers_in, stacked
from memenvs.baselines.networks.cores.outside import LayerCore
from memenvs.baselines.networks.encoder import Encoder, Packer
from memenvs.baselines.networks.kernels import layers
from memenvs.baselines.networks.kernels.fused import is_stock, keep_freed_memory, stock_weights
from memenvs.baselines.networks.tensors import as_array
from memenvs.engine.state import Array
from memenvs.engine.structure import Structure
from memenvs.engine.views import View
from memenvs.evaluation.networks import check_finite

CoreState: TypeAlias = tuple[Tensor, ...]


def join_states(states: Sequence[CoreState]) -> CoreState:
    """Several batches of core state as one."""
    return tuple(torch.cat([*_equally_long(parts)]) for parts in zip(*states, strict=True))


def _equally_long(parts: Sequence[Tensor]) -> Sequence[Tensor]:
    """A `LayerCore` keeps its steps on the last axis but one, and ignores those before its own."""
    if len({part.shape[1:] for part in parts}) == 1:
        return parts
    longest = max(part.shape[-2] for part in parts)
    return [nn.functional.pad(part, (0, 0, longest - part.shape[-2], 0)) for part in parts]


class Sequences(Protocol):
    """Stored steps, as a `Rollout` holds them."""

    @property
    def state(self) -> CoreState: ...
    @property
    def observations(self) -> Tensor: ...
    @property
    def starts(self) -> Tensor: ...
    @property
    def masks(self) -> Tensor | None: ...
    @property
    def actions(self) -> Tensor: ...


class Prediction(NamedTuple):
    """What the policy now makes of stored steps. Each tensor starts with (time, sequence)."""

    logits: Tensor  # before masking; the means for Box actions
    values: Tensor
    log_probs: Tensor  # of the stored actions
    entropy: Tensor


class MemoryPolicy(nn.Module):
    """The head reads the core's output beside its input, so reflexes need not pass the core.

    If it `hears` its previous action, that is the last part of its state. Whoever acts by `step`
    or `logits` must then pass the state through `told`.
    """

    optimizer: torch.optim.Optimizer  # a `MemoryPPO` puts its own here, as Stable-Baselines3 does
    structure: Structure | None = None  # see `StructuredPolicy`

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        core: type[Any],
        core_options: Mapping[str, Any],
        settings: Settings,
    ) -> None:
        super().__init__()
        keep_freed_memory()
        hidden_size = settings.hidden_size
        self.predictor = Sampler()
        self.packer = Packer(observation_space)
        self.distribution = distribution_for(action_space)
        self.encoder = Encoder(self.packer, hidden_size)
        self.core: Any = stacked(core, hidden_size, core_options, settings)
        # To a core with no state, the previous action would be a memory.
        self.hears = settings.previous_action and bool(mixers_in(self.core)[0].initial_state(1))
        if self.hears:
            self.encoder.hear(self.distribution)
        self.leak = settings.leak
        self.hidden = nn.Linear(2 * hidden_size, hidden_size)
        self.output = nn.Linear(hidden_size, self.distribution.size + 1)  # the value comes last
        with torch.no_grad():
            nn.init.orthogonal_(self.hidden.weight, 2**0.5)
            self.hidden.bias.zero_()
            self.output.weight.mul_(0.1)  # start near the uniform policy
            self.output.bias.zero_()

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def cores(self) -> Iterator[Any]:
        """Every core of the network, the main one first."""
        yield self.core

    def initial_state(self, batch: int) -> CoreState:
        """An empty memory for each of `batch` environments."""
        parts = self.empty_memory(batch)
        if self.hears:
            parts = (*parts, self.encoder.no_actions(batch))
        return tuple(part.detach().to(self.device) for part in parts)

    def empty_memory(self, batch: int) -> CoreState:
        """The cores' part of `initial_state`."""
        return tuple(self.core.initial_state(batch))

    def forward(
        self, observations: Tensor, state: CoreState, starts: Tensor, actions: Tensor | None = None
    ) -> tuple[Tensor, CoreState]:
        """Logits with the value appended, for packed observations of shape (time, batch, size).

        `actions`, (time, batch, parts), are those that followed. One step needs none.
        """
        if torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda"):
            # Until the end of its block, autocast would go on with its copies of the first weights.
            torch.set_autocast_cache_enabled(False)
        if not self.hears:
            return self.recall(self.encoder(observations), observations, state, starts)
        if actions is None and len(observations) > 1:
            raise ValueError("this network is told its previous action, so pass the actions")
        heard = state[-1][None]
        if actions is not None:
            heard = torch.cat([heard, self.encoder.coded(actions)])
        features = self.encoder(observations, heard[: len(starts)] * ~starts[..., None])
        outputs, state = self.recall(features, observations, state[:-1], starts)
        return outputs, (*state, heard[-1])

    def recall(
        self, features: Tensor, observations: Tensor, state: CoreState, starts: Tensor
    ) -> tuple[Tensor, CoreState]:
        """All that follows the encoder."""
        recalled, state = self.core(features, state, starts)
        if weights := self._head_weights():
            return layers.head_with(self.leak)(recalled, features, *weights)[0], state
        return self.output(self.combined(recalled, features)), state

    def combined(self, recalled: Tensor, features: Tensor) -> Tensor:
        """The head's hidden layer."""
        hidden = self.hidden(torch.cat([recalled, features], -1))
        return nn.functional.leaky_relu_(hidden, self.leak)

    def told(self, state: CoreState, actions: Array) -> CoreState:
        """The state after a step, once these actions, (batch, parts), have been chosen."""
        if not self.hears:
            return state
        return *state[:-1], self.encoder.coded(torch.from_numpy(actions).to(state[-1].device))

    def evaluate(self, rollout: Sequences) -> Prediction:
        """Replay stored sequences from their stored states, with gradients."""
        outputs, _ = self(rollout.observations, rollout.state, rollout.starts, rollout.actions)
        outputs = outputs.to(torch.promote_types(outputs.dtype, torch.float32))
        logits, values = outputs[..., :-1], outputs[..., -1]
        scored = self.distribution.score(logits, rollout.masks, rollout.actions)
        return Prediction(logits, values, *scored)

    def step(self, rows: Array, state: CoreState, starts: Array) -> tuple[Array, CoreState]:
        """`forward` for one time step, on NumPy arrays. Call it under `torch.no_grad`."""
        device = self.device
        outputs, state = self(
            torch.from_numpy(rows[None]).to(device),
            state,
            torch.from_numpy(starts[None]).to(device),
        )
        return outputs.float().cpu().numpy()[0], state

    def actor(self, state: CoreState, batch: int) -> Actor:
        """A faster `step` that differs only by rounding, until the weights or hooks change."""
        stock = is_stock(self, MemoryPolicy) and is_stock(self.encoder, Encoder)
        if not stock or "step" in vars(self):
            return self.step
        weights = self.encoder.kernel_weights(), self._head_weights()
        return compiled_actor(*weights, self.leak, self.core, state, batch, self.step)

    def logits(self, observations: Any, state: CoreState, starts: Array) -> tuple[Array, CoreState]:
        """One time step's logits, for a batch of observations as the environment gives them."""
        with torch.no_grad():
            outputs, state = self.step(self.packer.pack(observations), state, starts)
        return outputs[:, :-1], state

    def predict(
        self,
        observation: Any,
        state: tuple[Array, ...] | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Array, tuple[Array, ...]]:
        """As `MemoryPPO.predict`."""
        return self.predictor.predict(
            self, observation, state, episode_start, deterministic, action_masks
        )

    def set_training_mode(self, mode: bool) -> None:
        """Stable-Baselines3's name for `train`."""
        self.train(mode)

    def _head_weights(self) -> tuple[Tensor, ...]:
        return stock_weights((self.hidden, nn.Linear), (self.output, nn.Linear))


@dataclass
class Sampler:
    """What `predict` needs beside the weights."""

    view: View | None = None  # of the task, if masks can be worked out from its observations
    use_masks: bool = True
    masked: bool = False  # whether a mask has ruled out an action in training
    random: np.random.Generator = field(default_factory=np.random.default_rng)

    def predict(
        self,
        policy: MemoryPolicy,
        observation: Any,
        state: tuple[Array, ...] | None,
        episode_start: Any,
        deterministic: bool,
        action_masks: Any,
    ) -> tuple[Array, tuple[Array, ...]]:
        distribution = policy.distribution
        batched = policy.packer.is_batch(observation)
        rows = policy.packer.pack(observation)
        if state is None:
            under_way = episode_start is not None and not np.all(episode_start)
            if under_way and policy.initial_state(1):
                raise ValueError(
                    "state is None in the middle of an episode, so the memory would be lost; pass "
                    "back the state that predict gave. sb3_contrib's maskable evaluate_policy "
                    "does not: use Stable-Baselines3's"
                )
            memory, starts = policy.initial_state(len(rows)), np.ones(len(rows), bool)
        else:
            empty = policy.initial_state(1)
            if len(state) != len(empty):
                raise ValueError(f"this model's state has {len(empty)} parts, not {len(state)}")
            memory = tuple(map(lambda like, part: like.new_tensor(part), empty, state))
            starts = np.zeros(len(rows), bool)
            starts[:] = False if episode_start is None else episode_start
            if any(len(part) != len(rows) for part in memory):
                raise ValueError(f"state is for {len(memory[0])} environments, not {len(rows)}")
        with torch.no_grad():
            outputs, memory = policy.step(rows, memory, starts)
        check_finite(outputs[:, :-1])
        uniforms = self.random.random((len(rows), distribution.parts))
        masks = self._masks(distribution, rows, action_masks)
        sampled = distribution.sample(outputs[:, :-1], masks, None if deterministic else uniforms)
        actions = distribution.for_env(sampled)
        memory = policy.told(memory, sampled)
        return actions if batched else actions[0], tuple(map(as_array, memory))

    def _masks(self, distribution: Any, rows: Array, given: Any) -> Array | None:
        size = distribution.size
        if given is not None:
            masks = np.hstack(given) if isinstance(given, tuple) else np.asarray(given)
            if masks.size != len(rows) * size or not isinstance(distribution, Categorical):
                raise ValueError(
                    f"action_masks needs discrete actions and shape ({len(rows)}, {size}), "
                    f"not {masks.shape}"
                )
            return np.asarray(masks.reshape(-1, size) != 0)
        if self.view is not None and self.use_masks:
            return masks_in_view(self.view, rows)
        if self.masked:
            warnings.warn("this model was trained with masks; pass action_masks=", stacklevel=4)
        return None


def state_size(network: Any) -> int | None:
    """The numbers that one environment carries. Of an outside layer, only its author knows."""
    size = sum(part.numel() for part in network.initial_state(1))
    for layer in _outside_layers(network):
        if network.structure or layer.state_size is None:
            return None
        size += layer.state_size - 1  # in place of the episode's length
    return int(size)


def _outside_layers(network: Any) -> list[LayerCore]:
    return [one for one in mixers_in(getattr(network, "core", None)) if isinstance(one, LayerCore)]


def require_fixed_state(network: Any, user: str) -> None:
    """Refuse a core whose state grows with the episode, where states are stored in rows."""
    for core in _outside_layers(network):
        raise ValueError(
            f"{user} needs a state of fixed size, and {type(core).__name__} keeps whole episodes "
            "instead; write a core with initial_state and forward"
        )


def masks_in_view(view: View, observations: Array) -> Array | None:
    """The masks that a player of this view can work out."""
    setup = view.setup
    if not has_masks(view):
        return None
    rows = observations.reshape(-1, observations.shape[-1])[:, : setup.observation_size]
    masks: Array = setup.masks(rows) != 0
    return masks


def has_masks(view: View) -> bool:
    """Whether the task has masks and this view gives them. A picture does not."""
    return view.setup.task.mask is not None and view.name != "pixels"
