"""Lifelong methods on `MemoryPPO`, for `memenvs.lifelong.run_life`. Each takes any core."""

from memenvs.baselines.lifelong.clear import Clear
from memenvs.baselines.lifelong.ewc import OnlineEwc
from memenvs.baselines.lifelong.packnet import PackNet
from memenvs.baselines.lifelong.references import Experts, FineTuning

__all__ = ["Clear", "Experts", "FineTuning", "OnlineEwc", "PackNet"]
