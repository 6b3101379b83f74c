"""The class of the algorithm that a user means."""

from __future__ import annotations

from typing import Any

from memenvs.baselines.algorithms.base import Algorithm
from memenvs.baselines.algorithms.imitation import Imitation
from memenvs.baselines.algorithms.ppo.learner import PPO
from memenvs.baselines.algorithms.stock import Stock
from memenvs.baselines.config.run import checked_algorithm, is_own
from memenvs.baselines.config.settings import IMITATION, MEMORY_PPO, STOCK, Settings
from memenvs.support.plugins import load_named

ALGORITHMS = {MEMORY_PPO: PPO, IMITATION: Imitation, **dict.fromkeys(STOCK, Stock)}


def resolve_algorithm(algo: str | type[Any]) -> type[Algorithm]:
    """The class for a built-in name, a class, or "my_file.py:MyAlgorithm", which runs that file."""
    if not is_own(algo):
        return ALGORITHMS[checked_algorithm(algo)]
    found = load_named(algo) if isinstance(algo, str) else algo
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise ValueError(f"an algorithm must subclass memenvs.baselines.Algorithm, not {found!r}")
    if found.iterate is Algorithm.iterate:
        raise ValueError(f"{found.__name__} needs a method iterate()")
    if "__dataclass_fields__" not in vars(found.Settings):
        raise ValueError(f"{found.__name__}.Settings must be a @dataclass(frozen=True)")
    return found


def settings_class(algo: str | type[Any]) -> type[Settings]:
    """The dataclass of an algorithm's settings."""
    return resolve_algorithm(algo).Settings
