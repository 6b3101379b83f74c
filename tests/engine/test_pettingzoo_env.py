import copy
import functools
import pickle
import random
import types

import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo import test as checks

import memenvs
from memenvs.engine.batch import Batch
from memenvs.engine.dials import dial_specs
from memenvs.engine.setup import Setup
from tests.contract.support import TEAM_IDS, over, plain
from tests.tasks.multiagent.support import episode, replay

memenvs.register_pettingzoo()
parallel = functools.partial(pettingzoo.make, "parallel")
aec = functools.partial(pettingzoo.make, "aec")
EASY = [env_id for env_id in TEAM_IDS if "Easy" in env_id]
SMALL_DIALS = {
    "memenvs/CueRelay-v0": {
        "colours": st.integers(2, 8),
        **dict.fromkeys(
            ["gates", "updates", "meetings", "scout_delay", "runner_delay"], st.integers(1, 3)
        ),
    },
    "memenvs/LifelongPathfinding-v0": {
        "map": st.sampled_from(["random", "maze", "warehouse"]),
        "size": st.sampled_from([7, 9, 13]),
        "density": st.floats(0, 0.45),
        "agents": st.integers(1, 4),
        "radius": st.integers(1, 8),
        "reveal_map": st.booleans(),
        "reveal_goals": st.booleans(),
        "max_steps": st.integers(1, 12),
    },
}


@pytest.mark.filterwarnings("error")
@over(TEAM_IDS)
def test_pettingzoo_finds_no_fault(env_id):
    memenvs.register_pettingzoo()  # a second call does not warn
    checks.parallel_api_test(parallel(env_id), num_cycles=60)
    checks.api_test(aec(env_id), num_cycles=30)
    checks.parallel_seed_test(lambda: parallel(env_id), num_cycles=30)
    checks.seed_test(lambda: aec(env_id), num_cycles=30)
    checks.state_test(aec(env_id), parallel(env_id))
    makers = {
        "parallel_env": functools.partial(parallel, env_id),
        "env": lambda **k: aec(env_id, **k),
    }
    checks.max_cycles_test(types.SimpleNamespace(**makers))


@over(TEAM_IDS)
def test_whole_episodes_repeat_in_a_used_and_a_fresh_environment(env_id):
    used, generators = parallel(env_id), plain((random.getstate(), np.random.get_state()))  # noqa: NPY002
    actions, outputs = episode(used, seed=5, player="random")
    kept = plain(outputs)
    assert plain(replay(parallel(env_id), 5, actions)) == kept
    assert any(plain(used.reset(seed=seed)) != kept[0] for seed in range(10))
    assert plain(replay(used, 5, actions)) == kept
    assert plain(outputs) == kept  # later steps did not write into earlier outputs
    assert plain((random.getstate(), np.random.get_state())) == generators  # noqa: NPY002


@over(list(SMALL_DIALS))
@given(data=st.data(), view=st.sampled_from(["array", "state", "text"]))
def test_spaces_follow_the_dials(env_id, data, view):
    env = parallel(env_id, view=view, **data.draw(st.fixed_dictionaries(SMALL_DIALS[env_id])))
    actions, outputs = episode(env, seed=data.draw(st.integers(0, 2**64 - 1)))
    for agent in env.possible_agents:
        assert all(env.action_space(agent).contains(action[agent]) for action in actions)
        assert all(env.observation_space(agent).contains(output[0][agent]) for output in outputs)
        returned = sum(output[1][agent] for output in outputs[1:])
        assert returned <= env.setup.task.max_return(env.dials)
        assert 0 <= outputs[-1][-1][agent]["score"] <= 1
    assert env.state_space.contains(env.state())


@over(list(SMALL_DIALS))
@given(data=st.data())
def test_words_are_read_back_exactly(env_id, data):
    env = parallel(env_id, **data.draw(st.fixed_dictionaries(SMALL_DIALS[env_id])))
    for seen, *_ in episode(env, seed=0, player="random")[1]:
        for observation in seen.values():
            text = env.setup.words.describe(observation)
            assert np.array_equal(env.setup.words.read(f"A reply.\n{text}"), observation)


@over(EASY)
def test_every_dial_changes_a_trajectory(env_id):
    def trajectory(**dials):
        return plain(episode(parallel(env_id, **dials), seed=0, player="random")[1])

    usual, dials = trajectory(), Setup(env_id).dials
    for spec in dial_specs(type(dials)):
        value = getattr(dials, spec.name)
        turned = (
            {bool: True, int: (value or 1) + 1, float: 0.3}[spec.kind]
            if spec.kind is not str
            else 0
        )
        change = {"map": "maze", "size": 7} if spec.name == "map" else {spec.name: turned}
        assert trajectory(**change) != (trajectory(size=7) if spec.name == "map" else usual), (
            spec.name
        )


