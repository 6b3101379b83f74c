"""Procedurally generated environments that cannot be solved without memory.

Importing the package registers its ids with Gymnasium and loads nothing heavy: tasks, Numba,
torch and pygame are imported when first used.
"""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

__path__ = pkgutil.extend_path(__path__, __name__)  # wrappers/ and baselines/ install in here

from memenvs import registry
from memenvs.registry import ids, register
from memenvs.support import VERSION
from memenvs.support.plugins import on_first_use

if TYPE_CHECKING:
    from memenvs.engine.pettingzoo_env import register_pettingzoo
    from memenvs.engine.players import memoryless, solver
    from memenvs.engine.setup import columns, ladder
    from memenvs.evaluation.certificate import certify
    from memenvs.evaluation.protocol import evaluate

__version__ = VERSION
__all__ = [
    "certify",
    "columns",
    "evaluate",
    "ids",
    "ladder",
    "memoryless",
    "register",
    "register_pettingzoo",
    "solver",
]

_LAZY = {
    "certify": "evaluation.certificate",
    "columns": "engine.setup",
    "evaluate": "evaluation.protocol",
    "ladder": "engine.setup",
    "memoryless": "engine.players",
    "register_pettingzoo": "engine.pettingzoo_env",
    "solver": "engine.players",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _LAZY)


registry.register_built_in()
