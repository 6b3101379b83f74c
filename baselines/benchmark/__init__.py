"""Benchmarks: running plans, and reading their results. Reading needs no torch."""

from memenvs.baselines.benchmark.folders import read_runs
from memenvs.baselines.benchmark.records import Run
from memenvs.baselines.benchmark.stored import stored_names, stored_runs

__all__ = ["Run", "read_runs", "stored_names", "stored_runs"]
