"""What `play` and `record` share: the task that an id stands for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gymnasium as gym

from memenvs import registry

if TYPE_CHECKING:
    from memenvs.engine.setup import Setup


def family_of(env_id: str) -> str:
    try:
        return registry.entry(env_id).family
    except ValueError:
        raise ValueError(f"{env_id} is another package's environment; see memenvs list") from None


def setup_of(env_id: str, dials: dict[str, Any], task: int | None) -> Setup:
    """The id's own task, or task number `task` of a lifelong suite."""
    from memenvs.engine.setup import Setup

    if family_of(env_id) != "lifelong":
        if task is not None:
            raise ValueError(f"--task picks a task of a lifelong suite, and {env_id} is not one")
        return Setup(env_id, dials)
    life: Any = gym.make(env_id, **dials).unwrapped
    life.close()
    if not 0 <= (task or 0) < len(life.suite):
        raise ValueError(f"--task must be from 0 to {len(life.suite) - 1}, not {task}")
    setup: Setup | None = life.suite.tasks[task or 0].setup()
    if setup is None:
        raise ValueError("that task of the suite is another package's environment")
    return setup
