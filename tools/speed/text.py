"""Cooking in the text view against TextWorldExpress's CookingWorld: `python -m tools.speed.text`.

Both run with their default settings, from Python, on random admissible commands, resets included.
The peer works in a Java process, so both are timed by the clock on the wall. They take turns, and
each figure is the best of its rounds, which also leaves out the Java compiler's warm-up.
"""

from __future__ import annotations

import importlib
import random
import time
from collections.abc import Callable

import gymnasium as gym

TARGET = 5
ROUNDS = 8
SECONDS = 1.0  # of one round

Episode = Callable[[random.Random], int]  # plays one, and returns its length


def rate(episode: Episode, choices: random.Random) -> float:
    steps, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < SECONDS:
        steps += episode(choices)
    return steps / seconds


def main() -> None:
    ours = gym.make("memenvs:memenvs/Cooking-v0", view="text")
    ours.reset(seed=0)
    peer = importlib.import_module("textworld_express").TextWorldExpressEnv(envStepLimit=100)

    def our_episode(choices: random.Random) -> int:
        _, info = ours.reset()
        while "score" not in info:
            *_, info = ours.step(choices.choice(info["admissible_commands"]))
        return int(info["moves"])

    def peer_episode(choices: random.Random) -> int:
        _, info = peer.reset(seed=choices.randrange(1000), gameFold="train")
        steps, done = 0, False
        while not done:
            _, _, done, info = peer.step(choices.choice(info["validActions"]))
            steps += 1
        return steps

    choices = random.Random(0)
    try:
        peer.load(gameName="cookingworld", gameParams="")
        rounds = [(rate(peer_episode, choices), rate(our_episode, choices)) for _ in range(ROUNDS)]
    finally:
        peer.close()
    theirs, speed = map(max, zip(*rounds, strict=True))
    print(f"\nText view, TextWorldExpress CookingWorld: {theirs:,.0f} steps/s (target: {TARGET}x)")
    print(f"  {'memenvs/Cooking-v0':<32}{speed:>14,.0f} steps/s {speed / theirs:>8.1f}x")


if __name__ == "__main__":
    main()
