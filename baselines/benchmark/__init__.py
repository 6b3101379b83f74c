"""Benchmarks: running plans, and reading their results. Reading needs no torch."""

from typing import TYPE_CHECKING, Any

from memenvs.baselines.results.folders import read_runs
from memenvs.baselines.results.published import stored_names, stored_runs
from memenvs.baselines.results.records import Run
from memenvs.support.extras import require
from memenvs.support.names import load

if TYPE_CHECKING:
    from memenvs.baselines.benchmark.running import run_benchmark, run_lives

__all__ = ["Run", "read_runs", "run_benchmark", "run_lives", "stored_names", "stored_runs"]
_HOMES = {"run_benchmark": "running", "run_lives": "running"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        require("baselines", "torch", "stable_baselines3", "safetensors", "matplotlib")
        return load(f"{__name__}.{_HOMES[name]}:{name}")
