"""Opaque Knapsack: as an RL task, as tool calls, and as code. See docs/knapsack.md."""

from memenvs.tasks.knapsack.scripted import PersistentAgent, StatelessAgent
from memenvs.tasks.knapsack.task_file import export_task

__all__ = ["PersistentAgent", "StatelessAgent", "export_task"]
