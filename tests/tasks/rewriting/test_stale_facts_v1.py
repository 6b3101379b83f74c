import collections

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memenvs.tasks.rewriting.stale_facts import players, rules
from memenvs.tasks.rewriting.stale_facts.rules import FACT, NONE, Action, Line, line_in
from tests.contract.support import plain, play

ID = "memenvs/StaleFacts-v1"
VOID = (Action.UNKNOWN, Action.OBJECT, Action.NEITHER)


def stories(env, seed):
    """For each question: the facts of its story with their steps, itself, its step and answer."""
    actions, outputs = play(env, seed, steps=10_000)
    assert outputs[-1][4]["is_success"] and len(actions) <= env.setup.time_limit / 2
    told = collections.defaultdict(list)
    for step, action in enumerate(actions):
        line = line_in(outputs[step][0], env.dials)
        if line.kind == FACT:
            told[line.person].append((step, line))
        elif line.kind >= rules.ASK_STATE:
            yield told.pop(line.person), line, step, action


@given(
    people=st.integers(1, 4),
    topics=st.integers(3, 4),
    delay=st.integers(1, 8),
    ties=st.sampled_from([0, 1]),
    distractors=st.sampled_from([0, 1]),
    seed=st.integers(0, 1000),
)
def test_a_question_is_on_a_tied_fact_that_only_the_last_change_may_void(seed, **dials):
    env = gym.make(ID, questions=5, **dials)
    for facts, question, step, answer in stories(env, seed):
        *stated, (changed_at, change) = facts
        ties = {line.topic: line.tie for _, line in stated}
        assert len(stated) == len(ties) == dials["topics"] and step - changed_at > dials["delay"]
        chain = [question.topic]
        while ties[chain[-1]] != NONE:
            chain.append(ties[chain[-1]])
        assert len(chain) == 2 + (dials["topics"] == 4 and dials["ties"])
        assert ties[change.topic] == NONE and (answer in VOID) == (change.topic == chain[-1])


def test_half_are_void_whatever_the_question_says():
    envs = gym.make_vec(ID, num_envs=2048, delay=1)
    envs.reset(seed=0)
    columns = []
    for _ in range(200):
        _, _, ended, *_ = envs.step(np.zeros(2048, int))
        columns.append([envs.batch.column(n)[~ended] for n in ("kind", "slot", "value", "answer")])
    kinds, slots, values, answers = np.hstack(columns)
    for kind in (rules.ASK_STATE, rules.ASK_PREMISE, rules.ASK_CHOICE):
        for feature in (slots % 4, slots // 4, values):
            for seen in np.unique(feature[kinds == kind]):
                void = np.isin(answers[(kinds == kind) & (feature == seen)], VOID)
                assert void.mean() == pytest.approx(0.5, abs=2 / len(void) ** 0.5)


def test_no_answer_changes_the_stream():
    env = gym.make(ID)
    solved, guessed = (play(env, 0, player=name)[1] for name in ("solver", "random"))
    assert plain([output[0] for output in solved]) == plain([output[0] for output in guessed])


@pytest.mark.parametrize(
    ("voids", "chained", "paired"),
    [
        (None, "void void", "void void"),
        (players.is_any_change, "void void", "void void"),
        (players.is_any_support, "void holds", "void void"),
        (players.is_tied_to, "holds holds", "void holds"),
    ],
)
def test_each_rule_of_thumb_errs_where_it_should(voids, chained, paired):
    dials = gym.make(ID).dials

    def verdict(ties, changed):
        player = players.Careless(dials, voids)
        lines = [Line(FACT, 0, topic, 1, tie=tie) for topic, tie in enumerate(ties)]
        for line in [*lines, Line(FACT, 0, changed, 2), Line(rules.ASK_STATE, 0, 3)]:
            observation = np.zeros(rules.observation_size(dials), np.float32)
            rules.write_line(line, dials, observation)
            action = player.act(observation)
        return "void" if action == Action.UNKNOWN else "holds"

    # Topic 3 rests on topic 0 in both, so the truth is "void holds".
    for ties, wanted in (((NONE, NONE, 0, 2), chained), ((NONE, NONE, 1, 0), paired)):
        assert [verdict(ties, changed) for changed in (0, 1)] == wanted.split()


def test_the_columns_name_the_line_and_the_truth():
    env = gym.make(ID, view="state")
    observation = play(env, 0, steps=40)[1][-1][0]
    columns, state = env.setup.columns, env.batch.state()
    parts = columns.observation.split(observation).values()
    line = [int(part.argmax()) if part.any() else NONE for part in parts]
    assert line == [*line_in(observation[: env.setup.observation_size], env.dials)]
    facts, ties = columns.state.split(observation).values()
    assert np.array_equal(facts.any(1), state.holds)
    assert np.array_equal(ties.any(1), state.parent != NONE)


def test_with_sequels_a_fact_outlives_its_story_and_half_still_hold():
    env = gym.make(ID, people=2, questions=30, sequel=3)
    asked = [one for seed in range(10) for one in stories(env, seed)]
    old = [
        answer in VOID
        for facts, question, _, answer in asked
        if question.topic not in {fact.topic for _, fact in facts}
    ]
    assert len(old) > len(asked) / 3 and np.mean(old) == pytest.approx(0.5, abs=0.15)


def test_without_decoys_a_real_change_always_voids():
    env = gym.make(ID, people=1, topics=3, questions=40, decoys=0)
    found = {(len(facts), answer in VOID) for facts, _, _, answer in stories(env, 0)}
    assert found == {(3, False), (4, True)}
