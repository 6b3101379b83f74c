"""Stepping speed against gymnax and POPGym, start-up time and memory.

Actions are random and drawn beforehand (gymnax gets them as a device array), and resets are
included. Each figure is the best of three, by the clock on the wall.
"""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

import memenvs
from memenvs import registry

FAST_TASKS = ("memenvs/EndlessTMaze-v0", "memenvs/MemoryChain-v0")
POPGYM = "popgym:popgym-RepeatFirstEasy-v0"
FIRST_STEP = (
    f"import gymnasium as gym; env = gym.make('memenvs:{FAST_TASKS[0]}'); env.reset(); env.step(0)"
)
MILLION = f"""
import resource, sys, gymnasium as gym, numpy as np
envs = gym.make_vec('memenvs:{FAST_TASKS[0]}', num_envs=10**6)
envs.reset(seed=0)
for _ in range(30): envs.step(np.zeros(10**6, int))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak / (1e6 if sys.platform == 'darwin' else 1e3))
"""


def rate(run: Callable[[], object], steps: int) -> float:
    """Steps per second, after one call to warm up."""
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return steps / min(seconds[1:])


def single_rate(env: gym.Env[Any, Any], steps: int = 50_000) -> float:
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()  # type: ignore[attr-defined]
    env.reset(seed=0)

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return rate(run, steps)


def batch_rate(envs: Any, steps: int = 500) -> float:
    size = (steps, envs.num_envs)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=size)
    envs.reset(seed=0)

    def run() -> None:
        for row in actions:
            envs.step(row)

    return rate(run, actions.size)


def gymnax_rate(count: int = 4096, steps: int = 500) -> float:
    jax, gymnax = importlib.import_module("jax"), importlib.import_module("gymnax")
    env, parameters = gymnax.make("MemoryChain-bsuite")
    key = jax.random.key(0)
    _, start = jax.vmap(env.reset, (0, None))(jax.random.split(key, count), parameters)
    inputs = jax.random.split(key, steps), jax.random.randint(key, (steps, count), 0, 2)

    def one_step(state: Any, given: Any) -> Any:
        keys = jax.random.split(given[0], count)
        step = jax.vmap(env.step, (0, 0, 0, None))
        observation, state, *outputs, _ = step(keys, state, given[1], parameters)
        return state, (observation, *outputs)

    rollout = jax.jit(lambda state, given: jax.lax.scan(one_step, state, given))
    return rate(lambda: jax.block_until_ready(rollout(start, inputs)), count * steps)


def first_step_seconds(cache: str) -> float:
    start = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-c", FIRST_STEP], env=environment, check=True)
    return time.perf_counter() - start


def compare(title: str, peer: float, target: int, ours: dict[str, float]) -> None:
    print(f"\n{title}: {peer:,.0f} steps/s (target: {target}x)")
    for name, speed in ours.items():
        print(f"  {name:<32}{speed:>14,.0f} steps/s {speed / peer:>8.1f}x")


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = first_step_seconds(cache), first_step_seconds(cache)
    print(f"First step in a new process: {cold:.1f} s cold, {warm:.1f} s warm (targets: 15, 2)")
    megabytes = float(subprocess.check_output([sys.executable, "-c", MILLION]))
    print(f"A process with a million T-mazes: {megabytes:.0f} MB at its peak (target: 500)")
    short, long = (batch_rate(gym.make_vec(FAST_TASKS[0], 4096, length=n)) for n in (10, 100))
    print(f"Cost of a step with a corridor ten times longer: {short / long:.2f}x (target: 1)")

    ours = {env_id: single_rate(gym.make(env_id)) for env_id in FAST_TASKS}
    compare("gym.make, POPGym RepeatFirstEasy", single_rate(gym.make(POPGYM)), 2, ours)
    defaults = [env_id for env_id in memenvs.ids() if registry.entry(env_id).preset is None]
    ours = {env_id: batch_rate(gym.make_vec(env_id, 1024, view="array")) for env_id in defaults}
    peer = batch_rate(gym.make_vec(POPGYM, 1024), steps=60)
    compare("1,024 environments, POPGym RepeatFirstEasy", peer, 10, ours)
    ours = {env_id: batch_rate(gym.make_vec(env_id, 4096)) for env_id in FAST_TASKS}
    compare("4,096 environments, gymnax MemoryChain-bsuite", gymnax_rate(), 5, ours)


if __name__ == "__main__":
    main()
