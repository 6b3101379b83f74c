"""Benchmarks: running plans, and reading their results. Reading needs no torch."""

from typing import TYPE_CHECKING

from memenvs.baselines.results.folders import read_runs
from memenvs.baselines.results.published import stored_names, stored_runs
from memenvs.baselines.results.records import Run
from memenvs.support.checks import BASELINES
from memenvs.support.plugins import on_first_use

if TYPE_CHECKING:
    from memenvs.baselines.benchmark.running import run_benchmark, run_lives

__all__ = ["Run", "read_runs", "run_benchmark", "run_lives", "stored_names", "stored_runs"]
_HOMES = {"run_benchmark": "running", "run_lives": "running"}

if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _HOMES, BASELINES)
