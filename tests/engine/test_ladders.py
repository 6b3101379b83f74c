"""The climb, on a task whose state, mask, words and time limit all differ by rung."""

import copy
import dataclasses
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import memenvs
from memenvs import registry
from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Dials,
    Ladder,
    Part,
    State,
    Task,
    Words,
    array,
    below,
    dial,
    rule,
)
from memenvs.engine.ladders import PACE
from memenvs.engine.setup import Setup
from tests.contract.support import plain
from tests.contract.test_vector import comparable

ID = "stairs/Doors-Ladder-v0"
RUNGS = [(2, 1), (3, 1), (3, 2), (5, 3)]
EPISODES_A_RUNG = round(1 / PACE)


@dataclasses.dataclass(frozen=True)
class DoorDials(Dials):
    doors: int = dial(3, "Doors.", low=2, high=9)
    wait: int = dial(2, "Steps before the choice.", low=1, high=9)


class Hall(State):
    door: int
    waited: int
    won: bool
    trail: np.ndarray = array(lambda dials: dials.wait)


@rule
def reset(state, dials):
    state.door = below(state, dials.doors)


@rule
def step(state, dials, action):
    if state.waited == dials.wait:
        state.won = action == state.door
        return (1.0, WON) if state.won else (0.0, LOST)
    state.trail[state.waited] += 1
    state.waited += 1
    return 0.0, PLAYING


@rule
def observe(state, dials, out):
    out[state.door] = state.waited == 0
    out[dials.top.doors] = state.waited == dials.wait


@rule
def reveal(state, dials, out):
    out[0] = state.trail.sum() / dials.wait


@rule
def score(state, dials):
    return 1.0 if state.won else 0.0


@rule
def mask(observation, dials, out):
    for door in range(dials.doors):
        out[door] = 1


class Solver:
    def __init__(self, dials):
        self.door = None

    def act(self, observation):
        self.door = int(observation.argmax()) if self.door is None else self.door
        return self.door


class DoorWords(Words):
    def instructions(self):
        return f"Wait {self.dials.wait}."

    def describe(self, observation):
        return f"{self.dials.doors} doors: {observation.astype(int).tolist()}"

    def read(self, text):
        return np.array([int(c) for c in text.partition("[")[2] if c.isdigit()], np.float32)


TASK = Task(
    name="Doors",
    family="recall",
    dials=DoorDials,
    state=Hall,
    ladder=Ladder("doors, wait", RUNGS, mark=[0.75, 0.7, 0.7, 0.6]),
    actions=lambda dials: [f"door {door}" for door in range(dials.top.doors)],
    observation_parts=lambda dials: [Part("sign", dials.top.doors), Part("choose", 1)],
    hidden_size=lambda dials: 1,
    time_limit=lambda dials: dials.wait + 3,
    max_return=lambda dials: 1.0,
    reset=reset,
    step=step,
    observe=observe,
    reveal=reveal,
    score=score,
    mask=mask,
    solver=Solver,
    memoryless=lambda observation, dials, random: 0,
    words=DoorWords,
)


@pytest.fixture(autouse=True)
def registered():
    memenvs.register(TASK, "stairs")
    yield
    for env_id in [env_id for env_id in registry._entries if env_id.startswith("stairs/")]:
        del registry._entries[env_id], gym.registry[env_id]


def episode(env, wins=True, seed=None):
    """Its rung and its score."""
    observation, info = env.reset(seed=seed)
    rung, door = info["rung"], int(observation.argmax())
    while "score" not in info:
        info = env.step(door if wins else int(door == 0))[-1]
        assert info["rung"] == rung and info["action_mask"].sum() == RUNGS[rung][0]
    return rung, info["score"]


def test_a_ladder_is_listed_only_when_asked_for():
    assert ID in memenvs.ids("ladder") and ID not in memenvs.ids() + memenvs.ids("recall")
    assert memenvs.ladder(ID) == memenvs.ladder("stairs/Doors")
    assert memenvs.ladder(ID)[-1] == {"doors": 5, "wait": 3}
    assert memenvs.ladder("Tally")[1] == {"length": 8}
    assert gym.make("memenvs/Tally-v0", rung=1).unwrapped.dials.length == 8
    for_exam = dataclasses.replace(TASK, name="Exam", ladder=Ladder("wait", (1, 2), True, len))
    assert memenvs.register(for_exam, "stairs") == ["stairs/Exam-v0"]


