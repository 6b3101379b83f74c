"""What a task is written with. docs/own-task.md shows a whole one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memenvs.support.plugins import on_first_use

if TYPE_CHECKING:
    from memenvs.engine.columns import Each, Part
    from memenvs.engine.dials import Dials, derived, dial
    from memenvs.engine.ladders import Ladder
    from memenvs.engine.rules import LOST, PLAYING, WON, rule
    from memenvs.engine.state import Array, Observation, State, array
    from memenvs.engine.streams import below, between, chance, shuffle, uniform
    from memenvs.engine.structure import Structure
    from memenvs.engine.task import Control, Task
    from memenvs.engine.words import Words

__all__ = [
    "LOST",
    "PLAYING",
    "WON",
    "Array",
    "Control",
    "Dials",
    "Each",
    "Ladder",
    "Observation",
    "Part",
    "State",
    "Structure",
    "Task",
    "Words",
    "array",
    "below",
    "between",
    "chance",
    "derived",
    "dial",
    "rule",
    "shuffle",
    "uniform",
]

# Loaded on first use, so that the engine's light modules can be imported without Numba.
_HOMES = {
    "columns": ("Each", "Part"),
    "dials": ("Dials", "derived", "dial"),
    "ladders": ("Ladder",),
    "rules": ("LOST", "PLAYING", "WON", "rule"),
    "state": ("Array", "Observation", "State", "array"),
    "streams": ("below", "between", "chance", "shuffle", "uniform"),
    "structure": ("Structure",),
    "task": ("Control", "Task"),
    "words": ("Words",),
}

if not TYPE_CHECKING:
    _LAZY = {name: module for module, names in _HOMES.items() for name in names}
    __getattr__, __dir__ = on_first_use(__name__, _LAZY)
