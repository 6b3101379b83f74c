"""A learner without torch whose scores are known, and the small life that it leads."""

import json

import numpy as np

from memenvs.lifelong import Scenario, run_life

SUITE = [("memenvs/MemoryChain-v0", {"length": length}) for length in (2, 3, 4)]
SCENARIO = Scenario.condensed(3, 120, episodes=20, curve_points=4, curve_episodes=10)


class Goldfish:
    """Solves the task that it has last trained on for 60 steps, and fails every other."""

    num_envs = 2

    def __init__(self, env, seed=0, stop_at=None):
        self.env, self.stop_at = env, stop_at
        self.known, self.blocks = None, 0

    def set_task(self, task):
        self.asked = task

    def on_task_start(self, steps):
        if self.blocks == self.stop_at:
            raise KeyboardInterrupt
        self.blocks, self.practice = self.blocks + 1, 0
        self.env.reset()

    def learn(self, steps):
        for _ in range(0, steps, self.num_envs):
            task = self.env.step(np.random.randint(2, size=self.num_envs))[-1]["task"][0]  # noqa: NPY002
            self.practice += self.num_envs
        self.known = int(task) if self.practice >= 60 else None

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        bits = (observation[:, 0] > 0).astype(int) if state is None else state
        return bits if self.asked == self.known else 1 - bits, bits

    def stored_bytes(self):
        return 8 * self.blocks

    def save_state(self, folder):
        (folder / "fish.json").write_text(json.dumps([self.known, self.blocks]))

    def load_state(self, folder):
        self.known, self.blocks = json.loads((folder / "fish.json").read_text())


def goldfish_life(scenario=SCENARIO, stop_at=None, name="goldfish", **keywords):
    def method(env, seed):
        return Goldfish(env, seed, stop_at)

    return run_life(method, SUITE, scenario, name=name, num_envs=2, **keywords)


def outcome(life):
    """All that must not depend on when or where a life was run."""
    return life.scores, life.greedy_scores, life.curves, life.episodes, life.stored_bytes
