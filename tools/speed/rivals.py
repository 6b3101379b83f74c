"""MemoryPPO against PPO in JAX: `python -m tools.speed.rivals PYTHON`, where that Python has JAX.

They take turns on one CPU core, so a busy machine slows both. The status is 1 if the target is
missed.
"""

from __future__ import annotations

import os
import subprocess
import sys
from statistics import median

from memenvs.baselines.networks.tensors import torch_threads
from tools.speed.training import BARE, one_rollout, ours
from tools.speed.turns import ENVS, STEPS, timed, use_one_core

TARGET = 1.6
WARM_UP, ROUNDS = 2, 60


def against_jax(python: str) -> bool:
    use_one_core()
    train, turns = one_rollout(ours("lstm", BARE)), []
    command, pipe = [python, "-m", "tools.speed.jax_ppo"], subprocess.PIPE
    env = os.environ | {"OMP_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as jax:
        assert jax.stdin and jax.stdout
        for _ in range(WARM_UP + ROUNDS):
            print(file=jax.stdin, flush=True)
            if not (answer := jax.stdout.readline()):
                sys.exit(f"the trainer in {python} stopped")
            turns.append((timed(train), float(answer)))
    own, peer = (ENVS * STEPS / median(seconds) for seconds in zip(*turns[WARM_UP:], strict=True))
    met = bool(own / peer >= TARGET)
    print(f"MemoryPPO, lstm: {own:,.0f} steps/s; jitted JAX: {peer:,.0f} steps/s")
    print(f"ratio {own / peer:.2f} (target {TARGET}): {'met' if met else 'MISSED'}")
    return met


if __name__ == "__main__":
    with torch_threads(1):
        sys.exit(int(not against_jax(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
