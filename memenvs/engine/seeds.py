"""Seeds: what is accepted, and the ranges that keep training, tuning and evaluation apart."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

TRAINING_LIMIT = 2**62
TUNING_START = 2**62
EVALUATION_START = 2**63
MAX_EPISODES = 1_000_000


def checked_seed(seed: Any) -> int:
    """The seed as a Python int, or ValueError if it is no unsigned 64-bit integer."""
    if (
        isinstance(seed, bool)
        or not isinstance(seed, numbers.Integral)
        or not 0 <= int(seed) < 2**64
    ):
        raise ValueError(f"seed must be an integer from 0 to 2**64 - 1, not {seed!r:.80}")
    return int(seed)


def training_seed(run_seed: int, *keys: int) -> int:
    """The first environment seed of a run. Slot i uses this plus i, still below the tuning range.

    Runs 0 and 1 would share nearly all their slots' streams if they used their seeds directly.
    """
    sequence = np.random.SeedSequence(checked_seed(run_seed), spawn_key=keys)
    return int(sequence.generate_state(1, np.uint64)[0]) % (TRAINING_LIMIT - 2**32)


def episode_seeds(episodes: int, tuning: bool = False) -> range:
    """The fixed seeds of the first `episodes` evaluation episodes, or of the tuning ones."""
    whole = isinstance(episodes, numbers.Integral) and not isinstance(episodes, bool)
    if not whole or not 1 <= episodes <= MAX_EPISODES:
        raise ValueError(
            f"episodes must be an integer from 1 to {MAX_EPISODES:,}, not {episodes!r}"
        )
    start = TUNING_START if tuning else EVALUATION_START
    return range(start, start + int(episodes))
