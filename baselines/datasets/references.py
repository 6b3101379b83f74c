"""The two ends of Minari's normalised score: the mean returns of random play and of the solver."""

from __future__ import annotations

import dataclasses
import functools
import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym

from memenvs.engine.players import ReferenceAgent
from memenvs.engine.seeds import episode_seeds
from memenvs.evaluation.arenas import Stage
from memenvs.evaluation.drivers import play_singly
from memenvs.evaluation.results import summarise
from memenvs.registry import is_task
from memenvs.support.files import read_json, write_json
from memenvs.support.guard import locked

REFERENCE_EPISODES = 100  # as in Minari's own collector


def add_reference_scores(dataset: Any, episodes: int = REFERENCE_EPISODES) -> None:
    """Give a stored dataset of a task what `minari.get_normalized_score` needs.

    Args:
        dataset: A `minari.MinariDataset` that `write_dataset` or `memenvs dataset` wrote.
        episodes: How many the random player and the solver each play.
    """
    path = Path(dataset.storage.data_path, "metadata.json")
    with locked(path.parents[1]):
        metadata = read_json(path)
        source = metadata.get("memenvs", {})
        if not source.get("dials") or not is_task(source["id"]):
            raise ValueError(
                f"{dataset.id} can have no reference scores: they are only for datasets of a "
                "memenvs task, and a task of your own must be registered first"
            )
        limit = dataset.env_spec and dataset.env_spec.max_episode_steps
        write_json(path, metadata | _scores(source["id"], source["dials"], limit, episodes))


def scores_if_possible(env: Any, episodes: int) -> dict[str, float]:
    """The metadata for a task that `gym.make` made; or nothing, with a warning that says why."""
    setup = env.unwrapped.setup
    try:
        limit = dataclasses.asdict(env.spec)["max_episode_steps"]  # a wrapper's, not the task's
        return _scores(setup.id, setup.dial_values, limit, episodes)
    except Exception as error:  # an unfinished solver must not cost anyone their episodes
        warnings.warn(f"this dataset has no reference scores: {error!r}", stacklevel=3)
        return {}


def _scores(env_id: str, dials: Any, limit: int | None, episodes: int) -> dict[str, float]:
    cut = [functools.partial(gym.wrappers.TimeLimit, max_episode_steps=limit)] if limit else []
    stage, seeds = Stage(env_id, dials, "array", cut), episode_seeds(episodes)
    assert stage.setup
    low, high = (
        summarise(play_singly(ReferenceAgent(stage.setup, name, "array"), stage, seeds)).mean_return
        for name in ("random", "solver")
    )
    if not low < high:
        raise ValueError(f"the solver's mean return, {high:g}, is no better than random play's")
    return {"ref_min_score": low, "ref_max_score": high, "num_episodes_average_score": len(seeds)}
