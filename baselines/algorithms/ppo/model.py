"""MemoryPPO: our PPO as a Stable-Baselines3 model."""

from __future__ import annotations

import dataclasses
import secrets
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, Self

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import get_system_info
from stable_baselines3.common.vec_env import unwrap_vec_normalize

from memenvs import registry
from memenvs.baselines.algorithms.collector import Collector, Rollout, check_size
from memenvs.baselines.algorithms.descent import make_adam
from memenvs.baselines.algorithms.hidden_loss import HiddenLoss
from memenvs.baselines.algorithms.ppo import habits, storage
from memenvs.baselines.algorithms.ppo.learner import PPOUpdate
from memenvs.baselines.algorithms.ppo.parts import collect_in_parts
from memenvs.baselines.algorithms.ppo.storage import Place, folder_to_read, folder_to_write
from memenvs.baselines.config.folder import Spaces, check_spaces, read_config
from memenvs.baselines.config.run import AIDS, RunConfig
from memenvs.baselines.config.settings import SHAPE, MemoryPPOSettings, fitted
from memenvs.baselines.networks.block import settled
from memenvs.baselines.networks.cores.catalogue import core_name, resolve_core
from memenvs.baselines.networks.policy import MemoryPolicy, Sampler, has_masks
from memenvs.baselines.networks.structured import make_policy
from memenvs.baselines.networks.tensors import checked_device
from memenvs.baselines.reference.shipped import task_defaults, tuned_defaults
from memenvs.baselines.vector.environments import (
    as_vec_env,
    bare_view,
    make_vec_env,
    seed_for_training,
    structure_of,
)
from memenvs.engine.seeds import checked_seed
from memenvs.engine.state import Array
from memenvs.engine.structure import Structure
from memenvs.engine.views import View
from memenvs.evaluation.identity import file_digests, user_code
from memenvs.evaluation.networks import Trained
from memenvs.evaluation.origins import Origin
from memenvs.evaluation.sb3 import origin_of


