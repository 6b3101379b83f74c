"""`memenvs play`."""

from __future__ import annotations

import dataclasses
import secrets
from typing import Any

import gymnasium as gym

from memenvs.cli.common import (
    Id,
    Rung,
    Settings,
    family_of,
    id_and_dials,
    print_table,
    setup_of,
)


def main(
    id: Id,
    seed: int | None = None,
    settings: Settings = (),
    terminal: bool = False,
    agent: int = 0,
    task: int | None = None,
    rung: Rung = None,
) -> None:
    """Play a task yourself, seeing only what an agent would.

    Args:
        seed: The episode. A new one each time unless given.
        terminal: Type commands instead of opening a window. Tasks made of words always do.
        agent: In a multi-agent task, which agent you are. The solver plays the others.
        task: In a lifelong suite, which task, from 0.
    """
    from memenvs.engine.seeds import checked_seed
    from memenvs.render.play import prompt
    from memenvs.render.play.seat import Seat, scoreboard
    from memenvs.render.scenes import scene_of

    env_id, dials = id_and_dials(id, settings, rung)
    seed = secrets.randbelow(10**6) if seed is None else checked_seed(seed)
    if family_of(env_id) == "code":
        if agent or task is not None:
            raise ValueError(f"{env_id} takes neither --agent nor --task")
        with gym.make(env_id, **dials) as env:
            code_env: Any = env.unwrapped
            setup = setup_of("memenvs/OpaqueKnapsack-v0", dataclasses.asdict(code_env.dials), None)
            score = prompt.play_code(env, env_id.rpartition("/")[2], seed)
    else:
        setup = setup_of(env_id, dials, task)
        seat = Seat(setup, seed, agent)
        if not terminal and setup.task.family != "text" and scene_of(setup).stencil is not None:
            from memenvs.render.play import windowed

            for played, rows in windowed.play(seat):
                print_table(rows[0], rows[1:], f"{env_id}, seed {played}")
            return
        score = prompt.play(seat)
    if score is None:
        print(f"Stopped before the end, so there is no score. To try again: --seed {seed}")
        return
    header, *rows = scoreboard(setup, seed, score, agent)
    print_table(header, rows, f"{env_id}, seed {seed}")
