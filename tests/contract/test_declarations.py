"""What a task declares about itself holds: its version, kind, answers and ladder."""

import gymnasium as gym
import numpy as np
import pytest

from memenvs import registry
from memenvs.engine.batch import Batch
from memenvs.engine.players import ReferenceAgent
from memenvs.engine.setup import Setup
from memenvs.engine.task import KINDS
from memenvs.render.scenes import scene_of
from tests.contract.support import DEFAULT_IDS, IDS, PROBE_IDS, TEAM_IDS, over
from tests.render.support import variants

ANSWERING = [env_id for env_id in DEFAULT_IDS if Setup(env_id).task.answer]
LADDERS = [env_id for env_id in DEFAULT_IDS if env_id in PROBE_IDS]
SLOTS = 6


def rungs(env_id):
    ladder = Setup(env_id).task.ladder
    values = ladder.rungs + (2 * ladder.rungs[-1],) * ladder.extrapolates
    return [Setup(env_id, {ladder.dial: value}) for value in values]


def setups(env_id):
    return [Setup(env_id), *variants(env_id), *(rungs(env_id) if env_id in LADDERS else ())]


def started(setup):
    batch = Batch(setup, SLOTS)
    batch.seed(np.arange(SLOTS, dtype=np.uint64))
    return batch, batch.reset()


def answers_of(batch):
    setup = batch.setup
    return [setup.task.answer(batch.state(slot), setup.dials) for slot in range(batch.size)]


@over(IDS + TEAM_IDS)
def test_a_task_agrees_with_its_id_and_declares_its_kind_and_scene(env_id):
    entry, setup = registry.entry(env_id), Setup(env_id)
    task = setup.task
    assert (task.name, task.family, task.version) == (entry.name, entry.family, entry.version)
    assert task.kind_at(setup.dials) in KINDS
    assert task.scene and scene_of(setup)
    assert env_id not in PROBE_IDS or (task.answer and task.ladder)


@over(ANSWERING)
def test_the_answer_is_the_solvers_action_and_earns_the_reward(env_id):
    for setup in setups(env_id):
        batch, observations = started(setup)
        solvers = [ReferenceAgent(setup, "solver", "array") for _ in range(SLOTS)]
        playing, asked = np.ones(SLOTS, bool), 0
        while playing.any():
            answers = np.array(answers_of(batch))
            actions = np.array([s.act(row) for s, row in zip(solvers, observations, strict=True)])
            transition = batch.step(actions, reset_ended=True)
            due, ended = playing & (answers >= 0), playing & transition.flags[-1]
            assert np.array_equal(actions[due], answers[due]), setup.dials
            assert np.array_equal(playing & (transition.rewards > 0), due)
            assert (transition.scores[ended] == 1).all()
            observations, playing = transition.observations, playing & ~ended
            asked += due.sum()
        assert asked >= SLOTS


@over(ANSWERING)
def test_no_action_changes_the_stream_of_a_task_that_declares_answers(env_id):
    random = np.random.default_rng(0)
    for setup in setups(env_id):
        (first, _), (second, _) = started(setup), started(setup)
        for _ in range(setup.time_limit // 2 + 5):  # into the next episode
            right = np.maximum(answers_of(first), 0)
            stray = random.integers(len(setup.action_names), size=SLOTS)
            one, other = first.step(right, reset_ended=True), second.step(stray, reset_ended=True)
            assert np.array_equal(one.observations, other.observations)
            assert np.array_equal(one.flags[-1], other.flags[-1])


@over(LADDERS)
@pytest.mark.parametrize("view", ["array", "state", "pixels"])
def test_the_ladder_changes_no_space(env_id, view):
    first, *others = (gym.make(env_id, view=view, **s.dial_values) for s in rungs(env_id))
    for env in others:
        assert env.observation_space == first.observation_space
        assert env.unwrapped.setup.action_names == first.unwrapped.setup.action_names


@over(LADDERS)
def test_the_observations_within_reach_are_enough(env_id):
    for setup in rungs(env_id)[:4]:
        reach = setup.task.ladder.reach(setup.dials)
        batch, observations = started(setup)
        history, ended = [], False
        while not ended:
            history.append(observations)
            for slot, answer in enumerate(answers_of(batch)):
                if answer >= 0:
                    solver = setup.task.solver(setup.dials)
                    assert [solver.act(rows[slot]) for rows in history[-reach - 1 :]][-1] == answer
            transition = batch.step(np.zeros(SLOTS, int), reset_ended=False)
            observations, ended = transition.observations, transition.flags[-1].any()
