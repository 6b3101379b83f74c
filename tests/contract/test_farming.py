"""No reward can be farmed: on any task, at its smallest dials too, or on any rung of a ladder.

For a deep hunt: MEMENVS_HUNT=5000 pytest tests/contract/test_farming.py [-k Ladder]
"""

import functools
import os

import gymnasium as gym

from memenvs import registry
from memenvs.engine.pettingzoo_env import TeamEnv
from memenvs.testing import inspect_env
from tests.contract.support import IDS, LADDER_IDS, TEAM_IDS, over

DEEP = int(os.environ.get("MEMENVS_HUNT", 0))
QUICK = 100  # steps of each walker: enough for the fault that tests/testing plants in Cooking
TASKS = [*IDS, *TEAM_IDS, "memenvs/Skill-v0", "memenvs/Skill-v1"]


@over([i for i in TASKS if DEEP or registry.entry(i).preset is None] + LADDER_IDS)
def test_no_play_passes_the_bounds(env_id):
    make_env = functools.partial(TeamEnv if env_id in TEAM_IDS else gym.make, env_id, view="array")
    steps = DEEP or (QUICK // 4 if env_id in LADDER_IDS else QUICK)
    (finding,) = inspect_env(make_env, only="farming", steps=steps)
    assert finding.status == "passed", str(finding)
