"""Stable-Baselines3's PPO and sb3-contrib's maskable and recurrent ones, unmodified, in a run."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.vec_transpose import VecTransposeImage

from memenvs.baselines.algorithms.base import Algorithm
from memenvs.baselines.config.folder import Spaces
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import RECURRENT_PPO, PPOSettings, StockSettings
from memenvs.baselines.networks.actions import Gaussian, distribution_for
from memenvs.baselines.networks.policy import CoreState
from memenvs.baselines.networks.tensors import checked_device, seeded_torch
from memenvs.baselines.vector.environments import seed_for_training
from memenvs.engine.state import Array
from memenvs.support.checks import require

_SHARED = (
    *("n_steps", "batch_size", "n_epochs", "learning_rate", "gamma", "gae_lambda", "clip_range"),
    *("ent_coef", "vf_coef", "max_grad_norm", "normalize_advantage", "target_kl"),
)
_FIGURES = (
    *("policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction"),
    *("explained_variance", "learning_rate"),
)


def stock_model(
    algo: str,
    env: VecEnv,
    settings: PPOSettings,
    device: str = "cpu",
    masks: bool = False,
    **policy_options: Any,
) -> Any:
    """The algorithm with our settings, and a network of our width."""
    if settings.span != settings.n_steps:
        raise ValueError(f"{algo} has no sequence_length")
    kind, policy, policy_kwargs = _choose(algo, env.observation_space, settings, masks)
    shared = {name: getattr(settings, name) for name in _SHARED}
    checked = checked_device(device)
    return kind(policy, env, policy_kwargs=policy_kwargs | policy_options, device=checked, **shared)


def stock_network(algo: str, own: Spaces, settings: PPOSettings) -> StockNetwork:
    """An untrained policy of `stock_model`, made without an environment.

    A maskable policy has the same weights, and the protocol applies the masks.
    """
    kind, name, policy_kwargs = _choose(algo, own.observation_space, settings, False)
    space = own.observation_space
    if isinstance(space, spaces.Dict):
        space = spaces.Dict({key: _channels_first(part) for key, part in space.spaces.items()})
    make = kind.policy_aliases[name]
    policy = make(_channels_first(space), own.action_space, lambda _: 0.0, **policy_kwargs)
    return StockNetwork(policy)


class StockNetwork:
    """A stock policy as a `Network`. The state is the LSTM's, with the batch first."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        self.recurrent = hasattr(policy, "lstm_actor")
        self.distribution = distribution_for(policy.action_space)
        if isinstance(self.distribution, Gaussian):
            self.distribution.log_std = policy.log_std

    def initial_state(self, batch: int) -> CoreState:
        if not self.recurrent:
            return ()
        layers, _, width = self.policy.lstm_hidden_state_shape
        return tuple(torch.zeros(batch, layers, width, device=self.policy.device) for _ in "hc")

    def told(self, state: CoreState, actions: Array) -> CoreState:
        return state

    @torch.no_grad()
    def logits(self, observations: Any, state: CoreState, starts: Array) -> tuple[Array, CoreState]:
        policy = self.policy
        tensors, _ = policy.obs_to_tensor(observations)
        if self.recurrent:
            flags = torch.tensor(starts, dtype=torch.float32, device=policy.device)
            wrapper, state = policy.get_distribution(tensors, _swapped(state), flags)
            state = _swapped(state)
        else:
            wrapper = policy.get_distribution(tensors)
        inner = getattr(wrapper, "distributions", None) or wrapper.distribution
        if isinstance(self.distribution, Gaussian):
            return inner.mean.cpu().numpy(), state
        parts = inner if isinstance(inner, list) else [inner]
        return torch.cat([part.logits for part in parts], 1).cpu().numpy(), state


