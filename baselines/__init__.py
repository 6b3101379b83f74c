"""Agents that learn. They need the `baselines` extra, and torch is imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memenvs.support.checks import BASELINES
from memenvs.support.plugins import on_first_use

if TYPE_CHECKING:
    from memenvs.baselines.algorithms.base import Algorithm
    from memenvs.baselines.algorithms.ppo.learner import PPO
    from memenvs.baselines.algorithms.ppo.model import MemoryPPO
    from memenvs.baselines.config.run import RunConfig
    from memenvs.baselines.report.rung_figures import draw_rungs
    from memenvs.baselines.runs.agents import load_agent
    from memenvs.baselines.runs.training import train_recipe, train_run
    from memenvs.baselines.vector.environments import make_vec_env

__all__ = [
    "PPO",
    "Algorithm",
    "MemoryPPO",
    "RunConfig",
    "draw_rungs",
    "load_agent",
    "make_vec_env",
    "train_recipe",
    "train_run",
]

_LAZY = {
    "Algorithm": "algorithms.base",
    "PPO": "algorithms.ppo.learner",
    "RunConfig": "config.run",
    "train_recipe": "runs.training",
    "train_run": "runs.training",
    "MemoryPPO": "algorithms.ppo.model",
    "draw_rungs": "report.rung_figures",
    "load_agent": "runs.agents",
    "make_vec_env": "vector.environments",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _LAZY, BASELINES)
