"""The published lives that ship with the package, and which of them stand beside a user's."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from memenvs.lifelong.life import LIFE_FILE, Life, load_life, spelled_tasks
from memenvs.lifelong.summary import life_metrics

LIVES = Path(__file__).parents[1] / "reference" / "lifelong"
STORED_MARK = " (stored)"
TRANSFER = "continual_world_forward_transfer"


def stored_suites() -> list[str]:
    """The names of the suites that have published lives."""
    return sorted(path.name for path in LIVES.iterdir() if path.is_dir())


def stored_lives(suite: str) -> list[Life]:
    """Every published life on the suite of this name. None has its episode logs."""
    known = [name for name in stored_suites() if name.lower() == suite.lower()]
    return [
        load_life(path) for name in known for path in sorted(LIVES.glob(f"{name}/*/{LIFE_FILE}"))
    ]


def is_stored(life: Life) -> bool:
    return life.source is not None and life.source.is_relative_to(LIVES)


def contest_of(life: Life) -> tuple[Any, ...]:
    """What lives must share to be compared: the tasks, how they are shown, and the budget."""
    shown = life.view, life.observe_task, life.masks, life.episode_seeds
    return life.suite.name, repr(spelled_tasks(life.suite)), *shown, life.scenario.steps


def rival_lives(own: Sequence[Life], suites: Iterable[str] = ()) -> list[Life]:
    """The published lives of these suites, and those that met the same test as one of `own`.

    A method that was also run here keeps apart, as "name (stored)".
    """
    whole, methods = {name.lower() for name in suites}, {life.method for life in own}
    own = [life for life in own if not is_stored(life)]

    def alike(rival: Life, life: Life) -> bool:
        plans = (life.scenario.blocks, life.scenario.jointly().blocks)
        fits = rival.scenario.blocks in plans or life.scenario.name == "joint"
        return fits and contest_of(rival) == contest_of(life)

    return [
        dataclasses.replace(rival, method=rival.method + STORED_MARK * (rival.method in methods))
        for name in sorted(whole | {life.suite.name.lower() for life in own})
        for rival in stored_lives(name)
        if name in whole or any(alike(rival, life) for life in own)
    ]


def with_transfer(life: Life, rivals: Sequence[Life]) -> Life:
    """A life that was measured against no experts gets its transfer from the published ones."""
    experts = [
        dataclasses.replace(rival, method="experts")
        for rival in rivals
        if rival.method.removesuffix(STORED_MARK) == "experts"
        and (contest_of(rival), rival.scenario.blocks) == (contest_of(life), life.scenario.blocks)
    ]
    if not experts or life.method == "experts" or life.metrics.get(TRANSFER) is not None:
        return life
    found = {TRANSFER: life_metrics(life, experts)[TRANSFER]}
    return dataclasses.replace(life, metrics=life.metrics | found)
