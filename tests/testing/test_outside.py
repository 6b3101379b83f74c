"""The kit on other packages' environments: their true faults, and no others."""

import functools

import gymnasium as gym
import pettingzoo
import pytest

from memenvs.testing import inspect_env

POP = "popgym:popgym-{}Easy-v0".format
TOY = {"reset_info_types"}  # info["prob"] is the integer 1 at reset
# Id -> its findings, and whether it has a time limit that can be moved.
KNOWN = {
    "Acrobot-v1": (set(), True),
    "CartPole-v1": (set(), True),
    "MountainCar-v0": (set(), True),
    "MountainCarContinuous-v0": ({"exposed_state"}, True),  # step returns self.state
    "Pendulum-v1": (set(), True),
    "Blackjack-v1": (set(), False),
    "CliffWalking-v1": (TOY, False),
    "FrozenLake-v1": (TOY, True),
    "Taxi-v4": (set(), True),
    POP("Autoencode"): (set(), False),
    POP("Battleship"): (set(), True),
    POP("Concentration"): (set(), False),
    POP("CountRecall"): ({"reused_buffers", "exposed_state"}, False),  # info holds its counts
    POP("HigherLower"): (set(), False),
    POP("MineSweeper"): (set(), True),
    POP("MultiarmedBandit"): ({"exposed_state"}, True),  # one info serves every step
    POP("NoisyPositionOnlyCartPole"): ({"render"}, True),  # it takes no render_mode
    POP("PositionOnlyPendulum"): (set(), True),
    POP("RepeatFirst"): (set(), False),
    POP("RepeatPrevious"): (set(), False),
    "minigrid:MiniGrid-DoorKey-5x5-v0": (set(), True),
    "minigrid:MiniGrid-MemoryS7-v0": (set(), True),
    "classic/rps-v2": (set(), True),
    "sisl/pursuit-v6": (set(), True),
}


@pytest.mark.parametrize("env_id", KNOWN)
def test_the_findings_are_the_known_ones(env_id):
    make_env, steps = functools.partial(gym.make, env_id), 60 if "Taxi" in env_id else 200
    if env_id in pettingzoo.parallel_registry:
        small = {"n_evaders": 2, "n_pursuers": 2} if "pursuit" in env_id else {}
        make_env, steps = functools.partial(pettingzoo.make, "parallel", env_id, **small), 40
    findings = {f.name: f for f in inspect_env(make_env, steps=steps, skip="hash_seed")}
    faults = {name for name, f in findings.items() if f.status in ("failed", "warning")}
    assert (faults, findings["time_limit"].status == "passed") == KNOWN[env_id]
    assert sum(finding.status == "passed" for finding in findings.values()) >= 8
    if env_id in pettingzoo.parallel_registry:
        assert "EzPickle" in findings["copy"].explanation