@over(EASY)
def test_the_aec_form_and_a_slot_of_the_batch_play_the_same_episode(env_id):
    actions, outputs = episode(parallel(env_id), seed=11)
    turns = aec(env_id)
    turns.reset(seed=11)
    batch = Batch(Setup(env_id), 3)
    batch.seed(np.arange(10, 13, dtype=np.uint64))
    batch.reset()
    for action, (seen, rewards, *_) in zip(actions, outputs[1:], strict=True):
        for _ in action:
            turns.step(action[turns.agent_selection])
        assert plain({agent: turns.observe(agent) for agent in action}) == plain(seen)
        assert turns.rewards == rewards
        step = batch.step(np.tile(list(action.values()), (3, 1)), reset_ended=True)
        assert np.array_equal(step.observations[1], list(seen.values()))
    assert plain(turns.infos) == plain(outputs[-1][-1])


@over(EASY)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_episode_has_the_same_future(env_id, clone):
    env = parallel(env_id, render_mode="rgb_array")
    actions, outputs = episode(env, seed=2)
    replay(env, 2, actions[:5])
    env.render()
    twin = clone(env)
    for game in (env, twin):
        assert plain([game.step(action) for action in actions[5:]]) == plain(outputs[6:])
    assert plain(twin.reset()) == plain(env.reset())
    turns = aec(env_id)
    turns.reset(seed=2)
    turns.step(actions[0]["agent_0"])
    twin = clone(turns)
    twin.step(actions[0]["agent_1"])
    assert plain(twin.observe("agent_0")) == plain(outputs[1][0]["agent_0"])


@over(EASY)
def test_info_keys_keep_one_type_and_the_last_has_the_result(env_id):
    infos = [output[-1]["agent_1"] for output in episode(parallel(env_id), seed=0)[1]]
    kinds = {"action_mask": np.ndarray, "throughput": float, "score": float, "is_success": bool}
    assert all(type(value) is kinds[key] for info in infos for key, value in info.items())
    assert ["score" in info for info in infos] == [False] * (len(infos) - 1) + [True]


@pytest.mark.parametrize(
    ("actions", "complaint"),
    [
        ({"agent_0": 0, "agent_1": 9}, "integer from 0 to 4, not 9"),
        ({"agent_0": 0, "agent_1": -1}, "not -1"),
        ({"agent_0": 0, "agent_1": 2**64}, f"not {2**64}"),
        ({"agent_0": 0, "agent_1": 1.0}, "not 1.0"),
        ({"agent_0": 0}, "'agent_1' has no action"),
        ({"agent_0": 0, "agent_1": 0, 7: 0}, "7 is not an agent"),
        ([0, 0], "dictionary by agent"),
    ],
)
def test_a_refused_step_changes_nothing(actions, complaint):
    env = parallel("memenvs/CueRelay-v0")
    env.reset(seed=0)
    before = env.batch.memory.copy()
    with pytest.raises(ValueError, match=complaint):
        env.step(actions)
    assert np.array_equal(env.batch.memory, before)


def test_the_aec_form_refuses_a_bad_action_on_its_own_turn():
    env = aec("memenvs/CueRelay-v0")
    env.reset(seed=0)
    with pytest.raises(ValueError, match="not 9"):
        env.step(9)
    assert env.agent_selection == "agent_0"


def test_text_that_is_no_command_waits_and_gets_a_reply():
    env = parallel("memenvs/LifelongPathfinding-Easy-v0", view="text")
    assert "Commands" in env.reset(seed=0)[1]["agent_0"]["instructions"]
    waited = copy.deepcopy(env).step({"agent_0": "wait", "agent_1": "up"})[0]
    seen, *_, infos = env.step({"agent_0": "dance", "agent_1": "Go up."})
    assert infos["agent_0"]["reply"].startswith("That is not a command")
    assert seen == waited and infos["agent_1"]["reply"] == ""
    assert env.reset()[1]["agent_0"]["reply"] == ""


def test_the_time_limit_truncates_and_can_be_assigned():
    env = parallel("memenvs/CueRelay-v0", max_cycles=5)
    for limit in (5, 3):
        env.max_cycles = limit
        actions, outputs = episode(env, seed=0)
        assert len(actions) == limit
        assert (outputs[-1][2]["agent_0"], outputs[-1][3]["agent_0"]) == (False, True)
    with pytest.raises(ResetNeeded):
        env.step(actions[0])


def test_only_the_first_pickle_of_a_moment_keeps_the_stream_beyond_the_episode():
    env = parallel("memenvs/LifelongPathfinding-Easy-v0", reveal_map=True)
    env.reset(seed=0)
    twins = [*(pickle.loads(pickle.dumps(env)) for _ in range(3)), copy.deepcopy(env), env]
    assert len({repr(plain(twin.step(dict.fromkeys(env.agents, 1)))) for twin in twins}) == 1
    first, second, third, deep, own = (plain(twin.reset()) for twin in twins)
    assert first == deep == own != second != third != own
    assert plain(twins[1].reset(seed=5)) == plain(env.reset(seed=5))


def test_turns_need_a_reset_first():
    env = aec(EASY[0])
    for call in env.last, env.agent_iter, lambda: env.step(0), lambda: env.observe("agent_0"):
        with pytest.raises(ResetNeeded):
            call()