def test_wins_lift_a_copy_and_losses_sink_it_and_the_score_follows():
    env = gym.make(ID)
    climb = [episode(env, seed=0), *(episode(env) for _ in range(5 * EPISODES_A_RUNG))]
    assert [rung for rung, _ in climb[::EPISODES_A_RUNG]] == [0, 1, 2, 3, 3, 3]
    assert all(score == (rung + 1) / 4 for rung, score in climb)
    fall = [episode(env, wins=False) for _ in range(3 * EPISODES_A_RUNG)]
    assert fall == sorted(fall, reverse=True) and (fall[0], fall[-1]) == ((3, 0.75), (0, 0.0))


def test_a_seed_goes_back_to_the_bottom_and_an_abandoned_episode_counts_for_nothing():
    env = gym.make(ID)
    first = [episode(env, seed=3), *(episode(env) for _ in range(2 * EPISODES_A_RUNG))]
    assert {env.reset()[1]["rung"] for _ in range(20)} == {2}
    assert [episode(env, seed=3), *(episode(env) for _ in first[1:])] == first


def test_a_fixed_rung_stays_and_gives_the_tasks_own_score():
    env = gym.make(ID, rung=2)
    assert {episode(env, wins, seed=0) for wins in [True] * 9 + [False] * 9} == {(2, 1), (2, 0)}


def test_top_is_the_ceiling_and_gives_the_spaces():
    env = gym.make(ID, top=2)
    assert (env.observation_space.shape, env.action_space.n) == ((4,), 3)
    assert [episode(env) for _ in range(5 * EPISODES_A_RUNG)][-1] == (2, 1.0)


def test_each_rung_has_its_own_time_limit_and_instructions():
    env = gym.make(ID, view="text")
    env.reset(seed=0)
    for rung, (_, wait) in enumerate(RUNGS):
        env.batch.column("rung height")[:] = rung
        assert env.reset()[1]["instructions"] == f"Wait {wait}."
        assert [env.step("xyzzy")[3] for _ in range(wait + 3)] == [False] * (wait + 2) + [True]


def test_a_copy_keeps_its_height():
    env = gym.make(ID)
    episode(env, seed=0), [episode(env) for _ in range(EPISODES_A_RUNG + 1)]
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    futures = [[episode(one) for _ in range(2 * EPISODES_A_RUNG)] for one in (env, *twins)]
    assert futures[0] == futures[1] == futures[2] and futures[0][-1][0] == 3


def cheating(batch, time):
    """Slot 0 always wins, slot 1 never, and slot 2 for a while."""
    doors = batch.column("door")
    return np.where([True, False, time < 7 * EPISODES_A_RUNG], doors, doors == 0)


@pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.name)
@pytest.mark.parametrize("view", ["array", "state", "text", "pixels"])
def test_each_slot_of_a_batch_climbs_as_a_single_copy_does(mode, view):
    native = gym.make_vec(ID, 3, autoreset_mode=mode, view=view)
    singles = SyncVectorEnv([lambda: gym.make(ID, view=view)] * 3, autoreset_mode=mode)
    assert comparable(native.reset(seed=1)) == comparable(singles.reset(seed=1))
    for time in range(14 * EPISODES_A_RUNG):
        actions = cheating(native.batch, time)
        actions = tuple(f"door {door}" for door in actions) if view == "text" else actions
        output, wanted = native.step(actions), singles.step(actions)
        assert np.array_equal(output[0], wanted[0])
        assert comparable(output[1:]) == comparable(wanted[1:])
        assert np.array_equal(native.action_masks(), output[-1]["action_mask"])
        if mode is AutoresetMode.DISABLED and (ended := output[2]).any():
            (
                native.reset(options={"reset_mask": ended}),
                singles.reset(options={"reset_mask": ended}),
            )
    assert output[-1]["rung"].tolist() == [3, 0, 0]


def test_the_trainers_batch_tells_the_rung_and_mask_of_the_episode_that_ended():
    from memenvs.baselines import make_vec_env

    envs, native = make_vec_env(ID, 3, seed=1), gym.make_vec(ID, 3, autoreset_mode="SameStep")
    assert np.array_equal(envs.reset(), native.reset(seed=1)[0])
    for time in range(14 * EPISODES_A_RUNG):
        actions = cheating(native.batch, time)
        (_, _, ends, infos), info = envs.step(actions), native.step(actions)[-1]
        assert np.array_equal(envs.masks, info["action_mask"])
        for slot, own in enumerate(infos):
            told = info["final_info"] if ends[slot] else info
            keys = ("rung", "action_mask", *["score"] * int(ends[slot]))
            assert all(np.array_equal(own[key], told[key][slot]) for key in keys)
    assert [own["rung"] for own in infos] == [3, 0, 0]


