import pytest

import memenvs
from memenvs.tasks.recall.word_learning.rules import FAMILIAR, OBJECTS, WAIT, WORDS, scene_in
from tests.tasks.recall.support import assert_hidden, solved, started

ID = "memenvs/WordLearning-v0"


def lift(thing):
    return thing + 1


def test_one_episode_step_by_step():
    env, observation, _ = started(ID, words=2, distractors=1, questions=2)
    showings = [scene_in(observation, env.dials)]
    for _ in range(5):
        observation, reward, _, _, info = env.step(lift(0))  # as good as waiting
        assert reward == 0
        showings.append(scene_in(observation, env.dials))
    *showings, (on_offer, word, asking) = showings
    assert asking and not any(scene[2] for scene in showings)
    meanings = {word: thing for (thing,), word, _ in showings[:2]}
    assert len(set(meanings.values())) == 2 and min(*meanings, *meanings.values()) >= FAMILIAR
    assert sorted((thing, word) for (thing,), word, _ in showings[2:]) == [(t, t) for t in on_offer]
    assert info["action_mask"].nonzero()[0].tolist() == [lift(thing) for thing in on_offer]

    absent = next(thing for thing in range(FAMILIAR) if thing not in on_offer)
    for useless in (WAIT, lift(absent), lift(FAMILIAR)):
        assert env.step(useless)[0].tolist() == observation.tolist()
    observation, reward, *_ = env.step(lift(word))
    assert reward == 0.1

    in_view, first, asking = scene_in(observation, env.dials)
    assert asking and in_view == sorted(meanings.values())
    assert env.step(WAIT)[0].tolist() == observation.tolist()
    observation, reward, terminated, _, _ = env.step(lift(meanings[first]))
    assert (reward, terminated) == (1, False)
    assert {first, scene_in(observation, env.dials)[1]} == set(meanings)
    _, reward, terminated, _, info = env.step(lift(meanings[first]))  # wrong this time
    assert (reward, terminated, info["score"], info["is_success"]) == (0, True, 0.5, False)


@pytest.mark.parametrize("distractors", [0, 1, 20])
def test_each_distractor_phase_adds_four_steps_and_one_request(distractors):
    dials = started(ID, words=5, distractors=distractors)[0].dials
    seen, info = solved(ID, words=5, distractors=distractors)
    scenes = [scene_in(observation, dials) for observation in seen]
    strange = [step for step, (_, word, _) in enumerate(scenes) if word >= FAMILIAR]
    assert strange == [0, 1, 2, 3, 4, 5 + 4 * distractors]
    assert sum(asking for _, _, asking in scenes) == distractors + 1 and info["is_success"]


def test_meanings_are_hidden_once_shown():
    def rotate(state):
        state.objects[:3] = state.objects[[1, 2, 0]]
        if state.word >= FAMILIAR:
            state.named = FAMILIAR + state.objects[state.question_order[0]]

    env, _, _ = started(ID, distractors=0)
    for _ in range(3):
        env.step(WAIT)
    assert_hidden(env, rotate, [WAIT, lift(0)])


def test_any_name_can_go_with_any_object():
    env, _, _ = started(ID, words=2, vocabulary=3)
    scenes = [scene_in(env.reset(seed=seed)[0], env.dials) for seed in range(200)]
    assert len({(thing, word) for (thing,), word, _ in scenes}) == 9


def test_objects_and_words_all_differ():
    assert len(set(OBJECTS)) == len(set(WORDS)) == FAMILIAR + 64


def test_a_strange_name_is_no_way_to_lift_its_object():
    env, text, state = started(ID, view="text", distractors=0)
    assert (
        text
        == f'You see the {OBJECTS[state.named]}. A voice says: "This is a {WORDS[state.word]}."'
    )
    for _ in range(3):
        env.step("wait")
    text, reward, terminated, *_ = env.step(f"lift the {WORDS[state.word]}")
    assert "by its look" in text and (reward, terminated) == (0, False)
    assert env.step(f"Pick up the {OBJECTS[state.named]}")[1:3] == (1, True)


def test_partial_memories_score_what_they_should():
    controls = memenvs.certify(ID, episodes=400).controls
    assert controls["last_word"] == pytest.approx(2 / 3, abs=0.08)
    assert controls["last_6_showings"] == pytest.approx(1 / 3, abs=0.08)


@pytest.mark.parametrize("dials", [{"vocabulary": 2}, {"questions": 4}])
def test_dials_that_do_not_fit_the_words_are_refused(dials):
    with pytest.raises(ValueError, match=rf"{next(iter(dials))} must be at \w+ words \(3\)"):
        started(ID, **dials)
