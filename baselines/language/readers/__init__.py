"""Scripts that stand in for a flawless language model, and mark the questions of any model."""

from __future__ import annotations

from memenvs.baselines.language.readers.base import Asked, Reading, reply
from memenvs.baselines.language.readers.chronicle import ChronicleReading
from memenvs.baselines.language.readers.stale_facts import FactReading
from memenvs.engine.setup import Setup

__all__ = ["READINGS", "Asked", "Reading", "reading_for", "reply"]

READINGS: dict[str, type[Reading]] = {"Chronicle": ChronicleReading, "StaleFacts": FactReading}


def reading_for(setup: Setup) -> Reading | None:
    """For one episode, if the task is one of ours that has a reader."""
    kind = READINGS.get(setup.task.name) if setup.id.startswith("memenvs/") else None
    return kind(setup) if kind else None
