import numpy as np
import pytest

import memenvs
from memenvs.tasks.recall.order_recall.rules import Action, pair_in
from tests.tasks.recall.support import assert_hidden, solved, started

ID = "memenvs/OrderRecall-v0"


def staged(**settings):
    """The sequence AB BB BA, and first the question BA or BB."""
    env, _, state = started(ID, length=3, distance=1, symbols=2, questions=2, **settings)
    state.sequence[:] = [[0, 1], [1, 1], [1, 0]]
    state.left, state.right = 2, 1
    return env, state


def asked(seed, **dials):
    """From observations alone: the segments, and where each question's pair stands among them."""
    resolved = started(ID, **dials)[0].dials
    seen, info = solved(ID, seed, **dials)
    assert info["is_success"]
    showing = np.array(seen[: resolved.showing_steps])[:, : resolved.symbols]
    segments = showing.argmax(axis=1).reshape(resolved.length, -1).tolist()
    pairs = [pair_in(observation, resolved) for observation in seen[resolved.showing_steps :]]
    return segments, np.array([[segments.index(segment) for segment in pair] for pair in pairs])


def test_one_episode_step_by_step():
    env, state = staged()
    steps = [env.step(Action.LEFT) for _ in range(6)]  # answers count for nothing yet
    assert [step[1] for step in steps] == [0] * 6
    shown = [step[0][:3].tolist() for step in steps]
    assert shown == [[0, 1, 0], [0, 1, 1], [0, 1, 0], [0, 1, 1], [1, 0, 0], [0, 0, 0]]
    assert [step[-1]["action_mask"].tolist() for step in steps] == [[1, 0, 0]] * 5 + [[0, 1, 1]]
    question = [0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 1]
    assert steps[-1][0].tolist() == env.step(Action.WAIT)[0].tolist() == question
    assert env.step(Action.RIGHT)[1:3] == (1, False)
    state.left, state.right = 0, 1
    _, reward, terminated, _, info = env.step(Action.RIGHT)
    assert (reward, terminated, info["score"], info["is_success"]) == (-1, True, 0.5, False)


def test_the_same_episode_in_words():
    env, _ = staged(view="text")
    texts = [env.step("wait")[0] for _ in range(6)]
    assert texts[:2] == ["The segment goes on with B.", "A new segment begins with B."]
    assert texts[-1] == "Which came first: BA (left) or BB (right)?"
    assert env.step("right")[1] == 1


@pytest.mark.parametrize(("distance", "spread"), [(1, 0), (7, 0), (19, 0), (3, 4)])
def test_distance_is_the_real_gap(distance, spread):
    _, places = asked(0, length=20, distance=distance, spread=spread, questions=100)
    gaps = set(np.abs(places[:, 0] - places[:, 1]).tolist())
    assert gaps == set(range(distance, distance + spread + 1))


def test_answers_are_balanced_wherever_the_pair_stands():
    places = np.concatenate([asked(seed, questions=1000)[1] for seed in range(4)])
    for earlier in range(8):
        pairs = places[places.min(axis=1) == earlier]
        assert np.mean(pairs[:, 0] < pairs[:, 1]) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    "dials",
    [
        {"length": 64, "symbols": 2},  # every spelling is needed
        {"length": 26, "symbols": 26},
        {"length": 50, "symbols": 26, "segment": 11},
    ],
)
def test_no_segment_occurs_twice(dials):
    for seed in range(5):
        segments, _ = asked(seed, **dials)
        assert len(set(map(tuple, segments))) == dials["length"]


def test_the_order_is_hidden_once_shown():
    def reverse(state):
        state.sequence[:] = state.sequence[::-1]
        state.left, state.right = 0, 1

    env, _ = staged()
    for _ in range(6):
        env.step(Action.WAIT)
    assert_hidden(env, reverse, [Action.WAIT])


def test_a_fading_trace_is_enough_only_for_single_symbols():
    assert memenvs.certify(ID, episodes=50, symbols=12).controls["fading_trace"] == 1
    assert memenvs.certify(ID, episodes=50).controls["fading_trace"] < 0.7


@pytest.mark.parametrize(
    ("dials", "message"),
    [
        ({"distance": 12}, r"distance \+ spread must be below length \(12\)"),
        ({"spread": 8}, r"distance \+ spread must be below length \(12\)"),
        ({"segment": 1}, r"symbols \*\* segment must be from length \(12\)"),
        ({"segment": 14, "symbols": 26}, r"to 2 \*\* 53, not 26 \*\* 14"),
    ],
)
def test_dials_that_leave_no_question_are_refused(dials, message):
    with pytest.raises(ValueError, match=message):
        started(ID, **dials)
