"""What the measurements share, in whichever Python they run."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable

TASK = "memenvs/EndlessTMaze-v0"
WIDTH, ENVS, STEPS, MINIBATCH, EPOCHS = 64, 128, 32, 2048, 2


def use_one_core() -> None:
    """Keep this process and its children on one core."""
    if sys.platform == "linux":  # XLA starts a thread for each core that it may use
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def timed(work: Callable[[], object]) -> float:
    """In CPU seconds."""
    began = time.process_time()
    work()
    return time.process_time() - began


def serve(train: Callable[[], object]) -> None:
    """For each line of input, do one rollout and its update, and print what that took."""
    for _ in sys.stdin:
        print(timed(train), flush=True)
