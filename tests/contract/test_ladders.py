"""What every ladder promises. Naming one in the registry enrols it."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import memenvs
from memenvs import registry
from memenvs.baselines.results.ladders import stored_certificates, stored_players
from memenvs.engine.players import player_names
from memenvs.engine.setup import Setup
from memenvs.render.scenes import scene_of
from tests.contract.support import LADDER_IDS, over, plain, play, replay
from tests.contract.test_vector import comparable
from tools import ladders

DEMANDING = ("EndlessTMaze", "ColorCubes", "StaleFacts", "TreasureHunt", "Cooking", "Cleaning")
DEMANDING += ("OpaqueKnapsack", "ScavengerMaze")


def default_of(env_id):
    """The task's default id, and the rung that it is."""
    found = registry.entry(env_id)
    default, rung = Setup(f"memenvs/{found.name}-v{found.task_version}"), Setup(env_id).default_rung
    assert (
        rung is not None and Setup(default.id, memenvs.ladder(env_id)[rung]).dials == default.dials
    )
    return default.id, rung


@over(LADDER_IDS)
def test_it_has_8_to_16_rungs_on_the_newest_rules(env_id):
    assert 8 <= len(memenvs.ladder(env_id)) <= 16
    assert default_of(env_id)[0] == registry.resolve(registry.entry(env_id).name)


@over(LADDER_IDS)
def test_all_rungs_share_one_pair_of_spaces_in_every_view(env_id):
    whole = Setup(env_id)
    for view in ("array", "state", "text", *["pixels"] * bool(scene_of(whole).stencil)):
        envs = [gym.make(env_id, view=view, rung=rung) for rung in (None, 0, whole.top // 2)]
        assert all(env.observation_space == envs[0].observation_space for env in envs)
        assert all(env.action_space == envs[0].action_space for env in envs)
        assert all(env.reset(seed=0)[0] in env.observation_space for env in envs)


@over(LADDER_IDS)
def test_with_its_top_at_the_default_rung_that_rung_is_the_default_id(env_id):
    default_id, rung = default_of(env_id)
    default = gym.make(default_id, view="state")
    lowest, same = (gym.make(env_id, view="state", rung=r, top=rung) for r in (0, rung))
    assert lowest.observation_space == default.observation_space
    assert lowest.unwrapped.setup.action_names == default.unwrapped.setup.action_names
    actions, wanted = play(default, 3, steps=100)
    found = replay(same, 3, actions)
    assert {output[-1].pop("rung") for output in found} == {rung}
    assert plain(found) == plain(wanted)


@over(LADDER_IDS)
def test_a_low_rung_shows_and_reads_its_own_words_and_stays_in_bounds(env_id):
    for rung in (0, default_of(env_id)[1], Setup(env_id).top - 1):
        env = gym.make(env_id, view="state", rung=rung, render_mode="ansi")
        setup = env.unwrapped.setup
        actions, outputs = play(env, rung, steps=25, noise=0.05)
        assert env.render()
        with setup.interpreted():  # which checks every index
            assert plain(replay(env, rung, actions)) == plain(outputs)
        for output in outputs:
            assert output[0] in env.observation_space
            seen = output[0][: setup.observation_size]
            assert np.array_equal(setup.words.read(setup.words.describe(seen)), seen)


@over(LADDER_IDS)
def test_a_batch_on_many_rungs_plays_as_single_copies_do_and_survives_a_pickle(env_id):
    turn = LADDER_IDS.index(env_id)  # the engine's own tests take every mode with every view
    mode = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)[turn % 2]
    dials, top = {"view": ("text", "state", "array")[turn % 3], "max_steps": 12}, Setup(env_id).top
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, **dials)
    singles = SyncVectorEnv([lambda: gym.make(env_id, **dials)] * 3, autoreset_mode=mode)
    native.reset(seed=5), singles.reset(seed=5)
    native.batch.column("rung height")[:] = heights = 1, top // 2, top
    for env, height in zip(singles.envs, heights, strict=True):
        env.batch.column("rung height")[:] = height
    first = native.reset()
    assert comparable(first) == comparable(singles.reset())
    random, rungs = np.random.default_rng(0), set()
    for time in range(30):
        actions = np.array([random.choice(mask.nonzero()[0]) for mask in native.action_masks()])
        if dials["view"] == "text":
            played = zip(native.batch.setups(), actions.tolist(), native.batch.look(), strict=True)
            actions = tuple(setup.words.command(action, seen) for setup, action, seen in played)
        native = pickle.loads(pickle.dumps(native)) if time == 5 else native
        output = native.step(actions)
        assert comparable(output) == comparable(singles.step(actions))
        rungs |= {*output[-1]["rung"]}
    assert first[-1]["rung"].tolist() == [*heights] and rungs - {*heights}


@over(LADDER_IDS)
def test_the_stored_certificates_are_of_todays_rungs_and_players(env_id):
    stored, rungs = stored_players(env_id), Setup(env_id).rungs
    assert [runs["solver"].details["rung"] for runs in stored] == memenvs.ladder(env_id)
    for rung, runs in zip(rungs, stored, strict=True):
        names = player_names(rung)
        assert [*runs] == names
        # Each player takes its turn, from the top down, so that all are replayed on some rung.
        for name in names[(len(rungs) - 1 - rung.rung) % len(names) :: len(rungs)]:
            assert ladders.replay(rung, name) == runs[name].details["replay"], (rung.rung, name)


@over(LADDER_IDS)
def test_memory_pays_on_every_rung_and_the_mark_asks_for_it(env_id):
    marks = Setup(env_id).task.ladder.marks
    for rung, (found, mark) in enumerate(zip(stored_certificates(env_id), marks, strict=True)):
        assert found.gap >= 0.3, rung
        assert found.solver >= 0.8, rung
        assert 0.3 <= found.closed(mark) <= 0.8, rung


@pytest.mark.parametrize("env_id", [i for i in LADDER_IDS if registry.entry(i).name in DEMANDING])
def test_no_cheap_memory_closes_half_of_the_gap_on_the_top_three_rungs(env_id):
    for found in stored_certificates(env_id)[-3:]:
        closed = {name: found.closed(score) for name, score in found.controls.items()}
        assert max(closed.values()) <= 0.5, closed
