import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import memenvs
from memenvs.tasks.rewriting.stale_facts import rules
from memenvs.tasks.rewriting.stale_facts.players import Solver
from memenvs.tasks.rewriting.stale_facts.rules import Action, Line, line_in
from tests.contract.support import plain, play

ID = "memenvs/StaleFacts-v0"


def test_the_start_of_one_episode_in_words():
    env = gym.make(ID, view="text")
    heard = [env.reset(seed=1)[0]] + [env.step("continue")[0] for _ in range(13)]
    assert heard[:3] == [
        "Bruno now plays tennis.",
        "Bruno now works as a baker, but only while keeping the same sport.",
        "Bruno now plays hockey.",
    ]
    assert heard[-1].startswith("Choose a gift for Bruno: a baker's handbook or a pilot's")
    assert env.step("Neither.")[1] == 1


def test_a_change_voids_a_whole_chain_of_ties():
    solver = Solver(gym.make(ID).dials)
    for topic, tie in [(0, -1), (1, 0), (2, 1)]:
        solver.hear(Line(rules.FACT, 0, topic, 1, tie=tie))
    solver.hear(Line(rules.DAYDREAM, 0, 0, 3))
    assert solver.hear(Line(rules.ASK_STATE, 0, 2)) == Action.VALUE + 1
    solver.hear(Line(rules.FACT, 0, 0, 2))
    assert solver.hear(Line(rules.ASK_STATE, 0, 2)) == Action.UNKNOWN
    assert solver.hear(Line(rules.ASK_PREMISE, 0, 1, 1)) == Action.OBJECT
    assert solver.hear(Line(rules.ASK_CHOICE, 0, 0, 1, 2)) == Action.SECOND


def test_labels_are_balanced_for_every_kind_and_topic():
    envs = gym.make_vec(ID, num_envs=4096, delay=1)
    envs.reset(seed=0)
    columns = []
    for _ in range(200):
        _, _, ended, *_ = envs.step(np.zeros(4096, int))
        columns.append([envs.batch.column(name)[~ended] for name in ("kind", "slot", "answer")])
    kinds, slots, answers = np.hstack(columns)
    for kind, options in [(rules.ASK_STATE, 5), (rules.ASK_PREMISE, 2), (rules.ASK_CHOICE, 3)]:
        for topic in range(3):
            labels = answers[(kinds == kind) & (slots % 3 == topic)]
            shares = np.unique(labels, return_counts=True)[1] / len(labels)
            assert shares == pytest.approx([1 / options] * options, abs=0.015)


@given(
    delay=st.integers(1, 8),
    people=st.integers(1, 3),
    topics=st.integers(2, 4),
    ties=st.sampled_from([0, 0.5, 1]),
    seed=st.integers(0, 1000),
)
def test_the_asked_fact_has_stood_for_the_delay_and_the_solver_wins(
    delay, people, topics, ties, seed
):
    env = gym.make(ID, view="state", delay=delay, people=people, topics=topics, ties=ties)
    actions, outputs = play(env, seed, steps=10_000)
    assert outputs[-1][4]["is_success"] and len(actions) <= env.setup.time_limit / 2
    size, width = env.setup.observation_size, env.dials.values + topics
    for step, (observation, *_) in enumerate(outputs[:-1]):
        line = line_in(observation[:size], env.dials)
        if line.kind >= rules.ASK_STATE:
            start = size + (line.person * topics + line.topic) * width
            recent = outputs[step - delay - 1 : step + 1]
            assert len({tuple(output[0][start : start + width]) for output in recent}) == 1


def test_neither_the_truth_nor_an_answer_shows():
    env = gym.make(ID)
    env.reset(seed=0)
    before = plain(env.batch.look())
    state = env.batch.state()
    state.latest[:], state.holds[:], state.answer, state.asked_void = 2, True, 5, True
    assert plain(env.batch.look()) == before
    streams = [
        [output[0] for output in play(env, 0, player=name)[1]] for name in ("solver", "random")
    ]
    assert plain(streams[0]) == plain(streams[1])


def test_fading_and_short_memories_fall_well_short():
    controls = memenvs.certify(ID, 40).controls
    assert controls["last_few"] < 0.45 < controls["fading"] < 0.8
