"""The settings that were tuned for a suite. docs/lifelong-results.md shows the search."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from memenvs.baselines.config.settings import SHARED
from memenvs.evaluation.results import EPISODES
from memenvs.lifelong.suites import FIRST_SKILLS, SKILLS, SKILLS_STEPS

STORED_BUDGETS = {FIRST_SKILLS: 1_000_000, SKILLS: 500_000}  # bytes beyond one network


@dataclass(frozen=True, kw_only=True)
class Tuned:
    """Each value lies over those of the Fetch suites, and under what the user gives."""

    steps_per_task: int = 40_000
    episodes: int = EPISODES
    num_envs: int = 32
    shared: Mapping[str, Any] = field(default_factory=dict)  # PPO's, for every method
    methods: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


_FIRST_SKILLS = Tuned(
    steps_per_task=SKILLS_STEPS[FIRST_SKILLS],
    episodes=100,
    num_envs=80,
    shared={
        "core": "lstm",
        "n_steps": 16,
        "batch_size": 640,
        "n_epochs": 1,
        "learning_rate": 0.01,
        "gamma": 0.0,  # an answer is rewarded at once, and changes nothing later
        "gae_lambda": 0.0,
        "vf_coef": 0.5,
    },
    methods={
        "joint": {"learning_rate": 0.005, "ent_coef": 0.2},
        "clear": {
            "stored_limit": STORED_BUDGETS[FIRST_SKILLS],
            "stored_bits": 8,
            "recent_steps": 0,
            "replay_ratio": 0.5,
            "policy_cloning": 1.0,
            "ent_coef": 0.2,
            "value_cloning": 0.0,
        },
        "ewc": {"strength": 0.003, "fisher_rollouts": 2, "ent_coef": 0.3, "n_epochs": 2},
        "packnet": {"prune": 0.95, "tune_share": 0.25, "ent_coef": 0.2},
        "tame": {
            "stored_limit": STORED_BUDGETS[FIRST_SKILLS],
            "stored_bits": 8,
            "learning_rate": 0.007,
            "ent_coef": 0.2,
        },
    },
)
_REPLAY: dict[str, Any] = {
    "stored_limit": STORED_BUDGETS[SKILLS],
    "recent_steps": 0,
    "replay_ratio": 0.5,
    "learning_rate": 0.007,
    "ent_coef": 0.15,
    "policy_cloning": 0.3,
}
_SKILLS = Tuned(
    steps_per_task=SKILLS_STEPS[SKILLS],
    episodes=100,
    num_envs=80,
    shared={
        "core": "gru",
        "block": SHARED,
        "leak": 0.1,
        "n_steps": 16,
        "batch_size": 640,
        "n_epochs": 1,
        "learning_rate": 0.005,
        "muon_scale": 0.3,
        "gamma": 0.7,  # a higher one adds noise, and a lower one hides the delayed rewards
        "gae_lambda": 1.0,
        "vf_coef": 0.5,
    },
    methods={
        "packed": _REPLAY
        | {"gamma": 0.75, "muon_scale": 0.0}
        | {"column_bits": 4, "sharpness": 2.0, "confidence": 0.7},
        "clear": _REPLAY
        | {"gamma": 0.8, "muon_scale": 0.2, "replay_weight": 0.1}
        | {"stored_bits": 8, "value_cloning": 0.0},
        "ewc": {"strength": 0.003, "fisher_rollouts": 2, "gamma": 0.8, "muon_scale": 0.0},
        "packnet": {"prune": 0.93, "tune_share": 0.25}
        | {"learning_rate": 0.01, "ent_coef": 0.12, "muon_scale": 0.0},
        "tame": {"stored_limit": STORED_BUDGETS[SKILLS], "stored_bits": 8, "n_epochs": 2}
        | {"learning_rate": 0.007, "ent_coef": 0.2, "muon_scale": 0.2, "gamma": 0.8},
    },
)
_MIXED = Tuned(
    steps_per_task=200_000,
    episodes=100,
    num_envs=60,
    shared={
        "core": "lstm",
        "batch_size": 480,
        "n_epochs": 1,
        "learning_rate": 0.005,
        "gamma": 0.9,
        "gae_lambda": 0.5,
        "ent_coef": 0.05,
        "muon_scale": 0.2,
    },
    methods={
        "clear": {"replay_ratio": 0.5, "stored_bits": 16, "policy_cloning": 0.1},
        "ewc": {"strength": 0.1},
        "packnet": {"prune": 0.8, "tune_share": 0.25},
    },
)


def tuned_for(suite: str, masks: bool) -> Tuned:
    """Mixed was tuned with masks. Without them it has the settings of the Fetch suites."""
    known = {FIRST_SKILLS: _FIRST_SKILLS, SKILLS: _SKILLS, "Mixed": _MIXED if masks else Tuned()}
    return known.get(suite, Tuned())
