"""Agents that learn. They need the `baselines` extra, and torch is imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from memenvs import registry
from memenvs.engine.extras import require

if TYPE_CHECKING:
    from memenvs.baselines.ppo.agents import load_agent
    from memenvs.baselines.ppo.algorithm import MemoryPPO
    from memenvs.baselines.ppo.environments import make_vec_env

__all__ = ["MemoryPPO", "load_agent", "make_vec_env"]

_LAZY = {"MemoryPPO": "algorithm", "load_agent": "agents", "make_vec_env": "environments"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'memenvs.baselines' has no attribute {name!r}")
        require("baselines", "torch", "stable_baselines3", "safetensors")
        return registry.load(f"memenvs.baselines.ppo.{_LAZY[name]}:{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
