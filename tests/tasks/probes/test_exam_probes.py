"""The eight probes of the exam."""

import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs import registry
from memenvs.baselines.exam.syllabus import PROBES
from memenvs.engine.questions import Questions
from memenvs.engine.setup import Setup
from memenvs.tasks.probes.controls import FadingSums
from tests.tasks.probes.support import best_table_score, last, streams


def low_rungs(name, count=3):
    ladder = Setup(registry.resolve(name)).task.ladder
    return [{ladder.dial: rung} for rung in (ladder.trained or ladder.rungs)[:count]]


def chance(name, dials):
    setup = Setup(registry.resolve(name), dials)
    return setup.task.ceiling(setup.dials)


def played(name, choose, **dials):
    """The rewards and the score of one episode, with `choose(time, right answer)` for actions."""
    env = gym.make(registry.resolve(name), **dials)
    env.reset(seed=0)
    answers = Questions(env.unwrapped.setup, np.zeros(1, np.uint64)).answers[:, 0].tolist()
    steps = [env.step(choose(time, max(answer, 0))) for time, answer in enumerate(answers)]
    return np.array(answers) >= 0, np.array([step[1] for step in steps]), steps[-1][4]["score"]


@pytest.mark.parametrize(("name", "dials"), [(n, d) for n in PROBES for d in low_rungs(n)])
def test_an_observation_and_a_clock_tell_nothing(name, dials):
    found = streams(name, 4000, **dials)
    assert best_table_score(found, last(1)) == pytest.approx(chance(name, dials), abs=0.035)
    assert np.array_equal(found.observations[..., -1] == 1, found.answers >= 0)
    assert found.counts.any(axis=1).all()


@pytest.mark.parametrize("name", PROBES)
def test_an_answer_out_of_turn_is_fined_and_voids_only_the_next_run_of_questions(name):
    asked, rewards, score = played(name, lambda time, right: right)
    assert score == 1 and np.array_equal(rewards, asked)

    first = asked.argmax()
    run = first + np.append(~asked[first:], True).argmax()
    _, rewards, _ = played(name, lambda time, right: right if time else 1)
    assert rewards[0] == -0.1 and not rewards[1:run].any()
    assert np.array_equal(rewards[run:], asked[run:])


@pytest.mark.parametrize("name", PROBES)
def test_the_mask_allows_answers_only_to_questions(name):
    asked = Questions(Setup(registry.resolve(name)), np.zeros(1, np.uint64))
    assert asked.masks[..., 0].all()
    assert (asked.masks[..., 1:] == (asked.answers >= 0)[..., None]).all()


@pytest.mark.parametrize("name", ["Distraction", "ShellGame", "Cycles", "Tally"])
def test_a_note_in_the_last_action_gains_nothing(name):
    for dials in low_rungs(name, 4)[::2]:
        found = memenvs.certify(registry.resolve(name), 300, **dials)
        assert found.controls["last_action"] < found.ceiling + 0.06


def test_delays_vary_from_above_half_to_all():
    found = streams("Distraction", 300, delay=16)
    cues, questions = (found.observations[..., flag].nonzero() for flag in (4, 5))
    assert {*(questions[1] - cues[1]).tolist()} == {*range(9, 17)}
    assert np.array_equal(found.observations[cues][:, :4].argmax(1), found.answers[questions])


@pytest.mark.parametrize("length", [4, 5, 9, 64, 512])
def test_the_tally_is_the_sum_of_its_moves_and_no_time_is_sure_to_ask(length):
    found = streams("Tally", 200, length=length)
    moves, asked = found.observations[..., :3], found.answers >= 0
    balances, made = (moves @ [-1, 0, 1]).cumsum(1), moves.sum(2).cumsum(1)
    assert np.array_equal(balances[asked] + 1, found.answers[asked])
    assert np.array_equal(found.counts, asked & (2 * made > length))
    assert made[:, -1].min() >= 0.75 * length and made.max() == length
    assert length < 64 or found.counts.mean(axis=0).max() < 0.2


@pytest.mark.parametrize(("name", "dial"), [("ShellGame", "swaps"), ("Cycles", "moves")])
def test_the_ball_follows_the_moves_as_the_words_tell_them(name, dial):
    env_id, gaps = registry.resolve(name), set()
    env = gym.make(env_id, view="text", **{dial: 64})
    for seed in range(10):
        (text, info), gap = env.reset(seed=seed), 0
        ball = int(text[-2])
        while "score" not in info:
            cups, gap = [int(c) for c in text if c.isdigit()], gap + 1
            if text.startswith("Cups"):
                ends = (cups[::2], cups[1::2]) if name == "Cycles" else (cups, cups[::-1])
                assert len(ends[0]) == len({*ends[1]}) == (3 if name == "Cycles" else 2)
                ball = dict(zip(*ends, strict=True)).get(ball, ball)
            if asks := text.endswith("?"):
                gaps, gap = gaps | {gap}, 0
            text, *_, info = env.step(f"cup {ball}" if asks else "wait")
        assert info["score"] == 1
    assert gaps >= {*range(1, 12)}


def test_each_question_shows_the_marked_item_before_its_answer():
    found = streams("SelectiveCopy", 100, items=8)
    for seen, answers in zip(found.observations, found.answers[:, -8:], strict=True):
        marked = seen[seen[:, 0] == 1, 1:-1].argmax(1)
        assert [*marked] == [*answers] and len({*marked}) == 8
        assert not seen[-8, :-1].any() and [*seen[-7:, 1:-1].argmax(1)] == [*marked[:-1]]


@pytest.mark.parametrize("registers", [1, 3, 16])
def test_a_box_has_one_commonest_colour_and_counts_once_it_has_been_emptied(registers):
    found = streams("Overwrite", 30, registers=registers)
    for episode in zip(*found, strict=True):
        boxes, emptied = {}, set()
        for seen, answer, counts in (step for step in zip(*episode, strict=True) if step[0].any()):
            key = seen[4:-1].argmax()
            balls = boxes.setdefault(key, [])
            if answer >= 0:
                assert 2 * balls.count(answer) == len(balls) + 1 and counts == (key in emptied)
                assert (balls[-1] == answer) == (len(balls) == 1)
            elif seen[:4].any():
                balls.append(seen[:4].argmax())
            else:
                balls.clear()
                emptied.add(key)
        assert len(boxes) == len(emptied) == registers


@pytest.mark.parametrize("registers", [2, 8, 32])
def test_no_fixed_decay_passes_overwrite(registers):
    found = streams("Overwrite", 320 // registers, registers=registers)
    dials, scores = Setup(registry.resolve("Overwrite")).dials, []
    for decay in 1 - np.geomspace(0.7, 0.002, 12):
        answers = []
        for episode in found.observations.astype(np.float32):
            player = FadingSums(dials, decay)
            answers.append([player.act(seen) for seen in episode])
        scores.append((np.array(answers) == found.answers)[found.counts].mean())
    assert 0.5 < max(scores) < 0.88  # a rung is passed from 0.925


def test_a_leaky_sum_fails_the_long_tally():
    found = memenvs.certify(registry.resolve("Tally-Hard"), 40)
    assert found.solver == 1 and max(found.controls.values()) < 0.45


@pytest.mark.parametrize("name", ["KeyedRecall", "SplitRecall"])
def test_there_are_more_keys_than_the_network_is_wide(name):
    found = streams(f"{name}-Hard", 2)
    assert (found.observations[:, -256:, 4:-1].sum(1) == 1).all()
    together = found.observations[..., :4].any(2) & found.observations[..., 4:-1].any(2)
    assert together.any() == (name == "KeyedRecall")
