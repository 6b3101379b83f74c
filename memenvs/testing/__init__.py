"""Property tests for any Gymnasium environment. docs/testing.md describes them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memenvs.support.plugins import on_first_use
from memenvs.testing.reproduction import reproduce
from memenvs.testing.search import Finding, check_env, inspect_env

if TYPE_CHECKING:
    from memenvs.testing.strategies import action_sequences, actions, dials

__all__ = [
    "Finding",
    "action_sequences",
    "actions",
    "check_env",
    "dials",
    "inspect_env",
    "reproduce",
]

if not TYPE_CHECKING:
    _LAZY = dict.fromkeys(("action_sequences", "actions", "dials"), "strategies")
    __getattr__, __dir__ = on_first_use(__name__, _LAZY)  # only these need Hypothesis
