"""What the built-in methods share: their PPO settings, and checks of their own options."""

from __future__ import annotations

from typing import Any

from memenvs.engine.dials import DialSpec

NUM_ENVS = 32
# Tuned on the Fetch suites with the LSTM. Small rollouts give many updates on a small budget.
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 2,
    "learning_rate": 3e-3,
    "lr_decay": 0.3,
    "gamma": 0.8,
    "gae_lambda": 0.6,
    "ent_coef": 0.03,
}


def option(name: str, value: Any, low: float, high: float) -> Any:
    """The value if it is from low to high, and an integer where they are; else ValueError."""
    return DialSpec(name, type(low), False, None, "", low, high, None).clean(value)
