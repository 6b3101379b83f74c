"""A Minari dataset for each task of a suite: writing them, and reading them in its shared space."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from memenvs.baselines.algorithms.lessons import (
    Demonstration,
    as_taken,
    each_episode,
    open_dataset,
)
from memenvs.baselines.lifelong.methods import named_suite
from memenvs.baselines.networks.encoder import Packer
from memenvs.engine.seeds import checked_seed, training_seed
from memenvs.evaluation.foreign import pick
from memenvs.evaluation.identity import preset_dials
from memenvs.lifelong.interface import Interface
from memenvs.lifelong.pools import as_numbers, task_spaces
from memenvs.lifelong.suites import SuiteLike

INDEX = "{task}"


def write_datasets(
    suite: SuiteLike,
    name: str,
    *,
    tasks: int | None = None,
    suite_seed: int = 0,
    dials: Mapping[str, Any] | None = None,
    seed: int = 0,
    **keywords: Any,
) -> list[str]:
    """Write a dataset of each task, and return their ids. `name` has "{task}" for the index.

    Other keywords, such as `policy`, `episodes`, `noise` and `out`, are `write_dataset`'s.
    """
    from memenvs.baselines.datasets import write_dataset

    chosen = named_suite(suite, tasks, suite_seed, dials or {})
    names, written = dataset_names(name, len(chosen)), []
    for index, (task, own) in enumerate(zip(chosen.tasks, names, strict=True)):
        given: dict[str, Any] = {"view": "array" if task.setup() else None, "reference_episodes": 0}
        given |= keywords
        own_seed = training_seed(checked_seed(seed), index)
        written.append(
            write_dataset(task.id, name=own, dials=task.dials, seed=own_seed, **given).id
        )
    return written


def dataset_names(given: Any, tasks: int) -> list[str]:
    """A name for each task, from a list or from one name with "{task}" in it."""
    if isinstance(given, str) and (INDEX in given or tasks == 1):
        return [given.replace(INDEX, str(task)) for task in range(tasks)]
    listed = isinstance(given, list | tuple) and all(isinstance(name, str) for name in given)
    if not listed or len(given) != tasks:
        raise ValueError(
            f"datasets must name one for each of the {tasks} tasks, as a list or like "
            f"'mine/task-{INDEX}-v0', not {given!r:.80}; write_datasets makes them"
        )
    return list(given)


def read_episodes(name: str, interface: Interface, task: int) -> list[Demonstration]:
    """A task's dataset, with observations as the suite shows them."""
    dataset, own = open_dataset(name), interface.suite.tasks[task]
    observed, acted = task_spaces(own, interface.view)
    space, packer = dataset.observation_space, Packer(interface.observation_space)
    is_box = isinstance(space, spaces.Box)
    shape = space.shape if is_box else (spaces.flatdim(space),)
    recorded, setup = dataset.storage.metadata.get("memenvs", {}), own.setup()
    played = recorded.get("id"), {**preset_dials(own.id), **(recorded.get("dials") or {})}
    other_task = setup and recorded and played != (setup.id, setup.dial_values)
    if shape != observed.shape or dataset.action_space != acted or other_task:
        raise ValueError(f"the dataset {name} is not of task {task} ({own.id}) in this view")
    episodes = []
    for episode in each_episode(dataset, packer):
        seen: Any = episode.observations
        if not is_box:
            seen = [as_numbers(space, pick(seen, time)) for time in range(len(episode) + 1)]
        rows = packer.pack(interface.fit(np.asarray(seen)[:-1], task))
        episodes.append(Demonstration(rows, as_taken(episode.actions, acted)))
    return episodes
