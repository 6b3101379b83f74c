"""Agents that learn. They need the `baselines` extra, and torch is imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from memenvs.support.extras import require
from memenvs.support.names import load

if TYPE_CHECKING:
    from memenvs.baselines.algorithms.base import Algorithm
    from memenvs.baselines.algorithms.ppo.model import MemoryPPO
    from memenvs.baselines.config.run import RunConfig
    from memenvs.baselines.runs.agents import load_agent
    from memenvs.baselines.runs.training import train_recipe, train_run
    from memenvs.baselines.vector.environments import make_vec_env

__all__ = [
    "Algorithm",
    "MemoryPPO",
    "RunConfig",
    "load_agent",
    "make_vec_env",
    "train_recipe",
    "train_run",
]

_LAZY = {
    "Algorithm": "algorithms.base",
    "RunConfig": "config.run",
    "train_recipe": "runs.training",
    "train_run": "runs.training",
    "MemoryPPO": "algorithms.ppo.model",
    "load_agent": "runs.agents",
    "make_vec_env": "vector.environments",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'memenvs.baselines' has no attribute {name!r}")
        require("baselines", "torch", "stable_baselines3", "safetensors")
        return load(f"memenvs.baselines.{_LAZY[name]}:{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
