"""Wrappers for any Gymnasium environment. docs/wrappers.md describes them."""

from memenvs.wrappers.text.history import History
from memenvs.wrappers.text.notebook import Notebook
from memenvs.wrappers.text.prunable_history import PrunableHistory
from memenvs.wrappers.text.scratchpad import Scratchpad

__all__ = ["History", "Notebook", "PrunableHistory", "Scratchpad"]
