import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.contract.support import plain, play

ID = "memenvs/MemoryChain-v0"


@pytest.mark.parametrize("right", [True, False])
def test_one_episode_step_by_step(right):
    env = gym.make(ID, length=2, bits=2)
    cue, _ = env.reset(seed=0)
    assert abs(cue).tolist() == [1, 1, 0, 0]
    waiting, *rest = env.step(1)
    assert not waiting.any() and rest == [0, False, False, {}]
    question, *_ = env.step(0)
    assert question.tolist() in ([0, 0, 1, 0], [0, 0, 0, 1])
    bit = int(cue[question[2:].argmax()] > 0)
    expected = (1 if right else -1, True, False, {"is_success": right, "score": float(right)})
    assert env.step(bit if right else 1 - bit)[1:] == expected


@given(length=st.integers(1, 60))
def test_the_cue_shows_once_and_the_question_comes_length_steps_later(length):
    _, outputs = play(gym.make(ID, length=length), 0)
    assert [step for step, output in enumerate(outputs[:-1]) if output[0].any()] == [0, length]
    assert len(outputs) == length + 2


def test_neither_the_cue_nor_earlier_actions_show_later():
    outputs = []
    for bit in (0, 1):
        env = gym.make(ID, length=5, bits=3)
        env.reset(seed=0)
        env.batch.state().cue[:] = bit
        outputs.append(plain([env.step(bit) for _ in range(5)]))
    assert outputs[0] == outputs[1]
