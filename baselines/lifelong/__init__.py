"""Lifelong methods on `MemoryPPO`, which take any core. torch is imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memenvs.baselines.lifelong.methods import run_method
from memenvs.support.checks import BASELINES
from memenvs.support.plugins import on_first_use

if TYPE_CHECKING:
    from memenvs.baselines.lifelong.clear import Clear
    from memenvs.baselines.lifelong.datasets import write_datasets
    from memenvs.baselines.lifelong.ewc import OnlineEwc
    from memenvs.baselines.lifelong.offline import OfflineReplay
    from memenvs.baselines.lifelong.packed import Packed
    from memenvs.baselines.lifelong.packnet import PackNet
    from memenvs.baselines.lifelong.references import Experts, FineTuning
    from memenvs.baselines.lifelong.tame import Tame

__all__ = [
    "Clear",
    "Experts",
    "FineTuning",
    "OfflineReplay",
    "OnlineEwc",
    "PackNet",
    "Packed",
    "Tame",
    "run_method",
    "write_datasets",
]

_HOMES = {"Clear": "clear", "Experts": "references", "FineTuning": "references", "Tame": "tame"}
_HOMES |= {"OfflineReplay": "offline", "OnlineEwc": "ewc", "PackNet": "packnet"}
_HOMES |= {"write_datasets": "datasets", "Packed": "packed"}

if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _HOMES, BASELINES)
