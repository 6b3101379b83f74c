"""Lifelong learning: suites of tasks, scenarios, the protocol and its metrics. No torch."""

from memenvs.lifelong import metrics
from memenvs.lifelong.env import LifelongEnv
from memenvs.lifelong.l2logger import export_l2logger
from memenvs.lifelong.life import Life, load_life
from memenvs.lifelong.protocol import run_life
from memenvs.lifelong.scenario import Block, Scenario
from memenvs.lifelong.suites import Suite, make_suite
from memenvs.lifelong.summary import life_metrics
from memenvs.lifelong.vector import LifelongVectorEnv

__all__ = [
    "Block",
    "Life",
    "LifelongEnv",
    "LifelongVectorEnv",
    "Scenario",
    "Suite",
    "export_l2logger",
    "life_metrics",
    "load_life",
    "make_suite",
    "metrics",
    "run_life",
]
