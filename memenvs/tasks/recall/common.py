"""Small pieces that several recall tasks share."""

from __future__ import annotations

from memenvs.engine import Array, Observation, State, rule, shuffle


@rule
def deal(state: State, values: Array) -> None:
    """Fill an array with 0, 1, 2, ... in a random order: any prefix is a draw without repeats."""
    for index in range(len(values)):
        values[index] = index
    shuffle(state, values)


def raised(flags: Observation) -> int | None:
    """Which of a one-hot group of flags is raised, if any."""
    index = int(flags.argmax())
    return index if flags[index] else None
