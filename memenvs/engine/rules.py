"""The `rule` decorator, and the outcomes that a `step` rule returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import register_jitable

PLAYING = 0
WON = 1  # the episode terminates as a success
LOST = 2  # the episode terminates without success

TIMED_OUT = 3  # set by the engine alone, like the next two
DUE = 4  # to be reset by the next kernel call
NO_MOVE = -1  # the action for text that is not a command

Function = TypeVar("Function", bound=Callable[..., Any])


def rule(function: Function) -> Function:
    """Mark a function to be compiled into the task's loop. It stays callable as plain Python."""
    register_jitable(function)
    function.is_rule = True  # type: ignore[attr-defined]
    return function
