"""What the built-in methods share: their PPO settings, and the names of their options."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from memenvs.baselines.algorithms.ppo.model import MemoryPPO
from memenvs.baselines.config.settings import OWN_NETWORK, MemoryPPOSettings
from memenvs.baselines.lifelong.tuned import Tuned, tuned_for
from memenvs.lifelong.stream import Stream
from memenvs.support.checks import suggestion

NUM_ENVS = Tuned.num_envs
MAX_STORED = 2**33  # bytes
# In a short life the LSTM often stalls at 0.5, the chance of guessing the bin.
CORE = "transformer"
WINDOW = 32
# Tuned on the Fetch suites. Small rollouts give many updates on a small budget.
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 2,
    "learning_rate": 3e-3,
    "lr_decay": 0.3,
    "gamma": 0.9,
    "gae_lambda": 0.4,
    "ent_coef": 0.1,
    "vf_coef": 1.0,
    "drift_coef": 0.0,
    "muon_scale": 0.0,
    **OWN_NETWORK,
}


def own_options(method: type[Any]) -> dict[str, Any]:
    """The keywords that a class's constructor names, with their defaults."""
    parameters = inspect.signature(method).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def ppo_keywords(method: type[Any], given: dict[str, Any], env: Any = None) -> dict[str, Any]:
    """The settings for `env`'s suite under those given, or ValueError for an unknown name."""
    kinds = (kind for kind in method.__mro__ if issubclass(kind, MemoryPPO))
    known = [*(name for kind in kinds for name in own_options(kind)), *MemoryPPOSettings.names()]
    for name in given:
        if name not in known:
            hint = suggestion(name, known) or f"; choose from {', '.join(known)}"
            raise ValueError(f"{method.__name__} has no option {name!r}{hint}")
    if given.get("updates_per_rollout", 1) != 1:
        raise ValueError("the lifelong methods need whole rollouts; leave updates_per_rollout out")
    keywords = {"core": CORE, **PPO_SETTINGS, **_tuned(env), **given}
    if keywords["core"] == CORE:
        keywords["core_options"] = {"window": WINDOW, **(given.get("core_options") or {})}
    return keywords


def _tuned(env: Any) -> Mapping[str, Any]:
    stream = getattr(getattr(env, "unwrapped", None), "stream", None)
    if not isinstance(stream, Stream):
        return {}
    return tuned_for(stream.interface.suite.name, stream.interface.masks).shared
