"""A life as a native Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gymnasium.vector import AutoresetMode

from memenvs.engine.vector import PoolVectorEnv
from memenvs.lifelong.checks import MAX_STEPS
from memenvs.lifelong.env import budget
from memenvs.lifelong.interface import Interface
from memenvs.lifelong.stream import Schedule, Stream
from memenvs.lifelong.suites import SuiteLike, make_suite
from memenvs.support.checks import checked_integer


class LifelongVectorEnv(PoolVectorEnv):
    """`LifelongEnv` with many slots and one life: the budget counts the steps of them all.

    A slot switches task when its own episode ends. With `reset_mask`, seeds and `task_index`
    apply to the chosen slots, and the life starts again only if every slot is seeded.
    """

    def __init__(
        self,
        suite: SuiteLike,
        num_envs: int = 1,
        *,
        tasks: int | None = None,
        steps_per_task: int | None = None,
        suite_seed: int = 0,
        order: Sequence[int] | None = None,
        cycles: int | None = 1,
        observe_task: bool = False,
        masks: bool = False,
        view: str | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **dials: Any,
    ) -> None:
        self.suite = make_suite(suite, tasks=tasks, suite_seed=suite_seed, **dials)
        interface = Interface(self.suite, view, observe_task, masks)
        schedule = Schedule(len(self.suite), budget(self.suite, steps_per_task), order, cycles)
        self.stream = Stream(interface, num_envs, schedule, render_mode)
        if max_episode_steps is not None:  # as the TimeLimit that gym.make would add
            self.stream.time_limit = checked_integer(
                "max_episode_steps", max_episode_steps, 1, MAX_STEPS
            )
        observed, acted = interface.observation_space, interface.action_space
        super().__init__(self.stream, observed, acted, render_mode, autoreset_mode)

    @property
    def life_is_over(self) -> bool:
        """Whether the whole budget is spent."""
        return self.stream.schedule.is_over(self.stream.life_steps)