class MemoryPPO(PPOUpdate, BaseAlgorithm):
    """PPO with a memory core, as a Stable-Baselines3 algorithm.

    `env` is an id, a Gymnasium environment or vector environment, or a `VecEnv`. `core` is a name,
    a class or "my_file.py:MyCore". Other keywords are its settings; an id brings the
    values tuned for it. `learning_rate` may be a schedule, and `structure` a `Structure`.
    With `masks=False` it ignores action masks.
    """

    policy: MemoryPolicy  # type: ignore[assignment]
    seed: int
    # These three are the predictor's; see the end of the file.
    view: View | None
    masked: bool
    use_masks: bool

    def __init__(
        self,
        env: Any,
        core: str | type[Any] = "lstm",
        *,
        core_options: Mapping[str, Any] | None = None,
        masks: bool = True,
        seed: int | None = None,
        device: str | torch.device = "cpu",
        verbose: int = 0,
        tensorboard_log: str | None = None,
        stats_window_size: int = 100,
        **settings: Any,
    ) -> None:
        habits.refuse_foreign(env, settings)
        self.core_class = resolve_core(core)
        self.core_name = core_name(self.core_class)
        schedule = (
            settings.pop("learning_rate") if callable(settings.get("learning_rate")) else None
        )
        self._structure: Structure | None = None
        if isinstance(settings.get("structure"), Structure):
            self._structure, settings["structure"] = settings["structure"], True
        env_id = registry.resolve(env) if isinstance(env, str) else ""
        ours = registry.is_task(env_id)
        tuned = tuned_defaults(env_id, self.core_name) if ours else {}
        tuned.pop("steps", None)
        options = tuned.pop("core_options", {}) | dict(core_options or {})
        self.core_options, settings = settled(self.core_class, options, tuned | settings)
        if isinstance(env, str):
            env = make_vec_env(env, MemoryPPOSettings.make(settings).n_envs)
        if not isinstance(env, Spaces):
            env = as_vec_env(env)
            settings = fitted(settings, env.num_envs)
            if (view := bare_view(env)) is not None:
                settings = task_defaults(view.setup.task) | settings
        self.settings = MemoryPPOSettings.make(settings)
        if self.settings.structure and self._structure is None:
            self._structure = structure_of(env)
        super().__init__(
            MemoryPolicy,  # type: ignore[arg-type]
            None,
            schedule or self.settings.learning_rate,
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log,
            verbose=verbose,
            device=checked_device(device),
            seed=secrets.randbits(32) if seed is None else checked_seed(seed),
        )
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self._predictor = Sampler(use_masks=masks)
        self.origin = Origin()  # what it was trained on before it was loaded
        self.inherited_aids: list[str] = []
        self._trained_on: tuple[Any, dict[str, str]] | None = None
        self._code: dict[str, str] = {}  # of the task and the files that `env` was made from
        self.rollouts = 0  # collected so far; with the seed, it fixes all later randomness
        self.collector: Collector | None = None
        self._seeds_env = seed is not None
        self._share = 1.0  # of all steps, those that the running `learn` adds
        self._setup_model()
        if not isinstance(env, Spaces):
            self.set_env(env)

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            self.policy = make_policy(
                self.observation_space,
                self.action_space,
                self.core_class,
                self.core_options,
                self.settings,
                self._structure,
            )
        self.policy.to(self.device)
        self.optimizer = self.policy.optimizer = make_adam(self.policy, self.adam_epsilon)
        self.policy.predictor = self._predictor
        self.seed_predictions(self.seed)

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Train on another environment with the same spaces, from new episodes."""
        env = make_vec_env(env, self.settings.n_envs) if isinstance(env, str) else as_vec_env(env)
        check_spaces(self, env)
        check_size(self.settings, env.num_envs, self.policy)
        if self.settings.hidden_coef and self.hidden_loss is None:
            self.hidden_loss = HiddenLoss(env, self.policy, self.settings)
        if force_reset or env is not self.env:
            self.collector = self._last_obs = None
            if self._seeds_env:
                seed_for_training(env, self.seed, self.rollouts)
        self.env, self.n_envs, self.view = env, env.num_envs, bare_view(env)
        self._vec_normalize_env = unwrap_vec_normalize(env)
        shown = origin_of(env)
        self._code = user_code(shown.id) | file_digests(shown.dials)

    def seed_predictions(self, seed: int) -> None:
        """Reseed the actions that `predict` samples, and nothing else."""
        self._predictor.random = np.random.default_rng(seed)

    def set_random_seed(self, seed: int | None = None) -> None:
        """Reseed sampling and the environment's next reset. Global generators are left alone."""
        if seed is not None:
            self.seed, self._seeds_env = checked_seed(seed), True
            self.seed_predictions(self.seed)
            if self.env is not None:
                seed_for_training(self.env, self.seed, self.rollouts)

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = 1,
        tb_log_name: str = "MemoryPPO",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Train for at least this many steps, in whole rollouts. `lr_decay` spans one call."""
        if self.env is None:
            raise ValueError("this model has no environment; pass env= to load, or call set_env")
        if reset_num_timesteps:
            self.collector = None
        watched = callback is not None or progress_bar
        total_timesteps, hooks = self._setup_learn(
            int(total_timesteps), callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        self._share = (1 - self.num_timesteps / max(1, total_timesteps)) or 1.0
        hooks.on_training_start(habits.Locals(locals()), globals())
        first = self.rollouts
        while self.num_timesteps < total_timesteps:
            remaining = 1 - self.num_timesteps / total_timesteps
            figures = self.iterate(remaining, hooks if watched else None)
            if figures is None:
                break
            habits.record_update(self, figures)
            if log_interval and self.rollouts % log_interval == 0:
                self.dump_logs(self.rollouts - first)
        self._share = 1.0
        hooks.on_training_end()
        return self

    def learn_part(self, steps: int, first: int, total: int) -> None:
        """Train for `steps` more of the `total` that began at step `first`, and schedules span."""
        if type(self).learn is not MemoryPPO.learn:
            self.learn(steps, reset_num_timesteps=False)
            return
        end = self.num_timesteps + steps
        while self.num_timesteps < end:
            self.iterate(1 - (self.num_timesteps - first) / total)

    def dump_logs(self, iteration: int = 0) -> None:
        """Write a row of the log now."""
        habits.dump_logs(self, iteration)

    def iterate(
        self, remaining: float = 1.0, callback: BaseCallback | None = None
    ) -> dict[str, float] | None:
        """One rollout and one update, with this share of training left. None if told to stop."""
        collector = self.start()
        self._current_progress_remaining = remaining
        random = np.random.default_rng([self.seed, self.rollouts])
        self.rollouts += 1
        self.policy.eval()
        report = None
        if callback is not None:
            callback.on_rollout_start()
            report = habits.step_reporter(self, callback)

        def collect(settings: MemoryPPOSettings) -> Rollout | None:
            part = collector.collect(settings, random, report)
            if report is None:
                self.num_timesteps += settings.n_steps * self.n_envs
                habits.remember_episodes(self, collector.episodes, collector.reports)
            return part

        rollout = collect_in_parts(
            self.settings, collector, collect, lambda part: self.update(part, random)
        )
        if rollout is None:
            return None
        self.masked = self.masked or (rollout.masks is not None and not rollout.masks.all())
        if callback is not None:
            callback.update_locals({"rollout": rollout})
            callback.on_rollout_end()
        self.after_rollout(rollout)
        return self.update(rollout, random)

    def start(self) -> Collector:
        """The collector, after resetting the environment if no episodes are under way."""
        if self.collector is None:
            assert self.env is not None
            if self._last_obs is None:
                self._last_obs = self.env.reset()  # type: ignore[assignment]
            # `predict` cannot read a mask from a picture, so training does without it too.
            use_masks = self.use_masks and (self.view is None or self.view.name != "pixels")
            self._trained_on = self.env, self._code
            self.collector = Collector(self.env, self.policy, self._last_obs, use_masks)
            if self.hidden_loss is not None:
                self.collector.reveal = self.hidden_loss.reader(self.env)
        return self.collector

    def update(self, rollout: Rollout, random: np.random.Generator) -> dict[str, float]:
        """`n_epochs` of gradient steps on a rollout. Returns the figures to log."""
        remaining = self._current_progress_remaining
        rate = self.lr_schedule(remaining) * self.settings.decay(remaining / self._share)
        self._n_updates += self.settings.n_epochs
        return self.optimise(rollout, random, rate, remaining / self._share, self.num_timesteps)

    def predict(
        self,
        observation: Any,
        state: tuple[Array, ...] | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Array, tuple[Array, ...]]:
        """Actions and the next state, for one observation or a batch. Pass the state back in."""
        return self._predictor.predict(
            self.policy, observation, state, episode_start, deterministic, action_masks
        )

    def as_trained(self) -> Trained:
        """The network with what it learnt on, or else with what it is about to learn on."""
        origin = self.origin
        if self._trained_on or (self.env is not None and not (origin.id or origin.wrappers)):
            env, code = self._trained_on or (self.env, self._code)
            origin = dataclasses.replace(origin_of(env), code=code)
        masks = self.masked or (self.use_masks and self.view is not None and has_masks(self.view))
        spaces = self.observation_space, self.action_space
        settings = dataclasses.asdict(self.settings)
        own = RunConfig(id="", view=origin.view, settings=settings).aids
        notes = {"aids": [aid for aid in AIDS if aid in (*own, *self.inherited_aids)]}
        return Trained(self.policy.eval(), self.core_name, spaces, origin, masks, notes)

    def plays_as_trained(self) -> bool:
        stock = getattr(self.predict, "__func__", None) is MemoryPPO.predict
        return stock and not hasattr(self, "act")

    def save(  # type: ignore[override]
        self,
        path: Place,
        exclude: Iterable[str] | None = None,
        include: Iterable[str] | None = None,
    ) -> None:
        """Write config.json, the weights and the optimiser into a folder or a file object.

        Nothing else is stored, so there is nothing to `exclude`, and `include` is refused.
        """
        if names := [*(include or ())]:
            raise ValueError(f"MemoryPPO never pickles, so store {', '.join(names)} yourself")
        with folder_to_write(path) as folder:
            storage.save_model(self, folder)

    @classmethod
    def load(  # type: ignore[override]
        cls,
        path: Place,
        env: Any = None,
        device: str | torch.device = "cpu",
        custom_objects: Mapping[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        *,
        core: str | type[Any] | None = None,
        edited: bool = False,
        **settings: Any,
    ) -> Self:
        """Read a saved model or a run folder. A core of your own must be named again.

        One whose code has changed since is refused, unless `edited` is True.
        `custom_objects` and other keywords replace stored settings. Training always goes on from
        new episodes, whatever `force_reset` says.
        """
        settings = habits.as_settings(custom_objects) | settings
        with folder_to_read(path) as folder:
            if print_system_info:
                get_system_info()
                print("Saved with:", read_config(folder).versions)
            model: Self = storage.load_model(cls, folder, env, device, core, edited, settings)
            return model

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: str | torch.device = "auto"
    ) -> None:
        """Take the weights and the optimiser from `get_parameters`, or from what `save` wrote."""
        if isinstance(load_path_or_dict, dict):
            super().set_parameters(load_path_or_dict, exact_match, device)
            return
        with folder_to_read(load_path_or_dict) as folder:
            storage.load_parameters(self, folder, exact_match)

    @property
    def rollout_buffer(self) -> NoReturn:
        """Only Stable-Baselines3's own algorithms have one."""
        raise AttributeError(habits.NO_BUFFER.format("rollout_buffer"))

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "optimizer"], []


def _setting(name: str) -> property:
    def change(model: MemoryPPO, value: Any) -> None:
        model.settings = dataclasses.replace(model.settings, **{name: value})

    return property(lambda model: getattr(model.settings, name), change)


def _of_predictor(name: str) -> property:
    return property(
        lambda model: getattr(model._predictor, name),
        lambda model, value: setattr(model._predictor, name, value),
    )


for _name in ("view", "masked", "use_masks"):
    setattr(MemoryPPO, _name, _of_predictor(_name))

# Stable-Baselines3's users read `model.n_steps`, and anneal `model.ent_coef` from a callback.
for _spec in MemoryPPOSettings.specs():
    if _spec.name not in (*SHAPE, "n_envs", "learning_rate"):
        setattr(MemoryPPO, _spec.name, _setting(_spec.name))