class Stock(Algorithm):
    """A stock algorithm as that of a run. With masks, PPO is sb3-contrib's MaskablePPO."""

    Settings = StockSettings

    @classmethod
    def takes_masks(cls, config: RunConfig) -> bool:
        return bool(config.algo != RECURRENT_PPO)

    def build(self) -> None:
        given = self.config
        self.log = _EpisodeLog(self.envs[0])
        with _seeded(self.device, given.seed):
            self.model = stock_model(
                given.algo, self.log, self.settings, given.device, bool(given.masks)
            )
        self.model.set_logger(Logger(None, []))
        seed_for_training(self.envs[0], given.seed, self.rounds)
        self.policy, self.optimizer = self.model.policy, self.model.policy.optimizer
        self.model._last_obs = self.model.env.reset()
        self.model._last_episode_starts = np.ones(self.log.num_envs, bool)

    @property
    def network(self) -> StockNetwork:
        return StockNetwork(self.policy)

    def iterate(self) -> dict[str, float]:
        model, rate = self.model, self.learning_rate
        model.lr_schedule = lambda _: rate
        model.ent_coef = self.settings.entropy_weight(self.remaining)
        self.log.episodes.clear()
        try:
            with _seeded(self.device, self.config.seed, self.rounds + 1):
                model.learn(1, log_interval=None, reset_num_timesteps=False)
        except ValueError as error:  # torch.distributions refuses NaN before any loss exists
            if "found invalid values" not in str(error):
                raise
            raise FloatingPointError("the policy's output is not finite") from None
        logged = dict(model.logger.name_to_value)
        if not math.isfinite(logged["train/loss"]):
            raise FloatingPointError("the loss is not finite")
        self.steps += self.round_steps
        self.episodes.append(np.array(self.log.episodes, float).reshape(-1, 4))
        logged["train/entropy"] = -logged["train/entropy_loss"]
        return {name: logged[f"train/{name}"] for name in _FIGURES}

    def memories(self) -> list[tuple[Array, CoreState]]:
        pairs = getattr(self.model, "_last_lstm_states", ())
        return [(self.model._last_episode_starts, tuple(part for pair in pairs for part in pair))]

    def remember(self, index: int, observations: Array, starts: Array, state: CoreState) -> None:
        model = self.model
        model._last_obs, model._last_episode_starts = observations, starts
        if isinstance(model.env, VecTransposeImage):
            model._last_obs = model.env.transpose_observations(observations)
        if state:
            model._last_lstm_states = type(model._last_lstm_states)(state[:2], state[2:])


class _EpisodeLog(VecEnvWrapper):
    """Keeps a row for each finished episode."""

    def __init__(self, env: VecEnv) -> None:
        super().__init__(env)
        self.episodes: list[tuple[float, ...]] = []

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, ends, infos = self.venv.step_wait()
        for slot in ends.nonzero()[0].tolist():
            info = infos[slot]
            outcome = info.get("score", np.nan), info.get("is_success", np.nan)
            self.episodes.append((*outcome, info["episode"]["r"], info["episode"]["l"]))
        return observations, rewards, ends, infos


def _choose(
    algo: str, space: spaces.Space[Any], settings: PPOSettings, masks: bool
) -> tuple[Any, str, dict[str, Any]]:
    if isinstance(space, spaces.Tuple):
        raise ValueError(f"{algo} cannot learn from Tuple observations; memory-ppo can")
    family = "MultiInput" if isinstance(space, spaces.Dict) else "Mlp"
    family = "Cnn" if is_image_space(space) else family
    width = settings.hidden_size
    if algo != RECURRENT_PPO and not masks:
        return PPO, f"{family}Policy", {"net_arch": [width, width]}
    require("baselines", "sb3_contrib")
    from sb3_contrib import MaskablePPO, RecurrentPPO

    if masks:
        return MaskablePPO, f"{family}Policy", {"net_arch": [width, width]}

    lstm = {"lstm_hidden_size": width, "shared_lstm": True, "enable_critic_lstm": False}
    return RecurrentPPO, f"{family}LstmPolicy", {"net_arch": [width], **lstm}


def _channels_first(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """The space that Stable-Baselines3 builds its policy on."""
    image = isinstance(space, spaces.Box) and is_image_space(space)
    if image and isinstance(space, spaces.Box) and not is_image_space_channels_first(space):
        return VecTransposeImage.transpose_space(space)
    return space


def _swapped(state: CoreState) -> CoreState:
    return tuple(part.transpose(0, 1).contiguous() for part in state)


@contextlib.contextmanager
def _seeded(device: torch.device, *keys: int) -> Iterator[None]:
    """Seed the global generators that Stable-Baselines3 draws from, and put them back after."""
    seed = int(np.random.SeedSequence(keys).generate_state(1)[0])
    before = np.random.get_state()  # noqa: NPY002
    with seeded_torch(seed, device):
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(before)  # noqa: NPY002
