import collections

import numpy as np
import pytest

from memenvs.engine.players import ReferenceAgent
from memenvs.tasks.recall.word_learning.rules import FAMILIAR, scene_in
from tests.tasks.recall.support import solved, started

ID = "memenvs/WordLearning-v1"


@pytest.mark.parametrize("chatter", [0, 1, 30])
def test_each_asked_name_is_said_once_and_the_chatter_uses_the_same_objects(chatter):
    dials = started(ID, chatter=chatter)[0].dials
    for seed in range(10):
        seen, info = solved(ID, seed, chatter=chatter)
        scenes = [scene_in(observation, dials) for observation in seen]
        showings, questions = scenes[: 4 + chatter], scenes[-4:]
        assert info["is_success"] and len(scenes) == 4 + chatter + 2 * 4 + 4
        assert all(word >= FAMILIAR and not asking for _, word, asking in showings)
        said = collections.Counter(word for _, word, _ in showings)
        assert [said[word] for _, word, _ in questions] == [1] * 4
        assert sorted({thing for (thing,), _, _ in showings}) == questions[0][0]


def test_a_name_is_as_likely_at_every_place_among_the_chatter():
    env, _, state = started(ID, words=2, chatter=3)
    taught = np.zeros((1000, 5))
    for seed, row in enumerate(taught):
        env.reset(seed=seed)
        for place in range(5):
            row[place] = state.word - FAMILIAR in state.names[:2]
            env.step(0)
    assert (taught.sum(1) == 2).all() and taught.mean(0) == pytest.approx([0.4] * 5, abs=0.06)


@pytest.mark.parametrize("control", ["moving_average", "gated_average", "binary_digits"])
def test_it_is_the_chatter_that_stops_a_moving_average(control):
    def score(chatter):
        env, total = started(ID, chatter=chatter)[0], 0
        for seed in range(20):
            (observation, info), agent = env.reset(seed=seed), ReferenceAgent(env.setup, control)
            while "score" not in info:
                observation, _, _, _, info = env.step(agent.act(observation))
            total += info["score"]
        return total / 20

    assert score(0) == 1 and score(60) < 0.75


def test_chatter_needs_a_spare_word():
    with pytest.raises(ValueError, match=r"vocabulary must be more than words \(4\)"):
        started(ID, vocabulary=4)
    assert started(ID, vocabulary=4, chatter=0) and started(ID, words=32)[0].dials.strange == 64
