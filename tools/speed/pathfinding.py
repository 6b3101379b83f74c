"""LifelongPathfinding against POGEMA: `python -m tools.speed.pathfinding PEER_PYTHON`.

PEER_PYTHON is an interpreter that has POGEMA, which pins packages that ours does not. Both step
one environment with random actions drawn beforehand, resets included. Each figure is the best of
three, in CPU time.
"""

from __future__ import annotations

import importlib
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

AGENTS, SIZE, RADIUS, DENSITY, STEPS = 64, 21, 5, 0.3, 256
TARGET = 5
ACTIONS = np.random.default_rng(0).integers(5, size=(STEPS, AGENTS)).tolist()


def rate(run: Callable[[], object], steps: int, repeats: int = 4) -> float:
    """Steps per CPU second, after one call to warm up."""
    run()
    seconds = []
    for _ in range(3):
        start = time.process_time()
        for _ in range(repeats):
            run()
        seconds.append(time.process_time() - start)
    return steps * repeats / min(seconds)


def pogema_rate() -> float:
    pogema = importlib.import_module("pogema")
    config = pogema.GridConfig(
        num_agents=AGENTS,
        size=SIZE,
        obs_radius=RADIUS,
        density=DENSITY,
        max_episode_steps=STEPS,
        on_target="restart",
        collision_system="soft",
        seed=0,
    )
    env = pogema.pogema_v0(config)

    def episode() -> None:
        env.reset()
        for actions in ACTIONS:
            env.step(list(actions))  # it overwrites the moves that it refuses

    return rate(episode, STEPS)


def our_rate() -> float:
    from memenvs.engine.pettingzoo_env import TeamEnv

    env = TeamEnv(
        "memenvs/LifelongPathfinding-v0",
        map="random",
        agents=AGENTS,
        size=SIZE,
        radius=RADIUS,
        density=DENSITY,
        max_steps=STEPS,
        reveal_map=True,
        reveal_goals=True,
    )
    env.reset(seed=0)

    def episode() -> None:
        env.reset()
        for actions in ACTIONS:
            env.step(dict(zip(env.agents, actions, strict=True)))

    return rate(episode, STEPS)


def batch_rate(env_id: str, size: int = 1024) -> float:
    """Agent steps per CPU second of the native batch, with masks, as the trainer steps it."""
    from memenvs.engine.batch import Batch
    from memenvs.engine.setup import Setup

    batch = Batch(Setup(env_id), size)
    batch.seed(np.arange(size, dtype=np.uint64))
    batch.reset()
    shape = (batch.setup.time_limit + 1, *batch.shape)
    actions = np.random.default_rng(0).integers(len(batch.setup.action_names), size=shape)

    def episode() -> None:
        for row in actions:
            batch.setup.masks(batch.step(row, reset_ended=True).observations)

    return rate(episode, actions.size, repeats=1)


def main(peer_python: str) -> None:
    measure = "from tools.speed.pathfinding import pogema_rate; print(pogema_rate())"
    # Not resolved: a virtual environment's interpreter is a link that must keep its own path.
    python = str(Path(peer_python).absolute()) if Path(peer_python).exists() else peer_python
    peer = float(subprocess.check_output([python, "-c", measure], cwd=Path(__file__).parents[2]))
    ours = our_rate()
    print(f"\n{AGENTS} agents on {SIZE} x {SIZE}, radius {RADIUS}, map and goals revealed")
    print(f"  {'POGEMA':<32}{peer:>14,.0f} steps/s (target: {TARGET}x)")
    print(f"  {'LifelongPathfinding, PettingZoo':<32}{ours:>14,.0f} steps/s {ours / peer:>8.1f}x")
    print("\n1,024 environments in the native batch")
    for env_id in ("memenvs/LifelongPathfinding-v0", "memenvs/CueRelay-v0"):
        print(f"  {env_id:<32}{batch_rate(env_id):>14,.0f} agent steps/s")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
