"""The pixel view against Minigrid's Memory task under its partial RGB wrapper.

The method is that of `environments`. The peer is the smallest Memory map.
"""

from __future__ import annotations

import importlib

import gymnasium as gym

import memenvs
from memenvs import registry
from memenvs.engine.setup import Setup
from memenvs.render.scenes import scene_of
from tools.speed.environments import batch_rate, compare, single_rate

PEER = "minigrid:MiniGrid-MemoryS7-v0"
TARGET = 5
BATCH = 256


def main() -> None:
    wrappers = importlib.import_module("minigrid.wrappers")
    peer = single_rate(wrappers.RGBImgPartialObsWrapper(gym.make(PEER)), steps=1500)
    defaults = [env_id for env_id in memenvs.ids() if registry.entry(env_id).preset is None]
    ids = [env_id for env_id in defaults if scene_of(Setup(env_id)).stencil is not None]
    ours = {env_id: single_rate(gym.make(env_id, view="pixels"), steps=10_000) for env_id in ids}
    compare("Pixels through gym.make, Minigrid MemoryS7", peer, TARGET, ours)
    ours = {env_id: batch_rate(gym.make_vec(env_id, BATCH, view="pixels"), 100) for env_id in ids}
    compare(f"Pixels in batches of {BATCH}, one Minigrid MemoryS7", peer, TARGET, ours)


if __name__ == "__main__":
    main()