@pytest.mark.parametrize("rung", [None, 2])
def test_jax_climbs_as_gymnasium_does(rung):
    import jax

    from memenvs.interop.jax import make

    env, _ = make(ID, rung=rung)
    native = gym.make_vec(ID, 3, autoreset_mode="SameStep", rung=rung)
    native.reset(seed=1)
    keys, advance = jax.vmap(jax.random.key)(np.arange(1, 4)), jax.jit(jax.vmap(env.step))
    state = jax.vmap(env.reset)(keys)[1]
    for time in range(14 * EPISODES_A_RUNG):
        actions, rungs = cheating(native.batch, time), native.batch.column("rung").tolist()
        seen, state, _, ended, _, info = advance(keys, state, actions)
        wanted, *_, told = native.step(actions)
        assert np.array_equal(seen, wanted) and info["rung"].tolist() == rungs
        assert np.array_equal(info["action_mask"], told["action_mask"])
        assert not ended.any() or np.array_equal(info["score"], told["final_info"]["score"])
    assert rungs == ([3, 0, 0] if rung is None else [2, 2, 2])


def test_plain_python_climbs_alike():
    env = gym.make(ID, view="state")
    compiled = [episode(env, seed=0), *(episode(env) for _ in range(4 * EPISODES_A_RUNG))]
    memory = plain(env.batch.memory)
    with env.setup.interpreted():
        assert [episode(env, seed=0), *(episode(env) for _ in compiled[1:])] == compiled
    assert plain(env.batch.memory) == memory


def test_scoring_plays_every_rung_and_gives_the_height():
    class TwoSteps(Solver):
        """Forgets the sign after two steps."""

        def reset(self):
            self.door, self.age = None, 0

        def act(self, observation):
            self.age += 1
            return super().act(observation) if self.age <= 2 else 0

    found = memenvs.evaluate(TwoSteps(None), ID)
    assert [rung.scaled for rung in found.rungs] == [1, 1, 0, 0]
    assert (found.height, found.score, found.episodes) == (0.5, 0.5, 200)
    assert found.rungs[3].score == memenvs.evaluate(TwoSteps(None), ID, rung=3, episodes=200).score
    assert memenvs.evaluate(memenvs.solver(ID), ID, episodes=5).height == 1
    certificate = memenvs.certify(ID)
    assert [one.memoryless for one in certificate.rungs] == [r.memoryless for r in found.rungs]
    assert (certificate.memoryless, certificate.solver) == (0, 1)


@pytest.mark.parametrize(
    ("env_id", "dials", "message"),
    [
        (ID, {"rung": 4}, "rung must be an integer from 0 to 3"),
        (ID, {"rung": 3, "top": 2}, "rung must be an integer from 0 to 2"),
        (ID, {"rung": True}, "rung must be an integer"),
        (ID, {"top": -1}, "top must be an integer from 0 to 3"),
        (ID, {"rug": 1}, "did you mean 'rung'"),
        (ID, {"wait": [1]}, "wait must be an integer"),
        ("stairs/Doors-v0", {"rung": 1}, f"takes no rung; use {ID}"),
    ],
)
def test_a_wrong_rung_is_named(env_id, dials, message):
    with pytest.raises(ValueError, match=message):
        Setup(env_id, dials)


def test_a_scripted_player_must_know_its_rung():
    with pytest.raises(ValueError, match="must know its rung"):
        memenvs.solver(ID).act(np.zeros(6, np.float32))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ladder": Ladder("doors, wait", [(2, 1), (3,)])}, "needs a value for doors, wait"),
        ({"ladder": Ladder("doors", [2, 3, 2])}, "rungs 0 and 2 are the same"),
        ({"ladder": Ladder("doors", [2, 3], mark=[0.5])}, "2 rungs has 1 marks"),
        ({"ladder": Ladder("doors", [2, 3], mark=1)}, "mark must be a number"),
        ({"ladder": Ladder("doors", [])}, "1 to 64 rungs"),
        (
            {"ladder": Ladder("doors", [4, 3])},
            r"only grow, but the number of actions goes from \(4",
        ),
        (
            {"observation_parts": lambda dials: [Part("sign", dials.doors), Part("choose", 1)]},
            "rung 0 differs from the top rung in the part 'sign'",
        ),
        (
            {"actions": lambda dials: [f"{n} of {dials.doors}" for n in range(dials.top.doors)]},
            "rung 0 differs from the top rung in its actions",
        ),
    ],
)
def test_a_ladder_that_does_not_fit_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        Setup(memenvs.register(dataclasses.replace(TASK, name="Odd", **changes), "stairs")[-1])
