"""No view gives a memoryless player more than the arrays do.

That holds if what a player gets after each move follows from the array observation alone. Text
that is no command is the danger: its reply is chosen by the player, so it must not outlast a move.
A lone player's pixels are held to its array in tests/render/test_pixels.py.
"""

import itertools
import re
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from memenvs import registry, wrappers
from memenvs.engine.batch import Batch
from memenvs.engine.pettingzoo_env import TeamEnv
from memenvs.engine.views import View
from tests.contract.support import EASY_IDS, TEAM_IDS, over, play

JUNK = ("xyzzy", "", "hmm " * 300, "take all, please", '{"name": 3}')
EASY_TEAM_IDS = [env_id for env_id in TEAM_IDS if registry.entry(env_id).preset == "Easy"]
ROOMY = {"max_steps": 1000}  # junk costs time, and must not end an episode here


def script(env_id, steps=20):
    """The commands of a solver that strays, and the array before the first and after each."""
    env = gym.make(env_id, view="array", **ROOMY)
    actions, outputs = play(env, 0, steps, noise=0.1)
    arrays, setup = [output[0] for output in outputs], env.unwrapped.setup
    return setup, [*map(setup.words.command, actions, arrays)], arrays


@over(EASY_IDS)
def test_a_reply_leaves_the_world_as_it_was_and_is_gone_after_the_next_move(env_id):
    setup, commands, arrays = script(env_id)
    view, texts = View(setup, "text"), [*map(setup.words.describe, arrays)]
    one, batch = (
        gym.make(env_id, view="text", **ROOMY),
        gym.make_vec(env_id, 1, view="text", **ROOMY),
    )
    assert one.reset(seed=0)[0] == batch.reset(seed=0)[0][0] == texts[0]
    junk = itertools.cycle(JUNK)
    for turn, command in enumerate(commands):
        for typed in (next(junk), next(junk)):
            wanted = f"{view.parse(typed, arrays[turn])[1]}\n{texts[turn]}"
            assert one.step(typed)[0] == batch.step([typed])[0][0] == wanted
        assert one.step(command)[0] == batch.step([command])[0][0] == texts[turn + 1]


@over(EASY_TEAM_IDS)
@pytest.mark.parametrize("view", ["text", "pixels"])
def test_a_member_gets_only_its_array_whatever_it_typed(env_id, view):
    env, twin = TeamEnv(env_id, view=view), TeamEnv(env_id)
    words, random, fresh = env.setup.words, np.random.default_rng(0), View(env.setup, view)
    seen, arrays = env.reset(seed=0)[0], twin.reset(seed=0)[0]
    while env.agents:
        actions = {a: int(random.integers(2)) * int(random.integers(3)) for a in env.agents}
        typed = {
            a: words.command(action, arrays[a]) if action else JUNK[random.integers(len(JUNK))]
            for a, action in actions.items()
        }
        seen, arrays = env.step(typed if view == "text" else actions)[0], twin.step(actions)[0]
        for agent, array in arrays.items():
            assert np.array_equal(
                seen[agent],
                fresh.show(Batch(fresh.setup, 1), array[None].repeat(fresh.setup.team_size, 0))[0],
            )


@pytest.mark.parametrize("env_id", ["memenvs/EndlessTMaze-Easy-v0", "memenvs/Cooking-Easy-v0"])
@pytest.mark.parametrize(
    "wrap",
    [
        partial(wrappers.History, turns=0),
        partial(wrappers.History, characters=0),
        wrappers.RepeatedTrials,
    ],
    ids=["no turns", "no characters", "trials"],
)
def test_a_wrapper_that_offers_no_memory_keeps_no_trace_of_junk(env_id, wrap):
    _, commands, _ = script(env_id)
    plain, noisy = (wrap(gym.make(env_id, view="text", **ROOMY)) for _ in range(2))
    assert plain.reset(seed=0)[0] == noisy.reset(seed=0)[0]
    for command, typed in zip(commands, itertools.cycle([*JUNK, "x" * 200_001]), strict=False):
        noisy.step(typed)
        assert noisy.step(command)[0] == plain.step(command)[0]


@over(EASY_IDS + EASY_TEAM_IDS)
def test_the_manual_says_of_each_info_key_whether_it_is_a_register(env_id):
    page = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text()
    listed = re.findall(r"`(\w+)`", page.partition("### What `info` gives away")[2].split("\n#")[0])
    if env_id in TEAM_IDS:
        info = TeamEnv(env_id, view="text").reset(seed=0)[1]["agent_0"]
    else:
        info = gym.make(env_id, view="text").reset(seed=0)[1]
    assert set(info) <= set(listed)
