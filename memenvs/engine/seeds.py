"""Seeds: what is accepted, and the ranges that keep training, tuning and evaluation apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from memenvs.engine.state import Array
from memenvs.support.checks import checked_integer

TRAINING_LIMIT = 2**62
TUNING_START = 2**62
EVALUATION_START = 2**63
FOREIGN_SEEDS = 2**30  # other packages' environments often refuse seeds past 32 bits
MAX_EPISODES = 1_000_000


def checked_seed(seed: Any) -> int:
    """The seed as a Python int, or ValueError if it is no unsigned 64-bit integer."""
    return checked_integer("seed", seed, 0, 2**64 - 1)


def training_seed(run_seed: int, *keys: int) -> int:
    """The first environment seed of a run. Slot i uses this plus i, still below the tuning range.

    Runs 0 and 1 would share nearly all their slots' streams if they used their seeds directly.
    """
    sequence = np.random.SeedSequence(checked_seed(run_seed), spawn_key=keys)
    return int(sequence.generate_state(1, np.uint64)[0]) % (TRAINING_LIMIT - 2**32)


def episode_seeds(episodes: int, tuning: bool = False) -> range:
    """The fixed seeds of the first `episodes` evaluation episodes, or of the tuning ones."""
    start = TUNING_START if tuning else EVALUATION_START
    return range(start, start + checked_integer("episodes", episodes, 1, MAX_EPISODES))


def consecutive_seeds(first: Any, size: int) -> Array:
    """`first`, `first + 1`, ... as uint64, wrapping around."""
    return np.arange(size, dtype=np.uint64) + np.uint64(checked_seed(first))


def plan_reset(
    size: int, started: bool, seed: Any, mask: Any, owner: Any
) -> tuple[Array, Array, Array]:
    """The slots to reset, each slot's uint64 seed, and the slots that take theirs.

    An integer seed s gives s, s + 1, ... A list has a seed or None for each slot. `mask` chooses
    slots, and None is all. A first reset draws the missing seeds from `owner.np_random`, or
    from the system if there is no owner.
    """
    chosen = np.ones(size, bool) if mask is None else np.array(mask)
    if chosen.shape != (size,) or chosen.dtype != bool:
        raise ValueError(
            f"reset_mask must be booleans of shape ({size},), "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    if not started and not chosen.all():
        raise ResetNeeded("reset every environment once before using reset_mask")
    if seed is None:
        seeds, seeded = np.zeros(size, np.uint64), np.zeros(size, bool)
    elif isinstance(seed, str) or not isinstance(seed, Sequence | np.ndarray):
        return chosen, consecutive_seeds(seed, size), chosen
    elif len(seed) != size:
        raise ValueError(f"seed must be one integer or {size} of them, not {len(seed)}")
    elif isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.ndim == 1:
        return chosen, seed.copy(), chosen
    else:
        seeds = np.array([0 if each is None else checked_seed(each) for each in seed], np.uint64)
        seeded = np.array([each is not None for each in seed])
    if started:
        return chosen, seeds, seeded & chosen
    if missing := size - np.count_nonzero(seeded):
        random = np.random.default_rng() if owner is None else owner.np_random
        seeds[~seeded] = random.integers(TRAINING_LIMIT, size=missing, dtype=np.uint64)
    return chosen, seeds, chosen
