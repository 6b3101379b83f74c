"""A run folder as an agent that plays one episode at a time."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from memenvs.baselines.algorithms.stock import stock_network
from memenvs.baselines.config.folder import MODEL, ModelRecord, Spaces, read_config
from memenvs.baselines.config.run import Parent
from memenvs.baselines.config.settings import SHAPE, MemoryPPOSettings
from memenvs.baselines.networks.cores.catalogue import core_digests, stored_core
from memenvs.baselines.networks.encoder import Packer
from memenvs.baselines.networks.policy import masks_in_view
from memenvs.baselines.networks.structured import make_policy
from memenvs.baselines.networks.tensors import checked_device, load_weights
from memenvs.baselines.runs.resolving import check_id
from memenvs.baselines.vector.vec_env import numeric_view
from memenvs.engine.seeds import episode_seeds
from memenvs.engine.setup import Setup
from memenvs.evaluation.arenas import Stage, Wrapper
from memenvs.evaluation.foreign import flat_masks, stacked
from memenvs.evaluation.networks import Trained, check_finite, score_network
from memenvs.evaluation.results import EPISODES, RESULT_FILE, Evaluation
from memenvs.registry import is_task
from memenvs.support.files import PathLike
from memenvs.support.tensors import Tensors, read_tensors


class TrainedAgent:
    """Trained weights behind `reset()` and `act(observation)`.

    `id`, `dials` and `view` say what it was trained on; `name` is its core or algorithm.
    """

    def __init__(
        self, folder: Path, core: Any, edited: bool, greedy: bool, seed: int, device: str
    ) -> None:
        record = read_config(folder)
        self.config = config = record.run
        self.id: str | None = config.id or None
        self.dials: dict[str, Any] = dict(config.dials)
        self.view, self.name, self._folder = config.view, config.agent, folder
        self.spaces = record.spaces(folder)
        self._packer = Packer(self.spaces.observation_space)
        if config.core is None and core is not None:
            raise ValueError(f"{folder} holds a run of {config.algo}, which takes no core")
        kind = config.core and stored_core(config, core, folder, edited)
        weights, counts = read_tensors(folder / MODEL)
        self._network = _network(record, self.spaces, kind, weights, folder, device)
        notes: dict[str, Any] = {"aids": record.all_aids}
        if record.kind == "run":
            finished, parent = (folder / RESULT_FILE).exists(), config.parent
            code = {**config.code, **(core_digests(kind) if kind else {})}
            self.config = dataclasses.replace(
                config, code=code, steps=config.steps if finished else counts["steps"] or None
            )
            steps = counts["steps"] + (parent.steps if isinstance(parent, Parent) else 0)
            notes |= {"run": self.config.as_json(), "seed": config.seed, "steps": steps}
        masks, self._normaliser = bool(config.masks), record.normaliser
        self._trained = Trained(
            self._network, self.name, self.spaces, record.origin, masks, notes, greedy
        )
        self._random = np.random.default_rng(seed)
        # Where `act` works out its masks, when it is given none.
        known = masks and is_task(config.id) and not record.wrappers
        self.mask_view = numeric_view(Setup(config.id, self.dials), self.view) if known else None
        self.reset()

    def as_trained(self) -> Trained:
        return self._trained

    def plays_as_trained(self) -> bool:
        return getattr(self.act, "__func__", None) is TrainedAgent.act

    def reset(self) -> None:
        """Forget the last episode."""
        self._state, self._starting = self._network.initial_state(1), True

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """The action for one observation. On our tasks it works out the mask by itself."""
        if isinstance(observation, str) or self._packer.is_batch(observation):
            raise ValueError(f"this agent takes one observation of the {self.view or 'array'} view")
        space, distribution = self.spaces.observation_space, self._network.distribution
        batch = stacked(space, [observation])
        seen = self._normaliser(batch) if self._normaliser else batch
        logits, self._state = self._network.logits(seen, self._state, np.array([self._starting]))
        check_finite(logits)
        self._starting = False
        masks = masks_in_view(self.mask_view, batch) if self.mask_view else None
        if action_mask is not None and self._trained.masks:
            masks = flat_masks([action_mask])
        uniforms = None if self._trained.greedy else self._random.random((1, distribution.parts))
        sampled = distribution.sample(logits, masks, uniforms)
        self._state = self._network.told(self._state, sampled)
        action = distribution.for_env(sampled)[0]
        return action if action.ndim else action.item()

    def evaluate(
        self,
        env_id: str | None = None,
        dials: Mapping[str, Any] | None = None,
        *,
        episodes: int = EPISODES,
        tuning: bool = False,
        wrappers: Sequence[Wrapper] | None = None,
        **options: Any,
    ) -> Evaluation:
        """The protocol, on its own id and dials unless others are given."""
        stage, seeds = self.stage(env_id, dials, wrappers), episode_seeds(episodes, tuning)
        return score_network(self._trained._replace(greedy=False), stage, seeds, **options)

    def stage(
        self,
        env_id: str | None = None,
        dials: Mapping[str, Any] | None = None,
        wrappers: Sequence[Wrapper] | None = None,
    ) -> Stage:
        """Where it plays: as it was trained, but for what is given."""
        if env_id is None:
            check_id(self.id, self._folder)
        return self._trained.origin.stage(env_id or str(self.id), dials or {}, None, wrappers)


def load_agent(
    folder: PathLike,
    *,
    core: Any = None,
    edited: bool = False,
    greedy: bool = False,
    seed: int = 0,
    device: str = "cpu",
) -> TrainedAgent:
    """The agent in a run folder or saved model, of any algorithm.

    It samples its actions from `seed`, unless `greedy`. A core of your own must be named again,
    and one whose code has changed since is refused, unless `edited` is True.
    """
    return TrainedAgent(Path(folder), core, edited, greedy, seed, device)


def _network(
    record: ModelRecord, spaces: Spaces, core: Any, weights: Tensors, folder: Path, device: str
) -> Any:
    run = record.run
    settings = MemoryPPOSettings.make({k: v for k, v in run.settings.items() if k in SHAPE})
    network: Any
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        if core is None:
            network = stock_network(run.algo, spaces, settings)
        else:
            network = make_policy(*spaces, core, run.core_options, settings, record.structure)
    module = network.policy if core is None else network
    load_weights(module, weights, folder)
    module.to(checked_device(device)).eval()
    return network
